"""A battery's charge, from what its driver calls a percentage."""

from ego3d_ros.core.stamps import NS_PER_S

_FRESH_NS = 180 * NS_PER_S
_SURELY_PERCENT = 2.0
"""A driver that counts to 1 may overshoot a little, and that is not a flat battery."""


class BatteryGauge:
    """Holds the last reading. ROS says that full is 1, and some drivers send 100."""

    def __init__(self) -> None:
        self._full = 1.0
        self._stamp_ns = 0
        self._charge: float | None = None

    def report(self, stamp_ns: int, percentage: float) -> None:
        """Take a reading. Once a driver has counted in percent, its 1 is nearly flat."""
        if _SURELY_PERCENT <= percentage <= 100:
            self._full = 100.0
        self._stamp_ns = stamp_ns
        self._charge = round(percentage / self._full, 3) if 0 <= percentage <= self._full else None

    def charge_at(self, stamp_ns: int) -> float | None:
        """Return the charge from 0 to 1, if a usable reading is near that time."""
        return self._charge if abs(stamp_ns - self._stamp_ns) <= _FRESH_NS else None
