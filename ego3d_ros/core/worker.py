"""The one way to keep work running in the background."""

import logging
import threading
from collections.abc import Callable

from ego3d_ros.core.errors import Ego3dError

_log = logging.getLogger(__name__)


class BackgroundWorker:
    """A thread that calls one step again and again, and outlives that step's failures.

    Attributes:
        problem: Why the last step that had work to do failed, or empty.
        retry_s: The pause after a failure.
        stopping: Whether it has been told to stop, which a long step should watch.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[], float | None],
        retry_s: float = 0.0,
        *,
        warning: str = '',
    ) -> None:
        """Prepare the thread.

        Args:
            name: For the thread, and for messages.
            step: Returns the seconds to pause, or `None` if there is nothing to do until `wake`.
            retry_s: The pause after a failure.
            warning: What a failure costs. If given, it is logged with each new problem.
        """
        self.problem = ''
        self.retry_s = retry_s
        self.stopping = False
        self._step = step
        self._warning = warning
        self._finishing = False
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        """Begin."""
        self._thread.start()

    def wake(self) -> None:
        """Cut the pause short. If a step is in progress, another follows at once."""
        self._woken.set()

    def stop(self, wait_s: float | None = 5.0) -> None:
        """End after the step in progress, and wait for that: with `None`, however long it takes."""
        self.stopping = True
        self._join(wait_s)

    def finish(self) -> None:
        """Wait until the step has nothing left to do, and end."""
        self._finishing = True
        self._join(None)

    def _join(self, wait_s: float | None) -> None:
        self.wake()
        if self._thread.is_alive():
            self._thread.join(wait_s)

    def _run(self) -> None:
        while not self.stopping:
            finishing = self._finishing  # Read first, or work given during an idle step is lost.
            pause_s = self._attempt()
            if finishing and pause_s is None:
                return
            self._woken.wait(pause_s)
            self._woken.clear()
            if self._finishing:
                self.wake()

    def _attempt(self) -> float | None:
        try:
            pause_s = self._step()
        except Ego3dError as error:
            if self._warning and str(error) != self.problem and not self.stopping:
                _log.warning('%s: %s', self._warning, error)
            self.problem = str(error)
        except Exception as error:  # Such as a GPU out of memory; the next step may succeed.
            _log.exception('%s failed', self._thread.name)
            self.problem = f'{self._thread.name} failed: {error!r}'
        else:
            if pause_s is not None:
                self.problem = ''
            return pause_s
        return self.retry_s
