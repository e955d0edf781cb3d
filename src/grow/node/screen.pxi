# Estimates all the splits of a node with vector code, so that the exact search need try only a few.
#
# Each segment gets a window around its best estimates. The screen knows no rule but the size of a
# leaf: if another one forbids a favourite, the estimates still serve as bounds.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from nodes cimport SUBSET
from screen cimport (
    MAX_SCREENED_CLASSES, Stretch, estimate_lists, estimate_subsets, narrow, room_for, take_away,
)

cdef int32_t[MAX_SCREENED_CLASSES + 2] NO_SUMS


cdef inline Window as_bound(Window window) noexcept nogil:
    return Window(window.top, WHOLE_SEGMENT.first, WHOLE_SEGMENT.last, False)


cdef inline void widen(
    const Screen* screen, Window* window, double top, Stretch stretch, Scale scale,
    Py_ssize_t n_before,
) noexcept nogil:
    """Take in the stretch's cuts that could be as good as `top`, the segment's best gain."""
    narrow(&stretch, lower_bound(screen, lower_bound(screen, top)) / scale.unit + scale.offset)
    if stretch.first <= stretch.last:
        window.first = min(window.first, n_before + stretch.first)
        window.last = max(window.last, n_before + stretch.last)


cdef inline void screen_stretch(
    const Screen* screen, Stretch stretch, const Entry* entries, Py_ssize_t n_before,
    Py_ssize_t n_usable, double cutoff, Window* window,
) noexcept nogil:
    """Screen the cut before each entry, or the one cut of a stretch without entries."""
    cdef Scale scale = screen.scale
    cdef float top
    stretch.first = max(screen.min_rows - n_before, 0)
    stretch.last = min(n_usable - screen.min_rows - n_before, max(stretch.n - 1, 0))
    if stretch.first > stretch.last:
        return
    if stretch.total != screen.total:
        scale = scale_for(screen, stretch.total)
    estimate_lists(&screen.rows, &stretch, &entries, 1, &top)
    window.top = max(window.top, (top - scale.offset) * scale.unit)
    if (top - scale.offset) * scale.unit > cutoff:
        widen(screen, window, window.top, stretch, scale, n_before)


cdef inline double bound_subsets(
    const ActiveNode* node, const Layout* layout, const int32_t* total
) noexcept nogil:
    cdef const Screen* screen = &node.screen
    cdef int32_t n_levels = 2
    cdef double gain
    if layout.n_stored < 2 * screen.min_rows:
        return -INFINITY
    gain = estimate_subsets(&screen.rows, layout.entries, layout.n_stored, &n_levels)
    if gain == INFINITY:
        return gain
    gain *= scale_for(screen, total).unit
    if node.level_charge and n_levels > 2:
        # The error goes by the gain, not by what the charge leaves. No gain means no charge.
        gain += 2 * (gain - lower_bound(screen, gain)) + screen.root_error * screen.root_error
        return max(gain - node.level_charge * (n_levels - 2), 0.0)
    return gain


cdef inline bint is_free(Worker* worker, const Segment* segment) noexcept nogil:
    """Whether its splits are cuts, in either direction."""
    cdef const Problem* problem = worker.problem
    return problem.kinds[segment.feature] != SUBSET and not (
        problem.monotonic and problem.monotonic[segment.feature]
    )


cdef inline int screen_gains(
    Worker* worker, const ActiveNode* node, Py_ssize_t index, double cutoff, Window* window
) except -1 nogil:
    """Find any segment's window. It stays empty unless an estimate is above `cutoff`."""
    cdef const Screen* screen = &node.screen
    cdef const Segment* segment = node.segments + index
    cdef Py_ssize_t n_rows = node.pending.n_rows
    cdef size_t size = (2 + screen.rows.n_classes) * sizeof(int32_t)
    cdef int32_t[MAX_SCREENED_CLASSES + 2] present, below
    cdef Layout layout = layout_of(segment, n_rows)
    cdef const Entry* above = layout.entries + layout.n_negative
    cdef Py_ssize_t k, n_above = layout.n_stored - layout.n_negative
    cdef Stretch stretch = Stretch(&NO_SUMS[0], &screen.total[0], NULL, n=0, first=0, last=0)
    cdef bint is_subset = worker.problem.kinds[segment.feature] == SUBSET
    window[0] = NO_CUTS
    if index == node.primary:
        return 0
    if is_subset and (screen.rows.measure != QUADRATIC or screen.rows.n_classes):
        window[0] = WHOLE_SEGMENT
        return 0
    stretch.gains = <float*>reserve(&worker.scratch.blocks, room_for(segment.count) * sizeof(float))
    if layout.n_missing:
        stretch.left = <int32_t*>memcpy(present, screen.total, size)
        take_away(&screen.rows, above + n_above, layout.n_missing, present)
        if worker.problem.splits_on_missing and screen.rows.measure != AGREEMENT:
            screen_stretch(screen, stretch, above, layout.n_present, n_rows, cutoff, window)
            window.first, window.last = NO_CUTS.first, NO_CUTS.last  # that split is always tried
        stretch.left, stretch.total = NO_SUMS, present
    if is_subset:
        window.top = max(window.top, bound_subsets(node, &layout, stretch.total))
        window[0] = as_bound(window[0])
        return 0
    if layout.n_negative >= screen.min_rows:
        stretch.n = layout.n_negative
        screen_stretch(screen, stretch, layout.entries, 0, layout.n_present, cutoff, window)
        memset(below, 0, size)
        take_away(&screen.rows, layout.entries, layout.n_negative, below)
        for k in range(2 + screen.rows.n_classes):
            below[k] = -below[k]
        stretch.left, stretch.n = below, 0
        screen_stretch(screen, stretch, above, layout.n_negative, layout.n_present, cutoff, window)
    if n_above >= screen.min_rows:
        stretch.n = n_above
        if layout.n_zeros:
            stretch.left = <int32_t*>memcpy(below, stretch.total, size)
            take_away(&screen.rows, above, n_above, below)
        screen_stretch(
            screen, stretch, above, layout.n_present - n_above, layout.n_present, cutoff, window
        )
    if not is_free(worker, segment):
        window[0] = as_bound(window[0])
    return poll(&worker.interrupt, segment.count)


cdef int screen_segment(
    Worker* worker, const ActiveNode* node, Py_ssize_t index, double cutoff, Window* window
) except -1 nogil:
    """As `screen_gains`, with `cutoff` and the window's top divided by the column's cost."""
    screen_gains(worker, node, index, cutoff * cost_of(node, index), window)
    if node.feature_costs:
        window.top /= cost_of(node, index)
    return 0


cdef inline double cutoff_for(const ActiveNode* node, double floor) noexcept nogil:
    """The estimate that a segment needs if it is to beat the floor."""
    return lower_bound(&node.screen, floor) if node.windows else -INFINITY


cdef inline Py_ssize_t drawn_segment(const ActiveNode* node, Py_ssize_t i) noexcept nogil:
    return node.drawn[i] if node.drawn else i


cdef inline void raise_floor(
    ActiveNode* node, Py_ssize_t n, Py_ssize_t capacity, double* tops
) noexcept nogil:
    """Raise it to what the last of `capacity` places in the shortlist should beat."""
    cdef Py_ssize_t i, place
    cdef double top
    for place in range(capacity):
        tops[place] = -INFINITY
    for i in range(n):
        top = node.windows[i].top if node.windows[i].is_sure else -INFINITY
        for place in range(capacity):
            tops[place], top = max(tops[place], top), min(tops[place], top)
    node.floor = max(node.floor, lower_bound(&node.screen, tops[capacity - 1]))


cdef int screen_together(
    Worker* worker, ActiveNode* node, Py_ssize_t n, Py_ssize_t capacity, double* tops
) except -1 nogil:
    """Screen a small node. Its full lists share one call, and only the best get a window."""
    cdef const Screen* screen = &node.screen
    cdef Py_ssize_t i, index, n_lists = 0, n_rows = node.pending.n_rows
    cdef Stretch stretch = Stretch(
        &NO_SUMS[0], &screen.total[0], NULL, n=n_rows, first=screen.min_rows,
        last=n_rows - screen.min_rows,
    )
    cdef Py_ssize_t room = room_for(stretch.last)
    cdef const Entry** lists = <const Entry**>reserve(
        &worker.scratch.estimates, n * (2 * sizeof(void*) + (1 + room) * sizeof(float))
    )
    cdef Window** windows = <Window**>(lists + n)
    cdef float* estimates = <float*>(windows + n)
    cdef const Segment* segment
    cdef double top, cutoff = cutoff_for(node, node.floor)
    for i in range(n):
        index = drawn_segment(node, i)
        segment = node.segments + index
        node.windows[i] = NO_CUTS
        if index != node.primary and is_full(segment, n_rows) and is_free(worker, segment):
            lists[n_lists], windows[n_lists] = segment.entries, node.windows + i
            n_lists += 1
        else:
            screen_segment(worker, node, index, cutoff, node.windows + i)
            node.has_bounds |= not node.windows[i].is_sure
            if capacity == 1 and node.windows[i].is_sure and node.windows[i].top > cutoff:
                cutoff = max(cutoff, lower_bound(screen, lower_bound(screen, node.windows[i].top)))
    stretch.gains = estimates + n
    estimate_lists(&screen.rows, &stretch, lists, n_lists, estimates)
    for i in range(n_lists):
        windows[i].top = (estimates[i] - screen.scale.offset) * screen.scale.unit
    for i in range(n_lists if node.feature_costs else 0):
        windows[i].top /= cost_of(node, drawn_segment(node, windows[i] - node.windows))
    raise_floor(node, n, capacity, tops)
    cutoff = cutoff_for(node, node.floor)
    for i in range(n_lists):
        if windows[i].top > cutoff:
            top = (estimates[i] - screen.scale.offset) * screen.scale.unit
            widen(screen, windows[i], top, stretch, screen.scale, 0)
        stretch.gains += room
    return poll(&worker.interrupt, n_lists * n_rows)
