"""The background worker."""

import queue
import threading
from collections import deque

from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.worker import BackgroundWorker


def test_it_outlives_failures_and_warns_once_of_each(caplog):
    outcomes = deque([StoreError('full'), StoreError('full'), KeyError(1), 0.0, StoreError('gone')])
    problems = []

    def step():
        if not outcomes:
            return None
        problems.append(worker.problem)
        if isinstance(outcome := outcomes.popleft(), Exception):
            raise outcome
        return outcome

    worker = BackgroundWorker('saving', step, warning='Not saved')
    worker.start()
    worker.finish()
    assert problems == ['', 'full', 'full', 'saving failed: KeyError(1)', '']
    assert worker.problem == 'gone'  # Having nothing to do mends nothing.
    assert caplog.messages == ['Not saved: full', 'saving failed', 'Not saved: gone']


def test_work_that_comes_during_an_idle_step_is_done_before_it_finishes():
    work, done = deque(), []
    looked, carry_on = threading.Event(), threading.Event()

    def step():
        if work:
            done.append(work.popleft())
            return 0.0
        looked.set()
        carry_on.wait()
        return None

    worker = BackgroundWorker('late', step)
    worker.start()
    assert looked.wait(30)
    work.extend('abc')
    threading.Timer(0.05, carry_on.set).start()
    worker.finish()
    assert done == ['a', 'b', 'c']


def test_a_long_pause_is_cut_short_by_wake_and_by_stop():
    steps = queue.Queue()
    worker = BackgroundWorker('slow', lambda: steps.put(threading.current_thread()) or 3600.0)
    worker.start()
    thread = steps.get(timeout=30)
    worker.wake()
    steps.get(timeout=30)
    worker.stop(wait_s=30)
    assert not thread.is_alive()
    assert steps.empty()
