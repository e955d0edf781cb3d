"""The fixed prefix of a model file: its magic, version, sizes and checksums."""

import os
import stat
import struct
from typing import BinaryIO, NamedTuple
from zlib import crc32

from .faults import FileFault, newer, require

MAGIC = b"\x89CART\r\n\x1a"
VERSION = 1

_FIELDS = struct.Struct("<8sIQQI")
_CHECKSUM = struct.Struct("<I")
PREFIX_SIZE = _FIELDS.size + _CHECKSUM.size
_CHUNK_SIZE = 1 << 20

#: A view spares the copy of a large array.
type Chunk = bytes | memoryview


class _Prefix(NamedTuple):
    magic: bytes
    version: int
    header_size: int
    arrays_size: int
    checksum: int

    @property
    def file_size(self) -> int:
        return PREFIX_SIZE + self.header_size + self.arrays_size


def seal(header: bytes, arrays: list[Chunk]) -> bytes:
    """Join a header and its arrays into a whole file."""
    checksum = crc32(header)
    for chunk in arrays:
        checksum = crc32(chunk, checksum)
    fields = _FIELDS.pack(MAGIC, VERSION, len(header), sum(map(len, arrays)), checksum)
    return b"".join([fields, _CHECKSUM.pack(crc32(fields)), header, *arrays])


def unseal(data: bytes) -> tuple[bytes, memoryview]:
    """Return the header and the arrays of a file that is whole and unchanged."""
    prefix = _parse_prefix(bytes(data[:PREFIX_SIZE]))
    _check_size(prefix, len(data))
    body = memoryview(data)[PREFIX_SIZE:]
    require(crc32(body) == prefix.checksum, "its contents do not match their checksum")
    return bytes(body[: prefix.header_size]), body[prefix.header_size :]


def read_whole(file: BinaryIO) -> bytes:
    """Read a file, unless its first bytes and its size already rule it out."""
    start = file.read(PREFIX_SIZE)
    prefix = _parse_prefix(start)
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode):
        _check_size(prefix, status.st_size)
        return start + file.read()
    # A pipe tells no size, and may never end.
    chunks, left = [start], prefix.file_size - PREFIX_SIZE
    while chunk := file.read(min(left, _CHUNK_SIZE)):
        chunks.append(chunk)
        left -= len(chunk)
    if file.read(1):
        raise FileFault(f"oversized: it goes on after its {prefix.file_size:,} bytes.")
    return b"".join(chunks)


def _parse_prefix(start: bytes) -> _Prefix:
    if not MAGIC.startswith(start[: len(MAGIC)]):
        raise FileFault("not a cart_core model, or its first bytes were altered.")
    if len(start) < PREFIX_SIZE:
        raise FileFault(f"truncated: it has only {len(start)} bytes.")
    fields = start[: _FIELDS.size]
    prefix = _Prefix(*_FIELDS.unpack(fields))
    intact = start[_FIELDS.size :] == _CHECKSUM.pack(crc32(fields))
    if prefix.version > VERSION:
        doubt = "" if intact else ", unless that number was altered"
        raise newer(f"it has format {prefix.version}, not {VERSION}{doubt}")
    require(intact and prefix.version > 0, "its first bytes do not match their checksum")
    return prefix


def _check_size(prefix: _Prefix, size: int) -> None:
    declared = prefix.file_size
    if size != declared:
        fault = "truncated" if size < declared else "oversized"
        raise FileFault(f"{fault}: it has {size:,} bytes, and should have {declared:,}.")
