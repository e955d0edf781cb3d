"""The model file: plain data that runs no code. docs/model-format.md specifies it."""

import os
from collections.abc import Mapping
from typing import Any

from .._model.forest import Forest
from .._model.model import Model
from .._support.atomic import replacing
from . import envelope
from .arrays import ArrayReader, ArrayWriter
from .faults import FileFault
from .header import Header, pack_header, unpack_header
from .models import describe_extensions, pack_model, unpack_model
from .training import pack_training
from .values import Described

__all__ = ["Described", "dumps", "loads", "read", "write"]

#: The model, the name of its estimator's class, and that estimator's parameters.
Contents = tuple[Model | Forest, str, dict[str, Any]]


def dumps(model: Model | Forest, estimator_name: str, parameters: Mapping[str, Any]) -> bytes:
    """Return the bytes of a model file."""
    arrays = ArrayWriter()
    try:
        trees, forest = pack_model(model, arrays)
        text = pack_header(
            Header(
                estimator_name,
                parameters,
                model.schema,
                model.target,
                trees,
                forest,
                pack_training(model),
                describe_extensions(model),
            )
        )
        unpack_header(text)  # Never write what could not be read back.
    except FileFault as fault:
        raise ValueError(f"Cannot save this model: it is {fault}") from None
    return envelope.seal(text, arrays.chunks)


def write(
    path: str | os.PathLike[str],
    model: Model | Forest,
    estimator_name: str,
    parameters: Mapping[str, Any],
) -> None:
    """Save a model file. If that fails, a file already at `path` stays whole."""
    data = dumps(model, estimator_name, parameters)
    with replacing(path) as file:
        file.write(data)


def loads(data: bytes) -> Contents:
    """Check the bytes of a model file and return what they hold."""
    try:
        return _unpack(data)
    except FileFault as fault:
        raise ValueError(f"The model file is {fault}") from None


def read(path: str | os.PathLike[str]) -> Contents:
    """Check a model file and return what it holds."""
    try:
        with open(os.fspath(path), "rb") as file:
            return _unpack(envelope.read_whole(file))
    except FileFault as fault:
        raise ValueError(f"The file {os.fspath(path)!r} is {fault}") from None


def _unpack(data: bytes) -> Contents:
    text, body = envelope.unseal(data)
    header = unpack_header(text)
    arrays = ArrayReader(body)
    model = unpack_model(header, arrays)
    arrays.finish()
    return model, header.estimator_name, dict(header.parameters)
