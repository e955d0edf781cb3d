"""A fitted tree or forest as one HTML page that needs no network."""

from ._page import to_html

__all__ = ["to_html"]
