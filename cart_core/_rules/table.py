"""The rules as columns, one row a leaf, with how each fares on a data set."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._model.model import Model
from .._model.tree import LEAF
from .._scoring.result_columns import BOUNDS, output_suffixes, result_columns
from .._support.text import count, label, quote
from ..metrics._cohorts import Cohorts
from ..metrics._evaluation.terms import Terms
from ..metrics._interest import tree_tallies
from ..metrics._json import plain, records
from ..metrics._rates import EventRates
from ..metrics._segments import Segments, ratio
from .outcomes import usual_intervals
from .printing import MAX_PRINTED_ROWS, Printable, amounts, decimals, lay_out
from .sample import Sample
from .survival import NodeSurvival, landmark, risk_text, time_text

_SHARES = ("coverage", "accuracy", "share_", "rate", "captured", "survival")
_OF_SURVIVAL = {
    **dict.fromkeys(("median", "training_median"), time_text),
    **dict.fromkeys(("risk", "risk_low", "risk_high"), risk_text),
}

type Named = Iterator[tuple[str, NDArray[Any]]]


class RuleTable(Printable):
    """A dict of columns, one row a leaf, that prints as a table. See `Rules.table`."""

    #: The class that the events are of; a tuple if there are several outputs.
    positive: Any = None
    #: What a reader needs to know besides, in sentences.
    notes: Sequence[str] = ()
    #: The columns that only repeat others, and are not printed.
    _unprinted: Sequence[str] = ()
    #: Whether its rates are for a unit of exposure, and so are not shares.
    _has_exposure = False

    def to_dict(self) -> dict[str, Any]:
        """The table in JSON's types, as a list of rows."""
        return {"positive": plain(self.positive), "rules": records(self), "notes": [*self.notes]}

    def __repr__(self) -> str:
        n_more = len(self["rule"]) - MAX_PRINTED_ROWS
        # The longest column goes last, where it pushes no other out of line.
        names = sorted(self, key=lambda name: name == "conditions")
        cells = {
            name: _cells(name, self[name][:MAX_PRINTED_ROWS], self._has_exposure)
            for name in names
            if name not in self._unprinted
        }
        rest = [f"  ... and {count(n_more, 'more rule')}"] * (n_more > 0)
        return "\n".join([*lay_out(cells, left=["conditions"]), *rest, *self.notes])


def rule_table(model: Model, texts: list[str], sample: Sample | None, positive: Any) -> RuleTable:
    """`texts` are the leaves' conditions, from left to right."""
    leaves, names = np.flatnonzero(model.tree.nodes["left"] == LEAF), model.target.names
    table = RuleTable(rule=np.arange(1, len(leaves) + 1), node=leaves, conditions=texts)
    for result, predictions in zip(result_columns(names), _predictions(model, leaves), strict=True):
        table[result.name] = predictions
    if model.calibration is not None:
        table.update(zip(BOUNDS, usual_intervals(model)[leaves].T, strict=True))
    table["training_rows"] = model.tree.nodes["n_rows"][leaves].astype(np.intp)
    if model.target.survival is not None:
        _, events, medians, _ = zip(*map(NodeSurvival(model).facts, leaves.tolist()), strict=True)
        table.update(training_events=np.array(events), training_median=np.array(medians))
    table._has_exposure = model.target.exposure is not None
    if model.event_totals is not None:
        suffixes = [*(f"events{suffix}" for suffix in output_suffixes(names)), "exposure"]
        totals = model.event_totals[leaves].T.copy()
        table.update(zip((f"training_{each}" for each in suffixes), totals, strict=True))
    terms = Terms(model.target, positive, tree_tallies(model))
    if sample is None:
        return table

    rules = sample.by_rule(model)
    table["rows"] = sample.rows_in(rules, model)
    table["coverage"] = rules.coverage
    if sample.y is None:
        return table
    if model.target.survival is not None:
        time = landmark(model)
        table.update(_survival_outcomes(sample.cohorts(rules), time))
        table.notes = [
            "risk is the events over those expected of all these rows, with a 95% interval.",
            f"survival is the Kaplan-Meier share that is event-free at {time_text(time)}.",
            *filter(None, [sample.remark]),
        ]
        return table
    notes, positives = [], []
    for output, suffix in enumerate(output_suffixes(names)):
        actual, name = sample.y[:, output], quote(names[output])
        if sample.exposure is not None:
            rates = sample.event_rates(rules, output)
            table["exposure"] = rates.exposure
            table._unprinted = [each for each in table if each.startswith("training_e")]
            found = dict(_rate_outcomes(model.tree.values[leaves, output], rates))
            notes.append(f"The rate of {name} has a 95% interval.")
        elif not terms.classes:
            found = dict(_number_outcomes(model.tree.values[leaves, output], actual, rules))
            notes.append(f"The mean of {name} has a 95% interval.")
        else:
            classes = terms.classes[output]
            tally = rules.tally(actual, len(classes))
            found = dict(_class_outcomes(classes, model.labels[leaves, output], rules.share(tally)))
            position = terms.positive_of(output, tally.sum(axis=0))
            positives.append(None if position is None else classes[position])
            if position is None:
                notes.append("To get a class's rate and lift, name it as positive.")
            else:
                if len(classes) == 2:
                    table._unprinted = [
                        *table._unprinted,
                        *(each + suffix for each in [*found][1:]),
                    ]
                found |= rules.rates(actual == position)._asdict()
                event = f"{name} = {label(classes[position])}"
                notes.append(f"An event is {event}. Its rate has a 95% interval.")
        table.update({each + suffix: column for each, column in found.items()})
    table.notes = [*dict.fromkeys(notes), *filter(None, [sample.remark])]
    table.positive = positives[0] if len(positives) == 1 else tuple(positives) or None
    return table


def _predictions(model: Model, leaves: NDArray[np.intp]) -> Iterator[Any]:
    if not model.target.classes:
        yield from model.tree.values[leaves].T.copy()
    for output, classes in enumerate(model.target.classes):
        chosen = classes[model.labels[leaves, output]]
        # polars infers a type from a list, but not from an array of objects.
        yield chosen.tolist() if chosen.dtype.kind in "OUT" else chosen


def _class_outcomes(
    classes: Sequence[Any], chosen: NDArray[np.intp], shares: NDArray[Any]
) -> Named:
    yield "accuracy", shares[np.arange(len(chosen)), chosen]
    for value, column in zip(classes, shares.T.copy(), strict=True):
        yield f"share_{label(value)}", column


def _number_outcomes(predictions: NDArray[Any], actual: NDArray[Any], rules: Segments) -> Named:
    yield from rules.means(actual)._asdict().items()
    # In halves, no difference overflows.
    yield "mae", 2 * rules.average(np.abs(actual / 2 - predictions.take(rules.of_row) / 2))


def _survival_outcomes(cohorts: Cohorts, time: float) -> Named:
    yield "events", cohorts.events
    yield from cohorts.risks()._asdict().items()
    each = [cohorts[rule] for rule in range(cohorts.segments.n_segments)]
    yield "median", np.array([cohort.median for cohort in each])
    yield "survival", np.array([cohort.survival_at(time) for cohort in each])


def _rate_outcomes(predictions: NDArray[Any], rates: EventRates) -> Named:
    yield "events", rates.events
    yield from zip(("rate", "rate_low", "rate_high"), rates.interval(), strict=True)
    yield "actual_over_expected", ratio(rates.rate, predictions)


def _cells(name: str, values: Any, has_exposure: bool) -> list[str]:
    if name == "conditions":
        return list(values)
    if name in _OF_SURVIVAL:
        return list(map(_OF_SURVIVAL[name], values))
    if name.startswith(("training_rows", "rows", "events", *["rate"] * has_exposure)):
        return amounts(values)
    if not isinstance(values[0], float):
        return [label(value) for value in values]
    if name.startswith(("lift", "actual_over_expected")):
        return decimals(values, 2)
    return decimals(values, 3) if name.startswith(_SHARES) else amounts(values)
