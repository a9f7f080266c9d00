"""The axis of a report's timelines, on which the pauses between patrols take little room."""

from collections.abc import Iterable

import numpy as np

_PAUSE_SHARE, _ALL_PAUSES_SHARE = 0.1, 0.25
"""Of all the time in which something was recorded."""


class TimeAxis:
    """Says how far along a time is."""

    def __init__(self, spans_ns: Iterable[tuple[int, int]]) -> None:
        """Take the start and the end of each stretch that is drawn. There must be one."""
        edges_ns: list[int] = []
        for start_ns, end_ns in sorted(spans_ns):
            if edges_ns and start_ns <= edges_ns[-1]:
                edges_ns[-1] = max(edges_ns[-1], end_ns)
            else:
                edges_ns += start_ns, end_ns
        self._first_ns = edges_ns[0]
        self._edges_ns = np.array([each - edges_ns[0] for each in edges_ns], dtype=float)
        lengths = np.diff(self._edges_ns)
        if busy_ns := lengths[::2].sum():
            share = min(_PAUSE_SHARE, _ALL_PAUSES_SHARE / max(len(lengths) // 2, 1))
            lengths[1::2] = lengths[1::2].clip(max=share * busy_ns)
        self._percents = 100 * np.cumsum([0, *lengths]) / (lengths.sum() or 1)

    def percent(self, stamp_ns: int) -> float:
        """Return a number from 0 to 100."""
        return round(float(np.interp(stamp_ns - self._first_ns, self._edges_ns, self._percents)), 3)
