"""A generated street, driven by robots with six cameras each. It needs no download."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.stamps import NS_PER_S, to_ns, to_seconds
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.demo.simulator.raster import Lens
from ego3d_ros.demo.simulator.stage import Path, Snapshot
from ego3d_ros.demo.simulator.town import CHANGE_S, build_town
from ego3d_ros.sensors.camera_info import assumed_intrinsics

START_NS = 1_748_854_800 * NS_PER_S
"""When generated recordings start by default: 2 June 2025, 09:00 UTC."""
SECOND_PATROL_S = 2 * CHANGE_S
"""A robot that sets out this much later finds the truck gone, and a green car that is new."""


@dataclass(frozen=True)
class _Route:
    path: Path
    delay_s: float


_ROUTES = {
    'robot_a': _Route(Path((0, -1.75), 0, speed_m_s=3.5, length_m=85), delay_s=0),
    'robot_b': _Route(Path((22.25, 25), -90, speed_m_s=4.5, length_m=75), delay_s=60),
}
ROUTES = tuple(_ROUTES)

_PLACES = {
    'road works': ((3, 13), (-6.2, 0)),
    'crossroads': ((14, 34), (-6.2, 6.2)),
    'loading bay': ((24, 36), (-20, -6.5)),
    'bus depot': ((-4, 24), (19, 31)),
}
_YAWS_DEG = {
    'front': 0, 'front_left': 60, 'front_right': -60,
    'back': 180, 'back_left': 120, 'back_right': -120,
}  # fmt: skip
# As wide as a detector's input, and nearly square, so that resizing loses and distorts little.
_CAMERA = assumed_intrinsics(70, (768, 576))
_BASE_FROM_MOUNT = Pose((0.3, 0.0, 1.6)) @ BODY_FROM_OPTICAL


class Street:
    """One robot's drive. Streets with the same seed and start share a world, and its `map` frame.

    `robot_a` follows the main street past the road works. A minute later `robot_b` comes down the
    side street from the bus depot. In 12 frame sets both reach the crossroads and see the red
    truck; only `robot_a` sees the yellow car, and only `robot_b` the bus.

    Args:
        seed: Varies the buildings, trees and clothes, and exactly where things stand.
        frames: How many frame sets. The robot stops at the end of its route.
        route: One of `ROUTES`.
        start_ns: When the world starts, and `robot_a` with it.
        period_s: The time between frame sets.
        later_s: How long after its usual time the robot sets out.

    Attributes:
        places: The outline of each named place, as x, y corners.
    """

    def __init__(
        self,
        seed: int = 0,
        frames: int = 12,
        route: str = 'robot_a',
        *,
        start_ns: int = START_NS,
        period_s: float = 0.5,
        later_s: float = 0.0,
    ) -> None:
        if route not in _ROUTES:
            raise InputError(f"unknown route '{route}': use {' or '.join(ROUTES)}")
        if frames < 1 or not period_s > 0:
            raise InputError('a street needs at least one frame set, and a period above zero')
        self.name = (
            f'street ({route}, {later_s / 3600:g} h later)' if later_s else f'street ({route})'
        )
        self.agent = route
        self.count = frames
        self.places: dict[str, tuple[tuple[float, float], ...]] = {
            name: ((west, south), (east, south), (east, north), (west, north))
            for name, ((west, east), (south, north)) in _PLACES.items()
        }
        self._stage = build_town(seed)
        self._route = _ROUTES[route]
        self._start_ns = start_ns
        self._period_s = period_s
        self._delay_s = self._route.delay_s + later_s

    def frame_sets(self) -> Iterator[FrameSet]:
        """Yield the frame sets. An image is rendered each time that it is decoded."""
        for index in range(self.count):
            driven_s = index * self._period_s
            stamp_ns = self._start_ns + to_ns(self._delay_s + driven_s)
            map_from_base = self._route.path.pose(driven_s)
            moment = self._moment(stamp_ns)
            frames = []
            for name, yaw_deg in _YAWS_DEG.items():
                pose = map_from_base @ Pose.from_yaw(math.radians(yaw_deg)) @ _BASE_FROM_MOUNT
                frames.append(
                    CameraFrame(
                        camera=name,
                        frame_id=f'{name}_optical',
                        stamp_ns=stamp_ns,
                        intrinsics=_CAMERA,
                        fixed_from_camera=pose,
                        decode=partial(moment.image, Lens(_CAMERA, pose)),
                    )
                )
            yield FrameSet(
                stamp_ns=stamp_ns,
                frame_id='map',
                base_frame='base_link',
                fixed_from_base=map_from_base,
                frames=tuple(frames),
            )

    def truth(self, frame_set: FrameSet) -> tuple[TrueObject, ...]:
        """Return every actor in the world. A person's colour is that of their shirt."""
        moment = self._moment(frame_set.stamp_ns)
        lenses = [Lens(frame.intrinsics, frame.fixed_from_camera) for frame in frame_set.frames]
        return moment.truth(moment.visible_shares(lenses))

    def _moment(self, stamp_ns: int) -> Snapshot:
        return Snapshot(self._stage, to_seconds(stamp_ns - self._start_ns))
