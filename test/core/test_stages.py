"""Overlapped jobs. Numbers stand in for frame sets."""

import threading

import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.stages import STAGES, finish, overlap


def job(number, log, fails_in=None):
    for stage in range(3):
        if stage:
            yield
        if stage == fails_in:
            raise InputError(f'{number} is damaged')
        log.append((stage, number))
    return number


def test_each_stage_takes_the_jobs_in_order_and_the_last_is_never_ahead():
    log = []
    for number in overlap(job(each, log) for each in range(20)):
        assert max(done for stage, done in log if stage == 2) == number
    assert all([n for s, n in log if s == stage] == list(range(20)) for stage in range(3))
    assert finish(job(7, [])) == 7


def test_three_jobs_are_in_three_stages_at_once():
    together = threading.Barrier(3, timeout=30)

    def meeting(number):
        for stage in range(3):
            if number + stage == 2:
                together.wait()
            yield
        return number

    assert list(overlap(map(meeting, range(3)))) == [0, 1, 2]


@pytest.mark.parametrize('stage', [0, 1, 2, 'reading'])
def test_an_error_comes_after_the_results_before_it(stage):
    def jobs():
        for number in range(20):
            if (number, stage) == (5, 'reading'):
                raise InputError('5 is damaged')
            yield job(number, [], stage if number == 5 else None)

    results = []
    with pytest.raises(InputError, match='5 is damaged'):
        results.extend(overlap(jobs()))
    assert results == [0, 1, 2, 3, 4]


def test_a_reader_that_stops_early_leaves_no_thread_and_little_read():
    numbers, before = iter(range(100)), set(threading.enumerate())
    results = overlap(job(each, []) for each in numbers)
    assert next(results) == 0
    results.close()
    assert set(threading.enumerate()) <= before
    assert next(numbers) <= len(STAGES) + 1
