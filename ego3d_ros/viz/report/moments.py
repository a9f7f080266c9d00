"""What the time slider stops at, and how a frame set becomes one such stop."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from PIL import Image

from ego3d_ros.core.arrays import Box, Rgb, Vector
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.viz.birds_eye import draw_birds_eye
from ego3d_ros.viz.mosaic import camera_rows
from ego3d_ros.viz.overlays import draw_view
from ego3d_ros.viz.shapes import reach_m

_VIEW_PX, _ABOVE_PX = 440, 520
_JPEG_QUALITY = 74


@dataclass(frozen=True)
class CameraPicture:
    """One camera's picture, which is empty if it was down.

    Attributes:
        boxes: Where each object is, by id, as shares of the width and height.
    """

    camera: str
    jpeg: bytes = b''
    boxes: Mapping[str, Box] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Moment:
    """One frame set, or one record of a memory.

    Attributes:
        record: The record's id.
        rows: The pictures, laid out as the cameras face.
        above: A JPEG of `world` from above, out to `range_m`.
    """

    agent: str
    start_ns: int
    end_ns: int
    record: str = ''
    text: str = ''
    rows: tuple[tuple[CameraPicture, ...], ...] = ()
    world: CognitiveMap | None = None
    above: bytes = b''
    range_m: float = 1.0

    def with_map(self, world: CognitiveMap, route: Sequence[Vector]) -> 'Moment':
        """Return the moment with a map, and its picture."""
        range_m = reach_m(world)
        drawn = draw_birds_eye(world, size_px=_ABOVE_PX, range_m=range_m, route=route)
        return replace(self, world=world, above=_jpeg(drawn), range_m=range_m)


def moments_of_drive(
    played: Iterable[tuple[FrameSet, CognitiveMap]], *, count: int | None, most: int
) -> list[Moment]:
    """Draw at most `most` of about `count` frame sets, evenly spread, and always the last."""
    stride = math.ceil((count or 1) / most)
    moments: list[Moment] = []
    route: list[Vector] = []
    last = None
    for index, (frame_set, world) in enumerate(played):
        if last and last[1].epoch != world.epoch:
            route = []
        last = frame_set, world
        if index % stride == 0:
            route.append(world.ego.position)
            moments.append(_moment(frame_set, world, route))
        if len(moments) > most:  # There are more than was said.
            moments, stride = moments[::2], 2 * stride
    if last and moments[-1].world is not last[1]:
        moments[most - 1 :] = [_moment(*last, [*route, last[1].ego.position])]
    return moments


def _moment(frame_set: FrameSet, world: CognitiveMap, route: Sequence[Vector]) -> Moment:
    frames = {frame.camera: frame for frame in frame_set.frames}

    def shot(camera: str) -> CameraPicture:
        if (frame := frames.get(camera)) is None:
            return CameraPicture(camera)
        width, height = frame.intrinsics.width, frame.intrinsics.height
        boxes = {
            thing.id: (box[0] / width, box[1] / height, box[2] / width, box[3] / height)
            for thing in world.objects
            for box in (view.box for view in thing.views if view.camera == camera)
        }
        return CameraPicture(camera, _jpeg(draw_view(frame, world, _VIEW_PX)), boxes)

    rows = tuple(tuple(map(shot, row)) for row in camera_rows(frame_set, world))
    moment = Moment(agent=world.agent, start_ns=world.stamp_ns, end_ns=world.stamp_ns, rows=rows)
    return moment.with_map(world, route)


def _jpeg(image: Rgb) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, 'JPEG', quality=_JPEG_QUALITY, subsampling=0)
    return encoded.getvalue()
