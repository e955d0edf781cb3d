# Chooses a tree's busy nodes, which walk.h explains, and describes them for its kernel.

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset
from nodes cimport IS_MISSING, LEAF, Node, Split
from walk cimport (
    BUSY_COLUMNS, BUSY_NODES, BY_CODE, BY_CUT, BY_GAP, GAP_GOES_RIGHT, GAP_NEEDS_EXACT, HAS_CODES,
    HIGH, LOW, ROOT, BusyNode, BusyNodes, PackedNode, busy_share, left_of, operand_of, undecided_at,
)

cdef enum:
    MAX_NEXT_STEPS = 24
    STEPS_PER_SWEEP = 3


cdef struct ExactSplit:
    # One for each pair of children: where to find their parent's full split.
    uint64_t right_codes  # bit c is the side of the level with code c, for codes below 64
    int32_t node_id
    int32_t split_id


cdef struct Busy:
    BusyNodes nodes
    double mean_depth  # at which the training rows leave them
    Py_ssize_t n_next_steps  # that the rows which go on then take before their first sweep


cdef int busy_column(BusyNodes* busy, int32_t operand, bint may_add) noexcept nogil:
    """The operand's position among the columns, or -1."""
    cdef int i
    for i in range(busy.n_columns):
        if busy.operands[i] == operand:
            return i
    if not may_add or busy.n_columns == BUSY_COLUMNS:
        return -1
    busy.operands[busy.n_columns] = operand
    busy.n_columns += 1
    return busy.n_columns - 1


cdef void add_busy_node(
    BusyNodes* busy, uint8_t state, int kind, int column, const PackedNode* packed,
    const ExactSplit* exact, int32_t left,
) noexcept nogil:
    cdef BusyNode* node = busy.nodes + busy.n_nodes
    cdef int undecided = undecided_at(busy.n_nodes)
    # All the codes that no level has go one way. If that is low, the kernel has fewer bits to try.
    cdef bint is_flipped = kind == BY_CODE and exact.right_codes >> 63
    node.kind, node.column, node.state = kind, column, state
    if kind == BY_CODE:
        node.codes = ~exact.right_codes if is_flipped else exact.right_codes
        busy.with_codes |= 1U << column
    elif packed.test.cut != 0:
        node.cut = packed.test.cut
    if not packed.link & GAP_NEEDS_EXACT:
        node.for_gaps = HIGH if (packed.link & GAP_GOES_RIGHT != 0) != is_flipped else LOW
    busy.places[undecided] = busy.places[state]
    busy.places[<uint8_t>(undecided | LOW)] = left + is_flipped
    busy.places[<uint8_t>(undecided | HIGH)] = left + 1 - is_flipped
    busy.n_nodes += 1


cdef void count_arrivals(const Node* top, Py_ssize_t* arrivals) noexcept nogil:
    """Add the rows of the leaves below `top`, which follow it in preorder, by their distance."""
    cdef const Node* node = top
    cdef Py_ssize_t n_open = 1
    while n_open:
        if node.left == LEAF:
            arrivals[min(<size_t>(node.depth - top.depth), <size_t>MAX_NEXT_STEPS)] += node.n_rows
        n_open += -1 if node.left == LEAF else 1
        node += 1


cdef Py_ssize_t steps_before_sweep(const Py_ssize_t* arrivals) noexcept nogil:
    """The cheapest number. Rows that are then still on their way need whole further rounds."""
    cdef Py_ssize_t n_steps, depth, n_rounds, best = 1
    cdef double cost, lowest = INFINITY
    for n_steps in range(1, MAX_NEXT_STEPS + 1):
        cost = 0
        for depth in range(1, MAX_NEXT_STEPS + 1):
            n_rounds = max(depth - n_steps + STEPS_PER_SWEEP - 1, 0) // STEPS_PER_SWEEP
            # A sweep costs about as much as a step.
            cost += <double>arrivals[depth] * (n_steps + n_rounds * (STEPS_PER_SWEEP + 1))
        if cost < lowest:
            best, lowest = n_steps, cost
    return best


cdef void find_busy_nodes(
    Busy* result, const Node* nodes, const Split* splits, const PackedNode* packed,
    const ExactSplit* exact_splits, int operand_bits,
) noexcept nogil:
    """Breadth first. `result` must be zeroed."""
    cdef BusyNodes* busy = &result.nodes
    cdef double n_rows = max(nodes.n_rows, 1), least = busy_share() * n_rows
    cdef Py_ssize_t[MAX_NEXT_STEPS + 1] arrivals  # by the number of steps after the busy nodes
    cdef const PackedNode* at
    cdef const Node* node
    cdef int i = 0, kind, column, left
    cdef uint8_t state
    memset(arrivals, 0, sizeof(arrivals))
    busy.places[0] = ROOT
    while i <= 2 * busy.n_nodes:
        state = undecided_at((i - 1) // 2) | (LOW if i % 2 else HIGH) if i else 0
        at = packed + busy.places[state]
        left = left_of(at.link, operand_bits)
        node = nodes + (exact_splits[left // 2].node_id if at.link else at.test.node_id)
        i += 1
        if at.link and node.n_rows >= least and busy.n_nodes < BUSY_NODES:
            kind = BY_CODE if at.link & HAS_CODES else BY_CUT
            # A NaN cut marks a link that could not hold its operand.
            if splits[node.first_split].kind == IS_MISSING and at.test.cut == at.test.cut:
                kind = BY_GAP
            if kind != BY_CUT or isfinite(at.test.cut):
                # A new column costs as much as a few nodes.
                column = busy_column(
                    busy, operand_of(at.link, operand_bits), node.n_rows >= 3 * least
                )
                if column >= 0:
                    add_busy_node(busy, state, kind, column, at, exact_splits + left // 2, left)
                    result.mean_depth += node.n_rows / n_rows
                    continue
        count_arrivals(node, arrivals)
    for i in range(256):
        at = packed + busy.places[i]
        busy.leaves[i] = -1 if at.link else at.test.node_id
    busy.many_arrive = 4 * arrivals[0] > n_rows
    result.n_next_steps = steps_before_sweep(arrivals)
