"""The JSON header of a model file: the estimator, its columns, its target, and its trees' sizes."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from .._model.leaf_shares import MAX_SPARSE_CLASSES
from .._model.model import Target
from .._model.schema import LEVEL_KINDS, Feature, Kind, Schema, Spellings
from .._support.limits import MAX_LEVELS, MAX_TREES
from .._support.spelling import Spelling
from .arrays import MAX_INT32
from .faults import FileFault, newer, require
from .values import Decoder, Unsupported, encode_array, encode_parameter, encode_scalar

_KINDS = get_args(Kind)
#: What the library can find out about a column of text, with no options to tell it more.
_OWN_SPELLING = ("decimal", "date_format")
_SPARSE = "sparse_shares"
EXPOSURE = "exposure"
LEAF_ROWS = "leaf_rows"
SURVIVAL = "survival"
QUANTILES = "quantiles"
#: The extensions that have an entry of their own name in the header.
_WITH_ENTRY = (EXPOSURE, LEAF_ROWS, SURVIVAL, QUANTILES)
_MALFORMED = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


class Pruning(NamedTuple):
    """What a single tree has, and a forest's trees do without."""

    cp: float | None
    root_risk: float
    cp_rows: int
    cp_columns: list[str]


class TreeEntry(NamedTuple):
    """What the header says of one tree. The rest is in the arrays."""

    n_nodes: int
    root_impurity: float
    pruning: Pruning | None
    is_sparse: bool = False


class ForestEntry(NamedTuple):
    """A forest's out-of-bag score, and which of its other results follow the last tree."""

    oob_rows: int
    oob_score: float | None
    oob_importances: bool


class Header(NamedTuple):
    estimator_name: str
    parameters: Mapping[str, Any]
    schema: Schema
    target: Target
    trees: list[TreeEntry]
    forest: ForestEntry | None
    #: As JSON, since it is checked against the trees.
    training: dict[str, Any]
    #: The entry of each required extension that has one, also as JSON.
    extensions: dict[str, Any]


def pack_header(header: Header) -> bytes:
    parameters = sorted(header.parameters.items())
    document = {
        "estimator": header.estimator_name,
        "parameters": {name: encode_parameter(name, value) for name, value in parameters},
        "named": bool(header.schema.named),
        "features": [_pack_feature(f, header.schema.spellings) for f in header.schema.features],
        "target": _pack_target(header.target),
        "trees": [_pack_entry(entry) for entry in header.trees],
    }
    if spellings := header.schema.spellings:
        document["spellings"] = _pack_spellings(spellings)
    if forest := header.forest:
        document["forest"] = {**forest._asdict(), "oob_score": encode_scalar(forest.oob_score)}
    is_sparse = any(entry.is_sparse for entry in header.trees)
    if required := [_SPARSE] * is_sparse + list(header.extensions):
        document |= {"requires": required, **header.extensions}
    if header.training:
        document["training"] = header.training
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode("ascii")


def unpack_header(text: bytes) -> Header:
    decoder = Decoder(len(text))
    try:
        document = json.loads(text.decode("ascii"))
        # First, since an extension may change the rules for all the rest.
        required = document.get("requires") or []
        if type(required) is not list or any(n not in (_SPARSE, *_WITH_ENTRY) for n in required):
            raise newer(f"it requires {required!r:.200}")
        parameters = {name: decoder.value(form) for name, form in document["parameters"].items()}
        features = tuple(_unpack_feature(form, decoder) for form in document["features"])
        forest = _unpack_forest(document["forest"], decoder) if "forest" in document else None
        spellings = _unpack_spellings(document["spellings"]) if "spellings" in document else None
        if len(document["trees"]) > MAX_TREES:
            raise FileFault(f"oversized: a forest may have at most {MAX_TREES:,} trees.")
        header = Header(
            _typed(document, "estimator", str),
            parameters,
            Schema(features, _typed(document, "named", bool), spellings),
            _unpack_target(document["target"], decoder),
            [_unpack_entry(form, decoder, forest is None) for form in document["trees"]],
            forest,
            _typed(document, "training", dict) if "training" in document else {},
            {name: document[name] for name in required if name in _WITH_ENTRY},
        )
    except FileFault:
        raise
    except _MALFORMED as error:
        reason = f"{type(error).__name__}: {error}"[:200]
        raise FileFault(f"altered: its header is malformed ({reason}).") from None
    require(features, "it has no column")
    if any(entry.is_sparse for entry in header.trees):
        require(_SPARSE in required, f"it has a sparse tree but does not require {_SPARSE!r}")
        sizes = [len(output) for output in header.target.classes]
        is_fit = forest and len(sizes) == 1 and 2 < sizes[0] <= MAX_SPARSE_CLASSES
        require(
            is_fit,
            f"a sparse tree needs a forest of one output and 3 to {MAX_SPARSE_CLASSES:,} classes",
        )
    require(not forest or header.target.loss_matrix is None, "a forest has a loss matrix")
    require(
        header.trees if forest else len(header.trees) == 1, f"it holds {len(header.trees)} trees"
    )
    require(len({feature.name for feature in features}) == len(features), "a column's name repeats")
    return header


def _typed(form: Any, key: str, kind: type) -> Any:
    require(type(form[key]) is kind, f"{key!r} in its header is not of type {kind.__name__}")
    return form[key]


def _cannot_save(what: str, error: Unsupported) -> ValueError:
    return ValueError(
        f"Cannot save {what} {error}. A model file holds only text, bytes, numbers, booleans, "
        "dates, timestamps, durations and decimals. Convert the values, to text for example, "
        "and fit again."
    )


def _pack_feature(feature: Feature, shared: Spellings | None) -> dict[str, Any]:
    form: dict[str, Any] = {"name": feature.name}
    if feature.kind != "number":
        form["kind"] = feature.kind
    if feature.timezone is not None:
        form["timezone"] = feature.timezone
    if feature.spelling is not None and shared is None:
        form["spelling"] = {key: getattr(feature.spelling, key) for key in _OWN_SPELLING}
    if feature.pooled:
        form["pooled"] = feature.pooled
    if feature.levels:
        try:
            form["levels"] = [encode_scalar(level) for level in feature.levels]
        except Unsupported as error:
            raise _cannot_save(f"column {feature.name!r}: it has the category", error) from None
    return form


def _unpack_feature(form: Any, decoder: Decoder) -> Feature:
    kind = form.get("kind", "number")
    require(kind in _KINDS, "a column is of an unknown kind")
    levels = tuple(map(decoder.scalar, _typed(form, "levels", list))) if "levels" in form else ()
    require(kind in LEVEL_KINDS or not levels, f"a {kind} column has categories")
    if len(levels) > MAX_LEVELS:
        raise FileFault(f"oversized: a column may have at most {MAX_LEVELS:,} categories.")
    require(len(set(levels) - {None}) == len(levels), "a category is null or repeats")
    timezone = _typed(form, "timezone", str) if "timezone" in form else None
    spelling = _unpack_spelling(form["spelling"]) if "spelling" in form else None
    pooled = _typed(form, "pooled", float) if "pooled" in form else 0.0
    require(0 <= pooled <= 1, "a column's pooled share is not from 0 to 1")
    return Feature(_typed(form, "name", str), kind, levels, timezone, spelling, pooled)


def _unpack_spelling(form: Any) -> Spelling:
    spelling = Spelling(**{key: form[key] for key in _OWN_SPELLING})
    require(spelling.decimal in (None, ".", ","), "its decimal mark is unknown")
    require(isinstance(spelling.date_format, str | None), "a spelling is not text")
    return spelling


def _pack_spellings(spellings: Spellings) -> dict[str, Any]:
    by_column = {"date_formats": dict(spellings.date_formats), "units": dict(spellings.units)}
    grouped = {"grouped": spellings.grouped} if spellings.grouped else {}
    return {"missing": spellings.missing, "decimal": spellings.decimal, **by_column, **grouped}


def _unpack_spellings(form: Any) -> Spellings:
    missing = None if form["missing"] is None else tuple(_typed(form, "missing", list))
    formats, units = form["date_formats"], form["units"]
    grouped = tuple(_typed(form, "grouped", list)) if "grouped" in form else ()
    texts = [*(missing or ()), *formats.values(), *units.values(), *grouped]
    require(all(type(text) is str for text in texts), "a spelling is not text")
    require(form["decimal"] in (None, ".", ","), "its decimal mark is unknown")
    return Spellings(
        missing, form["decimal"], tuple(formats.items()), tuple(units.items()), grouped
    )


def _pack_target(target: Target) -> dict[str, Any]:
    try:
        classes = [encode_array(output) for output in target.classes]
    except Unsupported as error:
        raise _cannot_save("the class", error) from None
    loss = target.loss_matrix
    return {
        "names": list(target.names),
        "classes": classes,
        "loss_matrix": None if loss is None else encode_array(loss),
    }


def _unpack_target(form: Any, decoder: Decoder) -> Target:
    names = tuple(_typed(form, "names", list))
    require(names and all(type(name) is str for name in names), "an output has no name")
    classes = tuple(decoder.array(output) for output in form["classes"])
    require(len(classes) in (0, len(names)), "its classes do not match its outputs")
    require(all(output.ndim == 1 and output.size for output in classes), "an output has no class")
    for output in classes:
        output.flags.writeable = False
    if form["loss_matrix"] is None:
        return Target(names, classes)
    loss = decoder.array(form["loss_matrix"])
    require(len(classes) == 1 and _is_loss_matrix(loss, len(classes[0])), "its losses are invalid")
    return Target(names, classes, loss)


def _is_loss_matrix(loss: NDArray[Any], n_classes: int) -> bool:
    square = loss.dtype == np.float64 and loss.shape == (n_classes, n_classes)
    return square and bool(np.all(np.isfinite(loss) & (loss >= 0)))


def _pack_entry(entry: TreeEntry) -> dict[str, Any]:
    root_impurity = encode_scalar(float(entry.root_impurity))
    if (pruning := entry.pruning) is None:
        sparse = {"sparse": True} if entry.is_sparse else {}
        return {"n_nodes": entry.n_nodes, "root_impurity": root_impurity, **sparse}
    return {
        "n_nodes": entry.n_nodes,
        "cp": None if pruning.cp is None else encode_scalar(float(pruning.cp)),
        "root_impurity": root_impurity,
        "root_risk": encode_scalar(float(pruning.root_risk)),
        "cp_rows": pruning.cp_rows,
        "cp_columns": pruning.cp_columns,
    }


def _unpack_entry(form: Any, decoder: Decoder, is_alone: bool) -> TreeEntry:
    def amount(key: str) -> float:
        value = float(decoder.scalar(form[key]))
        require(value >= 0, f"{key!r} in its header is negative or NaN")
        return value

    def size(key: str) -> int:
        value: int = _typed(form, key, int)
        if value > MAX_INT32:
            raise FileFault(f"oversized: a tree may have at most {MAX_INT32:,} nodes.")
        require(value > 0, "a tree or its cp table is empty")
        return value

    pruning = None
    if is_alone:
        columns, plain = _typed(form, "cp_columns", list), ["cp", "n_splits", "rel_error"]
        known = columns in (plain, [*plain, "cv_error", "cv_std"], [*plain, "fidelity"])
        require(known, "its cp table has unknown columns")
        cp = None if form["cp"] is None else amount("cp")
        pruning = Pruning(cp, amount("root_risk"), size("cp_rows"), columns)
    is_sparse = "sparse" in form and _typed(form, "sparse", bool)
    return TreeEntry(size("n_nodes"), amount("root_impurity"), pruning, is_sparse)


def _unpack_forest(form: Any, decoder: Decoder) -> ForestEntry:
    n_rows, score = _typed(form, "oob_rows", int), form["oob_score"]
    require(n_rows >= 0, "'oob_rows' in its header is negative")
    score = None if score is None else float(decoder.scalar(score))
    return ForestEntry(n_rows, score, _typed(form, "oob_importances", bool))
