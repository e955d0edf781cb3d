# Reads columns of plain Python values in one pass: built-in numbers as float64, and strings as
# codes. A column with anything else, or with both, is left for the table layer.

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_Check, PyDict_GetItemWithError, PyDict_Next
from cpython.list cimport PyList_Check
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF, Py_XINCREF
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_Check
from hints cimport isnan, prefetch
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free
from table cimport data_of


cdef extern from "Python.h":
    # These take pointers, so that Cython counts no references in the loops.
    void* type_of "Py_TYPE"(PyObject* value)
    Py_ssize_t n_references "Py_REFCNT"(PyObject* value)
    double float_value "PyFloat_AS_DOUBLE"(PyObject* value)
    bint is_compact "PyUnicode_IS_COMPACT"(PyObject* text)
    int unit_of "PyUnicode_KIND"(PyObject* text)
    Py_ssize_t length_of "PyUnicode_GET_LENGTH"(PyObject* text)
    const char* characters_of "PyUnicode_DATA"(PyObject* text)


cdef enum:
    GAP = -1  # as a code; and the same bits are a NaN, so a gap is written before the kind is known
    ROWS_AHEAD = 8
    BYTES_AHEAD = 512
    RECENT_BITS = 9

cdef enum:
    HAS_NUMBERS = 1
    HAS_BOOLEANS = 2
    HAS_TEXT = 4
    HAS_OTHERS = 8

cdef int64_t LARGEST_EXACT_INTEGER = 1LL << 53
cdef object NUMPY_FLOAT = np.float64


cdef union Cell:
    double number
    int64_t code


cdef struct Recent:
    PyObject* text  # owned, so that no other string can take its address
    int64_t code


cdef struct PlainColumn:
    Cell* cells
    int kinds
    Texts texts
    Recent* recent  # by address: most readers of files make one string for many rows
    PyObject* labels  # a list, which keeps the memory of the texts alive


cdef inline bint is_plain(const PlainColumn* column) noexcept:
    return column.kinds <= HAS_TEXT


cdef inline bint is_plain_text(PyObject* value) noexcept:
    return type_of(value) == <void*>str and is_compact(value)


cdef inline Recent* recent_at(const PlainColumn* column, PyObject* text) noexcept:
    return column.recent + (<uint64_t><size_t>text * 0x9E3779B97F4A7C15ULL >> 64 - RECENT_BITS)


cdef int remember(PlainColumn* column, PyObject* text, int64_t code) except -1:
    if not column.recent:
        column.recent = <Recent*>calloc(1 << RECENT_BITS, sizeof(Recent))
        if not column.recent:
            raise MemoryError
    cdef Recent* recent = recent_at(column, text)
    Py_XINCREF(text)
    Py_XDECREF(recent.text)
    recent[0] = Recent(text, code)
    return 0


cdef inline int read_text(PlainColumn* column, Cell* cell, PyObject* text) except -1:
    cdef Py_ssize_t n_known = column.texts.n_keys, n_bytes = length_of(text) * unit_of(text)
    cdef const char* end = characters_of(text) + n_bytes
    # A compact string's header comes before its characters, and is longer than a tail.
    cell.code = code_of_text(&column.texts, end, end - TAIL, n_bytes, unit_of(text))
    column.kinds |= HAS_TEXT
    if n_references(text) > 1:
        remember(column, text, cell.code)
    if cell.code == n_known:
        (<list>column.labels).append(<object>text)
    return 0


cdef int read_other(PlainColumn* column, Cell* cell, PyObject* value) except -1:
    cdef int is_too_long
    cdef int64_t whole
    if type_of(value) == <void*>int:
        whole = PyLong_AsLongLongAndOverflow(<object>value, &is_too_long)
        if not is_too_long and -LARGEST_EXACT_INTEGER < whole < LARGEST_EXACT_INTEGER:
            cell.number = whole
            column.kinds |= HAS_NUMBERS
            return 0
    elif type_of(value) == <void*>bool:
        cell.number = <object>value is True
        column.kinds |= HAS_BOOLEANS
        return 0
    column.kinds |= HAS_OTHERS
    return 0


cdef int read_uncommon(PlainColumn* column, Cell* cell, PyObject* value) except -1:
    if is_plain_text(value):
        return read_text(column, cell, value)
    return read_other(column, cell, value)


cdef inline bint read_common(PlainColumn* column, Cell* cell, PyObject* value) noexcept:
    """Read a gap, a recent text or a float, and tell whether it was one of those."""
    if not value or value == <PyObject*>None:
        cell.code = GAP
        return True
    if column.recent and recent_at(column, value).text == value:
        cell.code = recent_at(column, value).code
        return True
    # Values that were made one after another mostly lie so, in too many runs for the processor.
    prefetch(<void*>(<size_t>value + BYTES_AHEAD))
    if type_of(value) != <void*>float and type_of(value) != <void*>NUMPY_FLOAT:
        return False
    if isnan(float_value(value)):
        cell.code = GAP
    else:
        cell.number = float_value(value)
        column.kinds |= HAS_NUMBERS
    return True


cdef inline int read_cell(PlainColumn* column, Py_ssize_t row, PyObject* value) except -1:
    """It runs no Python code, so a borrowed `value` is safe. NULL is None in an array."""
    if not read_common(column, column.cells + row, value):
        read_uncommon(column, column.cells + row, value)
    return 0


@cython.final
cdef class PlainColumns:
    cdef PlainColumn* columns
    cdef Py_ssize_t n_columns
    cdef cnp.ndarray cells
    cdef list labels

    def __cinit__(self, Py_ssize_t n_columns, Py_ssize_t n_rows):
        cdef Py_ssize_t i
        cdef cnp.npy_intp[2] shape = [n_columns, n_rows]
        self.cells = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, False)
        self.labels = [[] for _ in range(n_columns)]
        self.columns = <PlainColumn*>calloc(n_columns + 1, sizeof(PlainColumn))
        if not self.columns:
            raise MemoryError
        self.n_columns = n_columns
        for i in range(n_columns):
            self.columns[i].cells = <Cell*>data_of(self.cells) + i * n_rows
            self.columns[i].labels = <PyObject*>self.labels[i]

    def __dealloc__(self):
        cdef Py_ssize_t i, k
        for i in range(self.n_columns):
            release_texts(&self.columns[i].texts)
            for k in range(1 << RECENT_BITS if self.columns[i].recent else 0):
                Py_XDECREF(self.columns[i].recent[k].text)
            free(self.columns[i].recent)
        free(self.columns)

    cdef tuple result(self):
        """Columns × rows of cells, and for each column `float`, `bool`, its labels or None."""
        cdef Py_ssize_t i
        cdef list contents = []
        for i in range(self.n_columns):
            if not is_plain(self.columns + i):
                contents.append(None)
            elif self.columns[i].kinds == HAS_TEXT:
                contents.append(self.labels[i])
            else:
                contents.append(bool if self.columns[i].kinds == HAS_BOOLEANS else float)
        return self.cells, contents


cdef int read_strided(
    PlainColumn* column, const char* first, Py_ssize_t stride, Py_ssize_t start, Py_ssize_t end
) except -1:
    cdef Py_ssize_t row
    for row in range(start, end):
        if not is_plain(column):
            break
        read_cell(column, row, (<PyObject**>(first + row * stride))[0])
    return 0


def read_values(values):
    """The one column that a list or a tuple is."""
    cdef Py_ssize_t n_rows = len(values)
    cdef PlainColumns plain = PlainColumns(1, n_rows)
    with cython.critical_section(values):
        if has_items(values, n_rows):
            read_strided(
                plain.columns, <char*>PySequence_Fast_ITEMS(values), sizeof(PyObject*), 0, n_rows
            )
        else:
            plain.columns.kinds = HAS_OTHERS
    return plain.result()


def read_array(cnp.ndarray array not None, positions):
    """Some columns of a 2-D array of objects."""
    cdef Py_ssize_t i, start = 0, n_rows = cnp.PyArray_DIM(array, 0)
    cdef PlainColumns plain = PlainColumns(len(positions), n_rows)
    cdef cnp.ndarray wanted = as_contiguous(positions, cnp.NPY_INTP)
    cdef const Py_ssize_t* at = <Py_ssize_t*>data_of(wanted)
    while start < n_rows:
        for i in range(plain.n_columns):
            read_strided(
                plain.columns + i, <char*>data_of(array) + at[i] * cnp.PyArray_STRIDE(array, 1),
                cnp.PyArray_STRIDE(array, 0), start, min(start + ROWS_AT_ONCE, n_rows),
            )
        start += ROWS_AT_ONCE
    return plain.result()


cdef inline bint has_items(object values, Py_ssize_t n) noexcept:
    return (PyList_Check(values) or PyTuple_Check(values)) and PySequence_Fast_GET_SIZE(values) == n


cdef inline object row_at(list rows, Py_ssize_t row):
    with cython.critical_section(rows):
        if row + ROWS_AHEAD < len(rows):
            prefetch(PySequence_Fast_ITEMS(rows)[row + ROWS_AHEAD])
        elif row >= len(rows):  # the work of another thread, or of a key's __eq__
            raise RuntimeError("The list of rows changed size while it was being read.")
        return rows[row]


def read_rows(list rows not None, positions, Py_ssize_t n_columns):
    """Some columns of lists or tuples that each have `n_columns` values."""
    cdef Py_ssize_t i, row, n_rows = len(rows)
    cdef PlainColumns plain = PlainColumns(len(positions), n_rows)
    cdef cnp.ndarray wanted = as_contiguous(positions, cnp.NPY_INTP)
    cdef const Py_ssize_t* at = <Py_ssize_t*>data_of(wanted)
    for row in range(n_rows):
        values = row_at(rows, row)
        with cython.critical_section(values):
            if not has_items(values, n_columns):
                return plain.cells, [None] * plain.n_columns
            for i in range(plain.n_columns):
                read_cell(plain.columns + i, row, PySequence_Fast_ITEMS(values)[at[i]])
    return plain.result()


cdef inline TextKey key_of(PyObject* text) noexcept:
    """For plain text, whose header comes before its characters and is longer than a tail."""
    cdef Py_ssize_t n_bytes = length_of(text) * unit_of(text)
    cdef const char* end = characters_of(text) + n_bytes
    return text_key(end, end - TAIL, n_bytes, unit_of(text))


cdef struct Field:
    # One of the first dict's keys.
    PyObject* key
    TextKey text  # all zeros, which no text has, unless it is plain text
    PlainColumn* column  # or NULL if it is not wanted


cdef inline bint is_key_of(const Field* field, PyObject* key) noexcept:
    """Dicts that were parsed one by one have equal keys, but not the same objects."""
    if key == field.key:
        return True
    prefetch(<void*>(<size_t>key + BYTES_AHEAD))
    if not is_plain_text(key):
        return False
    cdef TextKey text = key_of(key)
    return is_same_text(&text, &field.text)


cdef inline Py_ssize_t read_in_order(
    const Field* fields, Py_ssize_t n_fields, Py_ssize_t row, object record
) except -1:
    """Walk a dict for as long as it has the wanted keys in their places, and return how far."""
    cdef Py_ssize_t i = 0, position = 0
    cdef PyObject* key
    cdef PyObject* value
    cdef PlainColumn* column
    while i < n_fields and PyDict_Next(record, &position, &key, &value):
        column = fields[i].column
        if column:
            if not is_key_of(fields + i, key):
                break
            # This is `read_cell`, which the compiler would not inline.
            if not read_common(column, column.cells + row, value):
                read_uncommon(column, column.cells + row, value)
        i += 1
    return i


def read_records(list records not None, keys, bint takes_absent):
    """The columns of dicts with these keys. An absent key is a gap only with `takes_absent`.

    Most dicts have the first one's keys in its order, and a walk is quicker than hashing.
    """
    cdef Py_ssize_t i, row, n_walked, n_rows = len(records)
    cdef PlainColumns plain = PlainColumns(len(keys), n_rows)
    cdef dict unplaced = {key: i for i, key in enumerate(keys)}
    cdef PyObject* value
    cdef tuple order = tuple(row_at(records, 0))
    if len(order) > 3 * len(keys):
        order = ()
    # The keys as they are read, and the column that takes each; -1 for none.
    reader_list = [unplaced.pop(key, -1) for key in order]
    cdef tuple all_keys = order + tuple(unplaced)
    cdef cnp.ndarray reader_array = np.array(reader_list + list(unplaced.values()), np.intp)
    cdef const Py_ssize_t* readers = <Py_ssize_t*>data_of(reader_array)
    field_array = np.zeros(len(order) * sizeof(Field), np.uint8)
    cdef Field* fields = <Field*>data_of(field_array)
    cdef Py_ssize_t n_fields = 0
    for i in range(len(order)):
        if readers[i] >= 0:
            fields[i].key, fields[i].column = <PyObject*>order[i], plain.columns + readers[i]
            n_fields = i + 1
            if is_plain_text(fields[i].key):
                fields[i].text = key_of(fields[i].key)
    for row in range(n_rows):
        record = row_at(records, row)
        if not PyDict_Check(record):
            return plain.cells, [None] * plain.n_columns
        with cython.critical_section(record):
            n_walked = read_in_order(fields, n_fields, row, record)
            for i in range(n_walked, len(all_keys)):
                if readers[i] >= 0:
                    value = PyDict_GetItemWithError(record, all_keys[i])
                    read_cell(plain.columns + readers[i], row, value)
                    if not (value or takes_absent):
                        plain.columns[readers[i]].kinds |= HAS_OTHERS
    return plain.result()


def keys_of(records):
    """The keys that occur in any of some dicts, in the order of first appearance."""
    cdef dict keys = {}
    cdef tuple order = ()
    cdef Py_ssize_t i, position
    cdef PyObject* key
    cdef bint is_known
    for record in records:
        i = position = 0
        is_known = type(record) is dict and len(<dict>record) == len(order)
        with cython.critical_section(record):
            while is_known and i < len(order) and PyDict_Next(record, &position, &key, NULL):
                is_known = key == PySequence_Fast_ITEMS(order)[i]
                i += 1
        if not is_known:
            order = tuple(record)
            for each in order:
                keys.setdefault(each)
    return list(keys)
