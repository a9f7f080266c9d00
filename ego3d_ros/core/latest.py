"""A value of which only the newest matters."""

import threading
from typing import Generic, TypeVar

_T = TypeVar('_T')


class Latest(Generic[_T]):
    """Safe from any thread. A slow reader misses values, and never gets a queue of them."""

    def __init__(self) -> None:
        self.value: _T | None = None
        self._changed = threading.Condition()

    def put(self, value: _T | None) -> None:
        """Replace the value."""
        with self._changed:
            self.value = value
            self._changed.notify_all()

    def after(self, known: _T | None, wait_s: float) -> _T | None:
        """Return the value as soon as it is not `known`, or else after the wait."""
        with self._changed:
            self._changed.wait_for(lambda: self.value is not known, wait_s)
            return self.value
