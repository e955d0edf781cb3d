"""The compiled modules, whose source is in src/."""
