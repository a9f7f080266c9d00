"""The parts of the benchmark, and the ratios that sum them up."""

import itertools
import logging
import os
import platform
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image

from ego3d_benchmarks.speed.crowd import LENS, map_crowd, ring_of_cameras
from ego3d_benchmarks.speed.first_token import time_first_tokens
from ego3d_benchmarks.speed.footage import Footage
from ego3d_benchmarks.speed.live import new_phrases, time_phrases, time_robot
from ego3d_benchmarks.speed.robot import Robot, robot_in_process
from ego3d_benchmarks.speed.simulated_gpu import time_simulated_gpu
from ego3d_benchmarks.speed.stock import StockDepth, StockDetector, StockPerception
from ego3d_benchmarks.speed.throughput import play_both, time_frame_rates, time_overlap
from ego3d_benchmarks.speed.timing import Figures, peak_memory_mb, seconds, spread
from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import DeadlineError, InputError, ModelError, UnavailableError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.demo.street import Street
from ego3d_ros.models.hardware import resolve_profile
from ego3d_ros.models.torch_runtime import choose_device
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.ranging.network_depth import DepthModel
from ego3d_ros.pipeline.perceiver import build_perceiver, model_names, takes_phrases

_log = logging.getLogger(__name__)

Progress = Callable[[Iterable[FrameSet], str, int | None], Iterator[FrameSet]]

_KEPT_SETS = 8
_CAMERA_HZ = 12
_QUICK = {'compute_budget': 0.5, 'open_budget': 0.15}


@dataclass(frozen=True, kw_only=True)
class Ros:
    """The parts that need ROS, which only `nodes` may import."""

    to_message: Callable[[CognitiveMap], object]
    robot: Callable[[Mapping[str, object], Footage, bool], AbstractContextManager[Robot]]
    transport: Callable[[Footage, bool, float], Figures]


@dataclass(frozen=True, kw_only=True)
class Effort:
    """How much to measure.

    Attributes:
        frames: The most frame sets of the recording.
        repeats: How often to run a slow baseline. Quick things are run ten times as often.
        window_s: The least time over which to count detections.
        transport_s: How long to send images for, in each encoding.
    """

    frames: int
    repeats: int
    window_s: float
    transport_s: float


class Benchmark:
    """Loads each model when a part first needs it."""

    def __init__(
        self,
        recording: Recording,
        values: Mapping[str, object],
        effort: Effort,
        *,
        ros: Ros | None,
        with_vlm: bool,
        progress: Progress,
    ) -> None:
        """Perception runs untiled, as the baseline does, under the `compute_budget` in `values`."""
        self._recording = recording
        self._given = PerceptionSettings.pick({**values, 'compute_budget': 1})
        self._values = {**values, 'tiling': False}
        self._settings = PerceptionSettings.pick(self._values)
        self._unbudgeted = self._settings.model_copy(update={'compute_budget': 1, 'depth_every': 1})
        self._effort = effort
        self._ros = ros
        self._with_vlm = with_vlm
        self._progress = progress
        self._profile = resolve_profile(self._settings.profile)
        self._device = choose_device(self._settings.device, self._profile)
        self._phrases = new_phrases()
        self._memory_mb: dict[str, float] = {}
        self._models: Mapping[str, str] = {}
        self._opening = list(itertools.islice(self._frame_sets(), _KEPT_SETS))
        if not self._opening:
            raise InputError(f'{recording.name} holds no frame set')
        self._sample = max(self._opening, key=lambda each: len(each.frames))

    def run(self, only: Collection[str] = ()) -> Figures:
        """Return the figures. A part that cannot be measured says why, and the rest carry on."""
        started_s = time.monotonic()
        measures = {
            'mapping': self._mapping,
            'simulated_gpu': self._simulated_gpu,
            'transport': self._transport,
            'frame_rate': self._frame_rate,
            'recording': self._play,
            'cuda': self._cuda,
            'new_phrase': self._new_phrase,
            'vlm': self._vlm,
            'live': self._live,
        }
        parts, not_measured = {}, {}
        for name, measure in measures.items():
            if only and name not in only:
                continue
            _log.info('Measuring: %s', name)
            try:
                parts[name] = measure()
            except (UnavailableError, DeadlineError, ModelError) as error:
                if name != 'vlm' and isinstance(error, ModelError) and not self._models:
                    raise  # Nothing is left to measure without a detector.
                _log.info('Not measured: %s', error)
                not_measured[name] = str(error)
        self._memory_mb['benchmark_with_its_baselines'] = peak_memory_mb()
        return {
            'speedup': _speedups(parts),
            **parts,
            'not_measured': not_measured,
            'peak_memory_mb': self._memory_mb,
            'source': self._recording.name,
            'profile': self._profile.name,
            'compute_budget': self._settings.compute_budget,
            'models': dict(self._models),
            'hardware': self._hardware(),
            'duration_s': time.monotonic() - started_s,
        }

    def _frame_sets(self) -> Iterator[FrameSet]:
        frame_sets = itertools.islice(self._recording.frame_sets(), self._effort.frames)
        return map(_rendered, frame_sets) if isinstance(self._recording, Street) else frame_sets

    @cached_property
    def _ours(self) -> Perceiver:
        perceiver = build_perceiver(self._settings)
        self._models = perceiver.models
        perceiver.process(self._sample)  # The first pass also allocates, and may build engines.
        self._memory_mb['perception_alone'] = peak_memory_mb()
        return perceiver

    @cached_property
    def _stock(self) -> StockPerception:
        names, threshold = self._ours.models, self._ours.threshold
        if not takes_phrases(detector := names.get('open_detector') or names.get('detector', '')):
            raise UnavailableError('the baseline needs an open-vocabulary detector')
        stock = StockPerception(
            StockDetector(detector, self._device, threshold),
            StockDepth(names['depth'], self._device) if 'depth' in names else None,
        )
        stock.find(replace(self._sample, frames=self._sample.frames[:1]), 'car')
        return stock

    @cached_property
    def _stock_question(self) -> Figures:
        """What the baseline's perception alone takes, to answer about one phrase."""
        stock, repeats = self._stock, range(self._effort.repeats)
        return spread([seconds(stock.find, self._sample, 'car') for _ in repeats])

    def _baseline(self) -> Perceiver:
        stock = self._stock
        depth = DepthModel(stock.depth) if stock.depth else None
        return Perceiver(self._unbudgeted, detector=stock.detector, depth_models=depth)

    @contextmanager
    def _skipping_nothing(self) -> Iterator[None]:
        self._ours.reconfigure(self._unbudgeted)
        try:
            yield
        finally:
            self._ours.reconfigure(self._settings)

    def _looking_at_sample(self) -> Perceiver:
        self._ours.reset()
        self._ours.process(self._sample)
        return self._ours

    def _some_phrases(self) -> list[str]:
        return list(itertools.islice(self._phrases, min(24, 5 * self._effort.repeats)))

    def _mapping(self) -> Figures:
        to_message = self._ros.to_message if self._ros else None
        repeats = self._effort.repeats
        few, many = map_crowd(100, 10 * repeats, to_message), map_crowd(1000, repeats, to_message)
        growth = many['total']['p50_ms'] / few['total']['p50_ms']
        return {'100_objects': few, '1000_objects': many, 'growth_for_10x_the_objects': growth}

    def _simulated_gpu(self) -> Figures:
        return time_simulated_gpu(self._full_size_image(), 20 * self._effort.repeats)

    def _full_size_image(self) -> Rgb:
        view = Image.fromarray(self._sample.frames[0].decode())
        return np.asarray(view.resize((LENS.width, LENS.height)))

    def _transport(self) -> Figures:
        if self._ros is None:
            raise UnavailableError('there is no ROS')
        image = self._full_size_image()
        footage = replace(Footage.of([ring_of_cameras(0.0, image)]), period_s=1 / _CAMERA_HZ)
        return {
            encoding: self._ros.transport(footage, encoding == 'raw', self._effort.transport_s)
            for encoding in ('raw', 'jpeg')
        }

    def _frame_rate(self) -> Figures:
        names = model_names(self._given)
        if 'open_detector' not in names:
            raise UnavailableError('there is only one detector')
        changes: dict[str, Mapping[str, object]] = {
            'default': {},
            'quick': _QUICK,
            'owl_alone': {'detector_model': names['open_detector']},
        }
        perceivers = {
            name: build_perceiver(self._given.model_copy(update=each))
            for name, each in changes.items()
        }
        self._models = perceivers['default'].models
        total = min(self._effort.frames, self._recording.count or self._effort.frames)
        frame_sets = self._progress(self._frame_sets(), self._recording.name, total)
        return time_frame_rates(frame_sets, perceivers, self._recording) | {'quick_is': _QUICK}

    def _play(self) -> Figures:
        ours, baseline = self._ours, self._baseline()
        total = min(self._effort.frames, self._recording.count or self._effort.frames)
        frame_sets = self._progress(self._frame_sets(), self._recording.name, total)
        return play_both(frame_sets, ours, baseline, self._recording)

    def _cuda(self) -> Figures:
        if self._device == 'cpu':
            raise UnavailableError('the networks run on the CPU')
        # With nothing skipped, the ratio of the times is that of images a second.
        with self._skipping_nothing():
            figures = play_both(self._frame_sets(), self._ours, self._baseline())
            return figures | {'overlap': time_overlap(list(self._frame_sets()), self._ours)}

    def _new_phrase(self) -> Figures:
        ours = time_phrases(self._looking_at_sample(), self._some_phrases())
        return {'ours': ours, 'baseline': self._stock_question}

    def _vlm(self) -> Figures:
        if not self._with_vlm:
            raise UnavailableError('the VLM was left out')
        scene, repeats = self._looking_at_sample(), self._effort.repeats
        try:
            with self._skipping_nothing():  # Or a later map could hold the very same images.
                return time_first_tokens(self._values, scene, self._sample, self._device, repeats)
        except ModelError:
            self._with_vlm = False
            raise

    def _live(self) -> Figures:
        baseline, footage = self._stock_question, Footage.of(self._opening)
        if self._ros:
            running = self._ros.robot(self._values, footage, self._with_vlm)
        else:
            running = robot_in_process(self._values, footage, self._ours, with_vlm=self._with_vlm)
        with running as robot:
            questions = 20 * self._effort.repeats
            figures = time_robot(robot, self._some_phrases(), questions, self._effort.window_s)
        self._memory_mb |= figures.pop('peak_memory_mb')
        figures['images_offered_per_s'] = len(footage.cameras) / footage.period_s
        return figures | {'baseline': baseline}

    def _hardware(self) -> Figures:
        on_gpu = self._device != 'cpu'
        return {
            'machine': platform.machine(),
            'cores': os.cpu_count(),
            'torch_threads': torch.get_num_threads(),
            'device': torch.cuda.get_device_name(self._device) if on_gpu else 'cpu',
        }


def _rendered(frame_set: FrameSet) -> FrameSet:
    """Draw the generated images now, since that is no part of perception."""
    frames = tuple(replace(frame, decode=frame.decode().copy) for frame in frame_set.frames)
    return replace(frame_set, frames=frames)


def _speedups(parts: Mapping[str, Any]) -> dict[str, float | None]:
    def of_medians(part: str, ours: str, theirs: str = 'baseline') -> float | None:
        figures = parts.get(part)
        return figures and figures[theirs]['p50_ms'] / figures[ours]['p50_ms']

    def of_rates(name: str) -> float | None:
        rates = parts.get('frame_rate')
        return rates and rates[name]['sets_per_s'] / rates['owl_alone']['sets_per_s']

    return {
        'frame_rate': of_rates('default'),
        'quick_frame_rate': of_rates('quick'),
        'answer': of_medians('live', 'answer'),
        'new_phrase': of_medians('new_phrase', 'ours'),
        'recording': parts.get('recording', {}).get('speedup'),
        'first_token': of_medians('vlm', 'first_token'),
        'every_view': of_medians(
            'vlm', 'first_token_with_no_direction_named', 'baseline_with_no_direction_named'
        ),
        'follow_up': of_medians('vlm', 'follow_up'),
        'cuda': parts.get('cuda', {}).get('speedup'),
    }
