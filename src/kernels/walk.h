/* Moves many rows down a tree together. No branch depends on the way a row goes, so the processor
 * overlaps the rows' cache misses.
 *
 * A *packed node* is 8 bytes, and decides nearly every row. For the others it answers "needs
 * exact", and the caller routes the row by the full split, in float64 and with surrogates.
 * An *operand* is a feature's position among those that the primary splits test.
 * A *lane* holds one row that is on its way, and a *step* moves it from a node to a child. */
#ifndef CART_WALK_H
#define CART_WALK_H

#include <stddef.h>
#include <stdint.h>

#include "dispatch.h"

#define CART_ROW_GROUP 128 /* rows that leave the root together */
#define CART_LANES (2 * CART_ROW_GROUP + 8)
#define CART_TOP_HEIGHT 7
#define CART_TOP_WIDTH 64 /* the AVX-512 kernel loads this many nodes at once, so pad the array */
#define CART_TOP_OPERANDS 8
#define CART_ROOT 1
#define CART_NEEDS_EXACT 2 /* a third answer, beside left (0) and right (1) */

/* From its highest bit, a link holds these three flags, a number p, and an operand. The node's
 * children are the pair of nodes 2p and 2p + 1. A leaf's link is 0: a step never moves a row to an
 * earlier node, so the row stays there. Node 0 is a dummy leaf for the lanes that hold no row. */
#define CART_HAS_CODES 0x80000000u
#define CART_GAP_GOES_RIGHT 0x40000000u
#define CART_GAP_NEEDS_EXACT 0x20000000u
#define CART_INDEX_BITS 29
#define CART_INDEX_MASK ((1u << CART_INDEX_BITS) - 1)

/* Values and cuts are both rounded to float32. Rounding keeps their order unless it makes them
 * equal, and then the row needs the exact split. With a NaN cut, every row does. */
typedef union {
    float cut;
    uint32_t right_codes; /* bit c is the side of the level with code c, for codes below 32 */
    int32_t node_id;      /* at a leaf */
} cart_test;

typedef struct {
    cart_test test;
    uint32_t link;
} cart_packed_node;

/* The first few depths of a tree, for as long as they hold only cuts on a few features. */
typedef struct {
    int height;
    int n_operands;
    int32_t operands[CART_TOP_OPERANDS];
    int32_t starts[CART_TOP_HEIGHT + 1]; /* the first node at each depth */
    uint32_t tested[CART_TOP_HEIGHT];    /* bit i is set if that depth tests operands[i] */
} cart_tree_top;

/* The rows that are on their way down a tree. A value is at `columns[operand] + offsets[lane]`. */
typedef struct {
    int32_t places[CART_LANES]; /* the node that each row has reached */
    int32_t offsets[CART_LANES];
    int32_t rows[CART_LANES];
    /* The lanes that the last step left undecided. Each is at one of its node's two children, and
     * the caller must choose between those. */
    int32_t needs_exact[CART_LANES];
} cart_lanes;

/* The cache lines that a later row group will read. Each turn (a call of `cart_fetch`) prefetches
 * `n_each` of them, because one burst would hold up the current rows. They go to the L2 cache,
 * which can have more requests in flight than L1. */
typedef struct {
    const size_t *lines; /* their addresses, less `shift` */
    size_t shift;
    ptrdiff_t n_lines, n_each, n_turns;
} cart_lookahead;

typedef struct {
    const cart_packed_node *packed;
    const char *const *columns;
    int operand_bits;
    int is_float32;
    cart_lookahead ahead;
    cart_lanes lanes;
} cart_walk;

static inline uint32_t cart_operand_of(uint32_t link, int operand_bits) {
    return link & ((1u << operand_bits) - 1);
}

static inline uint32_t cart_left_of(uint32_t link, int operand_bits) {
    return 2 * ((link & CART_INDEX_MASK) >> operand_bits);
}

/* Whether `x > cut` decides the side: the node has a cut, and x is neither NaN nor equal to it. */
static inline int cart_is_plain(const cart_packed_node *node, float x) {
#ifdef __GNUC__
    return __builtin_expect(
        node->link < CART_HAS_CODES && __builtin_islessgreater(x, node->test.cut), 1);
#else
    return node->link < CART_HAS_CODES && (x < node->test.cut) != (x > node->test.cut);
#endif
}

/* The side where `cart_is_plain` is false, at a node that is not a leaf. */
static inline int cart_unusual_side(const cart_packed_node *node, float x) {
    if (x != x) {
        return node->link & CART_GAP_NEEDS_EXACT ? CART_NEEDS_EXACT
                                                 : (node->link & CART_GAP_GOES_RIGHT) != 0;
    }
    if (node->link & CART_HAS_CODES && x >= 0 && x < 32)
        return node->test.right_codes >> (int)x & 1;
    return CART_NEEDS_EXACT;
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
    cart_packed_node packed[CART_LANES];
    float values[CART_LANES];
} cart_loaded;

static inline void cart_load_lanes(
    cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int is_float32, cart_loaded *loaded) {
    const cart_packed_node *packed = walk->packed;
    const char *const *columns = walk->columns;
    const uint32_t operand_mask = cart_operand_of(UINT32_MAX, walk->operand_bits);
    for (; first < end; first += 8) {
        if (!(first & 8)) cart_fetch(&walk->ahead);
        for (int i = 0; i < 8; i++) {
            const cart_packed_node *node = packed + walk->lanes.places[first + i];
            const char *cell = columns[node->link & operand_mask] + walk->lanes.offsets[first + i];
            loaded->packed[first + i] = *node;
            loaded->values[first + i] =
                is_float32 ? *(const float *)cell : (float)*(const double *)cell;
        }
    }
}

/* Loads, comparisons and unusual cases have a loop each, so that compilers vectorise the second. */
static ptrdiff_t cart_take_steps_portably(cart_walk *walk, ptrdiff_t first, ptrdiff_t end) {
    const int operand_bits = walk->operand_bits;
    int32_t *places = walk->lanes.places, *needs_exact = walk->lanes.needs_exact;
    int32_t is_unusual[CART_LANES], any_is_unusual = 0;
    ptrdiff_t n_unusual = 0, n_exact = 0;
    cart_loaded loaded;
    if (walk->is_float32) {
        cart_load_lanes(walk, first, end, 1, &loaded);
    } else {
        cart_load_lanes(walk, first, end, 0, &loaded);
    }
    for (ptrdiff_t lane = first; lane < end; lane++) {
        uint32_t link = loaded.packed[lane].link;
        float x = loaded.values[lane], cut = loaded.packed[lane].test.cut;
        int32_t next = (int32_t)cart_left_of(link, operand_bits) + (x > cut);
        any_is_unusual |= is_unusual[lane] = (link >= CART_HAS_CODES) | ((x < cut) == (x > cut));
        places[lane] = next > places[lane] ? next : places[lane];
    }
    for (ptrdiff_t lane = first; any_is_unusual && lane < end; lane++) {
        needs_exact[n_unusual] = (int32_t)lane;
        n_unusual += is_unusual[lane] & (loaded.packed[lane].link != 0);
    }
    for (ptrdiff_t i = 0; i < n_unusual; i++) {
        int32_t lane = needs_exact[n_exact] = needs_exact[i];
        int side = cart_unusual_side(loaded.packed + lane, loaded.values[lane]);
        places[lane] = (places[lane] & ~1) | (side & 1);
        n_exact += side == CART_NEEDS_EXACT;
    }
    return n_exact;
}

#if CART_X86
#include "walk_avx2.h"
#include "walk_avx512.h"
#endif

static const char *cart_prepare_kernels(void) {
#if CART_X86
    cart_list_set_lanes();
#endif
    return cart_choose_kernels();
}

/* Takes a full row group, with rows `stride` bytes apart, through the top of the tree if this
 * processor can. Returns the number of steps that it took. */
static inline int cart_cross_top(
    cart_walk *walk, const cart_tree_top *top, ptrdiff_t first, ptrdiff_t stride) {
#if CART_X86
    /* With wider rows the time goes to fetching them, and this kernel gains nothing. */
    if (cart_kernels >= CART_WITH_AVX512 && stride <= 128) {
        cart_cross_top_avx512(walk, top, first, stride);
        return top->height;
    }
#endif
    return 0;
}

/* Moves the lanes from `first` to `end` one step down, unless they are at a leaf, and returns how
 * many need the exact split. It works in eights, so the seven lanes past `end` must be at node 0.
 */
static inline ptrdiff_t cart_take_steps(cart_walk *walk, ptrdiff_t first, ptrdiff_t end) {
#if CART_X86
    if (cart_kernels >= CART_WITH_AVX2) return cart_take_steps_avx2(walk, first, end);
#endif
    return cart_take_steps_portably(walk, first, end);
}

/* Drops the lanes that are at a leaf, whose id goes to `leaves[row]`, and returns the new end. */
static inline ptrdiff_t cart_sweep(
    cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int32_t *leaves) {
    const cart_packed_node *packed = walk->packed;
    cart_lanes *lanes = &walk->lanes;
    ptrdiff_t n_kept = first;
#if CART_X86
    if (cart_kernels >= CART_WITH_AVX2) return cart_sweep_avx2(walk, first, end, leaves);
#endif
    for (ptrdiff_t lane = first; lane < end; lane++) {
        int32_t place = lanes->places[lane], row = lanes->rows[lane];
        cart_packed_node node = packed[place];
        leaves[row] = node.test.node_id; /* the last one written is the leaf's */
        lanes->offsets[n_kept] = lanes->offsets[lane];
        lanes->places[n_kept] = place;
        lanes->rows[n_kept] = row;
        n_kept += node.link != 0;
    }
    return n_kept;
}

#endif
