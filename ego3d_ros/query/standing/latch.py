"""Turns a verdict on each map into a state that does not flap."""

from ego3d_ros.core.alert import State


class Latch:
    """What is seen counts at once. That it is gone, or cannot be told, counts once that has lasted.

    Attributes:
        state: `None` before the first verdict, which is taken as it is.
    """

    def __init__(self, hold_ns: int) -> None:
        self.state: State | None = None
        self._hold_ns = hold_ns
        self._doubted_ns: int | None = None
        self._run: tuple[State, int] | None = None

    def update(self, verdict: State, time_ns: int, *, at_once: bool) -> bool:
        """Take one verdict, and return whether the state has changed."""
        if verdict == self.state:
            self._doubted_ns = self._run = None
            return False
        if self._run is None or self._run[0] != verdict or time_ns < self._run[1]:
            self._run = verdict, time_ns
        if self._doubted_ns is None or time_ns < self._doubted_ns:
            self._doubted_ns = time_ns
        # Unknown needs no unbroken run, or a flickering camera would keep an old state for ever.
        since_ns = self._doubted_ns if verdict == 'unknown' else self._run[1]
        if not at_once and self.state is not None and time_ns - since_ns < self._hold_ns:
            return False
        self.state, self._doubted_ns, self._run = verdict, None, None
        return True
