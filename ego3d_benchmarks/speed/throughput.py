"""What perceiving a recording costs, beside the baseline."""

import statistics
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from ego3d_benchmarks.accuracy.map_scores import score_maps
from ego3d_benchmarks.speed.timing import Figures, seconds, spread
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.stages import STAGES, finish, overlap
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.datasets.recording import AnnotatedRecording, Recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.truth_matching import CLASSES, ScoredFrame, match_map


def images_detected(world: CognitiveMap) -> int:
    """Return how many images the detector looked at for a map."""
    return sum(camera.state == 'ok' for camera in world.cameras)


class _Player:
    def __init__(self, perceiver: Perceiver) -> None:
        perceiver.reset()
        self.scored: list[ScoredFrame] = []
        self._perceiver = perceiver
        self._stages_s: defaultdict[str, list[float]] = defaultdict(list)
        self.wall_s: list[float] = []
        self._cpu_s = 0.0
        self._images = 0

    def process(self, frame_set: FrameSet) -> CognitiveMap:
        started_s, cpu_s = time.perf_counter(), time.process_time()
        world = self._perceiver.process(frame_set)
        self.wall_s.append(time.perf_counter() - started_s)
        self._cpu_s += time.process_time() - cpu_s
        self._images += images_detected(world)
        for stage, duration_s in self._perceiver.durations_s.items():
            self._stages_s[stage].append(duration_s)
        return world

    def figures(self) -> Figures:
        scores = score_maps(self.scored)
        return {
            'compute_s': sum(self.wall_s),
            'cpu_s': self._cpu_s,
            'images': self._images,
            'images_per_s': self._images / sum(self.wall_s),
            'recall': scores['recall'],
            'precision': scores['precision'],
            'frame_set': spread(self.wall_s),
        }

    def stages(self) -> Figures:
        return {stage: spread(durations_s) for stage, durations_s in self._stages_s.items()}


def time_overlap(frame_sets: Sequence[FrameSet], perceiver: Perceiver) -> Figures:
    """Time the sets in turn, and then overlapped, against what the networks alone allow."""
    perceiver.reset()
    rows, networks_s = [], 0.0
    for job in map(perceiver.in_stages, frame_sets):
        rows.append((seconds(next, job), seconds(next, job), seconds(finish, job)))
        networks_s += perceiver.networks_s
    stages_s = dict(zip(STAGES, zip(*rows, strict=True), strict=True))
    perceiver.reset()
    started_s = time.perf_counter()
    images = sum(map(images_detected, overlap(map(perceiver.in_stages, frame_sets))))
    overlapped_s = time.perf_counter() - started_s
    return {
        'share_of_bare_networks': networks_s / overlapped_s,
        'images_per_s': {
            'bare_networks': images / networks_s,
            'overlapped': images / overlapped_s,
            'in_turn': images / sum(map(sum, rows)),
        },
        'stages': {stage: spread(each) for stage, each in stages_s.items()},
    }


def _play(
    frame_sets: Iterable[FrameSet], players: Collection[_Player], recording: Recording | None
) -> list[int]:
    """Give each frame set to all in turn, so that a machine that slows down slows all."""
    stamps_ns = []
    for frame_set in frame_sets:
        stamps_ns.append(frame_set.stamp_ns)
        maps = [player.process(frame_set) for player in players]
        if isinstance(recording, AnnotatedRecording):
            truth = recording.truth(frame_set)
            for player, world in zip(players, maps, strict=True):
                player.scored.append(match_map(frame_set, world, truth, CLASSES))
    return stamps_ns


def time_frame_rates(
    frame_sets: Iterable[FrameSet], perceivers: Mapping[str, Perceiver], recording: Recording
) -> Figures:
    """Return each one's frame sets a second, but for the first, which is searched whole."""
    players = {name: _Player(each) for name, each in perceivers.items()}
    if len(_play(frame_sets, players.values(), recording)) < 2:
        raise UnavailableError('a rate needs two frame sets')
    return {
        name: {'sets_per_s': 1 / statistics.fmean(each.wall_s[1:]), **each.figures()}
        for name, each in players.items()
    }


def play_both(
    frame_sets: Iterable[FrameSet],
    ours: Perceiver,
    baseline: Perceiver,
    recording: Recording | None = None,
) -> Figures:
    """Return the cost of both. With a recording that has truth, the maps are also scored."""
    product, stock = players = _Player(ours), _Player(baseline)
    stamps_ns = _play(frame_sets, players, recording)
    mine, theirs = product.figures(), stock.figures()
    count = len(stamps_ns)
    recorded_s = to_seconds(stamps_ns[-1] - stamps_ns[0]) * count / max(1, count - 1)
    return {
        'speedup': theirs['compute_s'] / mine['compute_s'],
        'frame_sets': count,
        'recall_lost': None if mine['recall'] is None else theirs['recall'] - mine['recall'],
        'compute_s_per_recorded_s': mine['compute_s'] / recorded_s if recorded_s > 0 else None,
        'ours': mine,
        'baseline': theirs,
        'stages': product.stages(),
    }
