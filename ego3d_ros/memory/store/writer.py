"""Writing a memory file. When a method returns, what it wrote survives a power cut."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.records import WINDOW_NS, Record, Tombstone
from ego3d_ros.memory.site.erasure import unlearn
from ego3d_ros.memory.store import codec, schema, site_tables
from ego3d_ros.memory.store.drafts import pack
from ego3d_ros.memory.store.reader import MemoryReader

SIMULATED_RUN = 'sim-'
"""How the token in `runs` starts, for a writer on simulated time."""
_INSERT = (
    f'INSERT INTO records ({codec.COLUMNS}, searchable, origin, imported) '
    f'VALUES ({", ".join("?" * 15)})'
)
_PUT_DRAFT = 'INSERT INTO drafts VALUES (?1, ?2) ON CONFLICT (number) DO UPDATE SET packed = ?2'
TOMBSTONE_COLUMNS = 'agent, start_ns, end_ns, made_ns, id'
_REMOVALS_KEPT = 20_000
_SCRUB_WAIT_MS = 2000
PRUNED, FORGOTTEN = 1, 2
"""The values of `unscrubbed`."""


@dataclass(frozen=True)
class Added:
    """How many records were stored, were there already, and fell in a forgotten range."""

    stored: int = 0
    repeated: int = 0
    forgotten: int = 0


class MemoryStore(MemoryReader):
    """A memory file open for writing, created if it does not exist."""

    def __init__(self, path: Path, *, simulated: bool | None = False) -> None:
        """Open the file. A damaged, foreign or newer one raises `StoreError`, untouched.

        What a `simulated` writer adds is never copied to a real fleet, whichever file it is in.
        With `None` it is as the last writer was.
        """
        super().__init__(path)
        if simulated is None:
            simulated = self.last_written_simulated
        self._run = SIMULATED_RUN * simulated + secrets.token_hex(8)

    def _open(self) -> sqlite3.Connection:
        return schema.open_writing(self.path)

    def close(self) -> None:
        """Release the file, with everything in it. SQLite sees to that only if nobody reads it."""
        with self._lock:
            with suppress(StoreError):
                self._empty_wal()
            super().close()

    @property
    def last_written_simulated(self) -> bool:
        """Whether the last writer was on simulated time."""
        last = self.query('SELECT token FROM runs ORDER BY first_seq DESC LIMIT 1')
        return any(token.startswith(SIMULATED_RUN) for (token,) in last)

    def check_attached(self) -> None:
        """Refuse to go on, as SQLite would, with a file that nobody could open again."""
        if self.detached:
            raise StoreError(
                f'the memory file {self.path} was moved or deleted while in use; '
                'put it back, or restart to begin a new one'
            )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the writes inside all happen, or none. An inner transaction joins the outer."""
        with self._lock, schema.named_errors(self.path):
            if self._connection.in_transaction:
                yield
                return
            self.check_attached()
            self._connection.execute('BEGIN IMMEDIATE')
            try:
                yield
                self._connection.execute('COMMIT')
            finally:
                self._connection.rollback()

    def add(
        self,
        records: Iterable[Record],
        *,
        origin: str = '',
        imported: bool = False,
        keep_out: Sequence[Tombstone] | None = None,
    ) -> Added:
        """Store the records that are new, or newer revisions, all or none.

        Args:
            records: May be a generator; if it raises, nothing is stored.
            origin: The UUID of the store that they are copies from. A copy can revise only a record
                of its own agent.
            imported: A person brought them here, so they outlast the limits on detail and size.
            keep_out: The erasures that they are subject to; by default, all.
        """
        repeated = forgotten = longest_ns = 0
        windows: set[int] = set()
        episodes: set[str] = set()
        restamped: list[Tombstone] = []
        with self.transaction():
            run = self._connection.execute
            tombstones = self.tombstones() if keep_out is None else keep_out
            before = indexed = seq = self.head
            for record in records:
                codec.check(record)
                if any(stone.covers(record) for stone in tombstones):
                    forgotten += 1
                    continue
                held = run(
                    'SELECT revision, seq, agent, start_ns, end_ns FROM records WHERE id = ?',
                    [record.id],
                ).fetchone()
                if held and (held[0] >= record.revision or (origin and held[2] != record.agent)):
                    repeated += 1
                    continue
                if held:
                    indexed = self._index(indexed, seq)  # Only what is indexed can be removed.
                    self.erase('seq = ?', [held[1]])
                    if record.kind == 'episode' and held[3] != record.start_ns:
                        restamped.append(Tombstone(held[2], held[3], held[4] + 1))
                seq += 1
                searchable = codec.is_searchable(record)
                run(_INSERT, (*codec.to_row(record, seq), searchable, origin, imported))
                # A caption, which revises an episode, tells the site map nothing.
                if record.kind in ('episode', 'sighting') and not (
                    held and held[3] == record.start_ns
                ):
                    episodes.add(record.episode or record.id)
                longest_ns = max(longest_ns, record.end_ns - record.start_ns)
                if record.kind not in ('event', 'thumbnail', 'keyframe'):
                    starts_ns = (record.start_ns, held[3]) if held else (record.start_ns,)
                    windows.update(each // WINDOW_NS * WINDOW_NS for each in starts_ns)
            if restamped:  # The site map learns them again, at their true time.
                hull = Tombstone(
                    '', min(s.start_ns for s in restamped), max(s.end_ns for s in restamped)
                )
                unlearn(self, lambda *what: any(each.hides(*what) for each in restamped), hull)
            if seq > before:
                self._index(indexed, seq)
                run('UPDATE store SET longest_ns = max(longest_ns, ?)', [longest_ns])
                run(site_tables.QUEUE_EPISODES, [json.dumps(sorted(episodes))])
                self.advance(seq, windows)
        return Added(seq - before, repeated, forgotten)

    def redraft(self, drafts: Iterable[Record]) -> int:
        """Put new drafts in place of the old, and return their packed size without pictures."""
        rows = pack(drafts)
        with self.transaction():
            self._join_log()
            held = dict(self.query('SELECT number, packed FROM drafts'))
            for number, row in enumerate(rows):
                # SQLite overwrites a value of the same length in place, and only where it differs.
                padded = row.ljust(len(held.get(number, b'')), b'\0')
                if padded != held.get(number):
                    self.query(_PUT_DRAFT, [number, padded])
            self.query('DELETE FROM drafts WHERE number >= ?', [len(rows)])
        return len(rows[0])

    def keep_drafts(self) -> None:
        """Take the drafts that a writer left when it died as finished."""
        with self.transaction():
            self.add(self.drafts(), keep_out=())
            self.redraft(())

    def _index(self, after: int, upto: int) -> int:
        # In one statement: from a trigger, FTS5 would write a segment for every row.
        self.query(
            'INSERT INTO search (rowid, text) SELECT * FROM searchable WHERE seq > ? AND seq <= ?',
            [after, upto],
        )
        return upto

    def tombstones(self) -> list[Tombstone]:
        """Return every erasure, in the order in which they arrived."""
        rows = self.query(f'SELECT {TOMBSTONE_COLUMNS} FROM tombstones ORDER BY seq')
        return [Tombstone(*row) for row in rows]

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is inside `transaction`."""
        with self._lock:
            return self._connection.in_transaction

    def erase_events(self, window_ns: int) -> int:
        """Delete a window's shared events, and return their number."""
        within = "kind = 'event' AND start_ns >= ? AND start_ns < ?"
        return self.erase(within, [window_ns, window_ns + WINDOW_NS])

    def erase(self, clauses: str, values: Sequence[object] = ()) -> int:
        """Delete the records `WHERE <clauses>` from this file alone, and return their number."""
        with self.transaction():
            run = self._connection.execute
            count = run(f'DELETE FROM records WHERE {clauses}', values).rowcount
            run(
                'DELETE FROM removals WHERE number <= (SELECT max(number) FROM removals) - ?',
                [_REMOVALS_KEPT],
            )
        return count

    def scrub(self) -> bool:
        """Remove the traces of erased text, and return whether none is left.

        Its words stay in the search index until that is merged, its pages in the file until they
        are cut off, their old versions in the WAL until no reader holds it, and stray copies in
        pages that SQLite once moved it out of until the file is rewritten. That last step is
        costly, so only forgetting takes it. What cannot be done now, as on a full disk, stays
        noted in the file for the next call.
        """
        with self._lock:
            (level,) = self.query('SELECT unscrubbed FROM store')[0]
            if not level:
                return True
            with suppress(StoreError), schema.named_errors(self.path):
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

    def put_embeddings(self, model: str, vectors: Iterable[tuple[int, bytes]]) -> None:
        """Cache a vector for each `seq` whose record still exists. It is erased with the record."""
        with self.transaction():
            self._connection.executemany(
                'REPLACE INTO embeddings (seq, model, vector) '
                'SELECT seq, ?, ? FROM records WHERE seq = ?',
                ((model, vector, seq) for seq, vector in vectors),
            )

    def _join_log(self) -> None:
        self.query(
            'REPLACE INTO runs SELECT head + 1, ? FROM store '
            'WHERE ? IS NOT (SELECT token FROM runs ORDER BY first_seq DESC LIMIT 1)',
            [self._run] * 2,
        )

    def advance(self, head: int, stale_windows: Iterable[int]) -> None:
        """Note that the log has grown to `head`, and which windows must be summarised again."""
        self._join_log()
        self.query('UPDATE store SET head = ?', [head])
        self._connection.executemany(
            'INSERT OR REPLACE INTO stale_windows VALUES (?, ?)',
            ((window, head) for window in stale_windows),
        )
