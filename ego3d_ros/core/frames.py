"""What the sensors saw at one moment, with every pose already resolved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ego3d_ros.core.arrays import Depth, Floats, Rgb
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.pose import Pose

DistortionModel = Literal['plumb_bob', 'rational_polynomial', 'equidistant']


@dataclass(frozen=True, kw_only=True)
class Intrinsics:
    """A camera model, in pixels of the image as it was delivered."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    model: DistortionModel = 'plumb_bob'
    distortion: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class ReportedBoxes:
    """What a detector of the user's found in one image.

    Attributes:
        boxes: N x 4: left, top, right and bottom, in pixels of the image as it was delivered.
        scores: For each box, the score from 0 to 1 of each label that it may have; at least one.
    """

    boxes: Floats
    scores: tuple[Mapping[str, float], ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class CameraFrame:
    """One image, with the pose of its optical frame at its own stamp.

    `decode` does the work on every call, so that an image nobody uses costs nothing. It raises
    `InputError` for a damaged image, and otherwise returns one of the size in `intrinsics`.
    `decode_reduced` is there if the format can be decoded 2, 4 or 8 times smaller for less.
    `reported` is there if a detector of the user's has looked at this image, even in vain.
    """

    camera: str
    frame_id: str
    stamp_ns: int
    intrinsics: Intrinsics
    fixed_from_camera: Pose
    decode: Callable[[], Rgb]
    decode_reduced: Callable[[int], Rgb] | None = None
    reported: ReportedBoxes | None = None

    def image(self, shortest_px: int) -> Rgb:
        """Decode at the cheapest size whose shorter side has this many pixels, if any has."""
        spare = min(self.intrinsics.width, self.intrinsics.height) / shortest_px
        factor = max((each for each in (2, 4, 8) if each <= spare), default=1)
        return self.decode_reduced(factor) if self.decode_reduced and factor > 1 else self.decode()


@dataclass(frozen=True, kw_only=True, eq=False)
class DepthFrame:
    """One depth image. It has its own model and pose, so it need not be registered."""

    stamp_ns: int
    intrinsics: Intrinsics
    fixed_from_camera: Pose
    decode: Callable[[], Depth]
    topic: str = ''


@dataclass(frozen=True, kw_only=True, eq=False)
class LidarScan:
    """One sweep. `decode` returns N x 3 finite points in the sensor's frame."""

    stamp_ns: int
    fixed_from_sensor: Pose
    decode: Callable[[], Floats]
    topic: str = ''


@dataclass(frozen=True)
class Jump:
    """A localiser's correction. `after_from_before` takes old positions to where they now are."""

    stamp_ns: int
    after_from_before: Pose


@dataclass(frozen=True, kw_only=True, eq=False)
class FrameSet:
    """The images of one moment.

    Attributes:
        frame_id: The fixed frame. It equals `base_frame` on a rig with no odometry.
        fixed_from_base: The robot's pose at `stamp_ns`.
        shifts: By the stamp of each reading, the base frame then, in the base frame at `stamp_ns`.
        missing: Why each of the rig's other cameras has no image here, by camera name.
        notices: What else is wrong with the input.
        rewinds: How often the input's stamps have gone back. A reader that skips sets may
            see no sign of it in those that it gets.
        ground_hint_z_m: The ground's height in the base frame, if a footprint frame in TF says.
        jumps: The fixed frame's last few, oldest first, for a reader that skips sets too.
    """

    stamp_ns: int
    frame_id: str
    base_frame: str
    fixed_from_base: Pose
    frames: tuple[CameraFrame, ...]
    depths: tuple[DepthFrame, ...] = ()
    scans: tuple[LidarScan, ...] = ()
    shifts: Mapping[int, Pose] = field(default_factory=dict)
    missing: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    rewinds: int = 0
    ground_hint_z_m: float | None = None
    jumps: tuple[Jump, ...] = ()

    def correction_since(self, stamp_ns: int) -> Pose:
        """Return what takes a position of that moment to where the fixed frame now has it."""
        correction = Pose()
        for jump in (each for each in self.jumps if each.stamp_ns > stamp_ns):
            correction = jump.after_from_before @ correction
        return correction
