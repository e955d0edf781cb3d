"""The honest loss of a taught tree: a fold's rows reach neither its teacher nor its made rows."""

from collections.abc import Callable, Sequence

import numpy as np

from ..._core._codes import count_codes
from ..._model.model import Model
from ..._model.tree import GrownTree
from ..._support.arrays import Floats
from ..._table.encoded import take_rows
from ..cross_validation import judge, pool, probes_for
from ..folds import Fold
from ..objective import Objective
from ..observations import Observations
from ..samples import Samples
from ..training_set import TrainingSet
from .lesson import Progress, stage

Teach = Callable[[TrainingSet, Progress], Model]


def held_out_errors(
    teach: Teach,
    data: TrainingSet,
    objective: Objective,
    folds: Sequence[Fold],
    cps: Floats,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """The `objective`'s loss at each of the descending `cps`, summed over as much weight as all
    rows have, and its standard error."""
    probes, samples, results = probes_for(cps), Samples(data, objective), []
    for index, fold in enumerate(folds):
        if not len(fold.train) or not len(fold.test):
            continue
        part = stage(progress, index / len(folds), (index + 1) / len(folds))
        tree = teach(_training_part(data, fold), part).tree
        values = objective.undo_predictions(tree.values)
        grown = GrownTree(tree.nodes, tree.splits, tree.levels, values)
        results.append(judge(grown, samples.held_out(fold), probes, np.zeros(1)))
    errors, spreads = pool(results, objective.total_weight, data.observations.total, 1.0)
    return errors[0], spreads[0]


def _training_part(data: TrainingSet, fold: Fold) -> TrainingSet:
    times = count_codes(fold.train, len(data.y))
    rows, whole = times.nonzero()[0], data.observations
    weights = data.weights
    if times.max() > 1:
        weights = times.astype(np.float64) if weights is None else weights * times
    observations = Observations.of_rows(len(rows))
    if whole.of_row is not None:
        _, firsts, of_row = np.unique(whole.of_row[rows], return_index=True, return_inverse=True)
        observations = Observations.of_copies(of_row, firsts)
    elif whole.counts is not None:
        counts = whole.counts if fold.held_out is None else whole.counts - fold.held_out
        observations = Observations.of_cells(whole.kind, counts[rows])
        weights = None if weights is None else weights * counts / whole.counts
    groups = None if data.groups is None else np.unique(data.groups[rows], return_inverse=True)[1]
    return data._replace(
        table=take_rows(data.table, rows),
        y=data.y[rows],
        weights=None if weights is None else weights[rows],
        observations=observations,
        groups=groups,
        kept=rows if data.kept is None else data.kept[rows],
    )
