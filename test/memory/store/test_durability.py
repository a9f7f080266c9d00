"""Kills a process that records, summarises, prunes and copies, and checks what it had promised.

`EGO3D_KILLS=200 python -m pytest -s test/memory/store/test_durability.py` is the full run.
"""

import itertools
import multiprocessing
import os
import random
import shutil
import time
from collections import Counter
from contextlib import suppress

import pytest

from ego3d_ros.core.records import Episode, Imported, Note, Summary
from ego3d_ros.core.settings.memory import MemorySettings, StoreSettings
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from test.memory.samples import YARD, at, catch_up, exchange, line, thing, world

KILLS = int(os.environ.get('EGO3D_KILLS', '16'))
PHASES = ('writing', 'summarising', 'pruning', 'syncing')
ROUND_S = 900
LIMITS = StoreSettings(keep_detail_days=0.03)


def work(folder, first_round, pipe):
    """Tell the pipe each phase that begins, and each record once it is stored."""
    robot, fleet = MemoryStore(folder / 'robot.db'), MemoryStore(folder / 'fleet.db')
    robot.keep_drafts()
    recorder = Recorder(robot, MemorySettings(), YARD)
    for number in itertools.count(first_round):
        start_s = number * ROUND_S
        pipe.send(('writing', number))
        for seconds in range(start_s, start_s + 40, 10):
            recorder.add(world(seconds, 0, [thing('1', 'truck', 5)]))
            recorder.draft()
            pipe.send(('stored', robot.records(Episode, newest_first=True, limit=1)[0]))
            pipe.send(('stored', recorder.note('a', f'Note {seconds}.', at(seconds))))
        recorder.flush()
        robot.add(lines := [line(f'Line {s}.', s) for s in range(start_s, start_s + ROUND_S, 150)])
        for each in lines:
            pipe.send(('stored', each))
        pipe.send(('summarising', number))
        consolidate(robot)
        consolidate(fleet)
        pipe.send(('pruning', number))
        for store in (robot, fleet):
            prune(store, LIMITS, at(start_s))
        pipe.send(('syncing', number))
        while exchange(fleet, 'a', robot, max_bytes=3000):
            pass


class Tally:
    """What the workers have said."""

    def __init__(self):
        self.acknowledged, self.lasted_s = {}, dict.fromkeys(PHASES, 0.01)
        self.phase, self.round, self._since_s = '', -1, 0.0

    def hear(self, pipe):
        kind, value = pipe.recv()
        if kind == 'stored':
            self.acknowledged[value.id] = value.kind, value.start_ns
            return
        if self.phase:
            self.lasted_s[self.phase] = time.monotonic() - self._since_s
        self.phase, self.round, self._since_s = kind, value, time.monotonic()


def kill_once(context, folder, tally, phase, chance):
    """Start a worker, and kill it at a random moment of a phase. Return the phase that it hit."""
    ours, theirs = context.Pipe(duplex=False)
    worker = context.Process(target=work, args=(folder, tally.round + 1, theirs), daemon=True)
    worker.start()
    theirs.close()
    tally.phase, in_round = '', tally.round + chance.randint(1, 2)
    while (tally.phase, tally.round) != (phase, in_round):
        tally.hear(ours)
    time.sleep(chance.uniform(0, tally.lasted_s[phase]))
    worker.kill()
    worker.join()
    assert worker.exitcode == -9
    lasted_s = dict(tally.lasted_s)
    with ours, suppress(EOFError):
        while True:
            tally.hear(ours)
    tally.lasted_s = lasted_s
    return tally.phase


@pytest.mark.slow
def check(store, tally):
    """Each record is there once or, if it is detail past its age, in one summary."""
    assert store.query('PRAGMA integrity_check') == [('ok',)]
    store.query("INSERT INTO search (search, rank) VALUES ('integrity-check', 1)")
    held = store.records(Note, Imported, Episode)
    summarised = Counter(key for summary in store.records(Summary) for key in summary.sources)
    too_old_ns = at(tally.round * ROUND_S - LIMITS.keep_detail_days * 86400)
    for key in tally.acknowledged.keys() - {record.id for record in held}:
        kind, start_ns = tally.acknowledged[key]
        assert (kind != 'note', start_ns < too_old_ns, summarised[key]) == (True, True, 1)
    assert len({(record.kind, record.start_ns) for record in held}) == len(held)
    assert set(summarised.values()) <= {1}


@pytest.mark.slow
def test_sigkill_loses_no_acknowledged_record_and_duplicates_none(tmp_path):
    context = multiprocessing.get_context('forkserver')
    context.set_forkserver_preload([__name__])
    chance, tally, hits = random.Random(0), Tally(), Counter()
    for phase in itertools.islice(itertools.cycle(PHASES), KILLS):
        hits[kill_once(context, tmp_path, tally, phase, chance)] += 1
        # A copy, so that it is the next worker that has to recover the real one.
        for file in tmp_path.glob('robot.db*'):
            shutil.copy(file, file.with_name(file.name.replace('robot', 'copy')))
        with MemoryStore(tmp_path / 'copy.db') as copy:
            check(copy, tally)
        for file in tmp_path.glob('copy.db*'):
            file.unlink()

    with MemoryStore(tmp_path / 'robot.db') as robot, MemoryStore(tmp_path / 'fleet.db') as fleet:
        robot.keep_drafts()
        consolidate(robot)
        catch_up(fleet, 'a', robot)
        for store in (robot, fleet):
            check(store, tally)
        assert fleet.records(Note, Summary) == robot.records(Note, Summary)
        assert robot.records(Episode)[0].start_ns > robot.records(Summary)[0].end_ns
    print(f'\n{KILLS} kills, while {dict(hits)}; {len(tally.acknowledged)} records acknowledged')
