"""Records a simulated robot, pictures included, for longer than its disk limit allows.

`EGO3D_DAYS=7 python -m pytest -s test/memory/test_long_run.py` is the full run.
"""

import io
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ego3d_benchmarks.simulators.depot import START_NS, FleetDay
from ego3d_ros.core.records import WINDOW_NS, Episode, Note, Summary, Thumbnail
from ego3d_ros.core.settings.memory import MemorySettings, StoreSettings
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.samples import keyframe
from test.query.history.logs import ask

DAYS = float(os.environ.get('EGO3D_DAYS', '0.25'))
LIMITS = StoreSettings(max_disk_mb=1 + 4 * DAYS)
WAL_MB = 18
UPKEEP_NS = 60 * 10**9
HOUR_NS = 3600 * 10**9


@pytest.mark.slow
class NoisyScene:
    """Stands in for perception, with a picture whose thumbnail is about as large as a street's."""

    def __init__(self):
        noise = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)
        Image.fromarray(noise).resize((256, 144)).save(encoded := io.BytesIO(), 'JPEG')
        self._jpeg = encoded.getvalue()

    def keyframes(self, pinned, requests, deadline):
        return tuple(keyframe(camera=each.camera, jpeg=self._jpeg) for each in requests)


@pytest.mark.slow
@pytest.mark.files_only
def test_the_file_stays_under_its_limit_and_every_window_keeps_its_summary(store):
    day = FleetDay(robots=1, hours=24 * DAYS)
    recorder = Recorder(store, MemorySettings(), day.places, scene=NoisyScene())
    recorder.replaying = False
    recorder.note('robot_a', 'The spare key is in the top drawer.', START_NS)
    pruned, file_mb, wal_mb, resident_mb = 0, [], [], []
    for world in day.maps('robot_a'):
        recorder.add(world)
        if world.stamp_ns % UPKEEP_NS == 0:  # As a node does, though it looks more often.
            if store.used_bytes() > LIMITS.max_disk_mb * 1e6:
                pruned += prune(store, LIMITS, world.stamp_ns)
            consolidate(store, until_ns=world.stamp_ns - UPKEEP_NS)
            file_mb.append(store.location.stat().st_size / 1e6)
            wal_mb.append(Path(f'{store.location}-wal').stat().st_size / 1e6)
            resident_mb.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)
    recorder.flush()
    consolidate(store)

    assert pruned
    assert max(file_mb) <= LIMITS.max_disk_mb
    assert max(wal_mb) <= max(WAL_MB, LIMITS.max_disk_mb)
    windows = [summary.start_ns // WINDOW_NS for summary in store.records(Summary)]
    assert windows == list(range(START_NS // WINDOW_NS, world.stamp_ns // WINDOW_NS + 1))
    assert len(store.records(Note)) == 1
    detail = store.records(Episode)
    assert START_NS < detail[0].start_ns < detail[-1].end_ns == world.stamp_ns
    assert ask(store.location, 'When did robot_a first see a truck?').time_ns < detail[0].start_ns
    print(
        f'\n{DAYS:g} days under {LIMITS.max_disk_mb:g} MB: the file reached {max(file_mb):.1f} MB '
        f'and its WAL {max(wal_mb):.1f}; {pruned} records pruned; {len(windows)} summaries and '
        f'{(world.stamp_ns - detail[0].start_ns) / HOUR_NS:.0f} h of detail kept, with thumbnails '
        f'of {len(store.records(Thumbnail, limit=1)[0].jpeg)} B; peak resident memory '
        f'{resident_mb[len(resident_mb) // 3]:.0f} MB after a third, then {resident_mb[-1]:.0f}'
    )
