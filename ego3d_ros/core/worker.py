"""A thread that repeats one step, and outlives that step's failures."""

import logging
import threading
from collections.abc import Callable

from ego3d_ros.core.errors import Ego3dError

_log = logging.getLogger(__name__)

_STOP_WAIT_S = 5.0


class Repeating:
    """Calls `step` again and again. The step returns how many seconds to pause after it.

    Attributes:
        problem: Why the last step failed, or empty.
    """

    def __init__(self, name: str, step: Callable[[], float], retry_s: float) -> None:
        """Prepare the thread, which pauses for `retry_s` after a failure."""
        self.problem = ''
        self._step = step
        self._retry_s = retry_s
        self._stopping = False
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        """Begin."""
        self._thread.start()

    def wake(self) -> None:
        """Cut the pause short."""
        self._woken.set()

    def stop(self) -> None:
        """End after the step in progress, which is waited for a few seconds at most."""
        self._stopping = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join(_STOP_WAIT_S)

    def _run(self) -> None:
        while not self._stopping:
            pause_s = self._retry_s
            try:
                pause_s, self.problem = self._step(), ''
            except Ego3dError as error:
                self.problem = str(error)
            except Exception as error:
                _log.exception('%s failed', self._thread.name)
                self.problem = f'internal error: {error!r}'
            self._woken.wait(pause_s)
            self._woken.clear()
