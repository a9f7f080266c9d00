"""Something that is read again and again while any browser shows it, once for all of them."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.latest import Latest
from ego3d_ros.core.worker import BackgroundWorker

_log = logging.getLogger(__name__)

_T = TypeVar('_T')
Read = Callable[[_T | None], _T | None]
"""Is given its last value, which it may return again."""
_WAIT_S = 1.0
_WANTED_S = 3.0
_RETRY_S = 1.0
_LONGEST_REST_S = 20.0


@dataclass(frozen=True)
class Outcome(Generic[_T]):
    """A reading, or why there is none."""

    value: _T | None = None
    problem: str = ''


class Feed(Generic[_T]):
    """Has a thread, and holds what it has read, only while somebody keeps calling `after`."""

    def __init__(self, read: Read[_T], period_s: float, rests: float = 0.0) -> None:
        """Pause for `period_s` after each reading, or for `rests` times as long as they take."""
        self._read = read
        self._period_s = period_s
        self._rests = rests
        self._took_s = 0.0
        self._latest: Latest[Outcome[_T]] = Latest()
        self._wanted = Deadline(0)
        self._lock = threading.Lock()
        self._worker: BackgroundWorker | None = None

    def after(self, shown: Outcome[_T] | None) -> Outcome[_T] | None:
        """Return the newest outcome. If that is `shown`, first wait a second for another."""
        with self._lock:
            if self._wanted.expired:  # It may be old, and of what has been erased since.
                self._latest.put(shown := None)
                self.refresh()
            self._wanted = Deadline(_WANTED_S)
            if self._worker is None:
                self._worker = BackgroundWorker('console feed', self._step, _RETRY_S)
                self._worker.start()
        return self._latest.after(shown, _WAIT_S)

    def refresh(self) -> None:
        """Read again at once, if anybody is looking."""
        if worker := self._worker:
            worker.wake()

    def close(self) -> None:
        """Stop reading, without waiting."""
        self._wanted.cancel()

    def _step(self) -> float | None:
        with self._lock:
            if self._wanted.expired and self._worker:
                self._worker.stopping, self._worker = True, None
                self._latest.put(None)
                return 0.0
        before = self._latest.value
        began_s = time.monotonic()
        try:
            outcome = Outcome(self._read(before.value if before else None))
        except Exception as error:
            if not isinstance(error, Ego3dError) and not self._wanted.expired:
                _log.exception('The console could not read')
            outcome = Outcome(problem=sentence_of(error))
        if outcome != self._latest.value:
            self._latest.put(outcome)
        if outcome.problem:
            return max(self._period_s, _RETRY_S)
        # One slow reading may only have waited for a node to start.
        before_s, self._took_s = self._took_s, time.monotonic() - began_s
        return max(self._period_s, min(self._rests * min(before_s, self._took_s), _LONGEST_REST_S))


def sentence_of(error: Exception) -> str:
    """Return what to tell a person of a failure."""
    return error.sentence if isinstance(error, Ego3dError) else f'A fault in ego3d_ros: {error!r}.'
