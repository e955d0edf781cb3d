"""The result of `stability`: how often the refits chose each column and each cut."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._fitting.training_set import TrainingSet
from .._rules.printing import lay_out
from .._support.text import clipped, count, quote
from ..metrics._json import records
from .cuts import NEAR, Choices, Cut, Tally

#: Of the tree's own cuts, and of the others.
_MAX_LISTED = 100
_MAX_PRINTED, _MAX_PRINTED_OTHERS, _MAX_CUT_LENGTH = 20, 5, 400
#: What the tree lacks is printed if so many of the refits choose the column, or come near the cut.
_COMMON_COLUMN, _COMMON_CUT = 0.05, 0.25
CUT_TERMS = (
    f"Same: refits that make the cut anywhere. Near: within {NEAR:.0%} of the rows.",
    "Range: where the nearest cut lies, in 80% of the refits that cut the column.",
)


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """How often refits on resamples chose each column and cut. ``str()`` gives it as tables.

    "The tree" is the one that was given or, if it was not fitted to these columns, a fit to all the
    rows. Each table is a dict of columns for pandas or polars, and each share is of the refits.

    Attributes
    ----------
    columns : dict
        A row for each column of X, the most chosen first: "column"; "in_tree"; the share that
        split on it anywhere, "chosen", and at the root, "first"; and "splits", their mean number
        of splits on it. Surrogates do not count.
    cuts : dict
        The tree's 100 strongest cuts, and then the 100 commonest others: "column"; "cut", in
        words; "in_tree"; the share that make just that cut anywhere, "chosen", and at the root,
        "first"; "near", the share that make one within 5% of the rows of it; "low" and "high",
        between which the nearest cut lies in 80% of those that cut the column; and "is_new",
        which is true of another cut if none listed before it is near.
    n_leaves : ndarray
        Of each refit.
    tree_leaves : int
        Of the tree.
    """

    columns: dict[str, Any]
    cuts: dict[str, Any]
    n_leaves: NDArray[np.intp]
    tree_leaves: int
    #: What was drawn, such as "1,309 rows".
    drawn: str
    is_tree_given: bool

    @property
    def n_resamples(self) -> int:
        """The number of refits."""
        return len(self.n_leaves)

    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types, with each table as a list of rows."""
        return {
            "n_resamples": self.n_resamples,
            "tree_leaves": self.tree_leaves,
            "n_leaves": self.n_leaves.tolist(),
            "columns": records(self.columns),
            "cuts": records(self.cuts),
        }

    def __repr__(self) -> str:
        cells, rest = self.column_cells()
        lines = [rest]
        if cells:
            lines = list(lay_out(cells, left=["Column", "In the tree"]))
            lines += [f"  ... and {rest}"] * bool(rest)
        parts = [self.headline, lines]
        for title, cells in (tables := self.cut_cells()).items():
            cells["Cut"] = [clipped(text, _MAX_CUT_LENGTH) for text in cells["Cut"]]
            parts.append([title, *lay_out(cells, left=["Range", "Cut"])])
        if tables:
            parts[-1] += CUT_TERMS
        return "\n\n".join(map("\n".join, parts))

    @property
    def headline(self) -> list[str]:
        """What was done, and how large the refits are."""
        low, middle, high = np.quantile(self.n_leaves, (0.1, 0.5, 0.9), method="nearest").tolist()
        spread = "" if low == high else f", and 80% have {low:,} to {high:,}"
        tree = "The tree" if self.is_tree_given else "The tree of all the rows"
        return [
            f"Stability over {self.n_resamples:,} refits, each on a resample of the {self.drawn}",
            f"{tree} has {count(self.tree_leaves, 'rule')}. "
            f"The median refit has {middle:,}{spread}.",
        ]

    def column_cells(self) -> tuple[dict[str, list[str]], str]:
        """The columns worth listing, as text by heading, and words for the rest."""
        table = self.columns
        listed = np.flatnonzero(table["in_tree"] | (table["chosen"] >= _COMMON_COLUMN))
        if not len(listed):
            return {}, f"No column is chosen by as many as {_COMMON_COLUMN:.0%} of the refits."
        rows = listed[:_MAX_PRINTED]
        cells = {
            "Column": [quote(table["column"][row]) for row in rows],
            "In the tree": ["yes" if table["in_tree"][row] else "no" for row in rows],
            "Chosen": _percents(table["chosen"][rows]),
            "First": _percents(table["first"][rows]),
        }
        if not len(rest := np.delete(table["chosen"], rows)):
            return cells, ""
        often = f"chosen by {_percents(rest)[0]} or less" if rest.any() else "never chosen"
        return cells, f"{count(len(rest), 'more column')}, {often}"

    def cut_cells(self) -> dict[str, dict[str, list[str]]]:
        """The cuts worth listing: for the title of each table, its text by heading."""
        table = self.cuts
        own = np.flatnonzero(table["in_tree"])
        others = np.flatnonzero(table["is_new"] & (table["near"] >= _COMMON_CUT))
        others = others[np.argsort(-table["near"].take(others), kind="stable")]
        tables = {}
        if len(own):
            title = f"The tree's {_MAX_PRINTED} strongest cuts"
            title = title if len(own) > _MAX_PRINTED else "The tree's cuts, the strongest first"
            tables[title] = self._cut_table(own[:_MAX_PRINTED])
        if len(others):
            title = "Common cuts that the tree lacks"
            title = title if len(own) < _MAX_LISTED else "Other common cuts"
            tables[title] = self._cut_table(others[:_MAX_PRINTED_OTHERS])
        return tables

    def _cut_table(self, rows: NDArray[np.intp]) -> dict[str, list[str]]:
        table = self.cuts
        ends = [(table["low"][row], table["high"][row]) for row in rows]
        return {
            "Same": _percents(table["chosen"][rows]),
            "Near": _percents(table["near"][rows]),
            "Range": [low or "" if low == high else f"{low} to {high}" for low, high in ends],
            "Cut": [table["cut"][row] for row in rows],
        }


def _percents(shares: NDArray[np.float64]) -> list[str]:
    # Rounding must not turn "nearly always" into "always".
    return [f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}" for share in shares]


def summarize(
    data: TrainingSet, tree: Choices, refits: Sequence[Choices], is_tree_given: bool
) -> Stability:
    found = data.observations
    drawn = count(found.total, "row" if found.kind == "rows" else "observation")
    return Stability(
        _by_column(data.schema.names, tree, refits),
        _by_cut(Tally(data, refits), tree, len(refits)),
        np.array([len(refit.splits) + 1 for refit in refits], np.intp),
        len(tree.splits) + 1,
        drawn if data.groups is None else count(int(data.groups.max()) + 1, "group"),
        is_tree_given,
    )


def _by_column(names: Sequence[str], tree: Choices, refits: Sequence[Choices]) -> dict[str, Any]:
    def mean_times(features: Sequence[NDArray[Any]]) -> NDArray[Any]:
        return np.bincount(np.concatenate(features), minlength=len(names)) / len(features)

    used = [refit.splits["feature"] for refit in refits]
    table = {
        "in_tree": mean_times([tree.splits["feature"]]) > 0,
        "chosen": mean_times([np.unique(features) for features in used]),
        "first": mean_times([features[:1] for features in used]),
        "splits": mean_times(used),
    }
    order = np.lexsort([-table[name] for name in ("splits", "first", "chosen")])
    return {"column": [names[i] for i in order], **{n: each[order] for n, each in table.items()}}


def _by_cut(tally: Tally, tree: Choices, n_refits: int) -> dict[str, Any]:
    gains: dict[Cut, float] = {}
    for cut, gain in zip(tally.cuts_of(tree), tree.splits["score"].tolist(), strict=True):
        gains[cut] = gains.get(cut, 0.0) + gain
    times = {cut: len(by) for each in tally.columns.values() for cut, by in each.refits.items()}
    own = heapq.nlargest(_MAX_LISTED, gains, key=gains.__getitem__)
    others = heapq.nlargest(_MAX_LISTED, (c for c in times if c not in gains), times.__getitem__)
    cuts, covered, near, is_new = [*own, *others], set[Cut](), [], []
    columns = [tally.columns[cut.feature] for cut in cuts]
    for cut, column in zip(cuts, columns, strict=True):
        alike = column.near(cut)
        near.append(len(set[int]().union(*(column.refits[each] for each in alike))))
        is_new.append(cut not in gains and cut not in covered)
        covered.update(alike)
    ends = [c.usual_range(cut) or (None, None) for cut, c in zip(cuts, columns, strict=True)]
    return {
        "column": [column.feature.name for column in columns],
        "cut": [column.words(cut) for cut, column in zip(cuts, columns, strict=True)],
        "in_tree": np.arange(len(cuts)) < len(own),
        "chosen": np.array([times.get(cut, 0) for cut in cuts]) / n_refits,
        "first": np.array([tally.firsts[cut] for cut in cuts]) / n_refits,
        "near": np.array(near) / n_refits,
        "low": [low for low, _ in ends],
        "high": [high for _, high in ends],
        "is_new": np.array(is_new, bool),
    }
