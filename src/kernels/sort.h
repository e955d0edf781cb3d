/* The passes over a whole column that come before growth, with vector versions.
 *
 * A vector version does as many items as fill its steps, and the portable one does the rest.
 */
#ifndef CART_SORT_H
#define CART_SORT_H

#include "kernels.h"

/* The entries that `cart_renumber_sample` may write past those it keeps. */
#define CART_OVERRUN 4
#define CART_NO_SLOT 0xFFFFFFFFu
/* Adding this to a smaller positive double rounds it to a whole number. */
#define CART_ROUNDER 4503599627370496.0

typedef struct {
    double low, high;
    ptrdiff_t n_zeros, n_missing;
    int has_fractions; /* may also be set by whole numbers beyond 2^52 */
} cart_summary;

enum { CART_PRESENT, CART_NONZERO, CART_MISSING };

#if CART_VECTORS
#define CART_WIDTH 4
#include "sort_lanes.h"
#undef CART_WIDTH

CART_FOUR static ptrdiff_t cart_renumber_sample_four(
    const uint64_t *source, ptrdiff_t n, const uint32_t *new_slots, uint64_t *target) {
    ptrdiff_t count = 0;
    for (const uint64_t *end = source + n; source < end; source += 4) {
        cart_fetch_ahead(source);
        cart_ints_four slots = cart_look_up_four((const int32_t *)new_slots, source, 4, 0, 0);
        size_t pattern = cart_bits_four(slots != (int32_t)CART_NO_SLOT);
        cart_store_side_four(target + count, slots, cart_halves_four(source, 1), pattern, 0);
        count += cart_n_staying[pattern];
    }
    return count;
}
#endif

#if CART_X86
#define CART_WIDTH 8
#include "sort_lanes.h"
#undef CART_WIDTH

/* Writes the entries whose bits are set in `pattern` first, and returns their number. */
CART_AVX2 static inline int cart_store_chosen(uint64_t *target, __m256i four, int pattern) {
    __m256i shuffle = _mm256_loadu_si256((const __m256i *)cart_shuffles[pattern]);
    _mm256_storeu_si256((__m256i *)target, _mm256_permutevar8x32_epi32(four, shuffle));
    return __builtin_popcount((unsigned)pattern);
}

CART_AVX2 static ptrdiff_t cart_list_slots_avx2(
    const double *values, ptrdiff_t n, int which, uint64_t *entries) {
    const int flip = which == CART_MISSING ? 15 : 0;
    __m256i slots = _mm256_setr_epi64x(0, 1, 2, 3);
    ptrdiff_t count = 0;
    for (ptrdiff_t i = 0; i < n; i += 4) {
        __m256d four = _mm256_loadu_pd(values + i);
        __m256d chosen = which == CART_NONZERO
                             ? _mm256_cmp_pd(four, _mm256_setzero_pd(), _CMP_NEQ_OQ)
                             : _mm256_cmp_pd(four, four, _CMP_ORD_Q);
        count += cart_store_chosen(entries + count, slots, _mm256_movemask_pd(chosen) ^ flip);
        slots += _mm256_set1_epi64x(4);
    }
    return count;
}

CART_AVX2 static inline __m256 cart_spread_slot(const uint32_t *new_slots, uint64_t entry) {
    return _mm256_castsi256_ps(_mm256_set1_epi32((int)new_slots[(uint32_t)entry]));
}

CART_AVX2 static ptrdiff_t cart_renumber_sample_avx2(
    const uint64_t *source, ptrdiff_t n, const uint32_t *new_slots, uint64_t *target) {
    ptrdiff_t count = 0;
    for (const uint64_t *end = source + n; source < end; source += 4) {
        cart_fetch_ahead(source);
        __builtin_prefetch((const void *)((size_t)(target + count) + 1024));
        __m256 slots = _mm256_blend_ps(
            _mm256_blend_ps(
                cart_spread_slot(new_slots, source[0]), cart_spread_slot(new_slots, source[1]),
                0x0C),
            _mm256_blend_ps(
                cart_spread_slot(new_slots, source[2]), cart_spread_slot(new_slots, source[3]),
                0xC0),
            0xF0);
        __m256i four = _mm256_blend_epi32(
            _mm256_loadu_si256((const __m256i *)source), _mm256_castps_si256(slots), 0x55);
        /* Only CART_NO_SLOT has the sign bit. */
        count += cart_store_chosen(
            target + count, four, _mm256_movemask_pd(_mm256_castps_pd(slots)) ^ 15);
    }
    return count;
}
#endif

/* The extremes leave out NaN. */
static inline cart_summary cart_summarise(const double *values, ptrdiff_t n) {
    cart_summary summary = {INFINITY, -INFINITY, 0, 0, 0};
    ptrdiff_t i = 0;
#if CART_VECTORS
    if (cart_kernels != CART_PORTABLE)
        CART_UP_TO_8(summarise)(values, i = n & ~(ptrdiff_t)3, &summary);
#endif
    for (ptrdiff_t j = i; j < n && !summary.has_fractions; j++) {
        double size = fabs(values[j]);
        summary.has_fractions = fabs(size + CART_ROUNDER - CART_ROUNDER - size) > 0;
    }
    for (; i < n; i++) {
        uint64_t bits;
        memcpy(&bits, values + i, sizeof bits);
        summary.low = values[i] < summary.low ? values[i] : summary.low;
        summary.high = values[i] > summary.high ? values[i] : summary.high;
        summary.n_zeros += bits << 1 == 0;
        summary.n_missing += bits << 1 > (uint64_t)0x7FF << 53;
    }
    return summary;
}

/* Lists the positions of one sort of value, and returns their number. `entries` has room for `n`.
 */
static inline ptrdiff_t cart_list_slots(
    const double *values, ptrdiff_t n, int which, uint64_t *entries) {
    ptrdiff_t i = 0, count = 0;
#if CART_X86
    if (cart_kernels >= CART_WITH_AVX2) {
        count = cart_list_slots_avx2(values, i = n & ~(ptrdiff_t)3, which, entries);
    }
#endif
    for (; i < n; i++) {
        entries[count] = (uint64_t)i;
        count += which == CART_NONZERO ? fabs(values[i]) > 0
                                       : (values[i] != values[i]) == (which == CART_MISSING);
    }
    return count;
}

/* Replaces each entry's key by `first_rank` plus its position. Lists the first and the last
 * position of each run of equal keys in `edges`, which has room for `n`, and returns how many it
 * listed. */
static inline ptrdiff_t cart_rank_by_position(
    uint64_t *entries, ptrdiff_t n, uint32_t first_rank, uint32_t *edges) {
    ptrdiff_t i = 0, n_edges = 0;
#if CART_VECTORS
    if (cart_kernels != CART_PORTABLE) {
        i = (n - 1) & ~(ptrdiff_t)63;
        n_edges = CART_UP_TO_8(rank_by_position)(entries, i, first_rank, edges);
    }
#endif
    for (int was_like_next = n_edges & 1; i < n; i++) {
        int is_like_next = i + 1 < n && (entries[i] ^ entries[i + 1]) >> 32 == 0;
        entries[i] = (uint64_t)(first_rank + i) << 32 | (uint32_t)entries[i];
        edges[n_edges] = (uint32_t)i;
        n_edges += is_like_next ^ was_like_next;
        was_like_next = is_like_next;
    }
    return n_edges;
}

/* Copies the entries that have a new slot, with that slot, and returns their number. */
static inline ptrdiff_t cart_renumber_sample(
    const uint64_t *source, ptrdiff_t n, const uint32_t *new_slots, uint64_t *target) {
    ptrdiff_t i = 0, count = 0;
#if CART_VECTORS
    if (cart_kernels == CART_WITH_FOUR) {
        count = cart_renumber_sample_four(source, i = n & ~(ptrdiff_t)3, new_slots, target);
    }
#endif
#if CART_X86
    if (cart_kernels >= CART_WITH_AVX2) {
        count = cart_renumber_sample_avx2(source, i = n & ~(ptrdiff_t)3, new_slots, target);
    }
#endif
    for (; i < n; i++) {
        uint32_t slot = new_slots[(uint32_t)source[i]];
        target[count] = (source[i] & ~(uint64_t)0 << 32) | slot;
        count += slot != CART_NO_SLOT;
    }
    return count;
}

#endif
