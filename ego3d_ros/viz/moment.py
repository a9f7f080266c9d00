"""One robot's cameras and map at one time, as the report, the console and agents are shown them."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from PIL import Image

from ego3d_ros.core.arrays import Box, Rgb, Vector
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.viz.birds_eye import draw_birds_eye
from ego3d_ros.viz.mosaic import camera_rows
from ego3d_ros.viz.overlays import draw_view
from ego3d_ros.viz.shapes import reach_m

VIEW_PX = 800
_ABOVE_PX = 520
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
        pictures: The forward cameras from left to right, and then the others.
        ahead: The camera that looks most nearly ahead.
        above: A JPEG of `world` from above, out to `range_m`.
    """

    agent: str
    start_ns: int
    end_ns: int
    record: str = ''
    text: str = ''
    pictures: tuple[CameraPicture, ...] = ()
    ahead: str = ''
    world: CognitiveMap | None = None
    above: bytes = b''
    range_m: float = 1.0

    def with_map(self, world: CognitiveMap, route: Sequence[Vector] = ()) -> 'Moment':
        """Return the moment with a map, and its picture."""
        range_m = float(reach_m(world))
        drawn = draw_birds_eye(world, size_px=_ABOVE_PX, range_m=range_m, route=route)
        return replace(self, world=world, above=jpeg_of(drawn), range_m=range_m)

    def with_pictures(self, pictures: Sequence[CameraPicture], world: CognitiveMap) -> 'Moment':
        """Return the moment with some pictures, in the order in which a map's cameras face."""
        names = [name for row in camera_rows(world) for name in row]
        ranks = {name: rank for rank, name in enumerate(names)}
        ordered = sorted(pictures, key=lambda each: ranks.get(each.camera, len(ranks)))
        facing = {
            each.name: (world.ego.inverse @ each.pose).rotation[0, 2]
            for each in world.cameras
            if each.pose
        }
        shown = (each.camera for each in ordered if each.jpeg)
        ahead = max(shown, key=lambda name: facing.get(name, -1.0), default='')
        return replace(self, pictures=tuple(ordered), ahead=ahead)


def empty_moment(world: CognitiveMap) -> Moment:
    """Return a map's moment, with nothing drawn."""
    return Moment(agent=world.agent, start_ns=world.stamp_ns, end_ns=world.stamp_ns)


def draw_cameras(frame_set: FrameSet, world: CognitiveMap, width_px: int = VIEW_PX) -> Moment:
    """Return a frame set's moment, with every camera's picture and without the map's."""
    pictures = {camera.name: CameraPicture(camera.name) for camera in world.cameras}
    for frame in frame_set.frames:
        width, height = frame.intrinsics.width, frame.intrinsics.height
        boxes = {
            thing.id: (box[0] / width, box[1] / height, box[2] / width, box[3] / height)
            for thing in world.objects
            for box in (view.box for view in thing.views if view.camera == frame.camera)
        }
        jpeg = jpeg_of(draw_view(frame, world, width_px))
        pictures[frame.camera] = CameraPicture(frame.camera, jpeg, boxes)
    return empty_moment(world).with_pictures(list(pictures.values()), world)


def jpeg_of(image: Rgb) -> bytes:
    """Encode a drawing. Its colours keep their full resolution, or small text would smear."""
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, 'JPEG', quality=_JPEG_QUALITY, subsampling=0)
    return encoded.getvalue()


def data_uri(image: bytes, kind: str = 'jpeg') -> str:
    """Return an encoded image as the source of an `img`."""
    return f'data:image/{kind};base64,{base64.b64encode(image).decode()}'
