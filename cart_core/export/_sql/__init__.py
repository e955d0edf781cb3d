"""The SQL export."""
