# Interaction constraints: which columns may share a rule with those that are used above a node.

from libc.stdint cimport int32_t, uint64_t
from table cimport data_of


cdef struct Interactions:
    # Either groups, or the most columns that a rule may have. With neither, there is no limit.
    const uint64_t* groups  # [column][word]: a bit for each group that holds the column
    Py_ssize_t n_words
    Py_ssize_t max_columns


cdef struct Used:
    # A list of the distinct columns on the path to a node. Nodes share its tail; NULL is empty.
    int32_t column
    const Used* earlier


cdef inline int read_interactions(Interactions* limits, interactions) except -1:
    """From the class of that name in Python, which must outlive the struct."""
    limits.groups, limits.n_words, limits.max_columns = NULL, 0, 0
    if interactions is not None and interactions.groups is None:
        limits.max_columns = interactions.max_columns
    elif interactions is not None:
        limits.groups = <uint64_t*>data_of(interactions.groups)
        limits.n_words = interactions.groups.shape[1]
    return 0


cdef inline bint has_limits(const Interactions* limits) noexcept nogil:
    return limits.groups != NULL or limits.max_columns


cdef inline bint is_used(const Used* used, Py_ssize_t column) noexcept nogil:
    while used and used.column != column:
        used = used.earlier
    return used != NULL


cdef inline uint64_t open_groups(
    const Interactions* limits, const Used* used, Py_ssize_t word, uint64_t among
) noexcept nogil:
    """Those `among` one word's groups that hold all the used columns."""
    while used and among:
        among &= limits.groups[used.column * limits.n_words + word]
        used = used.earlier
    return among


cdef inline bint may_join(
    const Interactions* limits, const Used* used, Py_ssize_t column
) noexcept nogil:
    """Whether a split below the used columns may be on this one."""
    cdef Py_ssize_t word, n_others = 0
    if limits.max_columns:
        while used:
            n_others += used.column != column
            used = used.earlier
        return n_others < limits.max_columns
    for word in range(limits.n_words):
        if open_groups(limits, used, word, limits.groups[column * limits.n_words + word]):
            return True
    return not limits.groups


cdef inline bint may_stand_in(
    const Interactions* limits, const Used* used, Py_ssize_t column
) noexcept nogil:
    """Whether a surrogate may be on this column; the used ones include its primary's.

    It must be in every group that the path could still end in. Then one group holds all the
    columns that can steer a row to a leaf.
    """
    cdef Py_ssize_t word
    if limits.max_columns:
        return is_used(used, column)
    for word in range(limits.n_words):
        if open_groups(limits, used, word, ~limits.groups[column * limits.n_words + word]):
            return False
    return True
