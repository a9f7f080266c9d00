"""The threads that make maps: one for each stage."""

import math
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.stages import STAGES, Job
from ego3d_ros.core.worker import BackgroundWorker

_REMEMBERED = 5


@dataclass(eq=False)
class _Progress:
    job: Job[None]
    started_s: float
    stage: int = 0
    working_since_s: float = math.inf


class InferenceThread:
    """Works on the newest frame set. One that is still waiting when the next comes is skipped.

    A set is begun just in time to find each stage free, going by what the stages have lately
    taken. So it never ages in a queue, however much slower the networks are than the rest.

    Attributes:
        processed: How many sets were worked on.
        skipped: How many were not.
        last_duration_s: How long the last one took, from the first stage to the last.
    """

    def __init__(
        self, process: Callable[[FrameSet], Job[None]], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.processed = 0
        self.skipped = 0
        self.last_duration_s = 0.0
        self._process, self._clock = process, clock
        self._waiting: FrameSet | None = None
        self._under_way: list[_Progress] = []
        self._took_s: list[deque[float]] = [deque(maxlen=_REMEMBERED) for _ in STAGES]
        self._lock = threading.Lock()
        self._workers = [
            BackgroundWorker('inference', partial(self._work, stage))
            for stage in range(len(STAGES))
        ]
        for worker in self._workers:
            worker.start()

    @property
    def problem(self) -> str:
        """Why the last set failed, or empty."""
        return next((worker.problem for worker in self._workers if worker.problem), '')

    def offer(self, frame_set: FrameSet) -> None:
        """Make this the next set. Never blocks."""
        with self._lock:
            self.skipped += self._waiting is not None
            self._waiting = frame_set
        self._workers[0].wake()

    def _work(self, stage: int) -> float | None:
        with self._lock:
            if stage == 0 and self._waiting is not None:
                if (early_s := self._next_start_s() - self._clock()) > 0:
                    return early_s if math.isfinite(early_s) else None
                self._under_way.append(_Progress(self._process(self._waiting), self._clock()))
                self._waiting = None
            progress = next((each for each in self._under_way if each.stage == stage), None)
            if progress is None:
                return None
            progress.working_since_s = self._clock()
        self._workers[0].wake()
        ended = True
        try:
            ended = next(progress.job, True) is True
        finally:
            self._pass_on(progress, ended=ended)
        return 0.0

    def _pass_on(self, progress: _Progress, *, ended: bool) -> None:
        with self._lock:
            self._took_s[progress.stage].append(self._clock() - progress.working_since_s)
            progress.stage, progress.working_since_s = progress.stage + 1, math.inf
            if ended:
                self._under_way.remove(progress)
                self.processed += 1
                self.last_duration_s = self._clock() - progress.started_s
        self._workers[0 if ended else progress.stage].wake()

    def _next_start_s(self) -> float:
        """Return when a set may start, not to catch up with the last that is under way."""
        if not self._under_way:
            return -math.inf
        last = self._under_way[-1]
        usual_s = [statistics.median(each or [0.0]) for each in self._took_s]
        # If a stage is sometimes far slower, waiting for it would lose more than decoding late.
        feared_s = [
            max(usual, max(each, default=math.inf) - usual_s[0])
            for usual, each in zip(usual_s, self._took_s, strict=True)
        ]
        return last.working_since_s + max(
            sum(feared_s[last.stage : stage + 1]) - sum(usual_s[:stage])
            for stage in range(last.stage, len(STAGES))
        )
