/* Moves many rows down a tree together. No branch depends on the way a row goes, so the processor
 * overlaps the rows' cache misses.
 *
 * A *packed node* is 8 bytes, and decides nearly every row. For the others it answers "needs
 * exact", and the caller routes the row by the full split, in float64 and with surrogates.
 * An *operand* is a feature's position among those that the primary splits test.
 * A *lane* holds one row that is on its way, and a *step* moves it from a node to a child. */
#ifndef CART_WALK_H
#define CART_WALK_H

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "dispatch.h"

#define CART_ROW_GROUP 128 /* rows that leave the root together */
#define CART_LANES (2 * CART_ROW_GROUP + 8)
#define CART_TOP_HEIGHT 7
#define CART_TOP_WIDTH 64 /* the AVX-512 kernel loads this many nodes at once, so pad the array */
#define CART_TOP_OPERANDS 8
#define CART_BUSY_NODES 63
#define CART_BUSY_COLUMNS 32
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

/* The bits of a float64 that a float32 has room for. */
#define CART_NARROW_BITS (~(uint64_t)0 << (DBL_MANT_DIG - FLT_MANT_DIG))

/* Rounds towards zero. The sum makes a signalling NaN quiet, so that it is still NaN afterwards. */
static inline float cart_narrow(double x) {
    uint64_t bits;
    x += 0.0;
    memcpy(&bits, &x, sizeof bits);
    bits &= CART_NARROW_BITS;
    memcpy(&x, &bits, sizeof bits);
    return (float)x;
}

/* Many rows equal a cut such as 30. No smaller value is narrowed up to that, so the float before it
 * divides the rows alike, and few of them tie with it. */
static inline float cart_narrow_cut(double cut) {
    float narrowed = cart_narrow(cut);
    return narrowed == cut && FLT_MIN < cut && cut <= FLT_MAX ? nextafterf(narrowed, 0) : narrowed;
}

/* Values and cuts are both narrowed to float32. That keeps their order unless it makes them equal,
 * and then the row needs the exact split. With a NaN cut, every row does. */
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

/* The *busy nodes* are the root and its descendants that a good share of the rows reach. Among
 * them a row's *state* is a byte: 0 at the root, and then `cart_undecided_at` the last busy node
 * that it reached, with a bit for the outcome if there was one. */
#define CART_LOW 1
#define CART_HIGH (-128)
enum { CART_BY_CUT, CART_BY_CODE, CART_BY_GAP };

typedef struct {
    uint64_t codes; /* bit c is set if the code c is high */
    float cut;      /* finite, and not -0 */
    int8_t kind, column;
    int8_t state;    /* of the rows that are at this node */
    int8_t for_gaps; /* their outcome, or 0 */
} cart_busy_node;

typedef struct {
    int n_nodes, n_columns;
    int many_arrive;     /* enough rows reach a leaf that they should not take up lanes */
    uint32_t with_codes; /* bit i is set if a node tests column i by code */
    int32_t operands[CART_BUSY_COLUMNS];   /* of each column */
    cart_busy_node nodes[CART_BUSY_NODES]; /* a parent is before its children */
    int32_t places[256];                   /* the packed node of each state */
    int32_t leaves[256];                   /* and its id if it is a leaf, else -1 */
} cart_busy_nodes;

static inline int cart_undecided_at(int busy_node) { return 2 * busy_node + 2; }

/* The rows that are on their way down a tree. A value is at `columns[operand] + offsets[lane]`. */
typedef struct {
    int32_t places[CART_LANES]; /* the node that each row has reached */
    int32_t offsets[CART_LANES];
    int32_t rows[CART_LANES];
    /* The lanes that the last step left undecided. Each is at one of its node's two children, and
     * the caller must choose between those. */
    int32_t needs_exact[CART_LANES];
} cart_lanes;

/* The cache lines that the next few row groups will read. Each turn (a call of `cart_fetch`)
 * prefetches `n_each` of them, an even number, because a burst would hold up the current rows. They
 * go to the L2 cache, which can have more requests in flight than L1. */
#define CART_GROUPS_AHEAD 4
typedef struct {
    const size_t *lines; /* their addresses, less `shift` */
    size_t shift;
    ptrdiff_t n_lines, n_fetched, n_each, n_turns;
} cart_lookahead;

typedef struct {
    const cart_packed_node *packed;
    const char *const *columns;
    int32_t spacing; /* from each operand's column to the next; 0 if that varies or is too far */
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

/* Gives `n` lanes to the rows from `row`, which are `stride` bytes apart. */
static inline void cart_fill_lanes(
    cart_lanes *lanes, ptrdiff_t first, int32_t n, int32_t row, int32_t stride) {
    for (int32_t i = 0; i < n; i++) {
        lanes->rows[first + i] = row + i;
        lanes->offsets[first + i] = (row + i) * stride;
    }
}

static inline void cart_fetch(cart_lookahead *ahead) {
#ifdef __GNUC__
    const size_t *lines = ahead->lines, shift = ahead->shift;
    ptrdiff_t line = ahead->n_fetched, end = line + ahead->n_each;
    ahead->n_turns++;
    if (end > ahead->n_lines) return;
    for (ahead->n_fetched = end; line < end; line += 2) {
        __builtin_prefetch((const void *)(lines[line] + shift), 0, 2);
        __builtin_prefetch((const void *)(lines[line + 1] + shift), 0, 2);
    }
#endif
}

/* Moves on by one row group. The pace would fetch all but the last group's lines in as many turns
 * as there have just been, so that more turns or fewer leave none out. */
static inline void cart_look_further(cart_lookahead *ahead, size_t shift) {
    ptrdiff_t in_group = ahead->n_lines / CART_GROUPS_AHEAD, n_turns = ahead->n_turns + 1;
    ahead->n_fetched = ahead->n_fetched > in_group ? ahead->n_fetched - in_group : 0;
    ptrdiff_t n_due = ahead->n_lines - in_group - ahead->n_fetched;
    ahead->n_each = n_due > 0 ? (n_due + n_turns) / (2 * n_turns) * 2 : 0;
    ahead->shift = shift;
    ahead->n_turns = 0;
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
        if (!(first & 24)) cart_fetch(&walk->ahead);
        for (int i = 0; i < 8; i++) {
            const cart_packed_node *node = packed + walk->lanes.places[first + i];
            const char *cell = columns[node->link & operand_mask] + walk->lanes.offsets[first + i];
            loaded->packed[first + i] = *node;
            loaded->values[first + i] =
                is_float32 ? *(const float *)cell : cart_narrow(*(const double *)cell);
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

#if CART_VECTORS
/* The group's values in one column as contiguous float32: in place if possible, else in `copy`. */
static inline __attribute__((always_inline)) const float *cart_as_floats(
    cart_walk *walk, const char *column, ptrdiff_t stride, int is_float32, float *copy) {
    typedef float four_floats __attribute__((vector_size(16)));
    typedef double two_doubles __attribute__((vector_size(16)));
    if (is_float32 && stride == sizeof(float)) return (const float *)column;
    for (int lane = 0; lane < CART_ROW_GROUP; lane += 32) {
        const char *a = column + lane * stride;
        const double *wide = (const double *)a;
        double gathered[32];
        if (lane == 0 || (lane == 64 && !is_float32)) cart_fetch(&walk->ahead);
        if (is_float32) {
            for (int i = 0; i < 32; i += 4, a += 4 * stride) {
                four_floats values = {
                    *(const float *)a, *(const float *)(a + stride),
                    *(const float *)(a + 2 * stride), *(const float *)(a + 3 * stride)};
                memcpy(copy + lane + i, &values, sizeof values);
            }
            continue;
        }
        if (stride != sizeof(double)) {
            for (int i = 0; i < 32; i += 2, a += 2 * stride) {
                two_doubles values = {*(const double *)a, *(const double *)(a + stride)};
                memcpy(gathered + i, &values, sizeof values);
            }
            wide = gathered;
        }
        for (int i = 0; i < 32; i++) copy[lane + i] = cart_narrow(wide[i]);
    }
    return copy;
}

#define CART_WIDTH 4
#include "walk_lanes.h"

#include "walk_busy.h"
#include "walk_steps.h"
#undef CART_WIDTH
#endif

#if CART_X86
#define CART_WIDTH 8
#include "walk_lanes.h"

#include "walk_busy.h"
#include "walk_steps.h"
#undef CART_WIDTH

#include "walk_avx512.h"
#endif

/* Code that includes this file may use these words. */
#undef bytes
#undef choice
#undef floats
#undef ints

static const char *cart_prepare_kernels(void) {
#if CART_VECTORS
    cart_list_set_lanes_four();
#endif
#if CART_X86
    cart_list_set_lanes_avx2();
#endif
    return cart_choose_kernels();
}

/* The steps that `cart_cross_top` would take. */
static inline int cart_top_height(const cart_tree_top *top, ptrdiff_t stride) {
    /* With wider rows the time goes to fetching them, and this kernel gains nothing. */
    return cart_kernels >= CART_WITH_AVX512 && stride <= 128 ? top->height : 0;
}

/* Takes a full row group, with rows `stride` bytes apart, through the top of the tree if this
 * processor can. Returns the number of steps that it took. */
static inline int cart_cross_top(
    cart_walk *walk, const cart_tree_top *top, ptrdiff_t first, ptrdiff_t stride) {
#if CART_X86
    if (cart_top_height(top, stride)) cart_cross_top_avx512(walk, top, first, stride);
#endif
    return cart_top_height(top, stride);
}

/* The share of the rows from which testing them all at a node costs less than a step for those. */
static inline double cart_busy_share(void) {
    return cart_kernels >= CART_WITH_AVX2 ? 0.04 : cart_kernels ? 0.07 : INFINITY;
}

/* Takes the full row group from `row` past the busy nodes. A row that arrives goes to `leaves`, and
 * the others get the lanes from `first`. Returns the end of those. */
static inline ptrdiff_t cart_pass_busy_nodes(
    cart_walk *walk, const cart_busy_nodes *busy, int32_t row, int32_t stride, ptrdiff_t first,
    int32_t *leaves) {
    uint8_t states[CART_ROW_GROUP];
    cart_lanes *lanes = &walk->lanes;
    ptrdiff_t end = first;
#if CART_VECTORS
    CART_UP_TO_8(pass_busy_nodes)(walk, busy, row * stride, stride, states);
#else
    memset(states, 0, sizeof states);
#endif
    if (!busy->many_arrive) {
        for (ptrdiff_t eight = 0; eight < CART_ROW_GROUP; eight += 8) {
            for (ptrdiff_t i = eight; i < eight + 8; i++)
                lanes->places[first + i] = busy->places[states[i]];
        }
        cart_fill_lanes(lanes, first, CART_ROW_GROUP, row, stride);
        return first + CART_ROW_GROUP;
    }
    leaves += row;
    for (ptrdiff_t eight = 0; eight < CART_ROW_GROUP; eight += 8) {
        for (ptrdiff_t i = eight; i < eight + 8; i++) {
            int32_t leaf = leaves[i] = busy->leaves[states[i]];
            lanes->rows[end] = (int32_t)i;
            end += (uint32_t)leaf >> 31;
        }
    }
    for (ptrdiff_t lane = first; lane < end; lane++) {
        lanes->places[lane] = busy->places[states[lanes->rows[lane]]];
        lanes->rows[lane] += row;
        lanes->offsets[lane] = lanes->rows[lane] * stride;
    }
    return end;
}

/* Moves the lanes from `first` to `end` one step down, unless they are at a leaf, and returns how
 * many need the exact split. It works in eights, so the seven lanes past `end` must be at node 0.
 */
static inline ptrdiff_t cart_take_steps(cart_walk *walk, ptrdiff_t first, ptrdiff_t end) {
#if CART_VECTORS
    if (cart_kernels) return CART_UP_TO_8(take_steps)(walk, first, end);
#endif
    return cart_take_steps_portably(walk, first, end);
}

/* Drops the lanes that are at a leaf, whose id goes to `leaves[row]`, and returns the new end. */
static inline ptrdiff_t cart_sweep(
    cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int32_t *leaves) {
    const cart_packed_node *packed = walk->packed;
    cart_lanes *lanes = &walk->lanes;
    ptrdiff_t n_kept = first;
#if CART_VECTORS
    if (cart_kernels) return CART_UP_TO_8(sweep)(walk, first, end, leaves);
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
