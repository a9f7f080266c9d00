"""The inference threads. Numbers stand in for frame sets, which they never look into."""

import queue
import threading
import time
from collections import defaultdict

import pytest

from ego3d_ros.ros.inference_thread import InferenceThread


def wait_until(condition):
    for _ in range(30_000):
        if condition():
            return
        time.sleep(0.001)
    pytest.fail('it never happened')


class Stepped:
    """Each stage of each set lasts until the test ends it, by a clock that the test moves."""

    def __init__(self):
        self.now_s, self.begun = 0.0, queue.Queue()
        self._ends = defaultdict(threading.Event)
        self.inference = InferenceThread(self._process, lambda: self.now_s)

    def _process(self, number):
        for stage in range(3):
            if stage:
                yield
            end = self._ends[number, stage]
            self.begun.put((number, stage))
            end.wait()

    def end(self, number, stage, at_s):
        self.now_s = at_s
        self._ends[number, stage].set()

    def begins(self, *stages):
        assert {self.begun.get(timeout=30) for _ in stages} == set(stages)


def test_the_newest_set_is_begun_just_in_time_for_the_networks():
    run = Stepped()
    run.inference.offer(0)
    for stage, ends_s in enumerate((1, 11, 12)):  # Which teaches it that the networks take 10 s.
        run.begins((0, stage))
        run.end(0, stage, ends_s)
    wait_until(lambda: run.inference.processed == 1)

    run.inference.offer(1)
    run.begins((1, 0))
    run.end(1, 0, 13)
    run.begins((1, 1))
    run.now_s = 21.5
    for number in range(2, 50):
        run.inference.offer(number)
        time.sleep(0.001)
    assert run.begun.empty()
    run.now_s = 22  # It has half a second to sleep.
    run.begins((49, 0))
    run.end(49, 0, 23)
    run.end(1, 1, 23)
    run.begins((49, 1), (1, 2))
    assert run.inference.skipped == 47


def test_nothing_follows_a_set_into_a_stage_that_has_never_been_timed():
    run = Stepped()
    run.inference.offer(0)
    run.begins((0, 0))
    run.end(0, 0, 1)
    run.begins((0, 1))
    run.now_s = 1000
    for number in range(1, 50):
        run.inference.offer(number)
        time.sleep(0.001)
    run.end(0, 1, 1000)
    run.begins((0, 2))
    run.end(0, 2, 1001)
    run.begins((49, 0))


@pytest.mark.parametrize('failing', range(3))
def test_a_failure_is_reported_and_the_threads_go_on(failing):
    def process(number):
        for stage in range(3):
            if stage:
                yield
            if (number, stage) == (0, failing):
                raise RuntimeError('out of memory')

    inference = InferenceThread(process)
    inference.offer(0)
    wait_until(lambda: inference.problem == "inference failed: RuntimeError('out of memory')")
    inference.offer(1)
    wait_until(lambda: inference.processed == 2 and not inference.problem)
