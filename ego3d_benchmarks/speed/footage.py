"""A few frame sets, held as JPEGs, that can be played for ever as if they came from cameras."""

import itertools
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from pydantic import Base64Bytes, TypeAdapter

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.frames import CameraFrame, FrameSet, Intrinsics
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import to_seconds

_PERIOD_OF_A_STILL_S = 0.5


@dataclass(frozen=True)
class Camera:
    """One camera of the rig, with its image at each of the robot's poses."""

    intrinsics: Intrinsics
    base_from_camera: Pose
    jpegs: tuple[Base64Bytes, ...]


@dataclass(frozen=True)
class Footage:
    """Played forwards and backwards in turn, so that the robot never jumps."""

    period_s: float
    poses: tuple[Pose, ...]
    cameras: dict[str, Camera]

    @classmethod
    def of(cls, frame_sets: Sequence[FrameSet]) -> 'Footage':
        """Keep the frame sets that have the most cameras, at the recording's own rate."""
        best = max(frame_sets, key=lambda each: len(each.frames))
        names = [frame.camera for frame in best.frames]
        whole = [each for each in frame_sets if [frame.camera for frame in each.frames] == names]
        cameras = {
            f'camera_{index}': Camera(
                frame.intrinsics,
                best.fixed_from_base.inverse @ frame.fixed_from_camera,
                tuple(to_jpeg(each.frames[index].decode()) for each in whole),
            )
            for index, frame in enumerate(best.frames)
        }
        gaps_s = [to_seconds(b.stamp_ns - a.stamp_ns) for a, b in itertools.pairwise(frame_sets)]
        period_s = statistics.median([gap for gap in gaps_s if gap > 0] or [_PERIOD_OF_A_STILL_S])
        return cls(period_s, tuple(each.fixed_from_base for each in whole), cameras)

    @classmethod
    def from_json(cls, text: bytes) -> 'Footage':
        """Read what `to_json` wrote."""
        return TypeAdapter(cls).validate_json(text)

    def to_json(self) -> bytes:
        """Return the footage in a form for another process."""
        return TypeAdapter(Footage).dump_json(self)

    def ticks(self) -> Iterator[int]:
        """Yield the index of each frame set when it is due. Lost time is not made up."""
        count = len(self.poses)
        order = [*range(count), *range(count - 2, 0, -1)]
        due_s = time.monotonic()
        for index in itertools.cycle(order):
            time.sleep(max(0.0, due_s - time.monotonic()))
            yield index
            due_s = max(due_s + self.period_s, time.monotonic() - self.period_s / 2)

    def frame_set(self, index: int, stamp_ns: int) -> FrameSet:
        """Return one frame set, with a new stamp."""
        ego = self.poses[index]
        frames = tuple(
            CameraFrame(
                camera=name,
                frame_id=name,
                stamp_ns=stamp_ns,
                intrinsics=camera.intrinsics,
                fixed_from_camera=ego @ camera.base_from_camera,
                decode=partial(from_jpeg, camera.jpegs[index]),
            )
            for name, camera in self.cameras.items()
        )
        return FrameSet(
            stamp_ns=stamp_ns,
            frame_id='odom',
            base_frame='base_link',
            fixed_from_base=ego,
            frames=frames,
        )


def to_jpeg(image: Rgb) -> bytes:
    """Compress an image as a camera driver would."""
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode('.jpg', bgr, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()


def from_jpeg(jpeg: bytes) -> Rgb:
    """Return the image."""
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert bgr is not None
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
