/* The kernels of walk.h, eight lanes at a time. Scalar loads beat the gather instructions. */
#ifndef CART_WALK_AVX2_H
#define CART_WALK_AVX2_H

#define CART_AVX2_INLINE CART_AVX2 static inline __attribute__((always_inline))

/* For each 8-bit mask, the positions of its set bits. */
static uint8_t cart_set_lanes[256][8];

static void cart_list_set_lanes(void) {
    for (int pattern = 0; pattern < 256; pattern++) {
        for (int lane = 0, n = 0; lane < 8; lane++) {
            if (pattern >> lane & 1) cart_set_lanes[pattern][n++] = (uint8_t)lane;
        }
    }
}

CART_AVX2_INLINE __m256i cart_lanes_in(unsigned pattern) {
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)cart_set_lanes[pattern]));
}

CART_AVX2_INLINE __m256i cart_load_eight(const int32_t *from) {
    return _mm256_loadu_si256((const __m256i *)from);
}

CART_AVX2_INLINE void cart_store_eight(int32_t *to, __m256i lanes) {
    _mm256_storeu_si256((__m256i *)to, lanes);
}

CART_AVX2_INLINE unsigned cart_signs(__m256i lanes) {
    return (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(lanes));
}

/* Takes `a` where `condition` is negative, and else `b`. */
CART_AVX2_INLINE __m256i cart_choose(__m256i condition, __m256i a, __m256i b) {
    return (__m256i)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)condition);
}

CART_AVX2_INLINE __m128 cart_two_nodes(const cart_packed_node *packed, const int32_t *places) {
    __m128 first = _mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)(packed + places[0])));
    return _mm_loadh_pi(first, (const __m64 *)(packed + places[1]));
}

CART_AVX2_INLINE void cart_eight_nodes(
    const cart_packed_node *packed, const int32_t *places, __m256i *tests, __m256i *links) {
    __m256 a = _mm256_setr_m128(cart_two_nodes(packed, places), cart_two_nodes(packed, places + 4));
    __m256 b =
        _mm256_setr_m128(cart_two_nodes(packed, places + 2), cart_two_nodes(packed, places + 6));
    *tests = (__m256i)_mm256_shuffle_ps(a, b, 0x88);
    *links = (__m256i)_mm256_shuffle_ps(a, b, 0xDD);
}

CART_AVX2_INLINE __m128 cart_four_values(
    const char *const *columns, const char *origin, const int32_t *cells, const int32_t *offsets,
    ptrdiff_t lane, int is_spaced, int is_float32) {
    const void *a = cart_cell(columns, origin, cells, offsets, lane, is_spaced);
    const void *b = cart_cell(columns, origin, cells, offsets, lane + 1, is_spaced);
    const void *c = cart_cell(columns, origin, cells, offsets, lane + 2, is_spaced);
    const void *d = cart_cell(columns, origin, cells, offsets, lane + 3, is_spaced);
    if (is_float32) {
        return _mm_setr_ps(
            *(const float *)a, *(const float *)b, *(const float *)c, *(const float *)d);
    }
    __m256d wide = _mm256_setr_pd(
        *(const double *)a, *(const double *)b, *(const double *)c, *(const double *)d);
    /* As `cart_narrow` does. */
    return _mm256_cvtpd_ps((__m256d)((__m256i)(wide + 0.0) & (long long)CART_NARROW_BITS));
}

CART_AVX2_INLINE ptrdiff_t
cart_step_eights(cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int is_spaced, int is_float32) {
    const cart_packed_node *packed = walk->packed;
    const char *const *columns = walk->columns, *origin = columns[0];
    const __m256i operand_mask =
        _mm256_set1_epi32((int)cart_operand_of(UINT32_MAX, walk->operand_bits));
    const __m256i operand_bits = _mm256_set1_epi32(walk->operand_bits);
    const __m256i spacing = _mm256_set1_epi32(walk->spacing);
    cart_lanes *lanes = &walk->lanes;
    int32_t all_tests[CART_LANES], all_links[CART_LANES], cells[CART_LANES];
    ptrdiff_t n_exact = 0;
    for (ptrdiff_t lane = first; lane < end; lane += 8) {
        __m256i tests, links;
        if (!(lane & 24)) cart_fetch(&walk->ahead);
        cart_eight_nodes(packed, lanes->places + lane, &tests, &links);
        __m256i cell = links & operand_mask;
        if (is_spaced) {
            cell = _mm256_add_epi32(
                _mm256_mullo_epi32(cell, spacing), cart_load_eight(lanes->offsets + lane));
        }
        cart_store_eight(all_tests + lane, tests);
        cart_store_eight(all_links + lane, links);
        cart_store_eight(cells + lane, cell);
    }
    for (ptrdiff_t lane = first; lane < end; lane += 8) {
        int32_t *places = lanes->places + lane;
        if (!(lane & 8)) cart_fetch(&walk->ahead);
        __m256i tests = cart_load_eight(all_tests + lane),
                links = cart_load_eight(all_links + lane);
        __m256 x = _mm256_setr_m128(
            cart_four_values(columns, origin, cells, lanes->offsets, lane, is_spaced, is_float32),
            cart_four_values(
                columns, origin, cells, lanes->offsets, lane + 4, is_spaced, is_float32));
        /* Each condition below is its lane's sign bit. A link's sign bit is CART_HAS_CODES, and
         * shifting the link left by 1 or 2 brings the other flags there. */
        __m256i goes_right = (__m256i)_mm256_cmp_ps(x, (__m256)tests, _CMP_GT_OQ);
        __m256i is_undecided = (__m256i)_mm256_cmp_ps(x, (__m256)tests, _CMP_EQ_UQ);
        if (__builtin_expect(cart_signs(is_undecided | links), 0)) {
            __m256i is_gap = (__m256i)_mm256_cmp_ps(x, x, _CMP_UNORD_Q);
            /* A code above 31 makes this negative. */
            __m256i to_sign = _mm256_sub_epi32(_mm256_set1_epi32(31), _mm256_cvttps_epi32(x));
            goes_right = cart_choose(links, _mm256_sllv_epi32(tests, to_sign), goes_right);
            goes_right = cart_choose(is_gap, _mm256_slli_epi32(links, 1), goes_right);
            is_undecided = cart_choose(
                is_gap, _mm256_slli_epi32(links, 2), cart_choose(links, to_sign, is_undecided));
            unsigned pattern =
                cart_signs(is_undecided & ~_mm256_cmpeq_epi32(links, _mm256_setzero_si256()));
            cart_store_eight(
                lanes->needs_exact + n_exact,
                _mm256_add_epi32(cart_lanes_in(pattern), _mm256_set1_epi32((int)lane)));
            n_exact += __builtin_popcount(pattern);
        }
        __m256i pairs = _mm256_srlv_epi32(links & _mm256_set1_epi32(CART_INDEX_MASK), operand_bits);
        __m256i next = _mm256_add_epi32(pairs, pairs) | _mm256_srli_epi32(goes_right, 31);
        cart_store_eight(places, _mm256_max_epi32(cart_load_eight(places), next));
    }
    return n_exact;
}

CART_AVX2 static ptrdiff_t cart_take_steps_avx2(cart_walk *walk, ptrdiff_t first, ptrdiff_t end) {
    return CART_SPECIALISED(cart_step_eights, walk, first, end);
}

CART_AVX2 static ptrdiff_t cart_sweep_avx2(
    cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int32_t *leaves) {
    const cart_packed_node *packed = walk->packed;
    cart_lanes *lanes = &walk->lanes;
    int32_t arrived_rows[CART_LANES], arrived_ids[CART_LANES];
    ptrdiff_t n_kept = first, n_arrived = 0;
    for (ptrdiff_t lane = first; lane < end; lane += 8) {
        __m256i tests, links, rows = cart_load_eight(lanes->rows + lane);
        if (!(lane & 8)) cart_fetch(&walk->ahead);
        __m256i places = cart_load_eight(lanes->places + lane);
        __m256i offsets = cart_load_eight(lanes->offsets + lane);
        cart_eight_nodes(packed, lanes->places + lane, &tests, &links);
        unsigned pattern = cart_signs(_mm256_cmpeq_epi32(links, _mm256_setzero_si256()));
        __m256i arrived = cart_lanes_in(pattern), kept = cart_lanes_in(pattern ^ 255);
        cart_store_eight(arrived_rows + n_arrived, _mm256_permutevar8x32_epi32(rows, arrived));
        cart_store_eight(arrived_ids + n_arrived, _mm256_permutevar8x32_epi32(tests, arrived));
        cart_store_eight(lanes->rows + n_kept, _mm256_permutevar8x32_epi32(rows, kept));
        cart_store_eight(lanes->places + n_kept, _mm256_permutevar8x32_epi32(places, kept));
        cart_store_eight(lanes->offsets + n_kept, _mm256_permutevar8x32_epi32(offsets, kept));
        n_arrived += __builtin_popcount(pattern);
        n_kept += __builtin_popcount(pattern ^ 255);
    }
    /* The unused lanes past `end` also count as arrived, but come last and are left out. */
    for (ptrdiff_t i = 0; i < end - n_kept; i++) leaves[arrived_rows[i]] = arrived_ids[i];
    return n_kept;
}

#endif
