"""What operators find out, as data. `render` has one sentence for each."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Record, Sighting
from ego3d_ros.core.site import SiteChange, SiteObject
from ego3d_ros.query.sources.rows import Body, Row
from ego3d_ros.query.subjects import Measure, Selector, Subject
from ego3d_ros.query.units import Estimate


class OnMap(NamedTuple):
    """The objects of the map that fit a selector."""

    subject: Subject
    bodies: Sequence[Body]


class Sighted(NamedTuple):
    """The distinct objects that robots recorded, or that the site has or had."""

    members: Sequence[Row]
    is_of_site: bool


class Kinds(NamedTuple):
    """The labels of what robots recorded, where the objects cannot be told apart."""

    agents: Sequence[str]
    labels: Sequence[str]


class Total(NamedTuple):
    """The result's own value, which leads the sentence."""

    ago: bool = False


class Position(NamedTuple):
    """Where something is from the robot."""

    body: Body
    robot: Body


class Coordinates(NamedTuple):
    """A position in a frame. With no frame, it is only what a record says."""

    position: Vector
    frame_id: str = ''


class Separation(NamedTuple):
    """The result's distance. `along` is a direction, `gap`, `vertical`, or empty."""

    body: Body
    origin: Body
    along: str = ''
    is_other_way: bool = False


class Bearing(NamedTuple):
    """A direction. `facing` is a thing, a direction, `own`, or empty for the robot's."""

    body: Body
    origin: Body
    way: str
    angle: Estimate
    facing: Body | str = ''


class Ranking(NamedTuple):
    """Things with one measure each, the winner first if there is one."""

    measure: Measure
    origin: Body
    entries: Sequence[tuple[Body, Estimate]]
    more: bool | None = None


class Change(NamedTuple):
    """A distance before and after imagined moves."""

    body: Body
    origin: Body
    before: Estimate
    after: Estimate


class Traits(NamedTuple):
    """What the map says of an object, on the matters that a question raises."""

    body: Body
    names: Collection[str]
    closing: Sequence[Estimate] = ()
    others: Sequence[Body] = ()


class Property(NamedTuple):
    """One attribute of an object: its measures in a unit, or a word."""

    body: Body
    name: str
    values: Sequence[Estimate] = ()
    word: str = ''


class Destination(NamedTuple):
    """That the result's pose is a goal at an object."""

    body: Body
    side: str


class Trip(NamedTuple):
    """A drive in a straight line."""

    origin: Body
    body: Body
    seconds: Estimate
    metres: Estimate
    speed: Estimate


class Collision(NamedTuple):
    """When something would be hit. With no time it would not, and with no body nothing would."""

    body: Body | None
    seconds: Estimate | None = None


class Corridor(NamedTuple):
    """How far the robot's way is free, and whether something ends it there."""

    way: str
    free_m: float
    is_blocked: bool
    blocker: Body | None = None


class Opening(NamedTuple):
    """The room between or under things, and how much something needs."""

    body: Body
    sides: Sequence[Body]
    room: Estimate
    needed_m: float


class Names(NamedTuple):
    """Robots, places, hours or events, which lead the sentence."""

    names: Sequence[str | Span | Subject]


class Table(NamedTuple):
    """How much of a subject each robot, place or hour had."""

    subject: Subject
    entries: Sequence[tuple[str | Span, float]]
    unit: str


class Route(NamedTuple):
    """The places of a robot, or with no agent of a thing, in order of the first time there."""

    agent: str
    places: Sequence[str]


class Occasions(NamedTuple):
    """That there were more than the one which was told."""

    rows: Sequence[Row]
    is_total: bool = False


class Unsettled(NamedTuple):
    """Not all of the time could be read. `least` is what the rest adds up to, if anything."""

    least: float
    unit: str


class Missed(NamedTuple):
    """A robot looked at where something had been, and it was gone."""

    item: SiteObject


class ChangeCount(NamedTuple):
    """How many changes were found, of which some are `told`."""

    number: int
    told: int
    subject: Selector
    span: Span


class Changed(NamedTuple):
    """One change, with the place that the thing came from if it was moved."""

    change: SiteChange
    stay: Sighting
    from_place: str


class NotInView(NamedTuple):
    """The map does not have it, so the answer is from the memory."""

    subject: Subject
    has_map: bool


class Account(NamedTuple):
    """What one robot did in some stretches. Of too much to count, it has only the `labels`."""

    rows: Sequence[Row]
    places: Sequence[str]
    spent_s: Mapping[str, float]
    seen: Sequence[Sighting]
    labels: Sequence[str]
    written: Sequence[str]
    more_written: int


class InOrder(NamedTuple):
    """Events in order, each with its time."""

    events: Sequence[tuple[Subject, int]]


class Sightline(NamedTuple):
    """Why a robot could have seen something, or could not, or why that cannot be told."""

    agent: str
    why: Literal['saw', 'faced', 'not faced', 'too far', 'no frame', 'no record', 'at']
    stamp_ns: int = 0
    range_m: float = 0.0
    name: str = ''

    @property
    def is_known(self) -> bool:
        """Whether the records decide it."""
        return self.why not in ('no frame', 'no record')


class RobotState(NamedTuple):
    """A robot at its last record. What is `None` is not known."""

    agent: str
    stamp_ns: int | None = None
    place: str = ''
    doing: Sequence[str] = ()
    battery: float | None = None
    down: Sequence[str] = ()
    heard_ns: int | None = None


class Matches(NamedTuple):
    """How many records a search for some words found; with none, how many notes."""

    text: str
    number: int


class Quote(NamedTuple):
    """The record that has most to do with a question."""

    record: Record
    text: str


class Verbatim(NamedTuple):
    """Words that are not ours to change: the VLM's, or an option's."""

    text: str
