# Encodes levels as `encode_value` does: whole numbers by look-up in an array, and Python values
# by look-up in `Feature.codes`.

import numpy as np

from hints cimport isnan
from level_text cimport code_of_unlisted
from libc.math cimport NAN
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy
from nodes cimport OTHER
from table cimport Column, Table, column_of, column_value, data_of, open_table

cdef enum:
    ROWS_AT_ONCE = 256  # few enough that a row-major matrix stays in the cache between columns


cdef inline void look_up_codes(
    Column column, Py_ssize_t start, Py_ssize_t end, const float* codes, Py_ssize_t n_codes,
    float* result,
) noexcept nogil:
    cdef Py_ssize_t row
    cdef double x, shifted, magic = 2.0 ** 52  # adding it puts a whole number in the low bits
    cdef uint64_t number, zero
    memcpy(&zero, &magic, 8)
    for row in range(start, end):
        x = column_value(column, row)
        shifted = x + magic
        memcpy(&number, &shifted, 8)
        if number - zero < <uint64_t>n_codes and shifted - magic == x:
            result[row] = codes[number - zero]
        else:
            result[row] = NAN if isnan(x) else OTHER


def encode_levels(columns, const float[::1] codes, const Py_ssize_t[::1] starts):
    """Columns × rows of codes. In column i, the number k has the code `codes[starts[i] + k]`."""
    cdef Table table
    cdef Py_ssize_t i, end, start = 0
    _table_memory = open_table(&table, columns, True)
    encoded = np.empty((table.n_features, table.n_rows), np.float32)
    cdef float* result = <float*>data_of(encoded)
    with nogil:
        while start < table.n_rows:
            end = min(start + ROWS_AT_ONCE, table.n_rows)
            for i in range(table.n_features):
                look_up_codes(
                    column_of(&table, i), start, end, &codes[starts[i]], starts[i + 1] - starts[i],
                    result + i * table.n_rows,
                )
            start = end
    return encoded


def look_up_labels(dict codes, values, bint takes_text):
    """Each value's code, and the rows that are left for `encode_value`."""
    cdef Py_ssize_t row = 0, n_rows = len(values)
    cdef list rest = []
    encoded = np.zeros(n_rows, np.float32)
    cdef float* result = <float*>data_of(encoded)
    for value in values:
        if row == n_rows:  # a value's __hash__ or __eq__ has made the list longer
            break
        code = codes.get(value)
        if code is not None:
            result[row] = code
        elif takes_text and type(value) is str:
            result[row] = code_of_unlisted(codes, value)
        elif type(value) is float and isnan(value):
            result[row] = NAN
        else:
            rest.append(row)
        row += 1
    return encoded, rest


def count_other(const float[::1] codes):
    """How many codes are OTHER, and how many are not missing."""
    cdef Py_ssize_t row
    cdef int32_t n_other, n_present  # narrow, so that the loop is vectorised
    cdef Py_ssize_t start = 0, total_other = 0, total_present = 0
    while start < codes.shape[0]:
        n_other = n_present = 0
        for row in range(start, min(start + ROWS_AT_ONCE, codes.shape[0])):
            n_other += codes[row] == OTHER
            n_present += codes[row] == codes[row]
        total_other += n_other
        total_present += n_present
        start += ROWS_AT_ONCE
    return total_other, total_present
