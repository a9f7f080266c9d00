"""Runs the whole graph under faults and questions, and says which promises held."""

import itertools
import logging
import statistics
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress

from ego3d_ros import srv
from ego3d_ros.core.records import Note
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.ros import names
from test.ros.soak.faults import CRASHES, FAULTS
from test.ros.soak.site import BASE, ROBOT, Site

_log = logging.getLogger(__name__)

_QUESTIONS = (
    ('How far is the nearest car?', ROBOT),
    ('When did I last see a truck?', ROBOT),
    ('How many people are within 20 m?', ROBOT),
    ('Who saw a car?', BASE),
    ('Where is the nearest fire hydrant?', ROBOT),
    ('Did anyone see a bus in the last ten minutes?', ROBOT),
    ('Is anything approaching?', ROBOT),
    ('What did robot_a note about the gate?', BASE),
)
_OPEN_QUESTION = 'What is the weather like?'
_QUESTION_PERIOD_S, _OPEN_QUESTION_PERIOD_S, _SAMPLE_PERIOD_S = 2.0, 180.0, 5.0
_WARM_UP_SHARE = 1 / 3
_FEWEST_SAMPLES = 120
_FLAT_MB, _FLAT_SHARE = 10.0, 0.05


def soak(ros, folder, *, minutes, rest_s=0.0, crashes=tuple(CRASHES), parameters=None):
    """Inject every fault once, and then again until the time is up. Return the figures."""
    site = Site(ros, folder, parameters or {})
    site.expect_whole_map('the start')
    site.expect('the VLM', lambda: 'is ready' in site.nodes[f'{ROBOT}/vlm'].log)
    started_s = time.monotonic()
    injected, notes, samples = Counter(), [], defaultdict(list)
    questions = itertools.cycle(_QUESTIONS)

    def inject(name, fault):
        _log.info('%4.0f s: %s', time.monotonic() - started_s, name)
        fault(site)
        site.expect_whole_map(name)
        injected[name] += 1
        site.request(srv.Locate, ROBOT, names.LOCATE, phrase='car')
        note = site.request(srv.Remember, ROBOT, names.REMEMBER, text=f'Gate {len(notes)} is shut')
        if note and note.status == 'ok':
            notes.append(note.id)
        time.sleep(rest_s)

    def sample():
        for name, node in list(site.nodes.items()):
            with suppress(OSError, IndexError):  # It has just been killed.
                taken = node.resident_mb(), node.threads(), node.open_files()
                samples[node].append((time.monotonic() - started_s, *taken))
                _log.debug('%s at %.0f s: %.1f MB, %d threads, %d files', name, *samples[node][-1])

    with (
        _repeating(lambda: site.ask(*next(questions)), _QUESTION_PERIOD_S),
        _repeating(lambda: site.ask(_OPEN_QUESTION), _OPEN_QUESTION_PERIOD_S),
        _repeating(sample, _SAMPLE_PERIOD_S),
    ):
        for name in crashes:
            inject(name, CRASHES[name])
        for count, (name, fault) in enumerate(itertools.cycle(FAULTS.items())):
            if count >= len(FAULTS) and time.monotonic() - started_s > 60 * minutes:
                break
            inject(name, fault)
    elapsed_s = time.monotonic() - started_s
    # One round may be over before the first episode has reached the base.
    site.expect(
        "the base's answer", lambda: getattr(site.ask('Who saw a car?', BASE), 'status', '') == 'ok'
    )
    site.drivers.close()
    _check_notes(site, notes)
    memory = {
        name: _memory_figures(site, name, samples[node], elapsed_s)
        for name, node in sorted(site.nodes.items())
    }
    return {
        'minutes': elapsed_s / 60,
        'maps': site.map_count,
        'faults': dict(injected),
        'requests': sum(statuses.total() for statuses in site.replies.values()),
        'replies': {service: dict(statuses) for service, statuses in site.replies.items()},
        'notes': len(notes),
        'nodes': memory,
        'failures': site.failures,
    }


@contextmanager
def _repeating(work, period_s):
    stopping = threading.Event()

    def run():
        while not stopping.wait(period_s):
            work()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
    thread.join()


def _check_notes(site, acknowledged):
    def kept(file):
        with MemoryReader(file) as reader:
            counts = Counter(note.id for note in reader.records(Note))
        return all(counts[each] == 1 for each in acknowledged)

    for namespace, file in site.files.items():
        site.expect(f'each note to be in the memory of {namespace} once', lambda f=file: kept(f))


def _memory_figures(site, name, samples, elapsed_s):
    """Compare the medians of the first and the last quarter of the time after the warm-up."""
    if not site.nodes[name].running:
        site.failures.append(f'{name} ended by itself')
    warm = [each[1:] for each in samples if each[0] > _WARM_UP_SHARE * elapsed_s]
    quarter = max(1, len(warm) // 4)
    (first_mb, *first), (last_mb, *last) = (
        map(statistics.median, zip(*part, strict=True))
        for part in (warm[:quarter], warm[-quarter:])
    )
    if len(warm) >= _FEWEST_SAMPLES and last_mb - first_mb > max(_FLAT_MB, _FLAT_SHARE * first_mb):
        site.failures.append(f'{name} grew from {first_mb:.0f} to {last_mb:.0f} MB')
    return {
        'resident_mb': [first_mb, last_mb],
        'most_mb': max(each[0] for each in warm),
        'threads': [first[0], last[0]],
        'open_files': [first[1], last[1]],
    }
