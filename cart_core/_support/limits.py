"""The largest problems that the library accepts."""

#: Row ids are 32-bit integers, with room left for padding.
MAX_ROWS = 2**31 - 2**20
MAX_FEATURES = 10_000_000
#: Stored levels in one column. Their codes must be exact in float32.
MAX_LEVELS = 1_000_000
MAX_CLASSES = 10_000
#: In a forest.
MAX_TREES = 1_000_000
