from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, uint32_t


cdef extern from "walk.h" nogil:
    enum:
        COHORT "CART_COHORT"
        CROWN_LEVELS "CART_CROWN_LEVELS"
        CROWN_WIDTH "CART_CROWN_WIDTH"
        CROWN_SLOTS "CART_CROWN_SLOTS"
        ROOT "CART_ROOT"
        STALLS "CART_STALLS"
        INDEX_BITS "CART_INDEX_BITS"

    const uint32_t HAS_CODES "CART_HAS_CODES"
    const uint32_t GAP_GOES_RIGHT "CART_GAP_GOES_RIGHT"
    const uint32_t GAP_STALLS "CART_GAP_STALLS"

    ctypedef union Test "cart_test":
        float cut
        uint32_t right_codes
        int32_t node_id

    ctypedef struct Step "cart_step":
        Test test
        uint32_t link

    ctypedef struct Crown "cart_crown":
        int n_levels
        int n_slots
        int32_t* slots
        int32_t* starts
        uint32_t* tested

    ctypedef struct Lanes "cart_lanes":
        int32_t* places
        int32_t* offsets
        int32_t* rows
        int32_t* stalled

    ctypedef struct Lookahead "cart_lookahead":
        const size_t* lines
        size_t shift
        ptrdiff_t n_lines
        ptrdiff_t n_each
        ptrdiff_t n_turns

    ctypedef struct Walk "cart_walk":
        const Step* steps
        const char** columns
        int slot_bits
        bint is_float32
        Lookahead ahead
        Lanes lanes

    const char* prepare_steps "cart_prepare_steps"()
    uint32_t slot_of "cart_slot_of"(uint32_t link, int slot_bits)
    uint32_t left_of "cart_left_of"(uint32_t link, int slot_bits)
    bint is_plain "cart_is_plain"(const Step* step, float x)
    int unusual_side "cart_unusual_side"(const Step* step, float x)
    int cross_crown "cart_cross_crown"(
        Walk* walk, const Crown* crown, ptrdiff_t first, ptrdiff_t stride
    )
    ptrdiff_t take_steps "cart_take_steps"(Walk* walk, ptrdiff_t first, ptrdiff_t end)
    ptrdiff_t sweep "cart_sweep"(Walk* walk, ptrdiff_t first, ptrdiff_t end, int32_t* leaves)
