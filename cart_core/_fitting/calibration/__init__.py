"""Keeps what `quantiles=True` needs, and calibrates it on rows that were held out."""
