/* Takes a row group past a tree's busy nodes. Each node tests every row, whether or not the row is
 * there, so all loads are contiguous and a row's state is one byte. */

#define N_VECTORS (CART_ROW_GROUP / (4 * CART_WIDTH))
#define AS_BYTES(f, x) WIDE(as_bytes)(f((x)[0]), f((x)[1]), f((x)[2]), f((x)[3]))
#define IS_GAP(x) ((x) != (x))
#define BELOW_CUT(x) (ints)(cut - (x))

/* What the nodes that test one column share. */
typedef struct {
    const floats *values;
    int has_gaps;
    bytes gaps[N_VECTORS];
    bytes eights[N_VECTORS], bits[N_VECTORS]; /* a code's byte in `codes`, and its bit there */
} WIDE(prepared);

LANEWISE void WIDE(prepare)(WIDE(prepared) * column, const float *values, int has_codes) {
    const floats *x = column->values = (const floats *)values;
    bytes any = {0};
    for (int v = 0; v < N_VECTORS; v++) any |= column->gaps[v] = AS_BYTES(IS_GAP, x + 4 * v);
    column->has_gaps = WIDE(signs)((ints)any != 0) != 0;
    for (int v = 0; has_codes && v < N_VECTORS; v++) {
        bytes code = AS_BYTES(WIDE(codes_of), x + 4 * v), bit = 1 + (code & 1);
        bytes has_2 = (code & 2) != 0, has_4 = (code & 4) != 0;
        bit = (bit & ~has_2) | ((bytes)((ints)bit << 2) & has_2);
        bit = (bit & ~has_4) | ((bytes)((ints)bit << 4) & has_4);
        column->eights[v] = code & ~7;
        column->bits[v] = bit & (code < 64);
    }
}

/* Each row's outcome at a node, if it has a value. */
LANEWISE void WIDE(test)(
    const cart_busy_node *node, const WIDE(prepared) * column, bytes *outcomes) {
    if (node->kind == CART_BY_CUT) {
        /* As an integer, a difference saturates to -128 if it is negative and to 127 if positive.
         * The smallest denormal ones do not, and may stay undecided like a tie. */
        const float cut = node->cut;
        for (int v = 0; v < N_VECTORS; v++)
            outcomes[v] = AS_BYTES(BELOW_CUT, column->values + 4 * v) & (CART_LOW | CART_HIGH);
    } else if (node->kind == CART_BY_CODE) {
        for (int v = 0; v < N_VECTORS; v++) outcomes[v] = (bytes){0};
        int8_t first = 0;
        for (uint64_t rest = node->codes; rest; rest >>= 8, first += 8) {
            for (int v = 0; v < N_VECTORS; v++)
                outcomes[v] |= (column->eights[v] == first) & (int8_t)rest;
        }
        for (int v = 0; v < N_VECTORS; v++) {
            bytes bit = column->bits[v], listed = outcomes[v] & bit;
            outcomes[v] = ((listed != 0) & CART_HIGH) | ((listed != bit) & CART_LOW);
        }
    } else {
        for (int v = 0; v < N_VECTORS; v++) outcomes[v] = (bytes){0} + CART_LOW;
    }
}

CART_TARGET static void WIDE(pass_busy_nodes)(
    cart_walk *walk, const cart_busy_nodes *busy, ptrdiff_t offset, ptrdiff_t stride,
    uint8_t *result) {
    float copies[CART_BUSY_COLUMNS][CART_ROW_GROUP] __attribute__((aligned(64)));
    WIDE(prepared) columns[CART_BUSY_COLUMNS];
    bytes states[N_VECTORS], outcomes[N_VECTORS];
    for (int v = 0; v < N_VECTORS; v++) states[v] = (bytes){0};
    for (int i = 0; i < busy->n_columns; i++) {
        const char *first = walk->columns[busy->operands[i]] + offset;
        const float *values = walk->is_float32 ? cart_as_floats(walk, first, stride, 1, copies[i])
                                               : cart_as_floats(walk, first, stride, 0, copies[i]);
        WIDE(prepare)(columns + i, values, busy->with_codes >> i & 1);
    }
    for (int i = 0; i < busy->n_nodes; i++) {
        const cart_busy_node *node = busy->nodes + i;
        const WIDE(prepared) *column = columns + node->column;
        const int8_t state = node->state, change = (int8_t)(cart_undecided_at(i) ^ state);
        if (i % 4 == 0) cart_fetch(&walk->ahead);
        WIDE(test)(node, column, outcomes);
        if (column->has_gaps) {
            for (int v = 0; v < N_VECTORS; v++)
                outcomes[v] ^= column->gaps[v] & (outcomes[v] ^ node->for_gaps);
        }
        for (int v = 0; v < N_VECTORS; v++)
            states[v] ^= (states[v] == state) & (outcomes[v] ^ change);
    }
    for (int v = 0; v < N_VECTORS; v++) outcomes[v] = WIDE(unshuffle)(states[v]);
    memcpy(result, outcomes, CART_ROW_GROUP);
}

#undef N_VECTORS
#undef AS_BYTES
#undef IS_GAP
#undef BELOW_CUT
