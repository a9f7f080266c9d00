"""What perception shows to people and to other stacks, in standard types."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache, partial
from importlib.util import find_spec

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from ego3d_ros.backend.viewfinder import Viewfinder
from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import header_to_msg
from ego3d_ros.ros.conversions.images import image_to_msg, jpeg_to_msg
from ego3d_ros.ros.conversions.markers import markers_of
from ego3d_ros.ros.publishers.on_demand import Offer, OnDemand
from ego3d_ros.ros.servers.browse import serve_methods
from ego3d_ros.viz.birds_eye import draw_birds_eye
from ego3d_ros.viz.mosaic import draw_mosaic
from ego3d_ros.viz.overlays import draw_view

_log = logging.getLogger(__name__)

_VIEW_PX = 960
_STALE_S = 15.0


class Displays:
    """Objects follow each published map, and pictures each frame set. Neither delays the other."""

    def __init__(self, node: Node) -> None:
        self._with_detections = find_spec('vision_msgs') is not None
        if not self._with_detections:
            _log.warning('vision_msgs is not installed, so there is no %s', names.DETECTIONS_TOPIC)
        self.objects = OnDemand(node, self._objects)
        self._pictures = OnDemand(node, _pictures)
        self._viewfinder = Viewfinder(_STALE_S)
        serve_methods(node, names.VIEWFINDER, lambda: nullcontext(self._viewfinder))

    def show_pictures(self, newest: tuple[FrameSet, CognitiveMap] | None) -> None:
        """Take a frame set with its map. Never blocks."""
        self._viewfinder.newest = newest
        self._pictures.show(newest)

    def clear(self) -> None:
        """Show a new subscriber nothing."""
        self.objects.show(None)
        self.show_pictures(None)

    def close(self) -> None:
        """Stop, before the node is destroyed."""
        self.objects.close()
        self._pictures.close()

    def _objects(self, cognitive_map: CognitiveMap) -> Iterator[Offer]:
        if self._with_detections:
            from ego3d_ros.ros.conversions.detections import Detection3DArray, detections_of

            yield Detection3DArray, names.DETECTIONS_TOPIC, partial(detections_of, cognitive_map)
        yield MarkerArray, names.MARKERS_TOPIC, partial(markers_of, cognitive_map)


def _pictures(moment: tuple[FrameSet, CognitiveMap]) -> Iterator[Offer]:
    frame_set, cognitive_map = moment
    header = header_to_msg(cognitive_map.base_frame, cognitive_map.stamp_ns)
    yield from _both_ways(names.BIRDS_EYE_TOPIC, header, partial(draw_birds_eye, cognitive_map))
    yield from _both_ways(
        names.ANNOTATED_TOPIC, header, partial(draw_mosaic, frame_set, cognitive_map)
    )
    for frame in frame_set.frames:
        yield from _both_ways(
            names.CAMERA_TOPIC.format(camera=_as_token(frame.camera)),
            header_to_msg(frame.frame_id, frame.stamp_ns),
            partial(draw_view, frame, cognitive_map, min(_VIEW_PX, frame.intrinsics.width)),
        )


def _both_ways(topic: str, header: Header, draw: Callable[[], Rgb]) -> Iterator[Offer]:
    """Offer a picture raw and as JPEG, under the names that image_transport expects."""
    drawn = cache(draw)
    yield Image, topic, lambda: image_to_msg(header, drawn())
    yield CompressedImage, f'{topic}/compressed', lambda: jpeg_to_msg(header, drawn())


def _as_token(camera: str) -> str:
    """Return a camera's name in a form that a topic's may hold."""
    token = re.sub(r'[^A-Za-z0-9]+', '_', camera).strip('_')
    return token if token[:1].isalpha() else f'camera_{token}'
