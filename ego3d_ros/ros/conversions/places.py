"""Places as messages."""

from geometry_msgs.msg import Point

import ego3d_ros.msg as msg
from ego3d_ros.core.records import Place
from ego3d_ros.memory.places import goal_of
from ego3d_ros.ros.conversions.basic import pose_to_msg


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
