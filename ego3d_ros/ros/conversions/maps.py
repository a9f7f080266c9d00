"""The cognitive map as a message."""

import math

import numpy as np
from geometry_msgs import msg as geometry

import ego3d_ros.msg as msg
from ego3d_ros.core.arrays import Vector, as_box
from ego3d_ros.core.cognitive_map import CognitiveMap, FreeSpace, MapCamera, MapObject, View
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.text_map import text_map
from ego3d_ros.ros.conversions import basic
from ego3d_ros.ros.rclpy_workarounds import bare_message


def map_to_msg(cognitive_map: CognitiveMap) -> msg.CognitiveMap:
    """Convert a map, and add its text form."""
    free = cognitive_map.free_space or FreeSpace((), ())
    return msg.CognitiveMap(
        header=basic.header_to_msg(cognitive_map.frame_id, cognitive_map.stamp_ns),
        observed=basic.time_to_msg(cognitive_map.observed_at_ns),
        agent=cognitive_map.agent,
        epoch=cognitive_map.epoch,
        base_frame=cognitive_map.base_frame,
        ego=basic.pose_to_msg(cognitive_map.ego),
        ego_velocity=basic.vector_to_msg(cognitive_map.ego_velocity),
        footprint=[basic.point_to_msg((x, y, 0.0)) for x, y in cognitive_map.footprint],
        objects=[object_to_msg(thing) for thing in cognitive_map.objects],
        cameras=[_camera_to_msg(camera) for camera in cognitive_map.cameras],
        vocabulary=list(cognitive_map.vocabulary),
        free_space=msg.FreeSpace(
            free_m=list(map(float, free.free_m)), blocked=list(map(bool, free.blocked))
        ),
        shared_frame=cognitive_map.shared_frame,
        map_id=cognitive_map.map_id,
        localised=cognitive_map.shared_from_fixed is not None,
        shared_from_fixed=basic.pose_to_msg(cognitive_map.shared_from_fixed),
        text_map=text_map(cognitive_map),
        warnings=basic.notices_to_msg(cognitive_map.warnings),
    )


def map_from_msg(message: msg.CognitiveMap) -> CognitiveMap:
    """Return the map, or raise `InputError` if the message cannot be one."""
    free = FreeSpace(tuple(message.free_space.free_m), tuple(message.free_space.blocked))
    if len(free.free_m) != len(free.blocked):
        raise InputError("the map's free_m and blocked differ in length")
    stamp_ns = basic.time_from_msg(message.header.stamp)
    observed_ns = basic.optional_time_from_msg(message.observed)
    return CognitiveMap(
        stamp_ns=stamp_ns,
        observed_ns=None if observed_ns == stamp_ns else observed_ns,
        frame_id=message.header.frame_id,
        agent=message.agent,
        epoch=message.epoch,
        base_frame=message.base_frame,
        ego=basic.pose_from_msg(message.ego),
        ego_velocity=basic.vector_from_msg(message.ego_velocity),
        footprint=tuple((corner.x, corner.y) for corner in message.footprint),
        objects=tuple(map(object_from_msg, message.objects)),
        cameras=tuple(map(_camera_from_msg, message.cameras)),
        vocabulary=tuple(message.vocabulary),
        free_space=free if free.free_m else None,
        shared_frame=message.shared_frame,
        map_id=message.map_id,
        shared_from_fixed=(
            basic.pose_from_msg(message.shared_from_fixed) if message.localised else None
        ),
        warnings=basic.notices_from_msg(message.warnings),
    )


def object_to_msg(thing: MapObject) -> msg.MapObject:
    """Convert an object."""
    message, pose, turn = map(bare_message, (msg.MapObject, geometry.Pose, geometry.Quaternion))
    turn._x, turn._y, turn._z, turn._w = 0.0, 0.0, 0.0, 1.0
    pose._position, pose._orientation = _triple(geometry.Point, thing.position), turn
    message._id = thing.id
    message._label = thing.label
    message._colour = thing.colour
    message._score = float(thing.score)
    message._pose = pose
    message._covariance = np.array(thing.covariance or (math.nan,) * 9, float).reshape(9)
    message._size = _triple(geometry.Vector3, thing.size)
    message._clearance_m = basic.number_to_msg(thing.clearance_m)
    message._cues = list(thing.cues)
    message._velocity = _triple(geometry.Vector3, thing.velocity)
    message._velocity_stddev = basic.number_to_msg(thing.velocity_stddev)
    message._motion = thing.motion
    message._first_seen = basic.time_to_msg(thing.first_seen_ns)
    message._last_seen = basic.time_to_msg(thing.last_seen_ns)
    message._views = [_view_to_msg(view) for view in thing.views]
    return message


def _triple(kind: type, vector: Vector | None) -> object:
    message, (x, y, z) = bare_message(kind), vector or (math.nan,) * 3
    message._x, message._y, message._z = float(x), float(y), float(z)
    return message


def object_from_msg(message: msg.MapObject) -> MapObject:
    """Return the object, or raise `InputError` if it has no valid position."""
    covariance = tuple(map(float, message.covariance))
    return MapObject(
        id=message.id,
        label=message.label,
        colour=message.colour,
        score=message.score,
        position=basic.pose_from_msg(message.pose).position,
        covariance=covariance if all(map(math.isfinite, covariance)) else None,
        size=basic.vector_from_msg(message.size),
        clearance_m=basic.number_from_msg(message.clearance_m),
        cues=tuple(message.cues),
        velocity=basic.vector_from_msg(message.velocity),
        velocity_stddev=basic.number_from_msg(message.velocity_stddev),
        motion=message.motion or 'unknown',
        first_seen_ns=basic.optional_time_from_msg(message.first_seen),
        last_seen_ns=basic.optional_time_from_msg(message.last_seen),
        views=tuple(View(view.camera, as_box(view.box), view.predicted) for view in message.views),
    )


def _view_to_msg(view: View) -> msg.View:
    message = bare_message(msg.View)
    message._camera, message._predicted = view.camera, bool(view.predicted)
    message._box = np.array(view.box, float).reshape(4)
    return message


def _camera_to_msg(camera: MapCamera) -> msg.MapCamera:
    return msg.MapCamera(
        name=camera.name,
        state=camera.state,
        frame_id=camera.frame_id,
        has_pose=camera.pose is not None,
        pose=basic.pose_to_msg(camera.pose),
        horizontal_fov_rad=float(camera.horizontal_fov_rad),
        vertical_fov_rad=float(camera.vertical_fov_rad),
        width=int(camera.width),
        height=int(camera.height),
    )


def _camera_from_msg(message: msg.MapCamera) -> MapCamera:
    return MapCamera(
        name=message.name,
        state=message.state or 'ok',
        frame_id=message.frame_id,
        pose=basic.pose_from_msg(message.pose) if message.has_pose else None,
        horizontal_fov_rad=message.horizontal_fov_rad,
        vertical_fov_rad=message.vertical_fov_rad,
        width=message.width,
        height=message.height,
    )
