"""Keeps the fleet's copy of one agent up to date, over any transport."""

import threading
import time
from collections.abc import Callable

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, InputError, UnavailableError
from ego3d_ros.core.settings.memory import FleetSettings
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync import links, replication
from ego3d_ros.memory.sync.wire import FormatError, Reply, format_in_refusal

_LARGEST_BATCH = 128 * 1024
_SMALLEST_BATCH = 2048
_EXCHANGES_A_S = 60
"""Of one node. With more robots than fit, each is asked less often and has more to send."""
_FAILURE_KEPT_S = 60.0

Exchange = Callable[[bytes, Deadline], bytes]
"""Sends a request and returns the reply, or raises an `Ego3dError`."""


class Bandwidth:
    """Shares a node's bytes and time between agents, first come first served. Thread-safe."""

    def __init__(self, bytes_per_s: float) -> None:
        """Start with no debt."""
        self.bytes_per_s = bytes_per_s
        self._free_at_s = 0.0
        self._lock = threading.Lock()

    def spend(self, count: int, now_s: float) -> float:
        """Account for an exchange, and return how many seconds its agent must now wait."""
        with self._lock:
            cost_s = max(count / self.bytes_per_s, 1 / _EXCHANGES_A_S)
            self._free_at_s = max(self._free_at_s, now_s) + cost_s
            return self._free_at_s - now_s


class Follower:
    """One thread an agent, so that one that is out of reach holds up no other.

    Attributes:
        transferred: The bytes of every request and reply so far.
    """

    def __init__(
        self,
        agent: str,
        exchange: Exchange,
        *,
        store: Callable[[], MemoryStore],
        clock: Callable[[], int],
        bandwidth: Bandwidth,
        settings: FleetSettings,
        terms: replication.Terms,
        is_paused: bool = False,
    ) -> None:
        """Begin, unless it is paused."""
        self.transferred = 0
        self._agent = agent
        self._exchange = exchange
        self._store = store
        self._clock = clock
        self._bandwidth = bandwidth
        self._settings = settings
        self._terms = terms
        self._largest = int(min(_LARGEST_BATCH, bandwidth.bytes_per_s))
        self._batch_bytes = self._largest
        self._deadline = Deadline()
        self._is_paused = is_paused
        self._failure = Deadline(0)
        self._worker = BackgroundWorker(f'copying {agent}', self._step, settings.sync_period_s)
        self._worker.start()

    @property
    def problem(self) -> str:
        """Why the last attempt failed, or empty."""
        return self._worker.problem

    @property
    def has_failed(self) -> bool:
        """Whether the last attempt failed, not long ago."""
        return not self._failure.expired

    def pause(self, is_paused: bool) -> None:
        """Leave the agent to another node, or take it up again."""
        was_paused, self._is_paused = self._is_paused, is_paused
        if was_paused and not is_paused:
            self._worker.wake()

    def close(self) -> None:
        """Stop, without waiting for a reply."""
        self._deadline.cancel()
        self._worker.stop()

    def _step(self) -> float | None:
        if self._is_paused:
            return None
        try:
            pause_s = self._copy()
        except Exception:
            self._failure = Deadline(_FAILURE_KEPT_S)
            raise
        self._failure.cancel()
        return pause_s

    def _copy(self) -> float:
        store = self._store()
        pull = replication.ask(store, self._agent, self._clock(), self._batch_bytes, self._terms)
        request = pull.request.encode()
        self._deadline = Deadline(self._settings.sync_timeout_s)
        try:
            reply = self._exchange(request, self._deadline)
        except DeadlineError:
            # A link that loses every large message may still carry small ones.
            self._batch_bytes = min(self._largest, max(_SMALLEST_BATCH, self._batch_bytes // 2))
            raise UnavailableError(f'no reply in {self._settings.sync_timeout_s:g} s') from None
        except InputError as refusal:
            if (theirs := format_in_refusal(str(refusal))) is None:
                raise
            links.note_format(store, self._agent, theirs, self._clock())
            raise FormatError(theirs, by_base=True) from None
        links.clear_format(store, self._agent)
        self._batch_bytes = min(self._largest, self._batch_bytes + _SMALLEST_BATCH)
        self.transferred += len(request) + len(reply)
        debt_s = self._bandwidth.spend(len(request) + len(reply), time.monotonic())
        more = replication.receive(store, pull, Reply.decode(reply), self._clock(), self._terms)
        return debt_s if more else max(debt_s, self._settings.sync_period_s)
