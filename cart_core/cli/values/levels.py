"""Read a column of text as categories, and match slips of typing to the levels they mean."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..._model.schema import OTHER, Feature, Schema
from ..._support.text import count
from ..._table import are_mostly_unseen, is_lost
from ..console import listed, note, shown
from ..files.names import tidy
from .cells import Gaps, as_text

#: The estimators' `min_level_size`: a rarer spelling would be pooled as "other" if left alone.
_COMMON = 5
_MAX_CODE_LETTERS = 2
_WHOLE_WITH_POINT = re.compile(r"(?<=\d)\.0+$")


@lru_cache(maxsize=1 << 16)
def _key(text: str) -> str:
    """What "New York", "new  york" and "New York." have in common, or "1" and "1.0"."""
    spaced = " ".join(unicodedata.normalize("NFKC", text).split())
    bare = _WHOLE_WITH_POINT.sub("", spaced).removesuffix(".")
    # In a short code, such as the genotype Aa or the unit mV, the case is the meaning.
    is_code = sum(map(str.isalpha, bare)) <= _MAX_CODE_LETTERS and bare.casefold() != "no"
    return bare if is_code else bare.casefold()


def _by_key(texts: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for text in texts:
        groups[_key(text)].append(text)
    return dict(groups)


def _distinct(values: Any) -> tuple[Any, list[str], list[int]]:
    """Each row's position among the distinct cells, those cells, and their counts."""
    coded = as_text(values).dictionary_encode()
    counts = np.bincount(coded.indices.drop_null().to_numpy(), minlength=len(coded.dictionary))
    return coded.indices, coded.dictionary.to_pylist(), counts.tolist()


def _coded(indices: Any, labels: Sequence[str | None]) -> Any:
    return pa.DictionaryArray.from_arrays(indices, pa.array(labels, pa.string()), safe=False)


def _report_respelled(name: str, respelled: dict[str, str]) -> None:
    if respelled:
        pairs = [f"{shown(text)} as {shown(level)}" for text, level in list(respelled.items())[:5]]
        note(f"In column {shown(name)}, read {', '.join(pairs)}{', ...' * (len(respelled) > 5)}.")


def _marks_that_are_classes(texts: set[str], gaps: Gaps) -> set[str]:
    """The usual spellings of missing that belong with a target's other labels."""
    others = texts - gaps.in_text
    if gaps.given is not None or {text.casefold() for text in others} <= {"yes", "no", "y", "n"}:
        return set()
    classes = {"None"}
    if "+" in others:
        classes |= {"-", "--"}
    # Beside codes such as EU, NA is North America, unless other columns use it for missing.
    are_codes = all(text.isalpha() and text.isupper() for text in others)
    if are_codes and 2 in map(len, others) and "NA" not in gaps.seen:
        classes.add("NA")
    return classes


def learn_levels(name: str, values: Any, gaps: Gaps, *, is_target: bool) -> Any:
    """A training column as tidy text. A rare spelling joins the one common level like it."""
    indices, cells, counts = _distinct(values)
    texts = list(map(tidy, cells))
    missing = gaps.in_text - (_marks_that_are_classes(set(texts), gaps) if is_target else set())
    sizes: dict[str, int] = defaultdict(int)
    for text, n_rows in zip(texts, counts, strict=True):
        (gaps.seen if text in missing else sizes)[text] += n_rows

    respelled, apart = {}, []
    for alike in _by_key(sizes).values():
        common = [text for text in alike if sizes[text] >= _COMMON]
        if len(common) == 1:
            respelled.update({text: common[0] for text in alike if text != common[0]})
        elif len(alike) > 1:  # Aaa and AAA may well be two things
            apart.append(alike)
    _report_respelled(name, respelled)
    if apart:
        note(
            f"Warning: column {shown(name)} has categories that differ only in case, spacing or "
            f"a point, such as {listed(apart[0], 3)}. They are kept apart."
        )
    labels = [None if text in missing else respelled.get(text, text) for text in texts]
    return pa.array(labels, pa.string()).take(indices)


def as_spelled(texts: Iterable[str], values: Any) -> list[str]:
    """Each text as a column spells it, as 2.0 for 2, unless it has none or several like it."""
    groups = _by_key(_distinct(values)[1])
    return [alike[0] if len(alike := groups.get(_key(text), [])) == 1 else text for text in texts]


class LevelReader:
    """Reads cells as a model's levels or classes, which need not be text."""

    def __init__(self, feature: Feature, gaps: Gaps) -> None:
        self._feature, self._gaps = feature, gaps
        levels = feature.levels
        self._all_text = all(isinstance(level, str) for level in levels)
        self._exact = {str(level): level for level in levels}
        self._tidied = {tidy(text): level for text, level in self._exact.items()} | self._exact
        self._alike = _by_key(self._exact)
        # A model that was fitted in Python may have a level such as NA.
        self._missing = gaps.in_text.difference(self._exact).union(gaps.chosen)
        self._respelled: dict[str, str] = {}
        self._n_unknown = self._n_present = 0
        self._an_unknown = ""

    def read(self, values: Any) -> Any:
        indices, cells, counts = _distinct(values)
        labels = list(map(self._level, cells, counts, strict=True))
        pairs = zip(labels, counts, strict=True)
        self._n_present += sum(n_rows for label, n_rows in pairs if label is not None)
        if self._all_text:
            return _coded(indices, labels)
        by_code: NDArray[np.object_] = np.array([*labels, None], object)
        return by_code[indices.fill_null(len(labels)).to_numpy()]

    def _level(self, cell: str, n_rows: int) -> Any:
        text = cell if cell in self._exact else tidy(cell)
        codes = self._feature.codes
        code = codes.get(cell) or codes.get(cell.strip(" "), OTHER)
        if code > OTHER and text not in self._gaps.chosen:  # as the library matches it
            return self._feature.levels[int(code) - 1]
        if text in self._missing:
            self._gaps.seen[text] += n_rows
            return None
        if text in self._tidied:
            return self._tidied[text]
        if len(alike := self._alike.get(_key(text), [])) == 1:
            if self._all_text and len(self._respelled) < 100:
                self._respelled[text] = alike[0]
            return self._exact[alike[0]]
        if not self._all_text:
            try:
                number = float(text)
            except ValueError:
                pass  # the estimator says that this is no level
            else:
                level = int(number) if number.is_integer() else number
                if str(level) not in self._exact:
                    self._count_unknown(text, n_rows)
                return level
        self._count_unknown(text, n_rows)
        return text

    def _count_unknown(self, text: str, n_rows: int) -> None:
        self._n_unknown += n_rows
        self._an_unknown = self._an_unknown or text

    def report(self) -> None:
        name = self._feature.name
        _report_respelled(name, self._respelled)
        if self._n_unknown:
            is_most = are_mostly_unseen(self._feature, self._n_unknown, self._n_present)
            note(
                f"{'Warning: in' if is_most else 'In'} column {shown(name)}, "
                f"{count(self._n_unknown, 'row')} had a category that was rare or absent in "
                f"training, such as {shown(self._an_unknown)}."
            )


def report_lost_columns(schema: Schema) -> None:
    if lost := [feature.name for feature in schema.features if is_lost(feature)]:
        note(
            f"Warning: nearly all the categories of {listed(lost)} are too rare for a tree to "
            "use. --drop leaves a column out, and --numeric reads it as numbers."
        )
