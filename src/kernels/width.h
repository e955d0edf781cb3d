/* The names that let a loop be written once, for vectors of CART_WIDTH lanes of 32 bits: 4 with
 * NEON or SSE4.1, 8 with AVX2, or 16 with AVX-512. Included anew for each width. */

#undef ints
#undef floats
#undef choice
#undef LANEWISE
#undef WIDE
#undef CART_TARGET
#if CART_WIDTH == 16
#define WIDE(name) cart_##name##_avx512
#define CART_TARGET CART_AVX512
#define choice __mmask16
#elif CART_WIDTH == 8
#define WIDE(name) cart_##name##_avx2
#define CART_TARGET CART_AVX2
#define choice ints
#else
#define WIDE(name) cart_##name##_four
#define CART_TARGET CART_FOUR
#define choice ints
#endif
#define LANEWISE CART_TARGET static inline __attribute__((always_inline))
#define ints WIDE(ints)
#define floats WIDE(floats)

typedef int32_t ints __attribute__((vector_size(4 * CART_WIDTH), aligned(4), may_alias));
typedef float floats __attribute__((vector_size(4 * CART_WIDTH), aligned(4), may_alias));
typedef uint32_t WIDE(wrapping) __attribute__((vector_size(4 * CART_WIDTH)));
