"""The PMML export."""
