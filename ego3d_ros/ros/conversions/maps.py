"""The cognitive map as a message."""

import math

import ego3d_ros.msg as msg
from ego3d_ros.core.arrays import as_box
from ego3d_ros.core.cognitive_map import CognitiveMap, FreeSpace, MapCamera, MapObject, View
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.text_map import text_map
from ego3d_ros.ros.conversions import basic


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
    message = msg.MapObject(
        id=thing.id,
        label=thing.label,
        colour=thing.colour,
        score=float(thing.score),
        covariance=list(map(float, thing.covariance or (math.nan,) * 9)),
        clearance_m=basic.number_to_msg(thing.clearance_m),
        cues=list(thing.cues),
        velocity_stddev=basic.number_to_msg(thing.velocity_stddev),
        motion=thing.motion,
        first_seen=basic.time_to_msg(thing.first_seen_ns),
        last_seen=basic.time_to_msg(thing.last_seen_ns),
        views=[_view_to_msg(view) for view in thing.views],
    )
    # rosidl builds every default part whatever it is given, so filling those in halves the work.
    for part, vector in (
        (message.pose.position, thing.position),
        (message.size, thing.size),
        (message.velocity, thing.velocity),
    ):
        part.x, part.y, part.z = map(float, vector or (math.nan,) * 3)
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
    box = list(map(float, view.box))
    return msg.View(camera=view.camera, box=box, predicted=bool(view.predicted))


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
