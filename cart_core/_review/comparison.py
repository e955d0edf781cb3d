"""The result of `compare`, as columns, as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._rules.printing import MAX_PRINTED_ROWS, Printable, amounts, lay_out, percents
from .._support.text import count
from ..metrics._json import plain, records

#: The chance that anything at all is said to have moved, when nothing has.
LEVEL = 0.05
#: The usual reading of the population stability index: from where a shift is of each size.
_SHIFTS = ((0.25, "large"), (0.1, "moderate"), (0, "small"))
_NEGLIGIBLE = 0.001


class Outcome(NamedTuple):
    """What is measured of one output."""

    #: "rate", "accuracy" or "mean".
    name: str
    suffix: str
    #: Such as "rate of Status = bad".
    about: str
    #: Over all the rows of each sample; None where there is no y.
    first: float | None = None
    later: float | None = None
    #: If both have it: what the later shares would give if no rule's outcome had changed, and the
    #: adjusted p-value of the change.
    expected: float | None = None
    p: float | None = None
    #: Whether a rate is for a unit of exposure, and so is not a share.
    has_exposure: bool = False

    def column(self, ending: str) -> str:
        return self.name + ending + self.suffix

    @property
    def is_amount(self) -> bool:
        """If not, it is a share."""
        return self.name == "mean" or self.has_exposure

    def cells(self, values: Any) -> list[str]:
        if self.has_exposure:  # rates have no offset that would call for more digits
            return [amounts([value])[0] for value in values]
        return amounts(values) if self.is_amount else percents(values)


class Comparison(Printable):
    """Each rule in two samples, as a dict of columns for pandas or polars. Print it.

    The columns are "rule", "node" and "conditions" (for a forest, "band" and "conditions");
    "rows" and "share"; the outcome, which is "rate", "accuracy" or "mean", with its 95% interval,
    as in "rate_low" and "rate_high"; those again for the later sample, as in "share_later" and
    "rate_later_low"; "psi", the rule's part of the index; the p-values of the changes, "share_p"
    and such as "rate_p", which are adjusted for the number of tests; and "moved", which is true if
    one of them is under 0.05. A model of rates has "exposure" and "exposure_later" too.

    Attributes
    ----------
    psi : float
        The population stability index of the shares.
    psi_by_chance : float
        About the index that samples of these sizes from one population stay under, 95% of the time.
    outcomes : list
        For each output, over all the rows: what is measured, ``about``; its value, ``first`` and
        ``later``; the adjusted ``p`` of the change; and the value ``expected`` from the later
        shares, had no rule's outcome changed.
    notes : list of str
        What a reader needs to know besides.
    """

    psi: float
    psi_by_chance: float
    outcomes: Sequence[Outcome]
    notes: Sequence[str]

    def to_dict(self) -> dict[str, Any]:
        """The result in JSON's types, with the columns as a list of rows."""
        return {
            "n_rows": int(self["rows"].sum()),
            "n_rows_later": int(self["rows_later"].sum()),
            "psi": self.psi,
            "psi_by_chance": self.psi_by_chance,
            "outcomes": [
                {name: plain(getattr(each, name)) for name in Outcome._fields[2:-1]}
                for each in self.outcomes
            ],
            self._noun + "s": records(self),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        rows = (count(int(self[name].sum()), "row") for name in ("rows", "rows_later"))
        title = "{} on {}, and on {} later".format(count(len(self["psi"]), self._noun), *rows)
        title += "" if self._noun == "rule" else ", by what the forest predicts"
        return "\n".join([title, *self.findings, "", *self._table(), *self.notes])

    @property
    def findings(self) -> list[str]:
        """In sentences: the shift in the shares, each outcome's change, and how many moved."""
        return [self._shift(), *self._overall(), *self._verdict()]

    @property
    def _noun(self) -> str:
        return "rule" if "rule" in self else "band"

    def _shift(self) -> str:
        if self.psi < _NEGLIGIBLE:
            return f"The population stability index is under {_NEGLIGIBLE}: next to no shift."
        start = f"The population stability index is {self.psi:.3f}"
        if self.psi <= self.psi_by_chance:
            return f"{start}, which chance could give (up to {self.psi_by_chance:.2g})."
        size = next(word for least, word in _SHIFTS if self.psi - self.psi_by_chance >= least)
        return f"{start}: a {size} shift. Chance could give up to {self.psi_by_chance:.2g}."

    def _overall(self) -> Iterator[str]:
        for each in self.outcomes:
            if each.p is not None:
                first, later, expected = each.cells([each.first, each.later, each.expected])
                chance = "beyond chance" if each.p < LEVEL else "which chance could give"
                yield f"The {each.about} went from {first} to {later}, {chance}."
                if each.p < LEVEL:
                    yield f"The change in the shares alone would have made it {expected}."
            elif (value := each.later if each.first is None else each.first) is not None:
                period = "later" if each.first is None else "first"
                yield f"The {each.about} is {each.cells([value])[0]}, in the {period} sample alone."

    def _verdict(self) -> Iterator[str]:
        n_tests = sum(int(np.count_nonzero(~np.isnan(self[name]))) for name in self._tests)
        n_tests += sum(each.p is not None for each in self.outcomes)
        n_moved = int(self["moved"].sum())
        moved = count(n_moved, self._noun) if n_moved else f"No {self._noun}"
        yield f"{moved} moved beyond chance, allowing for the {count(n_tests, 'test')} made."

    @property
    def _tests(self) -> dict[str, tuple[str, str]]:
        """For each column of p-values, the two columns that it compares."""
        both = [each for each in self.outcomes if each.p is not None]
        tests = {each.column("_p"): (each.column(""), each.column("_later")) for each in both}
        return {"share_p": ("share", "share_later"), **tests}

    def _table(self) -> Iterator[str]:
        rows = self.listed_rows()
        cells = {self._noun: [str(row + 1) for row in rows]}
        cells |= {name: amounts(self[name][rows]) for name in ("rows", "rows_later")}
        cells |= {name: percents(self[name][rows]) for name in ("share", "share_later")}
        exposures = [name for name in ("exposure", "exposure_later") if name in self]
        cells |= {name: amounts(self[name][rows]) for name in exposures}
        for each in self.outcomes:
            names = [name for name in map(each.column, ("", "_later")) if name in self]
            cells |= {name: each.cells(self[name][rows]) for name in names}
        cells["moved"] = [", ".join(self.moves(row)) for row in rows]
        cells["conditions"] = [self["conditions"][row] for row in rows]
        if not self["moved"].any():
            del cells["moved"]
        yield from lay_out(cells, left=["moved", "conditions"])
        if n_more := len(self["psi"]) - len(rows):
            n_moved = int(self["moved"].sum() - self["moved"][rows].sum())
            yield f"  ... and {count(n_more, 'more ' + self._noun)}, of which {n_moved:,} moved"

    def listed_rows(self) -> NDArray[np.intp]:
        """All of them or, in a long table, the surest moves and then the largest rules."""
        least = np.fmin.reduce([self[name] for name in self._tests])
        sizes = self["share"] + self["share_later"]
        order = np.lexsort((-sizes, np.where(self["moved"], least, 1)))
        return np.sort(order) if len(order) <= MAX_PRINTED_ROWS else order[:MAX_PRINTED_ROWS]

    def moves(self, row: int) -> Iterator[str]:
        """What moved in a row of the table, such as "rate up"."""
        for test, (first, later) in self._tests.items():
            if self[test][row] < LEVEL:
                yield f"{first} {'up' if self[later][row] > self[first][row] else 'down'}"
