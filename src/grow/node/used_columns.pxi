# Keeps the columns that are used above each node, when interactions are limited.

from interactions cimport Used, is_used, may_join
from libc.stdlib cimport free, malloc


cdef int use_column(Worker* worker, Pending* pending, Py_ssize_t feature) except -1 nogil:
    """Add the column of a node's split, for its surrogates and its children."""
    cdef OwnedUse* use
    if is_used(pending.used, feature):
        return 0
    if not may_join(&worker.problem.interactions, pending.used, feature):
        with gil:
            raise GivenSplitError(pending.given, "breaks interaction_cst")
    use = <OwnedUse*>malloc(sizeof(OwnedUse))
    if not use:
        with gil:
            raise MemoryError("Could not get more memory to grow the tree.")
    use.used, use.previous = Used(feature, pending.used), worker.last_use
    worker.last_use, pending.used = use, &use.used
    return 0


cdef void release_uses(Worker* worker) noexcept nogil:
    cdef OwnedUse* use
    while worker.last_use:
        use, worker.last_use = worker.last_use, worker.last_use.previous
        free(use)


cdef inline bint is_barred(
    const Problem* problem, const Pending* pending, Py_ssize_t feature
) noexcept nogil:
    return pending.used != NULL and not may_join(&problem.interactions, pending.used, feature)


cdef void drop_barred(const Problem* problem, ActiveNode* node) noexcept nogil:
    """No node below has a use for these segments either, so they need no more partitioning."""
    cdef Py_ssize_t i, n = 0
    for i in range(node.pending.n_segments):
        node.segments[n] = node.segments[i]
        n += not is_barred(problem, &node.pending, node.segments[i].feature)
    node.pending.n_segments = n
