"""What reasoning may ask of perception, in process or across ROS."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ego3d_ros.core.arrays import Box
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Keyframe
from ego3d_ros.core.vlm import Picture

HIT_THRESHOLD = 0.12
"""Whichever the detector, a hit that scores this is as often right as wrong."""


@dataclass(frozen=True, kw_only=True)
class LiveMap(CognitiveMap):
    """A map from a running perception, which takes `pace_s` to bring the next."""

    pace_s: float


@dataclass(frozen=True, kw_only=True)
class Hit:
    """Something that the detector matched to a phrase.

    Attributes:
        object: The map's own object if the hit lies on a track, or else a one-off.
        score: The detector's score for the phrase, from 0 to 1; see `HIT_THRESHOLD`.
        rival: The standing label that scores best on the same box.
        rival_score: Its score. Absent things score too, so compare the two.
    """

    object: MapObject
    score: float
    rival: str = ''
    rival_score: float = 0.0

    @property
    def is_clear(self) -> bool:
        """An absent thing scores too, mostly on a box that a standing label explains."""
        return self.score >= max(1.67 * HIT_THRESHOLD, 1.5 * self.rival_score)


@dataclass(frozen=True)
class Located:
    """The hits for one phrase, best first."""

    hits: tuple[Hit, ...]
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Mentions:
    """A question, and its noun phrases for a detector that cannot read sentences."""

    question: str
    phrases: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Found:
    """The objects that fit a phrase, nearest first.

    Attributes:
        frame_id: Of their positions.
        warnings: With no objects, these say whether there are none, or none could be seen.
    """

    objects: tuple[MapObject, ...]
    frame_id: str
    stamp_ns: int
    warnings: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class ViewRequest:
    """A camera's image or a crop of it, with `label` drawn on and used as its title."""

    camera: str
    label: str
    crop: Box | None = None


@dataclass(frozen=True)
class KeyframeRequest:
    """What to make of one camera's image.

    Attributes:
        picture_px: The longest side of the picture; 0 for none.
        regions: Whether to find its salient boxes. The image may then be of an earlier map, whose
            stamp the keyframe has.
    """

    camera: str
    picture_px: int = 0
    regions: bool = True


class KeyframeSource(Protocol):
    """What a memory may ask of perception. No picture from here shows a head unblurred."""

    def keyframes(
        self, pinned: CognitiveMap, requests: Sequence[KeyframeRequest], deadline: Deadline
    ) -> tuple[Keyframe, ...]:
        """Return one for each request, in the map's fixed frame, or raise `UnavailableError`."""


class Scene(Protocol):
    """A question pins one map, and passes it back so that every lookup is of the same moment.

    Those that need that map's images raise `UnavailableError` if they cannot be had.
    """

    def latest_map(self) -> CognitiveMap | None:
        """Return the newest map, or `None` before the first."""

    def locate(self, pinned: CognitiveMap, phrase: str, deadline: Deadline) -> Located:
        """Find any phrase."""

    def locate_as_published(
        self, pinned: CognitiveMap, mentions: Mentions, deadline: Deadline
    ) -> Located:
        """Detect and range what a question names as Ego3D-VLM does, and ignore tracks."""

    def views(
        self, pinned: CognitiveMap, requests: Sequence[ViewRequest], deadline: Deadline
    ) -> tuple[Picture, ...]:
        """Return one bounded JPEG for each request."""

    def frame_pose(self, pinned: CognitiveMap, frame: str) -> Pose | None:
        """Return the pose of a TF frame that the map itself does not list, if it is known."""
