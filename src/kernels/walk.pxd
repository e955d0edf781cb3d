from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint32_t


cdef extern from "walk.h" nogil:
    enum:
        ROW_GROUP "CART_ROW_GROUP"
        TOP_HEIGHT "CART_TOP_HEIGHT"
        TOP_WIDTH "CART_TOP_WIDTH"
        TOP_OPERANDS "CART_TOP_OPERANDS"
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

    ctypedef struct Lanes "cart_lanes":
        int32_t* places
        int32_t* offsets
        int32_t* rows
        int32_t* needs_exact

    ctypedef struct Lookahead "cart_lookahead":
        const size_t* lines
        size_t shift
        ptrdiff_t n_lines
        ptrdiff_t n_each
        ptrdiff_t n_turns

    ctypedef struct Walk "cart_walk":
        const PackedNode* packed
        const char** columns
        int operand_bits
        bint is_float32
        Lookahead ahead
        Lanes lanes

    const char* prepare_kernels "cart_prepare_kernels"()
    uint32_t operand_of "cart_operand_of"(uint32_t link, int operand_bits)
    uint32_t left_of "cart_left_of"(uint32_t link, int operand_bits)
    bint is_plain "cart_is_plain"(const PackedNode* node, float x)
    int unusual_side "cart_unusual_side"(const PackedNode* node, float x)
    int cross_top "cart_cross_top"(
        Walk* walk, const TreeTop* top, ptrdiff_t first, ptrdiff_t stride
    )
    ptrdiff_t take_steps "cart_take_steps"(Walk* walk, ptrdiff_t first, ptrdiff_t end)
    ptrdiff_t sweep "cart_sweep"(Walk* walk, ptrdiff_t first, ptrdiff_t end, int32_t* leaves)
