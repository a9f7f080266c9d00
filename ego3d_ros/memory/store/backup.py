"""Copies a memory into one new file, while others may be writing it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from ego3d_ros.core.errors import StoreError
from ego3d_ros.memory.store.files import creating_memory
from ego3d_ros.memory.store.schema import APPLICATION_ID, PAGE_BYTES, connect_reading, require_file


def copy_memory(source: Path, target: Path) -> None:
    """Write all that `source` holds at one moment, in the format that it has, to a new file."""
    require_file(source)
    try:
        with closing(connect_reading(source.resolve())) as original:
            if original.execute('PRAGMA application_id').fetchone()[0] != APPLICATION_ID:
                raise StoreError(f'{source} is not an ego3d memory')
            with creating_memory(target) as partial:
                original.execute(f'PRAGMA page_size = {PAGE_BYTES}')
                # Unlike a copy of the pages, this leaves behind what lingers of erased text.
                original.execute('VACUUM INTO ?', [partial.as_uri()])
                with closing(connect_reading(partial)) as copy:
                    (verdict,) = copy.execute('PRAGMA quick_check(1)').fetchone()
                if verdict != 'ok':
                    raise StoreError(f'the memory file {source} is damaged: {verdict}')
    except sqlite3.Error as error:
        raise StoreError(f'cannot copy {source} to {target}: {error}') from error
