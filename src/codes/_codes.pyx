# Turns the values of a column into codes (small whole numbers), and counts them.
#
# NumPy takes several calls for these jobs, and on a small table a call costs more than its loop.

import numpy as np

cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from hints cimport isnan
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint64_t
from libc.string cimport memset
from table cimport data_of

cnp.import_array()

cdef enum:
    FEW_CODES = 15

ctypedef fused Number:
    int64_t
    float
    double

ctypedef fused Code:
    int8_t
    int16_t
    int32_t
    int64_t


cdef inline cnp.ndarray empty(cnp.npy_intp n, int dtype):
    return cnp.PyArray_EMPTY(1, &n, dtype, False)


cdef inline cnp.ndarray as_contiguous(values, int dtype):
    return cnp.PyArray_FROM_OTF(values, dtype, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)


include "hashing.pxi"
include "levels.pxi"
include "texts.pxi"
include "plain.pxi"
include "arrow_text.pxi"
include "sums.pxi"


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


def narrow_integers(cnp.ndarray values not None):
    """A float32 copy of contiguous int64, or None if they are not that or may not all fit."""
    if not (holds(values, cnp.NPY_INT64) and cnp.PyArray_ISONESEGMENT(values)):
        return None
    result_array = np.empty_like(values, np.float32)
    cdef const int64_t* source = <int64_t*>data_of(values)
    cdef float* result = <float*>data_of(result_array)
    cdef Py_ssize_t i, n = cnp.PyArray_SIZE(values)
    cdef uint64_t any_bits = 0
    with nogil:
        for i in range(n):
            any_bits |= <uint64_t>source[i] + (1 << 24)
            result[i] = <int32_t>source[i]
    return None if any_bits >> 25 else result_array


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


cdef cnp.ndarray as_codes(codes):
    """Contiguous signed integers, of their own width if they are that already."""
    cdef bint is_signed = cnp.PyArray_Check(codes) and cnp.PyArray_ISSIGNED(codes)
    return as_contiguous(codes, cnp.PyArray_TYPE(codes) if is_signed else cnp.NPY_INTP)


cdef void add_counts(
    const Code* codes, Py_ssize_t n, size_t n_codes, Py_ssize_t* counts
) noexcept nogil:
    cdef Py_ssize_t i, k, start = 0
    cdef Py_ssize_t[FEW_CODES + 1][4] parts
    # With few codes each increment would wait for the last, so rows take turns at four counters.
    if n_codes <= FEW_CODES:
        memset(parts, 0, sizeof(parts))
        start = n - n % 4
        for i in range(0, start, 4):
            for k in range(4):
                parts[min(<size_t>codes[i + k], <size_t>FEW_CODES)][k] += 1
        for i in range(<Py_ssize_t>n_codes):
            counts[i] = parts[i][0] + parts[i][1] + parts[i][2] + parts[i][3]
    for i in range(start, n):
        if <size_t>codes[i] < n_codes:
            counts[codes[i]] += 1


def count_codes(codes, cnp.npy_intp n_codes):
    """How often each code from 0 up to `n_codes` occurs. Others are ignored."""
    cdef cnp.ndarray code_array = as_codes(codes)
    cdef const void* source = data_of(code_array)
    count_array = cnp.PyArray_ZEROS(1, &n_codes, cnp.NPY_INTP, False)
    cdef Py_ssize_t* counts = <Py_ssize_t*>data_of(count_array)
    cdef Py_ssize_t n = cnp.PyArray_SIZE(code_array), width = cnp.PyArray_ITEMSIZE(code_array)
    with nogil:
        if width == 1:
            add_counts(<int8_t*>source, n, n_codes, counts)
        elif width == 2:
            add_counts(<int16_t*>source, n, n_codes, counts)
        elif width == 4:
            add_counts(<int32_t*>source, n, n_codes, counts)
        else:
            add_counts(<int64_t*>source, n, n_codes, counts)
    return count_array


cdef void copy_by_code(
    const Code* codes, Py_ssize_t n, const float* values, size_t last, float* result
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        result[i] = values[min(<size_t>codes[i], last)]


def take_floats(cnp.ndarray by_code not None, codes):
    """`by_code[codes]` in float32, where -1 is the last. NumPy would first widen the codes."""
    cdef cnp.ndarray code_array = as_codes(codes)
    by_code = as_contiguous(by_code, cnp.NPY_FLOAT)
    cdef const void* source = data_of(code_array)
    cdef const float* values = <float*>data_of(by_code)
    cdef Py_ssize_t n = cnp.PyArray_SIZE(code_array), width = cnp.PyArray_ITEMSIZE(code_array)
    cdef size_t last = len(by_code) - 1
    result_array = empty(n, cnp.NPY_FLOAT)
    cdef float* result = <float*>data_of(result_array)
    with nogil:
        if width == 1:
            copy_by_code(<int8_t*>source, n, values, last, result)
        elif width == 2:
            copy_by_code(<int16_t*>source, n, values, last, result)
        elif width == 4:
            copy_by_code(<int32_t*>source, n, values, last, result)
        else:
            copy_by_code(<int64_t*>source, n, values, last, result)
    return result_array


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


def sort_by_codes(order, codes, cnp.npy_intp n_codes):
    """Some items in the order of their codes, from 0 up to `n_codes`. Equal ones keep their order.

    `order` lists each item once.
    """
    cdef cnp.ndarray order_array = as_contiguous(order, cnp.NPY_INTP)
    cdef cnp.ndarray code_array = as_contiguous(codes, cnp.NPY_INTP)
    end_array, sorted_array = count_codes(code_array, n_codes), empty(len(order), cnp.NPY_INTP)
    cdef const Py_ssize_t* items = <Py_ssize_t*>data_of(order_array)
    cdef const Py_ssize_t* keys = <Py_ssize_t*>data_of(code_array)
    cdef Py_ssize_t* ends = <Py_ssize_t*>data_of(end_array)
    cdef Py_ssize_t* result = <Py_ssize_t*>data_of(sorted_array)
    cdef Py_ssize_t i, n = len(order)
    with nogil:
        for i in range(1, n_codes):
            ends[i] += ends[i - 1]
        for i in range(n - 1, -1, -1):
            ends[keys[items[i]]] -= 1
            result[ends[keys[items[i]]]] = items[i]
    return sorted_array


def deal_items(order, int32_t n_hands):
    """Deal the items out in this order, like cards, and give each one's hand."""
    cdef cnp.ndarray order_array = as_contiguous(order, cnp.NPY_INTP)
    hand_array = empty(len(order), cnp.NPY_INT32)
    cdef const Py_ssize_t* items = <Py_ssize_t*>data_of(order_array)
    cdef int32_t* hands = <int32_t*>data_of(hand_array)
    cdef Py_ssize_t i, n = len(order)
    cdef int32_t hand = 0
    with nogil:
        for i in range(n):
            hands[items[i]] = hand
            hand = hand + 1 if hand + 1 < n_hands else 0
    return hand_array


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
