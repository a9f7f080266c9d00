"""Refuses a query with a field that means nothing, or that its operator would not read."""

from dataclasses import replace

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.colours import COLOUR_WORDS, COLOURS
from ego3d_ros.query import ir
from ego3d_ros.query.directions import SIDES
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.subjects import (
    Events,
    Link,
    Node,
    Selector,
    Time,
    is_robots,
    parts_of,
    subjects_in,
)
from ego3d_ros.query.units import UNITS

_EVENTS_WITH = {
    'object': ('stopped', 'pass', 'presence', 'displacement', 'text'),
    'edge': ('visit', 'moving', 'stopped', 'charging', 'presence'),
    'way': ('turn',),
    'text': ('text',),
}


def require_sense(query: ir.Query, world: CognitiveMap | None) -> None:
    """Raise a `Refusal` if the answer would be that of a simpler query."""
    query = replace(query, then=None)
    views = {'', 'any', *SIDES, *(each.name for each in (world.cameras if world else ()))}
    views.update(view.camera for item in (world.objects if world else ()) for view in item.views)
    for part in parts_of(query, Node):
        is_blind = isinstance(part, Selector) and world and part.view not in views
        if fault := ('view', 'no camera has that name') if is_blind else _fault(part):
            raise Refusal('invalid', f"The query's field {fault[0]!r} is not valid: {fault[1]}.")
    if why := _unsupported(query):
        raise Refusal('unsupported', why)


def _fault(part: Node) -> tuple[str, str] | None:
    """Return a field that has the right type and yet no meaning, and why."""
    faults: dict[str, tuple[object, str]] = {}
    match part:
        case Selector(colour=colour, member=member):
            faults = {
                'colour': (colour and colour not in COLOUR_WORDS, f'use {", ".join(COLOURS)}'),
                'shade': (part.shade and not colour, 'it needs a colour'),
                'member': (member is not None and member >= part.number, 'it is past `number`'),
            }
        case Events(event=event):
            for name, events in _EVENTS_WITH.items():
                faults[name] = getattr(part, name) and event not in events, f'`{event}` has none'
            faults |= {'text': (not part.text.strip(), 'it is needed')} if event == 'text' else {}
        case Link(link=link, subjects=subjects):
            faults['subjects'] = len(subjects) != 1 + (link == 'between'), 'only `between` has two'
        case ir.Move(way=way, goal=goal):
            faults['way'] = way and goal, 'give a way or a goal, not both'
        case ir.Exists(at_least=int(least), at_most=int(most)):
            faults['at_most'] = most < least - 1, 'it is less than `at_least`'
        case ir.Search(subject=subject):
            faults['event'] = subject.event not in ('text', 'any'), 'use text, or any for all notes'
        case ir.Clear(distance_m=distance_m):
            faults['distance_m'] = distance_m == 0, 'it must be more than zero'
    if isinstance(part, Time | ir.Query) and part.start is not None and part.end is not None:
        faults['end'] = part.end < part.start, "it is before its 'start'"
    if isinstance(part, ir.Query):
        faults['say_in'] = part.say_in and part.say_in not in UNITS, 'there is no such unit'
    return next(((name, why) for name, (is_wrong, why) in faults.items() if is_wrong), None)


def _unsupported(query: ir.Query) -> str:
    subject = getattr(query, 'subject', None)
    for each in subjects_in(query):
        is_own = each is subject
        takes_not = isinstance(query, ir.Who | ir.Where | ir.Count) and not each.pick
        if each.negated and not (is_own and takes_not):
            return 'I can work out "not" only in which robots, or which places.'
        ranks = isinstance(query, ir.Who | ir.When | ir.Where | ir.Duration)
        if each.pick in ('most', 'least') and not (is_own and ranks):
            return 'I can work out "most" and "least" only in who, when, where and how long.'
        if each.joint == 'each' and not each.agents and getattr(query, 'what', '') == 'objects':
            return 'I can count for one robot or for all of them together, but not for each.'
    if isinstance(query, ir.RobotStatus):
        robots = query.subject
        if not is_robots(robots) or robots.place or robots.relations or robots.motion:
            return 'A status is of the whole fleet, or of robots by name.'
    return ''
