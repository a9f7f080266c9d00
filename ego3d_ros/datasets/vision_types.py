"""vision_msgs' Detection2DArray, which rosbags lacks, in the layouts of ROS 1, Foxy and later.

Old bags do not hold their definitions, so a message's layout is the one that its bytes fit.
"""

from contextlib import suppress
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ego3d_ros.sensors.rig import DETECTIONS

_POSE = 'geometry_msgs/PoseWithCovariance pose'
_FOUND = 'std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox'
_CROP = 'sensor_msgs/Image source_img'
# A box's centre has been renamed, but was always the same three numbers. So Galactic's bytes are
# Humble's, and older layouts differ only in the rest.
_COMMON = {
    'Point2D': 'float64 x; float64 y',
    'Pose2D': 'Point2D position; float64 theta',
    'BoundingBox2D': 'Pose2D center; float64 size_x; float64 size_y',
    'Detection2DArray': 'std_msgs/Header header; Detection2D[] detections',
}
_LAYOUTS = {
    Stores.ROS2_HUMBLE: {
        'ObjectHypothesis': 'string class_id; float64 score',
        'ObjectHypothesisWithPose': f'ObjectHypothesis hypothesis; {_POSE}',
        'Detection2D': f'{_FOUND}; string id',
    },
    Stores.ROS2_FOXY: {
        'ObjectHypothesisWithPose': f'string id; float64 score; {_POSE}',
        'Detection2D': f'{_FOUND}; {_CROP}; bool is_tracking; string tracking_id',
    },
    Stores.ROS1_NOETIC: {
        'ObjectHypothesisWithPose': f'int64 id; float64 score; {_POSE}',
        'Detection2D': f'{_FOUND}; {_CROP}',
    },
}


@cache
def types_of(release: Stores) -> Typestore:
    """Return a release's standard messages, and its Detection2DArray."""
    store = get_typestore(release)
    for name, fields in (_COMMON | _LAYOUTS[release]).items():
        store.register(get_types_from_msg(fields.replace('; ', '\n'), f'vision_msgs/msg/{name}'))
    return store


def current_detections(data: bytes, *, is_ros1: bool) -> bytes:
    """Return a Detection2DArray as CDR in Humble's layout, or raise `SerdeError`."""
    current = types_of(Stores.ROS2_HUMBLE)
    if is_ros1:  # Not `ros1_to_cdr`, which counts to the end of a damaged length before it fails.
        old = types_of(Stores.ROS1_NOETIC).deserialize_ros1(data, DETECTIONS)
    else:
        with suppress(SerdeError):
            current.deserialize_cdr(data, DETECTIONS)
            return data
        old = types_of(Stores.ROS2_FOXY).deserialize_cdr(data, DETECTIONS)
    return bytes(current.serialize_cdr(_updated(current, old), DETECTIONS))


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
