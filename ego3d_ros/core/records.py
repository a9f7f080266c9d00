"""What a memory holds. Field names and meanings are part of the file format.

A robot writes in pieces of at most one episode, so that little is ever at stake in a crash. A
long visit, stop or charge is therefore several records, each starting where the last one ended.
"""

from __future__ import annotations

import hashlib
import secrets
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from ego3d_ros.core.arrays import Box, Vector
from ego3d_ros.core.cognitive_map import CognitiveMap, Motion
from ego3d_ros.core.frames import Intrinsics
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import MAX_STAMP_NS, NS_PER_S

WINDOW_NS = 600 * NS_PER_S
"""Summaries and shared events each cover one window. A record belongs to the one it starts in."""
MAX_NAME_CHARS = 256
"""Of an agent, a place or a label. Any ROS namespace fits."""

Kind = Literal[
    'episode', 'sighting', 'visit', 'activity', 'thumbnail', 'note', 'imported', 'summary', 'event',
    'place', 'keyframe',
]  # fmt: skip
ActivityLabel = Literal['moving', 'stopped', 'charging', 'action', 'speech']

Waypoint = tuple[float, float, float, float, float]
"""Seconds after the record's start, x, y, z and yaw. Interpolate linearly between two."""


def record_id(*parts: object) -> str:
    """Return the id that these parts always give."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=10).hexdigest()


def detail_id(episode_id: str, *parts: object) -> str:
    """Return an id that sorts beside its episode's, so that storing both dirties one index page."""
    return episode_id + record_id(*parts)[:10]


@dataclass(frozen=True)
class Space:
    """What a record's coordinates are measured in.

    Attributes:
        epoch: The run of perception that measured them. Empty if `frame_id` moves with the robot.
        map_id: The site, if `frame_id` is the fleet's shared frame; else empty.
    """

    frame_id: str = ''
    epoch: str = ''
    map_id: str = ''

    @classmethod
    def of(cls, world: CognitiveMap) -> tuple[Space, Pose]:
        """Return the most widely comparable space of a map, and `space_from_fixed`."""
        if world.shared_frame and world.map_id and world.shared_from_fixed is not None:
            return cls(world.shared_frame, world.epoch, world.map_id), world.shared_from_fixed
        return cls(world.frame_id, world.epoch * (world.frame_id != world.base_frame)), Pose()

    def matches(self, other: Space) -> bool:
        """Whether a position in this space may be compared with one in the other."""
        if self.map_id or other.map_id:
            return (self.frame_id, self.map_id) == (other.frame_id, other.map_id)
        return bool(self.epoch) and self == other


@dataclass(frozen=True, kw_only=True)
class Record:
    """The fields of every record.

    Attributes:
        id: The same in every store that holds a copy.
        text: What happened, for people and for search.
        place: The named place, or empty.
        label: A sighting's object class or an activity's kind, or empty.
        position: Where the robot was, in `space`; for a sighting, where the object stood or ended.
        episode: The id of the episode that this is a detail of, or empty.
        revision: Of two records with one id, the higher revision is kept.
        seq: Its place in the log of the store that it was read from. Never used twice.
    """

    kind: ClassVar[Kind]

    id: str
    agent: str
    start_ns: int
    end_ns: int
    text: str
    place: str = ''
    label: str = ''
    position: Vector | None = None
    space: Space = Space()
    episode: str = ''
    revision: int = 0
    seq: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Coverage:
    """A stretch in which one camera worked.

    Attributes:
        yaw_rad: From the robot's heading.
        duty: The share of the frame sets for which the compute budget had room for it.
    """

    camera: str
    start_ns: int
    end_ns: int
    yaw_rad: float
    fov_rad: float
    duty: float = 1.0


@dataclass(frozen=True)
class PlaceEntry:
    """A place of the site, and those whose outline holds it, the smallest first."""

    name: str
    within: tuple[str, ...] = ()


@dataclass(frozen=True)
class BagCue:
    """Where a stamp is in a bag. It holds for later stamps too, up to the next cue.

    Attributes:
        path: What to play: the bag's folder, or one of its files.
        offset_ns: From the first message of that, by the recorder's clock.
        digest: Of that file; empty for the folder.
    """

    stamp_ns: int
    path: str
    offset_ns: int
    digest: str = ''


@dataclass(frozen=True)
class BagLink:
    """The bag that an episode was made from.

    Attributes:
        digests: One for each of its files. They tell it under any name.
        frames: After how many frame sets its mapping was to stop; 0 for no limit.
    """

    path: str
    digests: tuple[str, ...]
    cues: tuple[BagCue, ...] = ()
    frames: int = 0


@dataclass(frozen=True, kw_only=True)
class Episode(Record):
    """Up to 30 s of one robot's life. `text` says what it and the tracks did, then the caption.

    Attributes:
        path: The robot's poses.
        coverage: Where it was looking. A map without cameras gives one entry with a full turn.
        range_m: The farthest that it saw anything in this episode.
        vocabulary: The labels that it was looking for.
        battery: The charge at its end, from 0 to 1; `None` without a recent reading.
        down: The cameras that were missing at its end.
        site_places: Every place that the recorder knew, visited or not. Few episodes list them,
            and the others have `None`.
        frames_s: When frame sets were taken, after the start; about one a second at most.
        walls: Every few metres, what LiDAR or depth found in the way: seconds after the start, and
            the range in each of some equal sectors, anticlockwise from the heading; 0 for nothing.
        revisited: The ids of the keyframes whose views it found unchanged.
        bag: Where it can be played again, if it was made from a bag.
    """

    kind: ClassVar[Kind] = 'episode'

    caption: str = ''
    path: tuple[Waypoint, ...] = ()
    coverage: tuple[Coverage, ...] = ()
    range_m: float = 0.0
    vocabulary: tuple[str, ...] = ()
    battery: float | None = None
    down: tuple[str, ...] = ()
    site_places: tuple[PlaceEntry, ...] | None = None
    frames_s: tuple[float, ...] = ()
    walls: tuple[tuple[float, tuple[float, ...]], ...] = ()
    revisited: tuple[str, ...] = ()
    bag: BagLink | None = None


@dataclass(frozen=True, kw_only=True)
class Sighting(Record):
    """One tracked object, in view from start to end, in one `place`.

    Attributes:
        stddev_m: Of `position`, along its worst horizontal direction.
        size: Length, width and height.
        path: Where it went; empty if it stayed at `position`.
        range_m: The nearest that it came to the robot.
        covariance: Of `position`, if it stood still: xx, xy and yy.
    """

    kind: ClassVar[Kind] = 'sighting'

    object_id: str
    colour: str = ''
    score: float = 1.0
    stddev_m: float | None = None
    size: Vector | None = None
    motion: Motion = 'unknown'
    path: tuple[Waypoint, ...] = ()
    range_m: float = 0.0
    covariance: tuple[float, float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Visit(Record):
    """The robot was inside `place`, and in no smaller one.

    Attributes:
        within: The places whose outline holds `place`, the smallest first. `None` in a record from
            before this was kept.
    """

    kind: ClassVar[Kind] = 'visit'

    within: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class Activity(Record):
    """What the robot itself was doing. `label` is an `ActivityLabel`.

    Attributes:
        source: The action's or the speech topic's name.
        value: An action's status (`executing`, `succeeded`, `canceled`, `aborted`), the words
            of a speech, or for a stop the colour and label of what was in front.
        object_id: For a stop, the object that was in front.
    """

    kind: ClassVar[Kind] = 'activity'

    source: str = ''
    value: str = ''
    object_id: str = ''


@dataclass(frozen=True, kw_only=True)
class Thumbnail(Record):
    """A small picture of an episode, and the ids of the objects in it."""

    kind: ClassVar[Kind] = 'thumbnail'

    camera: str
    jpeg: bytes = field(repr=False)
    object_ids: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Region:
    """A salient box of a keyframe. It is never of a person.

    Attributes:
        box: In fractions of the upright picture.
        label: The common noun that fits it best, and `score` the detector's for that.
        shift: With `scale`, what makes a logit of the cosine of its embedding and a phrase's.
        position: Of its centre, in the keyframe's space.
        stddev_m: Of `position`, along its worst direction.
        object_id: The track that it was on the map, or empty.
    """

    box: Box
    label: str
    score: float
    shift: float = 0.0
    scale: float = 0.0
    position: Vector | None = None
    stddev_m: float | None = None
    colour: str = ''
    object_id: str = ''
    moving: bool = False


@dataclass(frozen=True, kw_only=True)
class Keyframe(Record):
    """What one camera saw, from a new viewpoint or after a change. `position` is the camera's.

    Attributes:
        orientation: Of the optical frame, in `space`.
        turns: How many quarter turns anticlockwise made the camera's image upright.
        reach_m: How far the camera can be from here, and still have this view.
        detector: The model's name, and `threshold` the score from which it is believed.
        people: Where people hid the view, in fractions of the upright picture.
        embeddings: A row of `dimensions` signed bytes for each region. Only its direction counts.
        jpeg: The whole upright picture, with heads blurred; empty if none is kept.
    """

    kind: ClassVar[Kind] = 'keyframe'

    camera: str
    orientation: tuple[float, float, float, float]
    lens: Intrinsics
    turns: int = 0
    reach_m: float = 0.0
    detector: str = ''
    threshold: float = 0.0
    regions: tuple[Region, ...] = ()
    people: tuple[Box, ...] = ()
    dimensions: int = 0
    embeddings: bytes = field(default=b'', repr=False)
    jpeg: bytes = field(default=b'', repr=False)

    @property
    def pose(self) -> Pose:
        """Of the camera's optical frame."""
        return Pose(self.position or (0.0, 0.0, 0.0), self.orientation)


@dataclass(frozen=True, kw_only=True)
class Note(Record):
    """Something that the robot was told to remember."""

    kind: ClassVar[Kind] = 'note'


@dataclass(frozen=True, kw_only=True)
class Imported(Record):
    """Text from another system, such as a caption or a log line."""

    kind: ClassVar[Kind] = 'imported'


@dataclass(frozen=True, kw_only=True)
class Summary(Record):
    """One agent's window. It outlives `sources`, the ids of the records that it was made from."""

    kind: ClassVar[Kind] = 'summary'

    sources: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Event(Record):
    """A shared event: when is its span, and where its `place`. `agent` is the first of `who`.

    Attributes:
        sources: The ids of the episodes, notes and imported records behind it.
    """

    kind: ClassVar[Kind] = 'event'

    what: str
    who: tuple[str, ...]
    how: str = ''
    sources: tuple[str, ...] = ()
    method: Literal['vlm', 'extractive'] = 'extractive'


@dataclass(frozen=True, kw_only=True)
class Place(Record):
    """The naming of `place`, which holds in `space` until a later record of that name.

    Attributes:
        position: Where a robot can stand in it, if one has.
        yaw_rad: Which way that robot faced.
        outline: Its corners on the ground.
        removed: The name no longer holds.
        named_by: The robot that named it, which in a copy may not be `agent`; empty for the base.
        from_file: It comes from the agent's `places_file`.
    """

    kind: ClassVar[Kind] = 'place'

    yaw_rad: float | None = None
    outline: tuple[tuple[float, float], ...] = ()
    removed: bool = False
    named_by: str = ''
    from_file: bool = False


RECORD_TYPES: dict[str, type[Record]] = {cls.kind: cls for cls in Record.__subclasses__()}


@dataclass(frozen=True)
class Tombstone:
    """An erasure of the records of `agent` (empty: of all) that touch [start, end).

    Attributes:
        made_ns: When it was asked for, by the clock of the store that holds it. Whatever the range
            says, what happens after that is kept.
        id: The same in every store that it has reached.
    """

    agent: str
    start_ns: int
    end_ns: int
    made_ns: int = MAX_STAMP_NS
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    def hides(self, agent: str, start_ns: int, end_ns: int) -> bool:
        """Whether a stretch is forgotten. One without duration lasts a nanosecond."""
        return self.agent in ('', agent) and (
            max(start_ns, self.start_ns) < min(max(end_ns, start_ns + 1), self.end_ns, self.made_ns)
        )

    def covers(self, record: Record) -> bool:
        """Whether a record is of a stretch that is forgotten."""
        return self.hides(record.agent, record.start_ns, record.end_ns)
