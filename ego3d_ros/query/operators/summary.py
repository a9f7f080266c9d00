"""What robots did in a stretch of time, and how each stands now, from their own records."""

from collections import defaultdict
from dataclasses import replace
from itertools import zip_longest

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Activity, Episode, Imported, Note, Record, Sighting, Visit
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.operators.timing import grouped, occasion
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.stays import stays_of
from ego3d_ros.query.sources.records.windows import Window, Windows
from ego3d_ros.query.sources.rows import Piece, Row
from ego3d_ros.query.subjects import EGO, Events, Time

_AGENTS = 8
_QUOTED = 4
_STATES = ('moving', 'stopped', 'charging')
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
        if isinstance(record := row.latest.record, Activity) and record.label in _STATES:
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


def robot_status(context: Context, query: ir.RobotStatus) -> Result:
    """Give each robot's place, doings, battery and dead cameras, and when it was last heard."""
    world, subject = context.world, query.subject
    if world and subject == EGO and query.name == 'faults':
        context.check_age(fresh=False)
        down = [camera.name for camera in world.cameras if camera.state == 'missing']
        return Result(facts=(facts.RobotState(world.agent, world.stamp_ns, down=down),))
    memory = context.records.memory
    agents = (*memory.agents_of(subject), *(() if subject.agents else memory.recall.expected()))
    pairs = [_state(memory, agent, subject.time or Time()) for agent in dict.fromkeys(agents)]
    states = [state for state, _ in pairs]
    result = Result(facts=tuple(states), records=[record for _, record in pairs if record])
    if not states:
        raise Absent(subject)
    if query.name == 'heard' and len(states) == 1:
        return replace(result, time_ns=states[0].heard_ns or states[0].stamp_ns)
    if query.name != 'battery' and not query.pick:
        return result
    known = [state for state in states if state.battery is not None]
    told = Events(event='text', text='battery', agents=subject.agents, time=subject.time or Time())
    if not (known or query.pick) and (rows := context.records.rows(told)):
        return occasion(context, told, rows)
    if not known:
        raise Refusal('no_data', 'The memory has no battery level: is battery_topic set?')
    state = sorted(known, key=lambda each: each.battery or 0.0, reverse=query.pick == 'most')[0]
    if query.pick:
        result = replace(result, agents=(state.agent,)).led_by(facts.Names([state.agent]))
    is_one = query.pick or len(states) == 1
    return result.valued(state.battery or 0.0, 'fraction') if is_one else result


def _state(memory: Memory, agent: str, time: Time) -> tuple[facts.RobotState, Record | None]:
    state = facts.RobotState(agent, heard_ns=memory.recall.last_heard(agent))
    last = memory.newest(agent, time.span, Episode) or memory.newest(
        agent, time.span, Imported, Note
    )
    if not isinstance(last, Episode):
        return state._replace(stamp_ns=last.end_ns, place=last.place) if last else state, last
    scope = memory.scope(Span(last.end_ns - 1, last.end_ns), [agent])
    then = memory.recall.records(Visit, Activity, scope=scope)
    return state._replace(
        stamp_ns=last.end_ns,
        place=next((each.place for each in then if isinstance(each, Visit)), ''),
        doing=[*dict.fromkeys(each.label for each in then if each.label in _STATES)],
        battery=last.battery,
        down=last.down,
    ), last
