# Sums over the rows that share a code. `rows` lists the rows, or is None for all of them.

cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from table cimport data_of


def weigh_codes(code_array, cnp.npy_intp n_codes, row_array, weight_array):
    """How many of the rows have each code, and their weight. The arrays are contiguous."""
    count_array = cnp.PyArray_ZEROS(1, &n_codes, cnp.NPY_INT32, False)
    total_array = cnp.PyArray_ZEROS(1, &n_codes, cnp.NPY_DOUBLE, False)
    cdef const Py_ssize_t* codes = <Py_ssize_t*>data_of(code_array)
    cdef const Py_ssize_t* rows = <Py_ssize_t*>data_of(row_array)
    cdef const double* weights = <double*>data_of(weight_array)
    cdef int32_t* counts = <int32_t*>data_of(count_array)
    cdef double* totals = <double*>data_of(total_array)
    cdef Py_ssize_t i, row, n = len(row_array if rows else code_array)
    with nogil:
        for i in range(n):
            row = rows[i] if rows else i
            counts[codes[row]] += 1
            if weights:
                totals[codes[row]] += weights[row]
        for i in range(0 if weights else n_codes):
            totals[i] = counts[i]
    return count_array, total_array


def average_codes(code_array, total_array, row_array, weight_array, value_array):
    """The mean and the standard deviation of each code's values, given each code's weight."""
    cdef cnp.npy_intp n_codes = len(total_array)
    mean_array = cnp.PyArray_ZEROS(1, &n_codes, cnp.NPY_DOUBLE, False)
    spread_array = cnp.PyArray_ZEROS(1, &n_codes, cnp.NPY_DOUBLE, False)
    memory = cnp.PyArray_ZEROS(1, &n_codes, cnp.NPY_DOUBLE, False)
    cdef const Py_ssize_t* codes = <Py_ssize_t*>data_of(code_array)
    cdef const Py_ssize_t* rows = <Py_ssize_t*>data_of(row_array)
    cdef const double* weights = <double*>data_of(weight_array)
    cdef const double* values = <double*>data_of(value_array)
    cdef const double* totals = <double*>data_of(total_array)
    cdef double* means = <double*>data_of(mean_array)
    cdef double* spreads = <double*>data_of(spread_array)
    cdef double* sums = <double*>data_of(memory)
    cdef Py_ssize_t i, row, code, n = len(row_array if rows else code_array)
    cdef double step
    with nogil:
        # Summing from one of the values keeps a constant exact and ignores any offset.
        for i in range(n):
            row = rows[i] if rows else i
            means[codes[row]] = values[row]
        for i in range(n):
            row = rows[i] if rows else i
            sums[codes[row]] += (weights[row] if weights else 1) * (values[row] - means[codes[row]])
        for code in range(n_codes):
            means[code] += sums[code] / totals[code] if totals[code] else 0
        for i in range(n):
            row = rows[i] if rows else i
            step = values[row] - means[codes[row]]
            spreads[codes[row]] += (weights[row] if weights else 1) * step * step
        for code in range(n_codes):
            spreads[code] = sqrt(spreads[code] / totals[code]) if totals[code] else 0
    return mean_array, spread_array
