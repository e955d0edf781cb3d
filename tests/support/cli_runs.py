"""A small table with every kind of column, and a way to run the command on it in this process."""

import csv
import io
from contextlib import redirect_stderr, redirect_stdout
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pytest

from cart_core.cli import main


@pytest.fixture(autouse=True, params=[None, 160], ids=["usual block", "tiny block"])
def block_size(request, monkeypatch):
    """A module that imports this runs each test again, with a few rows in each block."""
    if request.param:
        monkeypatch.setattr("cart_core.cli.files.fields._BLOCK_BYTES", request.param)


def long_file(test):
    """For a test whose file, or one of its rows, is too long for tiny blocks."""
    return pytest.mark.parametrize("block_size", [None, 20_000], indirect=True)(test)


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))


class Errors(io.StringIO):
    """Standard error, which a test can pass off as a terminal."""


def run(*arguments):
    out, err = io.TextIOWrapper(io.BytesIO(), "ascii"), Errors()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
    out.flush()
    return Run(status, out.buffer.getvalue().decode().replace("\r\n", "\n"), err.getvalue())


def ok(*arguments):
    done = run(*arguments)
    assert done.status == 0, done.err
    return done


def refused(*arguments):
    """The error's message."""
    done = run(*arguments)
    assert done.status == 1, done.err
    return done.err.partition("cart-core: error: ")[2]


def customers(n_rows=120):
    """Typed columns. Each one bears on `churned`, and `balance` has gaps."""
    rng = np.random.default_rng(1)
    day, age = rng.integers(300, size=n_rows), rng.integers(18, 80, n_rows)
    balance = rng.normal(800, 1500, n_rows).round(2)
    city, branch, member = rng.integers([[3], [3], [2]], size=(3, n_rows))
    risk = day / 100 + age / 20 + balance / 1500 + city + branch + 1.5 * member
    return {
        "id": [f"{i:04}" for i in range(n_rows)],
        "joined": [date(2024, 1, 1) + timedelta(int(d)) for d in day],
        "age": age.tolist(),
        "balance": [None if i % 10 == 5 else b for i, b in enumerate(balance.tolist())],
        "city": [("Oslo", "São Paulo", "New York")[i] for i in city],
        "branch": [("007", "012", "7")[i] for i in branch],
        "member": member.astype(bool).tolist(),
        "churned": ["yes" if r > 7.2 else "no" for r in risk],
    }


def as_csv(columns, **layout):
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n", **layout})
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def save(folder, content, name="data.csv"):
    """Write columns, text or bytes."""
    content = as_csv(content) if isinstance(content, dict) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name
