"""Checks an estimator's parameters, and works out what they mean."""
