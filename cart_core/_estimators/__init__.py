"""The public estimators, which lead to all the other parts."""
