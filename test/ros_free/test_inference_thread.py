"""The inference thread. Numbers stand in for frame sets, which it never looks into."""

import queue
import threading

from ego3d_ros.ros.inference_thread import InferenceThread


def test_the_newest_set_wins_while_the_thread_is_busy():
    started, release = queue.Queue(), threading.Event()
    inference = InferenceThread(lambda number: (started.put(number), release.wait()))
    inference.offer(0)
    assert started.get(timeout=30) == 0
    for number in range(1, 100):
        inference.offer(number)
    release.set()
    assert started.get(timeout=30) == 99
    assert inference.skipped == 98


def test_a_failure_is_reported_and_the_thread_goes_on():
    problems = queue.Queue()

    def process(number):
        problems.put(inference.problem)
        if number == 0:
            raise RuntimeError('out of memory')

    inference = InferenceThread(process)
    seen = []
    for number in range(3):
        inference.offer(number)
        seen.append(problems.get(timeout=30))
    assert seen == ['', "inference failed: RuntimeError('out of memory')", '']
