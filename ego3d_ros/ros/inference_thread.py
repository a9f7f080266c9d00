"""The one thread that runs the networks."""

import threading
import time
from collections.abc import Callable

from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.worker import BackgroundWorker


class InferenceThread:
    """Works on the newest frame set. One that is still waiting when the next comes is skipped.

    Attributes:
        processed: How many sets were worked on.
        skipped: How many were not.
        last_duration_s: How long the last one took.
    """

    def __init__(self, process: Callable[[FrameSet], None]) -> None:
        self.processed = 0
        self.skipped = 0
        self.last_duration_s = 0.0
        self._process = process
        self._waiting: FrameSet | None = None
        self._lock = threading.Lock()
        self._worker = BackgroundWorker('inference', self._process_next)
        self._worker.start()

    @property
    def problem(self) -> str:
        """Why the last set failed, or empty."""
        return self._worker.problem

    def offer(self, frame_set: FrameSet) -> None:
        """Make this the next set. Never blocks."""
        with self._lock:
            self.skipped += self._waiting is not None
            self._waiting = frame_set
        self._worker.wake()

    def _process_next(self) -> float | None:
        with self._lock:
            frame_set, self._waiting = self._waiting, None
        if frame_set is None:
            return None
        started_s = time.monotonic()
        try:
            self._process(frame_set)
        finally:
            self.processed += 1
            self.last_duration_s = time.monotonic() - started_s
        return 0.0
