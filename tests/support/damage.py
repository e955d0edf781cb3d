"""Take a model file apart and put it together again, to damage it behind its checksums."""

import json
import struct
from zlib import crc32

from cart_core._model_file import loads

REASONS = ("truncated", "altered", "oversized", "cyclic", "newer")


def parts(data):
    """A file's header and arrays, by the documented layout."""
    (header_size,) = struct.unpack_from("<Q", data, 12)
    return json.loads(data[36 : 36 + header_size]), data[36 + header_size :]


def sealed(header, arrays, version=1):
    """A file with valid checksums, by the documented layout."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    sizes = struct.pack("<IQQI", version, len(text), len(arrays), crc32(text + arrays))
    prefix = b"\x89CART\r\n\x1a" + sizes
    return prefix + struct.pack("<I", crc32(prefix)) + text + arrays


def places(node):
    """Every container and key in a JSON document."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def loaded_or_refused(data):
    try:
        return loads(data)[0]
    except ValueError as error:
        assert any(reason in str(error) for reason in REASONS)
        return None
