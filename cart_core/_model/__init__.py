"""Fitted trees and forests as plain data."""

# Pickles from release 0.1.0 look for these here.
from .model import Model as Model
from .model import Target as Target
