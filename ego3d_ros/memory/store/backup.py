"""Copies a memory into a new file or an empty database, while others may be writing it."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ego3d_ros.core.errors import StoreError
from ego3d_ros.memory.store import codec, schema
from ego3d_ros.memory.store.files import creating_memory
from ego3d_ros.memory.store.location import Database, Location, describe
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore

TABLES = (
    'tombstones',  # First, since storing one deletes the rollups of its time.
    *('store', 'records', 'drafts', 'embeddings', 'runs', 'stale_windows'),
    *('peers', 'place_copies', 'other_formats'),
    *('site_objects', 'site_looks', 'site_backlog', 'rollups', 'rollup_backlog', 'pruned'),
)
"""All of a memory but its indexes, which are made again."""
_NUMBERED = ('embeddings', 'peers', 'site_backlog')
"""The engine numbers their rows, and only the order matters."""
_PAGE = 1000


def copy_memory(source: Location, target: Location) -> None:
    """Write all that `source` holds at one moment to `target`, which must hold nothing."""
    if isinstance(source, Path) and isinstance(target, Path):
        _copy_file(source, target)
        return
    with _in_latest_format(source) as original, ExitStack() as stack:
        if isinstance(target, Path):
            target = stack.enter_context(creating_memory(target))
        with MemoryStore(target) as copy:
            with original.snapshot(), copy.transaction():
                if copy.head or copy.drafts():
                    raise StoreError(f'{describe(target)} holds a memory, which is never replaced')
                for table in TABLES:
                    _copy_table(original, copy, table)
                copy.query('UPDATE store SET unscrubbed = 0')
            if isinstance(target, Database):
                copy.query(f'ANALYZE search, views, regions, {", ".join(TABLES)}')


def _copy_file(source: Path, target: Path) -> None:
    """Keep the format that it has."""
    schema.require_file(source)
    try:
        with closing(schema.connect_reading(source.resolve())) as original:
            if original.execute('PRAGMA application_id').fetchone()[0] != schema.APPLICATION_ID:
                raise StoreError(f'{source} is not an ego3d memory')
            with creating_memory(target) as partial:
                original.execute(f'PRAGMA page_size = {schema.PAGE_BYTES}')
                # Unlike a copy of the pages, this leaves behind what lingers of erased text.
                original.execute('VACUUM INTO ?', [partial.as_uri()])
                with closing(schema.connect_reading(partial)) as copy:
                    (verdict,) = copy.execute('PRAGMA quick_check(1)').fetchone()
                if verdict != 'ok':
                    raise StoreError(f'the memory file {source} is damaged: {verdict}')
    except sqlite3.Error as error:
        raise StoreError(f'cannot copy {source} to {target}: {error}') from error


@contextmanager
def _in_latest_format(source: Location) -> Iterator[MemoryReader]:
    """Yield a memory, or an upgraded copy of it, so that its own release can still use it."""
    with MemoryReader(source) as reader:
        if isinstance(source, Database) or reader.format == len(schema.MIGRATIONS):
            yield reader
            return
    with TemporaryDirectory(prefix='ego3d-') as folder:
        _copy_file(source, upgraded := Path(folder, 'memory.db'))
        with MemoryStore(upgraded) as store:
            yield store


def _copy_table(original: MemoryReader, copy: MemoryStore, table: str) -> None:
    names, order = copy.engine.columns(table), ''
    if table in _NUMBERED:
        names.remove('number')
        order = 'ORDER BY number'
    elif table == 'records':
        first = codec.COLUMNS.split(', ')
        names, order = first + [name for name in names if name not in first], 'ORDER BY seq'
    columns = ', '.join(names)
    copy.query(f'DELETE FROM {table}')
    for rows in original.engine.pages(f'SELECT {columns} FROM {table} {order}', _PAGE):
        copy.engine.insert(table, columns, rows)
        if table == 'records':
            kind, searchable = names.index('kind'), names.index('searchable')
            indexed = [r[: len(first)] for r in rows if r[searchable] or r[kind] == 'keyframe']
            copy.engine.index({record.seq: record for record in original.decode(indexed)})
