/* A tree as 8-byte steps, and the kernel that moves many rows through it, one level at a time.
 * No branch depends on the way a row goes, so the processor overlaps the rows' cache misses. */
#ifndef CART_STEPS_H
#define CART_STEPS_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

#define CART_COHORT 128 /* rows that start together */
#define CART_LANES (2 * CART_COHORT + 8)
#define CART_CROWN_LEVELS 7
#define CART_CROWN_WIDTH 64 /* so many steps must be readable after any step */
#define CART_CROWN_SLOTS 8
#define CART_ROOT 1
#define CART_STALLS 2 /* beside the sides 0 and 1 */

/* A link holds these flags, then the number of the children's pair, then the slot of a feature.
 * The steps of pair p are 2p and 2p + 1. A leaf's link is 0, and since no row ever moves to an
 * earlier step, it stays there. Step 0 is a leaf with an infinite cut, where spare lanes rest. */
#define CART_HAS_CODES 0x80000000u
#define CART_GAP_GOES_RIGHT 0x40000000u
#define CART_GAP_STALLS 0x20000000u
#define CART_INDEX_BITS 29
#define CART_INDEX_MASK ((1u << CART_INDEX_BITS) - 1)

/* Values and cuts are both rounded to float32. Rounding keeps their order unless it makes them
 * equal, and then the row stalls, for the caller to route. A NaN cut stalls every value. */
typedef union {
    float cut;
    uint32_t right_codes; /* a bit for each level's code below 32; other codes stall */
    int32_t node_id;      /* at a leaf */
} cart_test;

typedef struct {
    cart_test test;
    uint32_t link;
} cart_step;

/* The top levels of a tree, while they are narrow and test few features. */
typedef struct {
    int n_levels;
    int n_slots;
    int32_t slots[CART_CROWN_SLOTS];
    int32_t starts[CART_CROWN_LEVELS + 1]; /* each level's first step */
    uint32_t tested[CART_CROWN_LEVELS];    /* a bit for each of `slots` that the level tests */
} cart_crown;

/* The rows that are on their way down a tree. A value is at `columns[slot] + offsets[lane]`. */
typedef struct {
    int32_t places[CART_LANES];
    int32_t offsets[CART_LANES];
    int32_t rows[CART_LANES];
    int32_t stalled[CART_LANES]; /* lanes whose place is in the right pair, but no more */
} cart_lanes;

/* Memory that later rows will need. A little is fetched at each of many turns, since a burst of
 * requests would hold up the steps, and only to the second cache, which can await more of them. */
typedef struct {
    const size_t *lines; /* their addresses, less `shift` */
    size_t shift;
    ptrdiff_t n_lines, n_each, n_turns;
} cart_lookahead;

typedef struct {
    const cart_step *steps;
    const char *const *columns;
    int slot_bits;
    int is_float32;
    cart_lookahead ahead;
    cart_lanes lanes;
} cart_walk;

static inline uint32_t cart_slot_of(uint32_t link, int slot_bits) {
    return link & ((1u << slot_bits) - 1);
}

static inline uint32_t cart_left_of(uint32_t link, int slot_bits) {
    return 2 * ((link & CART_INDEX_MASK) >> slot_bits);
}

/* Whether `x > cut` is all there is to a step. */
static inline int cart_is_plain(const cart_step *step, float x) {
#ifdef __GNUC__
    return __builtin_expect(
        step->link < CART_HAS_CODES && __builtin_islessgreater(x, step->test.cut), 1);
#else
    return step->link < CART_HAS_CODES && (x < step->test.cut) != (x > step->test.cut);
#endif
}

/* The side at a step that is neither plain nor a leaf. */
static inline int cart_unusual_side(const cart_step *step, float x) {
    if (x != x) {
        return step->link & CART_GAP_STALLS ? CART_STALLS : (step->link & CART_GAP_GOES_RIGHT) != 0;
    }
    if (step->link & CART_HAS_CODES && x >= 0 && x < 32)
        return step->test.right_codes >> (int)x & 1;
    return CART_STALLS;
}

static inline void cart_fetch(cart_lookahead *ahead) {
#ifdef __GNUC__
    ptrdiff_t line = ahead->n_turns++ * ahead->n_each, end = line + ahead->n_each;
    for (end = end < ahead->n_lines ? end : ahead->n_lines; line < end; line++) {
        __builtin_prefetch((const void *)(ahead->lines[line] + ahead->shift), 0, 2);
    }
#endif
}

typedef struct {
    cart_step steps[CART_LANES];
    float values[CART_LANES];
} cart_visits;

static inline void cart_visit(
    cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int is_float32, cart_visits *visits) {
    const cart_step *steps = walk->steps;
    const char *const *columns = walk->columns;
    const uint32_t slot_mask = cart_slot_of(UINT32_MAX, walk->slot_bits);
    for (; first < end; first += 8) {
        if (!(first & 8)) cart_fetch(&walk->ahead);
        for (int i = 0; i < 8; i++) {
            const cart_step *step = steps + walk->lanes.places[first + i];
            const char *cell = columns[step->link & slot_mask] + walk->lanes.offsets[first + i];
            visits->steps[first + i] = *step;
            visits->values[first + i] =
                is_float32 ? *(const float *)cell : (float)*(const double *)cell;
        }
    }
}

/* The loads are kept apart from the plain steps, so that compilers can vectorise those. */
static ptrdiff_t cart_take_steps_portably(cart_walk *walk, ptrdiff_t first, ptrdiff_t end) {
    const int slot_bits = walk->slot_bits;
    int32_t *places = walk->lanes.places, *stalled = walk->lanes.stalled;
    int32_t is_unusual[CART_LANES], any_is_unusual = 0;
    ptrdiff_t n_unusual = 0, n_stalled = 0;
    cart_visits visits;
    if (walk->is_float32) {
        cart_visit(walk, first, end, 1, &visits);
    } else {
        cart_visit(walk, first, end, 0, &visits);
    }
    for (ptrdiff_t lane = first; lane < end; lane++) {
        uint32_t link = visits.steps[lane].link;
        float x = visits.values[lane], cut = visits.steps[lane].test.cut;
        int32_t next = (int32_t)cart_left_of(link, slot_bits) + (x > cut);
        any_is_unusual |= is_unusual[lane] = (link >= CART_HAS_CODES) | ((x < cut) == (x > cut));
        places[lane] = next > places[lane] ? next : places[lane];
    }
    for (ptrdiff_t lane = first; any_is_unusual && lane < end; lane++) {
        stalled[n_unusual] = (int32_t)lane;
        n_unusual += is_unusual[lane] & (visits.steps[lane].link != 0);
    }
    for (ptrdiff_t i = 0; i < n_unusual; i++) {
        int32_t lane = stalled[n_stalled] = stalled[i];
        int side = cart_unusual_side(visits.steps + lane, visits.values[lane]);
        places[lane] = (places[lane] & ~1) | (side & 1);
        n_stalled += side == CART_STALLS;
    }
    return n_stalled;
}

#if CART_X86
#include "walk_avx2.h"
#include "walk_avx512.h"
#endif

static const char *cart_prepare_steps(void) {
#if CART_X86
    cart_list_set_lanes();
#endif
    return cart_choose_kernels();
}

/* Starts a whole cohort, of rows `stride` bytes apart. Returns how many levels it went down. */
static inline int cart_cross_crown(
    cart_walk *walk, const cart_crown *crown, ptrdiff_t first, ptrdiff_t stride) {
#if CART_X86
    /* Wider rows wait on memory instead. */
    if (cart_kernels >= CART_WITH_AVX512 && stride <= 128) {
        cart_cross_crown_avx512(walk, crown, first, stride);
        return crown->n_levels;
    }
#endif
    return 0;
}

/* Moves the lanes from `first` to `end` down a level, unless they are at a leaf, and returns the
 * number that stalled. Up to seven more lanes move too, so they must be at step 0. */
static inline ptrdiff_t cart_take_steps(cart_walk *walk, ptrdiff_t first, ptrdiff_t end) {
#if CART_X86
    if (cart_kernels >= CART_WITH_AVX2) return cart_take_steps_avx2(walk, first, end);
#endif
    return cart_take_steps_portably(walk, first, end);
}

/* Drops the lanes that are at a leaf, whose id goes to `leaves[row]`, and returns the new end. */
static inline ptrdiff_t cart_sweep(
    cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int32_t *leaves) {
    const cart_step *steps = walk->steps;
    cart_lanes *lanes = &walk->lanes;
    ptrdiff_t n_kept = first;
#if CART_X86
    if (cart_kernels >= CART_WITH_AVX2) return cart_sweep_avx2(walk, first, end, leaves);
#endif
    for (ptrdiff_t lane = first; lane < end; lane++) {
        int32_t place = lanes->places[lane], row = lanes->rows[lane];
        cart_step step = steps[place];
        leaves[row] = step.test.node_id; /* the last one written is the leaf's */
        lanes->offsets[n_kept] = lanes->offsets[lane];
        lanes->places[n_kept] = place;
        lanes->rows[n_kept] = row;
        n_kept += step.link != 0;
    }
    return n_kept;
}

#endif
