# Pulls each node's values toward its ancestors' (after Agarwal et al. 2022).
#
# A child is its parent's shrunk value plus a share h / (h + strength) of the step between their
# plain values. For children of a and b observations, h = 4ab / (a + b). A value depends only on
# the nodes above it, so shrinking and pruning can be done in either order. Where rows
# have exposures, a node counts as the observations of average exposure that would make up its own.

from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t
from libc.string cimport memcpy
cimport numpy as cnp
from nodes cimport IS_MISSING, LEAF, Node, Split, output_size
from table cimport data_of


cdef struct PlainTree:
    # A grown tree, in the objective's units.
    const Node* nodes
    const Split* splits
    const int32_t* levels
    const double* values
    Py_ssize_t n_values
    const int32_t* output_starts
    bint has_classes
    const int8_t* monotonic  # or NULL
    const double* exposures  # by node, or NULL
    double per_size  # the observations in a unit of `size_of`


cdef PlainTree open_tree(tree, objective) except *:
    return PlainTree(
        nodes=<Node*>data_of(tree.nodes), splits=<Split*>data_of(tree.splits),
        levels=<int32_t*>data_of(tree.levels), values=<double*>data_of(tree.values),
        n_values=len(objective.output_starts),
        output_starts=<int32_t*>data_of(objective.output_starts),
        has_classes=objective.criterion.target == "classes",
        monotonic=<int8_t*>data_of(objective.monotonic), per_size=objective.per_size,
        exposures=<double*>data_of(None if objective.exposure is None else tree.exposures),
    )


cdef inline double size_of(const PlainTree* tree, Py_ssize_t node) noexcept nogil:
    return tree.exposures[node] if tree.exposures else tree.nodes[node].weight


cdef inline Py_ssize_t state_size(const PlainTree* tree) noexcept nogil:
    """A node's state is its shrunk values, then the bounds that monotonic constraints put on it."""
    return tree.n_values + 2


cdef inline void start_state(const PlainTree* tree, double* state) noexcept nogil:
    memcpy(state, tree.values, tree.n_values * sizeof(double))
    state[tree.n_values], state[tree.n_values + 1] = -INFINITY, INFINITY


cdef inline void shrink_child(
    const PlainTree* tree, Py_ssize_t at, Py_ssize_t child, double share, double strength,
    const double* parent, double* state,
) noexcept nogil:
    cdef Py_ssize_t k, end, start = 0, n = tree.n_values
    cdef const double* above = tree.values + at * n
    cdef const double* own = tree.values + child * n
    cdef double step, most, total, size = 4 * tree.per_size * size_of(tree, child)
    cdef double own_share = size / (size + strength)
    for k in range(n):
        # The step may not lead away from the child's own rows, nor all the way to them. So a
        # probability stays inside 0 to 1, and a rate above 0.
        step, most = share * (own[k] - above[k]), own_share * (own[k] - parent[k])
        step = min(max(step, min(most, 0.0)), max(most, 0.0))
        state[k] = parent[k] + step if strength else own[k]
    while tree.has_classes and n > 2 and strength and start < n:
        end, total = start + output_size(tree.output_starts, start, n), 0
        for k in range(start, end):
            total += state[k]
        total = 1 / total
        for k in range(start, end):
            state[k] *= total
        start = end


cdef void keep_monotonic(
    const PlainTree* tree, const Split* split, const double* parent, double* left, double* right
) noexcept nogil:
    """Bound the children's last value as growth did, so that the constraints still hold."""
    cdef Py_ssize_t last = tree.n_values - 1, low = last + 1, high = last + 2
    cdef int sign = 0 if split.kind == IS_MISSING else tree.monotonic[split.feature]
    cdef double middle
    left[last] = min(max(left[last], parent[low]), parent[high])
    right[last] = min(max(right[last], parent[low]), parent[high])
    middle = (left[last] + right[last]) / 2
    if sign * (right[last] - left[last]) < 0:
        left[last] = right[last] = middle
    left[low] = right[low] = parent[low]
    left[high] = right[high] = parent[high]
    if sign:
        left[high if sign > 0 else low] = right[low if sign > 0 else high] = middle
    if last:
        left[0], right[0] = 1 - left[1], 1 - right[1]


cdef inline void shrink_children(
    const PlainTree* tree, Py_ssize_t at, double strength, const double* parent, double* left,
    double* right,
) noexcept nogil:
    cdef const Node* node = tree.nodes + at
    cdef double a = size_of(tree, node.left), b = size_of(tree, node.right)
    cdef double size = 4 * tree.per_size * a * b
    cdef double share = size / (size + strength * (a + b)) if strength else 1
    shrink_child(tree, at, node.left, share, strength, parent, left)
    shrink_child(tree, at, node.right, share, strength, parent, right)
    if tree.monotonic and strength:
        keep_monotonic(tree, tree.splits + node.first_split, parent, left, right)


def shrink(grown, objective, double strength):
    """Shrink a grown tree's values in place."""
    cdef PlainTree tree = open_tree(grown, objective)
    cdef Py_ssize_t at, size = state_size(&tree), n_waiting = 1
    # Only the nodes that wait their turn have a state, and a split needs room for two more.
    cdef Py_ssize_t room = 3
    for at in range(len(grown.nodes)):
        room = max(room, tree.nodes[at].depth - tree.nodes.depth + 3)
    memory, stack = zeros(room * size, cnp.NPY_DOUBLE), zeros(room, cnp.NPY_INT32)
    cdef double* states = <double*>data_of(memory)
    cdef int32_t* waiting = <int32_t*>data_of(stack)
    cdef double* state
    cdef const Node* node
    with nogil:
        start_state(&tree, states)
        while n_waiting:
            n_waiting -= 1
            at, state = waiting[n_waiting], states + n_waiting * size
            node = tree.nodes + at
            if node.left != LEAF:
                memcpy(state + 2 * size, state, size * sizeof(double))
                shrink_children(&tree, at, strength, state + 2 * size, state + size, state)
                waiting[n_waiting], waiting[n_waiting + 1] = node.right, node.left
                n_waiting, state = n_waiting + 2, state + 2 * size
            memcpy(<double*>tree.values + at * tree.n_values, state, 8 * tree.n_values)


def set_movements(grown):
    """Make each node's complexity the mean square by which the splits below it move its rows."""
    cdef Node* nodes = <Node*>data_of(grown.nodes)
    cdef const double* values = <double*>data_of(grown.values)
    cdef Py_ssize_t at, k, side, child, n_values = grown.values.shape[1], n = len(grown.nodes)
    cdef double step, squares
    with nogil:
        for at in range(n - 1, -1, -1):
            nodes[at].complexity = 0
            for side in range(2 * (nodes[at].left != LEAF)):
                child = nodes[at].right if side else nodes[at].left
                squares = nodes[child].complexity
                for k in range(n_values):
                    step = values[child * n_values + k] - values[at * n_values + k]
                    squares += step * step
                nodes[at].complexity += squares * nodes[child].weight / nodes[at].weight
