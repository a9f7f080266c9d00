"""The one thread that runs the networks."""

import logging
import threading
import time
from collections.abc import Callable

from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.frames import FrameSet

_log = logging.getLogger(__name__)


class Inference:
    """Works on the newest frame set. One that is still waiting when the next comes is skipped.

    Attributes:
        processed: How many sets were worked on.
        skipped: How many were not.
        last_duration_s: How long the last one took.
        problem: Why the last one failed, or empty.
    """

    def __init__(self, process: Callable[[FrameSet], None]) -> None:
        self.processed = 0
        self.skipped = 0
        self.last_duration_s = 0.0
        self.problem = ''
        self._process = process
        self._waiting: FrameSet | None = None
        self._offered = threading.Condition()
        threading.Thread(target=self._run, name='inference', daemon=True).start()

    def offer(self, frame_set: FrameSet) -> None:
        """Make this the next set. Never blocks."""
        with self._offered:
            self.skipped += self._waiting is not None
            self._waiting = frame_set
            self._offered.notify()

    def _take(self) -> FrameSet:
        with self._offered:
            while self._waiting is None:
                self._offered.wait()
            frame_set, self._waiting = self._waiting, None
            return frame_set

    def _run(self) -> None:
        while True:
            self._work_on(self._take())

    def _work_on(self, frame_set: FrameSet) -> None:
        started_s = time.monotonic()
        try:
            self._process(frame_set)
            self.problem = ''
        except Ego3dError as error:
            self.problem = str(error)
        except Exception as error:  # Such as a GPU out of memory; the next set may succeed.
            _log.exception('A frame set failed')
            self.problem = f'a frame set failed: {error!r}'
        self.processed += 1
        self.last_duration_s = time.monotonic() - started_s
