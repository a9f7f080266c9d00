"""Reads runs: from the rollups, and from the records of any window that has none yet."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.recall import ALWAYS, Scope, Span
from ego3d_ros.core.records import WINDOW_NS, Episode, Record, Sighting, Visit, Waypoint
from ego3d_ros.core.runs import NESTED, RUN, RunKind, Runs, Trait
from ego3d_ros.core.stamps import MAX_STAMP_NS, to_ns
from ego3d_ros.memory.store import rollup_tables
from ego3d_ros.memory.store.reader import MemoryReader, among

_Part = tuple[Sequence[Trait], bytes]
_STEP_NS = 36 * WINDOW_NS
"""Records are joined into runs this much at a time, which bounds the RAM."""
_UNROLLED = 'SELECT start_ns FROM stale_windows UNION SELECT start_ns FROM rollup_backlog'
_NO_LOOKS = "'', ''"
_LOOKS = {
    'sighting': ', '.join(
        f"json_extract(nullif(detail, ''), '$.{field}')" for field in ('colour', 'motion')
    ),
    'visit': f"""'', CASE WHEN instr(detail, '"within":[') > 0 THEN '{NESTED}' END""",
}
HAS_LOST_SOURCES = (
    "EXISTS (SELECT 1 FROM json_each(nullif(detail, ''), '$.sources') AS source "
    'WHERE NOT EXISTS (SELECT 1 FROM records AS kept WHERE kept.id = source.value))'
)
"""The condition that a summary's records were pruned, or never got here."""
LACKS_FIRST_SOURCE = (
    'NOT EXISTS (SELECT 1 FROM records AS source '
    "WHERE source.id = json_extract(nullif(summary.detail, ''), '$.sources[0]'))"
)
LACKS_EPISODES = (
    "NOT EXISTS (SELECT 1 FROM records WHERE agent = summary.agent AND kind = 'episode' "
    'AND start_ns >= summary.start_ns AND start_ns < summary.end_ns '
    f'AND start_ns < (summary.start_ns / {WINDOW_NS} + 1) * {WINDOW_NS})'
)
"""These two are conditions on `records AS summary`."""
# A summary lists 20 places of a route at most, so one with that many may have left some out.
_MAY_TELL = (
    "EXISTS (SELECT 1 FROM json_each(?, '$') WHERE instr(lower(text), value) > 0) "
    "OR (? AND length(text) - length(replace(text, ', then ', '')) >= 19 * 7)"
)


def has_rollups(reader: MemoryReader) -> bool:
    """Whether the memory is of a format that has them."""
    return reader.format >= rollup_tables.FIRST_FORMAT


def unrolled_spans(reader: MemoryReader, span: Span = ALWAYS) -> list[Span]:
    """Return the parts of a span whose records no rollup is up to date with."""
    if not has_rollups(reader):
        return [span]
    rows = reader.query(
        f'SELECT min(start_ns), max(start_ns) + {WINDOW_NS} FROM (SELECT start_ns, '
        f'start_ns / {WINDOW_NS} - row_number() OVER (ORDER BY start_ns) AS stretch '
        f'FROM ({_UNROLLED}) AS unrolled WHERE start_ns > ? AND start_ns < ?) AS numbered '
        'GROUP BY stretch ORDER BY 1',
        [span.start_ns - WINDOW_NS, span.end_ns],
    )
    return [Span(*row) & span for row in rows]


def read_runs(
    reader: MemoryReader, kind: RunKind, scope: Scope, labels: Sequence[str], *, with_looks: bool
) -> Runs:
    """Return the runs that touch a scope. Call it inside the reader's `snapshot`.

    Without `with_looks`, a sighting's colour and motion may be left out, which is quicker.
    """
    span, deadline = scope.span, scope.deadline or Deadline()
    starts = _starts_for(reader, span)
    parts: list[_Part] = []
    if has_rollups(reader):
        clause, values = _rollups_of(kind, scope, labels, starts)
        rows = reader.query(
            f'SELECT agent, label, traits, runs FROM rollups WHERE {clause} '
            f'AND (sealed OR window_ns NOT IN ({_UNROLLED}))',
            values,
            deadline,
        )
        for agent, label, traits, packed in rows:
            deadline.check()
            parts.append((_traits(agent, label, traits), packed))
    for each in unrolled_spans(reader, starts):
        found = recorded_runs(
            reader, kind, Scope(scope.agents, each, scope.places, deadline), labels, with_looks
        )
        parts.append((found.traits, found.table.tobytes()))
    for draft in reader.drafts():
        parts += _drafted(kind, draft)
    runs = Runs.of(kind, parts).where(
        lambda trait: all(
            not wanted or value in wanted
            for value, wanted in zip(trait, (scope.agents, labels, scope.places), strict=False)
        )
    )
    return runs.touching(span.start_ns, span.end_ns)


@lru_cache(maxsize=4096)
def _traits(agent: str, label: str, listed: str) -> tuple[Trait, ...]:
    return tuple(Trait(agent, label, *each) for each in json.loads(listed))


def _starts_for(reader: MemoryReader, span: Span) -> Span:
    """Return when a record that touches a span can have started."""
    ((longest_ns,),) = reader.query('SELECT longest_ns FROM store')
    return Span(max(span.start_ns - longest_ns, 0), min(span.end_ns, MAX_STAMP_NS))


def _rollups_of(
    kind: str, scope: Scope, labels: Sequence[str], starts: Span
) -> tuple[str, list[object]]:
    labels = labels or [''] * (kind not in ('sighting', 'activity'))
    clause, values = among({'kind': [kind], 'label': labels, '+agent': scope.agents})
    return (
        f'{clause} AND window_ns > ? AND window_ns < ?',
        [*values, starts.start_ns - WINDOW_NS, starts.end_ns],
    )


def recorded_runs(
    reader: MemoryReader, kind: RunKind, scope: Scope, labels: Sequence[str], with_looks: bool
) -> Runs:
    """Return the runs of the records that start in a scope."""
    prefix = '+' * bool(labels)
    clause, values = among(
        {
            f'{prefix}kind': ['episode' if kind == 'leg' else kind],
            '+agent': scope.agents,
            'label': labels,
            'place': scope.places,
        }
    )
    where = f'FROM records WHERE {clause} AND start_ns >= ? AND start_ns < ?'
    where += " AND label != ''" * bool(labels)
    looks = _LOOKS.get(kind, _NO_LOOKS) if with_looks or kind == 'visit' else _NO_LOOKS
    parts: list[_Part] = []
    start_ns, deadline = scope.span.start_ns, scope.deadline
    while first := reader.query(
        f'SELECT start_ns {where} ORDER BY start_ns LIMIT 1',
        [*values, start_ns, scope.span.end_ns],
        deadline,
    ):
        start_ns = min(first[0][0] + _STEP_NS, scope.span.end_ns)
        step = [*values, first[0][0], start_ns]
        if kind == 'leg':
            paths = "SELECT agent, start_ns, json_extract(nullif(detail, ''), '$.path')"
            rows = reader.query(f'{paths} {where}', step, deadline)
            parts += _legs((agent, at_ns, json.loads(path or '[]')) for agent, at_ns, path in rows)
            continue
        # One string is several times quicker to hand over than a row for each record.
        rows = reader.query(
            f"SELECT agent, label, place, {looks}, group_concat(start_ns || ',' || end_ns, ',') "
            f'{where} GROUP BY +agent, +label, +place, 4, 5 ORDER BY +agent, +label, +place',
            step,
            deadline,
        )
        runs = Runs.of(kind, [_part(*row) for row in rows]).joined()
        parts.append((runs.traits, runs.table.tobytes()))
    return Runs.of(kind, parts)


def _part(
    agent: str, label: str, place: str, colour: str | None, state: str | None, listed: str
) -> _Part:
    edges_ns = np.fromstring(listed, dtype=np.int64, sep=',')
    table = np.zeros(len(edges_ns) // 2, RUN)
    table['start_ns'], table['end_ns'] = edges_ns[::2], edges_ns[1::2]
    return [Trait(agent, label, place, colour or '', state or '')], table.tobytes()


def _legs(paths: Iterable[tuple[str, int, Sequence[Waypoint]]]) -> list[_Part]:
    agents: dict[str, int] = {}
    legs = [
        (agents.setdefault(agent, len(agents)), at_ns + to_ns(a[0]), at_ns + to_ns(b[0]), metres)
        for agent, at_ns, path in paths
        for a, b in pairwise(path)
        if (metres := math.dist(a[1:4], b[1:4]))
    ]
    return [([*map(Trait, agents)], np.array(legs, RUN).tobytes())]


def _drafted(kind: RunKind, draft: Record) -> Iterator[_Part]:
    if kind == 'leg' and isinstance(draft, Episode):
        yield from _legs([(draft.agent, draft.start_ns, draft.path)])
    elif draft.kind == kind:
        trait = Trait(draft.agent, draft.label, draft.place)
        if isinstance(draft, Sighting):
            trait = trait._replace(colour=draft.colour, state=draft.motion)
        elif isinstance(draft, Visit) and draft.within is not None:
            trait = trait._replace(state=NESTED)
        yield [trait], np.array([(0, draft.start_ns, draft.end_ns, 0)], RUN).tobytes()


def rolled_up_only(
    reader: MemoryReader, kind: RunKind, scope: Scope, labels: Sequence[str]
) -> Span | None:
    """Return the time of a scope in which there are runs whose records were pruned."""
    if not has_rollups(reader):
        return None
    clause, values = _rollups_of(kind, scope, labels, _starts_for(reader, scope.span))
    return _hull(
        reader,
        'SELECT min(first_ns), max(last_ns) FROM rollups INDEXED BY rollups_sealed '
        f'WHERE sealed AND {clause} AND last_ns > ? AND first_ns < ?',
        values,
        scope,
    )


def summarised_only(
    reader: MemoryReader, kind: RunKind, scope: Scope, words: Sequence[str], until_ns: int
) -> Span | None:
    """Return the time of a scope with neither records nor rollups, where there may have been some.

    That is where a summary with one of the words (none: any) has lost its sources. None that
    starts after `until_ns` has.
    """
    clause, values = among({'kind': ['summary'], '+agent': scope.agents})
    return _hull(
        reader,
        f'SELECT min(start_ns), max(end_ns) FROM records AS summary WHERE {clause} '
        f'AND start_ns <= ? AND {LACKS_EPISODES} {not_sealed(reader, "summary")} '
        f'AND {HAS_LOST_SOURCES} '
        f'AND ({_MAY_TELL}) AND start_ns >= ? AND end_ns > ? AND start_ns < ?',
        [
            *values,
            until_ns,
            json.dumps([word.encode().lower().decode() for word in words or ['']]),  # As SQL does.
            kind == 'visit',
            _starts_for(reader, scope.span).start_ns,
        ],
        scope,
    )


def wholly_pruned(reader: MemoryReader, scope: Scope) -> Span | None:
    """Return the time of a scope of which even the summaries and rollups were pruned."""
    if not has_rollups(reader):
        return None
    clause, values = among({'agent': scope.agents})
    sql = f'SELECT min(first_ns), max(last_ns) FROM pruned WHERE {clause}'
    return _hull(reader, f'{sql} AND last_ns > ? AND first_ns < ?', values, scope)


def not_sealed(reader: MemoryReader, table: str) -> str:
    """Return a condition that holds unless rollups stand for the pruned window of a record."""
    return has_rollups(reader) * (
        f'AND NOT EXISTS (SELECT 1 FROM rollups WHERE window_ns = {table}.start_ns / {WINDOW_NS} '
        f'* {WINDOW_NS} AND rollups.agent = {table}.agent AND sealed = true)'
    )


def _hull(reader: MemoryReader, sql: str, values: Sequence[object], scope: Scope) -> Span | None:
    span = scope.span
    ((first_ns, last_ns),) = reader.query(
        sql, [*values, span.start_ns, span.end_ns], scope.deadline
    )
    return None if first_ns is None else Span(first_ns, max(last_ns, first_ns + 1)) & span
