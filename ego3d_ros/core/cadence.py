"""Tells something slow from something that has stopped."""

from collections import deque
from itertools import pairwise


class Cadence:
    """When a thing last happened. It takes two long gaps in a row to slow it, not one outage."""

    def __init__(self) -> None:
        self._times_ns: deque[int] = deque(maxlen=3)

    def add(self, at_ns: int) -> None:
        """Note that it has happened."""
        if at_ns not in self._times_ns:
            self._times_ns.append(at_ns)

    def patience_ns(self, least_ns: int) -> int:
        """Return how long a gap may be: one and a half of its period, if that is longer."""
        gaps_ns = (after - before for before, after in pairwise(self._times_ns))
        return max(least_ns, min(gaps_ns, default=0) * 3 // 2)
