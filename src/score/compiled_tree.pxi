# A tree laid out for scoring: the packed nodes of walk.h, which explains the terms, and an exact
# split for the rows that a packed node cannot decide.

import numpy as np

cimport cython
from hints cimport isnan
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint32_t, uint64_t
from nodes cimport CUT, IS_MISSING, LEAF, NO_SIDE, ORDERED, RIGHT, SUBSET, Node, Split, side_of
from walk cimport (
    GAP_GOES_RIGHT, GAP_NEEDS_EXACT, HAS_CODES, INDEX_BITS, ROOT, TOP_HEIGHT, TOP_OPERANDS,
    TOP_WIDTH, PackedNode, TreeTop, narrow_cut, operand_of,
)
from table cimport data_of


@cython.final
cdef class CompiledTree:
    """A tree compiled for scoring. It is immutable, so any number of threads may use it."""

    cdef const Node* nodes
    cdef const Split* splits
    cdef const int32_t* levels
    cdef const double* values  # NULL if it has `shares` instead
    cdef Shares shares
    cdef Py_ssize_t n_values
    cdef Py_ssize_t n_nodes
    cdef PackedNode* packed
    cdef ExactSplit* exact_splits
    cdef TreeTop top
    cdef Busy busy
    cdef int operand_bits
    cdef const Py_ssize_t* features
    cdef const int32_t* operands
    cdef Py_ssize_t n_features
    cdef Py_ssize_t n_columns
    cdef double mean_depth  # of the training rows
    cdef Py_ssize_t n_first_steps  # the depth by which a third of the training rows are at a leaf
    cdef object memory

    def __init__(self, tree, features, operands):
        """`features` are the columns that primary splits test, in ascending order. `operands` gives
        each column's position among them, and `len(features)` for every other column."""
        cdef const Node[::1] nodes = tree.nodes
        n = len(tree.nodes)
        packed = np.zeros((n + 1 + TOP_WIDTH) * sizeof(PackedNode), "u1")
        exact_splits = np.zeros((n // 2 + 1) * sizeof(ExactSplit), "u1")
        node_ids, values = np.zeros(n + 1, np.int32), None
        if hasattr(tree, "shares"):
            self.shares = open_shares(tree.shares)
        else:
            values = np.ascontiguousarray(tree.values)
        self.memory = (tree, features, operands, packed, exact_splits, values)
        self.nodes, self.n_nodes, self.splits = &nodes[0], n, <Split*>data_of(tree.splits)
        self.levels = <int32_t*>data_of(tree.levels)
        self.values, self.n_values = <double*>data_of(values), len(tree.root_values)
        self.packed = <PackedNode*>data_of(packed)
        self.exact_splits = <ExactSplit*>data_of(exact_splits)
        self.features, self.n_features = <Py_ssize_t*>data_of(features), len(features)
        self.operands, self.n_columns = <int32_t*>data_of(operands), len(operands)
        self.operand_bits = INDEX_BITS - int(tree.n_leaves - 1).bit_length()
        if self.operand_bits < 0:
            raise ValueError(f"A tree of {tree.n_leaves:,} leaves is too large to score.")
        self.compile(<int32_t*>data_of(node_ids))
        self.find_top()
        find_busy_nodes(
            &self.busy, self.nodes, self.splits, self.packed, self.exact_splits, self.operand_bits
        )

    cdef void compile(self, int32_t* node_ids) noexcept nogil:
        """Lay the nodes out breadth first, which keeps the busy top of the tree together."""
        cdef Py_ssize_t at, pair = 0, n_arrived = 0
        cdef const Node* node
        cdef double n_visits = 0
        self.packed[0].test.cut = INFINITY
        for at in range(ROOT, ROOT + self.n_nodes):
            node = self.nodes + node_ids[at]
            if node.left == LEAF:
                self.packed[at].test.node_id = node_ids[at]
                if 3 * n_arrived <= self.nodes.n_rows:
                    self.n_first_steps = node.depth
                n_arrived += node.n_rows
                continue
            pair += 1
            node_ids[2 * pair], node_ids[2 * pair + 1] = node.left, node.right
            self.exact_splits[pair] = ExactSplit(0, node_ids[at], node.first_split)
            self.packed[at] = self.compile_split(node, pair)
            n_visits += node.n_rows
        self.mean_depth = n_visits / max(self.nodes.n_rows, 1)

    cdef PackedNode compile_split(self, const Node* node, uint32_t pair) noexcept nogil:
        cdef const Split* split = self.splits + node.first_split
        cdef uint32_t operand = self.operands[split.feature]
        cdef int code, side
        cdef PackedNode result
        result.link = pair << self.operand_bits | operand
        if split.kind == IS_MISSING:
            result.test.cut = INFINITY
        elif split.kind == CUT:
            result.test.cut = narrow_cut(split.cut)
        else:
            for code in range(64):
                side = side_of(split, self.levels, code)
                side = node.heavier if side == NO_SIDE else side
                self.exact_splits[pair].right_codes |= <uint64_t>side << code
            result.test.right_codes = <uint32_t>self.exact_splits[pair].right_codes
            result.link |= HAS_CODES
        if split.kind != IS_MISSING and node.n_surrogates:
            result.link |= GAP_NEEDS_EXACT
        elif split.kind == IS_MISSING or node.heavier == RIGHT:
            result.link |= GAP_GOES_RIGHT
        if operand >> self.operand_bits:  # it does not fit the link, so every row needs `side_at`
            result.test.cut, result.link = NAN, pair << self.operand_bits | GAP_NEEDS_EXACT
        return result

    cdef void find_top(self) noexcept nogil:
        cdef TreeTop top = self.top
        cdef int depth, at, i, operand, end = ROOT + 1
        cdef uint32_t link
        top.starts[0] = ROOT
        for depth in range(min(self.n_first_steps, <Py_ssize_t>TOP_HEIGHT)):
            top.height, top.starts[depth + 1] = depth + 1, end
            for at in range(top.starts[depth], top.starts[depth + 1]):
                link = self.packed[at].link
                if not link:
                    continue
                i, end, operand = 0, end + 2, operand_of(link, self.operand_bits)
                while i < top.n_operands and top.operands[i] != operand:
                    i += 1
                if i == TOP_OPERANDS or link & HAS_CODES:
                    return
                top.operands[i] = operand
                top.n_operands = max(top.n_operands, i + 1)
                top.tested[depth] |= 1 << i
            self.top = top

    cdef inline int side_at(self, const ExactSplit* exact, double x) noexcept nogil:
        """The side by the full split, or NO_SIDE if the surrogates must decide."""
        cdef const Split* split = self.splits + exact.split_id
        cdef int side
        if split.kind in (ORDERED, SUBSET) and 0 <= x < 64:
            return exact.right_codes >> <int>x & 1
        side = side_of(split, self.levels, x)
        return self.nodes[exact.node_id].heavier if side == NO_SIDE and not isnan(x) else side
