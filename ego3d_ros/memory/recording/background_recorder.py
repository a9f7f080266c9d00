"""Runs a live robot's recorder on a thread of its own, so that no callback waits for the disk."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.recording.recorder import Recorder

_QUEUE = 500
_TICK_S = 0.5
_DRAFT_S = 3.0
_DRAFT_BYTES_PER_S = 600
"""A crowded scene is saved less often, which bounds the wear on an SD card."""
_LEAST_SILENCE_S = 3.0
_GAPS_OF_SILENCE = 3

Job = Callable[[Recorder], None]


def draft_pause_s(size_bytes: int) -> float:
    """Return how long to wait after a draft, before the next."""
    return max(_DRAFT_S, size_bytes / _DRAFT_BYTES_PER_S)


class BackgroundRecorder:
    """Safe from any thread. If the disk stalls, the oldest of the waiting input is dropped.

    Attributes:
        rejection: Why an input since the last good map could not be used, or empty.
    """

    def __init__(
        self,
        make_recorder: Callable[[], Recorder],
        *,
        tick: Job,
        on_silence: Callable[[], object],
        episode_s: float,
    ) -> None:
        """Begin.

        Args:
            make_recorder: Called until it stops raising `StoreError`.
            tick: Run a few times a second, input or not.
            on_silence: Called when the maps have stopped, after the episode has been flushed.
            episode_s: The longest that a silence can go unnoticed.
        """
        self.rejection = ''
        self._dropped = 0
        self._next_draft = Deadline(0)
        self._make_recorder = make_recorder
        self._tick = tick
        self._on_silence = on_silence
        self._episode_s = episode_s
        self._recorder: Recorder | None = None
        self._lock = threading.Lock()
        self._jobs: deque[Job] = deque(maxlen=_QUEUE)
        self._last_map_s = -math.inf
        self._silent_at_s = math.inf
        self._worker = BackgroundWorker('recorder', self._step, _TICK_S)
        self._worker.start()

    @property
    def problem(self) -> str:
        """Why nothing is being written, or empty."""
        return self._worker.problem

    @property
    def skipped(self) -> int:
        """How many maps were of a time that is remembered already, or was forgotten."""
        return self._recorder.skipped if self._recorder else 0

    @property
    def dropped(self) -> int:
        """How many inputs and records were lost to a stalled or full disk, or were unusable."""
        return self._dropped + (self._recorder.dropped if self._recorder else 0)

    def submit(self, job: Job) -> None:
        """Queue some input, and return at once."""
        self._dropped += len(self._jobs) == _QUEUE
        self._jobs.append(job)
        self._worker.wake()

    def submit_map(self, world: CognitiveMap, *, replayed: bool) -> None:
        """Queue a map. `replayed` says that it may have been remembered before."""
        now_s = time.monotonic()
        patience_s = max(_LEAST_SILENCE_S, _GAPS_OF_SILENCE * (now_s - self._last_map_s))
        self._last_map_s, self._silent_at_s = now_s, now_s + min(patience_s, self._episode_s)

        def record(recorder: Recorder) -> None:
            recorder.replaying = replayed
            recorder.add(world)
            self.rejection = ''

        self.submit(record)

    @contextmanager
    def recorder(self) -> Iterator[Recorder]:
        """Borrow the recorder, for work whose outcome the caller must know."""
        with self._lock:
            self._recorder = self._recorder or self._make_recorder()
            yield self._recorder

    def close(self) -> None:
        """Stop, and store what is waiting and the unfinished episode."""
        self._worker.stop()
        self._drain()
        with self.recorder() as recorder:
            self._tick(recorder)
            recorder.flush()

    def _step(self) -> float:
        self._drain()
        with self.recorder() as recorder:
            self._tick(recorder)
            if silent := time.monotonic() > self._silent_at_s:
                self._silent_at_s = math.inf
                recorder.flush()
            if self._next_draft.expired:
                self._next_draft = Deadline(draft_pause_s(recorder.draft()))
        if silent:
            self._on_silence()
        return _TICK_S

    def _drain(self) -> None:
        for _ in range(len(self._jobs)):
            # The recorder keeps what it could not write, and the tick that follows reports it.
            with self.recorder() as recorder, suppress(StoreError):
                try:
                    if self._jobs:
                        self._jobs.popleft()(recorder)
                except InputError as error:
                    self._dropped += 1
                    self.rejection = str(error)
