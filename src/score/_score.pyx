# Scoring: all the compiled code that a fitted model needs.

from cpython.datetime cimport import_datetime
cimport numpy as cnp
from walk cimport prepare_kernels

cnp.import_array()
import_datetime()

KERNELS = prepare_kernels().decode()

include "busy_nodes.pxi"
include "leaf_shares.pxi"
include "compiled_tree.pxi"
include "blocks.pxi"
include "batch.pxi"
include "labels.pxi"
include "one_row.pxi"
include "row_methods.pxi"
include "dependence.pxi"
include "quantiles.pxi"
