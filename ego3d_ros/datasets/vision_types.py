"""vision_msgs' Detection2DArray, which rosbags lacks, in the layouts of ROS 1, Foxy and later.

Old bags do not hold their definitions, so a message's layout is the one that its bytes fit.
"""

from contextlib import suppress
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore

from ego3d_ros.sensors.rig import DETECTIONS

_POSE = 'geometry_msgs/PoseWithCovariance pose'
_FOUND = (
    'std_msgs/Header header; ObjectHypothesisWithPose[] results; vision_msgs/BoundingBox2D bbox'
)
_ARRAY = {'Detection2DArray': 'std_msgs/Header header; Detection2D[] detections'}
_CURRENT = {
    'Point2D': 'float64 x; float64 y',
    'Pose2D': 'Point2D position; float64 theta',
    'BoundingBox2D': 'Pose2D center; float64 size_x; float64 size_y',
    'ObjectHypothesis': 'string class_id; float64 score',
    'ObjectHypothesisWithPose': f'ObjectHypothesis hypothesis; {_POSE}',
    'Detection2D': f'{_FOUND}; string id',
}
# A box's centre has been renamed, but was always the same three numbers. So Galactic's bytes are
# Humble's, and the older layouts differ only in these.
_OLD_FOUND = f'{_FOUND}; sensor_msgs/Image source_img'
_OLDER = {
    'vision_msgs_foxy': {
        'ObjectHypothesisWithPose': f'string id; float64 score; {_POSE}',
        'Detection2D': f'{_OLD_FOUND}; bool is_tracking; string tracking_id',
    },
    'vision_msgs_noetic': {
        'ObjectHypothesisWithPose': f'int64 id; float64 score; {_POSE}',
        'Detection2D': _OLD_FOUND,
    },
}


def register_detections(store: Typestore) -> None:
    """Teach a store of the standard messages every layout."""
    for package, layout in {'vision_msgs': _CURRENT, **_OLDER}.items():
        for name, fields in (layout | _ARRAY).items():
            store.register(get_types_from_msg(fields.replace('; ', '\n'), f'{package}/msg/{name}'))


def current_detections(store: Typestore, data: bytes, *, is_ros1: bool) -> bytes:
    """Return a Detection2DArray as CDR in Humble's layout, or nothing if it fits none."""
    for package in ('vision_msgs', *_OLDER):
        kind = f'{package}/msg/Detection2DArray'
        with suppress(SerdeError):
            cdr = bytes(store.ros1_to_cdr(data, kind)) if is_ros1 else data
            message = store.deserialize_cdr(cdr, kind)
            if kind == DETECTIONS:
                return cdr
            return bytes(store.serialize_cdr(_updated(store, message), DETECTIONS))
    return b''


def _updated(store: Typestore, message: Any) -> object:
    def new(name: str, *fields: Any) -> object:
        return store.types[f'vision_msgs/msg/{name}'](*fields)

    def result(old: Any) -> object:
        hypothesis = new('ObjectHypothesis', str(old.id), old.score)
        return new('ObjectHypothesisWithPose', hypothesis, old.pose)

    detections = [
        new('Detection2D', each.header, list(map(result, each.results)), each.bbox, '')
        for each in message.detections
    ]
    return new('Detection2DArray', message.header, detections)
