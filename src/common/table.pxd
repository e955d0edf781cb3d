# Reads the three forms of cart_core._table.encoded in place.

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset


cdef struct Column:
    const char* origin
    Py_ssize_t stride
    bint is_float32


cdef struct Table:
    Py_ssize_t n_rows
    Py_ssize_t n_features
    # A matrix: its first column, and the distance to the next.
    Column first
    Py_ssize_t feature_stride
    # Separate columns.
    const Column* columns
    # A sparse matrix.
    const int64_t* indptr
    const int32_t* indices
    const double* data
    const float* data32  # in place of `data`, only by row
    bint by_row


cdef inline Column column_of(const Table* table, Py_ssize_t feature) noexcept nogil:
    cdef Column column
    if table.columns:
        return table.columns[feature]
    column = table.first
    column.origin += feature * table.feature_stride
    return column


cdef inline double column_value(Column column, Py_ssize_t row) noexcept nogil:
    cdef const char* cell = column.origin + row * column.stride
    if column.is_float32:
        return (<const float*>cell)[0]
    return (<const double*>cell)[0]


cdef inline double stored_value(const Table* table, int64_t i) noexcept nogil:
    return table.data32[i] if table.data32 else table.data[i]


cdef inline double sparse_value(
    const Table* table, Py_ssize_t line, Py_ssize_t index
) noexcept nogil:
    cdef int64_t low = table.indptr[line], high = table.indptr[line + 1], middle
    while low < high:
        middle = (low + high) >> 1
        if table.indices[middle] == index:
            return stored_value(table, middle)
        if table.indices[middle] < index:
            low = middle + 1
        else:
            high = middle
    return 0


cdef inline double value_at(const Table* table, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    if not table.indptr:
        return column_value(column_of(table, feature), row)
    if table.by_row:
        return sparse_value(table, row, feature)
    return sparse_value(table, feature, row)


cdef inline void* data_of(cnp.ndarray array) noexcept:
    return NULL if array is None else cnp.PyArray_DATA(array)


cdef inline bint is_readable(cnp.ndarray array) noexcept:
    cdef int number = cnp.PyArray_TYPE(array)
    return number in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE) and cnp.PyArray_ISBEHAVED_RO(array)


cdef inline int open_column(Column* column, cnp.ndarray array) except -1:
    if not is_readable(array):
        raise TypeError(f"Encoded values must be aligned native floats, not {array.dtype}.")
    column.origin = <const char*>cnp.PyArray_DATA(array)
    column.stride = cnp.PyArray_STRIDE(array, 0)
    column.is_float32 = cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT
    return 0


cdef inline object open_table(Table* table, object encoded, bint by_row):
    """Point `table` at `encoded`. It is valid while that and the returned object live."""
    cdef Column* columns
    cdef Py_ssize_t feature
    memset(table, 0, sizeof(Table))
    if cnp.PyArray_Check(encoded):
        open_column(&table.first, encoded)
        table.n_rows = cnp.PyArray_DIM(encoded, 0)
        table.n_features = cnp.PyArray_DIM(encoded, 1)
        table.feature_stride = cnp.PyArray_STRIDE(encoded, 1)
        return None
    if hasattr(encoded, "indptr"):
        table.n_rows, table.n_features = encoded.shape
        table.by_row = by_row
        is_float32 = by_row and cnp.PyArray_TYPE(encoded.data) == cnp.NPY_FLOAT
        parts = (
            cnp.PyArray_FROM_OTF(encoded.indptr, cnp.NPY_INT64, cnp.NPY_ARRAY_IN_ARRAY),
            cnp.PyArray_FROM_OTF(encoded.indices, cnp.NPY_INT32, cnp.NPY_ARRAY_IN_ARRAY),
            cnp.PyArray_FROM_OTF(
                encoded.data, cnp.NPY_FLOAT if is_float32 else cnp.NPY_DOUBLE,
                cnp.NPY_ARRAY_IN_ARRAY,
            ),
        )
        table.indptr = <const int64_t*>data_of(parts[0])
        table.indices = <const int32_t*>data_of(parts[1])
        if is_float32:
            table.data32 = <const float*>data_of(parts[2])
        else:
            table.data = <const double*>data_of(parts[2])
        return parts
    arrays, table.n_rows = encoded
    table.n_features = len(arrays)
    memory = PyBytes_FromStringAndSize(NULL, (table.n_features + 1) * sizeof(Column))
    columns = <Column*>PyBytes_AS_STRING(memory)
    memset(columns, 0, table.n_features * sizeof(Column))
    for feature, array in enumerate(arrays):
        if array is not None:
            open_column(columns + feature, array)
            if cnp.PyArray_DIM(array, 0) != table.n_rows:
                raise ValueError("The columns of the table differ in length.")
    table.columns = columns
    return memory
