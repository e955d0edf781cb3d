# Partial dependence: the sum of all rows' values when one feature is set to each value of a grid.
#
# Every pair of a row and a grid point reaches one leaf, but the pairs go down the tree together. A
# split on the feature parts the points and keeps the rows, and any other split parts the rows.

import numpy as np

from hints cimport isnan
from libc.stdint cimport int32_t
from libc.string cimport memcpy
from nodes cimport CUT, LEAF, LEFT, NO_SIDE, RIGHT, Node, Split, route, side_of
from table cimport Column, Table, column_of, column_value, data_of, open_table, value_at


cdef struct Members:
    # Some rows, or some points. Those of waiting pairs are apart or nested, so they may be
    # reordered in place.
    int32_t* first
    Py_ssize_t count


cdef struct Pairs:
    int32_t node
    int32_t n_asked  # the node's splits that gave these pairs no side
    Members rows
    Members points


cdef struct DependenceState:
    const Node* nodes
    const Split* splits
    const int32_t* levels
    const double* values
    Py_ssize_t n_values
    const Table* table
    const double* weights
    int32_t feature
    const Table* grid
    int32_t* spare  # room for any members, twice over
    Pairs* waiting  # the top of a stack
    double* sums


cdef inline bint asks_about(const DependenceState* state, const Node* node) noexcept nogil:
    cdef int i
    for i in range(node.n_surrogates + 1):
        if state.splits[node.first_split + i].feature == state.feature:
            return True
    return False


cdef inline int side_in_turn(
    const DependenceState* state, const Node* node, int n_asked, double x
) noexcept nogil:
    """One step of `route`. NO_SIDE passes the question on to the next surrogate."""
    cdef int side = side_of(state.splits + node.first_split + n_asked, state.levels, x)
    if side == NO_SIDE and (n_asked == node.n_surrogates or n_asked == 0 and not isnan(x)):
        return node.heavier
    return side


cdef inline Members part_at_cut(
    Column column, double cut, Members members, int32_t* spare, Py_ssize_t* n_left
) noexcept nogil:
    """The usual case, with no branch on the side. Returns the members that lack the value."""
    cdef int32_t* gaps = spare + members.count
    cdef Py_ssize_t i, n_below = 0, n_gaps = 0
    cdef int32_t member
    cdef double x
    for i in range(members.count):
        member = members.first[i]
        x = column_value(column, member)
        members.first[n_below] = spare[i - n_below - n_gaps] = gaps[n_gaps] = member
        n_below += x < cut
        n_gaps += isnan(x) != 0
    n_left[0] = n_below
    return Members(gaps, n_gaps)


cdef void part_members(
    const DependenceState* state, const Node* node, int n_asked, const Table* table,
    Members members, Members* parts,
) noexcept nogil:
    """Reorder the members by their side, and give the part that has each."""
    cdef const Split* split = state.splits + node.first_split + n_asked
    cdef int32_t* spare = state.spare
    cdef Py_ssize_t i, n_left = 0, n_right, n_rest = 0
    cdef Members undone = members
    cdef int32_t member
    cdef int side
    if split.kind == CUT and not split.flipped and not table.indptr:
        undone = part_at_cut(column_of(table, split.feature), split.cut, members, spare, &n_left)
    n_right = members.count - undone.count - n_left
    for i in range(undone.count):
        member = undone.first[i]
        side = side_in_turn(state, node, n_asked, value_at(table, member, split.feature))
        # Rows stay together where they can, since each part goes down on its own.
        if side == NO_SIDE and not asks_about(state, node):
            side = route(node, state.splits, state.levels, table, member)
        if side == NO_SIDE:
            n_rest += 1
            spare[members.count - n_rest] = member
        else:
            members.first[n_left] = spare[n_right] = member
            n_left += 1 - side
            n_right += side
    parts[LEFT] = Members(members.first, n_left)
    parts[RIGHT] = Members(members.first + n_left, n_right)
    parts[NO_SIDE] = Members(members.first + n_left + n_right, n_rest)
    memcpy(parts[RIGHT].first, spare, n_right * sizeof(int32_t))
    memcpy(parts[NO_SIDE].first, spare + members.count - n_rest, n_rest * sizeof(int32_t))


cdef void ask_next_split(DependenceState* state, Pairs pairs) noexcept nogil:
    cdef const Node* node = state.nodes + pairs.node
    cdef bint parts_points = state.splits[node.first_split + pairs.n_asked].feature == state.feature
    cdef Members[3] parts
    cdef int side
    if parts_points:
        part_members(state, node, pairs.n_asked, state.grid, pairs.points, parts)
    else:
        part_members(state, node, pairs.n_asked, state.table, pairs.rows, parts)
    for side in range(NO_SIDE, LEFT - 1, -1):
        if parts[side].count:
            state.waiting[0] = pairs
            if side == NO_SIDE:
                state.waiting.n_asked += 1
            else:
                state.waiting.node = node.left if side == LEFT else node.right
                state.waiting.n_asked = 0
            if parts_points:
                state.waiting.points = parts[side]
            else:
                state.waiting.rows = parts[side]
            state.waiting += 1


cdef void add_leaf_pairs(const DependenceState* state, Pairs pairs) noexcept nogil:
    cdef const double* values = state.values + pairs.node * state.n_values
    cdef double weight = 0 if state.weights else pairs.rows.count
    cdef Py_ssize_t i, k
    for i in range(pairs.rows.count if state.weights else 0):
        weight += state.weights[pairs.rows.first[i]]
    for i in range(pairs.points.count):
        for k in range(state.n_values):
            state.sums[pairs.points.first[i] * state.n_values + k] += weight * values[k]


def sum_over_rows(
    tree, const double[:, ::1] values, encoded, int32_t[::1] rows, weights, int32_t feature, grid
):
    """For each point of `grid`, the weighted sum of `values` at the leaves that `rows` reach.

    `rows` is reordered. `weights` is None, or contiguous with one for each row of the table.
    """
    cdef Table table, grid_table
    _table_memory = open_table(&table, encoded, True)
    as_table = np.broadcast_to(grid[:, None], (len(grid), table.n_features))
    open_table(&grid_table, as_table, True)
    points = np.arange(len(grid), dtype=np.int32)
    spare = np.empty(2 * max(rows.shape[0], len(grid)), np.int32)
    # Each split that is asked on the way to a leaf leaves two parts waiting at most.
    stack = np.empty((2 * len(tree.splits) + 1) * sizeof(Pairs), np.uint8)
    sums = np.zeros((len(grid), values.shape[1]))
    cdef Pairs* bottom = <Pairs*>data_of(stack)
    cdef DependenceState state = DependenceState(
        nodes=<Node*>data_of(tree.nodes), splits=<Split*>data_of(tree.splits),
        levels=<int32_t*>data_of(tree.levels), values=&values[0, 0], n_values=values.shape[1],
        table=&table, weights=<double*>data_of(weights), feature=feature, grid=&grid_table,
        spare=<int32_t*>data_of(spare), waiting=bottom + 1, sums=<double*>data_of(sums),
    )
    bottom[0] = Pairs(
        0, 0, Members(&rows[0], rows.shape[0]), Members(<int32_t*>data_of(points), len(grid))
    )
    with nogil:
        while state.waiting > bottom:
            state.waiting -= 1
            if state.nodes[state.waiting.node].left == LEAF:
                add_leaf_pairs(&state, state.waiting[0])
            else:
                ask_next_split(&state, state.waiting[0])
    return sums
