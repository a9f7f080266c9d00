"""Tells a recording that is played again from what is new."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ego3d_ros.core.records import Activity, Episode, Sighting, Waypoint
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.memory.intervals import track_of
from ego3d_ros.memory.moments import Moment
from ego3d_ros.memory.reader import MemoryReader

_ECHO_NS = NS_PER_S
# Two passes over one recording agree on the robot's path, and only roughly on what it saw.
_SAME_POSE_M, _SAME_POSE_RAD = 0.3, 0.2
_SAME_OBJECT_M, _SAME_OBJECT_NS = 2.0, 5 * NS_PER_S


def is_echo(reader: MemoryReader, activity: Activity) -> bool:
    """Whether an earlier pass of the recording gave this activity, at nearly the same time."""
    middle_ns = (activity.start_ns + activity.end_ns) // 2
    slack_ns = _ECHO_NS if activity.start_ns == activity.end_ns else 0
    earlier = reader.records(
        Activity,
        agents=[activity.agent],
        labels=[activity.label],
        start_ns=middle_ns - slack_ns,
        end_ns=middle_ns + slack_ns,
    )
    return any((old.source, old.value) == (activity.source, activity.value) for old in earlier)


def is_repeat(reader: MemoryReader, moment: Moment, episodes: Iterable[Episode]) -> bool:
    """Whether one of the episodes that span a moment has the robot there, seeing what it sees."""
    for episode in episodes:
        *position, yaw_rad = _at(episode.path, to_seconds(moment.stamp_ns - episode.start_ns))
        turned_rad = abs(math.remainder(yaw_rad - moment.yaw_rad, math.tau))
        if math.dist(position, moment.position) > _SAME_POSE_M or turned_rad > _SAME_POSE_RAD:
            continue
        around = reader.records(
            Sighting,
            agents=[episode.agent],
            start_ns=moment.stamp_ns - _SAME_OBJECT_NS,
            end_ns=moment.stamp_ns + _SAME_OBJECT_NS,
        )
        known = [
            (old.label, _at(track_of(old), to_seconds(moment.stamp_ns - old.start_ns))[:3])
            for old in around
            if old.position
        ]
        if all(
            any(
                label == seen.object.label and math.dist(point, seen.position) <= _SAME_OBJECT_M
                for label, point in known
            )
            for seen in moment.seen
        ):
            return True
    return False


def _at(path: Sequence[Waypoint], time_s: float) -> list[float]:
    times_s, *columns = np.array(path or [(0.0,) * 5]).T
    return [float(np.interp(time_s, times_s, column)) for column in columns]
