"""Tells what agents did in a stretch of time, from their records and with no model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.records import Activity, Episode, Record, Sighting, Visit
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.object_identity import same_objects
from ego3d_ros.memory.sentences import things
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.query.history.plans import Plan
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.render.records import quoted
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.records.windows import Window, Windows
from ego3d_ros.query.sources.rows import Occurrence, Piece

_AGENTS = 8
_QUOTED = 4
_STATES = ('moving', 'stopped', 'charging')


def doing(inquiry: Inquiry, plan: Plan, found: list[Occurrence]) -> Answer:
    """Say where each agent was, how it spent the time, and what it saw or wrote."""
    kinds = {relation.kind for relation in plan.relations}
    from_start = plan.clause.pick == 'first' or (kinds == {'after'} and plan.clause.pick != 'last')
    by_agent = defaultdict(list)
    for each in found:
        by_agent[each.agent].append(each)
    accounts = [_account(inquiry, own, from_start) for own in list(by_agent.values())[:_AGENTS]]
    text = ' '.join(text for text, _ in accounts)
    if len(by_agent) > _AGENTS:
        text += f' {len(by_agent) - _AGENTS} more agents have records then.'
    in_turn = (
        records[at] for at in range(inquiry.limit) for _, records in accounts if records[at:]
    )
    return Answer(status='ok', text=text, time_ns=found[0].start_ns, evidence=inquiry.cite(in_turn))


def _account(inquiry: Inquiry, own: list[Occurrence], from_start: bool) -> tuple[str, list[Record]]:
    """Return a sentence about one agent, and its records with the nearest in time first."""
    windows = Windows(tuple(Window(each.span) for each in own))
    records = list({p.record.id: p.record for each in own for p in each.pieces}.values())
    details: list[Occurrence] = []
    if any(isinstance(record, Episode | Visit) for record in records):
        scope = inquiry.scope(windows.hull, [own[0].agent])
        tracked = inquiry.recall.records(Activity, Sighting, Visit, scope=scope)
        details = windows.clip(
            [
                Occurrence(each.agent, each.start_ns, each.end_ns, (Piece.of(each),))
                for each in tracked
            ]
        )
    records += [
        each.latest.record for each in details if each.latest.record.label in ('action', 'speech')
    ]
    records.sort(key=lambda record: record.start_ns)

    # An episode has only its main place, which it may have had outside the time asked about.
    visits = [each.latest.record for each in details if each.latest.record.kind == 'visit']
    located = [*visits, *(record for record in records if not isinstance(record, Episode))]
    places = list(dict.fromkeys(record.place for record in located if record.place))
    parts = [f'was at {listed(places, "and")}'] if places else []
    parts += [*_tracked(details), *_written(records, from_start)]
    stretches = 1 + sum(later.start_ns > earlier.end_ns for earlier, later in pairwise(own))
    when = f'in {stretches} stretches ' * (stretches > 1) + inquiry.calendar.say_span(windows.hull)
    text = f'{own[0].agent}, {when}, {"; ".join(parts) or "recorded nothing of note"}.'
    return text, records if from_start else records[::-1]


def _tracked(details: Sequence[Occurrence]) -> list[str]:
    spent_ns: Counter[str] = Counter()
    sightings = {}
    for each in details:
        record = each.latest.record
        if isinstance(record, Sighting):
            sightings[record.id] = record
        elif record.label in _STATES:
            spent_ns[record.label] += each.end_ns - each.start_ns
    states = [f'{state} for {say_duration(to_seconds(ns))}' for state, ns in spent_ns.most_common()]
    seen = things(group[-1] for group in same_objects(sightings.values()))
    return ([f'was {listed(states, "and")}'] if states else []) + [f'saw {seen}'] * bool(seen)


def _written(records: Sequence[Record], from_start: bool) -> list[str]:
    said = (r.text for r in records if not isinstance(r, Episode | Visit))
    texts = list(dict.fromkeys(filter(None, said)))
    shown = texts[:_QUOTED] if from_start else texts[-_QUOTED:]
    more = f' and {len(texts) - _QUOTED} more' if texts[_QUOTED:] else ''
    return [f'recorded {", ".join(quoted(text.rstrip(".")) for text in shown)}{more}'] * bool(texts)
