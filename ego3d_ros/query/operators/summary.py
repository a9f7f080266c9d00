"""What robots did, saw and said over some time."""

from collections import defaultdict
from itertools import zip_longest

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Activity, Episode, Record, Sighting, Visit
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.operators.timing import grouped
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.stays import stays_of
from ego3d_ros.query.sources.records.windows import Window, Windows
from ego3d_ros.query.sources.rows import Piece, Row
from ego3d_ros.query.subjects import Time

_AGENTS = 8
_QUOTED = 4
STATES = ('moving', 'stopped', 'charging')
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
        span = Span(ALWAYS.start_ns, source.located(events)[0].start_ns + _NEARBY_NS)
    elif events.event == 'any' and (links == ['before'] or time.pick or time == Time()):
        latest = source.latest(events)
        span = Span(latest.end_ns - _NEARBY_NS, ALWAYS.end_ns) if latest and events.time else ALWAYS
    rows = source.rows(events, span)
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
    windows = Windows(tuple(Window(row.span) for row in own))
    records = list({p.record.id: p.record for row in own for p in row.pieces}.values())
    details: list[Row] = []
    if any(isinstance(record, Episode | Visit) for record in records):
        scope = memory.scope(windows.hull, [own[0].agent])
        tracked = memory.recall.records(Activity, Sighting, Visit, scope=scope)
        details = windows.clip([Row.of(Piece.of(each)) for each in tracked])
    spent_s: dict[str, float] = defaultdict(float)
    for row in details:
        if isinstance(record := row.latest.record, Activity) and record.label in STATES:
            spent_s[record.label] += to_seconds(row.end_ns - row.start_ns)
        elif isinstance(record, Activity):
            records.append(record)
    records.sort(key=lambda record: record.start_ns)
    # An episode has only its main place, which it may have had outside the time asked about.
    visits = [row.latest.record for row in details if isinstance(row.latest.record, Visit)]
    located = [*visits, *(record for record in records if not isinstance(record, Episode))]
    places = list(dict.fromkeys(record.place for record in located if record.place))
    seen = [stay.last for stay in stays_of(memory, [row.latest for row in details])]
    said = (record.text for record in records if not isinstance(record, Episode | Visit))
    texts = list(dict.fromkeys(filter(None, said)))
    shown = texts[:_QUOTED] if from_start else texts[-_QUOTED:]
    account = facts.Account(own, places, spent_s, seen, shown, len(texts) - len(shown))
    return account, records if from_start else records[::-1]
