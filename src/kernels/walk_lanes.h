/* The vector operations of walk_steps.h and walk_busy.h, for a CART_WIDTH of 4 or 8. */
#include "width.h"

#undef bytes
#define bytes WIDE(bytes)
typedef int8_t bytes __attribute__((vector_size(4 * CART_WIDTH)));

/* For each pattern of bits, the lanes of those that are set: as lanes with AVX2, else as bytes. */
static uint8_t WIDE(set_lanes)[1 << CART_WIDTH][CART_WIDTH == 8 ? 8 : 16];
static uint8_t WIDE(n_set)[1 << CART_WIDTH];

static void WIDE(list_set_lanes)(void) {
    const int n_parts = CART_WIDTH == 8 ? 1 : 4;
    for (int pattern = 0; pattern < 1 << CART_WIDTH; pattern++) {
        int n = 0;
        for (int i = 0; i < CART_WIDTH * n_parts; i++) {
            if (pattern >> i / n_parts & 1) WIDE(set_lanes)[pattern][n++] = (uint8_t)i;
        }
        WIDE(n_set)[pattern] = (uint8_t)(n / n_parts);
    }
}

/* Moves the lanes of a pattern to the front. */
LANEWISE ints WIDE(keep)(ints lanes, unsigned pattern) {
    const void *order = WIDE(set_lanes)[pattern];
#if CART_WIDTH == 8
    return (ints)_mm256_permutevar8x32_epi32(
        (__m256i)lanes, _mm256_cvtepu8_epi32(_mm_loadl_epi64(order)));
#elif CART_X86
    return (ints)_mm_shuffle_epi8((__m128i)lanes, _mm_loadu_si128(order));
#else
    return (ints)vqtbl1q_u8((uint8x16_t)lanes, vld1q_u8(order));
#endif
}

/* The pattern of the negative lanes. */
LANEWISE unsigned WIDE(signs)(ints lanes) {
#if CART_WIDTH == 8
    return (unsigned)_mm256_movemask_ps((__m256)lanes);
#elif CART_X86
    return (unsigned)_mm_movemask_ps((__m128)lanes);
#else
    return (unsigned)vaddvq_s32((int32x4_t)(lanes >> 31 & (ints){1, 2, 4, 8}));
#endif
}

/* Takes `a` where `condition` is negative, and else `b`. */
LANEWISE ints WIDE(by_sign)(ints condition, ints a, ints b) {
#if CART_WIDTH == 8
    return (ints)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)condition);
#elif CART_X86
    return (ints)_mm_blendv_ps((__m128)b, (__m128)a, (__m128)condition);
#else
    return (ints)vbslq_s32(vcltzq_s32((int32x4_t)condition), (int32x4_t)a, (int32x4_t)b);
#endif
}

LANEWISE ints WIDE(later)(ints a, ints b) {
#if CART_WIDTH == 8
    return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
#elif CART_X86
    return (ints)_mm_max_epi32((__m128i)a, (__m128i)b);
#else
    return (ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
#endif
}

/* Unlike a cast, it may be given any float. */
LANEWISE ints WIDE(codes_of)(floats x) {
#if CART_WIDTH == 8
    return (ints)_mm256_cvttps_epi32((__m256)x);
#elif CART_X86
    return (ints)_mm_cvttps_epi32((__m128)x);
#else
    return (ints)vcvtq_s32_f32((float32x4_t)x);
#endif
}

/* Only lanes with a count from 0 to 31 have a meaning. */
LANEWISE ints WIDE(shift_left)(ints bits, ints counts) {
#if CART_WIDTH == 8
    return (ints)_mm256_sllv_epi32((__m256i)bits, (__m256i)counts);
#elif CART_X86
    __m128i powers = _mm_slli_epi32(_mm_add_epi32((__m128i)counts, _mm_set1_epi32(127)), 23);
    return (ints)_mm_mullo_epi32((__m128i)bits, _mm_cvttps_epi32((__m128)powers));
#else
    return (ints)vshlq_s32((int32x4_t)bits, (int32x4_t)counts);
#endif
}

LANEWISE void WIDE(load_nodes)(
    const cart_packed_node *packed, const int32_t *places, ints *tests, ints *links) {
#if CART_X86
#define TWO(i)                                                          \
    _mm_loadh_pi(                                                       \
        (__m128)_mm_loadl_epi64((const __m128i *)(packed + places[i])), \
        (const __m64 *)(packed + places[i + 1]))
#else
#define TWO(i)                                           \
    vcombine_s32(                                        \
        vld1_s32((const int32_t *)(packed + places[i])), \
        vld1_s32((const int32_t *)(packed + places[i + 1])))
#endif
#if CART_WIDTH == 8
    __m256 a = _mm256_setr_m128(TWO(0), TWO(4)), b = _mm256_setr_m128(TWO(2), TWO(6));
    *tests = (ints)_mm256_shuffle_ps(a, b, 0x88), *links = (ints)_mm256_shuffle_ps(a, b, 0xDD);
#elif CART_X86
    __m128 a = TWO(0), b = TWO(2);
    *tests = (ints)_mm_shuffle_ps(a, b, 0x88), *links = (ints)_mm_shuffle_ps(a, b, 0xDD);
#else
    int32x4_t a = TWO(0), b = TWO(2);
    *tests = (ints)vuzp1q_s32(a, b), *links = (ints)vuzp2q_s32(a, b);
#endif
#undef TWO
}

/* The values at some addresses, as `cart_narrow` gives them. */
LANEWISE floats WIDE(load_values)(const char *const *cells, int is_float32) {
    typedef double doubles __attribute__((vector_size(4 * CART_WIDTH)));
    typedef uint64_t longs __attribute__((vector_size(4 * CART_WIDTH)));
#define F(i) *(const float *)cells[i]
#define D(i) *(const double *)cells[i]
#define CUT_SHORT(...) ((longs)((doubles){__VA_ARGS__} + 0.0) & CART_NARROW_BITS)
#if CART_WIDTH == 8
    if (is_float32) return (floats){F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)};
    return (floats)_mm256_setr_m128(
        _mm256_cvtpd_ps((__m256d)CUT_SHORT(D(0), D(1), D(2), D(3))),
        _mm256_cvtpd_ps((__m256d)CUT_SHORT(D(4), D(5), D(6), D(7))));
#else
    if (is_float32) return (floats){F(0), F(1), F(2), F(3)};
    longs low = CUT_SHORT(D(0), D(1)), high = CUT_SHORT(D(2), D(3));
#if CART_X86
    return (floats)_mm_movelh_ps(_mm_cvtpd_ps((__m128d)low), _mm_cvtpd_ps((__m128d)high));
#else
    return (floats)vcvt_high_f32_f64(vcvt_f32_f64((float64x2_t)low), (float64x2_t)high);
#endif
#endif
#undef F
#undef D
#undef CUT_SHORT
}

/* Makes bytes of four vectors, with saturation. With AVX2 that shuffles the lanes. */
LANEWISE bytes WIDE(as_bytes)(ints a, ints b, ints c, ints d) {
#if CART_WIDTH == 8
    return (bytes)_mm256_packs_epi16(
        _mm256_packs_epi32((__m256i)a, (__m256i)b), _mm256_packs_epi32((__m256i)c, (__m256i)d));
#elif CART_X86
    return (bytes)_mm_packs_epi16(
        _mm_packs_epi32((__m128i)a, (__m128i)b), _mm_packs_epi32((__m128i)c, (__m128i)d));
#else
    int16x8_t low = vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b);
    int16x8_t high = vqmovn_high_s32(vqmovn_s32((int32x4_t)c), (int32x4_t)d);
    return (bytes)vqmovn_high_s16(vqmovn_s16(low), high);
#endif
}

LANEWISE bytes WIDE(unshuffle)(bytes lanes) {
#if CART_WIDTH == 8
    return (bytes)_mm256_permutevar8x32_epi32(
        (__m256i)lanes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#else
    return lanes;
#endif
}
