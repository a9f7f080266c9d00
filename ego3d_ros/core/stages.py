"""Work in stages, so that one frame set is decoded while the networks look at the one before.

A job is a generator that yields between its stages, and returns its result. Jobs go through each
stage one at a time and in order, so whatever only one stage touches needs no lock, and the results
are those of doing one job after another.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_T = TypeVar('_T')

Job = Generator[None, None, _T]

STAGES = 'decoding', 'networks', 'mapping'


def finish(job: Job[_T]) -> _T:
    """Do what is left of a job, and return its result."""
    try:
        while True:
            next(job)
    except StopIteration as done:
        result: _T = done.value
        return result


def overlap(jobs: Iterable[Job[_T]]) -> Iterator[_T]:
    """Yield the result of each job, whose earlier stages have a thread each.

    The last stage runs here, and never ahead of the result that was asked for. An error comes in
    its turn, after the results before it. No thread outlives the iterator.
    """
    threads = [ThreadPoolExecutor(1, name) for name in STAGES[:-1]]
    started: deque[tuple[Job[_T], Future[Any] | None]] = deque()

    def finish_oldest() -> _T:
        job, ready = started.popleft()
        if ready:
            ready.result()
        return finish(job)

    try:
        for job in _failing_in_turn(jobs):
            step = None
            for thread in threads:
                step = thread.submit(_advance, job, step)
            started.append((job, step))
            if len(started) > len(STAGES):
                yield finish_oldest()
        while started:
            yield finish_oldest()
    finally:
        for thread in reversed(threads):
            thread.shutdown(cancel_futures=True)


def _advance(job: Job[_T], before: Future[Any] | None) -> None:
    if before:
        before.result()
    next(job)


def _failing_in_turn(jobs: Iterable[Job[_T]]) -> Iterator[Job[_T]]:
    """A recording that is damaged at its end still gives every map up to there."""
    try:
        yield from jobs
    except Exception as error:
        yield _failing(error)


def _failing(error: Exception) -> Job[Any]:
    yield
    raise error
