# Growable raw memory, for code that runs without the GIL.

from libc.stdlib cimport free, realloc

cdef enum:
    PADDING = 512  # bytes that vector code may read past the end of an array


cdef struct Buffer:
    char* data
    size_t size
    size_t capacity


cdef int enlarge(Buffer* buffer, size_t n_bytes) except -1 nogil:
    cdef size_t capacity = max(n_bytes, buffer.capacity + buffer.capacity // 2, <size_t>1024)
    cdef void* data = realloc(buffer.data, capacity)
    if not data:
        with gil:
            raise MemoryError(f"Could not get {capacity:,} more bytes to grow the tree.")
    buffer.data = <char*>data
    buffer.capacity = capacity
    return 0


cdef inline void* reserve(Buffer* buffer, size_t n_bytes) except NULL nogil:
    """The start of the buffer, with room for `n_bytes`. Its contents are kept, but may move."""
    if n_bytes >= buffer.capacity:
        enlarge(buffer, n_bytes + 1)
    return buffer.data


cdef inline void* append(Buffer* buffer, size_t n_bytes) except NULL nogil:
    reserve(buffer, buffer.size + n_bytes)
    buffer.size += n_bytes
    return buffer.data + buffer.size - n_bytes


cdef void release(void* buffers, size_t n_bytes) noexcept nogil:
    """Free a struct that is made of buffers alone."""
    cdef size_t i
    for i in range(n_bytes // sizeof(Buffer)):
        free((<Buffer*>buffers)[i].data)
