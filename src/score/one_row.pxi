# Scores one row of Python values. Built-in types never leave compiled code; any other value goes
# to the table layer's `encode_value`, with which the quick paths here must agree.

import sys

import numpy as np

cimport cython
from cpython.datetime cimport (
    PyDateTime_DATE_GET_HOUR, PyDateTime_DATE_GET_MICROSECOND, PyDateTime_DATE_GET_MINUTE,
    PyDateTime_DATE_GET_SECOND, PyDateTime_GET_DAY, PyDateTime_GET_MONTH, PyDateTime_GET_YEAR,
    date, datetime, timedelta, timedelta_days, timedelta_microseconds, timedelta_seconds,
)
from cpython.dict cimport PyDict_Next
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_Check
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF, Py_XINCREF
from cpython.sequence cimport PySequence_Fast_GET_ITEM, PySequence_Fast_GET_SIZE
from cpython.tuple cimport PyTuple_GET_ITEM
from hints cimport isnan
from level_text cimport code_of_unlisted
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset
cimport numpy as cnp
from nodes cimport NO_SIDE, Node, Split, side_of
from walk cimport ROOT, NEEDS_EXACT, PackedNode, is_plain, left_of, operand_of, unusual_side
from table cimport Column, column_value, data_of, is_readable, open_column


cdef extern from *:
    """
    static inline int cart_is_same_text(PyObject *one, PyObject *other) {
        if (one == other) return 1;
        if (!PyUnicode_CheckExact(one) || !PyUnicode_IS_COMPACT_ASCII(one)) return 0;
        Py_ssize_t length = PyUnicode_GET_LENGTH(one);
        if (!PyUnicode_IS_COMPACT_ASCII(other) || length != PyUnicode_GET_LENGTH(other)) return 0;
        const Py_UCS1 *a = PyUnicode_1BYTE_DATA(one), *b = PyUnicode_1BYTE_DATA(other);
        if (length > 8) return !memcmp(a, b, (size_t)length);
        while (length && a[length - 1] == b[length - 1]) length--;
        return !length;
    }
    """
    # False may also mean "not ASCII".
    bint is_same_text "cart_is_same_text"(PyObject* one, PyObject* other)
    bint is_exact_float "PyFloat_CheckExact"(PyObject* value)
    double float_value "PyFloat_AS_DOUBLE"(PyObject* value)


cdef enum:
    MAX_STACK_VALUES = 256
    TREES_AT_ONCE = 32
    SECONDS_PER_DAY = 86400
    MAX_EXACT_DAYS = 100000000  # so many days' microseconds fit 64 bits

cdef enum ValueForm:
    # What a column's values should be. UNUSUAL ones always go to `encode_value`.
    NUMBER
    TEXT_LEVEL
    LEVEL
    DATE
    NAIVE_TIME
    ZONED_TIME
    DURATION
    UNUSUAL

cdef object ABSENT = object()
cdef frozenset NUMPY_NUMBERS = frozenset({np.float32, np.int64, np.int32, np.int8, np.bool_})


cdef ValueForm form_of(feature):
    if feature.kind in ("number", "boolean"):
        return UNUSUAL if feature.gap_numbers else NUMBER
    if feature.kind in ("category", "ordered"):
        return TEXT_LEVEL if str in feature.level_types else LEVEL
    if feature.kind == "date":
        return DATE if feature.timezone is None else UNUSUAL
    if feature.kind == "datetime":
        return NAIVE_TIME if feature.timezone is None else ZONED_TIME
    return DURATION


cdef struct Key:
    # A value as packed nodes compare it. In one row's walk each comparison waits for the last, and
    # integers compare in half the time of floats.
    int32_t sortable
    float rounded


cdef inline int32_t sortable_bits(float value) noexcept:
    """The float's bits, changed so that they sort as integers the way the floats do."""
    cdef uint32_t bits
    memcpy(&bits, &value, 4)
    return <int32_t>(bits ^ (0u - (bits >> 31)) >> 1)


cdef inline Key key_of(double value) noexcept:
    return Key(sortable_bits(<float>value), <float>value)


cdef inline int64_t days_since_epoch(object day) noexcept:
    # Counting years from March puts the leap day last.
    cdef int64_t month = (PyDateTime_GET_MONTH(day) + 9) % 12
    cdef int64_t year = PyDateTime_GET_YEAR(day) - month // 10
    cdef int64_t days = 365 * year + year // 4 - year // 100 + year // 400
    return days + (153 * month + 2) // 5 + PyDateTime_GET_DAY(day) - 719469


cdef inline int64_t microseconds_of(int64_t days, int64_t seconds, int64_t rest) noexcept:
    return (days * SECONDS_PER_DAY + seconds) * 1000000 + rest


cdef inline int64_t span_of(object span) noexcept:
    return microseconds_of(
        timedelta_days(span), timedelta_seconds(span), timedelta_microseconds(span)
    )


cdef inline int64_t wall_clock_of(object time) noexcept:
    cdef int64_t minutes = 60 * PyDateTime_DATE_GET_HOUR(time) + PyDateTime_DATE_GET_MINUTE(time)
    return microseconds_of(
        days_since_epoch(time), 60 * minutes + PyDateTime_DATE_GET_SECOND(time),
        PyDateTime_DATE_GET_MICROSECOND(time),
    )


@cython.final
cdef class RowScorer:
    """Reads rows for one model. It is immutable, so any number of threads may use it."""

    cdef readonly object model
    cdef tuple trees
    cdef CompiledTree tree  # the first of them
    cdef object reader
    cdef tuple names
    cdef tuple codes
    cdef const uint8_t* forms
    cdef bint takes_floats
    cdef list classes  # of a single output
    cdef const Py_ssize_t* labels  # each node's, for a single tree
    cdef bint has_one_output
    cdef object memory

    def __init__(self, model, tuple trees, reader, labels):
        """The trees share their `features`. `labels` is each node's class, or None for a forest."""
        features = model.schema.features
        forms = np.array([form_of(feature) for feature in features], np.uint8)
        self.model, self.trees, self.tree, self.reader = model, trees, trees[0], reader
        self.names = tuple([sys.intern(str(name)) for name in model.schema.names])
        self.codes = tuple([feature.codes if feature.levels else None for feature in features])
        self.forms, self.takes_floats = <uint8_t*>data_of(forms), not forms.any()
        self.has_one_output = len(model.target.names) == 1
        if model.target.classes and self.has_one_output:
            classes = model.target.classes[0]
            self.classes = list(classes) if classes.dtype.kind in "mM" else classes.tolist()
            self.labels = <Py_ssize_t*>data_of(labels)
        self.memory = (forms, labels)

    cdef inline double encode(self, Py_ssize_t feature, object value) except? -1:
        if self.forms[feature] == NUMBER and PyFloat_Check(value):
            return PyFloat_AS_DOUBLE(value)
        return self.encode_other(feature, value)

    cdef double encode_other(self, Py_ssize_t feature, object value) except? -1:
        cdef int is_too_long, form = self.forms[feature]
        cdef long long whole
        kind = type(value)
        if value is None or kind is float and isnan(PyFloat_AS_DOUBLE(value)):
            return NAN
        if form == NUMBER:
            if kind is int or kind is bool:
                whole = PyLong_AsLongLongAndOverflow(value, &is_too_long)
                if not is_too_long:
                    return whole
            elif kind in NUMPY_NUMBERS:
                return value
        elif form == TEXT_LEVEL or form == LEVEL:
            codes = self.codes[feature]
            if codes is not None and (kind is str or kind is int or kind is float or kind is bool):
                code = (<dict>codes).get(value)
                if code is not None:
                    return code
                if kind is str and form == TEXT_LEVEL:
                    return code_of_unlisted(<dict>codes, value)
        elif kind is date and (form == DATE or form == NAIVE_TIME):
            return microseconds_of(days_since_epoch(value), 0, 0)
        elif kind is timedelta and form == DURATION:
            if -MAX_EXACT_DAYS < timedelta_days(value) < MAX_EXACT_DAYS:
                return span_of(value)
        elif kind is datetime and value.tzinfo is None:
            if form == DATE:
                return microseconds_of(days_since_epoch(value), 0, 0)
            if form == NAIVE_TIME:
                return wall_clock_of(value)
        elif kind is datetime and form == ZONED_TIME:
            offset = value.utcoffset()
            if offset is not None:
                return wall_clock_of(value) - span_of(offset)
        return self.reader.encode(feature, value)

    @cython.boundscheck(True)  # encoding may run code that shortens a list
    cdef inline double read(self, object row, Py_ssize_t feature) except? -1:
        if type(row) is list:
            return self.encode(feature, (<list>row)[feature])
        if type(row) is tuple:
            return self.encode(feature, (<tuple>row)[feature])
        if type(row) is not dict:
            return self.encode(feature, row[feature])
        value = (<dict>row).get(self.names[feature], ABSENT)
        if value is ABSENT:
            value = self.reader.find(row, feature)
        return self.encode(feature, value)

    cdef Py_ssize_t score(self, object row, double* means, Py_ssize_t* leaves) except -1:
        """The first tree's leaf; or if `means` is given, fill it with all trees' mean values.

        With `means`, any `leaves` gets each tree's leaf.
        """
        cdef Key[MAX_STACK_VALUES] few
        cdef Key* many
        if type(row) is not dict:
            if not (
                type(row) is list or type(row) is tuple
                or cnp.PyArray_CheckExact(row) and cnp.PyArray_NDIM(row) == 1
            ) or len(row) != self.tree.n_columns:
                row = self.reader.plain(row)
        if self.tree.n_features < MAX_STACK_VALUES:
            return self.walk(row, few, means, leaves)
        many = <Key*>PyMem_Malloc(self.tree.n_features * sizeof(Key))
        if not many:
            raise MemoryError
        try:
            return self.walk(row, many, means, leaves)
        finally:
            PyMem_Free(many)

    cdef inline int read_sequence(self, object row, Key* keys) except -1:
        cdef const Py_ssize_t* features = self.tree.features
        cdef Py_ssize_t i, feature
        cdef PyObject* value
        for i in range(self.tree.n_features):
            feature = features[i]
            if feature < PySequence_Fast_GET_SIZE(row) and self.forms[feature] == NUMBER:
                value = PySequence_Fast_GET_ITEM(row, feature)
                if is_exact_float(value):
                    keys[i] = key_of(float_value(value))
                    continue
            keys[i] = key_of(self.read(row, feature))
        return 0

    cdef inline int read_dict(self, object row, Key* keys) except -1:
        """Keys usually come in the training order, and walking them is quicker than hashing."""
        cdef const Py_ssize_t* features = self.tree.features
        cdef Py_ssize_t position = 0, i = 0, n = self.tree.n_features
        cdef PyObject* name
        cdef PyObject* value
        if len(<dict>row) <= 3 * n:
            while i < n and PyDict_Next(row, &position, &name, &value):
                if is_same_text(name, PyTuple_GET_ITEM(self.names, features[i])):
                    if self.forms[features[i]] == NUMBER and is_exact_float(value):
                        keys[i] = key_of(float_value(value))
                    else:
                        Py_XINCREF(value)  # encoding may run code that drops the dict's entry
                        try:
                            keys[i] = key_of(self.encode(features[i], <object>value))
                        finally:
                            Py_XDECREF(value)
                    i += 1
        while i < n:
            keys[i] = key_of(self.read(row, features[i]))
            i += 1
        return 0

    cdef inline int read_array(self, cnp.ndarray row, Key* keys) except -1:
        cdef const Py_ssize_t* features = self.tree.features
        cdef Py_ssize_t i
        cdef Column column
        if self.takes_floats and is_readable(row):
            open_column(&column, row)
            for i in range(self.tree.n_features):
                keys[i] = key_of(column_value(column, features[i]))
        else:
            for i in range(self.tree.n_features):
                keys[i] = key_of(self.read(row, features[i]))
        return 0

    cdef inline Py_ssize_t walk(
        self, object row, Key* keys, double* means, Py_ssize_t* leaves
    ) except -1:
        cdef const PackedNode* packed = self.tree.packed
        cdef size_t at = ROOT
        with cython.critical_section(row):
            if type(row) is dict:
                self.read_dict(row, keys)
            elif cnp.PyArray_CheckExact(row):
                self.read_array(<cnp.ndarray>row, keys)
            else:
                self.read_sequence(row, keys)
        if means:
            return self.walk_forest(row, keys, means, leaves)
        while packed[at].link:
            at = self.advance(<PyObject*>self.tree, packed + at, keys, row)
        return packed[at].test.node_id

    cdef int walk_forest(
        self, object row, const Key* keys, double* means, Py_ssize_t* leaves
    ) except -1:
        """Several trees descend together, so that their cache misses overlap."""
        cdef PyObject* trees[TREES_AT_ONCE]
        cdef const PackedNode* packed[TREES_AT_ONCE]
        cdef int[TREES_AT_ONCE] busy
        cdef Py_ssize_t i, k, n, at, n_busy, n_kept, first = 0, n_trees = len(self.trees)
        cdef Py_ssize_t n_values = self.tree.n_values
        cdef const double* values
        memset(means, 0, n_values * sizeof(double))
        while first < n_trees:
            n = min(n_trees - first, <Py_ssize_t>TREES_AT_ONCE)
            n_busy = 0
            for i in range(n):
                trees[i] = PyTuple_GET_ITEM(self.trees, first + i)
                packed[i], busy[n_busy] = (<CompiledTree>trees[i]).packed + ROOT, i
                n_busy += packed[i].link != 0
            while n_busy:
                n_kept = 0
                for k in range(n_busy):
                    i = busy[n_kept] = busy[k]
                    at = self.advance(trees[i], packed[i], keys, row)
                    packed[i] = (<CompiledTree>trees[i]).packed + at
                    n_kept += packed[i].link != 0
                n_busy = n_kept
            for i in range(n if leaves else 0):
                leaves[first + i] = packed[i].test.node_id
            for i in range(n):
                values = (<CompiledTree>trees[i]).values
                if not values:
                    add_shares(&(<CompiledTree>trees[i]).shares, packed[i].test.node_id, means)
                    continue
                values += packed[i].test.node_id * n_values
                for k in range(n_values):
                    means[k] += values[k]
            first += n
        for k in range(n_values):
            means[k] /= n_trees
        return 0

    cdef inline Py_ssize_t advance(
        self, PyObject* tree, const PackedNode* node, const Key* keys, object row
    ) except -1:
        cdef int side, operand_bits = (<CompiledTree>tree).operand_bits
        cdef const Key* key = keys + operand_of(node.link, operand_bits)
        cdef size_t left = left_of(node.link, operand_bits)
        cdef int32_t cut = sortable_bits(node.test.cut)
        # A key is rounded, which is quicker than narrowing it, and may be one float further out.
        if is_plain(node, key.rounded) and <uint32_t>key.sortable - <uint32_t>cut + 1u > 2:
            return left + <size_t>(key.sortable > cut)
        side = unusual_side(node, key.rounded)
        if side == NEEDS_EXACT:
            side = self.exact_side(<CompiledTree>tree, left // 2, row)
        return left + side

    cdef int exact_side(self, CompiledTree tree, size_t pair, object row) except -1:
        """As `side_by_surrogates` does, but reading each value only once it is needed."""
        cdef const ExactSplit* exact = tree.exact_splits + pair
        cdef const Node* node = tree.nodes + exact.node_id
        cdef const Split* split = tree.splits + exact.split_id
        cdef int side = tree.side_at(exact, self.read(row, split.feature))
        if side != NO_SIDE:
            return side
        for _ in range(node.n_surrogates):
            split += 1
            side = side_of(split, tree.levels, self.read(row, split.feature))
            if side != NO_SIDE:
                return side
        return node.heavier
