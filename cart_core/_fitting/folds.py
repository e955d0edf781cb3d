"""Turn the `cv` parameter into (train, test) rows for cross-validation."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from .._core._codes import count_codes, deal_items, sort_by_codes, split_rows
from .._parameters.checks import invalid, is_whole
from .observations import Counts, Observations

Indices = NDArray[np.intp]

DEFAULT_N_FOLDS = 10
_MAX_SCATTERED_FOLDS = 1000
_FORMS = "Use a count of 2 or more, a scikit-learn splitter, (train, test) pairs, or None."


class Fold(NamedTuple):
    train: Indices
    test: Indices
    #: In a table of counts, how many of each row's observations are held out. Such a row is on
    #: both sides if only some are.
    held_out: Counts | None = None


class Partition(Sequence[Fold]):
    """Folds that hold each observation out once. Each is made when it is asked for."""

    def __init__(self, n_folds: int, make_fold: Callable[[int], Fold]) -> None:
        self._n_folds, self._make_fold = n_folds, make_fold

    def __len__(self) -> int:
        return self._n_folds

    @overload
    def __getitem__(self, index: int) -> Fold: ...
    @overload
    def __getitem__(self, index: slice) -> list[Fold]: ...
    def __getitem__(self, index: int | slice) -> Fold | list[Fold]:
        folds = range(self._n_folds)
        if isinstance(index, slice):
            return [self._make_fold(fold) for fold in folds[index]]
        return self._make_fold(folds[index])


def count_folds(cv: Any, *, needed: bool) -> int | None:
    """The number of folds that `cv` asks for; None if it gives the folds themselves.

    `needed` says whether cp is to be chosen by cross-validation.
    """
    if cv is None:
        return DEFAULT_N_FOLDS if needed else 0
    if not is_whole(cv):
        return None
    if cv == 0 and needed:
        remedy = "cp='auto', 'min' and '1se' need folds. Use cv=None, or give cp a number or None."
        raise invalid("cv", cv, remedy)
    if cv != 0 and cv < 2:
        raise invalid("cv", cv, _FORMS)
    return int(cv)


def deal_folds(
    n_folds: int,
    observations: Observations,
    groups: Indices | None,
    strata: NDArray[Any] | None,
    seed: int,
) -> Sequence[Fold]:
    """Shuffled folds. `groups` and `strata` have a code for each row's group and class."""
    if not n_folds or observations.total < 2 or (groups is not None and not groups.any()):
        return ()
    if groups is not None:
        return _by_row(*_deal_groups(groups, n_folds, strata, seed))
    if observations.counts is None:
        return _by_row(
            *_deal(observations.total, n_folds, [] if strata is None else [strata], seed)
        )
    counts, rows = observations.counts, observations.listed()
    if rows is None:
        return _by_count(counts, _scatter(counts, n_folds, seed))
    fold_ids, n_folds = _deal(len(rows), n_folds, [] if strata is None else [strata[rows]], seed)
    if observations.of_row is not None:
        return _by_row(fold_ids[observations.of_row], n_folds)
    return Partition(
        n_folds, lambda fold: _share_rows(counts, count_codes(rows[fold_ids == fold], len(counts)))
    )


def scatter_rows(n_rows: int, n_folds: int, seed: int) -> Sequence[Fold]:
    """Send each row to a random fold. Among very many, it is as even as a shuffle, and quicker."""
    return _by_row(frozen_stream(seed).randint(n_folds, size=n_rows, dtype=np.int32), n_folds)


def given_folds(
    cv: Any, X: Any, y: Any, groups: Any, n_rows: int, kept: Indices | None
) -> list[Fold]:
    """The folds of a splitter or of pairs, as positions among the `kept` rows.

    `X`, `y` and `groups` are the user's own, with `n_rows` rows.
    """
    return _checked_folds(cv, _pairs(cv, X, y, groups, n_rows), n_rows, kept)


def _by_row(fold_ids: NDArray[Any], n_folds: int) -> Partition:
    return Partition(n_folds, lambda fold: Fold(*split_rows(fold_ids, fold)))


def _by_count(counts: Counts, held_out: list[Counts]) -> Partition:
    return Partition(len(held_out), lambda fold: _share_rows(counts, held_out[fold]))


def _share_rows(counts: Counts, held_out: NDArray[Any]) -> Fold:
    train, test = np.flatnonzero(counts > held_out), np.flatnonzero(held_out)
    return Fold(train, test, held_out.astype(np.int32))


def frozen_stream(seed: int) -> np.random.RandomState:
    # NumPy freezes RandomState's stream, but may change Generator's between versions.
    return np.random.RandomState(np.random.PCG64(seed))


def _scatter(counts: Counts, n_folds: int, seed: int) -> list[Counts]:
    """Send each observation to a random fold. Even shares would hide the noise from the folds."""
    random, held_out = frozen_stream(seed), []
    for n_left in range(min(n_folds, _MAX_SCATTERED_FOLDS), 0, -1):
        held_out.append(np.asarray(random.binomial(counts, 1 / n_left), np.int32))
        counts = counts - held_out[-1]
    return held_out


def _deal(
    n_items: int, n_folds: int, keys: list[NDArray[Any]], seed: int
) -> tuple[NDArray[Any], int]:
    """Shuffle items, sort them by each key in turn, and deal them out like cards.

    Items with equal keys end up spread evenly. Returns a fold id per item, and how many folds.
    """
    n_folds = min(n_folds, n_items)
    order = frozen_stream(seed).permutation(n_items)
    for key in keys:
        order = sort_by_codes(order, key, int(key.max()) + 1)
    return deal_items(order, n_folds), n_folds


def _deal_groups(
    group_of_row: Indices, n_folds: int, strata: NDArray[Any] | None, seed: int
) -> tuple[NDArray[Any], int]:
    sizes = np.bincount(group_of_row)
    # Groups within a factor of two in size are alike, which leaves the shuffle something to do.
    keys = [np.frexp(sizes)[1]]
    if strata is not None:
        keys.append(_commonest(strata, group_of_row))
    fold_of_group, n_folds = _deal(len(sizes), n_folds, keys, seed)
    return fold_of_group[group_of_row], n_folds


def _commonest(strata: NDArray[Any], group_of_row: NDArray[Any]) -> NDArray[Any]:
    """The class with the most rows in each group."""
    n_classes = int(strata.max()) + 1
    pairs, counts = np.unique(
        group_of_row.astype(np.int64) * n_classes + strata, return_counts=True
    )
    groups, classes = np.divmod(pairs, n_classes)
    firsts = np.flatnonzero(np.diff(groups, prepend=-1))
    commonest: NDArray[Any] = classes[np.lexsort((-counts, groups))[firsts]]
    return commonest


def _pairs(cv: Any, X: Any, y: Any, groups: Any, n_rows: int) -> Iterable[Any]:
    if isinstance(cv, (str, bytes, type)):  # these may have a `split` too
        raise invalid("cv", cv, _FORMS)
    if hasattr(cv, "split"):
        # A splitter would take the length of a dict of columns for its number of rows.
        X, y = (_as_rows(data, n_rows) for data in (X, y))
        cv = cv.split(X, y, groups)
    try:
        return iter(cv)  # type: ignore[no-any-return]
    except TypeError:
        raise invalid("cv", cv, _FORMS) from None


def _as_rows(data: Any, n_rows: int) -> Any:
    if not isinstance(data, Mapping):
        return data
    rows = np.empty((n_rows, len(data)), object)
    for position, column in enumerate(data.values()):
        rows[:, position] = np.fromiter(column, object, n_rows)
    return rows


def _checked_folds(cv: Any, pairs: Iterable[Any], n_rows: int, kept: Indices | None) -> list[Fold]:
    position = None
    if kept is not None:
        position = np.full(n_rows, -1, np.intp)
        position[kept] = np.arange(len(kept))
    folds = []
    for number, pair in enumerate(pairs):
        try:
            train, test = map(np.asarray, pair)
        except TypeError, ValueError:
            remedy = f"Fold {number} is not a (train, test) pair of rows. {_FORMS}"
            raise invalid("cv", cv, remedy) from None
        train, test = (_fold_rows(cv, number, rows, n_rows, position) for rows in (train, test))
        if not len(test):
            continue
        if not len(train):
            remedy = f"Fold {number} trains on no row of positive weight. Give it some, or drop it."
            raise invalid("cv", cv, remedy)
        folds.append(Fold(train, test))
    if not folds:
        if isinstance(cv, Iterator):
            remedy = (
                "It gave no folds, and an iterator is used up by one fit. Pass list(...) of it."
            )
        else:
            remedy = "No fold holds out a row of positive weight. Give one that does, or use None."
        raise invalid("cv", cv, remedy)
    return folds


def _fold_rows(
    cv: Any, number: int, rows: NDArray[Any], n_rows: int, position: Indices | None
) -> Indices:
    if rows.dtype.kind == "b" and rows.shape == (n_rows,):
        rows = rows.nonzero()[0]
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        remedy = f"In fold {number}, give lists of row positions, or masks of {n_rows} booleans."
        raise invalid("cv", cv, remedy)
    if (outside := (rows < 0) | (rows >= n_rows)).any():
        remedy = f"Fold {number} lists row {rows[outside][0]}. Use positions 0 to {n_rows - 1}."
        raise invalid("cv", cv, remedy)
    rows = rows.astype(np.intp)
    if position is None:
        return rows
    among_kept: Indices = position[rows]
    return among_kept[among_kept >= 0]
