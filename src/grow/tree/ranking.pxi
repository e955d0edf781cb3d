# Runs a step over a node's segments, and ranks what it finds.

from libc.math cimport INFINITY
from nodes cimport CUT, ORDERED


cdef struct Ranking:
    Candidate* candidates  # the best first
    Py_ssize_t count
    Py_ssize_t capacity


cdef int search_segment(
    Hand* hand, const Visit* visit, Py_ssize_t index, Window window, double floor, Candidate* best
) except -1 nogil:
    if hand.serial != visit.serial:
        hand.serial, hand.scratch.level_sets.size = visit.serial, 0
    best.score, best.n_below, best.flipped = -INFINITY, 0, False
    best.left_value = best.right_value = 0
    best.segment, best.is_settled = index, window.first == window.last
    if visit.targets.measure == AGREEMENT:
        find_surrogate(hand, visit, index, window, floor, best)
    else:
        find_split(hand, visit, index, window, floor, best)
    return beat(&hand.pulse, visit.segments[index].count + visit.targets.width)


cdef inline double lowest_floor(const Visit* visit) noexcept nogil:
    """A split may gain nothing, but a surrogate must beat sending every row one way."""
    if visit.targets.measure == AGREEMENT:
        return max(visit.side_weights[0], visit.side_weights[1]) + visit.tolerance
    return -visit.tolerance


cdef inline Window window_of(const Visit* visit, Py_ssize_t i) noexcept nogil:
    return visit.windows[i] if visit.windows else WHOLE_SEGMENT


cdef int run_part(
    Hand* hand, const Visit* visit, Py_ssize_t first, Py_ssize_t last
) except -1 nogil:
    cdef Py_ssize_t i
    cdef double cutoff
    if visit.step == PARTITION:
        partition_segments(hand, visit, first, last, HEAP_SIZE)
        return 0
    cutoff = cutoff_for(visit, visit.floor)
    for i in range(first, last):
        if visit.step == SCREEN:
            screen_segment(hand, visit, drawn_segment(visit, i), cutoff, visit.windows + i)
        elif window_of(visit, i).top > cutoff:
            search_segment(
                hand, visit, drawn_segment(visit, i), window_of(visit, i), visit.floor,
                visit.found + i,
            )
    return 0


cdef int run_step(Hand* hand, const Visit* visit, Py_ssize_t n) except -1 nogil:
    if not hand.team or not is_large(&visit.pending):
        return run_part(hand, visit, 0, n)
    with gil:
        (<object>hand.team)(n)
    return 0


cdef inline void rank(
    Ranking* ranking, const Candidate* candidate, double tolerance
) noexcept nogil:
    """Ties go to the earlier column, or to the one drawn first."""
    cdef Py_ssize_t place = ranking.count
    while place and candidate.score > ranking.candidates[place - 1].score + tolerance:
        ranking.candidates[place] = ranking.candidates[place - 1]
        place -= 1
    ranking.candidates[place] = candidate[0]
    ranking.count = min(ranking.count + 1, ranking.capacity)


cdef int screen_segments(
    Hand* hand, Visit* visit, Py_ssize_t n, Py_ssize_t capacity
) except -1 nogil:
    cdef double* tops = <double*>reserve(
        &hand.scratch.windows, capacity * sizeof(double) + n * sizeof(Window)
    )
    visit.windows = <Window*>(tops + capacity)
    if not is_large(&visit.pending):
        return screen_together(hand, visit, n, capacity, tops)
    visit.step = SCREEN
    run_step(hand, visit, n)
    raise_floor(visit, n, capacity, tops)
    return 0


cdef inline Py_ssize_t highest_bound(const Visit* visit, Py_ssize_t n) noexcept nogil:
    """The segment with the highest estimate, if that is a mere bound; else -1."""
    cdef Py_ssize_t i, highest = 0
    cdef double top = -INFINITY
    for i in range(n):
        highest = i if visit.windows[i].top > top else highest
        top = max(top, visit.windows[i].top)
    return -1 if visit.windows[highest].is_sure or top == INFINITY else highest


cdef int rank_windows(Hand* hand, Visit* visit, Py_ssize_t n, Ranking* ranking) except -1 nogil:
    """Search and rank the segments, and tell whether the result bears out the sure estimates."""
    cdef Candidate candidate, early
    cdef Window window
    cdef Py_ssize_t i, first = -1
    cdef double cutoff, floor = visit.floor
    cdef bint is_searched = is_large(&visit.pending)
    ranking.count = 0
    if is_searched:
        visit.step = SEARCH
        visit.found = <Candidate*>reserve(&hand.scratch.found, n * sizeof(Candidate))
        run_step(hand, visit, n)
    elif visit.windows and ranking.capacity == 1 and visit.has_bounds:
        # The favourite goes out of turn and raises the floor, to where an earlier one can tie.
        first = highest_bound(visit, n)
        if first >= 0:
            search_segment(hand, visit, drawn_segment(visit, first), WHOLE_SEGMENT, floor, &early)
            floor = max(floor, early.score - 2 * visit.tolerance)
    cutoff = cutoff_for(visit, floor)
    for i in range(n):
        window = window_of(visit, i)
        if not window.top > cutoff:
            continue
        if is_searched or i == first:
            candidate = early if i == first else visit.found[i]
        else:
            search_segment(hand, visit, drawn_segment(visit, i), window, floor, &candidate)
        if window.is_sure and max(candidate.score, floor) < least(&visit.screen, window.top):
            return False
        if candidate.score > -INFINITY:
            rank(ranking, &candidate, visit.tolerance)
            if ranking.count == ranking.capacity:
                floor = max(floor, ranking.candidates[ranking.count - 1].score + visit.tolerance)
                if floor >= visit.ceiling:
                    break
                if not window.is_sure:
                    cutoff = cutoff_for(visit, floor)
    return ranking.count == ranking.capacity or visit.floor == lowest_floor(visit)


cdef int settle(Hand* hand, const Visit* visit, Ranking* ranking) except -1 nogil:
    """Try each winning cut again alone, so that no bit of its score depends on how it was found."""
    cdef Candidate again
    cdef Candidate* candidate
    cdef Py_ssize_t i
    cdef Window window
    cdef bint is_vote = visit.targets.measure == AGREEMENT
    if is_vote and not hand.rows.weights or visit.targets.labels and not visit.targets.masses:
        return 0  # counts add up exactly
    if hand.problem.criterion == ABSOLUTE_ERROR and not is_vote:
        return 0  # it has one way to search
    for i in range(ranking.count):
        candidate = ranking.candidates + i
        if not candidate.is_settled and (candidate.kind == CUT or candidate.kind == ORDERED):
            window = Window(0, candidate.n_below, candidate.n_below, True)
            search_segment(hand, visit, candidate.segment, window, lowest_floor(visit), &again)
            if again.score > -INFINITY and again.kind == candidate.kind:
                candidate[0] = again
    return 0


cdef int rank_segments(
    Hand* hand, Visit* visit, Py_ssize_t n, Py_ssize_t capacity, Ranking* ranking
) except -1 nogil:
    """Rank the best splits, or the best surrogates once the rows have voted."""
    cdef Py_ssize_t i
    ranking.candidates = <Candidate*>reserve(
        &hand.scratch.ranking, (capacity + 1) * sizeof(Candidate)
    )
    ranking.capacity = capacity
    visit.floor, visit.windows, visit.has_bounds = lowest_floor(visit), NULL, False
    if is_worth_screening(hand, visit, n - capacity) and prepare_screen(hand, visit):
        screen_segments(hand, visit, n, capacity)
    if not rank_windows(hand, visit, n, ranking):
        # Some rule forbids a favourite, but the estimates still hold as bounds.
        for i in range(n):
            visit.windows[i] = as_bound(visit.windows[i])
        visit.floor, visit.has_bounds = lowest_floor(visit), True
        rank_windows(hand, visit, n, ranking)
    return settle(hand, visit, ranking)


cdef int rank_splits(Hand* hand, Visit* visit, Ranking* ranking) except -1 nogil:
    """Search `max_features` random segments, then twice as many while none offers a split."""
    cdef const Problem* problem = hand.problem
    cdef Py_ssize_t n_drawn, n_wanted = problem.max_features
    cdef Py_ssize_t capacity = 1 + (problem.max_competitors if hand.rows.keeps_details else 0)
    cdef Deck deck
    if visit.pending.n_segments <= n_wanted:
        return rank_segments(hand, visit, visit.pending.n_segments, capacity, ranking)
    deck, ranking.count = Deck(ordered_cards(hand), visit.pending.n_segments, 0), 0
    while deck.n_dealt < deck.size and not ranking.count:
        n_drawn = draw_segments(hand, visit, &deck, n_wanted)
        rank_segments(hand, visit, n_drawn, capacity, ranking)
        n_wanted *= 2
    close_deck(&deck)
    visit.drawn = NULL
    return 0
