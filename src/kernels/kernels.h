/* The two loops that touch every cell at every depth, with vector versions.
 *
 * Each version gives the same bits as the portable one. An entry is a 64-bit integer with a slot in
 * its low half.
 */
#ifndef CART_KERNELS_H
#define CART_KERNELS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "packed.h"
#include "screen.h"

#define CART_BLOCK 16

/* How a node's rows, which hold `n_rows` slots from `start`, are divided. */
typedef struct {
    const uint32_t *new_slots;
    int32_t start, n_rows;
    uint32_t middle; /* the first slot on the right */
    int keeps_right;
    const uint64_t *packed_sides; /* or NULL; the new slots can be worked out from these */
} cart_division;

/* For each pattern of four entries that stay, the shuffles that put either side first. */
static int32_t cart_shuffles[16][2][8];
/* The same for the bytes of four 32-bit lanes, and the number that stay. */
static int32_t cart_byte_shuffles[16][2][4];
static uint8_t cart_n_staying[16];

/* Call once, before any kernel. Returns the name of the versions in use. */
static const char *cart_prepare_kernels(void) {
    for (int pattern = 0; pattern < 16; pattern++) {
        int counts[2] = {0, 0};
        for (int lane = 0; lane < 4; lane++) {
            int side = !(pattern >> lane & 1);
            int place = counts[side]++;
            cart_shuffles[pattern][side][2 * place] = 2 * lane;
            cart_shuffles[pattern][side][2 * place + 1] = 2 * lane + 1;
            cart_byte_shuffles[pattern][side][place] = 0x03020100 + 0x04040404 * lane;
        }
        cart_n_staying[pattern] = (uint8_t)counts[0];
    }
    return cart_choose_kernels();
}

#if CART_VECTORS
/* Writes one side of four entries first, and anything after them. */
CART_FOUR static inline void cart_store_side_four(
    uint64_t *target, cart_ints_four slots, cart_ints_four ranks, size_t pattern, int side) {
    cart_ints_four places = *(const cart_ints_four *)cart_byte_shuffles[pattern][side];
    cart_store_entries_four(
        target, cart_shuffle_bytes_four(slots, places), cart_shuffle_bytes_four(ranks, places));
}

/* Takes `n` entries, a multiple of 4. */
CART_FOUR static ptrdiff_t cart_partition_four(
    const cart_division division, uint64_t *entries, ptrdiff_t n, uint64_t *moved) {
    const unsigned flip = division.keeps_right ? 15 : 0;
    uint64_t *kept = entries;
    for (const uint64_t *four = entries; four < entries + n; four += 4) {
        cart_fetch_ahead(four);
        cart_ints_four slots =
            cart_look_up_four((const int32_t *)division.new_slots, four, 4, 0, 0);
        cart_ints_four ranks = cart_halves_four(four, 1);
        size_t pattern = cart_bits_four(slots < (int32_t)division.middle) ^ flip;
        size_t n_staying = cart_n_staying[pattern];
        cart_store_side_four(kept, slots, ranks, pattern, 0);
        cart_store_side_four(moved, slots, ranks, pattern, 1);
        kept += n_staying, moved += 4 - n_staying;
    }
    return kept - entries;
}

typedef double cart_pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef int64_t cart_pair_bits __attribute__((vector_size(16)));

CART_FOUR static void cart_sum_blocks_four(
    const uint64_t *entries, ptrdiff_t n_blocks, const double *values, double *sums) {
    for (ptrdiff_t block = 0; block < n_blocks; block++, entries += CART_BLOCK) {
        cart_pair halves[2];
        cart_fetch_ahead(entries);
        cart_fetch_ahead(entries + 8);
        for (int half = 0; half < 2; half++) {
            cart_pair pairs[4], sizes[4];
            for (int i = 0; i < 4; i++) {
                const uint64_t *two = entries + 4 * i + 2 * half;
                pairs[i] = (cart_pair){values[(uint32_t)two[0]], values[(uint32_t)two[1]]};
                sizes[i] = (cart_pair)((cart_pair_bits)pairs[i] & INT64_MAX);
            }
            cart_pair total = (pairs[0] + pairs[1]) + (pairs[2] + pairs[3]);
            cart_pair travel = (sizes[0] + sizes[1]) + (sizes[2] + sizes[3]);
            halves[half] = (cart_pair){total[0], travel[0]} + (cart_pair){total[1], travel[1]};
        }
        *(cart_pair *)(sums + 2 * block) = halves[0] + halves[1];
    }
}
#endif

#if CART_X86
/* These two take `n` entries, a multiple of their width, after `n_done` of which `n_kept` stayed.
 */
CART_AVX2 static ptrdiff_t cart_partition_avx2(
    const cart_division division, uint64_t *entries, ptrdiff_t n_done, ptrdiff_t n,
    ptrdiff_t n_kept, uint64_t *moved) {
    const uint32_t *new_slots = division.new_slots;
    const __m128i middles = _mm_set1_epi32((int)division.middle);
    const unsigned flip = division.keeps_right ? 15 : 0;
    for (ptrdiff_t i = n_done; i < n; i += 4) {
        cart_fetch_ahead(entries + i);
#define SPREAD(lane) \
    _mm256_castps_si256(_mm256_broadcast_ss((const float *)new_slots + (uint32_t)entries[i + lane]))
        __m256i slots = _mm256_blend_epi32(
            _mm256_blend_epi32(SPREAD(0), SPREAD(1), 0x0C),
            _mm256_blend_epi32(SPREAD(2), SPREAD(3), 0xC0), 0xF0);
#undef SPREAD
        __m256i are_left = _mm256_cmpgt_epi32(_mm256_broadcastsi128_si256(middles), slots);
        unsigned pattern = (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(are_left)) ^ flip;
        const __m256i *shuffles = (const __m256i *)cart_shuffles[pattern];
        __m256i four =
            _mm256_blend_epi32(_mm256_loadu_si256((const __m256i *)(entries + i)), slots, 0x55);
        _mm256_storeu_si256(
            (__m256i *)(entries + n_kept),
            _mm256_permutevar8x32_epi32(four, _mm256_loadu_si256(shuffles)));
        _mm256_storeu_si256(
            (__m256i *)(moved + i - n_kept),
            _mm256_permutevar8x32_epi32(four, _mm256_loadu_si256(shuffles + 1)));
        n_kept += __builtin_popcount(pattern);
    }
    return n_kept;
}

CART_AVX512 static ptrdiff_t cart_partition_avx512(
    const cart_division division, uint64_t *entries, ptrdiff_t n, uint64_t *moved) {
    const __m512i with_slots =
        _mm512_setr_epi32(16, 1, 17, 3, 18, 5, 19, 7, 20, 9, 21, 11, 22, 13, 23, 15);
    const __m512i with_later_slots = _mm512_add_epi32(with_slots, _mm512_set1_epi64(8));
    const __mmask16 flip = division.keeps_right ? 0xFFFF : 0;
    ptrdiff_t n_kept = 0;
    for (ptrdiff_t i = 0; i < n; i += 16) {
        cart_fetch_ahead(entries + i);
        cart_fetch_ahead(entries + i + 8);
        __m512i slots = (__m512i)cart_look_up_avx512(
            (const int32_t *)division.new_slots, entries + i, 16, division.start, division.n_rows);
        __m512i eights[2] = {
            _mm512_permutex2var_epi32(_mm512_loadu_si512(entries + i), with_slots, slots),
            _mm512_permutex2var_epi32(
                _mm512_loadu_si512(entries + i + 8), with_later_slots, slots)};
        __mmask16 stay = _kxor_mask16(
            _mm512_cmplt_epu32_mask(slots, _mm512_set1_epi32((int)division.middle)), flip);
        for (int half = 0; half < 2; half++, stay = _kshiftri_mask16(stay, 8)) {
            __m512i eight = eights[half];
            _mm512_storeu_si512(
                entries + n_kept, _mm512_mask_compress_epi64(eight, (__mmask8)stay, eight));
            _mm512_storeu_si512(
                moved + i + 8 * half - n_kept,
                _mm512_mask_compress_epi64(eight, _knot_mask8((__mmask8)stay), eight));
            n_kept += __builtin_popcount((__mmask8)stay);
        }
    }
    return n_kept;
}

CART_AVX2 static void cart_sum_blocks_avx2(
    const uint64_t *entries, ptrdiff_t n_blocks, const double *values, double *sums) {
    const __m256d sign = _mm256_set1_pd(-0.0);
    for (ptrdiff_t block = 0; block < n_blocks; block++, entries += CART_BLOCK) {
        __m256d fours[4];
        cart_fetch_ahead(entries);
        cart_fetch_ahead(entries + 8);
        for (int i = 0; i < 4; i++) {
            const uint64_t *four = entries + 4 * i;
            fours[i] = _mm256_blend_pd(
                _mm256_blend_pd(
                    _mm256_broadcast_sd(values + (uint32_t)four[0]),
                    _mm256_broadcast_sd(values + (uint32_t)four[1]), 2),
                _mm256_blend_pd(
                    _mm256_broadcast_sd(values + (uint32_t)four[2]),
                    _mm256_broadcast_sd(values + (uint32_t)four[3]), 8),
                12);
        }
        __m256d total = (fours[0] + fours[1]) + (fours[2] + fours[3]);
        __m256d travel = (_mm256_andnot_pd(sign, fours[0]) + _mm256_andnot_pd(sign, fours[1])) +
                         (_mm256_andnot_pd(sign, fours[2]) + _mm256_andnot_pd(sign, fours[3]));
        __m256d pairs = _mm256_unpacklo_pd(total, travel) + _mm256_unpackhi_pd(total, travel);
        _mm_storeu_pd(
            sums + 2 * block, _mm256_castpd256_pd128(pairs) + _mm256_extractf128_pd(pairs, 1));
    }
}
#endif

CART_PACKED ptrdiff_t cart_partition_packed(
    const cart_division division, uint64_t *entries, ptrdiff_t n, uint64_t *moved) {
    const uint64_t *sides = division.packed_sides;
    const uint32_t start = (uint32_t)division.start, n_left = division.middle - start;
    ptrdiff_t n_kept = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        uint32_t row = (uint32_t)entries[i] - start, side = cart_flag_at(sides, row);
        uint32_t n_right = cart_flags_before(sides, row);
        uint64_t entry = entries[i] - n_right + ((n_left + 2 * n_right - row) & (0 - side));
#if CART_VECTORS
        cart_fetch_ahead(entries + i);
        __builtin_prefetch(sides + (((uint32_t)entries[i + 32 < n ? i + 32 : i] - start) >> 5));
#endif
        entries[n_kept] = moved[i - n_kept] = entry;
        n_kept += side == (uint32_t)division.keeps_right;
    }
    return n_kept;
}

#if CART_X86
CART_AVX2 static ptrdiff_t cart_partition_packed_avx2(
    const cart_division division, uint64_t *entries, ptrdiff_t n, uint64_t *moved) {
    return cart_partition_packed(division, entries, n, moved);
}
#endif

/* Gives each entry its new slot. One side's stay, at the front, and the others go to `moved`, which
 * needs room for 8 more. Both keep their order. Returns the number that stay. No branch depends on
 * the data: each entry is written to both places. */
static inline ptrdiff_t cart_partition(
    const cart_division division, uint64_t *entries, ptrdiff_t n, uint64_t *moved) {
    ptrdiff_t i = 0, n_kept = 0;
    if (division.packed_sides) {
#if CART_X86
        if (cart_kernels >= CART_WITH_AVX2)
            return cart_partition_packed_avx2(division, entries, n, moved);
#endif
        return cart_partition_packed(division, entries, n, moved);
    }
#if CART_VECTORS
    if (cart_kernels == CART_WITH_FOUR && n >= 8) {
        i = n & ~(ptrdiff_t)3;
        n_kept = cart_partition_four(division, entries, i, moved);
    }
#endif
#if CART_X86
    if (cart_kernels == CART_WITH_AVX512 && n >= 16) {
        i = n & ~(ptrdiff_t)15;
        n_kept = cart_partition_avx512(division, entries, i, moved);
    }
    if (cart_kernels >= CART_WITH_AVX2 && n - i >= 8) {
        n_kept = cart_partition_avx2(division, entries, i, n & ~(ptrdiff_t)3, n_kept, moved);
        i = n & ~(ptrdiff_t)3;
    }
#endif
    for (; i < n; i++) {
        uint32_t slot = division.new_slots[(uint32_t)entries[i]];
        uint64_t entry = (entries[i] & ~(uint64_t)0 << 32) | slot;
        entries[n_kept] = entry;
        moved[i - n_kept] = entry;
        n_kept += (slot < division.middle) ^ division.keeps_right;
    }
    return n_kept;
}

/* For each block of entries, writes the sum of their slots' values, and of the absolute values. */
static inline void cart_sum_blocks(
    const uint64_t *entries, ptrdiff_t n_blocks, const double *values, double *sums) {
#if CART_VECTORS
    if (cart_kernels == CART_WITH_FOUR) {
        cart_sum_blocks_four(entries, n_blocks, values, sums);
        return;
    }
#endif
#if CART_X86
    if (cart_kernels >= CART_WITH_AVX2) {
        cart_sum_blocks_avx2(entries, n_blocks, values, sums);
        return;
    }
#endif
    for (ptrdiff_t block = 0; block < n_blocks; block++, entries += CART_BLOCK) {
        double total[4], travel[4];
        for (int lane = 0; lane < 4; lane++) {
            double a = values[(uint32_t)entries[lane]], b = values[(uint32_t)entries[lane + 4]];
            double c = values[(uint32_t)entries[lane + 8]],
                   d = values[(uint32_t)entries[lane + 12]];
            total[lane] = (a + b) + (c + d);
            travel[lane] = (fabs(a) + fabs(b)) + (fabs(c) + fabs(d));
        }
        sums[2 * block] = (total[0] + total[1]) + (total[2] + total[3]);
        sums[2 * block + 1] = (travel[0] + travel[1]) + (travel[2] + travel[3]);
    }
}

#endif
