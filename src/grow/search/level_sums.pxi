# The sums of each level of an unordered column in a node, and the side that each level takes.

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t
from nodes cimport LEFT, NO_SIDE, RIGHT, TIE

cdef double WHOLE_NUMBERS = 1.5 * 2.0 ** 52  # doubles near this have no fraction

cdef enum:
    MAX_EXHAUSTIVE_LEVELS = 12


cdef struct Cell:
    # One of a level's components that is not zero.
    double amount
    Py_ssize_t component


cdef struct Levels:
    # The levels that a node holds, in the order of their codes.
    Py_ssize_t count
    Py_ssize_t stride
    double* sums
    double* keys
    Entry* order
    int32_t* codes
    int32_t* sizes  # what the limits on a leaf count
    bint sizes_are_masses
    int32_t* starts  # if they come from a segment: where each begins, and then where the last ends
    uint8_t* sides
    double* left  # room for one set of sums
    double* direction  # and another
    double* terms  # and a third
    Cell* cells  # level after level
    Py_ssize_t* first_cells  # where each level's begin, and then where the last one's end
    bint has_only_cells  # `sums` holds just the masses
    Buffer* sort_scratch


cdef inline double* level_sums(const Levels* levels, Py_ssize_t level) noexcept nogil:
    return levels.sums + level * levels.stride


cdef inline int lay_out_levels(
    Levels* levels, const Targets* targets, Py_ssize_t room, Py_ssize_t stride, Py_ssize_t n_cells,
    Buffer* memory, Buffer* sort_scratch,
) except -1 nogil:
    cdef Py_ssize_t size = n_sums(targets)
    levels.left = <double*>reserve(
        memory, (3 * size + room * (stride + 5) + 2) * sizeof(double) + n_cells * sizeof(Cell)
    )
    levels.direction = levels.left + size
    levels.terms = levels.direction + size
    levels.sums = levels.terms + size
    levels.keys = levels.sums + room * stride
    levels.order = <Entry*>(levels.keys + room)
    levels.cells = <Cell*>(levels.order + room)
    levels.first_cells = <Py_ssize_t*>(levels.cells + n_cells)
    levels.codes = <int32_t*>(levels.first_cells + room + 1)
    levels.sizes = levels.codes + room
    levels.starts = levels.sizes + room
    levels.sides = <uint8_t*>(levels.starts + room + 1)
    levels.stride, levels.count, levels.sort_scratch = stride, 0, sort_scratch
    levels.has_only_cells = False
    return 0


cdef inline int make_room(
    Levels* levels, const Targets* targets, Py_ssize_t room, Buffer* memory, Buffer* sort_scratch
) except -1 nogil:
    """For the full sums of up to `room` levels."""
    cdef Py_ssize_t n_cells = room * targets.width if targets.width > 1 else 0
    return lay_out_levels(levels, targets, room, n_sums(targets), n_cells, memory, sort_scratch)


cdef void list_cells(const Targets* targets, Levels* levels) noexcept nogil:
    cdef Py_ssize_t k, level, n = 0
    cdef const double* sums
    for level in range(levels.count):
        levels.first_cells[level], sums = n, level_sums(levels, level)
        for k in range(1, targets.width + 1):
            levels.cells[n] = Cell(sums[k], k)
            n += sums[k] != 0
    levels.first_cells[levels.count] = n


cdef inline void add_level(
    const Levels* levels, Py_ssize_t level, double factor, double* sums
) noexcept nogil:
    """Add a multiple of a level's mass and cells."""
    cdef Py_ssize_t i
    sums[0] += factor * level_sums(levels, level)[0]
    for i in range(levels.first_cells[level], levels.first_cells[level + 1]):
        sums[levels.cells[i].component] += factor * levels.cells[i].amount


cdef int keep_levels(Candidate* candidate, const Levels* levels, Buffer* store) except -1 nogil:
    """Give the candidate the levels' sides, in the form that a tree holds them."""
    cdef Py_ssize_t level
    cdef int32_t code
    candidate.levels = store
    candidate.first_level = store.size // sizeof(int32_t)
    for level in range(levels.count):
        if levels.sides[level] != NO_SIDE:
            code = levels.codes[level]
            (<int32_t*>append(store, sizeof(int32_t)))[0] = 2 * code + levels.sides[level]
    candidate.n_levels = store.size // sizeof(int32_t) - candidate.first_level
    return 0


cdef int order_levels(Levels* levels) except -1 nogil:
    """Sort by key. Keys are rounded first, so that noise does not reorder equal ones."""
    cdef Py_ssize_t level
    cdef double scale, largest = 0
    for level in range(levels.count):
        largest = max(largest, fabs(levels.keys[level]))
    if largest > 1e-280:
        scale = 1 / (largest * TIE)
        for level in range(levels.count):
            levels.keys[level] = levels.keys[level] * scale + WHOLE_NUMBERS
    return sort_values(levels.sort_scratch, levels.keys, levels.order, levels.count)


cdef void take_prefix(Levels* levels, Py_ssize_t n_below) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(levels.count):
        levels.sides[slot_of(levels.order[i])] = LEFT if n_below > 0 else RIGHT
        n_below -= levels.sizes[slot_of(levels.order[i])]


cdef void take_first(Levels* levels, Py_ssize_t n_left) noexcept nogil:
    """By levels and not by their sizes, since a level that only made rows hold has a size of 0."""
    cdef Py_ssize_t i
    for i in range(levels.count):
        levels.sides[slot_of(levels.order[i])] = LEFT if i < n_left else RIGHT


cdef void sum_left_levels(const Targets* targets, Levels* levels) noexcept nogil:
    cdef Py_ssize_t level
    clear_sums(targets, levels.left)
    for level in range(levels.count):
        if levels.sides[level] != LEFT:
            continue
        if levels.has_only_cells:
            add_level(levels, level, 1, levels.left)
        else:
            combine_sums(targets, levels.left, levels.left, 1, level_sums(levels, level))
