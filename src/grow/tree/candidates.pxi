# Records each column's best split at a node, for a person to choose among.

from libc.math cimport INFINITY


cdef int record_candidates(Worker* worker, ActiveNode* node, Py_ssize_t n_segments) except -1 nogil:
    cdef Candidate best
    cdef ActiveNode uncharged
    cdef Py_ssize_t i
    cdef double rank
    node.record.first_split = worker.records.splits.size // sizeof(Split)
    node.feature_costs = worker.problem.feature_costs
    uncharged = node[0]
    uncharged.level_charge = uncharged.direction_charge = 0
    for i in range(n_segments):
        search_segment(worker, node, i, WHOLE_SEGMENT, lowest_floor(node), &best)
        rank = best.score
        if rank == -INFINITY and worker.problem.charges_levels:
            # No subset is worth its charge for levels, but a person may still want the best.
            search_segment(worker, &uncharged, i, WHOLE_SEGMENT, lowest_floor(node), &best)
        if best.score > -INFINITY:
            record_split(worker, node, &best).adjusted = rank
    return 0
