# Finds equal rows by 64-bit hashes. Two different rows of a billion share one with a chance of
# some per cent, and are then merely held out together.

cimport numpy as cnp
from hints cimport isnan
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy
from table cimport Column, Table, column_of, column_value, data_of, open_table

cdef enum:
    ROWS_PER_TILE = 256  # keeps row-major input in cache


cdef inline uint64_t scramble(uint64_t bits) noexcept nogil:
    """The finaliser of SplitMix64."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint64_t hash_cell(double value, uint64_t factor) noexcept nogil:
    """Zero adds nothing, so that a sparse table has the hashes of its dense form."""
    cdef uint64_t bits
    value += 0.0  # turns -0 into 0
    memcpy(&bits, &value, sizeof(double))
    bits = 1 if isnan(value) else bits
    bits = (bits ^ bits >> 43) * factor
    return bits ^ bits >> 29


def hash_rows(encoded, uint64_t first_column=0):
    """A hash of each row. Those of tables whose columns are numbered apart can be added."""
    cdef Table table
    _memory = open_table(&table, encoded, False)
    cdef cnp.npy_intp n = table.n_rows
    hash_array = cnp.PyArray_ZEROS(1, &n, cnp.NPY_UINT64, False)
    cdef uint64_t* hashes = <uint64_t*>data_of(hash_array)
    cdef Py_ssize_t feature, row, start = 0
    cdef int64_t i
    cdef uint64_t factor
    cdef Column column
    with nogil:
        for feature in range(table.n_features if table.indptr else 0):
            factor = scramble(first_column + feature + 1) | 1
            for i in range(table.indptr[feature], table.indptr[feature + 1]):
                hashes[table.indices[i]] += hash_cell(table.data[i], factor)
        while start < n and not table.indptr:
            for feature in range(table.n_features):
                factor = scramble(first_column + feature + 1) | 1
                column = column_of(&table, feature)
                for row in range(start, min(start + ROWS_PER_TILE, n)):
                    hashes[row] += hash_cell(column_value(column, row), factor)
            start += ROWS_PER_TILE
    return hash_array


def code_hashes(const uint64_t[::1] hashes):
    """Each one's position among the distinct ones as they first appear, and where they do."""
    cdef Py_ssize_t i, n = hashes.shape[0], n_distinct = 0
    cdef cnp.npy_intp place, size = 2
    while size < 2 * n:
        size *= 2
    code_array, first_array = empty(n, cnp.NPY_INTP), empty(n, cnp.NPY_INTP)
    memory = cnp.PyArray_ZEROS(1, &size, cnp.NPY_INT32, False)
    cdef Py_ssize_t* codes = <Py_ssize_t*>data_of(code_array)
    cdef Py_ssize_t* firsts = <Py_ssize_t*>data_of(first_array)
    cdef int32_t* known = <int32_t*>data_of(memory)  # 1 + a code
    with nogil:
        for i in range(n):
            place = scramble(hashes[i]) & (size - 1)
            while known[place] and hashes[firsts[known[place] - 1]] != hashes[i]:
                place = (place + 1) & (size - 1)
            if not known[place]:
                firsts[n_distinct] = i
                n_distinct += 1
                known[place] = n_distinct
            codes[i] = known[place] - 1
    return code_array, first_array[:n_distinct]
