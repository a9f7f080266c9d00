"""A memory on disk is its file and the journals that SQLite keeps beside it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.private_file import creating
from ego3d_ros.memory.store.schema import is_memory

_JOURNALS = ('-wal', '-shm', '-journal')


def database_of(path: Path) -> Path:
    """Return the file that a journal of this name would belong to, or else the file itself."""
    real = os.path.realpath(path)
    return Path(next((real.removesuffix(end) for end in _JOURNALS if real.endswith(end)), real))


@contextmanager
def creating_memory(path: Path) -> Iterator[Path]:
    """Yield an empty file to make a memory in. Close it inside; it then appears at `path`."""
    real, owner = Path(os.path.realpath(path)), database_of(path)
    if owner != real and is_memory(owner):
        raise StoreError(f'{path} is the name of a journal of the memory file {owner}')
    with creating(path) as partial:
        # SQLite would play another database's journal into the new file.
        for journal in (Path(f'{real}-wal'), Path(f'{real}-journal')):
            if journal.exists() and journal.stat().st_size:
                raise StoreError(f'the memory file {path} is missing, but {journal} is not')
        yield partial
