"""Draws a robot's cameras for those who ask, at a pace that perception does not notice."""

import os
import threading
import time

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.viz.moment import Moment, draw_cameras

_MACHINE_SHARE = 0.02
_LONGEST_REST_S = 3.0


class Viewfinder:
    """However many ask, each frame set is drawn once at most. Safe from any thread.

    Attributes:
        newest: The frame set to draw, and its map. Setting it costs nothing.
    """

    def __init__(self) -> None:
        self.newest: tuple[FrameSet, CognitiveMap] | None = None
        self._lock = threading.Lock()
        self._drawn: tuple[CognitiveMap, Moment] | None = None
        self._rest = Deadline(0)

    def cameras(self) -> Moment:
        """Return the newest pictures. If they are not drawn yet, this first waits out a rest."""
        with self._lock:
            if not (self._drawn and self.newest and self._drawn[0] is self.newest[1]):
                time.sleep(self._rest.remaining_s)
            if (newest := self.newest) is None:
                raise UnavailableError('perception has no pictures yet')
            if self._drawn is None or self._drawn[0] is not newest[1]:
                began_s = time.thread_time()
                self._drawn = newest[1], draw_cameras(*newest)
                self._rest = rest_after(time.thread_time() - began_s)
            return self._drawn[1]


def rest_after(cpu_s: float) -> Deadline:
    """Return the pause after some drawing that keeps it to a small share of the machine."""
    return Deadline(min(cpu_s / _MACHINE_SHARE / (os.cpu_count() or 1), _LONGEST_REST_S))
