"""Writes XML in which any text comes back as it was."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

#: A parser turns bare tabs and line ends into spaces or into other line ends.
_ESCAPES = {ord(c): f"&#{ord(c)};" for c in "\t\n\r\x85\u2028"}
_ESCAPES |= str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Xml:
    """A document, written from top to bottom. ``str()`` gives it."""

    def __init__(self) -> None:
        self._lines = ['<?xml version="1.0" encoding="UTF-8"?>']
        self._open: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    @property
    def depth(self) -> int:
        """The number of elements that are open."""
        return len(self._open)

    def add(self, tag: str, text: str | None = None, /, **attributes: str | float) -> None:
        """Write an element without children."""
        end = "/>" if text is None else f">{_escaped(text)}</{tag}>"
        self._write(_start(tag, attributes) + end)

    def open(self, tag: str, /, **attributes: str | float) -> None:
        self._write(_start(tag, attributes) + ">")
        self._open.append(tag)

    def close_to(self, depth: int) -> None:
        """Close the innermost elements, until `depth` are open."""
        while len(self._open) > depth:
            self._write(f"</{self._open.pop()}>")

    @contextmanager
    def element(self, tag: str, /, **attributes: str | float) -> Iterator[None]:
        depth = self.depth
        self.open(tag, **attributes)
        yield
        self.close_to(depth)

    def _write(self, line: str) -> None:
        self._lines.append(" " * len(self._open) + line)


def _start(tag: str, attributes: dict[str, str | float]) -> str:
    start = f"<{tag}"
    for key, value in attributes.items():
        start += f' {key}="{_escaped(value) if isinstance(value, str) else value}"'
    return start


@lru_cache(maxsize=1024)  # most are the same few names and operators
def _escaped(text: str) -> str:
    if found := _FORBIDDEN.search(text):
        raise ValueError(
            f"XML cannot hold the character {found[0]!r} in {text!r}. "
            "Remove it from the names, categories and classes, and fit again."
        )
    return text.translate(_ESCAPES)
