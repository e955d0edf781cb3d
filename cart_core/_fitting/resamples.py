"""Bootstrap samples of a training set, each of which can be fitted as a table of its own."""

import numpy as np

from .._core._codes import count_codes
from .folds import Fold, frozen_stream
from .samples import training_part
from .training_set import TrainingSet


def resample(data: TrainingSet, seed: int) -> TrainingSet:
    """Draw as many groups as there are, or else as many observations, with replacement.

    What is drawn twice comes once with twice the weight, so no fold can both fit it and judge it.
    """
    random, whole = frozen_stream(seed), data.observations
    item_of_row = whole.of_row if data.groups is None else data.groups
    held_out = None
    if item_of_row is None and whole.counts is not None:
        counts = whole.counts.astype(np.float64)
        drawn = random.multinomial(whole.total, counts / whole.total)
        times = drawn / counts
        # Draws that repeat an observation tell only as much as so many distinct ones (Kish).
        distinct = np.rint(drawn * counts / np.maximum(counts + drawn - 1, 1))
        held_out = (counts - distinct).astype(np.int32)
    else:
        n_items = whole.n_rows if item_of_row is None else int(item_of_row.max()) + 1
        draws = np.zeros(n_items, np.intp)
        while np.count_nonzero(draws) < min(n_items, 2):  # one alone would leave none to hold out
            draws = count_codes(random.randint(n_items, size=n_items, dtype=np.intp), n_items)
        times = (draws if item_of_row is None else draws[item_of_row]).astype(np.float64)
    rows = times.nonzero()[0]
    part = training_part(data, Fold(rows, rows[:0], held_out))
    # Leaves count distinct observations, of which there are now fewer.
    share, settings = part.observations.total / whole.total, data.settings
    return part._replace(
        weights=(times if data.weights is None else times * data.weights)[rows],
        settings=settings._replace(
            min_samples_leaf=max(1, round(settings.min_samples_leaf * share)),
            min_samples_split=max(2, round(settings.min_samples_split * share)),
            seed=seed,
        ),
    )
