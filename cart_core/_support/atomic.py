"""Replace a file in one step, so that a crash or a full disk leaves the old one whole."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

#: Seconds between tries. Windows cannot replace a file that a reader or a virus scanner has open.
_PAUSES = (0.01, 0.05, 0.2, 1.0) if os.name == "nt" else ()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block ends without an error."""
    try:
        old_mode = os.stat(path).st_mode
    except FileNotFoundError:
        old_mode = None
    if old_mode is not None and not stat.S_ISREG(old_mode):
        # Renaming over a pipe or a device would destroy it.
        with open(path, "wb") as stream:
            yield stream
        return

    target = os.path.realpath(path)  # a symbolic link stays a link
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".cart-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            # Windows could neither rename nor delete a read-only temporary.
            if old_mode is not None and os.name != "nt":
                with suppress(PermissionError):  # some file systems have no modes
                    os.chmod(temporary, stat.S_IMODE(old_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    _sync_folder(folder)


def _replace(source: str, target: str) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            os.replace(source, target)
            return
        time.sleep(pause)
    os.replace(source, target)


def _sync_folder(folder: str) -> None:
    """Make the new name survive a power cut, on the systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
