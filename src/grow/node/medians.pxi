# Absolute error, whose sums do not add up: a split needs the error of every prefix of a segment.
#
# A node's targets are sorted once. `amounts` then holds them in ascending order, less their median
# and one output after another, and `labels` holds each row's place in that order.

from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset
from nodes cimport TIE


cdef int describe_medians(Worker* worker, ActiveNode* node, double* values) except -1 nogil:
    cdef SampleRows* rows = worker.rows
    cdef Py_ssize_t n = node.pending.n_rows, start = node.pending.start
    cdef Py_ssize_t output, i = 0, n_outputs = worker.problem.n_outputs
    cdef double* y = <double*>reserve(&worker.scratch.spare, n * sizeof(double))
    cdef Entry* order = <Entry*>reserve(&worker.scratch.entries, n * sizeof(Entry))
    cdef double* ordered
    cdef double below, median, error, half = node.record.weight / 2
    for output in range(n_outputs):
        for i in range(n):
            y[i] = rows.y[(start + i) * n_outputs + output]
        sort_values(&worker.scratch.sort, y, order, n)
        below = 0
        for i in range(n):
            below += weight_at(rows.weights, start + slot_of(order[i]))
            if below >= half * (1 - TIE):
                break
        median = y[slot_of(order[i])]
        if below <= half * (1 + TIE):
            median = (median + y[slot_of(order[i + 1])]) / 2
        values[output] = clip(median, &node.pending)
        ordered = rows.amounts + start * n_outputs + output * n
        for i in range(n):
            ordered[i] = y[slot_of(order[i])] - median
            rows.labels[(start + slot_of(order[i])) * n_outputs + output] = i
            error = weight_at(rows.weights, start + i)
            node.record.impurity += error * fabs(y[i] - median)
            node.record.risk += error * fabs(y[i] - values[output])
        node.targets.centre = median
    return 0


cdef int scan_medians(
    Worker* worker, const ActiveNode* node, Search* search, const Entry* entries, Py_ssize_t n
) except -1 nogil:
    """Try every cut of a list that leaves no row out."""
    cdef double* up_to = <double*>reserve(&worker.scratch.spare, 4 * n * sizeof(double))
    cdef double* down_to = up_to + n
    cdef double* left_medians = down_to + n
    cdef double* right_medians = left_medians + n
    cdef double gain, left_weight = 0, weight = 0, centre = node.targets.centre
    cdef Py_ssize_t i, output, n_outputs = worker.problem.n_outputs, size = node.pending.n_rows
    cdef Prefixes prefixes
    memset(up_to, 0, 2 * n * sizeof(double))
    for output in range(n_outputs):
        prefixes = Prefixes(
            entries=entries, n=n, direction=1, places=worker.rows.labels + output,
            n_outputs=n_outputs, weights=worker.rows.weights, size=size, errors=up_to,
            ordered=worker.rows.amounts + node.pending.start * n_outputs + output * size,
            medians=left_medians,
        )
        add_running_errors(&prefixes, &worker.scratch.blocks, &worker.interrupt)
        prefixes.entries, prefixes.direction = entries + n - 1, -1
        prefixes.errors, prefixes.medians = down_to + n - 1, right_medians + n - 1
        add_running_errors(&prefixes, &worker.scratch.blocks, &worker.interrupt)
    for i in range(n):
        weight += weight_at(worker.rows.weights, slot_of(entries[i]))
    for i in range(1, search.max_below + 1):
        left_weight += weight_at(worker.rows.weights, slot_of(entries[i - 1]))
        if i < search.min_below or rank_of(entries[i - 1]) == rank_of(entries[i]):
            continue
        gain = up_to[n - 1] - up_to[i - 1] - down_to[i]
        if gain > search.floor and is_heavy_enough(search, left_weight, weight):
            accept(search, gain, i, centre + left_medians[i - 1], centre + right_medians[i])
    return 0


cdef const Entry* with_zeros(
    Worker* worker, const ActiveNode* node, const Layout* layout
) except NULL nogil:
    """A segment's entries with its implied zeros written out."""
    cdef Py_ssize_t i, n = node.pending.n_rows, start = node.pending.start
    cdef Py_ssize_t end = layout.n_negative, count = n - layout.n_zeros
    cdef Entry* entries
    cdef char* is_listed
    if not layout.n_zeros:
        return layout.entries
    entries = <Entry*>reserve(&worker.scratch.entries, n * (sizeof(Entry) + 1))
    is_listed = <char*>(entries + n)
    memset(is_listed, 0, n)
    for i in range(count):
        is_listed[slot_of(layout.entries[i]) - start] = True
    memcpy(entries, layout.entries, end * sizeof(Entry))
    memcpy(entries + end + layout.n_zeros, layout.entries + end, (count - end) * sizeof(Entry))
    for i in range(n):
        if not is_listed[i]:
            entries[end] = make_entry(POSITIVE_RANK - 1, start + i)
            end += 1
    return entries


cdef int scan_median_subsets(
    Worker* worker, const ActiveNode* node, Search* search, const Layout* layout, Levels* levels
) except -1 nogil:
    """Try each prefix of the levels, sorted by their median of the first output."""
    cdef const SampleRows* rows = worker.rows
    cdef Py_ssize_t i, j, level, place, end = 0, n = node.pending.n_rows
    cdef Py_ssize_t n_outputs = worker.problem.n_outputs
    cdef Entry* entries = <Entry*>reserve(&worker.scratch.entries, n * sizeof(Entry))
    cdef double* remaining
    cdef Layout reordered = layout[0]
    memset(entries, 0xFF, n * sizeof(Entry))
    for level in range(levels.count):
        level_sums(levels, level)[0] /= 2
        for i in range(levels.starts[level], levels.starts[level + 1]):
            place = rows.labels[slot_of(layout.entries[i]) * n_outputs]
            entries[place] = make_entry(<int32_t>level, slot_of(layout.entries[i]))
    for place in range(n):
        if rank_of(entries[place]) != MISSING_RANK:
            remaining = level_sums(levels, rank_of(entries[place]))
            if remaining[0] > 0:
                remaining[0] -= (1 + TIE) * weight_at(rows.weights, slot_of(entries[place]))
                levels.keys[rank_of(entries[place])] = (
                    rows.amounts[node.pending.start * n_outputs + place]
                )
    order_levels(levels)
    for j in range(levels.count):
        level = slot_of(levels.order[j])
        memcpy(
            entries + end, layout.entries + levels.starts[level],
            level_rows(levels, level) * sizeof(Entry),
        )
        end += level_rows(levels, level)
    reordered.entries = entries
    keep_leaves_large(worker, node, &reordered, search)
    scan_medians(worker, node, search, entries, end)
    take_prefix(levels, search.best.n_below)
    return 0
