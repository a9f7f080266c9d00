"""Scores ranging and tracking alone, by handing perception the true 2D boxes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ego3d_ros.core.arrays import Floats, Rgb
from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.models.detectors.protocol import Look, Proposals


@dataclass(frozen=True, eq=False)
class TrueLook:
    """A `Look` that is told each box, as fractions of the image, and its label and score."""

    boxes: Floats
    labels: tuple[tuple[str, float], ...]

    def match(self, phrases: Sequence[str]) -> Proposals:
        """See `Look`."""
        scores = [
            [score * phrase.endswith(label) for phrase in phrases] for label, score in self.labels
        ]
        return Proposals(self.boxes, np.reshape(scores, (len(self.boxes), len(phrases))))


class TrueBoxDetector:
    """A `Detector` that is told what is there. It needs upright cameras, and tiling off."""

    threshold = 0.5

    def __init__(self) -> None:
        self._looks: dict[int, Look] = {}

    def expect(self, frame_set: FrameSet, boxes: Iterable[tuple[str, float, View]]) -> FrameSet:
        """Return the frame set to process, in which these labels, scores and views are found."""
        listed = list(boxes)
        self._looks = {}
        frames = []
        for frame in frame_set.frames:
            here = [each for each in listed if each[2].camera == frame.camera]
            pixels = np.reshape([view.box for _, _, view in here], (-1, 4))
            size = [frame.intrinsics.width, frame.intrinsics.height] * 2
            look = TrueLook(pixels / size, tuple(each[:2] for each in here))
            frames.append(
                replace(frame, decode=partial(self._decode, frame, look), decode_reduced=None)
            )
        return replace(frame_set, frames=tuple(frames))

    def look(self, images: Sequence[Rgb]) -> list[Look]:
        """See `Detector`."""
        return [self._looks[image.ctypes.data] for image in images]

    def _decode(self, frame: CameraFrame, look: Look) -> Rgb:
        """A detector is given only pixels, so know them again by where they are in memory."""
        image = frame.decode()
        self._looks[image.ctypes.data] = look
        return image
