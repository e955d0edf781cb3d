# Codes a column of text where it lies, through Arrow's C stream interface, which pyarrow and polars
# both offer: https://arrow.apache.org/docs/format/CStreamInterface.html

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset
from table cimport data_of


cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags, n_children
    void* children
    void* dictionary
    void (*release)(ArrowSchema*) noexcept
    void* private_data


cdef struct ArrowArray:
    int64_t length, null_count, offset, n_buffers, n_children
    const char** buffers
    void* children
    void* dictionary
    void (*release)(ArrowArray*) noexcept
    void* private_data


cdef struct ArrowStream:
    int (*get_schema)(ArrowStream*, ArrowSchema*) noexcept
    int (*get_next)(ArrowStream*, ArrowArray*) noexcept


cdef struct TextView:
    # A text of up to 12 bytes takes the place of the last three fields.
    int32_t n_bytes, prefix, buffer, offset


# What the second buffer of an array of text holds.
ctypedef fused TextIndex:
    int32_t
    int64_t
    TextView


@cython.final
cdef class Chunk:
    cdef ArrowArray array

    def __dealloc__(self):
        if self.array.release:
            self.array.release(&self.array)


cdef Py_ssize_t code_by_copy(Texts* texts, const char* start, size_t n_bytes) except -1 nogil:
    """For a text so near the start of its buffer that a whole tail cannot be read."""
    cdef char[TAIL] tail
    memset(tail, 0, TAIL)
    if n_bytes:
        memcpy(&tail[TAIL - n_bytes], start, n_bytes)
    return find_or_add(texts, start + n_bytes, tail, n_bytes, 1)


cdef int code_chunk(
    Texts* texts, const ArrowArray* array, const TextIndex* index, int32_t* codes
) except -1 nogil:
    cdef const uint8_t* is_valid = <uint8_t*>array.buffers[0] if array.null_count else NULL
    cdef const char* buffer = array.buffers[2]  # views have a third too: their buffers' sizes
    cdef const char* start
    cdef Py_ssize_t i, row, n_bytes, first = array.offset
    for row in range(array.length):
        i = first + row
        if is_valid and not is_valid[i >> 3] >> (i & 7) & 1:
            codes[row] = GAP
            continue
        if TextIndex is TextView:
            n_bytes, buffer, start = index[i].n_bytes, <char*>index, <char*>&index[i].prefix
            if n_bytes > 12:
                buffer = array.buffers[2 + index[i].buffer]
                start = buffer + index[i].offset
        else:
            n_bytes, start = index[i + 1] - index[i], buffer + index[i]
        if start + n_bytes - buffer >= TAIL:
            codes[row] = code_of_text(texts, start + n_bytes, start + n_bytes - TAIL, n_bytes, 1)
        else:
            codes[row] = code_by_copy(texts, start, n_bytes)
    return 0


cdef bytes format_of(ArrowStream* stream):
    cdef ArrowSchema schema
    if stream.get_schema(stream, &schema):
        return b""
    try:
        return schema.format
    finally:
        schema.release(&schema)


cdef list chunks_of(ArrowStream* stream):
    cdef list chunks = []
    cdef Chunk chunk
    while True:
        chunk = Chunk()
        if stream.get_next(stream, &chunk.array):
            return None
        if not chunk.array.release:
            return chunks
        if chunk.array.length:
            chunks.append(chunk)


def code_arrow_text(column):
    """Each row's position among the distinct texts (-1 for a null), and those as they appear.

    Gives None if the library cannot hand the column over as text.
    """
    if not hasattr(column, "__arrow_c_stream__"):
        return None
    capsule = column.__arrow_c_stream__()
    cdef ArrowStream* stream = <ArrowStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    cdef bytes layout = format_of(stream)
    if layout not in (b"u", b"U", b"vu") or (chunks := chunks_of(stream)) is None:
        return None
    cdef Chunk chunk
    cdef Py_ssize_t i, n_rows = 0
    for chunk in chunks:
        n_rows += chunk.array.length
    code_array = empty(n_rows, cnp.NPY_INT32)
    cdef int32_t* codes = <int32_t*>data_of(code_array)
    cdef char letter = layout[0]
    cdef Texts texts
    memset(&texts, 0, sizeof(Texts))
    try:
        for chunk in chunks:
            with nogil:
                if letter == b"u":
                    code_chunk(&texts, &chunk.array, <int32_t*>chunk.array.buffers[1], codes)
                elif letter == b"U":
                    code_chunk(&texts, &chunk.array, <int64_t*>chunk.array.buffers[1], codes)
                else:
                    code_chunk(&texts, &chunk.array, <TextView*>chunk.array.buffers[1], codes)
            codes += chunk.array.length
        return code_array, [
            PyUnicode_DecodeUTF8(<char*>start_of(texts.keys + i), texts.keys[i].size // 8, NULL)
            for i in range(texts.n_keys)
        ]
    finally:
        release_texts(&texts)
