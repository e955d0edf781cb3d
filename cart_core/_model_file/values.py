"""Levels, classes and parameters as JSON, with their Python and NumPy types kept."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from .._support.text import clipped
from .faults import FileFault, require

_DTYPE = r"b1|[iu][1248]|f[248]|[US]\d{1,9}|[Mm]8(\[\d{0,9}[A-Za-z]{1,2}\])?|O|T"
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MAX_DESCRIPTION = 200


@dataclass(frozen=True)
class Described:
    """Stands for a parameter that a model file cannot hold, such as a splitter.

    A loaded model predicts without it. Set the parameter again before fitting.
    """

    __module__ = "cart_core"

    description: str


class Unsupported(Exception):
    """A value's type has no form in the file."""

    def __init__(self, value: Any) -> None:
        super().__init__(f"{_short_repr(value)}, of type {type(value).__name__}")


def encode_scalar(value: Any) -> Any:
    """A level, a class or a number in its JSON form."""
    kind = type(value)
    if value is None or kind in (str, int, bool):
        return value
    if kind is float:
        return value if math.isfinite(value) else {"float": repr(value)}
    if kind is bytes:
        return {"bytes": value.hex()}
    if kind is date:
        return {"date": value.isoformat()}
    if isinstance(value, np.generic) and not isinstance(value, np.void):
        return {"scalar": encode_array(np.asarray(value))}
    # pandas' subclasses are equal to the plain types, unless they count nanoseconds.
    if isinstance(value, datetime) and not getattr(value, "nanosecond", 0):
        return {"datetime": [value.isoformat(), getattr(value.tzinfo, "key", None)]}
    if isinstance(value, timedelta) and not getattr(value, "nanoseconds", 0):
        return {"timedelta": [value.days, value.seconds, value.microseconds]}
    if kind is Decimal:
        return {"decimal": str(value)}
    raise Unsupported(value)


def encode_array(array: NDArray[Any]) -> dict[str, Any]:
    dtype = "T" if array.dtype.kind == "T" else array.dtype.str[1:]
    if not re.fullmatch(_DTYPE, dtype):
        raise Unsupported(array.flat[0] if array.size else array)
    items = array.astype(np.int64) if array.dtype.kind in "Mm" else array
    return {
        "dtype": dtype,
        "shape": list(array.shape),
        "items": [encode_scalar(item) for item in items.ravel().tolist()],
    }


def encode_parameter(name: str, value: Any) -> Any:
    """A parameter in its JSON form, or else its description."""
    if name == "cv" and isinstance(value, list | tuple | np.ndarray):
        # Fold indices are as large as the table, and mean nothing without it.
        return {"described": f"{len(value)} given folds"}
    try:
        return _encode(value)
    except Unsupported, RecursionError:
        return {"described": _short_repr(value)}


def _encode(value: Any) -> Any:
    if isinstance(value, Described):
        return {"described": value.description}
    if isinstance(value, list):
        return [_encode(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": [_encode(item) for item in value]}
    if type(value) in (set, frozenset):
        return {type(value).__name__: sorted(map(_encode, value), key=repr)}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, dict):
        return {"dict": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return {"array": encode_array(np.asarray(value))}
    return encode_scalar(value)


def _short_repr(value: Any) -> str:
    # An address would make two saves of one model differ.
    text = re.sub(r" at 0x[0-9A-Fa-f]+", "", " ".join(repr(value).split()))
    return clipped(text, _MAX_DESCRIPTION - len("..."))


class Decoder:
    """Turns JSON forms back into values. A malformed one raises some built-in error."""

    def __init__(self, header_size: int) -> None:
        # Fixed-width text lets a few bytes of JSON ask for any amount of memory.
        self._bytes_left = (1 << 26) + 64 * header_size

    def value(self, form: Any) -> Any:
        if isinstance(form, list):
            return [self.value(item) for item in form]
        if isinstance(form, dict):
            ((tag, content),) = form.items()
            if tag in _COLLECTIONS:
                return _COLLECTIONS[tag](map(self.value, content))
            if tag == "dict":
                return {self.value(key): self.value(item) for key, item in content}
            if tag == "array":
                return self.array(content)
            if tag == "range":
                return range(*content)
            if tag == "described":
                return Described(str(content))
        return self.scalar(form)

    def scalar(self, form: Any) -> Any:
        if not isinstance(form, dict | list):
            return form
        ((tag, content),) = dict(form).items()
        match tag:
            case "float":
                return float(content)
            case "bytes":
                return bytes.fromhex(content)
            case "date":
                return date.fromisoformat(content)
            case "datetime":
                return _datetime(*content)
            case "timedelta":
                return timedelta(*content)
            case "decimal":
                return Decimal(str(content))
            case "scalar":
                require(content["shape"] == [] and content["dtype"] != "O", "a scalar is an array")
                return self.array(content)[()]
        raise FileFault(f"altered: it holds a value of the unknown type {_short_repr(tag)}.")

    def array(self, form: Any) -> NDArray[Any]:
        require(re.fullmatch(_DTYPE, form["dtype"]), "an array has an unknown type")
        dtype = np.dtype(form["dtype"])
        items = [self.scalar(item) for item in form["items"]]
        self._bytes_left -= dtype.itemsize * (len(items) + 1)
        if self._bytes_left < 0:
            raise FileFault("oversized: its fixed-width text would need too much memory.")
        if dtype.kind in "Mm":
            flat: NDArray[Any] = np.array(items, dtype=np.int64).view(dtype)
        else:
            # NumPy reads a width of 0 as "whatever it takes".
            require(dtype.itemsize or not any(items), "an array's text is wider than its type")
            with np.errstate(all="raise"):
                flat = np.array(items, dtype=dtype)
        return flat.reshape(tuple(form["shape"]))


def _datetime(text: str, zone: str | None) -> datetime:
    moment = datetime.fromisoformat(text)
    if zone is not None and moment.tzinfo is not None:
        # Without the zone in this machine's database, the offset still fixes the instant.
        with suppress(KeyError, OSError):
            return moment.astimezone(ZoneInfo(zone))
    return moment
