"""Replacing a file that another program holds open, as Windows refuses to."""

import os

import pytest

from cart_core._support import atomic as _atomic


@pytest.fixture
def held(tmp_path, monkeypatch):
    """Makes a file that refuses to be replaced a number of times."""

    def make(n_refusals):
        refusals, replace = [PermissionError("in use")] * n_refusals, os.replace

        def refusing(source, target):
            if refusals:
                raise refusals.pop()
            replace(source, target)

        monkeypatch.setattr(_atomic, "_PAUSES", (0, 0))
        monkeypatch.setattr(os, "replace", refusing)
        path = tmp_path / "model"
        path.write_bytes(b"old")
        return path

    return make


def test_a_file_held_briefly_is_replaced(held):
    path = held(2)
    with _atomic.replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"


def test_a_file_held_for_long_stays_whole_and_alone(held):
    path = held(3)
    with pytest.raises(PermissionError), _atomic.replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]
