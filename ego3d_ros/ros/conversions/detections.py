"""The cognitive map's objects as `vision_msgs`, for other stacks."""

import numpy as np
from geometry_msgs.msg import PoseWithCovariance
from std_msgs.msg import Header
from vision_msgs.msg import (
    BoundingBox3D,
    Detection3D,
    Detection3DArray,
    ObjectHypothesis,
    ObjectHypothesisWithPose,
)

from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.ros.conversions.basic import header_to_msg, pose_to_msg, vector_to_msg
from ego3d_ros.viz.shapes import box_of

__all__ = ['Detection3DArray', 'detections_of']

# Zero would claim a perfect orientation. This is the variance of an angle that could be anything.
_ANY_ANGLE_RAD2 = np.pi**2 / 3


def detections_of(cognitive_map: CognitiveMap) -> Detection3DArray:
    """Return one detection for each object on the map, with the object's id."""
    header = header_to_msg(cognitive_map.frame_id, cognitive_map.stamp_ns)
    detections = [_detection(header, thing) for thing in cognitive_map.objects]
    return Detection3DArray(header=header, detections=detections)


def _detection(header: Header, thing: MapObject) -> Detection3D:
    pose, size = box_of(thing)
    covariance = np.diag([0.0] * 3 + [_ANY_ANGLE_RAD2] * 3)
    covariance[:3, :3] = np.reshape(thing.covariance or [0.0] * 9, (3, 3))
    result = ObjectHypothesisWithPose(
        hypothesis=ObjectHypothesis(class_id=thing.label, score=float(thing.score)),
        pose=PoseWithCovariance(pose=pose_to_msg(pose), covariance=covariance.ravel()),
    )
    box = BoundingBox3D(center=pose_to_msg(pose), size=vector_to_msg(size))
    return Detection3D(header=header, results=[result], bbox=box, id=thing.id)
