/* Estimates the gain of every cut of a sorted list, in whole numbers and single precision.
 *
 * There is no portable version: without vectors, the exact search alone is quicker.
 */
#ifndef CART_SCREEN_H
#define CART_SCREEN_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

#define CART_MAX_CLASSES 24
#define CART_MAX_LEVELS 64
#define CART_TOTAL_BITS \
    30 /* a node's masses, and its absolute amounts, add up to this power of 2 */

enum { CART_QUADRATIC, CART_LOGARITHMIC, CART_AGREEMENT };

/* One node's rows. Sums of them are [mass, the amount or each class's mass]. */
typedef struct {
    const int32_t *values; /* by slot: an amount, or a class from 1 */
    const int32_t *masses; /* by slot; NULL if all are `unit_mass` */
    int32_t start, n_rows, unit_mass, n_classes, measure;
    int32_t min_empty_mass; /* of a side that has no events */
} cart_screen;

/* The cuts that have from `first` to `last` of `n` entries below them, as well as the sums `left`.
 */
typedef struct {
    const int32_t *left, *total;
    float *gains; /* room for their estimates */
    int32_t n, first, last;
} cart_stretch;

/* The estimates that one list leaves, in whole vectors. */
#define cart_room_for(last) (((last) | 15) + 1)

#if CART_VECTORS
#define CART_WIDTH 4
#include "lanes.h"
#include "screen_lanes.h"
#undef CART_WIDTH
#endif

#if CART_X86
#define CART_WIDTH 8
#include "lanes.h"
#include "screen_lanes.h"
#undef CART_WIDTH
#define CART_WIDTH 16
#include "lanes.h"
#include "screen_lanes.h"
#undef CART_WIDTH
#define CART_WIDEST(name) \
    (cart_kernels == CART_WITH_AVX512 ? cart_##name##_avx512 : CART_UP_TO_8(name))
/* Wide vectors would be half empty. */
#define CART_FITTING(name, stretch) ((stretch)->last < 8 ? CART_UP_TO_8(name) : CART_WIDEST(name))
#elif CART_NEON
#define CART_WIDEST(name) cart_##name##_four
#define CART_FITTING(name, stretch) cart_##name##_four
#else
#define CART_WIDEST(name) cart_no_screen
#define CART_FITTING(name, stretch) cart_no_screen
static inline int cart_no_screen(const void *first, ...) { return 0; }
#endif

/* (values, n, scale, lift, fixed): truncates value × scale, plus `lift` if positive. Returns their
 * sum. */
#define cart_to_fixed CART_WIDEST(to_fixed)
/* (screen, entries, n, sums): subtracts the entries' sums. */
#define cart_take_away CART_WIDEST(take_away)
/* (screen, stretch, lists, n, tops): for that stretch of each list in turn, writes its estimates,
 * with -inf for a cut between equal values, and the highest of them. */
#define cart_estimate(screen, stretch, ...) \
    CART_FITTING(estimate, stretch)(screen, stretch, __VA_ARGS__)
/* (screen, entries, n, n_levels): the highest quadratic estimate of any subset of the levels,
 * however small a side it leaves; inf if they may be too many to try. */
#define cart_estimate_subsets CART_WIDEST(estimate_subsets)
/* (stretch, least): narrows the stretch to the cuts that were just estimated at `least` or more. */
#define cart_narrow(stretch, least) CART_FITTING(narrow, stretch)(stretch, least)

#endif
