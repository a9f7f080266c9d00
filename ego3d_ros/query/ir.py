"""The typed query: one class for each operation. Every way of asking ends in one of these."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from ego3d_ros.query.directions import Compass, Way
from ego3d_ros.query.limits import MAX_OPTION_CHARACTERS, MAX_OPTIONS
from ego3d_ros.query.subjects import (
    EGO,
    ME,
    ROBOT,
    Agents,
    Amount,
    Angle,
    Events,
    Measure,
    Name,
    Node,
    Prose,
    Selector,
    Stamp,
    Subject,
    Time,
    Whole,
    is_here_and_now,
    subjects_in,
)

_Signed = Annotated[float, Field(ge=-1e9, le=1e9)]
_EVER = Time()
_FLEET = Selector(noun=ROBOT, plural=True)
_EVERYTHING = Selector(plural=True)
_Option = Annotated[str, Field(max_length=MAX_OPTION_CHARACTERS, pattern=r'\S')]


@dataclass(frozen=True, kw_only=True)
class Query(Node):
    """What any operation may also be given."""

    options: Annotated[tuple[_Option, ...], Field(max_length=MAX_OPTIONS)] = ()
    """Answers to choose between."""
    agents: Agents = ()
    """Whose memories to use; empty for all."""
    start: Stamp | None = None
    """Ignore memories that end before this."""
    end: Stamp | None = None
    """Ignore memories that start after this."""
    now: Stamp | None = None
    """What "now" is, offline. A running robot goes by its clock."""
    reference_frame: Name = ''
    """Measure from this TF frame or camera."""
    position: tuple[_Signed, _Signed] | None = None
    """Imagine the robot at this x and y of the map's frame."""
    turn: Angle | Compass | None = None
    """Imagine the robot turned anticlockwise by these radians, or to a compass point."""
    ahead: Compass | None = None
    """The compass point that the robot faces, if the asker says so."""
    say_in: Name = ''
    """A unit for the sentence, such as "feet". The value is always SI."""
    then: AnyQuery | None = None
    """A second question, under the same suppositions. The value is the first's, or both yeses."""


@dataclass(frozen=True, kw_only=True)
class Move(Node):
    """An imagined step in one direction, or towards a goal; away from it if negative."""

    mover: Subject = EGO
    distance_m: _Signed
    way: Way | None = None
    goal: Subject | None = None


@dataclass(frozen=True, kw_only=True)
class Imagined(Query):
    """A query that can be run on how things would be. Its selectors mean what they mean now."""

    moves: tuple[Move, ...] = ()
    after_s: Amount = 0.0
    """Everything keeps its velocity for this long."""


@dataclass(frozen=True, kw_only=True)
class Exists(Query):
    """Whether there is, or was, any of the subject."""

    op: Literal['exists'] = 'exists'
    subject: Subject
    at_least: Whole | None = None
    """Left out, it is 1, or with `at_most` 0."""
    at_most: Whole | None = None

    @property
    def least(self) -> int:
        """The fewest for a yes."""
        usual = getattr(self.subject, 'number', 0) or int(self.at_most is None)
        return usual if self.at_least is None else self.at_least


@dataclass(frozen=True, kw_only=True)
class Count(Query):
    """How many objects, occasions, robots or places."""

    op: Literal['count'] = 'count'
    subject: Subject
    what: Literal['objects', 'times', 'agents', 'places'] = 'objects'


@dataclass(frozen=True, kw_only=True)
class Outnumber(Query):
    """Whether there are more of the subject than of the other."""

    op: Literal['outnumber'] = 'outnumber'
    subject: Subject
    other: Subject


@dataclass(frozen=True, kw_only=True)
class Listing(Query):
    """Which things fit the subject."""

    op: Literal['list'] = 'list'
    subject: Subject


@dataclass(frozen=True, kw_only=True)
class Check(Query):
    """Whether the subject also fits a description; or, given several, which one it fits."""

    op: Literal['check'] = 'check'
    subject: Selector
    fits: Annotated[tuple[Selector, ...], Field(min_length=1, max_length=MAX_OPTIONS)]


@dataclass(frozen=True, kw_only=True)
class Attribute(Query):
    """One property of the subject. The value of `size` is the longest side."""

    op: Literal['attribute'] = 'attribute'
    subject: Selector
    name: Literal[
        'colour', 'motion', 'speed', 'closing', 'heading', 'height', 'length', 'width', 'size'
    ]


@dataclass(frozen=True, kw_only=True)
class Where(Imagined):
    """Where the subject is, was, or happened."""

    op: Literal['where'] = 'where'
    subject: Subject


@dataclass(frozen=True, kw_only=True)
class Goal(Query):
    """Where the robot should stand to be at the subject."""

    op: Literal['goal'] = 'goal'
    subject: Subject
    side: Literal['', 'beside', 'front', 'back', 'left', 'right'] = ''
    """Left out, the goal is short of it and faces it."""


@dataclass(frozen=True, kw_only=True)
class Distance(Imagined):
    """How far the subject is from the origin."""

    op: Literal['distance'] = 'distance'
    subject: Subject
    origin: Subject = EGO
    along: Way | Literal['side', 'vertical', 'ground'] | None = None
    gap: bool = False
    """Between outlines, and not centres."""


@dataclass(frozen=True, kw_only=True)
class Direction(Imagined):
    """In which direction the subject lies, seen from the origin."""

    op: Literal['direction'] = 'direction'
    subject: Subject
    origin: Subject = EGO
    facing: Way | Literal['own'] | None = None
    looking_at: Subject | None = None
    among: tuple[Way, ...] = ()
    """One direction makes it a question of yes or no; several make it a choice."""


@dataclass(frozen=True, kw_only=True)
class Compare(Imagined):
    """Whether the subject has more, or else less, of a measure than the other."""

    op: Literal['compare'] = 'compare'
    subject: Subject
    other: Subject
    measure: Measure
    more: bool
    origin: Subject = EGO
    by_how_much: bool = False


@dataclass(frozen=True, kw_only=True)
class Choose(Imagined):
    """Which has the most, or else the least, of a measure."""

    op: Literal['choose'] = 'choose'
    among: Annotated[tuple[Subject, ...], Field(min_length=2, max_length=MAX_OPTIONS)]
    measure: Measure
    more: bool
    origin: Subject = EGO
    gap: bool = False


@dataclass(frozen=True, kw_only=True)
class GetsCloser(Imagined):
    """Whether the moves bring origin and subject closer, or else farther apart."""

    op: Literal['gets_closer'] = 'gets_closer'
    subject: Subject
    origin: Subject = EGO
    farther: bool | None = False
    """Null asks which of the two it is."""


@dataclass(frozen=True, kw_only=True)
class TravelTime(Imagined):
    """How long it takes from the origin to the subject, at a speed or at the origin's own."""

    op: Literal['travel_time'] = 'travel_time'
    subject: Subject
    origin: Subject = EGO
    speed_mps: Amount | None = None
    within_s: Amount | None = None
    """Makes it a question of yes or no."""


@dataclass(frozen=True, kw_only=True)
class Contact(Query):
    """How soon, or whether, the robot and the subject touch if both keep their velocity."""

    op: Literal['contact'] = 'contact'
    subject: Selector
    whether: bool = False


@dataclass(frozen=True, kw_only=True)
class Clear(Query):
    """Whether the robot's way is clear in one direction, or how far."""

    op: Literal['clear'] = 'clear'
    way: Way = 'front'
    distance_m: Amount | None = None
    asks: Literal['clear', 'blocked', 'how far'] = 'clear'


@dataclass(frozen=True, kw_only=True)
class Fits(Query):
    """Whether the subject fits between two things, or under one."""

    op: Literal['fits'] = 'fits'
    subject: Subject = EGO
    between: Annotated[tuple[Subject, ...], Field(min_length=1, max_length=2)]


@dataclass(frozen=True, kw_only=True)
class When(Query):
    """When it happened or was seen, or how long ago."""

    op: Literal['when'] = 'when'
    subject: Subject
    ago: bool = False
    among: tuple[Time, ...] = ()
    """The times that the options stand for."""


@dataclass(frozen=True, kw_only=True)
class Who(Query):
    """Which robots did it or saw it."""

    op: Literal['who'] = 'who'
    subject: Subject
    among: Agents = ()
    """The only ones that may be picked."""
    whether: Name = ''
    """Asks whether it was this one."""


@dataclass(frozen=True, kw_only=True)
class Duration(Query):
    """How long it lasted. For an arrival, how long the drive there took."""

    op: Literal['duration'] = 'duration'
    subject: Subject


@dataclass(frozen=True, kw_only=True)
class Driven(Query):
    """How far robots drove."""

    op: Literal['driven'] = 'driven'
    subject: Events


@dataclass(frozen=True, kw_only=True)
class Approach(Query):
    """How close robots came to what they saw."""

    op: Literal['approach'] = 'approach'
    subject: Selector


@dataclass(frozen=True, kw_only=True)
class Order(Query):
    """In what order things happened, or which came first or last."""

    op: Literal['order'] = 'order'
    among: Annotated[tuple[Subject, ...], Field(min_length=2, max_length=MAX_OPTIONS)]
    pick: Literal['', 'first', 'last'] = ''
    whether: bool = False
    """Asks whether they happened in the order given."""
    sequences: tuple[tuple[Whole, ...], ...] = ()
    """What each option stands for, as indices of `among`."""


@dataclass(frozen=True, kw_only=True)
class Coincide(Query):
    """Which of several statements held at a time, or had all its parts hold at once."""

    op: Literal['coincide'] = 'coincide'
    among: Annotated[
        tuple[Annotated[tuple[Subject, ...], Field(min_length=1)], ...],
        Field(min_length=1, max_length=MAX_OPTIONS),
    ]
    time: Time = _EVER


@dataclass(frozen=True, kw_only=True)
class Visible(Query):
    """Whether some robots, or else which, could have seen the subject."""

    op: Literal['visible'] = 'visible'
    subject: Selector
    viewers: Agents = ()


@dataclass(frozen=True, kw_only=True)
class Summarise(Query):
    """What robots did, saw and said."""

    op: Literal['summary'] = 'summary'
    subject: Events


@dataclass(frozen=True, kw_only=True)
class Changes(Query):
    """What appeared, went or was moved."""

    op: Literal['changes'] = 'changes'
    subject: Selector = _EVERYTHING
    kinds: tuple[Literal['appeared', 'gone', 'moved', 'found'], ...] = ()
    """Left out, the first three. `found` is at a first look."""
    lately: bool = False
    """Only what the latest look at each spot found."""
    standing: bool = False
    """Leave out what came and has gone again; with no time, also what went and is back."""
    whether: bool = False


@dataclass(frozen=True, kw_only=True)
class RobotStatus(Query):
    """Each robot's place, battery and cameras that are down, and when it was last heard."""

    op: Literal['status'] = 'status'
    subject: Selector = _FLEET
    name: Literal['', 'battery', 'faults', 'heard'] = ''
    pick: Literal['', 'most', 'least'] = ''
    """Of the battery."""


@dataclass(frozen=True, kw_only=True)
class Search(Query):
    """Quote the notes, logs and captions that use some words; for the event `any`, all notes."""

    op: Literal['search'] = 'search'
    subject: Events


@dataclass(frozen=True, kw_only=True)
class Describe(Query):
    """Have the VLM answer what cannot be measured: from the cameras, or else from records."""

    op: Literal['describe'] = 'describe'
    text: Prose
    subject: Subject | None = None
    """What "it" is, or the agents and the time that the text names."""
    daily: bool = False
    """The same time of other days may be meant."""


@dataclass(frozen=True, kw_only=True)
class Baseline(Query):
    """Ask by one of the two published methods."""

    op: Literal['ego3d_vlm', 'egomas']
    text: Prose


AnyQuery = Annotated[
    Exists | Count | Outnumber | Listing | Check | Attribute | Where | Goal | Distance | Direction
    | Compare | Choose | GetsCloser | TravelTime | Contact | Clear | Fits | When | Who | Duration
    | Driven | Approach | Order | Coincide | Visible | Summarise | RobotStatus | Search | Describe
    | Changes | Baseline,
    Field(discriminator='op'),
]  # fmt: skip


def needs_memory(query: Query) -> bool:
    """Whether a query is about anything but what is around the asker now."""
    is_timed = query.start is not None or query.end is not None
    is_recalled = (
        isinstance(query, Coincide | RobotStatus | Changes) or getattr(query, 'op', '') == 'egomas'
    )
    return is_timed or is_recalled or not all(map(is_here_and_now, subjects_in(query)))


def needs_fleet(query: Query, agent: str) -> bool:
    """Whether a query is about any robot but this one."""
    if query.agents:
        return set(query.agents) != {agent}
    subjects = subjects_in(query)
    named = {name for each in subjects for name in each.agents} | {*getattr(query, 'viewers', ())}
    is_own = any(each.agents and each != EGO for each in subjects) or subjects == [EGO]
    is_of_all = isinstance(query, Who | Visible) or any(each.others for each in subjects)
    return bool(named - {ME, agent}) or (needs_memory(query) and (is_of_all or not is_own))
