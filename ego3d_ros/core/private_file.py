"""Writes a file whole or not at all, and for its owner's eyes only.

A failure is an `OSError` that names the file that was asked for.
"""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty file, which takes the place of `path` once the block has succeeded.

    A pipe or a device has nothing to keep whole and must stay what it is, so it is yielded itself.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, 'It is read-only', str(path))
    with _staged(path) as partial:
        yield partial


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Like `replacing`, but refuse if anything is at `path`, at the start or at the end."""
    if path.exists():
        raise FileExistsError(errno.EEXIST, 'It exists, and is never overwritten', str(path))
    with _staged(path, exclusive=True) as partial:
        yield partial


@contextmanager
def _staged(path: Path, *, exclusive: bool = False) -> Iterator[Path]:
    target = Path(os.path.realpath(path))  # A link stays a link.
    # In a folder, so that the file has its own name and whatever is made beside it goes too.
    with _named_errors(path):
        folder = tempfile.TemporaryDirectory(prefix='.ego3d-', dir=target.parent)
    with folder:
        partial = Path(folder.name, target.name)
        with _named_errors(path):
            partial.touch(0o600)
        yield partial
        with _named_errors(path):
            _sync(partial)
            if exclusive:  # A hard link would do it in one step, but a USB stick has none.
                target.touch(0o600, exist_ok=False)
            partial.replace(target)
            _sync(target.parent)


@contextmanager
def _named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
