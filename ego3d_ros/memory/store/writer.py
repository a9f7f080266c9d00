"""Writing a memory. When a method returns, what it wrote survives a power cut."""

import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.records import WINDOW_NS, Record, Tombstone
from ego3d_ros.memory.site.erasure import unlearn
from ego3d_ros.memory.store import codec, site_tables
from ego3d_ros.memory.store.drafts import pack
from ego3d_ros.memory.store.location import Database, Location
from ego3d_ros.memory.store.reader import MemoryReader

SIMULATED_RUN = 'sim-'
"""How the token in `runs` starts, for a writer on simulated time."""
_INSERTED = f'{codec.COLUMNS}, searchable, origin, imported'
_PAGE = 200
_PUT_DRAFT = 'INSERT INTO drafts VALUES (?1, ?2) ON CONFLICT (number) DO UPDATE SET packed = ?2'
TOMBSTONE_COLUMNS = 'agent, start_ns, end_ns, made_ns, id'
_REMOVALS_KEPT = 20_000


@dataclass(frozen=True)
class Added:
    """How many records were stored, were there already, and fell in a forgotten range."""

    stored: int = 0
    repeated: int = 0
    forgotten: int = 0


class _Held(NamedTuple):
    """Enough of a stored record to tell whether another replaces it."""

    revision: int
    seq: int
    agent: str
    start_ns: int
    end_ns: int


class MemoryStore(MemoryReader):
    """A memory open for writing, created if it does not exist."""

    _is_writer = True

    def __init__(self, location: Location, *, simulated: bool | None = False) -> None:
        """Open the memory. A damaged, foreign or newer one raises `StoreError`, untouched.

        What a `simulated` writer adds is never copied to a real fleet, whichever file it is in.
        With `None` it is as the last writer was.
        """
        super().__init__(location)
        if simulated is None:
            simulated = self.last_written_simulated
        # A database's writers take turns all day, and no base reads its log.
        token = 'shared' if isinstance(location, Database) else secrets.token_hex(8)
        self._run = SIMULATED_RUN * simulated + token

    @property
    def last_written_simulated(self) -> bool:
        """Whether the last writer was on simulated time."""
        last = self.query('SELECT token FROM runs ORDER BY first_seq DESC LIMIT 1')
        return any(token.startswith(SIMULATED_RUN) for (token,) in last)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the writes inside all happen, or none. An inner transaction joins the outer."""
        with self._lock:
            if self.engine.in_transaction:
                yield
                return
            self.engine.begin(writing=True)
            try:
                yield
                self.engine.end(commit=True)
            finally:
                self.engine.end(commit=False)

    @contextmanager
    def turn(self, limit_s: float) -> Iterator[Deadline]:
        """Begin a transaction for some of a long job, and yield when to end it.

        That makes one commit of many steps, and yet others who write get their turn.
        """
        with self.transaction():
            started_s = time.monotonic()
            yield Deadline(limit_s)
            is_awaited = self.engine.is_awaited()
        if is_awaited and not self.in_transaction:
            time.sleep(time.monotonic() - started_s)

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
        stored = repeated = forgotten = 0
        waiting = iter(records)
        restamped: list[Tombstone] = []
        episodes: set[str] = set()
        with self.transaction():
            tombstones = self.tombstones() if keep_out is None else keep_out
            while page := list(islice(waiting, _PAGE)):
                for record in page:
                    codec.check(record)
                kept = [r for r in page if not any(stone.covers(r) for stone in tombstones)]
                changes = self._put(kept, origin, imported)
                for record, held in changes:
                    is_restamped = held and held.start_ns != record.start_ns
                    if held and is_restamped and record.kind == 'episode':
                        restamped.append(Tombstone(held.agent, held.start_ns, held.end_ns + 1))
                    # A caption, which revises an episode, tells the site map nothing.
                    if record.kind in ('episode', 'sighting') and (is_restamped or not held):
                        episodes.add(record.episode or record.id)
                stored += len(changes)
                repeated += len(kept) - len(changes)
                forgotten += len(page) - len(kept)
            if restamped:  # The site map learns them again, at their true time.
                hull = Tombstone(
                    '', min(s.start_ns for s in restamped), max(s.end_ns for s in restamped)
                )
                unlearn(self, lambda *what: any(each.hides(*what) for each in restamped), hull)
            if episodes:
                self.query(site_tables.QUEUE_EPISODES, [list(episodes)])
        return Added(stored, repeated, forgotten)

    def _put(
        self, records: Sequence[Record], origin: str, imported: bool
    ) -> list[tuple[Record, _Held | None]]:
        """Store what is news, and return each such record with the one that it replaced."""
        rows = self.query(
            f'SELECT id, {", ".join(_Held._fields)} FROM records WHERE id IN ?',
            [[record.id for record in records]],
        )
        known = {row[0]: _Held(*row[1:]) for row in rows}
        seq, changes, replaced = self.head, [], []
        new: dict[int, Record] = {}
        for record in records:
            held = known.get(record.id)
            if held and (
                held.revision >= record.revision or (origin and held.agent != record.agent)
            ):
                continue
            if held and not new.pop(held.seq, None):
                replaced.append(held.seq)
            seq += 1
            new[seq] = record
            known[record.id] = _Held(
                record.revision, seq, record.agent, record.start_ns, record.end_ns
            )
            changes.append((record, held))
        if not new:
            return []
        if replaced:
            self.erase('seq IN ?', [replaced])
        self.engine.insert(
            'records',
            _INSERTED,
            (
                (*codec.to_row(record, number), codec.is_searchable(record), origin, imported)
                for number, record in new.items()
            ),
        )
        self.engine.index(new)
        longest_ns = max(record.end_ns - record.start_ns for record in new.values())
        self.query('UPDATE store SET longest_ns = ?1 WHERE longest_ns < ?1', [longest_ns])
        windows = {
            each.start_ns // WINDOW_NS * WINDOW_NS
            for record, held in changes
            for each in (record, held or record)
            if record.kind not in ('event', 'thumbnail', 'keyframe')
        }
        self.advance(seq, windows)
        return changes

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

    def tombstones(self) -> list[Tombstone]:
        """Return every erasure, in the order in which they arrived."""
        rows = self.query(f'SELECT {TOMBSTONE_COLUMNS} FROM tombstones ORDER BY seq')
        return [Tombstone(*row) for row in rows]

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is inside `transaction`."""
        with self._lock:
            return self.engine.in_transaction

    def erase_events(self, window_ns: int) -> int:
        """Delete a window's shared events, and return their number."""
        within = "kind = 'event' AND start_ns >= ? AND start_ns < ?"
        return self.erase(within, [window_ns, window_ns + WINDOW_NS])

    def erase(self, clauses: str, values: Sequence[object] = ()) -> int:
        """Delete the records `WHERE <clauses>` from this copy alone, and return their number."""
        with self.transaction():
            count = self.engine.change(f'DELETE FROM records WHERE {clauses}', [values])
            self.query(
                'DELETE FROM removals WHERE number <= (SELECT max(number) FROM removals) - ?',
                [_REMOVALS_KEPT],
            )
        return count

    def scrub(self) -> bool:
        """Remove the traces of erased text that the engine can, and return whether that is done."""
        with self._lock:
            return self.engine.scrub()

    def put_embeddings(self, model: str, vectors: Iterable[tuple[int, bytes]]) -> None:
        """Cache a vector for each `seq` whose record still exists. It is erased with the record."""
        with self.transaction():
            self.engine.change(
                'INSERT INTO embeddings (seq, model, vector) SELECT seq, ?, ? FROM records '
                'WHERE seq = ? ON CONFLICT (seq, model) DO UPDATE SET vector = excluded.vector',
                ((model, vector, seq) for seq, vector in vectors),
            )

    def _join_log(self) -> None:
        self.query(
            'INSERT INTO runs SELECT head + 1, ?1 FROM store '
            "WHERE ?1 != coalesce((SELECT token FROM runs ORDER BY first_seq DESC LIMIT 1), '') "
            'ON CONFLICT (first_seq) DO UPDATE SET token = excluded.token',
            [self._run],
        )

    def advance(self, head: int, stale_windows: Iterable[int]) -> None:
        """Note that the log has grown to `head`, and which windows must be summarised again."""
        self._join_log()
        self.query('UPDATE store SET head = ?', [head])
        self.engine.change(
            'INSERT INTO stale_windows VALUES (?, ?) '
            'ON CONFLICT (start_ns) DO UPDATE SET seq = excluded.seq',
            ((window, head) for window in stale_windows),
        )


def open_existing(location: Location, *, simulated: bool | None = False) -> MemoryStore:
    """Open a memory for writing, and refuse one that this would create."""
    MemoryReader(location).close()
    return MemoryStore(location, simulated=simulated)
