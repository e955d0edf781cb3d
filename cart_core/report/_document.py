"""Template, style, script and data in one document."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from .._support.extras import require
from .._support.version import __version__

if TYPE_CHECKING:
    from jinja2 import Environment

_STYLES = ("report.css", "tree.css", "narrow.css", "print.css")


def render(template: str, scripts: Sequence[str], **content: Any) -> str:
    """The page, in ASCII. Each of the scripts may use what those before it define."""
    style, script = ("\n".join(map(_asset, names)) for names in (_STYLES, scripts))
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    page = (
        _environment()
        .get_template(template)
        .render(**content, style=style, script=script, policy=policy, version=__version__)
    )
    return page.encode("ascii", "xmlcharrefreplace").decode("ascii")


@cache
def _environment() -> Environment:
    require("jinja2", "report")
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _asset(name: str) -> str:
    # A character reference means nothing inside a script or a style, so these must be ASCII.
    return files(__package__).joinpath("assets", name).read_text(encoding="ascii")


def _digest(source: str) -> str:
    """The term of a content security policy that allows exactly this script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
