"""Counts what recording writes, since robots run from SD cards. `pytest -s` prints it."""

import os
import random
from dataclasses import replace
from pathlib import Path

import pytest

from ego3d_ros.core.records import Episode
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.memory.recording.background_recorder import draft_pause_s
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.samples import DAY_S, YARD, at, thing, world
from test.memory.test_long_run import NoisyScene

MINUTES = int(os.environ.get('EGO3D_MINUTES', '10'))
LABELS = ('person', 'forklift', 'pallet', 'box', 'cone', 'truck', 'ladder', 'bin')

pytestmark = pytest.mark.files_only


def written_bytes():
    """What went to the disk, which depends on the file system, and what was passed to it."""
    counts = dict(line.split(': ') for line in Path('/proc/self/io').read_text().splitlines())
    return int(counts['write_bytes']), int(counts['wchar'])


def crowd(seconds, size):
    """Each object stays for 40 s, and every other one moves."""
    for slot in range(size):
        number = int(seconds + 40 * slot / size) // 40 * size + slot
        chance = random.Random(number)
        x, y = chance.uniform(0, 50), chance.uniform(-20, 20) + slot % 2 * seconds % 40
        motion = 'moving' if slot % 2 else 'still'
        yield thing(str(number), chance.choice(LABELS), x, y, motion=motion, colour='red')


@pytest.mark.slow
@pytest.mark.parametrize('objects', [5, 30, 60])
def test_a_day_of_recording_writes_under_a_gigabyte(store, monkeypatch, objects):
    # The site map commits by the clock, which would make the count depend on the machine's speed.
    monkeypatch.setattr('ego3d_ros.memory.site.upkeep._TRANSACTION_S', 3600.0)
    recorder = Recorder(store, MemorySettings(), YARD, scene=NoisyScene())
    recorder.replaying = False
    before, size, draft_at_s = written_bytes(), store.used_bytes(), 0.0
    for seconds in range(60 * MINUTES):
        recorder.add(world(seconds, seconds % 50, crowd(seconds, objects)))
        if seconds >= draft_at_s:
            draft_at_s = seconds + draft_pause_s(recorder.draft())
        if seconds and seconds % 30 == 0:  # As the captioner and the embedder would.
            (done,) = store.records(Episode, start_ns=at(seconds - 9), end_ns=at(seconds - 9))
            store.add([replace(done, text=f'{done.text} A busy yard.', revision=1)])
            store.put_embeddings('model', [(store.head, os.urandom(800))])
            consolidate(store, until_ns=at(seconds))
    recorder.flush()
    consolidate(store)
    to_gb_a_day = DAY_S / 60 / MINUTES / 1e9
    kept_gb = (store.used_bytes() - size) * to_gb_a_day
    store.close()
    disk_gb, passed_gb = (
        (now - then) * to_gb_a_day for now, then in zip(written_bytes(), before, strict=True)
    )
    print(f'\n{objects} objects in view: {disk_gb:.2f} GB a day written, {kept_gb:.2f} kept')
    assert kept_gb < passed_gb < 1
