# Weakest-link pruning.
#
# Nodes may come in any order in which children follow their parent.

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
cimport numpy as cnp
from nodes cimport LEAF, TIE, Node, Split
from table cimport data_of

cnp.import_array()

cdef extern from *:
    object empty_like "PyArray_NewLikeArray"(
        cnp.ndarray array, cnp.NPY_ORDER order, void* dtype, bint keeps_subclass
    )


cdef inline cnp.ndarray zeros(cnp.npy_intp n, int dtype):
    return cnp.PyArray_ZEROS(1, &n, dtype, False)


include "shrinkage.pxi"
include "chains.pxi"
include "descent.pxi"
include "held_out.pxi"
include "held_out_credit.pxi"


cdef struct Link:
    # Splits that pruning removes together, as a member of a skew heap with the strongest on top.
    double gain
    double n_splits
    int32_t left
    int32_t right
    int32_t below  # the heap of all links in this node's subtree


cdef inline double price_of(const Link* link) noexcept nogil:
    return link.gain / link.n_splits


cdef int32_t merge_heaps(Link* links, int32_t one, int32_t other) noexcept nogil:
    cdef int32_t top = LEAF
    cdef int32_t* hook = &top
    while one != LEAF and other != LEAF:
        if price_of(links + one) < price_of(links + other):
            one, other = other, one
        hook[0] = one
        hook = &links[one].left
        links[one].right, one = links[one].left, links[one].right
    hook[0] = other if one == LEAF else one
    return top


def set_complexities(node_array):
    """Give each node the price of a split at which it becomes a leaf, in O(n log n).

    A split is weighed together with the stronger links below it, which it has to carry.
    """
    cdef Node* nodes = <Node*>data_of(node_array)
    cdef Py_ssize_t i, n = len(node_array)
    memory = zeros(n * sizeof(Link), cnp.NPY_UINT8)
    cdef Link* links = <Link*>data_of(memory)
    cdef Link* link
    cdef Node* node
    cdef int32_t heap
    with nogil:
        for i in range(n - 1, -1, -1):
            node, link = &nodes[i], links + i
            link[0] = Link(gain=0, n_splits=1, left=LEAF, right=LEAF, below=LEAF)
            node.complexity = 0
            if node.left == LEAF:
                continue
            link.gain = node.risk - nodes[node.left].risk - nodes[node.right].risk
            heap = merge_heaps(links, links[node.left].below, links[node.right].below)
            while heap != LEAF and price_of(links + heap) > price_of(link):
                link.gain += links[heap].gain
                link.n_splits += links[heap].n_splits
                heap = merge_heaps(links, links[heap].left, links[heap].right)
            if link.gain > TIE * node.risk:
                node.complexity = price_of(link)
                link.left, link.below = heap, i
        for i in range(n):
            node = &nodes[i]
            if node.left != LEAF:
                nodes[node.left].complexity = min(nodes[node.left].complexity, node.complexity)
                nodes[node.right].complexity = min(nodes[node.right].complexity, node.complexity)


def divide_by_root(tree):
    """Make impurities, risks and prices shares of the root's.

    Returns the impurity and the risk that the root had.
    """
    cdef Node* nodes = <Node*>data_of(tree.nodes)
    cdef Split* splits = <Split*>data_of(tree.splits)
    cdef double impurity = nodes.impurity or 1, risk = nodes.risk or 1
    cdef Node* node
    cdef Py_ssize_t i, k
    of_root = (nodes.impurity, nodes.risk)
    for i in range(len(tree.nodes)):
        node = nodes + i
        node.impurity /= impurity
        node.risk /= risk
        node.complexity /= risk
        for k in range(count_splits(node)):
            if not 0 < k <= node.n_surrogates:  # agreement has no unit
                splits[node.first_split + k].score /= impurity
    return of_root


def pruning_sequence(node_array, double lowest_cp):
    """The columns of the cp table. Complexities that differ by noise are made equal, in place."""
    cdef Node* nodes = <Node*>data_of(node_array)
    cdef Py_ssize_t i, n, child, n_rows = 0
    cdef double lowest = lowest_cp * (1 + TIE)
    memory = zeros(len(node_array), cnp.NPY_INT32)
    cdef int32_t* kept = <int32_t*>data_of(memory)
    # From the root down, since the order of the array depends on the threads that grew it.
    n, i = nodes.complexity > lowest, 0
    while i < n:
        for child in (nodes[kept[i]].left, nodes[kept[i]].right):
            kept[n] = child
            n += nodes[child].complexity > lowest
        i += 1
    cp_array = zeros(n + 1, cnp.NPY_DOUBLE)
    cdef double* cps = <double*>data_of(cp_array)
    for i in range(n):
        cps[i + 1] = nodes[kept[i]].complexity
    cps[0] = lowest_cp
    order = cnp.PyArray_ArgSort(cp_array, 0, cnp.NPY_MERGESORT)
    cdef const Py_ssize_t* ascending = <Py_ssize_t*>data_of(order)
    cdef dict columns = {
        "cp": cp_array,
        "n_splits": zeros(n + 1, cnp.NPY_INT64),
        "rel_error": zeros(n + 1, cnp.NPY_DOUBLE),
    }
    cdef int64_t* n_splits = <int64_t*>data_of(columns["n_splits"])
    cdef double* errors = <double*>data_of(columns["rel_error"])
    cdef double error = 1
    cdef Node* node
    for i in range(n + 1):
        node = nodes + kept[ascending[n - i] - 1] if i < n else NULL
        if not node or not n_rows or node.complexity * (1 + TIE) < cps[n_rows - 1]:
            cps[n_rows] = node.complexity if node else lowest_cp
            n_splits[n_rows], errors[n_rows] = i, error if error > TIE else 0
            n_rows += 1
        if node:
            node.complexity = cps[n_rows - 1]
            error -= node.risk - nodes[node.left].risk - nodes[node.right].risk
    return {name: shortened(column, n_rows) for name, column in columns.items()}


cdef object shortened(cnp.ndarray array, Py_ssize_t size):
    return array if size == len(array) else cnp.PyArray_NewCopy(array[:size], cnp.NPY_CORDER)


cdef inline Py_ssize_t count_splits(const Node* node) noexcept nogil:
    return 0 if node.left == LEAF else 1 + node.n_surrogates + node.n_competitors


def subtree(tree, double cp):
    """The arrays of the tree in which nodes of complexity `cp` or less are leaves, in preorder."""
    cdef const Node* nodes = <Node*>data_of(tree.nodes)
    cdef const Split* splits = <Split*>data_of(tree.splits)
    cdef const int32_t* levels = <int32_t*>data_of(tree.levels)
    cdef const double* values = <double*>data_of(tree.values)
    cdef Py_ssize_t k, old, parent, n_values = tree.values.shape[1]
    cdef Py_ssize_t n_nodes = 0, n_splits = 0, n_levels = 0, n_pending = 1
    # Pages that stay untouched cost nothing, so each array starts at its full size.
    arrays = [
        empty_like(array, cnp.NPY_CORDER, NULL, False)
        for array in (tree.nodes, tree.splits, tree.levels, tree.values)
    ]
    cdef Node* new_nodes = <Node*>data_of(arrays[0])
    cdef Split* new_splits = <Split*>data_of(arrays[1])
    cdef int32_t* new_levels = <int32_t*>data_of(arrays[2])
    cdef double* new_values = <double*>data_of(arrays[3])
    memory = zeros(2 * len(tree.nodes), cnp.NPY_INT32)
    # Pairs of a node and, if it is a right child, its new parent.
    cdef int32_t* stack = <int32_t*>data_of(memory)
    cdef Node* node
    cdef Split* split
    stack[0], stack[1] = 0, LEAF
    with nogil:
        while n_pending:
            n_pending -= 1
            old, parent = stack[2 * n_pending], stack[2 * n_pending + 1]
            if parent != LEAF:
                new_nodes[parent].right = n_nodes
            node = new_nodes + n_nodes
            node[0] = nodes[old]
            memcpy(new_values + n_nodes * n_values, values + old * n_values, n_values * 8)
            if node.left == LEAF or node.complexity <= cp:
                node.left = node.right = LEAF
                node.n_surrogates = node.n_competitors = node.heavier = 0
                node.complexity = 0
            else:
                stack[2 * n_pending], stack[2 * n_pending + 1] = node.right, n_nodes
                stack[2 * n_pending + 2], stack[2 * n_pending + 3] = node.left, LEAF
                n_pending += 2
                node.left = n_nodes + 1
            node.first_split = n_splits
            for k in range(count_splits(node)):
                split = new_splits + n_splits
                split[0] = splits[nodes[old].first_split + k]
                if split.n_levels:
                    memcpy(new_levels + n_levels, levels + split.first_level, split.n_levels * 4)
                split.first_level = n_levels
                n_levels += split.n_levels
                n_splits += 1
            n_nodes += 1
    return (
        shortened(arrays[0], n_nodes), shortened(arrays[1], n_splits),
        shortened(arrays[2], n_levels), shortened(arrays[3], n_nodes),
    )
