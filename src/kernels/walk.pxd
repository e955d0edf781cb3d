from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int32_t, uint32_t, uint64_t


cdef extern from "walk.h" nogil:
    enum:
        ROW_GROUP "CART_ROW_GROUP"
        TOP_HEIGHT "CART_TOP_HEIGHT"
        TOP_WIDTH "CART_TOP_WIDTH"
        TOP_OPERANDS "CART_TOP_OPERANDS"
        BUSY_NODES "CART_BUSY_NODES"
        BUSY_COLUMNS "CART_BUSY_COLUMNS"
        LOW "CART_LOW"
        HIGH "CART_HIGH"
        BY_CUT "CART_BY_CUT"
        BY_CODE "CART_BY_CODE"
        BY_GAP "CART_BY_GAP"
        GROUPS_AHEAD "CART_GROUPS_AHEAD"
        ROOT "CART_ROOT"
        NEEDS_EXACT "CART_NEEDS_EXACT"
        INDEX_BITS "CART_INDEX_BITS"

    const uint32_t HAS_CODES "CART_HAS_CODES"
    const uint32_t GAP_GOES_RIGHT "CART_GAP_GOES_RIGHT"
    const uint32_t GAP_NEEDS_EXACT "CART_GAP_NEEDS_EXACT"

    ctypedef union Test "cart_test":
        float cut
        uint32_t right_codes
        int32_t node_id

    ctypedef struct PackedNode "cart_packed_node":
        Test test
        uint32_t link

    ctypedef struct TreeTop "cart_tree_top":
        int height
        int n_operands
        int32_t* operands
        int32_t* starts
        uint32_t* tested

    ctypedef struct BusyNode "cart_busy_node":
        uint64_t codes
        float cut
        int8_t kind, column, state, for_gaps

    ctypedef struct BusyNodes "cart_busy_nodes":
        int n_nodes, n_columns
        bint many_arrive
        uint32_t with_codes
        int32_t* operands
        BusyNode* nodes
        int32_t* places
        int32_t* leaves

    ctypedef struct Lanes "cart_lanes":
        int32_t* places
        int32_t* offsets
        int32_t* rows
        int32_t* needs_exact

    ctypedef struct Lookahead "cart_lookahead":
        const size_t* lines
        size_t shift
        ptrdiff_t n_lines
        ptrdiff_t n_fetched
        ptrdiff_t n_each
        ptrdiff_t n_turns

    ctypedef struct Walk "cart_walk":
        const PackedNode* packed
        const char** columns
        int32_t spacing
        int operand_bits
        bint is_float32
        Lookahead ahead
        Lanes lanes

    const char* prepare_kernels "cart_prepare_kernels"()
    float narrow "cart_narrow"(double x)
    float narrow_cut "cart_narrow_cut"(double cut)
    uint32_t operand_of "cart_operand_of"(uint32_t link, int operand_bits)
    uint32_t left_of "cart_left_of"(uint32_t link, int operand_bits)
    bint is_plain "cart_is_plain"(const PackedNode* node, float x)
    int unusual_side "cart_unusual_side"(const PackedNode* node, float x)
    void look_further "cart_look_further"(Lookahead* ahead, size_t shift)
    void fill_lanes "cart_fill_lanes"(
        Lanes* lanes, ptrdiff_t first, int32_t n, int32_t row, int32_t stride
    )
    int undecided_at "cart_undecided_at"(int busy_node)
    double busy_share "cart_busy_share"()
    ptrdiff_t pass_busy_nodes "cart_pass_busy_nodes"(
        Walk* walk, const BusyNodes* busy, int32_t row, int32_t stride, ptrdiff_t first,
        int32_t* leaves,
    )
    int top_height "cart_top_height"(const TreeTop* top, ptrdiff_t stride)
    int cross_top "cart_cross_top"(
        Walk* walk, const TreeTop* top, ptrdiff_t first, ptrdiff_t stride
    )
    ptrdiff_t take_steps "cart_take_steps"(Walk* walk, ptrdiff_t first, ptrdiff_t end)
    ptrdiff_t sweep "cart_sweep"(Walk* walk, ptrdiff_t first, ptrdiff_t end, int32_t* leaves)
