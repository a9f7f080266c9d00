"""Turns where something was last seen into a place to drive to."""

import math
from dataclasses import replace

import numpy as np

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.units import spoken

_NO_SIZE = Notice(
    NoticeCode.ASSUMED, "Its size is not known, so the gap is to the object's centre."
)


def remembered_goal(last_seen: Answer, size: Vector | None, around: Surroundings) -> Answer:
    """Return the memory's answer with a goal in the map's frame, or `no_data` with no pose."""
    world, spot = around.world, last_seen.pose
    if spot and spot.frame_id == world.frame_id:
        position = spot.pose.translation
    elif spot and spot.frame_id == world.shared_frame and world.shared_from_fixed:
        position = world.shared_from_fixed.inverse.apply(spot.pose.position)
    else:
        text = f"{last_seen.text} There is no position of it that holds in the robot's frame now."
        return replace(last_seen, status='no_data', text=text, pose=None, value=None, unit='')
    flat = around.fixed_from_asker.inverse.apply(position) * (1.0, 1.0, 0.0)
    range_m = float(np.linalg.norm(flat))
    half_diagonal_m = math.hypot(*size[:2]) / 2 if size else 0.0
    way_m = max(
        range_m - half_diagonal_m - around.nose_m(np.eye(3)[0]) - around.settings.standoff_m, 0.0
    )
    return replace(
        last_seen,
        text=f'{last_seen.text} The goal is {spoken(way_m, "m")} towards it. No route was checked.',
        value=way_m,
        stddev=None,
        unit='m',
        pose=around.pose_at(flat * way_m / (range_m or 1.0), flat),
        warnings=last_seen.warnings if size else (*last_seen.warnings, _NO_SIZE),
    )
