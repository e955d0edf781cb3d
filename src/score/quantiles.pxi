# The loops behind _model/distributions.py, which explains what they are for.

import numpy as np

from libc.stdint cimport int32_t
from libc.string cimport memcpy
from nodes cimport LEAF, Node
from table cimport data_of


def shares_below(
    const Py_ssize_t[::1] parents, const double[::1] per_weight, const double[::1] inherited,
    const Py_ssize_t[::1] leaves, const double[::1] weights,
    const Py_ssize_t[::1] nodes, const Py_ssize_t[::1] n_first, const Py_ssize_t[::1] order,
):
    """For each of `nodes`, how much of its distribution lies on the `n_first` rows.

    A node's distribution is `per_weight` times its own rows' weights, plus the share `inherited`
    of its parent's. `order` lists the questions by ascending `n_first`, so one pass answers all.
    """
    result = np.empty(nodes.shape[0])
    cdef double[::1] shares = result, passed = np.zeros(parents.shape[0])
    cdef Py_ssize_t i, node, row = 0
    cdef double share, rest
    with nogil:
        for i in range(order.shape[0]):
            while row < n_first[order[i]]:
                node = leaves[row]
                while node >= 0:
                    passed[node] += weights[row]
                    node = parents[node]
                row += 1
            node, share, rest = nodes[order[i]], 0, 1
            while node >= 0:
                share += rest * per_weight[node] * passed[node]
                rest *= inherited[node]
                node = parents[node]
            shares[order[i]] = share
    return result


cdef inline Py_ssize_t first_above(
    const double* values, Py_ssize_t first, Py_ssize_t last, double limit
) noexcept nogil:
    """In ascending `values`; or else `last`."""
    cdef Py_ssize_t middle
    while first < last:
        middle = first + (last - first) // 2
        if values[middle] > limit:
            last = middle
        else:
            first = middle + 1
    return first


def pick_rows(
    node_array, const int32_t[::1] rows, const int32_t[::1] starts, const double[::1] weights,
    Py_ssize_t min_size, double offset, int32_t[:, ::1] picks,
):
    """Fill each node's `picks` with rows evenly spaced by weight, from an `offset` below 1.

    They are its own rows, or if it is under `min_size`, its parent's picks. The root has a row.
    """
    cdef const Node* nodes = <Node*>data_of(node_array)
    cdef Py_ssize_t at, k, first, end, place, n_nodes = picks.shape[0], n_picks = picks.shape[1]
    cdef bint is_weighted = weights is not None
    cdef int32_t[::1] ends = np.empty(n_nodes, np.int32), parents = np.empty(n_nodes, np.int32)
    cdef double[::1] before = np.zeros(rows.shape[0] + 1 if is_weighted else 1)
    cdef double share
    with nogil:
        for at in range(before.shape[0] - 1):
            before[at + 1] = before[at] + weights[rows[at]]
        for at in range(n_nodes - 1, -1, -1):
            if nodes[at].left == LEAF:
                ends[at] = starts[at + 1]
            else:
                ends[at] = ends[nodes[at].right]
                parents[nodes[at].left] = parents[nodes[at].right] = at
        for at in range(n_nodes):
            first, end = starts[at], ends[at]
            if at and (nodes[at].n_rows < min_size or first == end):
                for k in range(n_picks):
                    picks[at, k] = picks[parents[at], k]
                continue
            for k in range(n_picks):
                share = (k + offset) / n_picks
                if is_weighted:
                    share = before[first] + share * (before[end] - before[first])
                    place = first_above(&before[1], first, end - 1, share)
                else:
                    place = min(first + <Py_ssize_t>(share * (end - first)), end - 1)
                picks[at, k] = rows[place]


def join_picks(const int32_t[:, :, ::1] found, Py_ssize_t start, Py_ssize_t n_rows):
    """For some rows, all trees' picks side by side, and the mean of the trees' values.

    `found` is trees × rows × a leaf's entries: two that hold its value as a double, then its picks.
    """
    cdef Py_ssize_t tree, row, k, n_trees = found.shape[0], n_picks = found.shape[2] - 2
    arrays = np.empty((n_rows, n_trees * n_picks), np.int32), np.zeros(n_rows)
    cdef int32_t[:, ::1] picks = arrays[0]
    cdef double[::1] means = arrays[1]
    cdef const int32_t* entries
    cdef double value
    with nogil:
        for tree in range(n_trees):
            for row in range(n_rows):
                entries = &found[tree, start + row, 0]
                memcpy(&value, entries, sizeof(double))
                means[row] += value
                if n_picks == 2:  # the usual number, in one move
                    memcpy(&picks[row, 2 * tree], entries + 2, 2 * sizeof(int32_t))
                    continue
                for k in range(n_picks):
                    picks[row, tree * n_picks + k] = entries[2 + k]
        for row in range(n_rows):
            means[row] /= n_trees
    return arrays
