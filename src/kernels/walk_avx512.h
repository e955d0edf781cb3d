/* Takes a row group through the top of a tree, 16 rows to an instruction. All the nodes at one
 * depth fit a few registers, so a permutation finds each row's node and no row needs a load of its
 * own. */
#ifndef CART_WALK_AVX512_H
#define CART_WALK_AVX512_H

/* A row that `x > cut` does not decide stays where it is, for `cart_take_steps` to move later. */
CART_AVX512 static void cart_cross_top_avx512(
    cart_walk *walk, const cart_tree_top *top, ptrdiff_t first, ptrdiff_t stride) {
    const __m512i evens =
        _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i odds = evens | _mm512_set1_epi32(1),
                  operand_bits = _mm512_set1_epi32(walk->operand_bits);
    const __m512i operand_mask =
        _mm512_set1_epi32((int)cart_operand_of(UINT32_MAX, walk->operand_bits));
    int32_t *places = walk->lanes.places + first;
    float copies[CART_TOP_OPERANDS][CART_ROW_GROUP] __attribute__((aligned(64)));
    const float *columns[CART_TOP_OPERANDS];
    for (int i = 0; i < top->n_operands; i++) {
        const char *column = walk->columns[top->operands[i]] + walk->lanes.offsets[first];
        columns[i] = walk->is_float32 ? cart_as_floats(walk, column, stride, 1, copies[i])
                                      : cart_as_floats(walk, column, stride, 0, copies[i]);
    }
    for (int depth = 0; depth < top->height; depth++) {
        const cart_packed_node *packed = walk->packed + top->starts[depth];
        const int is_wide = top->starts[depth + 1] - top->starts[depth] > 32;
        const __m512i start = _mm512_set1_epi32(top->starts[depth]);
        __m512i all_cuts[4], all_links[4];
        for (int i = 0; i < 4; i++) {
            __m512i low = _mm512_loadu_si512(packed + 16 * i),
                    high = _mm512_loadu_si512(packed + 16 * i + 8);
            all_cuts[i] = _mm512_permutex2var_epi32(low, evens, high);
            all_links[i] = _mm512_permutex2var_epi32(low, odds, high);
        }
        for (int lane = 0; lane < CART_ROW_GROUP; lane += 64) {
            __m512i at[4], cuts[4], links[4];
            __m512 x[4];
            for (int v = 0; v < 4; v++) {
                at[v] = _mm512_loadu_si512(places + lane + 16 * v);
                __m512i index = _mm512_sub_epi32(at[v], start);
                __mmask16 is_here = _mm512_cmpge_epi32_mask(at[v], start);
                cuts[v] = _mm512_permutex2var_epi32(all_cuts[0], index, all_cuts[1]);
                links[v] =
                    _mm512_maskz_permutex2var_epi32(is_here, all_links[0], index, all_links[1]);
                if (is_wide) {
                    __mmask16 is_far = _mm512_cmpgt_epi32_mask(index, _mm512_set1_epi32(31));
                    cuts[v] = _mm512_mask_mov_epi32(
                        cuts[v], is_far,
                        _mm512_permutex2var_epi32(all_cuts[2], index, all_cuts[3]));
                    links[v] = _mm512_mask_mov_epi32(
                        links[v], is_far,
                        _mm512_permutex2var_epi32(all_links[2], index, all_links[3]));
                }
                x[v] = _mm512_setzero_ps();
            }
            for (unsigned tested = top->tested[depth]; tested; tested &= tested - 1) {
                int i = __builtin_ctz(tested);
                __m512i operand = _mm512_set1_epi32(top->operands[i]);
                for (int v = 0; v < 4; v++) {
                    __mmask16 takes = _mm512_cmpeq_epi32_mask(links[v] & operand_mask, operand);
                    x[v] = _mm512_mask_loadu_ps(x[v], takes, columns[i] + lane + 16 * v);
                }
            }
            for (int v = 0; v < 4; v++) {
                __mmask16 has_cut = _mm512_cmpgt_epi32_mask(links[v], _mm512_setzero_si512());
                __mmask16 moves =
                    _mm512_mask_cmp_ps_mask(has_cut, x[v], (__m512)cuts[v], _CMP_NEQ_OQ);
                __mmask16 goes_right =
                    _mm512_mask_cmp_ps_mask(has_cut, x[v], (__m512)cuts[v], _CMP_GT_OQ);
                __m512i pairs =
                    _mm512_srlv_epi32(links[v] & _mm512_set1_epi32(CART_INDEX_MASK), operand_bits);
                __m512i next = _mm512_mask_add_epi32(at[v], moves, pairs, pairs);
                next = _mm512_mask_add_epi32(next, goes_right, next, _mm512_set1_epi32(1));
                _mm512_storeu_si512(places + lane + 16 * v, next);
            }
            cart_fetch(&walk->ahead);
        }
    }
}

#endif
