# What growth knows, from the longest-lived to the shortest: the problem, one tree's rows, a node
# that waits its turn, the node being split, and one thread's own memory.

from interactions cimport Interactions, Used
from kernels cimport pack_flags
from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t, uint64_t
from nodes cimport Node, Split
from screen cimport MAX_SCREENED_CLASSES, FixedRows
from table cimport Table

cdef enum:
    # From this many cells, a node's segments are searched apart, so that threads can share them.
    # It is a matter of size alone, which keeps the tree the same on any number of threads.
    MIN_SHARED_CELLS = 1 << 18
    # The smaller child goes first, so each pending node is over twice the size of the next.
    MAX_PENDING = 34
    MIN_PACKED_ROWS = 1 << 20  # from here, a number for each row no longer fits in cache
    SEARCHED = -2  # in place of a given node, or of its left child: the search decides
    COMPARED = -3  # in place of a given node's left child: list each column's best split
    # Added to a given node's `heavier`.
    FIXED_FALLBACK = 2
    NO_SURROGATES = 4


cdef enum Prediction:  # what a node predicts
    SHARES
    MEANS
    RATES
    MEDIANS
    SCALES


cdef struct Problem:
    const Table* table
    const uint8_t* kinds  # the kind of split that each feature takes
    const uint8_t* has_gaps
    const int8_t* decimals  # that each feature's values have; NULL if cuts are plain midpoints
    const uint8_t* notations
    const uint32_t* ranks  # of the table's rows in each column, once some tree needs them
    uint32_t* missing_ranks  # of each feature
    const int8_t* monotonic  # or NULL
    Interactions interactions
    const double* feature_costs  # as multiples of the least, so that none is below 1; or NULL
    double least_cost
    void* binner  # or NULL if no node may have a histogram
    bint has_grid
    double cells_per_row
    double n_histogram_sums
    double histogram_cost  # a factor on every size from which a node takes one
    # From the table of criteria.
    Prediction summary
    Measure measure
    double scale
    bint has_classes
    Py_ssize_t n_outputs
    Py_ssize_t n_values  # a node's values: one per class or output
    const int32_t* output_starts  # for each value, where those of its output start
    const double* class_masses  # what priors and losses multiply a class's weight by, or NULL
    const double* exposure  # by id, what a row's weight is multiplied by for its mass; or NULL
    bint prunes_by_error
    const double* costs  # [true][predicted], per unit of mass; NULL for zero-one
    Py_ssize_t max_depth
    # The fewest observations, and the fewest rows that could hold so many.
    Py_ssize_t min_split_count
    Py_ssize_t min_leaf_count
    Py_ssize_t min_split
    Py_ssize_t min_leaf
    Py_ssize_t min_voters
    bint reports_counts  # the tree's numbers of rows are those of observations
    double min_mass_share
    Py_ssize_t max_surrogates
    Py_ssize_t max_competitors
    Py_ssize_t max_features
    bint splits_on_missing
    bint fits_missing
    double level_penalty
    double least_chance_gain  # that a level is charged for
    bint charges_levels  # there is a penalty, and a column to pay it
    # Poisson: the events that a node's rate borrows from the root, and the fewest that a side must
    # be expected to have if it has none.
    double prior_events
    double min_expected_events


cdef struct SampleRows:
    # By slot. A node's rows hold adjacent slots, renumbered at each split, so that look-ups from
    # its segments stay in cache and threads that work on different nodes never meet.
    int32_t* ids  # in the table
    double* y  # for each output, the value or the class's place among the node values
    double* weights  # or NULL
    double* masses
    double* amounts
    int32_t* labels
    uint8_t* sides
    uint32_t* new_slots
    int32_t* slots  # by id, for the rows of a node that `knows_slots`
    const int32_t* counts  # by id, the observations that a row stands for; NULL if each is one
    double* root_values
    int32_t start_depth
    # A shape to follow, or NULL.
    const Node* given_nodes
    const Split* given_splits
    const int32_t* given_levels
    bint has_lists  # otherwise each node sorts the columns that it draws
    bint may_bin
    bint keeps_details  # competitors, and surrogates that no row needs yet
    Py_ssize_t min_sampled  # otherwise, a node of so many observations samples such surrogates
    double min_mass
    double price  # a node with no more risk than this cannot pay for a split
    double margin  # for the rounding in a budget
    double price_share  # sets `price` from the root's risk, if not negative


cdef enum Form:  # what a node is searched by
    LISTED  # sorted lists
    BINNED  # a histogram
    BARE  # neither as yet


cdef struct Pending:
    Form form
    bint has_own_lists  # they are in its worker's memory, so no other thread may take it
    Py_ssize_t n_peeled  # the rows of all the lopsided splits down its line of larger children
    Py_ssize_t start
    Py_ssize_t n_rows
    Py_ssize_t first_segment
    Py_ssize_t n_segments
    Py_ssize_t arena_top  # the entries below it belong to this node and to those that wait
    int32_t depth
    int32_t parent
    int side
    int32_t given  # its node in the given shape, or SEARCHED
    double low  # the bounds on its value under monotonic constraints
    double high
    const Used* used  # the columns above it, if interactions are limited
    # For the early stop, which docs/exactness.md derives. Pruning will remove this subtree unless
    # it costs less than `budget`. `spent` is what its earlier siblings and their parents' splits
    # cost, back to the nearest ancestor that was a smaller child.
    double budget
    double spent
    uint64_t seed


cdef struct RowSums:
    Py_ssize_t count
    double weight
    double total  # of the weighted deviations from a centre
    double squares
    double[MAX_BINNED_CLASSES] class_weights
    double[MAX_BINNED_CLASSES] class_rows


cdef struct Totals:
    # What a binned node knows of its rows without reading them.
    RowSums rows
    # The form of its sums, as in `Targets`, which stays until it is counted afresh.
    Py_ssize_t width
    double centre
    double scale
    int32_t[MAX_BINNED_CLASSES] components  # of each class; 0 if it has no row
    int32_t last_class  # or -1 in regression
    # Since it was counted.
    double lightest
    double first_weight
    double first_squares
    double drift  # the length of the path of its mean
    bint knows_slots


cdef struct Scale:
    double unit
    double offset


cdef struct Screen:
    FixedRows rows
    int32_t[MAX_SCREENED_CLASSES + 2] total
    double unit  # of the kernel's estimates
    Scale scale  # for all the node's rows
    Py_ssize_t min_rows  # on either side
    double precision
    double root_error  # how far the root of a score may be off, doubled
    double error


cdef enum Task:
    SCREEN
    SEARCH
    PARTITION


cdef struct ActiveNode:
    Pending pending
    Node record
    Py_ssize_t count  # of its observations
    Py_ssize_t serial  # differs from the last node's
    Segment* segments  # only those that are not constant here
    Totals* totals  # or NULL if it has lists
    Histogram histogram
    Targets targets
    double tolerance
    double ceiling  # no score is higher
    double level_charge
    double direction_charge
    double chance_gain  # about the most that noise gains among many classes; else -inf
    bint has_targets  # `targets` is filled in
    double lightest  # the least mass of a row
    bint has_negligible_rows
    Screen screen
    # What the primary split did with the rows that have its value.
    Py_ssize_t primary
    Py_ssize_t n_unrouted
    Py_ssize_t n_voters  # the other rows' observations
    double[2] side_weights
    Py_ssize_t n_left
    const uint64_t* packed_sides  # or NULL
    # In a binned node: the sums of those on the left, and the side of all that are not looked up.
    double[MAX_BIN_SUMS] left_sums
    int majority
    bint swaps_rows
    # The work that threads share.
    Task task
    const int32_t* drawn  # the segments to search, or NULL for all
    Window* windows  # or NULL
    bint has_bounds  # among the windows
    const double* feature_costs  # NULL for surrogates, which pay none
    double floor
    Candidate* found


cdef struct Records:
    Buffer nodes
    Buffer splits
    Buffer levels
    Buffer values
    Buffer exposures  # each node's mass, if the rows have exposures


cdef struct Scratch:
    Buffer segments
    Buffer sums
    Buffer node_sums
    Buffer blocks
    Buffer levels
    Buffer level_sets
    Buffer sort
    Buffer entries
    Buffer spare
    Buffer shortlist
    Buffer found
    Buffer draw
    Buffer varying
    Buffer fixed
    Buffer windows
    Buffer estimates
    Buffer unplaced
    Buffer sampled
    Buffer given
    Buffer votes
    Buffer packed
    Buffer dissenting_bins
    Buffer dissenters
    Buffer dissent
    Buffer arena  # the entries of small nodes, or of the drawn columns


cdef struct PendingMemory:
    # For each place on the stack of pending nodes. A larger child takes its parent's place.
    Buffer[MAX_PENDING] histograms
    Buffer[MAX_PENDING] lists


cdef struct OwnedUse:
    # It never moves, and lasts as long as its worker, since other threads' nodes point to it.
    Used used
    OwnedUse* previous


cdef struct Worker:
    const Problem* problem
    SampleRows* rows
    Records records
    Scratch scratch
    PendingMemory memory
    OwnedUse* last_use
    const Bins* bins  # once it has needed them
    Interrupt interrupt
    Py_ssize_t serial  # of the node that `level_sets` belongs to
    void* team  # shares a step among threads, or NULL


class GivenSplitError(ValueError):
    """The rows do not allow a given split. `node` is its place in the given shape."""

    def __init__(self, node, fault):
        super().__init__(f"The split given for node {node} {fault}.")
        self.node, self.fault = node, fault


cdef inline bint has_given_split(const SampleRows* rows, const Pending* pending) noexcept nogil:
    return pending.given != SEARCHED and rows.given_nodes[pending.given].left >= 0


cdef inline double cost_of(const ActiveNode* node, Py_ssize_t index) noexcept nogil:
    return node.feature_costs[node.segments[index].feature] if node.feature_costs else 1.0


cdef inline bint is_large(const Pending* pending) noexcept nogil:
    return pending.n_rows * pending.n_segments >= MIN_SHARED_CELLS


cdef inline const uint64_t* pack_sides(Worker* worker, const Pending* pending) except? NULL nogil:
    """A huge node's `sides` as bits, which last until the next call; NULL for any other."""
    cdef uint64_t* words = NULL
    if pending.n_rows >= MIN_PACKED_ROWS:
        words = <uint64_t*>reserve(&worker.scratch.packed, pending.n_rows // 4 + sizeof(uint64_t))
        pack_flags(worker.rows.sides + pending.start, pending.n_rows, words)
    return words


cdef inline Node* recorded_nodes(Worker* worker) noexcept nogil:
    return <Node*>worker.records.nodes.data


cdef inline Split* recorded_splits(Worker* worker) noexcept nogil:
    return <Split*>worker.records.splits.data


cdef inline double weight_at(const double* weights, Py_ssize_t slot) noexcept nogil:
    return weights[slot] if weights else 1.0
