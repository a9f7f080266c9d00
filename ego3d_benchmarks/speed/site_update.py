"""The CPU time of remembering a map and updating a large site map with it."""

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ego3d_benchmarks.accuracy.ma_egoqa import Track
from ego3d_benchmarks.speed.timing import Figures
from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.stamps import NS_PER_S, to_ns
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.site.upkeep import update_site
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.memory import shared

_START_NS = 1_772_438_400 * NS_PER_S
_SPACING_M = 4.0
_SPEED_M_S = 1.5
_LABELS = ('pallet', 'bicycle', 'trash can', 'traffic cone')
_SURVEY_MAPS = 6
_ROUNDS, _EPISODES_A_ROUND = 3, 2


class _Grid:
    """Things in rows and columns, and a robot that sees the nearest of them all round."""

    def __init__(self, count: int, in_view: int) -> None:
        self.side = math.ceil(math.sqrt(count))
        self._in_view = in_view
        self._generator = np.random.default_rng(0)
        self._spots = _SPACING_M * np.column_stack(np.divmod(np.arange(count), self.side))

    def survey(self) -> Iterator[CognitiveMap]:
        """Yield maps that see each thing well once: a stop amid each block of 10 by 10."""
        blocks = self._spots // (10 * _SPACING_M)
        for number, block in enumerate(np.unique(blocks, axis=0)):
            things = np.flatnonzero((blocks == block).all(axis=1)).tolist()
            x, y = (10 * block + 4.5) * _SPACING_M
            for second in range(_SURVEY_MAPS):
                yield self._map(
                    _START_NS + (60 * number + second) * NS_PER_S, x, y, things, 'survey'
                )

    def drive(self, start_ns: int, steps: range, rate_hz: float) -> list[CognitiveMap]:
        """Return maps along the middle lane."""
        maps = []
        for step in steps:
            x = _SPACING_M * self.side / 4 + _SPEED_M_S * step / rate_hz
            y = _SPACING_M * (self.side // 2 + 0.5)
            things = np.argsort(np.hypot(*(self._spots - (x, y)).T))[: self._in_view].tolist()
            maps.append(self._map(start_ns + to_ns(step / rate_hz), x, y, things, str(start_ns)))
        return maps

    def _map(
        self, stamp_ns: int, x: float, y: float, things: list[int], epoch: str
    ) -> CognitiveMap:
        spots = self._spots[things] + self._generator.normal(0, 0.15, (len(things), 2))
        objects = tuple(
            MapObject(
                id=f'{epoch}-{thing}',
                label=_LABELS[thing % len(_LABELS)],
                score=0.5,
                position=(spot[0], spot[1], 0.5),
                colour='blue',
                covariance=(0.2, 0.0, 0.0, 0.0, 0.2, 0.0, 0.0, 0.0, 0.05),
                size=(1.0, 0.6, 1.0),
                motion='still',
                last_seen_ns=stamp_ns,
            )
            for thing, spot in zip(things, spots.tolist(), strict=True)
        )
        cameras = tuple(
            MapCamera(
                name=f'camera {n}',
                pose=Pose.from_yaw(n * math.pi / 2, (x, y, 1.5)) @ BODY_FROM_OPTICAL,
                horizontal_fov_rad=1.7,
                vertical_fov_rad=1.3,
            )
            for n in range(4)
        )
        world = CognitiveMap(
            stamp_ns=stamp_ns,
            frame_id='map',
            agent='robot',
            epoch=epoch,
            ego=Pose((x, y, 0.0)),
            objects=objects,
            cameras=cameras,
            vocabulary=_LABELS,
        )
        return shared(world, 'grid')


def measure_site_update(
    track: Track, *, objects: int = 10_000, in_view: int = 100, rate_hz: float = 10.0
) -> Figures:
    """Fill a site map, then drive through it three times, and update it after each episode."""
    grid, settings = _Grid(objects, in_view), MemorySettings()
    steps = round(settings.episode_s * rate_hz)
    recording_s, updating_s = [], []
    with tempfile.TemporaryDirectory() as folder, MemoryStore(Path(folder, 'site.db')) as store:
        recorder = Recorder(store, settings, Places({}))
        recorder.replaying = False
        for world in grid.survey():
            recorder.add(world)
        recorder.flush()
        update_site(store)
        before = len(SiteReader(store, is_patient=True).latest().objects())
        total = _ROUNDS * _EPISODES_A_ROUND
        for number in track(range(total), 'Episodes', total):
            day, episode = divmod(number, _EPISODES_A_ROUND)
            start_ns = _START_NS + (day + 1) * 86_400 * NS_PER_S
            maps = grid.drive(start_ns, range(episode * steps, (episode + 1) * steps), rate_hz)
            started_s = time.process_time()
            for world in maps:
                recorder.add(world)
            recorder.flush()
            recorded_s = time.process_time()
            update_site(store)
            recording_s.append(recorded_s - started_s)
            updating_s.append(time.process_time() - recorded_s)
        after = len(SiteReader(store, is_patient=True).latest().objects())
    recording_ms, updating_ms = (1000 * float(np.mean(each)) for each in (recording_s, updating_s))
    return {
        'site_objects_before': before,
        'site_objects_after': after,
        'in_view': in_view,
        'maps_a_second': rate_hz,
        'cpu_ms_a_map': _parts(recording_ms / steps, updating_ms / steps),
        'cpu_ms_an_episode': _parts(recording_ms, updating_ms),
    }


def _parts(recording_ms: float, updating_ms: float) -> Figures:
    return {'total': recording_ms + updating_ms, 'recording': recording_ms, 'site': updating_ms}
