# Grows trees. The parts are compiled as one unit, so that the hot loops inline; each uses only
# those included before it.

import threading

import numpy as np

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pyport cimport PY_SSIZE_T_MAX
from interactions cimport Used, has_limits, read_interactions
from kernels cimport prepare_kernels
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int8_t, int32_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcpy, memset
cimport numpy as cnp
from nodes cimport LEAF, SUBSET, Node, Split
from table cimport data_of

cnp.import_array()

KERNELS = prepare_kernels().decode()

include "buffer.pxi"
include "interrupt.pxi"
include "columns/sort.pxi"
include "columns/presort.pxi"
include "columns/bins.pxi"
include "columns/cut_value.pxi"
include "search/sums.pxi"
include "search/offer.pxi"
include "search/cuts.pxi"
include "search/level_sums.pxi"
include "search/level_lists.pxi"
include "search/all_subsets.pxi"
include "search/level_gains.pxi"
include "search/directions.pxi"
include "search/subsets.pxi"
include "search/histogram.pxi"
include "search/given_sums.pxi"
include "node/state.pxi"
include "node/used_columns.pxi"
include "node/counting.pxi"
include "node/level_charge.pxi"
include "node/running_medians.pxi"
include "node/medians.pxi"
include "node/describe.pxi"
include "node/best_split.pxi"
include "node/given_split.pxi"
include "node/surrogates.pxi"
include "node/screen_input.pxi"
include "node/screen.pxi"
include "tree/partition.pxi"
include "binned/upkeep.pxi"
include "binned/column_split.pxi"
include "binned/sides.pxi"
include "binned/votes.pxi"
include "binned/switching.pxi"
include "tree/column_draws.pxi"
include "tree/shortlist.pxi"
include "tree/recording.pxi"
include "tree/candidates.pxi"
include "tree/missing_side.pxi"
include "tree/sampled_surrogates.pxi"
include "tree/greedy.pxi"


cdef class Training:
    """A presorted table with its targets and settings, shared by all trees grown on it."""

    cdef Problem problem
    cdef Presort presort
    cdef const double[:, ::1] y
    cdef Binner binner
    cdef list arrays
    cdef object lock

    def __init__(self, Presort presort, objective, observations, settings, double histogram_cost):
        cdef Problem* problem = &self.problem
        cdef const int8_t[::1] monotonic
        cdef int8_t* decimals
        cdef Py_ssize_t feature
        self.presort, self.y, self.lock = presort, objective.y, threading.Lock()
        problem.table, problem.kinds = &presort.table, presort.kinds
        problem.has_gaps = presort.has_gaps
        self.arrays = [objective, settings.interactions]
        if settings.monotonic is not None and any(settings.monotonic):
            monotonic = np.array(settings.monotonic, np.int8)
            problem.monotonic = &monotonic[0]
            self.arrays.append(monotonic)
        read_interactions(&problem.interactions, settings.interactions)
        if settings.feature_costs is not None:
            problem.least_cost = min(settings.feature_costs)
            costs = np.divide(settings.feature_costs, problem.least_cost)
            problem.feature_costs = <double*>data_of(costs)
            self.arrays.append(costs)
        problem.summary, problem.measure = settings.criterion.summary, settings.criterion.measure
        problem.scale, problem.has_classes = settings.criterion.scale, problem.summary == SHARES
        problem.n_outputs, problem.n_values = self.y.shape[1], len(objective.output_starts)
        problem.output_starts = <int32_t*>data_of(objective.output_starts)
        problem.class_masses = <double*>data_of(objective.class_masses)
        problem.exposure = <double*>data_of(objective.exposure)
        problem.costs = <double*>data_of(objective.costs)
        problem.prunes_by_error = objective.prunes_by_error
        problem.max_depth = settings.max_depth or INT32_MAX
        problem.min_split = problem.min_split_count = settings.min_samples_split
        problem.min_leaf = problem.min_leaf_count = settings.min_samples_leaf
        problem.min_voters, problem.reports_counts = MIN_VOTERS, observations.kind == "counts"
        if observations.is_summary:
            problem.min_split, problem.min_leaf, problem.min_voters = 2, 1, 1
        problem.min_mass_share = settings.min_weight_fraction_leaf
        problem.max_surrogates = min(settings.max_surrogates, presort.table.n_features - 1, 0xFFFF)
        problem.max_competitors = min(settings.max_competitors, MAX_COMPETITORS)
        problem.max_features = settings.max_features or presort.table.n_features
        problem.splits_on_missing = settings.split_on_missing
        problem.fits_missing = settings.fits_missing and problem.summary != MEDIANS
        problem.notations = presort.notations
        problem.level_penalty = settings.level_penalty
        if problem.level_penalty:
            problem.charges_levels = memchr(problem.kinds, SUBSET, presort.table.n_features) != NULL
        problem.least_chance_gain = objective.least_chance_gain
        problem.prior_events = objective.prior_events
        problem.min_expected_events = settings.min_expected_events * objective.prior_events
        if settings.round_cuts:
            problem.decimals = decimals = <int8_t*>allocate(
                presort.memory, presort.table.n_features
            )
            for feature in range(presort.table.n_features):
                decimals[feature] = count_decimals(problem.table, presort.segments + feature)
        self.allow_histograms(histogram_cost)

    cdef int allow_histograms(self, double cost) except -1:
        """They need sums that also give a node's impurity and weight."""
        cdef Problem* problem = &self.problem
        if (
            problem.summary not in (SHARES, MEANS) or problem.n_outputs > 1 or problem.class_masses
            or problem.n_values > MAX_BINNED_CLASSES
            or problem.table.n_rows < cost * MIN_BINNED_TABLE_ROWS
        ):
            return 0
        self.binner = Binner(self.presort)
        problem.histogram_cost, problem.has_grid = cost, self.binner.is_grid
        problem.cells_per_row = problem.table.n_features
        if not problem.has_grid:
            problem.cells_per_row = (self.binner.n_listed + 1.0) / problem.table.n_rows
        problem.n_histogram_sums = self.binner.max_bins * (3.0 + (
            1 if problem.measure == QUADRATIC and problem.n_values == 2 else problem.n_values
        ))
        if problem.n_histogram_sums <= MAX_HISTOGRAM_SUMS:
            problem.binner = <void*>self.binner
        return 0

    def place_cut(self, Py_ssize_t feature, double low, double high):
        """The cut that growth would put between two neighbouring values."""
        return place_cut(&self.problem, feature, low, high)

    cdef bint needs_lists(self, bint keeps_details) noexcept:
        cdef Problem* problem = &self.problem
        if not is_sorting_quicker(problem, self.presort.segments):
            return True
        # A full search for surrogates takes all the columns.
        return problem.max_surrogates and (
            keeps_details or memchr(problem.has_gaps, True, problem.table.n_features)
        )

    cdef int rank_rows(self) except -1:
        """Find the rows' ranks in each column, once for all trees."""
        cdef Problem* problem = &self.problem
        cdef Py_ssize_t n_rows = problem.table.n_rows, n_features = problem.table.n_features
        cdef Py_ssize_t feature
        cdef uint32_t* ranks
        with self.lock:
            if not problem.ranks:
                ranks = <uint32_t*>allocate(self.presort.memory, 4 * n_features * n_rows)
                problem.missing_ranks = <uint32_t*>allocate(self.presort.memory, 4 * n_features)
                for feature in range(n_features):
                    PyErr_CheckSignals()
                    problem.missing_ranks[feature] = rank_rows(
                        self.presort.segments + feature, n_rows, problem.kinds[feature] == SUBSET,
                        ranks + feature * n_rows,
                    )
                problem.ranks = ranks
        return 0


cdef class Sample:
    """The rows of one tree, and their own copy of the sorted lists."""

    cdef Training training
    cdef SampleRows rows
    cdef Pending root
    cdef Segment* segments
    cdef list memory

    def __init__(
        self, Training training, const int32_t[::1] ids, const double[::1] weights,
        const int32_t[::1] counts, const double[:, ::1] y, monitor, *, start, given,
        bint keeps_details, bint samples_surrogates, bint takes_presort,
    ):
        """`ids` ascend, with a weight for each. `counts` and any `y` cover the whole table.

        `takes_presort`, only for all rows, uses up the lists and spares a copy.
        """
        cdef SampleRows* rows = &self.rows
        cdef Py_ssize_t slot, k, n = ids.shape[0], n_outputs = training.problem.n_outputs
        cdef list memory = []
        cdef Used* used
        self.training, self.memory = training, memory
        rows.ids = <int32_t*>allocate(memory, n * sizeof(int32_t))
        rows.y = <double*>allocate(memory, n * n_outputs * sizeof(double))
        rows.masses = <double*>allocate(memory, n * sizeof(double))
        rows.amounts = <double*>allocate(memory, n * n_outputs * sizeof(double))
        rows.labels = <int32_t*>allocate(memory, n * n_outputs * sizeof(int32_t))
        rows.sides = <uint8_t*>allocate(memory, n)
        rows.new_slots = <uint32_t*>allocate(memory, training.y.shape[0] * sizeof(uint32_t))
        rows.keeps_details, rows.start_depth = keeps_details, start.depth
        rows.min_mass = start.min_mass
        rows.price = -1 if start.price is None else start.price
        rows.price_share = -1 if start.price_share is None else start.price_share
        rows.root_values = <double*>allocate(memory, n_outputs * sizeof(double))
        for k, value in enumerate(start.root_values):
            rows.root_values[k] = value
        if counts is not None:
            memory.append(counts)
            rows.counts = &counts[0]
        if weights is not None:
            rows.weights = <double*>allocate(memory, n * sizeof(double))
            memcpy(rows.weights, &weights[0], n * sizeof(double))
        if y is None:
            y = training.y
        with nogil:
            memcpy(rows.ids, &ids[0], n * sizeof(int32_t))
            for slot in range(n):
                for k in range(n_outputs):
                    rows.y[slot * n_outputs + k] = y[ids[slot], k]
        self.root = Pending(
            form=LISTED, has_own_lists=False, n_peeled=0,
            start=0, n_rows=n, first_segment=0, n_segments=training.presort.table.n_features,
            arena_top=0, depth=start.depth, parent=LEAF, side=0, given=SEARCHED, low=start.low,
            high=start.high, budget=INFINITY, spent=0, seed=start.seed, used=NULL,
        )
        if has_limits(&training.problem.interactions):
            for column in set(start.used):
                used = <Used*>allocate(memory, sizeof(Used))
                used[0] = Used(column, self.root.used)
                self.root.used = used
        if given is not None:
            memory.append(given)
            rows.given_nodes = <Node*>data_of(given.nodes)
            rows.given_splits = <Split*>data_of(given.splits)
            rows.given_levels = <int32_t*>data_of(given.levels)
            follow_shape(rows, &self.root, 0)
            if not start.stops_below_given:
                rows.price = rows.price_share = -1  # the early stop holds only for greedy growth
        self.segments = <Segment*>allocate(memory, self.root.n_segments * sizeof(Segment))
        memcpy(self.segments, training.presort.segments, self.root.n_segments * sizeof(Segment))
        rows.has_lists = given is not None or training.needs_lists(keeps_details)
        rows.min_sampled = PY_SSIZE_T_MAX
        # A sparse table has no room for ranks, and its absent values are zeros.
        if samples_surrogates and not training.problem.table.indptr:
            rows.min_sampled = affordable_sample_size(&training.problem, self.segments, n)
        if not rows.has_lists or rows.min_sampled < PY_SSIZE_T_MAX:
            training.rank_rows()
        if not rows.has_lists:
            return
        rows.may_bin = training.problem.binner != NULL and given is None
        if rows.may_bin:
            rows.slots = <int32_t*>allocate(memory, training.y.shape[0] * sizeof(int32_t))
            if starts_binned(&training.problem, &self.root):
                self.root.form = BARE
                return
        if not takes_presort:
            self.copy_segments(monitor)
        elif rows.may_bin:
            training.binner.is_presort_used_up = True
        self.root.n_segments = drop_idle(
            &training.problem, self.segments, self.segments, self.root.n_segments, n
        )

    cdef int copy_segments(self, monitor) except -1:
        cdef Py_ssize_t i, feature, n_cells = SAMPLE_OVERRUN
        cdef uint32_t* slots = self.rows.new_slots
        cdef Interrupt interrupt = start_interrupt(monitor)
        cdef Segment* segment
        cdef Entry* target
        for feature in range(self.root.n_segments):
            n_cells += min(self.segments[feature].count, self.root.n_rows)
        target = <Entry*>allocate(self.memory, n_cells * sizeof(Entry))
        with nogil:
            memset(slots, 0xFF, self.training.y.shape[0] * sizeof(uint32_t))
            for i in range(self.root.n_rows):
                slots[self.rows.ids[i]] = i
            for feature in range(self.root.n_segments):
                segment = self.segments + feature
                segment.count = renumber_sample(segment.entries, segment.count, slots, target)
                segment.entries = target
                target += segment.count
                poll(&interrupt, segment.count)
        return 0


cdef class Grower:
    """One thread's part in growing a tree."""

    cdef Worker worker
    cdef ActiveNode node
    cdef Sample sample
    cdef object monitor

    def __init__(self, Sample sample, monitor):
        self.sample, self.monitor = sample, monitor
        self.worker.problem, self.worker.rows = &sample.training.problem, &sample.rows
        self.worker.interrupt = start_interrupt(monitor)

    def __dealloc__(self):
        release(&self.worker.records, sizeof(Records))
        release(&self.worker.scratch, sizeof(Scratch))
        release(&self.worker.memory, sizeof(PendingMemory))
        release_uses(&self.worker)

    cdef int load_root(self, Form form, const void* source, size_t size) except -1:
        """Take the segments or the histogram of the node that growth starts from."""
        cdef Worker* worker = &self.worker
        cdef Buffer* memory = &worker.scratch.segments
        if form == BINNED:
            memory = worker.memory.histograms
        memory.size = 0
        memcpy(append(memory, size), source, size)
        return 0

    def grow_root(self, Py_ssize_t max_deferred_rows=0, team=None):
        """Grow from the root, and return the subtrees left for `grow_subtree`, with their rows.

        `team(n)` must have growers `assist` with each of `n` parts.
        """
        cdef Buffer deferred = Buffer(NULL, 0, 0)
        cdef size_t size, offset = 0
        cdef Deferred* head
        self.load_root(LISTED, self.sample.segments, self.sample.root.n_segments * sizeof(Segment))
        self.worker.team = NULL if team is None else <void*>team
        subtrees = []
        try:
            with nogil:
                grow_below(&self.worker, &self.node, self.sample.root, max_deferred_rows, &deferred)
            while offset < deferred.size:
                head = <Deferred*>(deferred.data + offset)
                size = sizeof(Deferred) + head.size
                subtrees.append((head.pending.n_rows, PyBytes_FromStringAndSize(<char*>head, size)))
                offset += size
        finally:
            self.worker.team = NULL
            free(deferred.data)
        return subtrees

    def assist(self, Grower lead, Py_ssize_t first, Py_ssize_t last):
        """Do some parts of the step that `lead` waits for."""
        with nogil:
            run_part(&self.worker, &lead.node, first, last)

    def grow_subtree(self, bytes subtree):
        """Return its parent among the lead's nodes, its side, and its root among this grower's."""
        cdef const char* data = subtree
        cdef Pending root
        memcpy(&root, data, sizeof(Pending))
        link = (root.parent, root.side, self.worker.records.nodes.size // sizeof(Node))
        self.load_root(root.form, data + sizeof(Deferred), len(subtree) - sizeof(Deferred))
        root.parent, root.first_segment = LEAF, 0
        self.worker.serial = -1
        with nogil:
            grow_below(&self.worker, &self.node, root, 0, NULL)
        return link

    def records(self):
        """The bytes of the parts of a `GrownTree`. Children come after their parents."""
        cdef Records* records = &self.worker.records
        return [
            take_bytes(&records.nodes), take_bytes(&records.splits),
            take_bytes(&records.levels), take_bytes(&records.values),
            take_bytes(&records.exposures),
        ]


cdef class Owner:
    cdef void* data

    def __dealloc__(self):
        free(self.data)


cdef object take_bytes(Buffer* buffer):
    """Hand the buffer's memory to an array."""
    cdef Owner owner = Owner()
    cdef cnp.npy_intp size = buffer.size
    owner.data = reserve(buffer, 0)
    buffer[0] = Buffer(NULL, 0, 0)
    array = cnp.PyArray_SimpleNewFromData(1, &size, cnp.NPY_UINT8, owner.data)
    cnp.set_array_base(array, owner)
    return array
