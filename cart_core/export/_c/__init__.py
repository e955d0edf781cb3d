"""The C export."""
