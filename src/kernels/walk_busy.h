/* Takes a row group past a tree's busy nodes. Each node tests every row, whether or not the row is
 * there, so all loads are contiguous and a row's state is one byte.
 *
 * walk.h includes this once for each WIDTH of vector, in bytes, with its own NAMED and TARGET. */

#define Bytes NAMED(bytes)
#define Floats NAMED(floats)
#define Ints NAMED(ints)
#define Prepared NAMED(prepared)
#define N_VECTORS (CART_ROW_GROUP / WIDTH)
#define NARROWED(f, x) NAMED(narrow)(f((x)[0]), f((x)[1]), f((x)[2]), f((x)[3]))
#define IS_GAP(x) (Ints)((x) != (x))
#define CODE(x) __builtin_convertvector((Floats)((Ints)(x) & ~IS_GAP(x)), Ints)
#define BELOW_CUT(x) (Ints)(cut - (x))

typedef int8_t Bytes __attribute__((vector_size(WIDTH)));
typedef int32_t Ints __attribute__((vector_size(WIDTH)));
typedef float Floats __attribute__((vector_size(WIDTH), aligned(4), may_alias));

/* Makes bytes of four vectors, with saturation. With AVX2 that shuffles the rows. */
TARGET CART_WALK_INLINE Bytes NAMED(narrow)(Ints a, Ints b, Ints c, Ints d) {
#if WIDTH == 32
    return (Bytes)_mm256_packs_epi16(
        _mm256_packs_epi32((__m256i)a, (__m256i)b), _mm256_packs_epi32((__m256i)c, (__m256i)d));
#elif CART_X86
    return (Bytes)_mm_packs_epi16(
        _mm_packs_epi32((__m128i)a, (__m128i)b), _mm_packs_epi32((__m128i)c, (__m128i)d));
#else
    int16x8_t low = vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b);
    int16x8_t high = vqmovn_high_s32(vqmovn_s32((int32x4_t)c), (int32x4_t)d);
    return (Bytes)vqmovn_high_s16(vqmovn_s16(low), high);
#endif
}

TARGET CART_WALK_INLINE Bytes NAMED(unshuffle)(Bytes rows) {
#if WIDTH == 32
    return (Bytes)_mm256_permutevar8x32_epi32(
        (__m256i)rows, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#else
    return rows;
#endif
}

/* What the nodes that test one column share. */
typedef struct {
    const Floats *values;
    Bytes gaps[N_VECTORS];
    Bytes eights[N_VECTORS], bits[N_VECTORS]; /* a code's byte in `codes`, and its bit there */
} Prepared;

TARGET CART_WALK_INLINE void NAMED(prepare)(Prepared *column, const float *values, int has_codes) {
    const Floats *x = column->values = (const Floats *)values;
    for (int v = 0; v < N_VECTORS; v++) column->gaps[v] = NARROWED(IS_GAP, x + 4 * v);
    for (int v = 0; has_codes && v < N_VECTORS; v++) {
        Bytes code = NARROWED(CODE, x + 4 * v), bit = 1 + (code & 1);
        Bytes has_2 = (code & 2) != 0, has_4 = (code & 4) != 0;
        bit = (bit & ~has_2) | ((Bytes)((Ints)bit << 2) & has_2);
        bit = (bit & ~has_4) | ((Bytes)((Ints)bit << 4) & has_4);
        column->eights[v] = code & ~7;
        column->bits[v] = bit & (code < 64);
    }
}

/* Each row's outcome at a node, if it has a value. */
TARGET CART_WALK_INLINE void NAMED(test)(
    const cart_busy_node *node, const Prepared *column, Bytes *outcomes) {
    if (node->kind == CART_BY_CUT) {
        /* As an integer, a difference saturates to -128 if it is negative and to 127 if positive.
         * The smallest denormal ones do not, and may stay undecided like a tie. */
        const float cut = node->cut;
        for (int v = 0; v < N_VECTORS; v++)
            outcomes[v] = NARROWED(BELOW_CUT, column->values + 4 * v) & (CART_LOW | CART_HIGH);
    } else if (node->kind == CART_BY_CODE) {
        for (int v = 0; v < N_VECTORS; v++) outcomes[v] = (Bytes){0};
        int8_t first = 0;
        for (uint64_t rest = node->codes; rest; rest >>= 8, first += 8) {
            for (int v = 0; v < N_VECTORS; v++)
                outcomes[v] |= (column->eights[v] == first) & (int8_t)rest;
        }
        for (int v = 0; v < N_VECTORS; v++) {
            Bytes bit = column->bits[v], listed = outcomes[v] & bit;
            outcomes[v] = ((listed != 0) & CART_HIGH) | ((listed != bit) & CART_LOW);
        }
    } else {
        for (int v = 0; v < N_VECTORS; v++) outcomes[v] = (Bytes){0} + CART_LOW;
    }
}

TARGET static void NAMED(pass_busy_nodes)(
    cart_walk *walk, const cart_busy_nodes *busy, ptrdiff_t offset, ptrdiff_t stride,
    uint8_t *result) {
    float copies[CART_BUSY_COLUMNS][CART_ROW_GROUP] __attribute__((aligned(64)));
    Prepared columns[CART_BUSY_COLUMNS];
    Bytes states[N_VECTORS], outcomes[N_VECTORS];
    for (int v = 0; v < N_VECTORS; v++) states[v] = (Bytes){0};
    for (int i = 0; i < busy->n_columns; i++) {
        const char *first = walk->columns[busy->operands[i]] + offset;
        const float *values = walk->is_float32 ? cart_as_floats(walk, first, stride, 1, copies[i])
                                               : cart_as_floats(walk, first, stride, 0, copies[i]);
        NAMED(prepare)(columns + i, values, busy->with_codes >> i & 1);
    }
    for (int i = 0; i < busy->n_nodes; i++) {
        const cart_busy_node *node = busy->nodes + i;
        const Prepared *column = columns + node->column;
        const int8_t state = node->state, change = (int8_t)(cart_undecided_at(i) ^ state);
        if (i % 2) cart_fetch(&walk->ahead);
        NAMED(test)(node, column, outcomes);
        for (int v = 0; v < N_VECTORS; v++) {
            Bytes outcome = (outcomes[v] & ~column->gaps[v]) | (column->gaps[v] & node->for_gaps);
            states[v] ^= (states[v] == state) & (outcome ^ change);
        }
    }
    for (int v = 0; v < N_VECTORS; v++) outcomes[v] = NAMED(unshuffle)(states[v]);
    memcpy(result, outcomes, CART_ROW_GROUP);
}

#undef Bytes
#undef Floats
#undef Ints
#undef Prepared
#undef N_VECTORS
#undef NARROWED
#undef IS_GAP
#undef CODE
#undef BELOW_CUT
#undef WIDTH
#undef NAMED
#undef TARGET
