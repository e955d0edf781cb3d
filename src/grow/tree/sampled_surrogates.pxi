# Surrogates from a few of a node's rows, for a column that had no missing value in training.
#
# A forest cannot afford a full search at every split for values that may never be missing. It
# makes a rough one at its larger nodes, where a wrong side costs most, and the trees' errors
# average out.

from libc.stdint cimport int32_t, uint8_t
from nodes cimport LEFT, RIGHT

cdef enum:
    N_SAMPLED = 1 << FEW_BITS
    MAX_SAMPLED_SURROGATES = 3
    MAX_SAMPLED = 64  # nodes, side by side
    FEW_FEATURES = 16
    SAMPLE_COST = 150

#: With so few rows, some column of noise often agrees a little.
cdef double MIN_SAMPLED_ADJUSTED = 0.3


cdef struct SampledRows:
    int32_t[N_SAMPLED] ids
    double[N_SAMPLED + PADDING] weights
    uint8_t[N_SAMPLED + PADDING] sides


cdef Py_ssize_t affordable_sample_size(
    const Problem* problem, const Segment* segments, Py_ssize_t n_rows
) noexcept nogil:
    """The smallest node that takes a sample, if that is to add about a tenth to a tree's time.

    A sample costs the same for every column, and a tree pays for the columns that it searches.
    """
    cdef Py_ssize_t feature, size, n_features = problem.table.n_features
    cdef double n_searched = 0
    for feature in range(n_features):
        n_searched += <double>segments[feature].count / problem.table.n_rows
    n_searched = min(n_searched, problem.max_features)
    size = max(<Py_ssize_t>(SAMPLE_COST * n_features / (n_searched + 3)), n_rows // MAX_SAMPLED)
    # A small tree of few columns takes no time anyway, and needs its upper splits.
    return min(size, max(n_rows // 8, 8) if n_features <= FEW_FEATURES else n_rows)


cdef int record_sampled_surrogates(
    Worker* worker, ActiveNode* node, Py_ssize_t primary
) except -1 nogil:
    """Make a small node of evenly spaced rows, with lists of its own, and search that."""
    cdef SampleRows* all_rows = worker.rows
    cdef SampleRows rows = all_rows[0]
    cdef ActiveNode small = node[0]
    cdef SampledRows sample
    cdef Py_ssize_t i, slot, feature, n = min(node.pending.n_rows, <Py_ssize_t>N_SAMPLED)
    cdef Py_ssize_t n_features = worker.problem.table.n_features
    cdef Entry* entries
    small.side_weights[LEFT] = small.side_weights[RIGHT] = 0
    for i in range(n):
        slot = node.pending.start + (2 * i + 1) * node.pending.n_rows // (2 * n)
        sample.ids[i], sample.sides[i] = all_rows.ids[slot], all_rows.sides[slot]
        sample.weights[i] = weight_at(all_rows.weights, slot)
        small.side_weights[sample.sides[i]] += sample.weights[i]
    if not min(small.side_weights[LEFT], small.side_weights[RIGHT]):
        return 0
    rows.ids, rows.sides = &sample.ids[0], &sample.sides[0]
    rows.weights = &sample.weights[0]
    small.segments = <Segment*>reserve(
        &worker.scratch.sampled, n_features * (sizeof(Segment) + n * sizeof(Entry)) + PADDING
    )
    entries = <Entry*>(small.segments + n_features)
    small.pending.start, small.pending.n_rows, small.pending.n_segments = 0, n, 0
    small.primary, small.drawn, small.totals = -1, NULL, NULL
    worker.rows = &rows
    small.count = count_node(&rows, &small.pending)
    for feature in range(n_features):
        i = small.pending.n_segments
        small.segments[i] = Segment(entries + i * n, 0, feature)
        if feature != primary:
            small.pending.n_segments += sort_segment(worker, &small.pending, small.segments + i)
    if small.pending.n_segments:
        record_surrogates(worker, &small, MAX_SAMPLED_SURROGATES, MIN_SAMPLED_ADJUSTED)
        node.record.n_surrogates = small.record.n_surrogates
    worker.rows = all_rows
    return 0
