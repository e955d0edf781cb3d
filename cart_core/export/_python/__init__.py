"""The Python export."""
