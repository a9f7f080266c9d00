"""Makes background work leave the processor to perception for most of the time.

A low OS priority would do nothing on a GPU, and would keep a question waiting for a starved
caption to notice that it must stop. Resting works on any device, and ends at once.
"""

import threading
import time

from ego3d_ros.core.deadline import Deadline


class PacedDeadline(Deadline):
    """Rests whenever it is checked, as a model does between layers, pictures and tokens."""

    def __init__(self, timeout_s: float, share: float) -> None:
        """Let the work run for `share` of the time."""
        super().__init__(timeout_s)
        self._rest_per_work = 1 / share - 1
        self._woken = threading.Event()
        # The work done, and since when more is being done; one value, as the watchdog reads it.
        self._work: tuple[float, float | None] = 0.0, time.monotonic()

    @property
    def worked_s(self) -> float:
        """The time so far, without the rests."""
        done_s, since_s = self._work
        return done_s if since_s is None else done_s + time.monotonic() - since_s

    def cancel(self) -> None:
        """End the work, and any rest."""
        super().cancel()
        self._woken.set()

    def check(self) -> None:
        """Rest, then raise `DeadlineError` if the work should stop."""
        self.rest()
        super().check()

    def rest(self) -> None:
        """Sleep in proportion to the work since the last rest."""
        before_s, done_s = self._work[0], self.worked_s
        self._work = done_s, None
        self._woken.wait(min((done_s - before_s) * self._rest_per_work, self.remaining_s))
        self._work = done_s, time.monotonic()
