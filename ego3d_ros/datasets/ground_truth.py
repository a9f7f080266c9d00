"""What was really there: the annotations of a data set, or the actors of a generated scene."""

from dataclasses import dataclass

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.pose import Pose


@dataclass(frozen=True, kw_only=True)
class TrueObject:
    """One box in the fixed frame.

    Attributes:
        id: The same in every frame set.
        label: A plain word, such as `car`, `person` or `traffic cone`.
        pose: Its centre, with x along its length.
        size: Length, width and height in metres.
        mostly_hidden: Less than 40% of it can be seen.
    """

    id: str
    label: str
    pose: Pose
    size: Vector
    colour: str = ''
    velocity: Vector | None = None
    mostly_hidden: bool = False
