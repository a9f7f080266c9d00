"""How well the rest of perception keeps a GPU busy, with a stand-in for the networks."""

import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ego3d_benchmarks.accuracy.true_boxes import TrueLook
from ego3d_benchmarks.speed.crowd import LENS, PERIOD_S, place, ring_of_cameras, true_detections
from ego3d_benchmarks.speed.footage import from_jpeg, to_jpeg
from ego3d_benchmarks.speed.throughput import time_overlap
from ego3d_benchmarks.speed.timing import Figures
from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.models.detectors.protocol import Look
from ego3d_ros.perception.perceiver import Perceiver

_DELAYS_MS = 14, 34
"""For six cameras on an H100: OWL-ViT B/32, and that with Depth Anything V2 Small."""
_OBJECTS = 60


class SleepingDetector:
    """No network: it leaves the processor idle as a GPU does, then gives prepared looks in turn."""

    threshold = 0.5

    def __init__(self, looks: Sequence[Look], delay_s: float) -> None:
        self._looks, self._delay_s = itertools.cycle(looks), delay_s

    def look(self, images: Sequence[Rgb]) -> list[Look]:
        """See `Detector`."""
        time.sleep(self._delay_s)
        return [next(self._looks) for _ in images]


def time_simulated_gpu(image: Rgb, sets: int) -> Figures:
    """Drive six cameras that show `image`, raw or as JPEG, through a crowd."""
    random = np.random.default_rng(0)
    crowd = [place(str(index), random) for index in range(_OBJECTS)]
    drive = [ring_of_cameras(index * PERIOD_S, image) for index in range(sets)]
    looks = [
        TrueLook(
            np.reshape([each.box for each in found], (-1, 4)) / ((LENS.width, LENS.height) * 2),
            tuple((each.label, each.confidence) for each in found),
        )
        for frame_set in drive
        for found in (true_detections(frame, crowd, random) for frame in frame_set.frames)
    ]
    settings = PerceptionSettings(tiling=False, compute_budget=1, environment='outdoor')

    def time_one(decode: Callable[[], Rgb], delay_ms: int) -> Figures:
        frame_sets = [
            replace(each, frames=tuple(replace(frame, decode=decode) for frame in each.frames))
            for each in drive
        ]
        detector = SleepingDetector(looks, delay_ms / 1000)
        return time_overlap(frame_sets, Perceiver(settings, detector=detector))

    decoders: dict[str, Callable[[], Rgb]] = {
        'raw': image.copy,
        'jpeg': partial(from_jpeg, to_jpeg(image)),
    }
    return {'networks': 'a stand-in that sleeps', 'objects': _OBJECTS} | {
        f'{encoding}_{delay_ms}_ms': time_one(decode, delay_ms)
        for encoding, decode in decoders.items()
        for delay_ms in _DELAYS_MS
    }
