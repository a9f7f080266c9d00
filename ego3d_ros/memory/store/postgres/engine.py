"""The engine for a memory in PostgreSQL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import psycopg
from psycopg.pq import TransactionStatus

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.recall import Integers
from ego3d_ros.core.records import Keyframe, Record
from ego3d_ros.memory.store.codec import has_embeddings, is_searchable
from ego3d_ros.memory.store.engine import OFFSET_BITS, Engine, PhraseVector, Row
from ego3d_ros.memory.store.location import Database
from ego3d_ros.memory.store.postgres import indexes, schema
from ego3d_ros.memory.store.postgres.canceller import Canceller
from ego3d_ros.memory.store.postgres.dialect import bound, translated
from ego3d_ros.memory.store.schema import MIGRATIONS

_RETRY_S = 1.0
"""After a connection fails, its threads get that error for this long, and do not each wait."""
_LONGEST_READ_S = 60.0
_IDENTITY = "SELECT uuid, pg_postmaster_start_time(), 'store'::regclass::oid FROM store"
_WAITING = """SELECT 1 FROM pg_locks JOIN pg_database ON database = pg_database.oid
    WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()"""
_POSTINGS = f"""SELECT string_agg((seq << {OFFSET_BITS} | at - 1)::text, ',')
    FROM search, unnest(ts_filter(setweight(terms, 'A', ARRAY[?]), '{{a}}')) AS own,
        unnest(own.positions) AS at
    WHERE terms @@ ?::tsquery"""
_FITTING = """SELECT DISTINCT seq FROM regions
    WHERE seq = ANY((SELECT ?::bigint[])::bigint[])
        AND -(embedding <#> (SELECT ?::halfvec)) >= least_product"""
_BY_MODEL = """SELECT detector, dimensions, array_agg(seq)::text FROM views
    WHERE seq IN ? GROUP BY 1, 2"""
_NEAR = """SELECT seq FROM views
    WHERE x BETWEEN ?1 - ?4 AND ?1 + ?4 AND y BETWEEN ?2 - ?4 AND ?2 + ?4
    AND (x - ?1) ^ 2 + (y - ?2) ^ 2 + (z - ?3) ^ 2 <= ?4 ^ 2"""


class PostgresEngine(Engine):
    """Outlives a restart of the server. See `Engine` for what each method does."""

    def __init__(self, database: Database, *, writing: bool) -> None:
        """A writer makes the memory, if the database has none."""
        self._database = database
        self._is_writer = writing
        self._in_transaction = self._is_writing = self._is_closed = False
        self._refusal, self._retry = '', Deadline(0)
        self._canceller = Canceller()
        self._connection = schema.connect(database, writing=writing, creating=writing)
        self._identity = self.query(_IDENTITY)

    @contextmanager
    def _connected(self) -> Iterator[schema.Connection]:
        if self._is_closed:
            raise StoreError(f'the database {self._database} is closed')
        if self._connection.closed and not self._in_transaction:
            self._reconnect()
        try:
            yield self._connection
        except psycopg.Error as error:
            raise schema.failure(self._database, error) from None

    def _reconnect(self) -> None:
        if not self._retry.expired:
            raise StoreError(self._refusal)
        try:
            self._connection = schema.connect(
                self._database, writing=self._is_writer, creating=False
            )
        except StoreError as error:
            self._refusal, self._retry = str(error), Deadline(_RETRY_S)
            raise

    def query(self, sql: str, values: Row = (), deadline: Deadline | None = None) -> list[Any]:
        was_open = not self._connection.closed
        limit = deadline or (None if self._is_writer else Deadline(_LONGEST_READ_S))
        try:
            with (
                self._connected() as connection,
                self._canceller.watching(connection, limit) if limit else nullcontext(),
            ):
                # Two statements in one go only as text.
                is_binary = not sql.startswith('BEGIN')
                cursor = connection.execute(translated(sql), bound(values), binary=is_binary)
                return cursor.fetchall() if cursor.rownumber is not None else []
        except StoreError:
            if deadline:
                deadline.check()
            if limit and limit.expired:
                raise StoreError(f'the database {self._database} does not answer') from None
            # A connection learns of a restart only when it is next used.
            is_stale = was_open and self._connection.closed and not self._in_transaction
            if is_stale and sql.startswith(('BEGIN', 'SELECT', 'WITH')):
                return self.query(sql, values, deadline)
            raise

    def change(self, sql: str, rows: Iterable[Row]) -> int:
        each = list(map(bound, rows))
        if not each:
            return 0
        with self._connected() as connection, connection.cursor() as cursor:
            if len(each) == 1:
                return cursor.execute(translated(sql), each[0]).rowcount
            cursor.executemany(translated(sql), each)
            return cursor.rowcount

    def insert(self, table: str, columns: str, rows: Iterable[Row]) -> None:
        self._copy(f'COPY {table} ({columns}) FROM STDIN', list(rows))

    def _copy(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            with self._connected() as connection, connection.cursor().copy(sql) as copy:
                for row in rows:
                    copy.write_row(row)

    def pages(self, sql: str, size: int) -> Iterator[list[Any]]:
        with self._connected() as connection, connection.cursor('pages', binary=True) as cursor:
            cursor.execute(sql)
            while page := cursor.fetchmany(size):
                yield page

    def begin(self, *, writing: bool, deadline: Deadline | None = None) -> None:
        try:
            self.query(
                f'BEGIN; {schema.WRITE_LOCK}'
                if writing
                else 'BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY',
                deadline=deadline,
            )
        except BaseException:
            self.end(commit=False)
            raise
        self._in_transaction, self._is_writing = True, writing

    def end(self, *, commit: bool) -> None:
        connection = self._connection
        is_sound = connection.info.transaction_status == TransactionStatus.INTRANS
        try:
            if commit and not is_sound:  # The server would take a COMMIT for a ROLLBACK.
                raise StoreError(f'the database {self._database} did not take a whole write')
            if commit:
                self.query('COMMIT')
        finally:
            if connection.info.transaction_status != TransactionStatus.IDLE:
                try:
                    # After a ROLLBACK, psycopg prepares every statement anew.
                    connection.execute(
                        'COMMIT' if self._in_transaction and not self._is_writing else 'ROLLBACK'
                    )
                except psycopg.Error:
                    connection.close()
            self._in_transaction = False

    @property
    def in_transaction(self) -> bool:
        return self._in_transaction

    def close(self) -> None:
        self._is_closed = True
        self._connection.close()

    @property
    def format(self) -> int:
        return len(MIGRATIONS)

    def columns(self, table: str) -> list[str]:
        rows = self.query(
            'SELECT attname::text FROM pg_attribute '
            'WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped ORDER BY attnum',
            [f'ego3d.{table}'],
        )
        return [name for (name,) in rows]

    @property
    def detached(self) -> bool:
        """After a restart of the server, it may be an earlier state that was restored."""
        return self.query(_IDENTITY) != self._identity

    def check_attached(self) -> None:
        self.query('SELECT 1 FROM store')

    def data_version(self) -> object:
        return self.query('SELECT pg_current_snapshot()::text')

    def used_bytes(self) -> int:
        rows = self.query(
            'SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class '
            "WHERE relnamespace = 'ego3d'::regnamespace AND relkind = 'r'"
        )
        return int(rows[0][0])

    def scrub(self) -> bool:
        """No later query can read what is deleted. When its bytes go is up to the server."""
        return True

    def index(self, records: Mapping[int, Record]) -> None:
        texts = {seq: record.text for seq, record in records.items() if is_searchable(record)}
        self.insert('search', 'seq, terms', indexes.text_vectors(texts) if texts else ())
        frames = {
            seq: each
            for seq, each in records.items()
            if isinstance(each, Keyframe) and has_embeddings(each)
        }
        self.insert(
            'views',
            'seq, detector, dimensions, x, y, z',
            ((seq, e.detector, e.dimensions, *e.pose.position) for seq, e in frames.items()),
        )
        self._copy(
            'COPY regions FROM STDIN (FORMAT BINARY)',
            [(seq, *row) for seq, each in frames.items() for row in indexes.region_vectors(each)],
        )

    def matching(self, groups: Sequence[Sequence[str]]) -> tuple[str, str]:
        found = 'seq IN (SELECT seq FROM search WHERE terms @@ ?::tsquery)'
        return found, indexes.text_query(groups)

    def has_match(self, groups: Sequence[Sequence[str]]) -> bool:
        sql = 'SELECT 1 FROM search WHERE terms @@ ?::tsquery LIMIT 1'
        return bool(self.query(sql, [indexes.text_query(groups)]))

    def postings(self, term: str, deadline: Deadline | None) -> Integers:
        ((listed,),) = self.query(_POSTINGS, [term, indexes.lexeme(term)], deadline)
        return np.sort(np.fromstring(listed or '', dtype=np.int64, sep=','))

    def is_awaited(self) -> bool:
        return bool(self.query(_WAITING))

    def views_lacking(
        self, seqs: Sequence[int], phrase: PhraseVector, deadline: Deadline
    ) -> set[int]:
        """The server scores every region: an approximate index would miss some."""
        lacking: set[int] = set()
        for detector, dimensions, listed in self.query(_BY_MODEL, [seqs], deadline):
            vector = phrase(detector)
            if vector is not None and len(vector) == dimensions:
                fitting = self.query(_FITTING, [listed, str(vector.tolist())], deadline)
                lacking.update(np.fromstring(listed[1:-1], dtype=np.int64, sep=',').tolist())
                lacking.difference_update(seq for (seq,) in fitting)
        return lacking

    def views_near(self, position: Vector, reach_m: float) -> list[int]:
        return [seq for (seq,) in self.query(_NEAR, [*map(float, position), float(reach_m)])]
