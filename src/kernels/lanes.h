/* The few vector operations that the kernels need, at each width of width.h. Arithmetic uses the
 * compiler's own vector operators. */

#include "width.h"

/* Lanes past the end of a list hold anything, so their sums may wrap around. */
LANEWISE ints WIDE(plus)(ints a, ints b) { return (ints)((WIDE(wrapping))a + (WIDE(wrapping))b); }
LANEWISE ints WIDE(times)(ints a, int32_t b) { return (ints)((WIDE(wrapping))a * (uint32_t)b); }
LANEWISE ints WIDE(minus)(ints a, ints b) { return (ints)((WIDE(wrapping))a - (WIDE(wrapping))b); }

#if CART_WIDTH < 16
LANEWISE choice WIDE(above)(ints a, ints b) { return a > b; }
LANEWISE choice WIDE(equal)(ints a, ints b) { return a == b; }
LANEWISE choice WIDE(reaches)(floats a, floats b) { return a >= b; }
#endif

#if CART_WIDTH == 16

LANEWISE ints WIDE(count_up)(void) {
    return (ints){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
}
LANEWISE choice WIDE(above)(ints a, ints b) {
    return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
}
LANEWISE choice WIDE(equal)(ints a, ints b) {
    return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b);
}
LANEWISE choice WIDE(reaches)(floats a, floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ); }
LANEWISE unsigned WIDE(bits)(choice chosen) { return chosen; }
LANEWISE floats WIDE(larger)(floats a, floats b) { return _mm512_max_ps(a, b); }
LANEWISE floats WIDE(inverse)(floats a) { return _mm512_rcp14_ps(a); }
LANEWISE float WIDE(largest)(floats a) { return _mm512_reduce_max_ps(a); }

LANEWISE ints WIDE(pick)(choice chosen, ints a, ints b) {
    return (ints)_mm512_mask_blend_epi32(chosen, (__m512i)b, (__m512i)a);
}

/* The low (0) or high (1) halves of the entries. */
LANEWISE ints WIDE(halves)(const uint64_t *entries, int half) {
    return (ints)_mm512_permutex2var_epi32(
        _mm512_loadu_si512(entries), (__m512i)(2 * WIDE(count_up)() + half),
        _mm512_loadu_si512(entries + 8));
}

/* Moves each lane up one, after the last of `before`. */
LANEWISE ints WIDE(shift_in)(ints a, ints before) {
    return (ints)_mm512_alignr_epi32((__m512i)a, (__m512i)before, 15);
}

LANEWISE ints WIDE(running_sum)(ints a) {
    __m512i sum = (__m512i)a;
    sum = _mm512_add_epi32(sum, _mm512_slli_epi64(sum, 32));
    sum = _mm512_add_epi32(
        sum, _mm512_shuffle_epi8(sum, _mm512_set4_epi32(0x07060504, 0x07060504, -1, -1)));
    sum = _mm512_mask_add_epi32(
        sum, 0xF0F0, sum, _mm512_permutexvar_epi32((__m512i)((WIDE(count_up)() & 8) + 3), sum));
    return (ints)_mm512_mask_add_epi32(
        sum, 0xFF00, sum, _mm512_permutexvar_epi32(_mm512_set1_epi32(7), sum));
}

LANEWISE ints WIDE(spread_last)(ints a) {
    return (ints)_mm512_permutexvar_epi32(_mm512_set1_epi32(15), (__m512i)a);
}

LANEWISE ints WIDE(among_32)(const int32_t *table, ints places) {
    return (ints)_mm512_permutex2var_epi32(
        _mm512_loadu_si512(table), (__m512i)places, _mm512_loadu_si512(table + 16));
}

LANEWISE ints WIDE(among_64)(const int32_t *table, ints places) {
    return WIDE(pick)(
        _mm512_test_epi32_mask((__m512i)places, _mm512_set1_epi32(32)),
        WIDE(among_32)(table + 32, places), WIDE(among_32)(table, places));
}

/* table[slot] for the first `n` entries, whose slots lie among the `n_rows` from `start`. Other
 * lanes get anything. A small table is permuted in registers, and scalar loads beat a gather. */
LANEWISE ints WIDE(look_up)(
    const int32_t *table, const uint64_t *entries, ptrdiff_t n, int32_t start, int32_t n_rows) {
    if (n_rows > 128 && n >= CART_WIDTH) {
        return (ints)_mm512_inserti64x4(
            _mm512_castsi256_si512(cart_look_up_eight(table, entries)),
            cart_look_up_eight(table, entries + 8), 1);
    }
    ints places = WIDE(minus)(WIDE(halves)(entries, 0), (ints){0} + start);
    table += start;
    if (n_rows <= 32) return WIDE(among_32)(table, places);
    if (n_rows <= 64) return WIDE(among_64)(table, places);
    if (n_rows <= 128) {
        return WIDE(pick)(
            _mm512_test_epi32_mask((__m512i)places, _mm512_set1_epi32(64)),
            WIDE(among_64)(table + 64, places), WIDE(among_64)(table, places));
    }
    return (ints)_mm512_mask_i32gather_epi32(
        _mm512_setzero_si512(), (__mmask16)_bzhi_u32(~0u, (unsigned)n), (__m512i)places, table, 4);
}

#elif CART_WIDTH == 8

LANEWISE ints WIDE(count_up)(void) { return (ints){0, 1, 2, 3, 4, 5, 6, 7}; }
LANEWISE unsigned WIDE(bits)(choice chosen) { return (unsigned)_mm256_movemask_ps((__m256)chosen); }
LANEWISE floats WIDE(larger)(floats a, floats b) { return _mm256_max_ps(a, b); }
LANEWISE floats WIDE(inverse)(floats a) { return _mm256_rcp_ps(a); }

LANEWISE float WIDE(largest)(floats a) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    four = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ps(four, _mm_movehdup_ps(four)));
}

LANEWISE ints WIDE(pick)(choice chosen, ints a, ints b) {
    return (ints)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)chosen);
}

LANEWISE ints WIDE(halves)(const uint64_t *entries, int half) {
    __m256 first = _mm256_loadu_ps((const float *)entries),
           second = _mm256_loadu_ps((const float *)(entries + 4));
    __m256 mixed =
        half ? _mm256_shuffle_ps(first, second, 0xDD) : _mm256_shuffle_ps(first, second, 0x88);
    return (ints)_mm256_permute4x64_epi64((__m256i)mixed, 0xD8);
}

LANEWISE ints WIDE(shift_in)(ints a, ints before) {
    return (ints)_mm256_alignr_epi8(
        (__m256i)a, _mm256_permute2x128_si256((__m256i)before, (__m256i)a, 0x21), 12);
}

LANEWISE ints WIDE(running_sum)(ints a) {
    a = WIDE(plus)(a, (ints)_mm256_slli_epi64((__m256i)a, 32));
    a = WIDE(plus)(
        a, (ints)_mm256_shuffle_epi8(
               (__m256i)a, _mm256_setr_epi64x(-1, 0x0706050407060504, -1, 0x0706050407060504)));
    __m256i lasts = _mm256_shuffle_epi32((__m256i)a, 0xFF);
    return WIDE(plus)(a, (ints)_mm256_permute2x128_si256(lasts, lasts, 0x08));
}

LANEWISE ints WIDE(spread_last)(ints a) {
    return (ints)_mm256_permutevar8x32_epi32((__m256i)a, _mm256_set1_epi32(7));
}

LANEWISE __m256i cart_look_up_eight(const int32_t *table, const uint64_t *entries) {
#define SPREAD(i) \
    _mm256_castps_si256(_mm256_broadcast_ss((const float *)table + (uint32_t)entries[i]))
#define PAIR(i) _mm256_blend_epi32(SPREAD(i), SPREAD(i + 1), 0xAA)
    return _mm256_blend_epi32(
        _mm256_blend_epi32(PAIR(0), PAIR(2), 0xCC), _mm256_blend_epi32(PAIR(4), PAIR(6), 0xCC),
        0xF0);
#undef PAIR
#undef SPREAD
}

LANEWISE ints WIDE(among_16)(const int32_t *table, ints places) {
    return (ints)_mm256_blendv_ps(
        _mm256_permutevar8x32_ps(_mm256_loadu_ps((const float *)table), (__m256i)places),
        _mm256_permutevar8x32_ps(_mm256_loadu_ps((const float *)table + 8), (__m256i)places),
        (__m256)_mm256_slli_epi32((__m256i)places, 28));
}

LANEWISE ints WIDE(look_up)(
    const int32_t *table, const uint64_t *entries, ptrdiff_t n, int32_t start, int32_t n_rows) {
    if (n_rows > 16 && n >= CART_WIDTH) return (ints)cart_look_up_eight(table, entries);
    ints places = WIDE(minus)(WIDE(halves)(entries, 0), (ints){0} + start);
    table += start;
    if (n_rows <= 16) return WIDE(among_16)(table, places);
    places &= WIDE(count_up)() < (int32_t)n;
    return (ints){table[places[0]], table[places[1]], table[places[2]], table[places[3]],
                  table[places[4]], table[places[5]], table[places[6]], 0};
}

#else

#if CART_NEON
LANEWISE unsigned WIDE(bits)(choice chosen) {
    return (unsigned)vaddvq_s32(chosen & (ints){1, 2, 4, 8});
}
LANEWISE floats WIDE(larger)(floats a, floats b) { return vmaxq_f32(a, b); }
LANEWISE ints WIDE(shuffle_bytes)(ints a, ints places) {
    return (ints)vqtbl1q_u8((uint8x16_t)a, (uint8x16_t)places);
}

/* The estimate has 8 bits, and the screen's bound needs x86's 12. A Newton step gives 16. */
LANEWISE floats WIDE(inverse)(floats a) {
    floats estimate = vrecpeq_f32(a);
    return estimate * vrecpsq_f32(a, estimate);
}
#else
LANEWISE unsigned WIDE(bits)(choice chosen) { return (unsigned)_mm_movemask_ps((__m128)chosen); }
LANEWISE floats WIDE(larger)(floats a, floats b) { return _mm_max_ps(a, b); }
LANEWISE floats WIDE(inverse)(floats a) { return _mm_rcp_ps(a); }
LANEWISE ints WIDE(shuffle_bytes)(ints a, ints places) {
    return (ints)_mm_shuffle_epi8((__m128i)a, (__m128i)places);
}
#endif

/* Four lanes of `a` (0 to 3) and `b` (4 to 7). */
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ints){__VA_ARGS__})
#endif

LANEWISE ints WIDE(count_up)(void) { return (ints){0, 1, 2, 3}; }
LANEWISE ints WIDE(pick)(choice chosen, ints a, ints b) { return (chosen & a) | (~chosen & b); }
LANEWISE ints WIDE(shift_in)(ints a, ints before) { return SHUFFLE(before, a, 3, 4, 5, 6); }
LANEWISE ints WIDE(spread_last)(ints a) { return SHUFFLE(a, a, 3, 3, 3, 3); }

LANEWISE float WIDE(largest)(floats a) {
    a = WIDE(larger)(a, SHUFFLE(a, a, 2, 3, 0, 1));
    return WIDE(larger)(a, SHUFFLE(a, a, 1, 0, 3, 2))[0];
}

LANEWISE ints WIDE(halves)(const uint64_t *entries, int half) {
    ints first = *(const ints *)entries, second = *(const ints *)(entries + 2);
    return half ? SHUFFLE(first, second, 1, 3, 5, 7) : SHUFFLE(first, second, 0, 2, 4, 6);
}

/* The reverse of `halves`. */
LANEWISE void WIDE(store_entries)(uint64_t *entries, ints low, ints high) {
    *(ints *)entries = SHUFFLE(low, high, 0, 4, 1, 5);
    *(ints *)(entries + 2) = SHUFFLE(low, high, 2, 6, 3, 7);
}

LANEWISE ints WIDE(running_sum)(ints a) {
    const ints zero = {0};
    a = WIDE(plus)(a, WIDE(shift_in)(a, zero));
    return WIDE(plus)(a, SHUFFLE(zero, a, 2, 3, 4, 5));
}

LANEWISE ints WIDE(look_up)(
    const int32_t *table, const uint64_t *entries, ptrdiff_t n, int32_t start, int32_t n_rows) {
    if (n >= CART_WIDTH) {
        return (ints){
            table[(uint32_t)entries[0]], table[(uint32_t)entries[1]], table[(uint32_t)entries[2]],
            table[(uint32_t)entries[3]]};
    }
#define AT(i) table[n > i ? (uint32_t)entries[i] : (uint32_t)start]
    return (ints){AT(0), AT(1), AT(2), 0};
#undef AT
}

#undef SHUFFLE

#endif
