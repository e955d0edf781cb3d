"""The checked and resolved parameters of one fit."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .criteria import Criterion


class Settings(NamedTuple):
    """The estimators' parameters of the same names, with fractions and "auto" worked out."""

    criterion: Criterion
    max_depth: int | None
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    max_surrogates: int
    max_competitors: int
    split_on_missing: bool
    level_penalty: float
    max_features: int | None
    monotonic: tuple[int, ...] | None
    seed: int
    cp: Literal["auto", "min", "1se"] | float | None
    prune_by: Literal["impurity", "error"]
    max_leaves: int | None
    priors: NDArray[np.float64] | None
    n_jobs: int | None
    round_cuts: bool
    shrinkage: Literal["auto"] | float
    fits_missing: bool
    #: Poisson: a child may have no events only if it would expect so many at its parent's rate.
    min_expected_events: float = 0.0
    looks_ahead: bool = False
