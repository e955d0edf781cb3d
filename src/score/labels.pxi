# Picks each row's class. NumPy is slow to reduce along an axis as short as the classes.

import numpy as np

from nodes cimport highest_tie
from table cimport data_of


def first_cheapest(const double[:, :] terms, double base, double factor):
    """The position of each row's first cost that ties with its lowest; 0 in a row of NaN.

    A cost is `base` + `factor` × a term, which spares the caller a copy of a large array.
    """
    result = np.empty(terms.shape[0], np.intp)
    cdef Py_ssize_t* labels = <Py_ssize_t*>data_of(result)
    cdef Py_ssize_t row, i, label
    cdef double lowest
    with nogil:
        for row in range(terms.shape[0]):
            lowest, label = base + factor * terms[row, 0], 0
            for i in range(1, terms.shape[1]):
                lowest = min(lowest, base + factor * terms[row, i])
            lowest = highest_tie(lowest)
            for i in range(terms.shape[1] - 1, -1, -1):
                label += (i - label) * (base + factor * terms[row, i] <= lowest)
            labels[row] = label
    return result
