"""Spends a compute budget on the cameras whose views have gone most out of date."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.cadence import Cadence
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import CameraFrame
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.stamps import to_ns, to_seconds

_GLANCE = (48, 27)
_CHANGED_LEVELS = 10
"""How much a cell of the glance must brighten or darken to count; noise averages far below."""
_STILL_M, _STILL_RAD = 0.02, 0.005
_LONGEST_SKIP_S = 2.0
_OLDEST_LOOK_S = 10.0
_WITHOUT_CHANGE = 0.5


@dataclass(frozen=True, eq=False)
class _Glance:
    frame: CameraFrame
    cells: NDArray[np.int16]


class CameraSchedule:
    """Remembers what each camera showed when it was last looked at."""

    def __init__(self) -> None:
        self._last: dict[str, _Glance] = {}
        self._looked_ns: dict[str, int] = {}
        self._cadences: dict[str, Cadence] = defaultdict(Cadence)
        self._searched_ns: dict[str, int] = {}
        self._credit = self._search_credit = 0.0

    def choose(self, frames: Sequence[CameraFrame], budget: float) -> list[CameraFrame]:
        """Return the frames to detect in: on average, at most the share `budget` of them.

        A camera that has never been looked at is always chosen, so the first map is whole.
        """
        if budget >= 1:
            self._last.clear()
        chosen = list(frames) if budget >= 1 else self._most_urgent(frames, budget)
        self._looked_ns |= {frame.camera: frame.stamp_ns for frame in chosen}
        for frame in chosen:
            self._cadences[frame.camera].add(frame.stamp_ns)
        return chosen

    def choose_to_search(self, chosen: Sequence[CameraFrame], budget: float) -> list[CameraFrame]:
        """Return those of the chosen whose turn it is for the open-vocabulary detector."""
        waiting = sorted(chosen, key=lambda frame: self._searched_ns.get(frame.camera, -math.inf))
        self._search_credit += budget * len(chosen)
        due = round(self._search_credit)
        self._search_credit -= due
        new = sum(frame.camera not in self._searched_ns for frame in chosen)
        searched = waiting[: max(due, new)]
        self._searched_ns |= {frame.camera: frame.stamp_ns for frame in searched}
        return searched

    def is_recent(self, frame: CameraFrame) -> bool:
        """Whether its camera was looked at so lately that what was found may stand for it."""
        waited_ns = frame.stamp_ns - self._looked_ns.get(frame.camera, -math.inf)
        patience_ns = self._cadences[frame.camera].patience_ns(to_ns(_LONGEST_SKIP_S))
        return waited_ns <= min(patience_ns, to_ns(_OLDEST_LOOK_S))

    def _most_urgent(self, frames: Sequence[CameraFrame], budget: float) -> list[CameraFrame]:
        glances, urgency = {}, {}
        for frame in frames:
            try:
                glances[frame] = _glance(frame)
                urgency[frame] = self._urgency(glances[frame])
            except InputError:
                urgency[frame] = math.inf  # Looking at it reports the damage.
        # Only a fraction is carried over, so that a quiet spell cannot save up for a burst.
        self._credit = self._credit % 1 + budget * len(urgency)
        count = max(int(self._credit + 1e-9), sum(map(math.isinf, urgency.values())))
        chosen = sorted(filter(urgency.get, urgency), key=urgency.__getitem__, reverse=True)[:count]
        self._last |= {frame.camera: glances[frame] for frame in chosen if frame in glances}
        return [frame for frame in frames if frame in chosen]

    def notices(self, skipped: Sequence[CameraFrame]) -> Iterator[Notice]:
        """Name the cameras that too small a budget, or a slow detector, has kept waiting."""
        for frame in skipped:
            stale_s = to_seconds(frame.stamp_ns - self._looked_ns[frame.camera])
            if stale_s > 2 * _LONGEST_SKIP_S:
                text = f'Camera {frame.camera} was last looked at {stale_s:.0f} s ago.'
                yield Notice(NoticeCode.CAMERA_STALE, text)

    def _urgency(self, now: _Glance) -> float:
        """Return staleness times change, or zero for a view that is as it was."""
        then = self._last.get(now.frame.camera)
        if then is None:
            return math.inf
        stale_s = to_seconds(now.frame.stamp_ns - then.frame.stamp_ns)
        changed = float((np.abs(now.cells - then.cells) > _CHANGED_LEVELS).mean())
        moved = then.frame.fixed_from_camera.inverse @ now.frame.fixed_from_camera
        turned_rad = 2 * math.hypot(*moved.orientation[:3])
        still = math.hypot(*moved.position) < _STILL_M and turned_rad < _STILL_RAD
        if still and not changed and stale_s < _LONGEST_SKIP_S:
            return 0.0
        return stale_s * (_WITHOUT_CHANGE + changed)


def _glance(frame: CameraFrame) -> _Glance:
    small = cv2.resize(frame.image(4 * _GLANCE[1]), _GLANCE, interpolation=cv2.INTER_AREA)
    return _Glance(frame, small.astype(np.int16))
