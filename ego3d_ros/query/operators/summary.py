"""What robots did, saw and said over some time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Scope, Span
from ego3d_ros.core.records import Activity, Episode, Record, Sighting, Visit
from ego3d_ros.core.runs import STATES, Runs
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.operators.timing import grouped
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.reads import bounded_records
from ego3d_ros.query.sources.records.stays import stays_of
from ego3d_ros.query.sources.records.windows import Window, Windows
from ego3d_ros.query.sources.rows import STAND_IN, Piece, Row
from ego3d_ros.query.subjects import Time

_AGENTS = 8
_QUOTED = 4
_MOST_COUNTED = 3000
_PARTS_PROBED = 8
_NEARBY_NS = 600 * NS_PER_S


def summarise(context: Context, query: ir.Summarise) -> Result:
    """Say where each robot was, how it spent the time, and what it saw or wrote."""
    events, source = query.subject, context.records
    time = events.time or Time()
    links = [link.link for link in time.links]
    from_start = time.pick == 'first' or (links == ['after'] and time.pick != 'last')
    span = ALWAYS
    # What it did after that is what came soon after, and likewise before.
    if from_start and events.event == 'any':
        first = replace(events, time=replace(time, pick='first'))
        span = Span(
            ALWAYS.start_ns,
            (source.from_end(first, grain='times') or source.located(events))[0].start_ns
            + _NEARBY_NS,
        )
    elif events.event == 'any' and (links == ['before'] or time.pick or time == Time()):
        latest = source.latest(events)
        span = Span(latest.end_ns - _NEARBY_NS, ALWAYS.end_ns) if latest and events.time else ALWAYS
    rows = source.rows(events, span, 'times')
    if not rows:
        raise Absent(events)
    groups = list(grouped(rows, lambda row: row.agent).values())
    told, records = zip(
        *(_account(source.memory, own, from_start) for own in groups[:_AGENTS]), strict=True
    )
    if groups[_AGENTS:]:
        text = f'{len(groups) - _AGENTS} more agents have records then.'
        context.notices.warn(NoticeCode.ASSUMED, text)
    cited = [record for rank in zip_longest(*records) for record in rank if record]
    return Result(facts=told, records=cited, time_ns=rows[0].start_ns)


def _account(
    memory: Memory, own: list[Row], from_start: bool
) -> tuple[facts.Account, list[Record]]:
    """Return the account of one robot, and its records with the nearest in time first."""
    windows = Windows(tuple(Window(span) for span in _unbroken(own)))
    records = list({id(p.record): p.record for row in own for p in row.pieces}.values())
    spent_s: dict[str, float] = {}
    visited: list[str] = []
    seen: list[Sighting] = []
    labels: list[str] = []
    if any(isinstance(record, Episode | Visit) for record in records):
        scope = memory.scope(windows.hull, [own[0].agent])
        spent_s = _seconds_by(memory.recall.runs('activity', scope, STATES), windows, 'label')
        # An episode has only its main place, which it may have had outside the time asked about.
        visited = list(_seconds_by(memory.recall.runs('visit', scope), windows, 'place'))
        seen, labels = _seen(memory, scope, windows)
        told = bounded_records(memory, Activity, scope=scope, labels=['speech', 'action'])
        records += (row.latest.record for row in _inside(windows, told))
    records.sort(key=lambda record: record.start_ns)
    located = (record.place for record in records if not isinstance(record, Episode))
    places = list(dict.fromkeys(filter(None, (*visited, *located))))
    said = (r.text for r in records if not isinstance(r, Episode | Visit) and r.seq != STAND_IN)
    texts = list(dict.fromkeys(filter(None, said)))
    shown = texts[:_QUOTED] if from_start else texts[-_QUOTED:]
    account = facts.Account(own, places, spent_s, seen, labels, shown, len(texts) - len(shown))
    return account, records if from_start else records[::-1]


def _unbroken(rows: list[Row]) -> list[Span]:
    spans = [rows[0].span]
    for row in rows:
        if row.start_ns > spans[-1].end_ns:
            spans.append(row.span)
        elif row.end_ns > spans[-1].end_ns:
            spans[-1] = Span(spans[-1].start_ns, row.end_ns)
    return spans


def _inside(windows: Windows, records: Sequence[Record]) -> list[Row]:
    return windows.clip([Row.of(Piece.of(each)) for each in records])


def _seconds_by(runs: Runs, windows: Windows, field: str) -> dict[str, float]:
    """Return the time in some windows for each label or place, in order of their first run."""
    spans_ns = [(part.span.start_ns, part.span.end_ns) for part in windows.parts]
    runs = runs.joined()
    seconds = {}
    for name in dict.fromkeys(getattr(trait, field) for trait in runs.present()):
        own = runs.where(lambda trait, name=name: getattr(trait, field) == name)  # type: ignore[misc]
        seconds[name] = round(float(own.amount_in(spans_ns).sum()), 6)
    return {name: lasted_s for name, lasted_s in seconds.items() if lasted_s}


def _seen(memory: Memory, scope: Scope, windows: Windows) -> tuple[list[Sighting], list[str]]:
    """Return each thing that was seen or, of too many or of pruned ones, only their labels."""
    recall = memory.recall
    is_few = recall.count(Sighting, scope=scope, most=_MOST_COUNTED) < _MOST_COUNTED
    if is_few and not recall.rolled_up_only('sighting', scope):
        rows = _inside(windows, recall.records(Sighting, scope=scope))
        return [stay.last for stay in stays_of(memory, [row.latest for row in rows])], []

    def was_seen(label: str) -> bool:
        for part in windows.parts[:_PARTS_PROBED]:
            within = replace(scope, span=part.span & scope.span)
            if recall.count(Sighting, scope=within, labels=[label], most=1):
                return True
        return bool(_seconds_by(recall.runs('sighting', scope, [label]), windows, 'label'))

    return [], [label for label in memory.contents.labels if was_seen(label)]
