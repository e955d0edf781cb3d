# Hints to the compiler, which change no result.

cdef extern from * nogil:
    """
    #if defined(__GNUC__)
    #define cart_isnan(x) __builtin_isnan(x)
    #define cart_prefetch(address) __builtin_prefetch(address)
    #else
    /* MSVC's own is a call into its runtime. */
    #define cart_isnan(x) ((x) != (x))
    #define cart_prefetch(address) ((void)(address))
    #endif
    """
    bint isnan "cart_isnan"(double x)
    void prefetch "cart_prefetch"(const void* address)
