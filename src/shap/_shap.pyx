# Exact path-dependent SHAP values of a tree.
#
# For a feature j on the path to a leaf, let z be the share of weight that its splits keep, and o be
# 1 if the row follows them all. The leaf gives feature i the credit
#
#     value × (o_i − z_i) × ∫₀¹ Π_{j≠i} (z_j + t (o_j − z_j)) dt,
#
# because that integral generates the Shapley weights. The integrand is a polynomial, so a few
# Gauss-Legendre points give it exactly. Products run down the tree and sums run back up, for a
# block of rows at a time: O(nodes × depth) a row.

import numpy as np

from libc.stdint cimport int32_t
from libc.string cimport memset
cimport numpy as cnp
from nodes cimport LEAF, LEFT, RIGHT, Node, Split, route
from table cimport Table, data_of, open_table

cnp.import_array()

cdef enum:
    MAX_BLOCK = 32
    MAX_BLOCK_DOUBLES = 1 << 22


cdef struct PathNode:
    # A node on the current path, and the edge that leads to it. Each array's last axis is the rows.
    int32_t node
    int32_t feature
    int32_t earlier  # the depth of this feature's previous edge, or 0 (the root) if there is none
    double kept  # z, over this edge and the earlier edges that split on its feature
    double* follows  # o, likewise
    double* sides  # where the node sends each row
    double* products  # for each point
    double* sums  # for each value and point: Σ value × product over the leaves below


cdef struct ShapState:
    const Node* nodes
    const Split* splits
    const int32_t* levels
    const double* values
    Py_ssize_t n_values
    const double* points
    const double* weights
    Py_ssize_t n_points
    const Table* table
    Py_ssize_t start
    Py_ssize_t n_rows
    PathNode* path
    int32_t* latest  # each feature's deepest edge on the path, or 0
    double* result


def count_path_features(const Node[::1] nodes, splits, Py_ssize_t n_features):
    """The most distinct features on any path. The nodes are in preorder."""
    cdef const Split* primaries = <Split*>data_of(splits)
    cdef int32_t[::1] uses = np.zeros(n_features, np.int32)
    cdef int32_t[::1] path = np.zeros(nodes.shape[0], np.int32)
    cdef Py_ssize_t i, depth = 0, count = 0, most = 0
    for i in range(nodes.shape[0]):
        while depth > nodes[i].depth:
            depth -= 1
            uses[path[depth]] -= 1
            count -= uses[path[depth]] == 0
        if nodes[i].left != LEAF:
            path[depth] = primaries[nodes[i].first_split].feature
            count += uses[path[depth]] == 0
            uses[path[depth]] += 1
            most = max(most, count)
            depth += 1
    return most


cdef inline double factor(double kept, double t) noexcept nogil:
    """z + t (o − z), for a row that follows."""
    return kept + t * (1 - kept)


cdef void step_down(ShapState* state, PathNode* here) noexcept nogil:
    """Multiply the edge's factor into the products, in place of its feature's earlier factor."""
    cdef const PathNode* parent = here - 1
    cdef const Node* above = state.nodes + parent.node
    cdef double share = state.nodes[here.node].weight / above.weight if above.weight > 0 else 0
    cdef double t, before, stays, leaves, side = LEFT if above.left == here.node else RIGHT
    cdef Py_ssize_t row, point, n = state.n_rows
    cdef const double* followed
    cdef const double* old
    cdef double* new
    cdef double* follows = here.follows
    here.feature = state.splits[above.first_split].feature
    here.earlier = state.latest[here.feature]
    state.latest[here.feature] = here - state.path
    before, followed = state.path[here.earlier].kept, state.path[here.earlier].follows
    here.kept = before * share
    for row in range(n):
        follows[row] = followed[row] * (1 - (parent.sides[row] - side) * (parent.sides[row] - side))
    for point in range(state.n_points):
        t, old, new = state.points[point], parent.products + point * n, here.products + point * n
        stays = factor(here.kept, t) / factor(before, t)
        leaves = here.kept * (1 - t) / factor(before, t)
        for row in range(n):
            new[row] = old[row] * (
                follows[row] * stays + (followed[row] - follows[row]) * leaves
                + (1 - followed[row]) * share
            )


cdef void arrive(ShapState* state, PathNode* here) noexcept nogil:
    cdef const Node* node = state.nodes + here.node
    cdef Py_ssize_t i, k, size = state.n_points * state.n_rows
    cdef double value
    cdef double* sums
    if node.left != LEAF:
        memset(here.sums, 0, state.n_values * size * sizeof(double))
        for i in range(state.n_rows):
            here.sides[i] = route(node, state.splits, state.levels, state.table, state.start + i)
        return
    for k in range(state.n_values):
        # A constant changes no credit, so subtracting the root's value only saves precision.
        value = state.values[here.node * state.n_values + k] - state.values[k]
        sums = here.sums + k * size
        for i in range(size):
            sums[i] = value * here.products[i]


cdef void step_up(ShapState* state, const PathNode* here) noexcept nogil:
    """Leave a finished subtree: add its sums to its parent's, and credit the edge's feature.

    An earlier edge on the same feature will also credit these leaves, so that much is taken off.
    """
    cdef const double* followed = state.path[here.earlier].follows
    cdef const double* follows = here.follows
    cdef const double* sums
    cdef double* totals
    cdef double[MAX_BLOCK] credits
    cdef double t, earlier, stays, leaves, before = state.path[here.earlier].kept
    cdef Py_ssize_t k, row, point, n = state.n_rows
    cdef Py_ssize_t stride = state.table.n_features * state.n_values
    for k in range(state.n_values):
        memset(credits, 0, n * sizeof(double))
        for point in range(state.n_points):
            t = state.points[point]
            earlier = (1 - before) / factor(before, t)
            stays = state.weights[point] * ((1 - here.kept) / factor(here.kept, t) - earlier)
            leaves = state.weights[point] * (-1 / (1 - t) - earlier)
            sums = here.sums + (k * state.n_points + point) * n
            totals = (here - 1).sums + (k * state.n_points + point) * n
            for row in range(n):
                credits[row] += sums[row] * (
                    follows[row] * stays + (followed[row] - follows[row]) * leaves
                )
                totals[row] += sums[row]
        totals = state.result + state.start * stride + here.feature * state.n_values + k
        for row in range(n):
            totals[row * stride] += credits[row]
    state.latest[here.feature] = here.earlier


cdef void explain_block(ShapState* state, Py_ssize_t n_nodes) noexcept nogil:
    cdef Py_ssize_t node, depth = 0
    arrive(state, state.path)
    for node in range(1, n_nodes + 1):
        while depth >= (state.nodes[node].depth if node < n_nodes else 1):
            step_up(state, state.path + depth)
            depth -= 1
        if node < n_nodes:
            depth += 1
            state.path[depth].node = node
            step_down(state, state.path + depth)
            arrive(state, state.path + depth)


def add_shap_values(
    tree, const double[::1] points, const double[::1] weights, encoded, double[:, :, ::1] result,
    Py_ssize_t start, Py_ssize_t end,
):
    """Add to `result` (rows × features × values) for the table's rows from `start` to `end`.

    `points` and `weights` integrate over [0, 1].
    """
    cdef Table table
    cdef ShapState state
    cdef PathNode* here
    cdef Py_ssize_t i, max_path = tree.depth + 1, n_nodes = len(tree.nodes)
    cdef Py_ssize_t n_points = points.shape[0], n_values = result.shape[2]
    cdef Py_ssize_t per_row = 2 + n_points * (1 + n_values)
    cdef Py_ssize_t block = max(min(MAX_BLOCK_DOUBLES // (max_path * per_row), MAX_BLOCK), 1)
    _table_memory = open_table(&table, encoded, True)
    block = min(block, end - start)
    path, latest = np.zeros(max_path * sizeof(PathNode), np.uint8), np.zeros(table.n_features, "i4")
    numbers = np.ones(max_path * per_row * block)
    state = ShapState(
        nodes=<Node*>data_of(tree.nodes), splits=<Split*>data_of(tree.splits),
        levels=<int32_t*>data_of(tree.levels), values=<double*>data_of(tree.values),
        n_values=n_values, points=&points[0], weights=&weights[0], n_points=n_points, table=&table,
        start=start, n_rows=0, path=<PathNode*>data_of(path), latest=<int32_t*>data_of(latest),
        result=&result[0, 0, 0],
    )
    for i in range(max_path):
        here = state.path + i
        here.kept, here.follows = 1, <double*>data_of(numbers) + i * per_row * block
        here.sides = here.follows + block
        here.products = here.sides + block
        here.sums = here.products + n_points * block
    with nogil:
        while state.start < end:
            state.n_rows = min(block, end - state.start)
            explain_block(&state, n_nodes)
            state.start += block
