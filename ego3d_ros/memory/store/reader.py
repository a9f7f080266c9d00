"""Reading a memory, while another process may be writing it."""

import importlib.util
import json
import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.recall import Scope
from ego3d_ros.core.records import RECORD_TYPES, Episode, Record, Thumbnail
from ego3d_ros.core.stamps import DAY_NS, FIRST_DATED_NS, MAX_STAMP_NS
from ego3d_ros.memory.store.codec import COLUMNS, from_row
from ego3d_ros.memory.store.drafts import unpack
from ego3d_ros.memory.store.engine import NO_LIMIT, Engine
from ego3d_ros.memory.store.location import Database, Location, describe
from ego3d_ros.memory.store.sqlite import SqliteEngine

_R = TypeVar('_R', bound=Record)
_Self = TypeVar('_Self', bound='MemoryReader')

_LONGEST_PAUSE_NS = 7 * DAY_NS
"""A longer gap between records cannot be told from a jump of the clock."""
_ROWS_A_CHECK = 200
"""Between two looks at a deadline: about a millisecond of work."""
_WAIT_A_CHECK_S = 0.02
_DOWN = '"down":["'
_EACH_AGENT = "FROM json_each(?, '$') AS named"


def open_engine(location: Location, *, writing: bool) -> Engine:
    """Connect to a memory. Only a writer creates or upgrades it."""
    if not isinstance(location, Database):
        return SqliteEngine(location, writing=writing)
    if importlib.util.find_spec('psycopg') is None:
        raise StoreError(
            f"{location} needs an extra: pip install '.[postgres]' in a clone, or for ROS run "
            'deploy/install.py with --with postgres'
        )
    from ego3d_ros.memory.store.postgres.engine import PostgresEngine

    return PostgresEngine(location, writing=writing)


class MemoryReader:
    """A read-only view of a memory. Safe from any thread; failures are `StoreError`.

    Attributes:
        engine: For use inside `snapshot` or a transaction, which keep other threads off it.
    """

    _is_writer = False

    def __init__(self, location: Location) -> None:
        """Open the memory, which must exist."""
        self.location = location
        self.engine = open_engine(location, writing=self._is_writer)
        self._lock = threading.RLock()
        self._drafts: tuple[list[bytes], list[Record]] = [], []

    @property
    def format(self) -> int:
        """Which tables it has."""
        with self._lock:
            return self.engine.format

    @property
    def uuid(self) -> str:
        """What tells this store's log from every other's."""
        return str(self.query('SELECT uuid FROM store')[0][0])

    @property
    def head(self) -> int:
        """The last sequence number that was given out."""
        return int(self.query('SELECT head FROM store')[0][0])

    @property
    def detached(self) -> bool:
        """Whether it may have been deleted, moved or replaced since it was opened."""
        with self._lock:
            return self.engine.detached

    def check_attached(self) -> None:
        """Raise `StoreError` if the file has gone, or the database does not answer."""
        with self._lock:
            self.engine.check_attached()

    def used_bytes(self) -> int:
        """Return what it takes on disk."""
        with self._lock:
            return self.engine.used_bytes()

    def close(self) -> None:
        """Release the memory."""
        with self._lock:
            self.engine.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def query(
        self, sql: str, values: Sequence[object] = (), deadline: Deadline | None = None
    ) -> list[Any]:
        """Run a statement of the kind that `engine.py` describes. Text goes in `values`."""
        with self._holding(deadline):
            return self.engine.query(sql, values, deadline)

    @contextmanager
    def _holding(self, deadline: Deadline | None) -> Iterator[None]:
        """Hold the connection, which another thread's long read may have for now."""
        while True:
            if deadline:
                deadline.check()
            if self._lock.acquire(timeout=_WAIT_A_CHECK_S if deadline else -1):
                break
        try:
            yield
        finally:
            self._lock.release()

    @contextmanager
    def snapshot(self, deadline: Deadline | None = None) -> Iterator[None]:
        """Make the reads inside see one moment. Keep it short: erasure waits for readers."""
        with self._holding(deadline):
            if self.engine.in_transaction:
                yield
                return
            self.engine.begin(writing=False, deadline=deadline)
            try:
                yield
            finally:
                self.engine.end(commit=False)

    def select(
        self, clauses: str, values: Sequence[object] = (), deadline: Deadline | None = None
    ) -> list[Record]:
        """Return the records of `SELECT ... FROM records WHERE <clauses>`."""
        return self.decode(self._rows(clauses, values, deadline), deadline)

    def _rows(self, clauses: str, values: Sequence[object], deadline: Deadline | None) -> list[Any]:
        return self.query(f'SELECT {COLUMNS} FROM records WHERE {clauses}', values, deadline)

    def decode(self, rows: Sequence[Any], deadline: Deadline | None = None) -> list[Record]:
        """Return the records that rows of `codec.COLUMNS` hold."""
        records: list[Record] = []
        try:
            for first in range(0, len(rows), _ROWS_A_CHECK):
                if deadline:
                    deadline.check()
                records += map(from_row, rows[first : first + _ROWS_A_CHECK])
        except (ValueError, KeyError, TypeError) as error:
            raise StoreError(f'{describe(self.location)} holds a damaged record') from error
        return records

    def drafts(self) -> list[Record]:
        """Return the records of the episode in progress, which `select` and the index lack."""
        with self.snapshot():
            if self.format == 1:  # It has them among the records.
                return []
            rows = [row for (row,) in self.query('SELECT packed FROM drafts ORDER BY number')]
            if rows != self._drafts[0]:
                try:
                    self._drafts = rows, unpack(rows)
                except (zlib.error, ValueError, InputError) as error:
                    raise StoreError(f'{describe(self.location)} holds a damaged draft') from error
            return self._drafts[1]

    def records(
        self,
        *types: type[_R],
        agents: Sequence[str] = (),
        labels: Sequence[str] = (),
        places: Sequence[str] = (),
        start_ns: int | None = None,
        end_ns: int | None = None,
        newest_first: bool = False,
        limit: int | None = None,
        deadline: Deadline | None = None,
    ) -> list[_R]:
        """Return records and drafts of these types that touch [start, end], by their start.

        A filter that is empty, `types` included, lets everything through.
        """
        filters = _filters(types, agents, labels, places)
        clause, values = _matching(filters, start_ns, end_ns)
        order = 'start_ns DESC, seq DESC' if newest_first else 'start_ns, seq'
        values.append(NO_LIMIT if limit is None else limit)
        with self.snapshot(deadline):
            rows = self._rows(f'{clause} ORDER BY {order} LIMIT ?', values, deadline)
            drafts = [
                draft
                for draft in self.drafts()
                if all(not w or getattr(draft, key.lstrip('+')) in w for key, w in filters.items())
                and (start_ns is None or draft.end_ns >= start_ns)
                and (end_ns is None or draft.start_ns <= end_ns)
            ]
        found = self.decode(rows, deadline)
        if drafts:
            found += drafts
            found.sort(key=lambda each: (each.start_ns, not each.seq), reverse=newest_first)
            found = found[:limit]
        return cast('list[_R]', found)

    def last_episode(self, agent: str, by_ns: int | None = None) -> Episode | None:
        """Return an agent's last episode, be it a draft, or the last to have begun by a time."""
        found = self.records(Episode, agents=[agent], end_ns=by_ns, newest_first=True, limit=1)
        return found[0] if found else None

    def last_episodes(self, scope: Scope, *, first: bool = False) -> list[Episode]:
        """Return the last episode to start, or the first, of each agent that a scope names."""
        episodes, values = _episodes_of_each(scope)
        order = 'start_ns, seq' if first else 'start_ns DESC, seq DESC'
        span, choose = scope.span, min if first else max
        with self.snapshot(scope.deadline):
            found = self.select(
                f'seq IN (SELECT (SELECT seq {episodes} ORDER BY {order} LIMIT 1) {_EACH_AGENT})',
                values,
                scope.deadline,
            )
            found += (
                draft
                for draft in self.drafts()
                if draft.end_ns >= span.start_ns and draft.start_ns < span.end_ns
            )
        chosen: dict[str, Episode] = {}
        for each in found:
            if isinstance(each, Episode):
                rivals = chosen.get(each.agent, each), each
                chosen[each.agent] = choose(rivals, key=lambda e: (e.start_ns, not e.seq))
        return [chosen[agent] for agent in scope.agents if agent in chosen]

    def with_outages(self, scope: Scope, among_last: int) -> list[str]:
        """Return the agents of a scope, one of whose last episodes ends with a camera down."""
        episodes, values = _episodes_of_each(scope)
        rows = self.query(
            f'SELECT value FROM (SELECT value, (SELECT max(instr(detail, ?)) FROM (SELECT detail '
            f'{episodes} ORDER BY start_ns DESC LIMIT {among_last}) AS recent) AS down '
            f'{_EACH_AGENT}) AS agents WHERE down > 0',
            [_DOWN, *values],
            scope.deadline,
        )
        return [agent for (agent,) in rows]

    def count(
        self, *types: type[Record], scope: Scope, labels: Sequence[str] = (), most: int
    ) -> int:
        """Return how many records touch a scope, without the drafts, and no more than `most`."""
        filters = _filters(types, scope.agents, labels, scope.places)
        clause, values = _matching(filters, scope.span.start_ns, scope.span.end_ns - 1)
        sql = f'SELECT count(*) FROM (SELECT 1 FROM records WHERE {clause} LIMIT ?) AS found'
        return int(self.query(sql, [*values, most], scope.deadline)[0][0])

    def outages(self, scope: Scope, limit: int, among_last: int) -> list[Episode]:
        """Return the last episodes that end with a camera down, without decoding the others."""
        filters = _filters([Episode], scope.agents, (), scope.places)
        clause, values = _matching(filters, scope.span.start_ns, scope.span.end_ns - 1)
        found = self.select(
            f'seq IN (SELECT seq FROM records WHERE {clause} ORDER BY start_ns DESC LIMIT ?) '
            'AND instr(detail, ?) > 0 ORDER BY start_ns DESC LIMIT ?',
            [*values, among_last, _DOWN, limit],
            scope.deadline,
        )
        return cast('list[Episode]', found)

    def by_id(self, ids: Iterable[str]) -> list[Record]:
        """Return those of the records that still exist, in the order asked for."""
        wanted = list(ids)
        with self.snapshot():
            found = self.select('id IN ?', [wanted])
            known = {record.id: record for record in (*self.drafts(), *found)}
        return [known[key] for key in wanted if key in known]

    def by_seq(self, seqs: Iterable[int]) -> list[Record]:
        """Return those of the records that still exist, in the order asked for."""
        wanted = [int(seq) for seq in seqs]
        found = self.select('seq IN ?', [wanted])
        known = {record.seq: record for record in found}
        return [known[key] for key in wanted if key in known]

    def has_all(self, ids: Sequence[str]) -> bool:
        """Whether none of these records has been pruned or forgotten."""
        wanted = list(set(ids))
        return self.query('SELECT count(*) FROM records WHERE id IN ?', [wanted]) == [
            (len(wanted),)
        ]

    def thumbnail(self, record: Record) -> Thumbnail | None:
        """Return a picture from a record's episode: for a sighting, one that shows the object."""
        found = self.by_id([record.episode]) if record.episode else [record]
        target = getattr(record, 'object_id', '')
        for episode in found:
            for picture in self.records(
                Thumbnail, agents=[episode.agent], start_ns=episode.start_ns, end_ns=episode.end_ns
            ):
                if picture.episode == episode.id and (not target or target in picture.object_ids):
                    return picture
        return None

    def agents(self) -> list[str]:
        """Return the name of every agent that has a record other than a `Place`, sorted."""
        rows = self.query(
            'WITH RECURSIVE next(name) AS (SELECT min(agent) FROM records UNION ALL '
            'SELECT (SELECT min(agent) FROM records WHERE agent > name) FROM next '
            'WHERE name IS NOT NULL) SELECT name FROM next WHERE '
            "EXISTS (SELECT 1 FROM records WHERE agent = name AND kind < 'place') OR "
            "EXISTS (SELECT 1 FROM records WHERE agent = name AND kind > 'place')"
        )
        return sorted({name for (name,) in rows} | {draft.agent for draft in self.drafts()})

    def span(self, from_ns: int = 0, to_ns: int = MAX_STAMP_NS) -> tuple[int, int] | None:
        """Return the first start and the last end of the records that start in a range, if any."""
        within = 'FROM records WHERE kind = kinds.value AND start_ns BETWEEN ?1 AND ?2'
        kinds = ' UNION ALL '.join(
            f"SELECT '{kind}' AS value" for kind in RECORD_TYPES if kind not in ('event', 'place')
        )
        with self.snapshot():
            spans = self.query(
                f'SELECT min((SELECT min(start_ns) {within})), max((SELECT max(end_ns) '
                'FROM records WHERE kind = kinds.value AND start_ns BETWEEN '
                f'(SELECT max(start_ns) {within}) - (SELECT longest_ns FROM store) AND ?2)) '
                f'FROM ({kinds}) AS kinds',
                [from_ns, to_ns],
            )
            spans += [
                (d.start_ns, d.end_ns) for d in self.drafts() if from_ns <= d.start_ns <= to_ns
            ]
        spans = [span for span in spans if span[0] is not None]
        return (min(span[0] for span in spans), max(span[1] for span in spans)) if spans else None

    def believable_span(self) -> tuple[int, int] | None:
        """Like `span`, without the strays of a clock that was not set, or had jumped ahead."""
        now_ns = time.time_ns()
        past, future = self.span(FIRST_DATED_NS, now_ns), self.span(max(now_ns, FIRST_DATED_NS))
        if past and future and future[0] - past[1] <= _LONGEST_PAUSE_NS:
            return past[0], future[1]
        return past or future or self.span()


def among(filters: Mapping[str, Sequence[str]]) -> tuple[str, list[object]]:
    """Return the condition that each column has one of its values, if it has any, and those."""
    used = {column: wanted for column, wanted in filters.items() if wanted}
    clauses = (f'{column} IN ({", ".join("?" * len(wanted))})' for column, wanted in used.items())
    return ' AND '.join(clauses) or 'true', [value for wanted in used.values() for value in wanted]


def _filters(
    types: Sequence[type[Record]],
    agents: Sequence[str],
    labels: Sequence[str],
    places: Sequence[str],
) -> dict[str, Sequence[str]]:
    kinds: list[str] = [cls.kind for cls in types] or list(RECORD_TYPES)
    # The `+` keeps SQLite off the other indexes when the one on labels is the narrowest.
    prefix = '+' if labels else ''
    return {f'{prefix}kind': kinds, f'{prefix}agent': agents, 'label': labels, 'place': places}


def _episodes_of_each(scope: Scope) -> tuple[str, list[object]]:
    """Return the clauses for one agent's episodes, and their values and those of `_EACH_AGENT`."""
    filters = _filters([Episode], (), (), ())
    clause, values = _matching(filters, scope.span.start_ns, scope.span.end_ns - 1)
    return f'FROM records WHERE agent = named.value AND {clause}', [
        *values,
        json.dumps(scope.agents),
    ]


def _matching(
    filters: Mapping[str, Sequence[str]], start_ns: int | None, end_ns: int | None
) -> tuple[str, list[object]]:
    clause, values = among(filters)
    clause += " AND label != ''" * bool(filters['label'])
    if start_ns is not None:
        clause += ' AND end_ns >= ? AND start_ns >= ? - (SELECT longest_ns FROM store)'
        values += [_bounded(start_ns)] * 2
    if end_ns is not None:
        clause += ' AND start_ns <= ?'
        values.append(_bounded(end_ns))
    return clause, values


def _bounded(stamp_ns: int) -> int:
    return min(max(stamp_ns, -1), MAX_STAMP_NS)
