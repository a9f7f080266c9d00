"""Limits how many bytes of keyframes a robot stores, whatever it sees."""

from ego3d_ros.core.stamps import DAY_NS
from ego3d_ros.memory.store.reader import MemoryReader

BURST_BYTES = 75_000_000
BYTES_A_DAY = 75_000_000
_OVERHEAD = 1.02
_ROW_BYTES = 1000
"""The other columns, the indexes, and what is left of the last page."""
_STORED = (
    'SELECT start_ns, length(detail) + length(jpeg) FROM records '
    "WHERE agent = ? AND kind = 'keyframe' AND start_ns BETWEEN ? AND ? ORDER BY start_ns"
)


class Allowance:
    """A token bucket: no day takes more than `BURST_BYTES` and `BYTES_A_DAY` together."""

    def __init__(self, reader: MemoryReader, agent: str, now_ns: int) -> None:
        """Count what was stored in the last day, so that a restart earns nothing."""
        self._left, self._at_ns = float(BURST_BYTES), now_ns - DAY_NS
        for stamp_ns, size in reader.query(_STORED, [agent, now_ns - DAY_NS, now_ns]):
            self.spend(stamp_ns, size or 0)

    def share_left(self, now_ns: int) -> float:
        """Return how much of a burst can be stored now; none at 0 or less."""
        earned = max(now_ns - self._at_ns, 0) / DAY_NS * BYTES_A_DAY
        self._left, self._at_ns = min(self._left + earned, BURST_BYTES), now_ns
        return self._left / BURST_BYTES

    def spend(self, now_ns: int, size: int) -> None:
        """Count a keyframe, by the size of its detail and its binary fields."""
        self.share_left(now_ns)
        self._left -= _OVERHEAD * size + _ROW_BYTES
