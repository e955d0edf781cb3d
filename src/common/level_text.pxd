# The rule for a level's text that tables and single rows share.

from cpython.unicode cimport PyUnicode_GET_LENGTH, PyUnicode_READ_CHAR
from nodes cimport OTHER


cdef inline double code_of_unlisted(dict codes, object text) except? -1:
    """Text that is not in `codes` may be there without its surrounding spaces."""
    cdef Py_ssize_t last = PyUnicode_GET_LENGTH(text) - 1
    if last >= 0 and (PyUnicode_READ_CHAR(text, 0) == 32 or PyUnicode_READ_CHAR(text, last) == 32):
        return codes.get(text.strip(" "), OTHER)
    return OTHER
