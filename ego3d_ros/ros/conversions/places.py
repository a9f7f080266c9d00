"""Places as messages."""

from dataclasses import dataclass

from geometry_msgs.msg import Point

import ego3d_ros.msg as msg
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Place
from ego3d_ros.memory.places import goal_of
from ego3d_ros.ros.conversions.basic import pose_from_msg, pose_to_msg


@dataclass(frozen=True, kw_only=True)
class NamedPlace:
    """A place, as a client is told of it.

    Attributes:
        map_id: Its site. If empty, one that is not `from_file` holds only until a restart.
        outline: Its x, y corners in `frame_id`.
        goal: Where a robot goes to be there.
        agent: The robot that named it; empty for the base.
        from_file: It comes from that robot's `places_file`.
    """

    name: str
    frame_id: str
    map_id: str
    outline: tuple[tuple[float, float], ...]
    goal: Pose
    agent: str
    from_file: bool


def place_from_msg(message: msg.Place) -> NamedPlace:
    """Convert a place for a client."""
    return NamedPlace(
        name=message.name,
        frame_id=message.frame_id,
        map_id=message.map_id,
        outline=tuple((point.x, point.y) for point in message.outline),
        goal=pose_from_msg(message.goal),
        agent=message.agent,
        from_file=message.from_file,
    )


def place_to_msg(record: Place) -> msg.Place:
    """Convert a place that holds."""
    return msg.Place(
        name=record.place,
        frame_id=record.space.frame_id,
        map_id=record.space.map_id,
        outline=[Point(x=x, y=y) for x, y in record.outline],
        goal=pose_to_msg(goal_of(record)),
        agent=record.named_by,
        from_file=record.from_file,
    )
