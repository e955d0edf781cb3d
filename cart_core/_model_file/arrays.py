"""Arrays of numbers, each stored without loss in as few bytes as a plain layout allows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .envelope import Chunk
from .faults import FileFault, require

# An array opens with a byte that tells its layout.
_DEFAULT = b"="
_PALETTE = b"P"
_INTEGERS = {b"B": "u1", b"H": "<u2", b"I": "<u4"}
_PLAIN = {**_INTEGERS, b"f": "<f4", b"d": "<f8"}

_MAX_PALETTE = 1 << 16
MAX_INT32 = (1 << 31) - 1


class ArrayWriter:
    """Collects the bytes of one array after another."""

    def __init__(self) -> None:
        self.chunks: list[Chunk] = []

    def integers(self, array: NDArray[Any], default: Any = None) -> None:
        """Add integers, none of them negative."""
        if default is not None and np.all(array == default):
            self.chunks.append(_DEFAULT)
        else:
            self.chunks += _narrowest_integers(array)

    def floats(self, array: NDArray[Any], default: Any = None) -> None:
        """Add floats, to come back bit for bit."""
        array = np.ascontiguousarray(array, dtype=np.float64)
        if default is not None and _same_bits(array, np.asarray(default)):
            self.chunks.append(_DEFAULT)
            return
        plain = _narrowest_floats(array)
        self.chunks += _as_palette(array, to_beat=len(plain[1])) or plain


class ArrayReader:
    """Reads arrays back in order. It allocates nothing for entries that the bytes do not hold."""

    def __init__(self, data: memoryview) -> None:
        self._rest = data

    def integers(
        self, name: str, count: int, default: Any = None, most: int = MAX_INT32
    ) -> NDArray[np.int32]:
        """Read `count` integers from 0 to `most`."""
        layout = self._layout(name)
        if layout == _DEFAULT and default is not None:
            return np.full(count, default, dtype=np.int32)
        array = self._plain(name, count, _INTEGERS.get(layout))
        require(array.max(initial=0) <= most, f"an entry of {name!r} is above {most}")
        return array.astype(np.int32)

    def floats(self, name: str, count: int, default: Any = None) -> NDArray[np.float64]:
        """Read `count` floats, none of them NaN."""
        layout = self._layout(name)
        if layout == _DEFAULT and default is not None:
            return np.full(count, default, dtype=np.float64)
        if layout != _PALETTE:
            return self._plain_floats(name, count, layout)
        size = int.from_bytes(self._take(name, 4), "little")
        palette = self._plain_floats(name, size, self._layout(name))
        return palette[self.integers(name, count, most=size - 1)]

    def finish(self) -> None:
        if len(self._rest):
            raise FileFault(f"oversized: {len(self._rest):,} bytes follow its last array.")

    def _plain_floats(self, name: str, count: int, layout: bytes) -> NDArray[np.float64]:
        array = self._plain(name, count, _PLAIN.get(layout))
        require(not np.isnan(array).any(), f"an entry of {name!r} is NaN")
        return array.astype(np.float64)

    def _plain(self, name: str, count: int, dtype: str | None) -> NDArray[Any]:
        require(dtype, f"{name!r} has an unknown layout")
        return np.frombuffer(self._take(name, count * np.dtype(dtype).itemsize), dtype)

    def _layout(self, name: str) -> bytes:
        return bytes(self._take(name, 1))

    def _take(self, name: str, size: int) -> memoryview:
        if size > len(self._rest):
            raise FileFault(
                f"altered: {name!r} is oversized, needing {size:,} bytes "
                f"where {len(self._rest):,} are left."
            )
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken


def _same_bits(array: NDArray[np.float64], other: NDArray[Any]) -> bool:
    return bool(np.all(array.view(np.uint64) == other.astype(np.float64).view(np.uint64)))


def _narrowest_integers(array: NDArray[Any]) -> list[Chunk]:
    largest = array.max(initial=0)
    layout = b"B" if largest < 1 << 8 else b"H" if largest < 1 << 16 else b"I"
    return [layout, array.astype(_INTEGERS[layout]).tobytes()]


def _narrowest_floats(array: NDArray[np.float64]) -> list[Chunk]:
    if array.min(initial=0) >= 0 and array.max(initial=0) <= MAX_INT32:
        whole = array.astype(np.int32)
        if _same_bits(array, whole):
            return _narrowest_integers(whole)
    with np.errstate(over="ignore", under="ignore"):
        single = array.astype("<f4")
    if _same_bits(array, single):
        return [b"f", single.tobytes()]
    return [b"d", array.astype("<f8", copy=False).data.cast("B")]


def _as_palette(array: NDArray[np.float64], to_beat: int) -> list[Chunk] | None:
    """The distinct values and a position per entry, if those take fewer bytes."""
    if to_beat <= len(array):
        return None
    bits = array.view(np.uint64)
    ordered = np.sort(bits)
    differs = ordered[1:] != ordered[:-1]
    distinct = ordered[np.append(True, differs)]
    if len(distinct) > _MAX_PALETTE:
        return None
    palette = [len(distinct).to_bytes(4, "little"), *_narrowest_floats(distinct.view(np.float64))]
    positions_size = 1 + len(array) * (1 if len(distinct) <= 1 << 8 else 2)
    if sum(map(len, palette)) + positions_size >= to_beat:
        return None
    return [_PALETTE, *palette, *_narrowest_integers(np.searchsorted(distinct, bits))]
