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


cdef struct Level:
    # A node on the current path, and the edge that leads to it. Arrays end in the block's rows.
    int32_t node
    int32_t feature
    int32_t earlier  # the level of this feature's previous edge, or 0 (the root) if there is none
    double kept  # z, over this edge and the feature's earlier ones
    double* follows  # o, likewise
    double* sides  # where the node sends each row
    double* products  # for each point
    double* sums  # for each value and point: Σ value × product over the leaves below


cdef struct Walk:
    const Node* nodes
    const Split* splits
    const int32_t* level_sets
    const double* values
    Py_ssize_t n_values
    const double* points
    const double* weights
    Py_ssize_t n_points
    const Table* table
    Py_ssize_t start
    Py_ssize_t n_rows
    Level* levels
    int32_t* latest  # each feature's deepest level on the path, or 0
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


cdef void step_down(Walk* walk, Level* level) noexcept nogil:
    cdef const Level* parent = level - 1
    cdef const Node* above = walk.nodes + parent.node
    cdef double share = walk.nodes[level.node].weight / above.weight if above.weight > 0 else 0
    cdef double t, before, stays, leaves, side = LEFT if above.left == level.node else RIGHT
    cdef Py_ssize_t row, point, n = walk.n_rows
    cdef const double* followed
    cdef const double* old
    cdef double* new
    cdef double* follows = level.follows
    level.feature = walk.splits[above.first_split].feature
    level.earlier = walk.latest[level.feature]
    walk.latest[level.feature] = level - walk.levels
    before, followed = walk.levels[level.earlier].kept, walk.levels[level.earlier].follows
    level.kept = before * share
    for row in range(n):
        follows[row] = followed[row] * (1 - (parent.sides[row] - side) * (parent.sides[row] - side))
    for point in range(walk.n_points):
        t, old, new = walk.points[point], parent.products + point * n, level.products + point * n
        stays = factor(level.kept, t) / factor(before, t)
        leaves = level.kept * (1 - t) / factor(before, t)
        for row in range(n):
            new[row] = old[row] * (
                follows[row] * stays + (followed[row] - follows[row]) * leaves
                + (1 - followed[row]) * share
            )


cdef void arrive(Walk* walk, Level* level) noexcept nogil:
    cdef const Node* node = walk.nodes + level.node
    cdef Py_ssize_t i, k, size = walk.n_points * walk.n_rows
    cdef double value
    cdef double* sums
    if node.left != LEAF:
        memset(level.sums, 0, walk.n_values * size * sizeof(double))
        for i in range(walk.n_rows):
            level.sides[i] = route(node, walk.splits, walk.level_sets, walk.table, walk.start + i)
        return
    for k in range(walk.n_values):
        # Credit ignores a constant, and leaving it out spares cancellation.
        value = walk.values[level.node * walk.n_values + k] - walk.values[k]
        sums = level.sums + k * size
        for i in range(size):
            sums[i] = value * level.products[i]


cdef void step_up(Walk* walk, const Level* level) noexcept nogil:
    """Credit the edge's feature, less what its previous edge will credit for these leaves."""
    cdef const double* followed = walk.levels[level.earlier].follows
    cdef const double* follows = level.follows
    cdef const double* sums
    cdef double* totals
    cdef double[MAX_BLOCK] credits
    cdef double t, earlier, stays, leaves, before = walk.levels[level.earlier].kept
    cdef Py_ssize_t k, row, point, n = walk.n_rows, stride = walk.table.n_features * walk.n_values
    for k in range(walk.n_values):
        memset(credits, 0, n * sizeof(double))
        for point in range(walk.n_points):
            t = walk.points[point]
            earlier = (1 - before) / factor(before, t)
            stays = walk.weights[point] * ((1 - level.kept) / factor(level.kept, t) - earlier)
            leaves = walk.weights[point] * (-1 / (1 - t) - earlier)
            sums = level.sums + (k * walk.n_points + point) * n
            totals = (level - 1).sums + (k * walk.n_points + point) * n
            for row in range(n):
                credits[row] += sums[row] * (
                    follows[row] * stays + (followed[row] - follows[row]) * leaves
                )
                totals[row] += sums[row]
        totals = walk.result + walk.start * stride + level.feature * walk.n_values + k
        for row in range(n):
            totals[row * stride] += credits[row]
    walk.latest[level.feature] = level.earlier


cdef void explain_block(Walk* walk, Py_ssize_t n_nodes) noexcept nogil:
    cdef Py_ssize_t node, depth = 0
    arrive(walk, walk.levels)
    for node in range(1, n_nodes + 1):
        while depth >= (walk.nodes[node].depth if node < n_nodes else 1):
            step_up(walk, walk.levels + depth)
            depth -= 1
        if node < n_nodes:
            depth += 1
            walk.levels[depth].node = node
            step_down(walk, walk.levels + depth)
            arrive(walk, walk.levels + depth)


def add_shap_values(
    tree, const double[::1] points, const double[::1] weights, encoded, double[:, :, ::1] result,
    Py_ssize_t start, Py_ssize_t end,
):
    """Add to `result` (rows × features × values) for the table's rows from `start` to `end`.

    `points` and `weights` integrate over [0, 1].
    """
    cdef Table table
    cdef Walk walk
    cdef Level* level
    cdef Py_ssize_t i, n_levels = tree.depth + 1, n_nodes = len(tree.nodes)
    cdef Py_ssize_t n_points = points.shape[0], n_values = result.shape[2]
    cdef Py_ssize_t per_row = 2 + n_points * (1 + n_values)
    cdef Py_ssize_t block = max(min(MAX_BLOCK_DOUBLES // (n_levels * per_row), MAX_BLOCK), 1)
    _table_memory = open_table(&table, encoded, True)
    block = min(block, end - start)
    levels, latest = np.zeros(n_levels * sizeof(Level), np.uint8), np.zeros(table.n_features, "i4")
    numbers = np.ones(n_levels * per_row * block)
    walk = Walk(
        nodes=<Node*>data_of(tree.nodes), splits=<Split*>data_of(tree.splits),
        level_sets=<int32_t*>data_of(tree.levels), values=<double*>data_of(tree.values),
        n_values=n_values, points=&points[0], weights=&weights[0], n_points=n_points, table=&table,
        start=start, n_rows=0, levels=<Level*>data_of(levels), latest=<int32_t*>data_of(latest),
        result=&result[0, 0, 0],
    )
    for i in range(n_levels):
        level = walk.levels + i
        level.kept, level.follows = 1, <double*>data_of(numbers) + i * per_row * block
        level.sides = level.follows + block
        level.products = level.sides + block
        level.sums = level.products + n_points * block
    with nogil:
        while walk.start < end:
            walk.n_rows = min(block, end - walk.start)
            explain_block(&walk, n_nodes)
            walk.start += block
