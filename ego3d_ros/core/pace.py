"""Measures how fresh the maps of a running perception can be."""

from collections import deque

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.scene import LiveMap
from ego3d_ros.core.stamps import to_seconds


class Pace:
    """How old maps are when they arrive or, with slow cameras, how far apart they keep being."""

    def __init__(self, now_ns: int | None) -> None:
        """`now_ns` is when the listening began, if the clock has."""
        self._began_ns = now_ns
        self._observed_ns: int | None = None
        self._gaps_ns = deque([0, 0], maxlen=2)  # One long gap is an outage.
        self._pace_ns = 0

    def measure(self, world: CognitiveMap, now_ns: int | None) -> LiveMap:
        """Take a map that has just arrived."""
        observed_ns, last_ns = world.observed_at_ns, self._observed_ns
        if observed_ns != last_ns:  # Or it is only a prediction from the same images.
            # A latched map from before the start may be the last of a robot that has stopped.
            since_ns = last_ns or self._began_ns
            is_news = since_ns is not None and observed_ns > since_ns
            self._gaps_ns.append(observed_ns - (last_ns or observed_ns))
            late_ns = now_ns - observed_ns if now_ns and is_news else 0
            self._observed_ns, self._pace_ns = observed_ns, max(late_ns, min(self._gaps_ns))
        return LiveMap(**vars(world), pace_s=to_seconds(self._pace_ns))
