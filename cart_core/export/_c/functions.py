"""The functions of a C export that depend on the kind of model, as templates."""

from typing import NamedTuple

from .._plan import TIE_FACTOR, Plan


class Function(NamedTuple):
    comment: str
    signature: str
    body: str


_LEAF = Function(
    "The id of the leaf that a row reaches.",
    "int32_t ${prefix}_leaf(const double *row)",
    "return ${prefix}_walk(0, row);",
)
_ROW = "${prefix}_nodes[${prefix}_leaf(row)].child[0]"
_PREDICT_VALUE = Function(
    "The predicted value of the first output.",
    "double ${prefix}_predict(const double *row)",
    "return *${prefix}_values(row);",
)
_VALUES = Function(
    "The predicted value of each output, in static storage.",
    "const double *${prefix}_values(const double *row)",
    f"return &${{prefix}}_leaf_values[{_ROW} * ${{PREFIX}}_N_OUTPUTS];",
)
_MEDIAN = Function(
    "The median time to the event; HUGE_VAL if it is not reached.",
    "double ${prefix}_median(const double *row)",
    f"return ${{prefix}}_leaf_medians[{_ROW}];",
)
_PREDICT_CLASS = Function(
    "The number of the first output's predicted class, as listed above.",
    "int32_t ${prefix}_predict(const double *row)",
    "return *${prefix}_classes(row);",
)
_CLASSES = Function(
    "The number of each output's predicted class, in static storage.",
    "const int32_t *${prefix}_classes(const double *row)",
    f"return &${{prefix}}_leaf_classes[{_ROW} * ${{PREFIX}}_N_OUTPUTS];",
)
_PROBABILITIES = Function(
    "The probability of each class by its number, in static storage.",
    "const double *${prefix}_probabilities(const double *row)",
    f"return &${{prefix}}_leaf_values[{_ROW} * ${{PREFIX}}_N_CLASSES];",
)
_CLASS_NAME = Function(
    "A class as UTF-8 text; NULL if no class has this number.",
    "const char *${prefix}_class_name(int32_t number)",
    "if (number < 0 || number >= ${PREFIX}_N_CLASSES) return NULL;\n"
    "    return (const char *)&${prefix}_text[${prefix}_class_starts[number]];",
)

# A forest's results are computed, so the caller supplies the room for them.
_LEAVES = Function(
    "Writes the id of the leaf that a row reaches in each of the ${PREFIX}_N_TREES trees.",
    "void ${prefix}_leaves(const double *row, int32_t *leaves)",
    """int32_t tree;
    for (tree = 0; tree < ${PREFIX}_N_TREES; tree++)
        leaves[tree] = ${prefix}_walk(${prefix}_roots[tree], row) - ${prefix}_roots[tree];""",
)
_MEAN = """size_t i, tree;
    for (i = 0; i < WIDTH; i++) means[i] = 0.0;
    for (tree = 0; tree < ${PREFIX}_N_TREES; tree++) {
        const int32_t leaf = ${prefix}_nodes[${prefix}_walk(${prefix}_roots[tree], row)].child[0];
        for (i = 0; i < WIDTH; i++)
            means[i] += ${prefix}_leaf_values[(size_t)leaf * WIDTH + i];
    }
    for (i = 0; i < WIDTH; i++) means[i] /= ${PREFIX}_N_TREES;"""
_MEAN_VALUES = Function(
    "Writes the predicted value of each of the ${PREFIX}_N_OUTPUTS outputs.",
    "void ${prefix}_values(const double *row, double *means)",
    _MEAN.replace("WIDTH", "${PREFIX}_N_OUTPUTS"),
)
_MEAN_PROBABILITIES = Function(
    "Writes the probability of each of the ${PREFIX}_N_CLASSES classes, by its number.",
    "void ${prefix}_probabilities(const double *row, double *means)",
    _MEAN.replace("WIDTH", "${PREFIX}_N_CLASSES"),
)
_LIKELIEST_CLASSES = Function(
    "Writes the number of the predicted class of each of the ${PREFIX}_N_OUTPUTS outputs.",
    "void ${prefix}_classes(const double *row, int32_t *classes)",
    """double shares[${PREFIX}_N_CLASSES];
    int32_t output, i, first = 0;
    ${prefix}_probabilities(row, shares);
    for (output = 0; output < ${PREFIX}_N_OUTPUTS; output++) {
        const int32_t end = ${prefix}_class_ends[output];
        double most = 0.0;
        for (i = first; i < end; i++)
            if (shares[i] > most) most = shares[i];
        /* The first class wins a tie, and differences that rounding could make are ties. */
        for (i = first; i < end - 1; i++)
            if (1.0 - shares[i] <= (1.0 - most) * FACTOR) break;
        classes[output] = i;
        first = end;
    }""".replace("FACTOR", repr(TIE_FACTOR)),
)
_FIRST = """{0} {1}[${{PREFIX}}_N_OUTPUTS];
    ${{prefix}}_{1}(row, {1});
    return {1}[0];"""


def functions_for(plan: Plan) -> tuple[Function, ...]:
    if not plan.is_forest:
        if plan.classifies:
            return _LEAF, _PREDICT_CLASS, _CLASSES, _PROBABILITIES, _CLASS_NAME
        return _LEAF, _PREDICT_VALUE, _VALUES, *[_MEDIAN] * (plan.medians is not None)
    if plan.classifies:
        predict = _PREDICT_CLASS._replace(body=_FIRST.format("int32_t", "classes"))
        return _LEAVES, predict, _LIKELIEST_CLASSES, _MEAN_PROBABILITIES, _CLASS_NAME
    return _LEAVES, _PREDICT_VALUE._replace(body=_FIRST.format("double", "values")), _MEAN_VALUES
