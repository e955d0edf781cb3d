# Finds equal rows by 64-bit hashes. Among a billion rows, the chance that two different ones share
# a hash is about 3%. Those two are then merely held out together.

cimport numpy as cnp
from cpython.pyport cimport PY_SSIZE_T_MAX
from hints cimport isnan
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy
from table cimport Column, Table, column_of, column_value, data_of, open_table

cdef enum:
    ROWS_PER_TILE = 64  # keeps row-major input in cache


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
    if isnan(value):
        bits = 1
    bits = (bits ^ bits >> 43) * factor
    return bits ^ bits >> 29


cdef inline void hash_dense(
    const Table* table, const uint64_t* factors, Py_ssize_t n_columns, uint64_t* hashes
) noexcept nogil:
    cdef Py_ssize_t feature, row, end, start = 0
    cdef Column column
    while start < table.n_rows:
        end = min(start + ROWS_PER_TILE, table.n_rows)
        for feature in range(n_columns):
            column = column_of(table, feature)
            for row in range(start, end):
                hashes[row] += hash_cell(column_value(column, row), factors[feature])
        start = end


def hash_rows(encoded, uint64_t first_column=0, Py_ssize_t max_columns=PY_SSIZE_T_MAX):
    """A hash of each row's first `max_columns` values.

    The columns are numbered from `first_column`. A row's hash is a sum over its columns, so the
    hashes of tables that stand side by side can be added.
    """
    cdef Table table
    _memory = open_table(&table, encoded, False)
    cdef cnp.npy_intp n_rows = table.n_rows
    cdef Py_ssize_t feature, n_columns = min(table.n_features, max_columns)
    hash_array = cnp.PyArray_ZEROS(1, &n_rows, cnp.NPY_UINT64, False)
    factor_array = empty(n_columns, cnp.NPY_UINT64)
    cdef uint64_t* hashes = <uint64_t*>data_of(hash_array)
    cdef uint64_t* factors = <uint64_t*>data_of(factor_array)
    cdef int64_t i
    with nogil:
        for feature in range(n_columns):
            factors[feature] = scramble(first_column + feature + 1) | 1
        if table.indptr:
            for feature in range(n_columns):
                for i in range(table.indptr[feature], table.indptr[feature + 1]):
                    hashes[table.indices[i]] += hash_cell(table.data[i], factors[feature])
        else:
            hash_dense(&table, factors, n_columns, hashes)
    return hash_array


def code_hashes(cnp.ndarray hash_array not None):
    """Number the distinct hashes as they appear. Gives the codes, and each one's first row."""
    hash_array = as_contiguous(hash_array, cnp.NPY_UINT64)
    cdef const uint64_t* hashes = <uint64_t*>data_of(hash_array)
    cdef Py_ssize_t i, n = len(hash_array), n_distinct = 0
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


def count_draws(uint64_t seed, cnp.npy_intp n_items, Py_ssize_t n_draws):
    """How often each item comes up in even draws. NumPy takes a small tree's time to seed."""
    count_array = cnp.PyArray_ZEROS(1, &n_items, cnp.NPY_INTP, False)
    cdef Py_ssize_t* counts = <Py_ssize_t*>data_of(count_array)
    cdef uint64_t bits, size = n_items, state = scramble(~seed)
    with nogil:
        for _ in range(n_draws):
            state += 0x9E3779B97F4A7C15ULL
            bits = scramble(state)
            # The top 32 bits of the 96 in bits × size.
            counts[((bits >> 32) * size + ((bits & 0xFFFFFFFFULL) * size >> 32)) >> 32] += 1
    return count_array
