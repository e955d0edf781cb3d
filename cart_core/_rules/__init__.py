"""A fitted tree in words."""

# Pickles from release 0.1.0 look for these here.
from .rules import Rule as Rule
from .rules import Rules as Rules
