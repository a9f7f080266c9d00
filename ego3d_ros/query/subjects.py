"""What a query is about: things that fit a selector, or events, now or at some time.

These classes and those of `ir` are the JSON of a query, and their docstrings are its schema's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationInfo,
    WithJsonSchema,
)

from ego3d_ros.core.nouns import ANYTHING, DESCRIPTIVE, ROLES, canonical
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import MAX_NAME_CHARS
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.query.directions import Way
from ego3d_ros.query.limits import MAX_AGENTS, MAX_QUESTION_CHARACTERS

_T = TypeVar('_T')

ME = 'me'
"""Stands for the asker among agents."""
HERE = 'here'
"""Stands for where the asker is among places."""
ROBOT = 'robot'
_LAST_S = 4e9


def _read_stamp(value: object, info: ValidationInfo) -> object:
    """The validation's context is the zone of a time that names none."""
    if not isinstance(value, str):
        return value
    moment = datetime.fromisoformat(value.replace('Z', '+00:00'))
    return moment.replace(tzinfo=moment.tzinfo or info.context).timestamp()


Stamp = Annotated[
    float,
    Field(ge=-_LAST_S, le=_LAST_S),
    BeforeValidator(_read_stamp),
    WithJsonSchema({'anyOf': [{'type': 'number'}, {'type': 'string', 'maxLength': 40}]}),
]
Name = Annotated[str, Field(max_length=MAX_NAME_CHARS)]
Noun = Annotated[str, Field(max_length=MAX_NAME_CHARS, pattern=r'\w')]
Prose = Annotated[str, Field(max_length=MAX_QUESTION_CHARACTERS)]
Agents = Annotated[tuple[Name, ...], Field(max_length=MAX_AGENTS)]
Amount = Annotated[float, Field(ge=0, le=1e9)]
Angle = Annotated[float, Field(ge=-7, le=7)]
Whole = Annotated[int, Field(ge=0, le=10**9)]
Measure = Literal[
    'distance', 'speed', 'height', 'length', 'width', 'size', 'leftness', 'elevation', 'depth'
]
Pick = Literal['', 'first', 'last', 'most', 'least']


class Node:
    """A part of a query."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(
        extra='forbid', allow_inf_nan=False, use_attribute_docstrings=True
    )


@dataclass(frozen=True)
class Towards(Node):
    """In one direction from the origin, or from the robot."""

    way: Way
    origin: Subject | None = None
    half_rad: Angle | None = None
    """How far to each side of that way, in the robot's axes. Left out, as people mean it."""
    relation: Literal['towards'] = 'towards'


@dataclass(frozen=True)
class InSector(Node):
    """Within an angle of a bearing from the robot, which is anticlockwise from straight ahead."""

    middle_rad: Angle
    half_rad: Angle
    relation: Literal['sector'] = 'sector'


@dataclass(frozen=True)
class Near(Node):
    """Close to the origin, or to the robot. How close goes by their sizes."""

    origin: Subject | None = None
    relation: Literal['near', 'beside'] = 'near'
    scale: Amount = 1.0
    """Multiplies how far that reaches."""


@dataclass(frozen=True)
class Stacked(Node):
    """On, under or over the origin."""

    origin: Subject
    relation: Literal['on', 'under', 'above'] = 'on'


@dataclass(frozen=True)
class Between(Node):
    """Close to the line between two things."""

    first: Subject
    second: Subject
    relation: Literal['between'] = 'between'


@dataclass(frozen=True)
class InPath(Node):
    """In the corridor that the robot would sweep by driving straight on."""

    relation: Literal['in_path'] = 'in_path'


@dataclass(frozen=True)
class Closing(Node):
    """Getting nearer to the origin, or farther away."""

    origin: Subject
    away: bool = False
    relation: Literal['closing'] = 'closing'


@dataclass(frozen=True)
class Bound(Node):
    """Has more, or else less, of a measure than an SI value or than another thing."""

    measure: Measure
    more: bool
    limit: Amount | Selector
    origin: Subject | None = None
    """What a distance is from, if not the robot."""
    relation: Literal['bound'] = 'bound'


@dataclass(frozen=True)
class Alike(Node):
    """Another thing than the origin, with the same colour, motion or label."""

    attribute: Literal['colour', 'motion', 'label']
    origin: Subject
    relation: Literal['alike'] = 'alike'


@dataclass(frozen=True)
class Excluding(Node):
    """Does not also fit this."""

    other: Selector
    relation: Literal['not'] = 'not'


Relation = (
    Towards | InSector | Near | Stacked | Between | InPath | Closing | Bound | Alike | Excluding
)


@dataclass(frozen=True)
class Rank(Node):
    """A place in an order, which starts from the least unless `more`."""

    measure: Measure | None = None
    """Left out, things are counted outwards on the map, and as they were seen in the memory."""
    more: bool = False
    nth: Whole = 0
    """From 1. Left out, the first."""
    origin: Subject | None = None
    """What a distance is from, if not the robot."""


@dataclass(frozen=True)
class Link(Node):
    """Ties a time to when something else was so: two things for `between`, else one."""

    link: Literal['while', 'before', 'after', 'between']
    subjects: Annotated[tuple[Subject, ...], Field(min_length=1, max_length=2)]
    own: bool = False
    """Each agent's time is tied to its own doing of it: "who saw it while charging"."""
    same_place: bool = False
    """It is tied to their place too: "who was with robot_a"."""


@dataclass(frozen=True, kw_only=True)
class Time(Node):
    """Some of the past. Empty, it is all of it."""

    start: Stamp | None = None
    """Seconds since the epoch, or ISO 8601, which is local time unless it says otherwise."""
    end: Stamp | None = None
    links: tuple[Link, ...] = ()
    pick: Pick = ''
    """Which of several occasions, agents or places."""
    by: Literal['', 'times', 'duration', 'objects', 'metres', 'closeness'] = ''
    """What `most` and `least` compare."""

    @property
    def span(self) -> Span:
        """The time between the start and the end."""
        return span_of(self.start, self.end)

    def within(self, span: Span) -> Time:
        """Return the part of it that lies in a span."""
        both = self.span & span
        return replace(
            self,
            start=None if both.start_ns == ALWAYS.start_ns else to_seconds(both.start_ns),
            end=None if both.end_ns == ALWAYS.end_ns else to_seconds(both.end_ns),
        )


def span_of(start: float | None, end: float | None) -> Span:
    """Return the span between two times, of which either may be open."""
    return Span(
        ALWAYS.start_ns if start is None else to_ns(start),
        ALWAYS.end_ns if end is None else to_ns(end),
    )


@dataclass(frozen=True, kw_only=True)
class _Situated(Node):
    agents: Agents = ()
    """The robots that saw or did it, or that are meant. "me" is the asker; empty is any."""
    others: bool = False
    """Not the asker, nor a robot that a link names."""
    joint: Literal['', 'each', 'together'] = ''
    """Whether each of the agents must have, or even at the same time."""
    negated: bool = False
    """Asks for the robots or the places of which it is not so."""
    place: Name = ''
    """A named place, or "here"."""
    time: Time | None = None
    """Left out, it is about now."""

    @property
    def pick(self) -> Pick:
        """That of its time."""
        return self.time.pick if self.time else ''


@dataclass(frozen=True, kw_only=True)
class Selector(_Situated):
    """Objects. The noun "robot" selects the fleet's own robots; the asker has `agents` ["me"]."""

    noun: Noun = ANYTHING
    """Free text, in the singular: "trash can"."""
    or_nouns: tuple[Noun, ...] = ()
    colour: Name = ''
    shade: Literal['', 'dark', 'light'] = ''
    motion: Literal['', 'moving', 'still', 'approaching', 'receding'] = ''
    site: bool = False
    """On the site, in view or not."""
    view: Name = ''
    """A camera's name, a side such as "front left", or "any"."""
    id: Name = ''
    relations: tuple[Annotated[Relation, Field(discriminator='relation')], ...] = ()
    rank: Rank | None = None
    details: tuple[Prose, ...] = ()
    """Whatever else is said of it, which no map holds: "with a roof box"."""
    of: Events | None = None
    """It is the object of this event: the person that a robot stopped for."""
    article: Literal['the', 'that', 'any'] = 'the'
    """If several fit one that is asked for: refuse, take one that is clearly nearest, take any."""
    plural: bool = False
    number: Whole = 0
    """How many are meant, as in "the two cones"."""
    member: Whole | None = None
    """Which one of those, from 0."""

    @property
    def is_any(self) -> bool:
        """Whether it stands for all that fit, rather than for one in particular."""
        return self.article == 'any' or (self.plural and self.member is None)

    @property
    def is_singled_out(self) -> bool:
        """Whether a rank or an id makes it one thing."""
        return bool(self.rank or self.id) and not self.number

    @property
    def bare(self) -> Selector:
        """What it says of a thing, however it was worded."""
        return replace(self, noun=canonical(self.noun), article='the', plural=False)


@dataclass(frozen=True, kw_only=True)
class Events(_Situated):
    """What robots did, what became of an object, or what notes and logs say."""

    event: Literal[
        'any', 'visit', 'moving', 'stopped', 'charging', 'speech', 'turn', 'pass',
        'presence', 'displacement', 'text',
    ]  # fmt: skip
    """A `visit` is a robot's to a place. `presence` and `displacement` are the object's."""
    edge: Literal['', 'start', 'end', 'again'] = ''
    """Only the moment of arriving or starting, of leaving or ending, or of coming back."""
    object: Selector | None = None
    """What was stopped for or passed, or was there or moved."""
    way: Literal['', 'left', 'right', 'back'] = ''
    """Of a turn."""
    text: Prose = ''
    """For `text`, what a record must say."""


def _kind_of(value: object) -> str:
    is_event = isinstance(value, Events) or (isinstance(value, dict) and 'event' in value)
    return '(events)' if is_event else '(selector)'


Subject = Annotated[
    Annotated[Selector, Tag('(selector)')] | Annotated[Events, Tag('(events)')],
    Discriminator(_kind_of),
]

EGO = Selector(noun=ROBOT, agents=(ME,))


def is_robots(subject: Subject) -> bool:
    """Whether it selects robots of the fleet."""
    return isinstance(subject, Selector) and subject.noun == ROBOT


def is_here_and_now(subject: Subject) -> bool:
    """Whether the asker's own map is the place to look for it."""
    if not isinstance(subject, Selector) or subject.time or subject.place or subject.of:
        return False
    return subject == EGO or not (subject.agents or subject.site or subject.noun == ROBOT)


def is_from_robot(thing: Selector) -> bool:
    """Whether it is told by how it lies or moves as the robot sees it."""
    of_robot = (
        each
        for each in thing.relations
        if not isinstance(each, Between | Excluding | Alike)
        and getattr(each, 'measure', 'distance') == 'distance'
        and getattr(each, 'origin', None) in (None, EGO)
    )
    return bool(thing.view or thing.motion in ('approaching', 'receding') or any(of_robot))


def is_the_point(thing: Selector, unchecked: tuple[str, ...], is_placed: bool) -> bool:
    """Whether words that could not be checked make it another thing, as of a pallet truck."""
    qualifiers = set(thing.noun.split()[:-1]).intersection(unchecked) - DESCRIPTIVE
    return bool(ROLES.intersection(unchecked) or (qualifiers and not is_placed))


def parts_of(value: object, kind: type[_T]) -> Iterator[_T]:
    """Yield every part of one class in a query, the outer before the inner."""
    if isinstance(value, kind):
        yield value
    inner = vars(value).values() if isinstance(value, Node) else value
    if isinstance(value, Node | tuple):
        for part in inner:  # type: ignore[attr-defined]
            if isinstance(part, Node | tuple):
                yield from parts_of(part, kind)


def subjects_in(value: object) -> list[Subject]:
    """Return every subject in a query, the outer before the inner."""
    return [part for part in parts_of(value, Node) if isinstance(part, Selector | Events)]


def rewritten(value: _T, change: Callable[[Any], Any]) -> _T:
    """Return a query with each of its parts passed through a function, the inner first."""
    if isinstance(value, tuple):
        return tuple(rewritten(item, change) for item in value)  # type: ignore[return-value]
    if not is_dataclass(value) or isinstance(value, type):
        return value
    inner = {f.name: rewritten(getattr(value, f.name), change) for f in fields(value)}
    changed: _T = change(replace(value, **inner))
    return changed


def combine(*parts: Selector) -> Selector | None:
    """Return all that the parts say about one thing, or `None` if they contradict each other."""
    whole: Selector | None = parts[0]
    for part in parts[1:]:
        if whole is not None and whole.colour and part.colour not in ('', whole.colour):
            # One colour is measured, so a second can only be a detail.
            part = replace(part, colour='', shade='', details=(*part.details, part.colour))
        whole = _merged(whole, part)
    return whole


def _merged(first: Any, second: Any) -> Any:
    if first is None:
        return None
    changes = {}
    for name, theirs in vars(second).items():
        default = getattr(type(second), name)
        if theirs == default:
            continue
        mine = getattr(first, name)
        if mine in (default, theirs):
            changes[name] = theirs
        elif isinstance(mine, tuple):
            changes[name] = mine + theirs
        elif isinstance(mine, Rank | Time) and (both := _merged(mine, theirs)):
            changes[name] = both
        else:
            return None
    return replace(first, **changes) if changes else first
