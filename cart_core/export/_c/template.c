/* A decision $kind, exported by cart_core. C99 or C++; no allocation and no mutable state.
 *
 * Compile this file, or include it once. Other files get its declarations by defining
 * ${PREFIX}_DECLARATIONS_ONLY before they include it.
 *
 * A row is ${PREFIX}_N_FEATURES doubles, with NaN for a missing value. Those that it reads:
$features
 *
 * Outputs:
$outputs
 */

#ifndef ${PREFIX}_DECLARED
#define ${PREFIX}_DECLARED

#include <stddef.h>
#include <stdint.h>

#define ${PREFIX}_N_FEATURES $n_features
#define ${PREFIX}_N_TREES $n_trees
#define ${PREFIX}_N_OUTPUTS $n_outputs
/* The classes of all outputs together; 0 for regression. */
#define ${PREFIX}_N_CLASSES $n_classes
$indices

#ifdef __cplusplus
extern "C" {
#endif

$declarations

/* What to put in row[feature] for a level. Text is UTF-8, and NULL is missing, like NaN. */
double ${prefix}_text_level(int32_t feature, const char *text);
double ${prefix}_bytes_level(int32_t feature, const char *text, size_t length);
double ${prefix}_number_level(int32_t feature, double number);

#ifdef __cplusplus
}
#endif
#endif

#if !defined(${PREFIX}_DECLARATIONS_ONLY) && !defined(${PREFIX}_DEFINED)
#define ${PREFIX}_DEFINED

#include <math.h>
#include <string.h>

typedef char ${prefix}_needs_64_bit_doubles[sizeof(double) == 8 ? 1 : -1];

enum { ${PREFIX}_CUT, ${PREFIX}_RANK, ${PREFIX}_SUBSET, ${PREFIX}_IS_MISSING };

/* A side is 0 for left, 1 for right and -1 for none. */
struct ${prefix}_test {
    double cut;
    int32_t feature, first_code, end_code;
    signed char kind, below, rest;
};

/* A leaf has no tests, and its first child is its row in the tables of outputs. */
struct ${prefix}_node {
    int32_t first_test, end_test, child[2], fallback;
};

/* Sorted by feature and length, then by bytes or by number. A number has the length -1. */
struct ${prefix}_level {
    double number;
    int32_t feature, length, first_byte, code;
};

/* Each table ends with an unused entry, since C has no empty arrays. */
$tables

/* A test of the bits, because fast-math options remove isnan. */
static int ${prefix}_is_missing(const double *value)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    return (bits << 1) > (UINT64_C(0x7ff) << 53);
}

static int ${prefix}_side(const struct ${prefix}_test *test, const double *value)
{
    int32_t low = test->first_code, high = test->end_code;
    if (test->kind == ${PREFIX}_IS_MISSING) return ${prefix}_is_missing(value);
    if (${prefix}_is_missing(value)) return -1;
    if (test->kind == ${PREFIX}_CUT || (test->kind == ${PREFIX}_RANK && *value >= 1.0))
        return *value < test->cut ? test->below : 1 - test->below;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        const double code = (double)(${prefix}_codes[middle] >> 1); /* 2 * code + side */
        if (code < *value) low = middle + 1;
        else if (code > *value) high = middle;
        else return (int)(${prefix}_codes[middle] & 1);
    }
    return test->rest;
}

/* The first test that gives a side decides. */
static int32_t ${prefix}_walk(int32_t at, const double *row)
{
    for (;;) {
        const struct ${prefix}_node *node = &${prefix}_nodes[at];
        int32_t i, side = -1;
        if (node->first_test == node->end_test) return at;
        for (i = node->first_test; side < 0 && i < node->end_test; i++)
            side = ${prefix}_side(&${prefix}_tests[i], &row[${prefix}_tests[i].feature]);
        at = node->child[side < 0 ? node->fallback : side];
    }
}

/* Any level that is not stored has the code 0, and a text that means a gap has -1. */
static double ${prefix}_find(int32_t feature, int32_t length, const char *text, double number)
{
    int32_t low = 0, high = $n_levels;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        const struct ${prefix}_level *level = &${prefix}_levels[middle];
        int order;
        if (level->feature != feature) order = level->feature < feature ? -1 : 1;
        else if (level->length != length) order = level->length < length ? -1 : 1;
        else if (length < 0) order = (level->number > number) - (level->number < number);
        else order = memcmp(&${prefix}_text[level->first_byte], text, (size_t)length);
        if (order == 0) return (double)level->code;
        if (order < 0) low = middle + 1;
        else high = middle;
    }
    return 0.0;
}

static double ${prefix}_find_text(int32_t feature, const char *text, size_t length)
{
    return length > sizeof ${prefix}_text ? 0.0 : ${prefix}_find(feature, (int32_t)length, text, 0.0);
}

/* Text matches exactly, or else without its surrounding spaces. */
double ${prefix}_bytes_level(int32_t feature, const char *text, size_t length)
{
    double code = text ? ${prefix}_find_text(feature, text, length) : -1.0;
    if (code == 0.0 && length && (text[0] == ' ' || text[length - 1] == ' ')) {
        while (length && text[length - 1] == ' ') length--;
        for (; length && *text == ' '; text++) length--;
        code = ${prefix}_find_text(feature, text, length);
    }
    if (code < 0.0) {
        const uint64_t bits = UINT64_C(0x7ff8) << 48;
        memcpy(&code, &bits, sizeof code);
    }
    return code;
}

double ${prefix}_text_level(int32_t feature, const char *text)
{
    return ${prefix}_bytes_level(feature, text, text ? strlen(text) : 0);
}

double ${prefix}_number_level(int32_t feature, double number)
{
    return ${prefix}_is_missing(&number) ? number : ${prefix}_find(feature, -1, "", number);
}

$definitions

#endif
