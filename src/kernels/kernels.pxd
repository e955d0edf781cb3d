from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t


cdef extern from "kernels.h" nogil:
    enum:
        SCALAR_BLOCK "CART_BLOCK"

    ctypedef struct Division "cart_division":
        const uint32_t* new_slots
        int32_t start, n_rows
        uint32_t middle
        bint keeps_right
        const uint64_t* packed_sides

    const char* prepare_kernels "cart_prepare_kernels"()
    Py_ssize_t partition_entries "cart_partition"(
        Division division, uint64_t* entries, Py_ssize_t n, uint64_t* moved
    )
    void pack_flags "cart_pack_flags"(const uint8_t* flags, Py_ssize_t n, uint64_t* words)
    uint32_t flag_at "cart_flag_at"(const uint64_t* words, uint32_t row)
    void sum_blocks "cart_sum_blocks"(
        const uint64_t* entries, Py_ssize_t n_blocks, const double* values, double* sums
    )
