"""Times `ego3d map` over some bags, with one job and with several."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rosbags.rosbag2 import Writer

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Record
from ego3d_ros.core.site import SiteObject
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.datasets.bag import Bag, typestore
from ego3d_ros.datasets.nuscenes import FIXED_FRAME
from ego3d_ros.datasets.nuscenes_to_bag import convert_nuscenes
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.store.reader import MemoryReader

_ONE_SITE = (f'--param=shared_frame:={FIXED_FRAME}', '--param=map_id:=scene')
_ONE_THREAD = dict.fromkeys(
    ('OMP_NUM_THREADS', 'MKL_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'OPENCV_FOR_THREADS_NUM'), '1'
)


def evaluate(
    root: Path, scene: str | None, flags: Sequence[str], *, bags: int, jobs: int
) -> dict[str, object]:
    """Return the wall time of the whole command, start and loading of models included.

    A first run on one frame set is not timed. It builds the graphs that a machine keeps.
    """
    with tempfile.TemporaryDirectory(prefix='ego3d-batch-') as name:
        folder = Path(name)
        convert_nuscenes(root, folder / 'scene', scene=scene)
        parts = cut(Bag(folder / 'scene'), folder / 'bags', bags)
        _times_s(parts[0], folder / 'warm.db', 1, [*flags, '--frames', '1'])
        one, many = folder / 'one.db', folder / 'many.db'
        one_s, one_cpu_s = _times_s(folder / 'bags', one, 1, flags)
        many_s, many_cpu_s = _times_s(folder / 'bags', many, jobs, flags)
        records, objects = held = _contents(one)
        return {
            'bags': bags,
            'jobs': jobs,
            'cores': os.cpu_count(),
            'one_job_s': one_s,
            'many_jobs_s': many_s,
            'speed_up': one_s / many_s,
            'one_job_cpu_s': one_cpu_s,
            'many_jobs_cpu_s': many_cpu_s,
            'records': len(records),
            'site_objects_with_unconfirmed': len(objects),
            'same_memory': held == _contents(many),
        }


def cut(whole: Bag, folder: Path, count: int) -> list[Path]:
    """Write a bag as several, each with as many of its frame sets, and with what is sent once."""
    camera = min(topic for topic in whole.topics if topic.endswith('/compressed'))
    shots_ns = [raw.time_ns for raw in whole.messages([camera])]
    if len(shots_ns) < max(count, 2):
        raise InputError(f'the scene has {len(shots_ns)} frame sets, too few for {count} bags')
    each, half_ns = len(shots_ns) // count, (shots_ns[1] - shots_ns[0]) // 2
    paths = [folder / f'part-{number}' for number in range(count)]
    for number, path in enumerate(paths):
        start_ns = shots_ns[number * each] - half_ns
        end_ns = shots_ns[(number + 1) * each - 1] + half_ns
        with Writer(path, version=8) as writer:
            topics = {
                topic: writer.add_connection(topic, kind, typestore=typestore())
                for topic, kind in whole.topics.items()
            }
            for raw in whole.messages():
                if whole.counts[raw.topic] == 1 or start_ns <= raw.time_ns < end_ns:
                    writer.write(topics[raw.topic], max(raw.time_ns, start_ns), raw.data)
    return paths


def _times_s(source: Path, memory: Path, jobs: int, flags: Sequence[str]) -> tuple[float, float]:
    """Return the time by the wall and on the CPUs. If one job's differ much, it was held up."""
    command = [sys.executable, '-m', 'ego3d_ros.cli', 'map', str(source), *_ONE_SITE, *flags]
    command += ['--memory', str(memory), '--jobs', str(jobs), '--json']
    started_s, used_s = time.perf_counter(), _children_cpu_s()
    done = subprocess.run(
        command, stdout=subprocess.PIPE, env=os.environ | _ONE_THREAD, check=False
    )
    if done.returncode or json.loads(done.stdout)['skipped']:
        raise InputError('not every bag was mapped, so there is nothing to compare')
    return time.perf_counter() - started_s, _children_cpu_s() - used_s


def _children_cpu_s() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _contents(memory: Path) -> tuple[dict[str, Record], list[SiteObject]]:
    with MemoryReader(memory) as reader:
        records: list[Record] = reader.records()
        objects = SiteMap(reader).touching(0, MAX_STAMP_NS)
        return {each.id: replace(each, seq=0) for each in records}, objects
