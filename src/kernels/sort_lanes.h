/* Two of sort.h's passes, written once for vectors of 128 or 256 bits. An item has 64 bits. */

#include "width.h"

#define N_ITEMS (CART_WIDTH / 2)
#define doubles WIDE(doubles)
#define items WIDE(items)

typedef double doubles __attribute__((vector_size(4 * CART_WIDTH), aligned(8), may_alias));
typedef uint64_t items __attribute__((vector_size(4 * CART_WIDTH), aligned(8), may_alias));

/* `lower` and `higher` give `b` if `a` is NaN. `signs` has each item's highest bit. */
#if CART_WIDTH == 8
LANEWISE doubles WIDE(lower)(doubles a, doubles b) { return _mm256_min_pd(a, b); }
LANEWISE doubles WIDE(higher)(doubles a, doubles b) { return _mm256_max_pd(a, b); }
LANEWISE uint64_t WIDE(signs)(ints a) { return (unsigned)_mm256_movemask_pd((__m256d)a); }
#elif CART_X86
LANEWISE doubles WIDE(lower)(doubles a, doubles b) { return _mm_min_pd(a, b); }
LANEWISE doubles WIDE(higher)(doubles a, doubles b) { return _mm_max_pd(a, b); }
LANEWISE uint64_t WIDE(signs)(ints a) { return (unsigned)_mm_movemask_pd((__m128d)a); }
#else
/* NEON's own minimum and maximum let a signalling NaN through. */
LANEWISE doubles WIDE(lower)(doubles a, doubles b) { return vbslq_f64(vcltq_f64(a, b), a, b); }
LANEWISE doubles WIDE(higher)(doubles a, doubles b) { return vbslq_f64(vcgtq_f64(a, b), a, b); }
LANEWISE uint64_t WIDE(signs)(ints a) { return vaddvq_u64((items)a >> 63 << (items){0, 1}); }
#endif

/* Does `n` values, a multiple of 4. */
CART_TARGET static void WIDE(summarise)(const double *values, ptrdiff_t n, cart_summary *summary) {
    doubles low = (doubles){0} + INFINITY, high = -low;
    items n_zeros = {0}, n_present = {0}, fractions = {0};
    for (ptrdiff_t i = 0; i < n; i += N_ITEMS) {
        doubles x = *(const doubles *)(values + i), size = (doubles)((items)x & INT64_MAX);
        doubles rest = size + CART_ROUNDER - CART_ROUNDER - size;
        low = WIDE(lower)(x, low);
        high = WIDE(higher)(x, high);
        n_zeros -= (items)(x == 0);
        n_present -= (items)(x == x);
        fractions |= (items)((doubles)((items)rest & INT64_MAX) > 0);
    }
    summary->n_missing = n;
    for (int lane = 0; lane < N_ITEMS; lane++) {
        summary->low = low[lane] < summary->low ? low[lane] : summary->low;
        summary->high = high[lane] > summary->high ? high[lane] : summary->high;
        summary->n_zeros += (ptrdiff_t)n_zeros[lane];
        summary->n_missing -= (ptrdiff_t)n_present[lane];
        summary->has_fractions |= fractions[lane] != 0;
    }
}

/* Does `n` entries, a multiple of 64, and reads one more. */
CART_TARGET static ptrdiff_t WIDE(rank_by_position)(
    uint64_t *entries, ptrdiff_t n, uint32_t first_rank, uint32_t *edges) {
    items ranks = {0};
    ptrdiff_t n_edges = 0;
    for (int lane = 0; lane < N_ITEMS; lane++) ranks[lane] = (uint64_t)(first_rank + lane) << 32;
    for (ptrdiff_t start = 0; start < n; start += 64) {
        uint64_t like_next = 0;
        for (int i = 0; i < 64; i += N_ITEMS) {
            uint64_t *at = entries + start + i;
            like_next |= WIDE(signs)(*(ints *)at == *(ints *)(at + 1)) << i;
            *(items *)at = (*(items *)at & UINT32_MAX) | ranks;
            ranks += (uint64_t)N_ITEMS << 32;
        }
        uint64_t changes = like_next ^ (like_next << 1 | (uint64_t)(n_edges & 1));
        for (; changes; changes &= changes - 1) {
            edges[n_edges++] = (uint32_t)(start + __builtin_ctzll(changes));
        }
    }
    return n_edges;
}

#undef N_ITEMS
#undef doubles
#undef items
