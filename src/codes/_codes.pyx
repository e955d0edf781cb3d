# Turns the values of a column into codes (small whole numbers), and counts them.
#
# NumPy takes several calls for these jobs, and on a small table a call costs more than its loop.

cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from hints cimport isnan
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t
from table cimport data_of

cnp.import_array()

ctypedef fused Number:
    int64_t
    float
    double


cdef inline cnp.ndarray empty(cnp.npy_intp n, int dtype):
    return cnp.PyArray_EMPTY(1, &n, dtype, False)


cdef inline cnp.ndarray as_contiguous(values, int dtype):
    return cnp.PyArray_FROM_OTF(values, dtype, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)


include "hashing.pxi"
include "levels.pxi"


cdef inline bint holds(cnp.ndarray values, int dtype) noexcept:
    return cnp.PyArray_TYPE(values) == dtype and cnp.PyArray_ISBEHAVED_RO(values)


cdef tuple extremes_of(const Number* values, Py_ssize_t n):
    cdef Number low = values[0], high = values[0]
    cdef bint has_gaps = False
    cdef Py_ssize_t i
    for i in range(n):
        low = low if low < values[i] else values[i]
        high = high if high > values[i] else values[i]
        if Number is not int64_t:
            has_gaps |= isnan(values[i])
    if has_gaps:
        return NAN, NAN
    return low, high


def extremes(cnp.ndarray values not None):
    """The least and the greatest of an array of numbers; NaN if any is, and ±inf if it is empty."""
    cdef Py_ssize_t n = cnp.PyArray_SIZE(values)
    if not n:
        return INFINITY, -INFINITY
    # Beyond this size, NumPy's vector loops repay their calls.
    if n <= 4096 and cnp.PyArray_ISONESEGMENT(values):
        if holds(values, cnp.NPY_DOUBLE):
            return extremes_of(<double*>data_of(values), n)
        if holds(values, cnp.NPY_INT64):
            return extremes_of(<int64_t*>data_of(values), n)
    return values.min().item(), values.max().item()


cdef Py_ssize_t copy_whole(
    const Number* first, Py_ssize_t stride, Py_ssize_t n, Py_ssize_t limit, Py_ssize_t* codes
) noexcept nogil:
    """Return one more than the greatest, or -1 unless all are whole and in range."""
    cdef Py_ssize_t i, end = 0
    cdef Number value
    for i in range(n):
        value = (<const Number*>(<const char*>first + i * stride))[0]
        if Number is not int64_t and isnan(value):
            codes[i] = -1
        elif 0 <= value < limit and <Py_ssize_t>value == value:
            codes[i] = <Py_ssize_t>value
            end = max(end, codes[i] + 1)
        else:
            return -1
    return end


def code_small_numbers(cnp.ndarray values not None, Py_ssize_t limit):
    """Each row's position among the ascending distinct values (-1 for NaN), and those values.

    It needs no sort, and gives None unless the values are whole, from 0 and below `limit`.
    """
    cdef Py_ssize_t i, end, n = len(values), n_distinct = 0
    if cnp.PyArray_NDIM(values) != 1 or cnp.PyArray_ITEMSIZE(values) > 8:
        return None
    if not (holds(values, cnp.NPY_INT64) or holds(values, cnp.NPY_FLOAT)):
        values = as_contiguous(values, cnp.NPY_DOUBLE)
    code_array = empty(n, cnp.NPY_INTP)
    cdef Py_ssize_t* codes = <Py_ssize_t*>data_of(code_array)
    cdef Py_ssize_t stride = cnp.PyArray_STRIDE(values, 0)
    if holds(values, cnp.NPY_INT64):
        end = copy_whole(<int64_t*>data_of(values), stride, n, limit, codes)
    elif holds(values, cnp.NPY_FLOAT):
        end = copy_whole(<float*>data_of(values), stride, n, limit, codes)
    else:
        end = copy_whole(<double*>data_of(values), stride, n, limit, codes)
    if end < 0:
        return None
    memory = empty(end + 1, cnp.NPY_INTP)
    cdef Py_ssize_t* for_gaps = <Py_ssize_t*>data_of(memory)
    cdef Py_ssize_t* positions = for_gaps + 1
    for i in range(end):
        positions[i] = -1
    for i in range(n):
        positions[codes[i]] = 0
    for_gaps[0] = -1
    distinct = []
    for i in range(end):
        if not positions[i]:
            positions[i] = n_distinct
            n_distinct += 1
            distinct.append(i)
    for i in range(n if n_distinct < end else 0):
        codes[i] = positions[codes[i]]
    return code_array, distinct


def code_objects(values):
    """Each value's position among the distinct ones, and those in the order of first appearance."""
    cdef tuple items = tuple(values)
    cdef dict positions = {}
    cdef PyObject* position
    cdef Py_ssize_t i
    code_array = empty(len(items), cnp.NPY_INTP)
    cdef Py_ssize_t* codes = <Py_ssize_t*>data_of(code_array)
    for i in range(len(items)):
        position = PyDict_GetItemWithError(positions, items[i])
        if position:
            codes[i] = <object>position
        else:
            codes[i] = len(positions)
            positions[items[i]] = codes[i]
    return code_array, list(positions)


def types_of(values, *, bint skips_nan=False):
    """The types that occur. With `skips_nan`, a NaN does not count as a `float`."""
    cdef set types = set()
    previous = None
    for value in values:
        if type(value) is not previous:
            if skips_nan and type(value) is float and isnan(PyFloat_AS_DOUBLE(value)):
                continue
            previous = type(value)
            types.add(previous)
    return types


def count_codes(codes, cnp.npy_intp n_codes):
    """How often each code from 0 up to `n_codes` occurs. Others are ignored."""
    cdef cnp.ndarray code_array = as_contiguous(codes, cnp.NPY_INTP)
    cdef const size_t* source = <size_t*>data_of(code_array)
    count_array = cnp.PyArray_ZEROS(1, &n_codes, cnp.NPY_INTP, False)
    cdef Py_ssize_t* counts = <Py_ssize_t*>data_of(count_array)
    cdef Py_ssize_t i, n = cnp.PyArray_SIZE(code_array)
    with nogil:
        for i in range(n):
            if source[i] < <size_t>n_codes:
                counts[source[i]] += 1
    return count_array


def split_rows(codes, Py_ssize_t code):
    """The rows that have another code, and those that have this one."""
    cdef cnp.ndarray code_array = as_contiguous(codes, cnp.NPY_INT32)
    cdef const int32_t* source = <int32_t*>data_of(code_array)
    cdef Py_ssize_t row, n = cnp.PyArray_SIZE(code_array), n_matches = 0
    for row in range(n):
        n_matches += source[row] == code
    # Each row is written to both, which needs one spare place in each.
    other_array = empty(n - n_matches + 1, cnp.NPY_INTP)
    match_array = empty(n_matches + 1, cnp.NPY_INTP)
    cdef Py_ssize_t* others = <Py_ssize_t*>data_of(other_array)
    cdef Py_ssize_t* matches = <Py_ssize_t*>data_of(match_array)
    n_matches = 0
    with nogil:
        for row in range(n):
            others[row - n_matches] = matches[n_matches] = row
            n_matches += source[row] == code
    return other_array[:n - n_matches], match_array[:n_matches]


def drawn_rows(counts, weights):
    """The rows that occur, and their weights, given how many times each row does.

    The weights stay None if there are none and no row repeats.
    """
    cdef cnp.ndarray count_array = as_contiguous(counts, cnp.NPY_INTP)
    cdef const Py_ssize_t* times = <Py_ssize_t*>data_of(count_array)
    cdef Py_ssize_t i, n = cnp.PyArray_SIZE(count_array), n_rows = 0, any_bits = 0
    row_array = empty(n, cnp.NPY_INT32)
    cdef int32_t* rows = <int32_t*>data_of(row_array)
    with nogil:
        for i in range(n):
            rows[n_rows] = i
            n_rows += times[i] > 0
            any_bits |= times[i]
    if weights is None and any_bits <= 1:
        return row_array[:n_rows], None
    if weights is not None:
        weights = as_contiguous(weights, cnp.NPY_DOUBLE)
    cdef const double* each = <double*>data_of(weights)
    total_array = empty(n_rows, cnp.NPY_DOUBLE)
    cdef double* totals = <double*>data_of(total_array)
    with nogil:
        for i in range(n_rows):
            totals[i] = times[rows[i]] * (each[rows[i]] if each else 1)
    return row_array[:n_rows], total_array
