"""Reads "tell me when ..." as a plan whose answer is yes or no."""

import re
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.query import ir as plans
from ego3d_ros.query.frontends.english import Parser, Reading
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.subjects import Bound, Near

_OPENING = re.compile(
    r'^(?:(?:can|could|will|would) you )?'
    r'(?:(?:(?:tell|warn|alert|notify|inform|ping|show) (?:me|us)|let (?:me|us) know'
    r'|alert|warn|notify|report|say|watch) )?'
    r'(?:whenever|when|if|once|while|as soon as|(?:each|every|any) time) '
)
_WATCH_FOR = re.compile(r'^(?:(?:watch|look)(?: out)? for|(?:warn|alert) (?:me|us) (?:of|about)) ')
_ARRIVES = '(?:comes?|gets?|moves?|walks?|steps?|drives?|goes|go|stands?|appears?)'
_PLACES = 'within|closer than|nearer than|close|near|next to|behind|in|into|on|ahead|to my'
# An event is told in the simple present, and the grammar reads the state that it leads to.
_STATES = tuple(
    (re.compile(pattern), state)
    for pattern, state in (
        (rf'\b{_ARRIVES} (?=(?:{_PLACES})\b)', 'is '),
        (r'\b(?:is into|enters?)\b', 'is in'),
        (r'\b(?:appears?|shows? up)$', 'is visible'),
        (r'\b(?:becomes?|gets?(?= blocked| clear))\b', 'is'),
        (r'\bapproach(?:es)?\b', 'is approaching'),
        (r'\bblocks?\b', 'is blocking'),
        (r'\b(?:starts? (?:moving|to move)|moves?)$', 'is moving'),
        (r'\bstops?(?: moving)?$', 'is still'),
        (r'^(?:there is )?nobody (?:is )?', 'there is no person '),
        (r'^(?:there is )?nothing (?:is )?', 'there is no object '),
        (r'^((?:no|(?:more|fewer|less) than|at least|at most) .*?) (?:is|are) ', r'there is \1 '),
    )
)
_NOT_A_CONDITION = (
    'A standing question needs a condition that the map can answer with yes or no, such as '
    "'Tell me when a person is within 3 m'."
)
_MARGIN = 0.1


def read_condition(text: str, world: CognitiveMap | None) -> Reading:
    """Return the plan for a condition or a question of yes or no, or raise `Refusal`."""
    parser = Parser(world)
    said = _WATCH_FOR.sub('there is ', _OPENING.sub('', ' '.join(parser.words(text))))
    state = said
    for pattern, replacement in _STATES:
        state = pattern.sub(replacement, state)
    for wording in (state, said, re.sub(r'^(.*?) (is|are|am|will) ', r'\2 \1 ', state)):
        reading = parser.question(wording)
        if reading and _is_yes_or_no(reading.plan):
            return reading
    raise Refusal('unsupported', _NOT_A_CONDITION)


def _is_yes_or_no(plan: plans.Plan) -> bool:
    match plan:
        case plans.Check(fits=(_,)) | plans.Direction(among=(_,)) | plans.Contact(whether=True):
            return True
        case plans.Clear(asks='clear' | 'blocked') | plans.TravelTime(within_s=float()):
            return True
    return isinstance(plan, plans.Exists | plans.Outnumber | plans.Compare)


def is_met_by_absence(plan: plans.Plan) -> bool:
    """Whether seeing nothing makes it true, as with "nobody is near"."""
    match plan:
        case plans.Exists(at_least=0) | plans.Clear(asks='clear'):
            return True
    return False


def with_margins(plan: plans.Plan) -> list[plans.Plan]:
    """Return the plan with its limits a little lower, and a little higher, if it has any."""
    variants = []
    for factor in (1 - _MARGIN, 1 + _MARGIN):
        changes = {name: _scaled(value, factor) for name, value in plan}
        for name in ('distance_m', 'within_s'):
            if changes.get(name):
                changes[name] *= factor
        variants.append(plan.model_copy(update=changes))
    return [variant for variant in variants if variant != plan]


def _scaled(value: Any, factor: float) -> Any:
    if isinstance(value, tuple):
        return tuple(_scaled(item, factor) for item in value)
    if not is_dataclass(value) or isinstance(value, type):
        return value
    changes = {item.name: _scaled(getattr(value, item.name), factor) for item in fields(value)}
    if isinstance(value, Near):
        changes['within_m'] *= factor
    elif isinstance(value, Bound) and isinstance(value.limit, float | int):
        changes['limit'] *= factor
    return replace(value, **changes)
