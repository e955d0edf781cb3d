"""A forest's page. It has no rules to show, so it says what the forest is and how well it does."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._model.forest import Forest
from .._model.schema import LEVEL_KINDS, Feature
from .._model.survival import overall_curve
from .._model.tree import primary_splits
from .._review.bands import find_bands, risk_bands, score
from .._rules.sample import Sample
from .._rules.survival import risk_text, time_text
from .._support.arrays import Floats
from .._support.text import count, label, percent, quote
from ..metrics._segments import ratio
from ._bounds import MAX_COLUMNS, MAX_MEASURED_CLASSES, clip
from ._document import render
from ._evidence import (
    INTERVAL,
    RATE_TERMS,
    RISK_TERMS,
    exposure_figures,
    mean_figures,
    rate_figures,
    share_text,
    shown_classes,
    size_figures,
    survival_figures,
    value_writer,
)
from ._gains import describe_gains
from ._importance import describe_importance
from ._later import compare_fitted, describe_comparison
from ._numbers import number
from ._request import Request
from ._scores import describe_evaluation
from ._survival import describe_curves

_SCRIPTS = ("dom.js", "charts.js", "later.js")
_HOLDS = {
    "number": "numbers",
    "boolean": "true or false",
    "date": "dates",
    "datetime": "times",
    "duration": "durations",
}


class Bands(NamedTuple):
    note: str
    headings: list[str]
    rows: list[tuple[str, ...]]


def forest_page(request: Request, forest: Forest) -> str:
    estimator, schema, target = request.estimator, forest.schema, forest.target
    if request.stability is not None:
        raise ValueError("stability is for a single tree, but the model is a forest.")
    result, sample = request.judge()
    comparison = compare_fitted(request)
    interest, gains, bands = request.interest(result), None, None
    curves = None if target.survival is None else _training_curve(forest)
    if sample is not None and target.survival is not None:
        bands, curves = _risk_bands(forest, sample)
    elif sample is not None:
        values = score(forest, sample)
        gains = describe_gains(target, sample, values, shown_classes(forest, interest))
        bands = _bands(forest, sample, values, interest)
    shuffled = forest.oob_importances
    is_held_out = forest.held_out_gains is not None
    loss = "Brier score" if target.classes else "deviance" if curves else "squared error"
    return render(
        "forest.html",
        (*_SCRIPTS, *["survival.js"] * bool(curves), "forest.js"),
        title=request.heading("forest"),
        facts=f"{count(len(forest.trees), 'tree')} · {count(len(schema.features), 'column')}",
        omissions=list(_omissions(forest, sample)),
        tiles=_tiles(forest),
        about=list(_about(forest, bool(estimator.bootstrap))),
        settings=clip(_settings(estimator)),
        out_of_bag=list(_out_of_bag(forest, estimator)),
        label=request.label,
        panels=result and describe_evaluation(result),
        gains=gains,
        bands=bands,
        importance_meaning="Each column's share of what the splits achieve, "
        + ("on rows that their tree did not see." if is_held_out else "on the training rows."),
        shuffled_meaning=f"How much a tree's {loss} rises, on rows that it did not see, when a "
        "column's values are shuffled.",
        columns=_columns(forest),
        data={
            "importance": describe_importance(schema, forest.importances, percent),
            "shuffled": None
            if shuffled is None
            else describe_importance(schema, shuffled, lambda rise: number(float(f"{rise:.2g}"))),
            "later": None if comparison is None else describe_comparison(comparison),
            "gains": gains and gains.curves,
            "survival": curves,
        },
    )


def _tiles(forest: Forest) -> list[tuple[str, str]]:
    leaves = [tree.n_leaves for tree in forest.trees]
    return [
        ("Trees", number(len(leaves))),
        ("Leaves in a typical tree", number(int(np.median(leaves)))),
        ("Leaves in all", number(sum(leaves))),
        ("Greatest depth", number(max(tree.depth for tree in forest.trees))),
        ("Columns read", f"{len(forest.used_features):,} of {len(forest.schema.features):,}"),
    ]


def _about(forest: Forest, draws_rows: bool) -> Iterator[str]:
    rows = "its own random sample of the training rows" if draws_rows else "all the training rows"
    answer = (
        "averages their chances of each class, and predicts the likeliest"
        if forest.target.classes
        else "predicts the mean of their answers"
    )
    if forest.target.survival is not None:
        answer = "averages their relative risks, and their Kaplan-Meier curves"
    yield (
        f"A random forest of {count(len(forest.trees), 'decision tree')}, each grown on {rows}. "
        f"A row goes down every tree, and the forest {answer}. So there is no short list of rules "
        "to check: judge it on rows that it has not seen, and by the columns that it uses."
    )
    if (exposure := forest.target.exposure) is not None:
        yield f"Predictions are rates: events for one unit of {clip(quote(exposure))}."
    if forest.shrinkage:
        yield "A small leaf's prediction is pulled toward that of the larger group it split from."


def _settings(estimator: Any) -> str:
    """The estimator as it prints, but without a scorer's address in memory."""
    parameters = estimator.get_params()
    if callable(parameters["oob_score"]):
        parameters["oob_score"] = True
    return repr(type(estimator)(**parameters))


def _out_of_bag(forest: Forest, estimator: Any) -> Iterator[str]:
    if forest.oob_score is None or forest.oob_values is None:
        needs = "oob_score=True" if estimator.bootstrap else "bootstrap=True and oob_score=True"
        yield (
            "Not measured. A forest that is fitted with "
            f"{needs} tests each training row on the trees that did not see it."
        )
        return
    n_rows, n_scored = len(forest.oob_values), int((~np.isnan(forest.oob_values[:, 0])).sum())
    if callable(estimator.oob_score):
        yield f"The scorer that was given to the fit returned {number(forest.oob_score, 3)}."
    elif forest.target.classes:
        yield f"Accuracy: {percent(forest.oob_score)}."
    elif forest.target.survival is not None:
        yield f"Concordance: {forest.oob_score:.3f}, where 1 is perfect and chance scores 0.5."
    elif forest.target.exposure is not None:
        yield f"Deviance explained: {forest.oob_score:z.3f}, where one rate for all scores 0."
    else:
        yield f"R-squared: {forest.oob_score:z.3f}, where 1 is perfect and the mean scores 0."
    rows = count(n_rows, "training row")
    yield (
        f"For this, {'the' if n_scored == n_rows else f'{n_scored:,} of the'} {rows} were each "
        "predicted by only the trees that did not see them, so it estimates the score on new rows."
    )


def _bands(forest: Forest, sample: Sample, values: Floats, interest: int | None) -> Bands:
    """What happened in each band that has rows, beside what was predicted for it."""
    assert sample.y is not None
    actual, classes = sample.y[:, 0], forest.target.classes
    chosen = forest.target.labels(values)[:, 0] if classes else np.zeros(len(values), np.intp)
    scores = values[np.arange(len(values)), chosen if interest is None else interest]
    texts, (bands,) = find_bands(forest.target, [values], sample.weights, interest)
    is_ranked = interest is not None or not classes
    distinct, of_row = np.unique(-bands if is_ranked else bands, return_inverse=True)
    segments = sample.segments(of_row, len(distinct))
    predicted = segments.average(scores)
    if sample.exposure is not None:
        write, subject = value_writer(scores), f"rate of {quote(forest.target.names[0])}"
        expected, exposure = map(segments.average, (scores * sample.exposure, sample.exposure))
        predicted = ratio(expected, exposure)
        figures = exposure_figures(sample.event_rates(segments), predicted, write).columns
    elif not classes:
        write, subject = value_writer(scores), f"mean of {quote(forest.target.names[0])}"
        figures = mean_figures(segments, actual, write).columns
    elif interest is None:
        write, subject = share_text, "share of rows whose predicted class is right"
        figures = rate_figures(segments, actual == chosen).columns
        figures = {"Right": figures["Rate"], INTERVAL: figures[INTERVAL]}
    else:
        name = clip(label(classes[0][interest]))
        write, subject = share_text, f"rate of events, which are rows of class {name},"
        figures = rate_figures(segments, actual == interest).columns
    sizes = size_figures(segments, sample.weights is not None)
    del sizes["Share"]
    columns = {
        "Band": [clip(texts[abs(band)]) for band in distinct.tolist()],
        **sizes,
        "Predicted": [*map(write, predicted.tolist())],
        **figures,
    }
    note = f"In each band, the predicted {clip(subject)} should be near the actual one."
    note += f" {RATE_TERMS}" * (interest is not None)
    if len(distinct) > MAX_MEASURED_CLASSES:
        note += f" Only the first {MAX_MEASURED_CLASSES} bands are listed."
    rows = list(zip(*columns.values(), strict=True))
    return Bands(note, list(columns), rows[:MAX_MEASURED_CLASSES])


def _training_curve(forest: Forest) -> dict[str, Any]:
    curve = overall_curve(forest)
    name = f"All training rows: median {time_text(curve.median)}"
    return describe_curves(forest, {0: curve}) | {"names": {0: name}}


def _risk_bands(forest: Forest, sample: Sample) -> tuple[Bands, dict[str, Any]]:
    """As `_bands` for a survival forest, with each band's curve."""
    texts, risks, cohorts = risk_bands(forest, sample)
    kept = cohorts.segments.totals.nonzero()[0].tolist()
    names = {k: f"Band {k + 1}: {texts[k]}" for k in kept}
    sizes = size_figures(cohorts.segments, sample.weights is not None, kept)
    del sizes["Share"]
    columns = {
        "Band": list(names.values()),
        **sizes,
        "Predicted risk": [*map(risk_text, risks[kept].tolist())],
        **survival_figures(forest, cohorts, kept).columns,
    }
    note = f"In each band, the predicted relative risk should be near the observed. {RISK_TERMS}"
    curves = describe_curves(forest, {k: cohorts[k].curve for k in kept}, cohorts.whole.curve.end)
    rows = list(zip(*columns.values(), strict=True))
    return Bands(note, list(columns), rows), curves | {"names": names}


def _columns(forest: Forest) -> list[list[str]]:
    features = forest.schema.features
    roots = np.zeros(len(features), np.int64)
    for tree in forest.trees:
        first = primary_splits(tree)["feature"][:1]
        roots[first] += 1
    shares = forest.importances.tolist()
    return [
        [clip(quote(features[i].name)), _holds(features[i]), percent(shares[i]), f"{roots[i]:,}"]
        for i in np.argsort(-forest.importances, kind="stable")[:MAX_COLUMNS].tolist()
    ]


def _holds(column: Feature) -> str:
    if column.kind not in LEVEL_KINDS:
        return _HOLDS[column.kind]
    n_levels, order = len(column.levels), "ordered " * (column.kind == "ordered")
    return f"{n_levels:,} {order}{'category' if n_levels == 1 else 'categories'}"


def _omissions(forest: Forest, sample: Sample | None) -> Iterator[str]:
    if (n_columns := len(forest.schema.features)) > MAX_COLUMNS:
        yield f"The table of columns has the {MAX_COLUMNS} most important of the {n_columns:,}."
    names = forest.target.names
    if sample is not None and len(names) > 1:
        yield f"Gains and bands show only the first output, {clip(quote(names[0]))}."
