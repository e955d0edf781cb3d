# Screens and searches a node's segments, and keeps a shortlist of the best splits.

from libc.math cimport INFINITY
from nodes cimport CUT, ORDERED


cdef struct Shortlist:
    Candidate* candidates  # the best first
    Py_ssize_t count
    Py_ssize_t capacity


cdef inline void divide_by_cost(Candidate* candidate, double cost) noexcept nogil:
    """A gain that is mere rounding counts as none, or it could beat a real one of high cost."""
    if candidate.score > candidate.margin:
        candidate.score, candidate.margin = candidate.score / cost, candidate.margin / cost
    elif candidate.score > -INFINITY:
        candidate.score = candidate.margin = 0


cdef int search_segment(
    Worker* worker, const ActiveNode* node, Py_ssize_t index, Window window, double floor,
    Candidate* best,
) except -1 nogil:
    if worker.serial != node.serial:
        worker.serial, worker.scratch.level_sets.size = node.serial, 0
    best.score, best.n_below, best.flipped = -INFINITY, 0, False
    best.left_value = best.right_value = 0
    best.segment, best.is_rescored = index, window.first == window.last
    best.margin = node.tolerance
    if node.feature_costs and floor > 0:
        floor *= cost_of(node, index)
    if node.totals:
        if node.targets.measure == AGREEMENT:
            find_binned_surrogate(worker, node, index, floor, best)
        elif not is_barred(worker.problem, &node.pending, index):
            find_binned_split(worker, node, index, floor, best)
    elif node.targets.measure == AGREEMENT:
        find_surrogate(worker, node, index, window, floor, best)
    else:
        find_split(worker, node, index, window, floor, best)
    if node.feature_costs:
        divide_by_cost(best, cost_of(node, index))
    return poll(
        &worker.interrupt, 64 if node.totals else node.segments[index].count + node.targets.width
    )


cdef inline double lowest_floor(const ActiveNode* node) noexcept nogil:
    """A split may gain nothing, but a surrogate must beat sending every row one way."""
    if node.targets.measure == AGREEMENT:
        return max(node.side_weights[0], node.side_weights[1]) + node.tolerance
    return -node.tolerance


cdef inline Window window_of(const ActiveNode* node, Py_ssize_t i) noexcept nogil:
    return node.windows[i] if node.windows else WHOLE_SEGMENT


cdef int run_part(
    Worker* worker, const ActiveNode* node, Py_ssize_t first, Py_ssize_t last
) except -1 nogil:
    cdef Py_ssize_t i
    cdef double cutoff
    if node.task == PARTITION:
        partition_segments(worker, node, first, last, ARENA_SIZE)
        return 0
    cutoff = cutoff_for(node, node.floor)
    for i in range(first, last):
        if node.task == SCREEN:
            screen_segment(worker, node, drawn_segment(node, i), cutoff, node.windows + i)
        elif window_of(node, i).top > cutoff:
            search_segment(
                worker, node, drawn_segment(node, i), window_of(node, i), node.floor,
                node.found + i,
            )
    return 0


cdef int run_task(Worker* worker, const ActiveNode* node, Py_ssize_t n) except -1 nogil:
    if not worker.team or not is_large(&node.pending):
        return run_part(worker, node, 0, n)
    with gil:
        (<object>worker.team)(n)
    return 0


cdef inline double score_to_beat(const Candidate* candidate) noexcept nogil:
    return candidate.score + candidate.margin


cdef inline double add_to_shortlist(
    Shortlist* shortlist, const Candidate* candidate
) noexcept nogil:
    """Returns the score that the next must beat. Ties go to the earlier, or the first drawn."""
    cdef Py_ssize_t place = shortlist.count
    while place and candidate.score > score_to_beat(shortlist.candidates + place - 1):
        shortlist.candidates[place] = shortlist.candidates[place - 1]
        place -= 1
    shortlist.candidates[place] = candidate[0]
    shortlist.count = min(shortlist.count + 1, shortlist.capacity)
    if shortlist.count < shortlist.capacity:
        return -INFINITY
    return score_to_beat(shortlist.candidates + shortlist.count - 1)


cdef int screen_segments(
    Worker* worker, ActiveNode* node, Py_ssize_t n, Py_ssize_t capacity
) except -1 nogil:
    cdef double* tops = <double*>reserve(
        &worker.scratch.windows, capacity * sizeof(double) + n * sizeof(Window)
    )
    node.windows = <Window*>(tops + capacity)
    if not is_large(&node.pending):
        return screen_together(worker, node, n, capacity, tops)
    node.task = SCREEN
    run_task(worker, node, n)
    raise_floor(node, n, capacity, tops)
    return 0


cdef inline Py_ssize_t highest_bound(const ActiveNode* node, Py_ssize_t n) noexcept nogil:
    """The segment with the highest estimate, if that is a mere bound; else -1."""
    cdef Py_ssize_t i, highest = 0
    cdef double top = -INFINITY
    for i in range(n):
        highest = i if node.windows[i].top > top else highest
        top = max(top, node.windows[i].top)
    return -1 if node.windows[highest].is_sure or top == INFINITY else highest


cdef inline bint falls_short(const ActiveNode* node, Py_ssize_t i, double score) noexcept nogil:
    """Whether a cut outside a window could beat the score. The window was set by gains alone."""
    cdef double cost = cost_of(node, drawn_segment(node, i))
    return score * cost < lower_bound(&node.screen, node.windows[i].top * cost)


cdef int search_windows(
    Worker* worker, ActiveNode* node, Py_ssize_t n, Shortlist* shortlist
) except -1 nogil:
    """Search the segments, and tell whether the result bears out the sure estimates."""
    cdef Candidate candidate, early
    cdef Window window
    cdef Py_ssize_t i, first = -1
    cdef double cutoff, floor = node.floor
    cdef bint is_searched = is_large(&node.pending)
    shortlist.count = 0
    if is_searched:
        node.task = SEARCH
        node.found = <Candidate*>reserve(&worker.scratch.found, n * sizeof(Candidate))
        run_task(worker, node, n)
    elif node.windows and shortlist.capacity == 1 and node.has_bounds:
        # The favourite goes out of turn and raises the floor, to where an earlier one can tie.
        first = highest_bound(node, n)
        if first >= 0:
            search_segment(worker, node, drawn_segment(node, first), WHOLE_SEGMENT, floor, &early)
            floor = max(floor, early.score - 2 * node.tolerance)
    cutoff = cutoff_for(node, floor)
    for i in range(n):
        window = window_of(node, i)
        if not window.top > cutoff:
            continue
        if is_searched or i == first:
            candidate = early if i == first else node.found[i]
        else:
            search_segment(worker, node, drawn_segment(node, i), window, floor, &candidate)
        if window.is_sure and falls_short(node, i, max(candidate.score, floor)):
            return False
        if candidate.score > -INFINITY:
            floor = max(floor, add_to_shortlist(shortlist, &candidate))
            if shortlist.count == shortlist.capacity:
                if floor >= node.ceiling:
                    break
                if not window.is_sure:
                    cutoff = cutoff_for(node, floor)
    return shortlist.count == shortlist.capacity or node.floor == lowest_floor(node)


cdef int rescore_in_fixed_order(
    Worker* worker, const ActiveNode* node, Shortlist* shortlist
) except -1 nogil:
    """Try each winning cut again alone, so that no bit of its score depends on how it was found."""
    cdef Candidate again
    cdef Candidate* candidate
    cdef Py_ssize_t i
    cdef Window window
    cdef bint is_vote = node.targets.measure == AGREEMENT
    if is_vote and not worker.rows.weights or node.targets.labels and not node.targets.masses:
        return 0  # counts add up exactly
    if worker.problem.summary == MEDIANS and not is_vote:
        return 0  # it has one way to search
    for i in range(shortlist.count):
        candidate = shortlist.candidates + i
        if not candidate.is_rescored and (candidate.kind == CUT or candidate.kind == ORDERED):
            window = Window(0, candidate.n_below, candidate.n_below, True)
            search_segment(worker, node, candidate.segment, window, lowest_floor(node), &again)
            if again.score > -INFINITY and again.kind == candidate.kind:
                candidate[0] = again
    return 0


cdef int search_histogram(
    Worker* worker, const ActiveNode* node, Py_ssize_t n, Shortlist* shortlist
) except -1 nogil:
    cdef Candidate candidate
    cdef Py_ssize_t i = -1
    cdef double floor = node.floor
    shortlist.count = 0
    while True:
        i = i + 1 if node.drawn else next_contender(node, i + 1, floor)
        if i == n:
            return 0
        search_segment(worker, node, drawn_segment(node, i), WHOLE_SEGMENT, floor, &candidate)
        if candidate.score > -INFINITY:
            floor = max(floor, add_to_shortlist(shortlist, &candidate))


cdef int shortlist_segments(
    Worker* worker, ActiveNode* node, Py_ssize_t n, Py_ssize_t capacity, Shortlist* shortlist
) except -1 nogil:
    """List the best splits, or the best surrogates once the rows have voted."""
    cdef Py_ssize_t i
    shortlist.candidates = <Candidate*>reserve(
        &worker.scratch.shortlist, (capacity + 1) * sizeof(Candidate)
    )
    shortlist.capacity = capacity
    node.floor, node.windows, node.has_bounds = lowest_floor(node), NULL, False
    node.feature_costs = worker.problem.feature_costs
    if node.targets.measure == AGREEMENT:
        node.feature_costs = NULL
    if node.totals:
        return search_histogram(worker, node, n, shortlist)
    if is_worth_screening(worker, node, n - capacity) and prepare_screen(worker, node):
        screen_segments(worker, node, n, capacity)
    if not search_windows(worker, node, n, shortlist):
        # Some rule forbids a favourite, but the estimates still hold as bounds.
        for i in range(n):
            node.windows[i] = as_bound(node.windows[i])
        node.floor, node.has_bounds = lowest_floor(node), True
        search_windows(worker, node, n, shortlist)
    return rescore_in_fixed_order(worker, node, shortlist)


cdef inline bint is_good_enough(const ActiveNode* node, const Shortlist* shortlist) noexcept nogil:
    """Any split is, unless a category may hold many classes apart.

    Its levels come off a few at a time, and splits on noise in between would scatter their rows.
    """
    return shortlist.count and shortlist.candidates[0].gain >= node.chance_gain


cdef int shortlist_splits(Worker* worker, ActiveNode* node, Shortlist* shortlist) except -1 nogil:
    """Search `max_features` random segments, then twice as many until one is good enough."""
    cdef const Problem* problem = worker.problem
    cdef Py_ssize_t n_drawn, n_wanted = problem.max_features
    cdef Py_ssize_t capacity = 1 + (problem.max_competitors if worker.rows.keeps_details else 0)
    cdef ColumnDraw draw
    cdef Py_ssize_t n_columns = node.pending.n_segments
    if node.totals and n_columns > n_wanted:
        n_columns = list_varying(worker, node)
    if n_columns <= n_wanted:
        return shortlist_segments(worker, node, node.pending.n_segments, capacity, shortlist)
    draw, shortlist.count = ColumnDraw(ordered_columns(worker), n_columns, 0), 0
    while draw.n_drawn < draw.size and not is_good_enough(node, shortlist):
        n_drawn = draw_segments(worker, node, &draw, n_wanted)
        shortlist_segments(worker, node, n_drawn, capacity, shortlist)
        n_wanted *= 2
    end_draw(&draw)
    node.drawn = NULL
    return 0
