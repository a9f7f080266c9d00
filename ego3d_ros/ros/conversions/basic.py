"""Times, poses, notices and errors as messages. Absent is zero for a time, NaN for a number."""

import math
from collections.abc import Iterable

from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from std_msgs.msg import Header

import ego3d_ros.msg as msg
from ego3d_ros.core import errors
from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.notice import Notice, read_notice
from ego3d_ros.core.pose import Pose, StampedPose
from ego3d_ros.core.stamps import NS_PER_S

_MAX_SECONDS = 2**31 - 1
_ERRORS = {
    'input': errors.InputError,
    'busy': errors.BusyError,
    'deadline': errors.DeadlineError,
    'model': errors.ModelError,
    'not_found': errors.NotFoundError,
    'store': errors.StoreError,
    'transform': errors.TransformError,
    'unavailable': errors.UnavailableError,
    'error': errors.Ego3dError,
}


def time_to_msg(stamp_ns: int | None) -> Time:
    """Convert a stamp. One that the message's 32 bits cannot hold becomes the nearest that fits."""
    seconds, nanoseconds = divmod(int(stamp_ns or 0), NS_PER_S)
    return Time(sec=max(-_MAX_SECONDS, min(seconds, _MAX_SECONDS)), nanosec=nanoseconds)


def time_from_msg(time: Time) -> int:
    """Return the stamp in nanoseconds."""
    return int(time.sec * NS_PER_S + time.nanosec)


def optional_time_from_msg(time: Time) -> int | None:
    """Return the stamp in nanoseconds, or `None` for zero."""
    return time_from_msg(time) or None


def header_to_msg(frame_id: str, stamp_ns: int) -> Header:
    """Build a header."""
    return Header(frame_id=frame_id, stamp=time_to_msg(stamp_ns))


def number_to_msg(value: float | None) -> float:
    """Return a plain float, which is all that rosidl accepts, or NaN."""
    return math.nan if value is None else float(value)


def number_from_msg(value: float) -> float | None:
    """Return the number, or `None` for NaN."""
    return None if math.isnan(value) else float(value)


def vector_to_msg(vector: Vector | None) -> geometry.Vector3:
    """Convert a vector; an absent one is all NaN."""
    x, y, z = map(float, vector or (math.nan,) * 3)
    return geometry.Vector3(x=x, y=y, z=z)


def vector_from_msg(vector: geometry.Vector3) -> Vector | None:
    """Return the vector, or `None` if any part is NaN."""
    parts = (vector.x, vector.y, vector.z)
    return None if any(map(math.isnan, parts)) else parts


def point_to_msg(position: Vector) -> geometry.Point:
    """Convert a position."""
    x, y, z = map(float, position)
    return geometry.Point(x=x, y=y, z=z)


def pose_to_msg(pose: Pose | None) -> geometry.Pose:
    """Convert a pose; an absent one is the identity."""
    pose = pose or Pose()
    x, y, z, w = map(float, pose.orientation)
    return geometry.Pose(
        position=point_to_msg(pose.position), orientation=geometry.Quaternion(x=x, y=y, z=z, w=w)
    )


def pose_from_msg(pose: geometry.Pose) -> Pose:
    """Return the pose, or raise `InputError` if it is not one."""
    at, turn = pose.position, pose.orientation
    return Pose((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))


def transform_to_msg(
    parent: str, child: str, parent_from_child: Pose, stamp_ns: int = 0
) -> geometry.TransformStamped:
    """Convert one link of TF. A static one needs no stamp."""
    transform = geometry.Transform(
        translation=vector_to_msg(parent_from_child.position),
        rotation=pose_to_msg(parent_from_child).orientation,
    )
    return geometry.TransformStamped(
        header=header_to_msg(parent, stamp_ns), child_frame_id=child, transform=transform
    )


def stamped_pose_to_msg(pose: StampedPose | None) -> geometry.PoseStamped:
    """Convert a stamped pose; an absent one has no frame."""
    if pose is None:
        return geometry.PoseStamped()
    return geometry.PoseStamped(
        header=header_to_msg(pose.frame_id, pose.stamp_ns), pose=pose_to_msg(pose.pose)
    )


def stamped_pose_from_msg(pose: geometry.PoseStamped) -> StampedPose | None:
    """Return the stamped pose, or `None` if it has no frame."""
    if not pose.header.frame_id:
        return None
    stamp_ns = time_from_msg(pose.header.stamp)
    return StampedPose(pose.header.frame_id, stamp_ns, pose_from_msg(pose.pose))


def notices_to_msg(notices: Iterable[Notice]) -> list[msg.Notice]:
    """Convert warnings."""
    return [msg.Notice(code=str(notice.code), text=notice.text) for notice in notices]


def notices_from_msg(notices: Iterable[msg.Notice]) -> tuple[Notice, ...]:
    """Return the warnings."""
    return tuple(read_notice(notice.code, notice.text) for notice in notices)


def error_to_msg(error: errors.Ego3dError) -> msg.Notice:
    """Pack an error for the `error` field of an internal response."""
    code = next(code for code, kind in _ERRORS.items() if isinstance(error, kind))
    return msg.Notice(code=code, text=str(error))


def raise_if_error(error: msg.Notice) -> None:
    """Raise what `error_to_msg` packed, if anything."""
    if error.code:
        raise _ERRORS.get(error.code, errors.Ego3dError)(error.text)
