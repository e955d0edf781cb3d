from libc.stdint cimport int32_t, uint64_t


cdef extern from "screen.h" nogil:
    enum:
        MAX_SCREENED_CLASSES "CART_MAX_CLASSES"
        FIXED_TOTAL "(1 << CART_TOTAL_BITS)"
        QUADRATIC "CART_QUADRATIC"  # Gini and squared error
        LOGARITHMIC "CART_LOGARITHMIC"  # entropy and Poisson deviance
        AGREEMENT "CART_AGREEMENT"  # of a surrogate with the primary split

    const bint HAS_SCREEN "(cart_kernels != CART_PORTABLE)"

    ctypedef struct FixedRows "cart_screen":
        const int32_t* values
        const int32_t* masses
        int32_t start, n_rows, unit_mass, n_classes, measure, min_empty_mass

    ctypedef struct Stretch "cart_stretch":
        const int32_t* left
        const int32_t* total
        float* gains
        int32_t n, first, last

    int32_t to_fixed "cart_to_fixed"(
        const double* values, Py_ssize_t n, double scale, double lift, int32_t* fixed
    )
    void take_away "cart_take_away"(
        const FixedRows* rows, const uint64_t* entries, Py_ssize_t n, int32_t* sums
    )
    Py_ssize_t room_for "cart_room_for"(Py_ssize_t last)
    void estimate_lists "cart_estimate"(
        const FixedRows* rows, const Stretch* stretch, const uint64_t** lists, Py_ssize_t n,
        float* tops,
    )
    float estimate_subsets "cart_estimate_subsets"(
        const FixedRows* rows, const uint64_t* entries, Py_ssize_t n, int32_t* n_levels
    )
    void narrow "cart_narrow"(Stretch* stretch, float least)
