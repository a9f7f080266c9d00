"""Chooses the frame sets that a report's time slider stops at."""

import math
from collections.abc import Iterable, Sequence

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.viz.moment import Moment, draw_cameras

REPORT_VIEW_PX = 640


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
    return draw_cameras(frame_set, world, REPORT_VIEW_PX).with_map(world, route)
