"""Where a command may write, and how: privately, whole, and over nothing that it should keep."""

import logging
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.private_file import replacing
from ego3d_ros.memory.store.files import database_of
from ego3d_ros.memory.store.schema import is_memory

_log = logging.getLogger(__name__)

# No recording has such files, so in its folder they are the results of an earlier run.
_RESULTS = ('.jsonl', '.html', '.htm')


def check_output(flag: str, path: Path, *inputs: Path | str | None) -> None:
    """Refuse a path that is part of a memory, of a bag, or of what the command reads."""
    from ego3d_ros.datasets.bag import storage_files

    real, owner = Path(os.path.realpath(path)), database_of(path)
    if is_memory(path) or is_memory(owner):
        raise InputError(f'{flag} would overwrite a memory, or take its name: {path}')
    if real.is_file() and (storage_files(owner) or real.name == 'metadata.yaml'):
        raise InputError(f'{flag} would overwrite part of a bag: {path}')
    # The path as it was given counts too, since a data set's folders are often links.
    written = Path(os.path.normpath(path.absolute()))
    folders = {os.path.realpath(folder) for folder in (*real.parents, *written.parents)}
    for given in (os.path.realpath(Path(each).expanduser()) for each in inputs if each):
        held = given in folders and real.is_file() and real.suffix.lower() not in _RESULTS
        if held or given in (str(real), str(owner)):
            raise InputError(f'{flag} would overwrite what this command reads: {path}')


@contextmanager
def open_output(path: Path) -> Iterator[TextIO]:
    """Yield a stream to a private file, which replaces the old one only if the block succeeds."""
    if is_stdout(path):
        make_stdout_private()
        yield sys.stdout
    else:
        with replacing(path) as new, new.open('w', encoding='utf-8', errors='replace') as file:
            yield file


def is_stdout(path: Path) -> bool:
    """Whether a path is `-`, or leads where stdout does."""
    return path == Path('-') or (path.exists() and os.path.samestat(path.stat(), os.fstat(1)))


def make_stdout_private() -> None:
    """Keep other users out of the file that the shell has made of stdout, if it has."""
    mode = os.fstat(1).st_mode
    if stat.S_ISREG(mode) and mode & 0o077:
        try:
            os.fchmod(1, mode & 0o700)
        except OSError as error:
            _log.warning('Other users can read the output file: %s', error.strerror)
