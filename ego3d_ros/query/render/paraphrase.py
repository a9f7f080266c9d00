"""Says a query back in words. A field that no phrase covers is still said, by its name."""

import re
from dataclasses import fields, replace
from datetime import tzinfo
from functools import lru_cache
from typing import Any

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.ir import Describe, Search
from ego3d_ros.query.ir_json import read_query
from ego3d_ros.query.phrases import MEASURE_UNITS, event_name, listed, name_of
from ego3d_ros.query.subjects import EGO, ME, ROBOT, Events, Node, Selector, Time, subjects_in
from ego3d_ros.query.units import spoken

# By class. `<field>` is its value, and `<field:this|that>` chooses by whether it is set.
_FORMS = {
    'Exists': 'whether there is or was <subject>', 'Count': 'for a count of <subject>',
    'Outnumber': 'whether <subject> outnumber <other>', 'Listing': 'for a list of <subject>',
    'Check': 'whether <subject> is <fits>', 'Attribute': 'the <name> of <subject>',
    'Where': 'where to find <subject>', 'Goal': 'where to stand to be at <subject>',
    'Distance': 'how far <subject> is from <origin>', 'Driven': 'the distance driven by <subject>',
    'Direction': 'the direction of <subject> from <origin>',
    'Who': 'which robots that is true of: <subject>', 'Duration': 'how long <subject> lasted',
    'Compare': 'whether <subject> has <more:more|less> <measure> than <other>',
    'Choose': 'which of <among> has the <more:most|least> <measure>',
    'GetsCloser': 'whether <subject> gets <farther:farther from|closer to> <origin>',
    'TravelTime': 'how long it takes from <origin> to <subject>', 'Order': 'the order of <among>',
    'Contact': '<whether:whether|how soon> the robot touches <subject>',
    'Clear': 'about the way to the <way>: <asks>', 'When': 'the time <ago:since|of> <subject>',
    'Fits': 'whether <subject> fits between or under <between>',
    'Approach': 'how close robots came to <subject>', 'Coincide': 'what held at once of <among>',
    'Visible': 'who could have seen <subject>', 'Summarise': 'for a summary of <subject>',
    'RobotStatus': 'the state of <subject>', 'Search': 'for records with <subject>',
    'Describe': 'for an answer in words to: <text>',
    'Time': 'in the past', 'Link': '<link> <subjects>', 'Move': '<mover> moved <distance_m>',
    'Rank': 'counted from the <more:most|least>', 'Changes': 'for the changes to <subject>',
}  # fmt: skip
_FIELDS = {
    'agents': 'seen by', 'start': 'from', 'end': 'until', 'pick': 'the', 'moves': 'if',
    'after_s': 'after', 'speed_mps': 'at', 'within_s': 'within', 'distance_m': 'for',
    'goal': 'towards', 'say_in': 'in', 'gap': 'between outlines', 'negated': 'where that is not so',
    'others': 'by other robots', 'turn': 'if the robot turned left by', 'time': '', 'links': '',
    'relations': '', 'origin': 'relative to', 'position': 'if the robot were at',
    'among': 'whether it is', 'whether': 'yes or no', 'viewers': 'asking of', 'what': 'counting',
    'way': 'to the', 'kinds': 'only what', 'site': 'anywhere on the site',
}  # fmt: skip
_UNITS = {'m': 'm', 's': 's', 'mps': 'm/s', 'rad': 'rad', 'turn': 'rad', 'position': 'm'}


def stated(part: Any) -> dict[str, Any]:
    """Return the fields of a part of a query that are not at their defaults."""
    return {f.name: v for f in fields(part) if (v := getattr(part, f.name)) != f.default}


@lru_cache(maxsize=256)  # Each part asks for the words of all the parts within it.
def paraphrase(part: Any, calendar: Calendar) -> str:
    """Return all that a query, or a part of one, says."""
    if part in (EGO, Selector(noun=ROBOT)):
        return 'the robot' if part == EGO else 'a robot'
    rest = stated(part)

    def filled(slot: re.Match[str]) -> str:
        value = getattr(part, slot[1])
        rest.pop(slot[1], None)
        if slot[2] is None:
            return _words(part, slot[1], value, calendar)
        return f'{slot[3]} or {slot[2]}' if value is None else slot[2] if value else slot[3]

    if isinstance(part, Selector | Events):
        head, rest = _usual_phrase(part, calendar)
    elif isinstance(part, Search) and not part.subject.text:
        about = stated(rest.pop('subject'))
        authors = about.pop('agents', ())
        head = f'for the notes of {listed(authors)}' if authors else 'for the notes'
        rest |= {name: value for name, value in about.items() if name != 'event'}
    else:
        form = _FORMS.get(type(part).__name__, '<relation>')
        head = re.sub(r'<(\w+)(?::(.*?)\|(.*?))?>', filled, form)
    told = ', '.join(
        f'{_FIELDS.get(name, name.replace("_", " "))} {_words(part, name, value, calendar)}'.strip()
        for name, value in rest.items()
    )
    return head if not told else told if isinstance(part, Time) else f'{head} ({told})'


def understood(answer: Answer, zone: tzinfo) -> str:
    """Return what an answer's question was taken to ask, or nothing if it was not read."""
    try:
        query = read_query(answer.plan_json, zone)
    except InputError:  # It was refused unread, or is from another release.
        return ''
    if answer.status == 'unsupported' and isinstance(query, Describe):
        return ''
    parts, calendar = [query], Calendar(zone, 0, 0)
    while parts[-1].then:
        parts.append(parts[-1].then)
    said = '; and '.join(paraphrase(replace(e, now=None, then=None), calendar) for e in parts)
    for key in {getattr(each, 'id', '') for part in parts for each in subjects_in(part)} - {''}:
        said = said.replace(f' {key}', ' from before')  # A follow-up names its object by id.
    return said


def _usual_phrase(subject: Any, calendar: Calendar) -> tuple[str, dict[str, Any]]:
    """Return the phrase that answers use for a subject, and the fields that it leaves out."""
    phrase: Any = name_of if isinstance(subject, Selector) else event_name
    given = {name: value for name, value in stated(subject).items() if name != 'event'}

    def without(whole: Any, name: str) -> Any:
        return replace(whole, **{name: getattr(type(whole), name)})

    for name, value in given.items():
        is_whole = all(paraphrase(each, calendar) == name_of(each) for each in subjects_in(value))
        if not (is_whole and getattr(value, 'measure', True)):  # It would be told only in part.
            subject = without(subject, name)
    head = phrase(subject)
    return head, {name: v for name, v in given.items() if phrase(without(subject, name)) == head}


def _words(part: Node, name: str, value: Any, calendar: Calendar) -> str:
    if isinstance(value, tuple):
        is_either = name == 'fits' or (name == 'among' and isinstance(value[0], str))
        return (' or ' if is_either else ' and ').join(
            _words(part, name, v, calendar) for v in value
        )
    if isinstance(value, Node):
        return paraphrase(value, calendar)
    if name == 'pick' and isinstance(part, Time) and value in ('first', 'last'):
        return f'{value} time'
    if name in ('start', 'end'):
        return calendar.say(to_ns(value))
    if isinstance(value, float):
        of_measure = MEASURE_UNITS.get(getattr(part, 'measure', ''), 'm') * (name == 'limit')
        return spoken(value, _UNITS.get(name.rpartition('_')[2], of_measure))
    return '' if value is True else 'the robot' if value == ME else str(value)
