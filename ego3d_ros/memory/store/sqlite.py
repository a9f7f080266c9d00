"""The engine for a memory in a file."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.recall import Integers
from ego3d_ros.core.records import Record
from ego3d_ros.memory.store import schema
from ego3d_ros.memory.store.engine import (
    ESCAPE,
    FORGOTTEN,
    OFFSET_BITS,
    PRUNED,
    Engine,
    Row,
    without_nul,
)

_STEPS_A_CHECK = 20_000
"""Between two looks at a deadline: about a millisecond of work."""
_SCRUB_WAIT_MS = 2000
_ITEM = (
    f"CASE WHEN instr(value, '{ESCAPE}') THEN replace(replace(value, '{ESCAPE}0', char(0)), "
    f"'{ESCAPE}1', '{ESCAPE}') ELSE value END"
)
"""Undoes `without_nul`."""


class SqliteEngine(Engine):
    """Searches text with FTS5. See `Engine` for what each method does."""

    def __init__(self, path: Path, *, writing: bool) -> None:
        """A writer creates or upgrades the file. A damaged, foreign or newer one is untouched."""
        self._path = path
        self._is_writer = writing
        self._connection = schema.open_writing(path) if writing else schema.open_reading(path)
        self._file = _identity(path)
        if not writing:
            self.query('CREATE VIRTUAL TABLE temp.postings USING fts5vocab(main, search, instance)')

    def query(self, sql: str, values: Row = (), deadline: Deadline | None = None) -> list[Any]:
        with schema.named_errors(self._path):
            if deadline is None:
                return self._connection.execute(_translated(sql), _bound(values)).fetchall()
            # Around this statement alone: a rollback must not be interrupted.
            self._connection.set_progress_handler(lambda: deadline.expired, _STEPS_A_CHECK)
            try:
                return self.query(sql, values)
            except StoreError:
                deadline.check()
                raise
            finally:
                self._connection.set_progress_handler(None, 0)

    def change(self, sql: str, rows: Iterable[Row]) -> int:
        with schema.named_errors(self._path):
            return self._connection.executemany(_translated(sql), map(_bound, rows)).rowcount

    def insert(self, table: str, columns: str, rows: Iterable[Row]) -> None:
        marks = ', '.join('?' * len(columns.split(',')))
        self.change(f'INSERT INTO {table} ({columns}) VALUES ({marks})', rows)

    def pages(self, sql: str, size: int) -> Iterator[list[Any]]:
        with schema.named_errors(self._path):
            cursor = self._connection.execute(sql)
            while page := cursor.fetchmany(size):
                yield page

    def begin(self, *, writing: bool, deadline: Deadline | None = None) -> None:
        if writing:
            self.check_attached()
        self.query('BEGIN IMMEDIATE' if writing else 'BEGIN')

    def end(self, *, commit: bool) -> None:
        with schema.named_errors(self._path):
            try:
                if commit:
                    self._connection.execute('COMMIT')
            finally:
                self._connection.rollback()

    @property
    def in_transaction(self) -> bool:
        with schema.named_errors(self._path):
            return self._connection.in_transaction

    def close(self) -> None:
        """Leave everything in the file. SQLite sees to that only if nobody reads it."""
        if self._is_writer:
            with suppress(StoreError):
                self._empty_wal()
        self._connection.close()

    @property
    def format(self) -> int:
        return int(self.query('PRAGMA user_version')[0][0])

    def columns(self, table: str) -> list[str]:
        return [name for (name,) in self.query('SELECT name FROM pragma_table_info(?)', [table])]

    @property
    def detached(self) -> bool:
        return _identity(self._path) != self._file

    def check_attached(self) -> None:
        """Refuse to go on, as SQLite would, with a file that nobody could open again."""
        if self.detached:
            raise StoreError(
                f'the memory file {self._path} was moved or deleted while in use; '
                'put it back, or restart to begin a new one'
            )

    def data_version(self) -> object:
        return self.query('SELECT data_version FROM store, pragma_data_version')

    def used_bytes(self) -> int:
        """That is once its WAL is written back and its free pages are cut off."""
        rows = self.query(
            'SELECT (page_count - freelist_count) * page_size '
            'FROM pragma_page_count, pragma_freelist_count, pragma_page_size'
        )
        return int(rows[0][0])

    def scrub(self) -> bool:
        """Leave no trace at all.

        Erased words stay in the search index until that is merged, their pages in the file until
        they are cut off, their old versions in the WAL until no reader holds it, and stray copies
        in pages that SQLite once moved them out of until the file is rewritten. That last step is
        costly, so only forgetting takes it. What cannot be done now, as on a full disk, stays
        noted in the file for the next call.
        """
        (level,) = self.query('SELECT unscrubbed FROM store')[0]
        if not level:
            return True
        with suppress(StoreError), schema.named_errors(self._path):
            try:
                self.query("INSERT INTO search (search) VALUES ('optimize')")
                if level == FORGOTTEN:
                    self.query('VACUUM')
                    self.query('UPDATE store SET unscrubbed = ?', [PRUNED])
                self._connection.executescript('PRAGMA incremental_vacuum')
            finally:
                emptied = self._empty_wal()
            if emptied:
                self.query('UPDATE store SET unscrubbed = 0')
                return True
        return False

    def _empty_wal(self) -> bool:
        (usual_ms,) = self.query('PRAGMA busy_timeout')[0]
        self.query(f'PRAGMA busy_timeout = {_SCRUB_WAIT_MS}')
        try:
            return not self.query('PRAGMA wal_checkpoint(TRUNCATE)')[0][0]
        finally:
            self.query(f'PRAGMA busy_timeout = {usual_ms}')

    def index(self, records: Mapping[int, Record]) -> None:
        # In one statement: from a trigger, FTS5 would write a segment for every row.
        self.query(
            'INSERT INTO search (rowid, text) SELECT * FROM searchable WHERE seq IN ?',
            [list(records)],
        )

    def matching(self, groups: Sequence[Sequence[str]]) -> tuple[str, str]:
        either = ('(' + ' OR '.join(f'"{phrase}"' for phrase in group) + ')' for group in groups)
        # The `+` has the words tested last, since that of a thing is in every episode.
        return '+seq IN (SELECT rowid FROM search WHERE search MATCH ?)', ' AND '.join(either)

    def has_match(self, groups: Sequence[Sequence[str]]) -> bool:
        _, phrases = self.matching(groups)
        return bool(self.query('SELECT 1 FROM search WHERE search MATCH ? LIMIT 1', [phrases]))

    def postings(self, term: str, deadline: Deadline | None) -> Integers:
        # One string is several times quicker to hand over than a row for each occurrence.
        ((listed,),) = self.query(
            'SELECT group_concat(doc << ? | offset) FROM temp.postings WHERE term = ?',
            [OFFSET_BITS, term],
            deadline,
        )
        return np.fromstring(listed or '', dtype=np.int64, sep=',')


@lru_cache(maxsize=512)
def _translated(sql: str) -> str:
    return re.sub(r'\bIN (\?\d*)', rf'IN (SELECT {_ITEM} FROM json_each(\1))', sql)


def _bound(values: Row) -> Row:
    return [_listed(each) if isinstance(each, list | tuple) else each for each in values]


def _listed(items: Row) -> str:
    return json.dumps([without_nul(each) if isinstance(each, str) else each for each in items])


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
