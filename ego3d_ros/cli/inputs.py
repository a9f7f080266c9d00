"""Input that may come down a pipe."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ego3d_ros.core.errors import InputError


@contextmanager
def whole_file(path: Path) -> Iterator[tuple[Path, str]]:
    """Yield a file that holds all of an input, and what to call it. `-` is stdin.

    A pipe is first copied to its end, so that a slow producer never keeps a memory locked.
    """
    is_stdin = path == Path('-')
    if not is_stdin and (not path.exists() or path.is_dir()):
        raise InputError(f'there is no file at {path}')
    if not is_stdin and path.is_file():
        yield path, str(path)
        return
    with tempfile.NamedTemporaryFile(prefix='ego3d-') as copy:
        with nullcontext(sys.stdin.buffer) if is_stdin else path.open('rb') as pipe:
            shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Path(copy.name), 'stdin' if is_stdin else str(path)
