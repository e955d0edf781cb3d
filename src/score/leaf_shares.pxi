# The loops over a `LeafShares`, which _model/leaf_shares.py explains.

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint16_t
from nodes cimport LEAF, Node
from table cimport data_of

cdef enum:
    CELLS_AT_ONCE = 64


cdef struct Shares:
    Py_ssize_t n_classes
    const double* root
    const double* scales
    const Py_ssize_t* starts
    const uint16_t* classes
    const double* listed


cdef Shares open_shares(shares) except *:
    return Shares(
        n_classes=len(shares.root), root=<double*>data_of(shares.root),
        scales=<double*>data_of(shares.scales), starts=<Py_ssize_t*>data_of(shares.starts),
        classes=<uint16_t*>data_of(shares.classes), listed=<double*>data_of(shares.listed),
    )


cdef void add_shares(const Shares* shares, Py_ssize_t leaf, double* sums) noexcept nogil:
    """Each class gets one addition, so the sums have the same bits as those of full rows."""
    cdef double[CELLS_AT_ONCE] kept
    cdef double scale = shares.scales[leaf]
    cdef const double* root = shares.root
    cdef Py_ssize_t i, k, n, end, start = 0
    cdef Py_ssize_t first = shares.starts[leaf], last = shares.starts[leaf + 1]
    while start < shares.n_classes:
        n = min(last - first, <Py_ssize_t>CELLS_AT_ONCE)
        end = shares.classes[first + n] if first + n < last else shares.n_classes
        for i in range(n):
            kept[i] = sums[shares.classes[first + i]] + shares.listed[first + i]
        for k in range(start, end if scale else start):
            sums[k] += min(scale * root[k], 1.0)
        for i in range(n):
            sums[shares.classes[first + i]] = kept[i]
        first, start = first + n, end


def expand_shares(leaf_shares, node_array):
    """A full row for each node. Children must come after their parents."""
    cdef Shares shares = open_shares(leaf_shares)
    cdef const Node* nodes = <Node*>data_of(node_array)
    cdef Py_ssize_t at, k, width = shares.n_classes, n_nodes = len(node_array)
    result = np.zeros((n_nodes, width))
    cdef double* values = <double*>data_of(result)
    cdef const double* left
    cdef const double* right
    cdef double a, b, total
    with nogil:
        for at in range(n_nodes - 1, -1, -1):
            if nodes[at].left == LEAF:
                add_shares(&shares, at, values + at * width)
                continue
            left, right = values + nodes[at].left * width, values + nodes[at].right * width
            a, b = nodes[nodes[at].left].weight, nodes[nodes[at].right].weight
            total = a + b
            a, b = (a / total, b / total) if 0 < total < INFINITY else (0.5, 0.5)
            for k in range(width):
                values[at * width + k] = a * left[k] + b * right[k] if at else shares.root[k]
    return result


cdef double nth_highest(
    const double* keys, Py_ssize_t n_keys, Py_ssize_t n, double* heap
) noexcept nogil:
    """`heap` is left with the `n` highest."""
    cdef Py_ssize_t k, at, child
    for k in range(n + 1):
        heap[k] = -INFINITY if k < n else INFINITY
    for k in range(n_keys):
        if keys[k] > heap[0]:
            at, child = 0, 1
            while child < n:
                child += heap[child + 1] < heap[child]
                if keys[k] <= heap[child]:
                    break
                heap[at], at, child = heap[child], child, 2 * child + 1
            heap[at] = keys[k]
    return heap[0]


cdef double choose_classes(
    const double* row, const double* root, Py_ssize_t width, Py_ssize_t n, double* scratch,
    uint16_t* classes,
) noexcept nogil:
    """List the `n` classes that most exceed a multiple of the root's, and scale the others."""
    cdef double* excess = scratch
    cdef double* heap = scratch + width
    cdef double lowest, ratio = INFINITY, rest = 0, rest_of_root = 0
    cdef Py_ssize_t k, n_ties = 0
    for k in range(width):
        if row[k] < ratio * root[k]:
            ratio = row[k] / root[k]
    for k in range(width):
        excess[k] = row[k] - ratio * root[k]
    lowest = nth_highest(excess, width, n, heap)
    for k in range(n):
        n_ties += heap[k] == lowest
    for k in range(width):
        if excess[k] > lowest or excess[k] == lowest and n_ties:
            n_ties -= excess[k] == lowest
            classes[0] = k
            classes += 1
        else:
            rest += row[k]
            rest_of_root += root[k]
    return rest / rest_of_root if rest > 0 and rest_of_root > 0 else 0


def list_shares(
    const double[:, ::1] values, const Py_ssize_t[::1] rows, const Py_ssize_t[::1] room
):
    """The `scales`, `starts` and `classes` of these rows of `values`, whose first is the root's.

    A row lists every class that it holds, or as many as it has `room` for.
    """
    cdef Py_ssize_t at, k, n, first, width = values.shape[1]
    arrays = np.zeros(len(rows)), np.zeros(len(rows) + 1, np.intp)
    class_array = np.empty(np.sum(room) + 1, np.uint16)
    cdef double[::1] scales = arrays[0], scratch = np.empty(2 * width + 1)
    cdef Py_ssize_t[::1] starts = arrays[1]
    cdef uint16_t* classes = <uint16_t*>data_of(class_array)
    cdef const double* row
    with nogil:
        for at in range(rows.shape[0]):
            row, first, n = &values[rows[at], 0], starts[at], 0
            for k in range(width if room[at] else 0):
                if row[k]:
                    classes[first + n] = k
                    n += 1
                    if n > room[at]:
                        break
            if n > room[at]:
                n = room[at]
                scales[at] = choose_classes(
                    row, &values[0, 0], width, n, &scratch[0], classes + first
                )
            starts[at + 1] = first + n
    return *arrays, class_array[:starts[rows.shape[0]]].copy()
