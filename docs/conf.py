"""Sphinx's settings for ``make docs``."""

import cart_core

project = "cart_core"
release = cart_core.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# Links such as guide.md#tables then work on the site as they do in the repository.
myst_heading_anchors = 3
myst_enable_extensions = ["html_image"]

default_role = "py:obj"
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"cart_core {release}"
html_show_copyright = False
