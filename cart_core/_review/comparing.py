"""Each rule's share and outcome in two samples, and the tests of whether they moved."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.forest import Forest
from .._model.model import Model
from .._model.tree import LEAF
from .._model.unwrap import fitted_of
from .._rules.rules import leaf_conditions
from .._rules.sample import Sample
from .._scoring.result_columns import output_suffixes
from .._support.arrays import Floats
from .._support.text import count, label, quote
from ..metrics import _changes
from ..metrics._changes import Proportions
from ..metrics._evaluation import Terms
from ..metrics._rates import EventRates
from ..metrics._segments import Moments, Segments, ratio
from .bands import find_bands, score
from .comparison import LEVEL, Comparison, Outcome

_PERIODS = ("", "_later")


class _Period:
    """One output in one sample. `values` has each row's number, or whether it is an event."""

    def __init__(self, ending: str, sample: Sample, segments: Segments, values: NDArray[Any]):
        self.ending, self._sample, self._values = ending, sample, values
        self.known = sample.with_outcomes(segments)
        self.rates = None
        if sample.exposure is not None:
            self.rates = EventRates.of(self.known, values, sample.exposure)

    @property
    def mix(self) -> Floats:
        """What each segment's outcome counts for in that of all the rows."""
        if self.rates is None:
            return self.known.coverage
        return ratio(self.rates.exposure, self.rates.exposure.sum(keepdims=True))

    def as_one(self) -> "_Period":
        return _Period(self.ending, self._sample, self._sample.as_one(), self._values)

    def interval(self) -> tuple[Floats, ...]:
        if self.rates is not None:
            return self.rates.interval()
        if self._values.dtype == bool:
            return self.known.rates(self._values)[1:4]
        return self.known.means(self._values)

    def estimate(self) -> Proportions | Moments | EventRates:
        if self.rates is not None:
            return self.rates
        if self._values.dtype == bool:
            return Proportions.of_events(self.known, self._values)
        return self.known.moments(self._values)


def compare(
    model: Any, first: Any, later: Any, *, positive: Any = None, repeats: str = "auto"
) -> Comparison:
    """Show each rule's share of the rows and its outcome in two samples, and which of them moved.

    Parameters
    ----------
    model : estimator
        A fitted tree. For a forest, bands of its predictions take the place of rules.
    first, later : tuple
        Each is ``(X, y)`` or ``(X, y, sample_weight)``. `y` may be None, or missing in the rows
        whose outcome is not known yet; those count only toward the shares. Rows that the model was
        fitted on flatter its outcomes, so held-out rows make the better `first`. For a model
        that was fitted with `exposure`, a sample with `y` is ``(X, y, sample_weight, exposure)``.
    positive : label, optional
        The class of interest, as for `evaluate`. Where there is none, the outcome is accuracy.
    repeats : {"auto", "rows", "counts", "copies"}, default="auto"
        How many observations each row is, as in `fit`.

    Returns
    -------
    Comparison
    """
    fitted = fitted_of(model)
    is_survival = fitted.target.survival is not None
    terms = Terms(fitted.target, positive, ()) if is_survival else Terms.of(model, positive)
    if isinstance(fitted, Forest) and len(fitted.target.names) > 1:
        raise ValueError(
            "compare groups a forest's rows by one prediction, but this forest has "
            f"{len(fitted.target.names)} outputs. Compare a tree, or a forest for each output."
        )
    samples = [_read(fitted, "first", first, repeats), _read(fitted, "later", later, repeats)]
    positions = [_position(terms, output, samples) for output in range(len(terms.classes))]
    result, segments, predicted = _segment(fitted, samples, positions)

    for period, sample, each in zip(_PERIODS, samples, segments, strict=True):
        result["rows" + period] = sample.rows_in(each, fitted)
        result["share" + period] = each.coverage
    result["psi"] = _changes.psi_terms(*segments)
    p_values = {"share_p": _changes.proportion_p_values(*map(Proportions.of_coverage, segments))}
    p_values["share_p"][segments[0].totals + segments[1].totals == 0] = np.nan
    outcomes, overall = [], []
    for output, suffix in enumerate(output_suffixes(fitted.target.names)):
        periods = [
            _Period(ending, sample, each, _values(sample, output, positions, predicted, each))
            for ending, sample, each in zip(_PERIODS, samples, segments, strict=True)
            if sample.y is not None
        ]
        outcome = _measure(result, _describe(terms, output, suffix, positions), periods)
        if len(periods) == 2:
            p_values[outcome.column("_p")] = _test([each.estimate() for each in periods])
            overall.append(_test([each.as_one().estimate() for each in periods]))
        outcomes.append(outcome)

    # All the tests are one family, so that the chance of any false alarm is what is stated.
    adjusted = _changes.holm(np.concatenate([*overall, *p_values.values()]))
    if overall:
        outcomes = [each._replace(p=float(p)) for each, p in zip(outcomes, adjusted, strict=False)]
    adjusted = adjusted[len(overall) :].reshape(len(p_values), -1)
    result.update(zip(p_values, adjusted, strict=True))
    result["moved"] = (adjusted < LEVEL).any(axis=0)
    result.psi, result.psi_by_chance = float(result["psi"].sum()), _changes.psi_by_chance(*segments)
    result.outcomes, result.notes = outcomes, _notes(fitted, samples, result)
    return result


def _read(fitted: Model | Forest, name: str, given: Any, repeats: str) -> Sample:
    if not isinstance(given, tuple) or len(given) not in (2, 3, 4):
        raise TypeError(
            f"{name} must be a tuple (X, y), (X, y, sample_weight) or "
            "(X, y, sample_weight, exposure). If the outcomes are not known, give (X, None)."
        )
    X, y, sample_weight, exposure = (*given, None, None)[:4]
    if fitted.target.exposure is not None and y is not None and exposure is None:
        raise ValueError(
            f"The model was fitted with an exposure, {fitted.target.exposure!r}, so {name} must "
            "be (X, y, sample_weight, exposure). The weights may be None."
        )
    if y is not None and fitted.target.survival is not None:
        raise ValueError(
            "compare cannot test censored times, since two samples are seldom followed for equally "
            "long. Give (X, None) to compare the shares, and see each sample's outcomes with "
            "rules().table(X, y) or plot.survival(model, X, y)."
        )
    try:
        return Sample.read(
            fitted, X, y, sample_weight, repeats, allows_gaps=True, exposure=exposure
        )
    except ValueError as error:
        raise ValueError(f"In the {name} sample: {error}") from error


def _position(terms: Terms, output: int, samples: list[Sample]) -> int | None:
    """The class of interest is one for both samples."""
    totals = np.zeros(len(terms.classes[output]))
    for sample in samples[::-1]:
        if sample.y is not None:
            totals = sample.as_one().tally(sample.y[:, output], len(totals))[0]
    return terms.positive_of(output, totals)


def _segment(
    fitted: Model | Forest, samples: list[Sample], positions: list[int | None]
) -> tuple[Comparison, list[Segments], NDArray[np.intp]]:
    """The columns that name the segments; each sample's rows in them; and their classes."""
    if isinstance(fitted, Forest):
        values = [score(fitted, sample) for sample in samples]
        position = positions[0] if positions else None
        texts, bands = find_bands(fitted.target, values, samples[0].weights, position)
        segments = [s.segments(rows, len(texts)) for s, rows in zip(samples, bands, strict=True)]
        numbers = np.arange(len(texts))
        return Comparison(band=numbers + 1, conditions=texts), segments, numbers[:, None]
    leaves = np.flatnonzero(fitted.tree.nodes["left"] == LEAF)
    numbers = np.arange(1, len(leaves) + 1)
    result = Comparison(rule=numbers, node=leaves, conditions=leaf_conditions(fitted))
    no_labels = np.zeros((len(leaves), len(fitted.target.names)), np.intp)
    labels = fitted.labels[leaves] if positions else no_labels
    return result, [sample.by_rule(fitted) for sample in samples], labels


def _describe(terms: Terms, output: int, suffix: str, positions: list[int | None]) -> Outcome:
    name = quote(terms.target.names[output])
    if terms.target.exposure is not None:
        return Outcome("rate", suffix, f"rate of {name}", has_exposure=True)
    if not positions:
        return Outcome("mean", suffix, f"mean of {name}")
    if (position := positions[output]) is None:
        return Outcome("accuracy", suffix, f"accuracy on {name}")
    return Outcome("rate", suffix, f"rate of {name} = {label(terms.classes[output][position])}")


def _values(
    sample: Sample,
    output: int,
    positions: list[int | None],
    predicted: NDArray[np.intp],
    segments: Segments,
) -> NDArray[Any]:
    assert sample.y is not None
    actual = sample.y[:, output]
    if not positions:
        return actual
    position = positions[output]
    wanted = predicted[:, output].take(segments.of_row) if position is None else position
    return np.asarray(actual == wanted)


def _measure(result: Comparison, outcome: Outcome, periods: list[_Period]) -> Outcome:
    """Add an outcome's columns to the result, and return it with its figures over all the rows."""
    overall: dict[str, Any] = {}
    for period in periods:
        if period.rates is not None:
            result["exposure" + period.ending] = period.rates.exposure
        names = (outcome.column(period.ending + end) for end in ("", "_low", "_high"))
        result.update(zip(names, period.interval(), strict=True))
        overall["later" if period.ending else "first"] = float(period.as_one().interval()[0][0])
    if len(periods) == 2:
        # A rule that was empty at first is taken to have had the outcome of all the rows.
        first = np.nan_to_num(result[outcome.column("")], nan=overall["first"])
        overall["expected"] = float(first @ periods[1].mix)
    return outcome._replace(**overall)


def _test(estimates: list[Any]) -> Floats:
    if isinstance(estimates[0], Proportions):
        return _changes.proportion_p_values(*estimates)
    if isinstance(estimates[0], EventRates):
        return _changes.rate_p_values(*estimates)
    return _changes.mean_p_values(*estimates)


def _notes(fitted: Model | Forest, samples: list[Sample], result: Comparison) -> list[str]:
    notes = []
    for name, sample in zip(("First", "Later"), samples, strict=True):
        if sample.remark:
            notes.append(f"{name} sample: {sample.remark[0].lower()}{sample.remark[1:]}")
        if sample.is_known is not None:
            rows = count(int(np.count_nonzero(~sample.is_known)), "row")
            notes.append(f"{name} sample: only the shares count the {rows} with no outcome.")
    if all(sample.y is not None for sample in samples) and isinstance(fitted, Model):
        trained = fitted.tree.nodes["n_rows"].take(result["node"])
        if len(trained) > 1 and np.array_equal(trained, result["rows"]):
            notes.append(
                "The first sample seems to be the training rows, which flatter the rules. "
                "An outcome may move for that reason alone."
            )
    return notes
