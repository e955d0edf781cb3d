"""The honest loss of a taught tree: a fold's rows reach neither its teacher nor its made rows."""

from collections.abc import Callable, Sequence

import numpy as np

from ..._model.model import Model
from ..._model.tree import GrownTree
from ..._support.arrays import Floats
from ..cross_validation import judge, pool, probes_for
from ..folds import Fold
from ..objective import Objective
from ..samples import Samples, training_part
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
        tree = teach(training_part(data, fold), part).tree
        values = objective.undo_predictions(tree.values)
        grown = GrownTree(tree.nodes, tree.splits, tree.levels, values)
        results.append(judge(grown, samples.held_out(fold), probes, np.zeros(1)))
    errors, spreads = pool(results, objective.total_weight, data.observations.total, 1.0)
    return errors[0], spreads[0]
