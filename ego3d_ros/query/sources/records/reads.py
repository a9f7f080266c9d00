"""Reads that are bounded at any size of memory, and that note what they leave out.

A few records are read as they are. Where there are many, or they were pruned, and only their
times matter, one record stands in for each run of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar, cast

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Scope, Span
from ego3d_ros.core.records import Record, Sighting, Visit
from ego3d_ros.core.runs import NESTED, RunKind, Runs, Trait
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.windows import Window, Windows
from ego3d_ros.query.sources.rows import STAND_IN, Piece, Row

_R = TypeVar('_R', bound=Record)

Grain = Literal['records', 'places', 'times', 'objects', 'stays', 'site', 'now']
"""What rows must have: every record, or when and where it was so, or only when.

Of things, they may also need only each distinct one: that was seen, that stood there whether or
not it was being watched, that is on the site map, or that is there now.
"""

MOST_RECORDS = 6000
MOST_TEXTS = 20_000
_FEW_RECORDS = 1500
"""Up to this many, records are as quick as runs. It is also what is read of too many."""
_MOST_RUNS = 50_000
_RUNS_A_CHECK = 2000


def bounded_records(
    memory: Memory,
    *types: type[_R],
    scope: Scope,
    labels: Sequence[str] = (),
    most: int = MOST_RECORDS,
) -> list[_R]:
    """Return the records in order of their start. Of too many, return those at one end."""
    recall, is_back = memory.recall, not memory.reads_forward
    if recall.count(*types, scope=scope, labels=labels, most=most + 1) <= most:
        return recall.records(*types, scope=scope, labels=labels)
    found = recall.records(
        *types, scope=scope, labels=labels, newest_first=is_back, limit=_FEW_RECORDS
    )
    note_unread(memory, scope.span, found[-1].start_ns)
    return found[::-1] if is_back else found


def note_unread(memory: Memory, span: Span, stopped_ns: int) -> None:
    """Note that a read of a span stopped short."""
    rest = (stopped_ns, span.end_ns) if memory.reads_forward else (span.start_ns, stopped_ns + 1)
    memory.note_gap(Span(*rest) & memory.contents.span, NoticeCode.PARTLY_READ)


def note_pruned(memory: Memory, kind: RunKind, scope: Scope, labels: Sequence[str] = ()) -> None:
    """Note the time in which such records were pruned, for a reader whom runs do not serve."""
    memory.note_gap(memory.recall.rolled_up_only(kind, scope, labels), NoticeCode.DETAIL_PRUNED)
    note_lost(memory, kind, scope)


def note_lost(memory: Memory, kind: RunKind, scope: Scope, words: Sequence[str] = ()) -> None:
    """Note the time of which there are not even runs. See `StoredRecall.lost`."""
    memory.note_gap(memory.recall.lost(kind, scope, words), NoticeCode.DETAIL_PRUNED)


def read_at(
    memory: Memory,
    cls: type[_R],
    scope: Scope,
    grain: Grain,
    labels: Sequence[str] = (),
    looks: Callable[[Trait], Trait] | None = None,
) -> list[_R]:
    """Return records in order of their start, or stand-ins if the grain allows and it helps.

    `looks` keeps as much of a sighting's colour and motion as matters.
    """
    recall, kind = memory.recall, cast('RunKind', cls.kind)
    pruned = recall.rolled_up_only(kind, scope, labels)
    if grain not in ('places', 'times'):
        memory.note_gap(pruned, NoticeCode.DETAIL_PRUNED)
        return bounded_records(memory, cls, scope=scope, labels=labels)
    # With a filter that no index has, counting to a few could take every record.
    indexed = replace(scope, places=(), agents=() if labels else scope.agents)
    if not pruned and (
        recall.count(cls, scope=indexed, labels=labels, most=_FEW_RECORDS) < _FEW_RECORDS
    ):
        return recall.records(cls, scope=scope, labels=labels)
    runs = recall.runs(kind, scope, labels, with_looks=looks is not None)
    runs = runs.joined(looks or (_without_looks if cls is Sighting else lambda trait: trait))
    if grain == 'times' and cls is not Visit and len(runs) > _FEW_RECORDS:
        is_one = len(scope.places) == 1
        runs = runs.joined(lambda trait: trait._replace(place=trait.place * is_one))
    if len(runs) > _MOST_RUNS:
        table = runs.table[:_MOST_RUNS] if memory.reads_forward else runs.table[-_MOST_RUNS:]
        note_unread(memory, scope.span, int(table['start_ns'][-memory.reads_forward]))
        runs = replace(runs, table=table)
    return _stand_ins(memory, cls, runs)


def behind_stand_ins(memory: Memory, pieces: list[Piece], span: Span) -> list[Piece]:
    """Return pieces of a robot's own state with the records in place of any stand-ins."""
    runs = [Row.of(piece) for piece in pieces if piece.record.seq == STAND_IN]
    if not runs:
        return pieces
    model = runs[0].latest.record
    scope = memory.scope(span, [*{row.agent for row in runs}])
    records = read_at(memory, type(model), scope, 'records', [model.label] * bool(model.label))
    inside = Windows(tuple(Window(row.span, row.agent) for row in runs))
    found = {row.latest for row in inside.clip([Row.of(Piece.of(each)) for each in records])}
    return [*found, *(piece for piece in pieces if piece.record.seq != STAND_IN)]


def _without_looks(trait: Trait) -> Trait:
    return Trait(*trait[:3])


def _stand_ins(memory: Memory, cls: type[_R], runs: Runs) -> list[_R]:
    models = [vars(_model(cls, trait)) for trait in runs.traits]
    records: list[_R] = []
    for number, start_ns, end_ns, _ in runs.table.tolist():
        if not len(records) % _RUNS_A_CHECK:
            memory.deadline.check()
        # Five times quicker than the constructor of a frozen class, and there are thousands.
        record = object.__new__(cls)
        vars(record).update(models[number], start_ns=start_ns, end_ns=end_ns)
        records.append(record)
    return records


def _model(cls: type[_R], trait: Trait) -> _R:
    own: dict[str, Any] = {}
    if cls is Sighting:
        own = {'object_id': '', 'colour': trait.colour, 'motion': trait.state or 'unknown'}
    elif cls is Visit:
        own = {'within': () if trait.state == NESTED else None}
    what = ' '.join(filter(None, (trait.colour, trait.label, trait.place and f'at {trait.place}')))
    return cls(
        id='',
        agent=trait.agent,
        start_ns=0,
        end_ns=0,
        text=what,
        place=trait.place,
        label=trait.label,
        seq=STAND_IN,
        **own,
    )
