# A tree recompiled for scoring: the steps of walk.h, and a detour for whatever one cannot decide.

import numpy as np

cimport cython
from hints cimport isnan
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint32_t, uint64_t
from nodes cimport CUT, IS_MISSING, LEAF, NO_SIDE, ORDERED, RIGHT, SUBSET, Node, Split, side_of
from walk cimport (
    CROWN_LEVELS, CROWN_SLOTS, CROWN_WIDTH, GAP_GOES_RIGHT, GAP_STALLS, HAS_CODES, INDEX_BITS, ROOT,
    Crown, Step, slot_of,
)
from table cimport data_of


cdef struct Detour:
    # The split that leads to a pair of steps.
    uint64_t right_codes  # for a level's code below 64
    int32_t node_id
    int32_t split_id


@cython.final
cdef class Walker:
    """A tree compiled for scoring. It is immutable, so any number of threads may use it."""

    cdef const Node* nodes
    cdef const Split* splits
    cdef const int32_t* levels
    cdef const double* values
    cdef Py_ssize_t n_values
    cdef Py_ssize_t n_nodes
    cdef Step* steps
    cdef Detour* detours
    cdef Crown crown
    cdef int slot_bits
    cdef const Py_ssize_t* features
    cdef const int32_t* slots
    cdef Py_ssize_t n_features
    cdef Py_ssize_t n_columns
    cdef double mean_depth  # of the training rows
    cdef Py_ssize_t n_first_steps  # before it pays to look for rows at a leaf
    cdef object memory

    def __init__(self, tree, features, slots):
        """`features` ascend and hold every primary split's. `slots` gives each column's position
        among them, or else their number."""
        cdef const Node[::1] nodes = tree.nodes
        n = len(tree.nodes)
        steps = np.zeros((n + 1 + CROWN_WIDTH) * sizeof(Step), "u1")
        detours = np.zeros((n // 2 + 1) * sizeof(Detour), "u1")
        node_ids, values = np.zeros(n + 1, np.int32), np.ascontiguousarray(tree.values)
        self.memory = (tree, features, slots, steps, detours, values)
        self.nodes, self.n_nodes, self.splits = &nodes[0], n, <Split*>data_of(tree.splits)
        self.levels = <int32_t*>data_of(tree.levels)
        self.values, self.n_values = <double*>data_of(values), values.shape[1]
        self.steps, self.detours = <Step*>data_of(steps), <Detour*>data_of(detours)
        self.features, self.n_features = <Py_ssize_t*>data_of(features), len(features)
        self.slots, self.n_columns = <int32_t*>data_of(slots), len(slots)
        self.slot_bits = INDEX_BITS - int(tree.n_leaves - 1).bit_length()
        if self.slot_bits < 0:
            raise ValueError(f"A tree of {tree.n_leaves:,} leaves is too large to score.")
        self.compile(<int32_t*>data_of(node_ids))
        self.find_crown()

    cdef void compile(self, int32_t* node_ids) noexcept nogil:
        """Lay the nodes out breadth first, which keeps the busy top of the tree together."""
        cdef Py_ssize_t at, pair = 0, n_arrived = 0
        cdef const Node* node
        cdef double n_visits = 0
        self.steps[0].test.cut = INFINITY
        for at in range(ROOT, ROOT + self.n_nodes):
            node = self.nodes + node_ids[at]
            if node.left == LEAF:
                self.steps[at].test.node_id = node_ids[at]
                if 3 * n_arrived <= self.nodes.n_rows:
                    self.n_first_steps = node.depth
                n_arrived += node.n_rows
                continue
            pair += 1
            node_ids[2 * pair], node_ids[2 * pair + 1] = node.left, node.right
            self.detours[pair] = Detour(0, node_ids[at], node.first_split)
            self.steps[at] = self.compile_split(node, pair)
            n_visits += node.n_rows
        self.mean_depth = n_visits / max(self.nodes.n_rows, 1)

    cdef Step compile_split(self, const Node* node, uint32_t pair) noexcept nogil:
        cdef const Split* split = self.splits + node.first_split
        cdef uint32_t slot = self.slots[split.feature]
        cdef int code, side
        cdef Step step
        step.link = pair << self.slot_bits | slot
        if split.kind == IS_MISSING:
            step.test.cut = INFINITY
        elif split.kind == CUT:
            step.test.cut = <float>split.cut
        else:
            for code in range(64):
                side = side_of(split, self.levels, code)
                side = node.heavier if side == NO_SIDE else side
                self.detours[pair].right_codes |= <uint64_t>side << code
            step.test.right_codes = <uint32_t>self.detours[pair].right_codes
            step.link |= HAS_CODES
        if split.kind != IS_MISSING and node.n_surrogates:
            step.link |= GAP_STALLS
        elif split.kind == IS_MISSING or node.heavier == RIGHT:
            step.link |= GAP_GOES_RIGHT
        if slot >> self.slot_bits:  # the link has no room for it, so every row takes the detour
            step.test.cut, step.link = NAN, pair << self.slot_bits | GAP_STALLS
        return step

    cdef void find_crown(self) noexcept nogil:
        cdef Crown crown = self.crown
        cdef int level, at, i, end = ROOT + 1
        cdef uint32_t link
        crown.starts[0] = ROOT
        for level in range(min(self.n_first_steps, <Py_ssize_t>CROWN_LEVELS)):
            crown.n_levels, crown.starts[level + 1] = level + 1, end
            for at in range(crown.starts[level], crown.starts[level + 1]):
                link = self.steps[at].link
                if not link:
                    continue
                i, end = 0, end + 2
                while i < crown.n_slots and crown.slots[i] != <int>slot_of(link, self.slot_bits):
                    i += 1
                if i == CROWN_SLOTS or link & HAS_CODES:
                    return
                crown.slots[i] = slot_of(link, self.slot_bits)
                crown.n_slots = max(crown.n_slots, i + 1)
                crown.tested[level] |= 1 << i
            self.crown = crown

    cdef inline int side_at(self, const Detour* detour, double x) noexcept nogil:
        """The side of a value that stalled, or NO_SIDE if it is for the surrogates."""
        cdef const Split* split = self.splits + detour.split_id
        cdef int side
        if split.kind in (ORDERED, SUBSET) and 0 <= x < 64:
            return detour.right_codes >> <int>x & 1
        side = side_of(split, self.levels, x)
        return self.nodes[detour.node_id].heavier if side == NO_SIDE and not isnan(x) else side
