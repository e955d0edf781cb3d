"""Grows the tree of all rows, and chooses its size and the strength of its shrinkage."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import _prune
from .._model.cp_table import CpTable
from .._model.model import TIE
from .._model.pruning import choose_cp, count_rows_within
from .._model.tree import GrownTree, Tree
from .._support.arrays import Floats
from .cross_validation import CrossValidation, loss_of_root
from .finishing import Units, as_shares, strengths_to_try
from .folds import Fold
from .growth import Start, Trainer
from .samples import Samples

#: No split is worth anywhere near this, and prices made from it cannot overflow.
_MAX_CP = 1e100
#: Growth stops at so many times the leaves that the first fold chooses, but not below so many.
_REACH, _MIN_LEAVES_REACHED = 4, 100
#: That was far enough if the table lists so many times the leaves that all folds choose.
_ENOUGH_REACH = 1.25
#: A stop that leaves more of the work, as in a chain, is not worth the risk of growing twice.
_MAX_WORK_LEFT = 0.85
#: What a split gains from noise does not fall with the rows, so few folds at their own share of a
#: price would choose too few leaves. At these multiples of it, they choose as many as ten do.
_MARKUPS = {3: 1.25, 5: 1.125}


class Sized(NamedTuple):
    #: Not yet pruned, with its impurities and risks as shares of the `units`.
    grown: GrownTree
    units: Units
    cp_table: CpTable
    cp: float | None
    shrinkage: float


def size_in_full(
    trainer: Trainer, samples: Samples, folds: Sequence[Fold], given: Tree | GrownTree | None
) -> Sized:
    """The table lists every size that the settings allow."""
    validation = CrossValidation(trainer, samples, folds, _strengths(trainer, len(folds)))
    return _choose(trainer, validation, trainer.grow_main(given))


def size_by_shortcut(trainer: Trainer, samples: Samples, folds: Sequence[Fold]) -> Sized:
    """Grow one fold in full, and the other trees only well past the size that it chooses."""
    markup = _MARKUPS.get(len(folds), 1.0)
    validation = CrossValidation(trainer, samples, folds, _strengths(trainer, len(folds)), markup)
    if price := _lowest_useful_price(trainer, validation):
        start = Start(trainer.data.settings.seed, price=price)
        grown = trainer.search(trainer.all_rows(), start, is_main=True)
        sized = _choose(trainer, validation, grown, price)
        leaves = sized.cp_table["n_splits"] + 1
        if leaves[-1] >= _ENOUGH_REACH * leaves[np.argmax(sized.cp_table["cp"] == sized.cp)]:
            return sized
    return _choose(trainer, validation, trainer.grow_main())


def _lowest_useful_price(trainer: Trainer, validation: CrossValidation) -> float:
    sequence = validation.grow_first_fold()
    prices, leaves = sequence["cp"], sequence["n_splits"] + 1

    def price_past(reach: int) -> float:
        price = float(prices[min(count_rows_within(sequence, reach), len(prices) - 1)])
        return price if validation.work_left_at(price) < _MAX_WORK_LEFT else 0.0

    # If the earliest stop would not be worth it, the fold's choice cannot matter.
    if not (highest := price_past(_MIN_LEAVES_REACHED)):
        return 0.0
    errors, spreads = validation.first_errors(prices)
    table, _ = _with_errors(trainer, sequence, errors, spreads, validation.strengths)
    cp = _final_cp(trainer, table, int(leaves[-1]))
    reach = _REACH * int(leaves[np.argmax(prices == cp)])
    return price_past(reach) if reach > _MIN_LEAVES_REACHED else highest


def _choose(
    trainer: Trainer, validation: CrossValidation, grown: GrownTree, stop: float = 0.0
) -> Sized:
    """`stop` is any price, beyond the settings' own, at which growth was stopped."""
    cp, root_loss = trainer.data.settings.cp, loss_of_root(grown, trainer.objective)
    units = as_shares(grown, is_prunable=True)
    lowest_cp = cp if isinstance(cp, float) else stop / (units.risk or 1)
    sequence = _prune.pruning_sequence(grown.nodes, lowest_cp)
    if stop:  # the last row's cp would be the stop itself, and not where its tree gives way
        sequence = {name: column[: max(len(column) - 1, 1)] for name, column in sequence.items()}
    if len(validation.folds):
        prices = np.minimum(sequence["cp"], _MAX_CP) * units.risk
        errors, spreads = validation.errors(prices, root_loss)
        table, shrinkage = _with_errors(trainer, sequence, errors, spreads, validation.strengths)
    else:
        table, shrinkage = CpTable(sequence), float(validation.strengths[0])
    n_leaves = (len(grown.nodes) + 1) // 2
    return Sized(grown, units, table, _final_cp(trainer, table, n_leaves), shrinkage)


def _with_errors(
    trainer: Trainer,
    sequence: Mapping[str, NDArray[Any]],
    errors: Floats,
    spreads: Floats,
    strengths: Floats,
) -> tuple[CpTable, float]:
    """The table at the strength of shrinkage that does best, and that strength."""
    lowest = errors[:, : count_rows_within(sequence, trainer.data.settings.max_leaves)].min(axis=1)
    best = int(np.argmax(lowest <= lowest.min() + TIE))
    columns = {**sequence, "cv_error": errors[best].copy(), "cv_std": spreads[best].copy()}
    return CpTable(columns), float(strengths[best])


def _strengths(trainer: Trainer, n_folds: int) -> Floats:
    """Where the user sets the size, or nothing is held out, "auto" leaves the values plain."""
    data = trainer.data
    shrinkage, is_chosen = data.settings.shrinkage, n_folds and isinstance(data.settings.cp, str)
    if isinstance(shrinkage, str) and not (is_chosen and data.observations.are_known):
        return np.zeros(1)
    # However well the folds went, a few rows do not make a class certain.
    weakest = 1.0 if data.target.kind == "classes" else 0.0
    return strengths_to_try(shrinkage, weakest, trainer.objective.rarity)


def _final_cp(trainer: Trainer, table: CpTable, n_leaves: int) -> float | None:
    settings = trainer.data.settings
    if isinstance(settings.cp, str) and "cv_error" in table:
        return choose_cp(table, settings.cp, settings.max_leaves, trainer.data.observations.total)
    if settings.cp is None and n_leaves <= (settings.max_leaves or n_leaves):
        return None
    return float(table["cp"][count_rows_within(table, settings.max_leaves) - 1])
