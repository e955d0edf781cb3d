/* The steps and sweeps of walk.h, CART_WIDTH lanes at a time. Scalar loads beat the gather
 * instructions. */

#define AT(array, lane) (*(ints *)((array) + (lane)))

/* Each load waits for the one before, so there is one loop for the nodes and another for the
 * values. The processor overlaps more turns of a short loop. */
LANEWISE ptrdiff_t
WIDE(step)(cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int is_spaced, int is_float32) {
    const cart_packed_node *packed = walk->packed;
    const char *const *columns = walk->columns, *origin = columns[0];
    const int32_t operand_bits = walk->operand_bits, spacing = walk->spacing;
    const int32_t operand_mask = (int32_t)cart_operand_of(UINT32_MAX, operand_bits);
    const int32_t *offsets = walk->lanes.offsets;
    int32_t *places = walk->lanes.places;
    /* With a spacing, where each value is from `origin`; else its operand. */
    int32_t sources[CART_LANES], all_tests[CART_LANES], all_links[CART_LANES];
    ptrdiff_t n_exact = 0;
    for (ptrdiff_t lane = first; lane < end; lane += CART_WIDTH) {
        ints tests, links;
        if ((lane & 63) < CART_WIDTH) cart_fetch(&walk->ahead);
        WIDE(load_nodes)(packed, places + lane, &tests, &links);
        ints source = links & operand_mask;
        if (is_spaced) source = source * spacing + AT(offsets, lane);
        AT(sources, lane) = source;
        AT(all_tests, lane) = tests, AT(all_links, lane) = links;
    }
    for (ptrdiff_t lane = first; lane < end; lane += CART_WIDTH) {
        const char *cells[CART_WIDTH];
        if ((lane & 31) < CART_WIDTH) cart_fetch(&walk->ahead);
        for (ptrdiff_t i = 0; i < CART_WIDTH; i++) {
            int32_t source = sources[lane + i];
            cells[i] = is_spaced ? origin + source : columns[source] + offsets[lane + i];
        }
        ints tests = AT(all_tests, lane), links = AT(all_links, lane);
        floats x = WIDE(load_values)(cells, is_float32);
        /* Each condition below is its lane's sign bit. A link's sign bit is CART_HAS_CODES, and
         * shifting the link left by 1 or 2 brings the other flags there. */
        ints goes_right = x > (floats)tests, is_undecided = ~(goes_right | (x < (floats)tests));
        if (__builtin_expect(WIDE(signs)(is_undecided | links), 0)) {
            const ints zero = {0};
            ints is_gap = x != x, numbers;
            for (int i = 0; i < CART_WIDTH; i++) numbers[i] = i;
            /* A code above 31 makes this negative. A value that is no code may wrap it around. */
            ints to_sign = (ints)(31 - (WIDE(wrapping))WIDE(codes_of)(x));
            goes_right = WIDE(by_sign)(links, WIDE(shift_left)(tests, to_sign), goes_right);
            goes_right = WIDE(by_sign)(is_gap, links << 1, goes_right);
            is_undecided =
                WIDE(by_sign)(is_gap, links << 2, WIDE(by_sign)(links, to_sign, is_undecided));
            unsigned pattern = WIDE(signs)(is_undecided & (links != zero));
            AT(walk->lanes.needs_exact, n_exact) = WIDE(keep)(numbers + (int32_t)lane, pattern);
            n_exact += WIDE(n_set)[pattern];
        }
        ints pairs = (links & (int32_t)CART_INDEX_MASK) >> operand_bits;
        AT(places, lane) = WIDE(later)(AT(places, lane), pairs + pairs - (goes_right >> 31));
    }
    return n_exact;
}

CART_TARGET static ptrdiff_t WIDE(take_steps)(cart_walk *walk, ptrdiff_t first, ptrdiff_t end) {
    if (walk->is_float32) {
        return walk->spacing ? WIDE(step)(walk, first, end, 1, 1)
                             : WIDE(step)(walk, first, end, 0, 1);
    }
    return walk->spacing ? WIDE(step)(walk, first, end, 1, 0) : WIDE(step)(walk, first, end, 0, 0);
}

CART_TARGET static ptrdiff_t WIDE(sweep)(
    cart_walk *walk, ptrdiff_t first, ptrdiff_t end, int32_t *leaves) {
    const cart_packed_node *packed = walk->packed;
    cart_lanes *lanes = &walk->lanes;
    int32_t arrived_rows[CART_LANES], arrived_ids[CART_LANES];
    ptrdiff_t n_kept = first, n_arrived = 0;
    for (ptrdiff_t lane = first; lane < end; lane += CART_WIDTH) {
        ints tests, links, rows = AT(lanes->rows, lane), places = AT(lanes->places, lane);
        ints offsets = AT(lanes->offsets, lane);
        if ((lane & 31) < CART_WIDTH) cart_fetch(&walk->ahead);
        WIDE(load_nodes)(packed, lanes->places + lane, &tests, &links);
        unsigned arrived = WIDE(signs)(links == 0), kept = arrived ^ ((1 << CART_WIDTH) - 1);
        AT(arrived_rows, n_arrived) = WIDE(keep)(rows, arrived);
        AT(arrived_ids, n_arrived) = WIDE(keep)(tests, arrived);
        AT(lanes->rows, n_kept) = WIDE(keep)(rows, kept);
        AT(lanes->places, n_kept) = WIDE(keep)(places, kept);
        AT(lanes->offsets, n_kept) = WIDE(keep)(offsets, kept);
        n_arrived += WIDE(n_set)[arrived];
        n_kept += WIDE(n_set)[kept];
    }
    /* The unused lanes past `end` also count as arrived, but come last and are left out. */
    for (ptrdiff_t i = 0; i < end - n_kept; i++) leaves[arrived_rows[i]] = arrived_ids[i];
    return n_kept;
}

#undef AT
