"""From a fitted model and an encoded table to results."""
