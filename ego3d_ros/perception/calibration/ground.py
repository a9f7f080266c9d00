"""Where the ground is under the robot."""

from dataclasses import dataclass
from typing import Literal

from ego3d_ros.core.pose import Pose

USUAL_SLOPE = 0.018
"""Roads slope and robots pitch, by about this much."""

GroundSource = Literal['parameter', 'tf', 'points', 'objects']


@dataclass(frozen=True, eq=False)
class Ground:
    """The ground at one moment.

    Attributes:
        fixed_from_ground: The base frame, lowered onto the ground and tilted with it.
        height_stddev_m: Of its height under the robot.
        slope_stddev: Of its rise over run from there on, unevenness included.
        source: What the height mostly rests on. With `objects` it is their usual sizes, so it
            is no second opinion on their ranges.
    """

    fixed_from_ground: Pose
    height_stddev_m: float = 0.0
    slope_stddev: float = USUAL_SLOPE
    source: GroundSource = 'parameter'
