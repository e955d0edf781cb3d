/* The screen's loops, written once for any width of lanes.h. screen.h says what they do. */

#define FLOATS(a) __builtin_convertvector(a, floats)

/* Of a share of the total, and finite for 0. The difference of two is within 4e-5. */
LANEWISE floats WIDE(log2_share)(floats sum) {
    floats x = (floats)(((ints)sum & 0x7FFFFF) | 0x3F800000) - 1;
    floats curve = ((0.0430049578f * x - 0.187488605f) * x + 0.409470299f) * x - 0.706486449f;
    return (curve * x + 1.44149241f) * x + FLOATS(((ints)sum >> 23) - (127 + CART_TOTAL_BITS));
}

LANEWISE ints
WIDE(masses_of)(const cart_screen *screen, const uint64_t *entries, ptrdiff_t n, int is_weighted) {
    if (!is_weighted) return (ints){0} + screen->unit_mass;
    return WIDE(look_up)(screen->masses, entries, n, screen->start, screen->n_rows);
}

LANEWISE void WIDE(add_up_inline)(
    const cart_screen *screen, const uint64_t *entries, ptrdiff_t n, int32_t *sums, int n_classes) {
    const ints zero = {0};
    ints lanes[CART_MAX_CLASSES + 1];
    int k, n_sums = 1 + (n_classes ? n_classes : 1);
    for (k = 0; k < n_sums; k++) lanes[k] = zero;
    for (; n > 0; n -= CART_WIDTH, entries += CART_WIDTH) {
        choice is_row = WIDE(above)(zero + (int32_t)n, WIDE(count_up)());
        ints values = WIDE(look_up)(screen->values, entries, n, screen->start, screen->n_rows);
        ints masses =
            WIDE(pick)(is_row, WIDE(masses_of)(screen, entries, n, screen->masses != NULL), zero);
        lanes[0] += masses;
        if (!n_classes) lanes[1] += WIDE(pick)(is_row, values, zero);
        for (k = 1; k <= n_classes; k++)
            lanes[k] += WIDE(pick)(WIDE(equal)(values, zero + k), masses, zero);
    }
    for (k = 0; k < n_sums; k++) sums[k] -= WIDE(running_sum)(lanes[k])[CART_WIDTH - 1];
}

CART_TARGET static void WIDE(take_away)(
    const cart_screen *screen, const uint64_t *entries, ptrdiff_t n, int32_t *sums) {
    if (screen->n_classes) {
        WIDE(add_up_inline)(screen, entries, n, sums, screen->n_classes);
    } else {
        WIDE(add_up_inline)(screen, entries, n, sums, 0);
    }
}

/* The sum before each lane. `carried` has the sum before the first, and moves past the last. */
LANEWISE ints WIDE(sums_before)(ints values, ints *carried) {
    ints running = WIDE(plus)(WIDE(running_sum)(values), *carried);
    *carried = WIDE(spread_last)(running);
    return WIDE(minus)(running, values);
}

/* What one class or amount adds to a gain. A logarithmic measure has the masses' logarithms. */
LANEWISE floats
WIDE(gain_term)(int measure, ints left, int32_t total, floats left_mass, floats right_mass) {
    floats a = FLOATS(left), b = FLOATS(WIDE(minus)((ints){0} + total, left));
    floats excess = a * right_mass - b * left_mass;
    if (measure == CART_QUADRATIC) return excess * excess;
    if (measure == CART_AGREEMENT) return WIDE(larger)(a - b, b - a);
    return a * (WIDE(log2_share)(a) - left_mass) + b * (WIDE(log2_share)(b) - right_mass);
}

LANEWISE float WIDE(estimate_list)(
    const cart_screen screen, const cart_stretch stretch, const uint64_t *entries, int measure,
    int has_classes, int is_weighted) {
    const ints zero = {0};
    const floats nothing = (floats){0} - INFINITY;
    const int32_t *total = stretch.total;
    /* Counted from the lowest number there is, one comparison tests both ends of the range. */
    const ints end = zero + (INT32_MIN + (stretch.last - stretch.first) + 1);
    ints places = WIDE(plus)(WIDE(count_up)() - stretch.first, zero + INT32_MIN);
    ints carried[CART_MAX_CLASSES], carried_mass = zero + stretch.left[0];
    ints carried_amount = zero + stretch.left[1];
    ints ranks = zero + (int32_t) ~(entries[0] >> 32);
    floats top = nothing;
    if (!is_weighted) {
        carried_mass = WIDE(plus)(carried_mass, WIDE(times)(WIDE(count_up)(), screen.unit_mass));
    }
    for (int k = 1; has_classes && k < screen.n_classes; k++) carried[k] = zero + stretch.left[k];
    for (int32_t i = 0; i <= stretch.last; i += CART_WIDTH, entries += CART_WIDTH) {
        if (screen.n_rows > 128) {
            cart_fetch_ahead(entries);
            if (CART_WIDTH > 4) cart_fetch_ahead(entries + CART_WIDTH / 2);
        }
        ints earlier = ranks, mass = carried_mass;
        ranks = WIDE(halves)(entries, 1);
        choice is_cut =
            ~WIDE(equal)(ranks, WIDE(shift_in)(ranks, earlier)) & WIDE(above)(end, places);
        places = WIDE(plus)(places, zero + CART_WIDTH);
        ints values =
            WIDE(look_up)(screen.values, entries, stretch.n - i, screen.start, screen.n_rows);
        ints masses = WIDE(masses_of)(&screen, entries, stretch.n - i, is_weighted);
        if (is_weighted) {
            mass = WIDE(sums_before)(masses, &carried_mass);
        } else {
            carried_mass = WIDE(plus)(mass, WIDE(times)(masses, CART_WIDTH));
        }
        floats gain = {0}, left_mass = FLOATS(mass);
        floats right_mass = FLOATS(WIDE(minus)(zero + total[0], mass));
        if (measure == CART_LOGARITHMIC) {
            left_mass = WIDE(log2_share)(left_mass), right_mass = WIDE(log2_share)(right_mass);
        }
        if (has_classes) {
            for (int k = 1; k < screen.n_classes; k++) {
                ints left = WIDE(sums_before)(
                    WIDE(pick)(WIDE(equal)(values, zero + k), masses, zero), carried + k);
                gain += WIDE(gain_term)(measure, left, total[k], left_mass, right_mass);
                mass = WIDE(minus)(mass, left);
            }
            gain += WIDE(gain_term)(measure, mass, total[screen.n_classes], left_mass, right_mass);
        } else {
            ints left = WIDE(sums_before)(values, &carried_amount);
            gain = WIDE(gain_term)(measure, left, total[1], left_mass, right_mass);
            if (measure == CART_LOGARITHMIC) {
                ints least = zero + screen.min_empty_mass;
                is_cut &= WIDE(above)(left, zero) | WIDE(above)(mass, least);
                is_cut &= WIDE(above)(zero + total[1], left) |
                          WIDE(above)(WIDE(minus)(zero + total[0], mass), least);
            }
        }
        if (measure == CART_QUADRATIC) gain *= WIDE(inverse)(left_mass * right_mass);
        gain = (floats)WIDE(pick)(is_cut, (ints)gain, (ints)nothing);
        *(floats *)(stretch.gains + i) = gain;
        top = WIDE(larger)(top, gain);
    }
    return WIDE(largest)(top);
}

LANEWISE void WIDE(estimate_lists)(
    const cart_screen screen, cart_stretch stretch, const uint64_t *const *lists, ptrdiff_t n,
    float *tops, int measure, int has_classes, int is_weighted) {
    for (ptrdiff_t i = 0; i < n; i++, stretch.gains += cart_room_for(stretch.last)) {
        tops[i] = WIDE(estimate_list)(screen, stretch, lists[i], measure, has_classes, is_weighted);
    }
}

/* Constant arguments make the compiler write a loop for each case. */
CART_TARGET static void WIDE(estimate)(
    const cart_screen *screen, const cart_stretch *stretch, const uint64_t *const *lists,
    ptrdiff_t n, float *restrict tops) {
#define LOOP(...) WIDE(estimate_lists)(*screen, *stretch, lists, n, tops, __VA_ARGS__)
#define BY_MASSES(...) (screen->masses ? LOOP(__VA_ARGS__, 1) : LOOP(__VA_ARGS__, 0))
#define BY_TARGET(measure) (screen->n_classes ? BY_MASSES(measure, 1) : BY_MASSES(measure, 0))
    if (screen->measure == CART_QUADRATIC) BY_TARGET(CART_QUADRATIC);
    if (screen->measure == CART_LOGARITHMIC) BY_TARGET(CART_LOGARITHMIC);
    if (screen->measure == CART_AGREEMENT) LOOP(CART_AGREEMENT, 0, 0);
#undef BY_TARGET
#undef BY_MASSES
#undef LOOP
}

/* The best subset is some level with all those of a lower mean, so no sort is needed. */
CART_TARGET static float WIDE(estimate_subsets)(
    const cart_screen *screen, const uint64_t *entries, ptrdiff_t n, int32_t *n_levels) {
    int32_t amounts[CART_MAX_LEVELS + 1], masses[CART_MAX_LEVELS + 1];
    float means[CART_MAX_LEVELS];
    const int32_t *values = screen->values, *weights = screen->masses,
                  unit_mass = screen->unit_mass;
    const ints zero = {0};
    int32_t amount = 0, mass = 0;
    ptrdiff_t count = 1;
    floats top = {0};
    if (n > CART_MAX_LEVELS && (entries[n - 1] >> 32) - (entries[0] >> 32) >= CART_MAX_LEVELS)
        return INFINITY;
    amounts[0] = masses[0] = 0;
    /* Each level's last row leaves the running sums at its place. */
    uint64_t previous = entries[0] >> 32;
    for (ptrdiff_t i = 0; i < n; previous = entries[i++] >> 32) {
        count += entries[i] >> 32 != previous;
        amounts[count] = amount += values[(uint32_t)entries[i]];
        masses[count] = mass += weights ? weights[(uint32_t)entries[i]] : unit_mass;
    }
    for (int32_t j = 0; j < count; j += CART_WIDTH) {
        *(ints *)(amounts + j) = WIDE(minus)(*(ints *)(amounts + j + 1), *(ints *)(amounts + j));
        *(ints *)(masses + j) = WIDE(minus)(*(ints *)(masses + j + 1), *(ints *)(masses + j));
        *(floats *)(means + j) = FLOATS(*(ints *)(amounts + j)) / FLOATS(*(ints *)(masses + j));
    }
    for (int32_t j = 0; j < count; j += CART_WIDTH) {
        ints left = zero, left_mass = zero;
        for (int32_t i = 0; i < count; i++) {
            choice is_lower = WIDE(reaches)(*(floats *)(means + j), means[i] - (floats){0});
            left += WIDE(pick)(is_lower, zero + amounts[i], zero);
            left_mass += WIDE(pick)(is_lower, zero + masses[i], zero);
        }
        floats a = FLOATS(left_mass), b = FLOATS(mass - left_mass);
        floats gain = WIDE(gain_term)(CART_QUADRATIC, left, amount, a, b) * WIDE(inverse)(a * b);
        choice is_split = WIDE(above)(zero + (int32_t)(count - j), WIDE(count_up)()) &
                          WIDE(above)(zero + mass, left_mass);
        top = WIDE(larger)(top, (floats)WIDE(pick)(is_split, (ints)gain, zero));
    }
    *n_levels = (int32_t)count;
    return WIDE(largest)(top);
}

CART_TARGET static void WIDE(narrow)(cart_stretch *stretch, float least) {
    int32_t first = INT32_MAX, last = -1;
    for (int32_t i = 0; i <= stretch->last; i += CART_WIDTH) {
        uint32_t found =
            WIDE(bits)(WIDE(reaches)(*(const floats *)(stretch->gains + i), least - (floats){0}));
        int32_t lowest = found ? i + __builtin_ctz(found | 1u << 31) : INT32_MAX;
        first = lowest < first ? lowest : first;
        last = found ? i + 31 - __builtin_clz(found | 1) : last;
    }
    stretch->first = first, stretch->last = last;
}

CART_TARGET static int32_t WIDE(to_fixed)(
    const double *restrict values, ptrdiff_t n, double scale, double lift,
    int32_t *restrict fixed) {
    int32_t total = 0;
    for (ptrdiff_t i = 0; i < n; i++)
        total += fixed[i] = (int32_t)(values[i] * scale + (values[i] > 0 ? lift : 0));
    return total;
}

#undef FLOATS
