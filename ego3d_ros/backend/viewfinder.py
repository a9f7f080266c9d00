"""Draws a robot's cameras for those who ask, at a pace that perception does not notice."""

import math
import os
import threading
import time
from dataclasses import replace

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.viz.moment import Moment, draw_cameras

_MACHINE_SHARE = 0.02
_LONGEST_REST_S = 3.0


class Viewfinder:
    """However many ask, each frame set is drawn once at most. Safe from any thread."""

    def __init__(self, stale_s: float = math.inf) -> None:
        """A moment says so in its `text` if no frame set has followed it for `stale_s`."""
        self._stale_s = stale_s
        self._newest: tuple[FrameSet, CognitiveMap] | None = None
        self._came_s = 0.0
        self._lock = threading.Lock()
        self._drawn: tuple[CognitiveMap, Moment] | None = None
        self._rest = Deadline(0)

    @property
    def newest(self) -> tuple[FrameSet, CognitiveMap] | None:
        """The frame set to draw, and its map. Setting it costs nothing."""
        return self._newest

    @newest.setter
    def newest(self, newest: tuple[FrameSet, CognitiveMap] | None) -> None:
        self._newest, self._came_s = newest, time.monotonic()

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
                share = _MACHINE_SHARE * (os.cpu_count() or 1)
                self._rest = Deadline(min((time.thread_time() - began_s) / share, _LONGEST_REST_S))
            if (quiet_s := time.monotonic() - self._came_s) > self._stale_s:
                text = f'This is not the present: no frame set has followed for {quiet_s:.0f} s.'
                return replace(self._drawn[1], text=text)
            return self._drawn[1]
