"""A camera's image as detectors see it: upright, and in tiles."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats, Rgb
from ego3d_ros.core.frames import CameraFrame
from ego3d_ros.models.detectors.protocol import EmbeddingLook, Look, Proposals, ScoreScale
from ego3d_ros.perception.masks import Masking

_SQUARE_ENOUGH = 1.2
_MOST_TILES = 4
_AT_SEAM = 0.012


@dataclass(frozen=True, eq=False)
class Candidates:
    """The boxes of all tiles, in pixels of the upright image.

    Attributes:
        scores: N x phrases.
        at_seam: Whether the edge of its tile, rather than of the object or image, ends each box.
        tiles: N x 4: the tile that each box was found in.
        features: See `Proposals`; N x 0 if there are none.
    """

    boxes: Floats
    scores: Floats
    at_seam: Bools
    tiles: Floats
    features: Floats


@dataclass(frozen=True, eq=False)
class Tiling:
    """The parts of an upright image, and where each lies, as T x 4 fractions of it."""

    crops: tuple[Rgb, ...]
    places: Floats

    @classmethod
    def of(cls, upright: Rgb, *, squares: bool) -> 'Tiling':
        """Cut an image into overlapping squares, or else leave it whole."""
        height, width = upright.shape[:2]
        tiles = _square_tiles(width, height) if squares else [(0, 0, width, height)]
        crops = tuple(upright[top:bottom, left:right] for left, top, right, bottom in tiles)
        return cls(crops, np.divide(tiles, (width, height, width, height)))


@dataclass(frozen=True, eq=False)
class Classified:
    """What a closed-set detector found in each of its tiles, with a score for each class."""

    scale: ScoreScale
    tiles: Floats
    found: tuple[Proposals, ...]


class Looks:
    """The open-vocabulary detector's looks at an image's tiles, taken when first needed."""

    def __init__(self, take: Callable[[], Sequence[Look]], taken: Sequence[Look] | None) -> None:
        self._take, self._taken = take, taken
        self._matched: tuple[Sequence[str], list[Proposals]] = (), []
        self._lock = threading.Lock()

    @property
    def ready(self) -> bool:
        """Whether a call would be quick."""
        return self._taken is not None

    def __call__(self) -> Sequence[Look]:
        """Return one for each tile, or none if there is no such detector. Thread-safe."""
        with self._lock:
            if self._taken is None:
                self._taken = self._take()
            return self._taken

    def match(self, phrases: Sequence[str]) -> list[Proposals]:
        """Score each tile's boxes. To ask for the same phrases again at once costs nothing."""
        matched = self._matched
        if matched[0] != phrases:
            self._matched = matched = phrases, [look.match(phrases) for look in self()]
        return matched[1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Shot:
    """One decoded image, and what the detectors make of it.

    Boxes are in pixels of the full-size image, though `image` may have been decoded smaller.

    Attributes:
        turns: How many quarter turns anticlockwise make the image upright.
        tiles: Where each look lies, as T x 4 fractions of the upright image.
        searched: Whether `looks` were taken along with its frame set.
    """

    frame: CameraFrame
    image: Rgb
    turns: int
    tiles: Floats
    looks: Looks
    searched: bool
    classified: Classified | None = None
    mask: Masking | None = None

    @property
    def upright(self) -> Rgb:
        """The image with the sky at the top."""
        return np.rot90(self.image, self.turns) if self.turns else self.image

    @cached_property
    def bounds(self) -> Floats:
        """The box of the whole upright image."""
        sides = self.frame.intrinsics.width, self.frame.intrinsics.height
        return np.array([0.0, 0.0, *(sides[::-1] if self.turns % 2 else sides)])

    def original(self, boxes: Floats) -> Floats:
        """Convert N x 4 boxes from the upright image to the camera's own."""
        if not self.turns:
            return boxes
        inwards = np.array([1, 1, -1, -1])
        margins = np.roll((boxes - self.bounds) * inwards, self.turns, axis=1)
        camera = self.frame.intrinsics
        return np.asarray(margins * inwards + (0, 0, camera.width, camera.height))

    def turned(self, boxes: Floats) -> Floats:
        """Convert N x 4 boxes from the camera's own image to the upright one."""
        inwards, camera = np.array([1, 1, -1, -1]), self.frame.intrinsics
        margins = (boxes - (0, 0, camera.width, camera.height)) * inwards
        return np.asarray(np.roll(margins, -self.turns, axis=1) * inwards + self.bounds)

    def match(self, phrases: Sequence[str], floor: float) -> Candidates:
        """Return the boxes that score at least `floor` for some phrase."""
        found = self.looks.match(phrases)
        nothing = Proposals(np.zeros((0, 4)), np.zeros((0, len(phrases))))
        return self.gather(self.tiles, found or [nothing] * len(self.tiles), floor)

    def survey(self, nouns: Sequence[str], floor: float) -> Candidates | None:
        """Like `match`, with each box's features; `None` if the detector has none."""
        found = [look.survey(nouns) for look in self.looks() if isinstance(look, EmbeddingLook)]
        return self.gather(self.tiles, found, floor) if found else None

    def gather(
        self, tiles: Floats, found: Sequence[Proposals], floor: float, *, of_phrases: bool = True
    ) -> Candidates:
        """Return the boxes of all tiles that have a score of at least `floor`, and no mask."""
        parts = []
        for tile, proposals in zip(tiles * np.tile(self.bounds[2:], 2), found, strict=True):
            features = proposals.boxes[:, :0] if proposals.features is None else proposals.features
            likely = (proposals.scores >= floor).any(axis=1)
            fractions = np.clip(proposals.boxes[likely], 0, 1)
            sides = fractions[:, 2:] - fractions[:, :2]
            # Detectors box the whole picture when a phrase suits the scene as a whole.
            kept = ((sides.prod(axis=1) < 0.9) | (not of_phrases)) & (sides.min(axis=1) > 0.002)
            touching = np.abs(fractions[kept] - (0, 0, 1, 1)) < _AT_SEAM
            parts.append(
                (
                    fractions[kept] * np.tile(tile[2:] - tile[:2], 2) + np.tile(tile[:2], 2),
                    proposals.scores[likely][kept],
                    (touching & (tile != self.bounds)).any(axis=1),
                    np.tile(tile, (kept.sum(), 1)),
                    features[likely][kept],
                )
            )
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        if self.mask:
            sides = np.tile((self.frame.intrinsics.width, self.frame.intrinsics.height), 2)
            shown = ~self.mask.hides(self.original(columns[0]) / sides)
            columns = [column[shown] for column in columns]
        return Candidates(*columns)


def turns_to_upright(frame: CameraFrame) -> int:
    """Return how many quarter turns anticlockwise put the sky at the top of an image."""
    right, down, _ = frame.fixed_from_camera.rotation[2]
    if math.hypot(right, down) < 0.2:  # It looks at the floor or the ceiling.
        return 0
    return int(np.argmax([-down, right, down, -right]))


def _square_tiles(width: int, height: int) -> list[tuple[int, int, int, int]]:
    short, long = sorted((width, height))
    if long < short * _SQUARE_ENOUGH:
        return [(0, 0, width, height)]
    count = min(_MOST_TILES, max(2, round(long / short)))
    side = max(short, math.ceil(1.1 * long / count))
    starts = [round(index * (long - side) / (count - 1)) for index in range(count)]
    if width > height:
        return [(start, 0, start + side, height) for start in starts]
    return [(0, start, width, start + side) for start in starts]
