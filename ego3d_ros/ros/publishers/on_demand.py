"""Topics that cost nothing while nobody subscribes."""

import logging
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from rclpy.node import Node

from ego3d_ros.core.worker import BackgroundWorker

_log = logging.getLogger(__name__)

_T = TypeVar('_T')
_POLL_S = 0.5

Offer = tuple[type, str, Callable[[], object]]
"""A message type, a topic, and how to make the message."""


class OnDemand(Generic[_T]):
    """Publishes the newest value in several forms, on a thread of its own.

    Someone who subscribes late gets the last value too, as when a replay has already ended.
    """

    def __init__(self, node: Node, offers: Callable[[_T], Iterable[Offer]]) -> None:
        """`offers` lists a value's forms without making them. Their topics appear as it does."""
        self._node = node
        self._offers = offers
        self._value: _T | None = None
        self._publishers: dict[str, Any] = {}
        self._served: dict[str, tuple[_T, int]] = {}
        self._worker = BackgroundWorker('publishing', self._serve_all, _POLL_S)
        self._worker.start()

    def show(self, value: _T | None) -> None:
        """Make this the newest value; `None` for nothing. Never blocks."""
        self._value = value
        self._worker.wake()

    def close(self) -> None:
        """Stop, before the node is destroyed."""
        self._worker.stop(wait_s=None)

    def _serve_all(self) -> float:
        if (value := self._value) is not None:
            for offer in self._offers(value):
                self._serve(value, *offer)
        return _POLL_S

    def _serve(self, value: _T, kind: type, topic: str, make: Callable[[], object]) -> None:
        if topic not in self._publishers:
            self._publishers[topic] = self._node.create_publisher(kind, topic, 1)
        publisher = self._publishers[topic]
        subscribers = publisher.get_subscription_count()
        served, had = self._served.get(topic, (None, 0))
        self._served[topic] = value, subscribers
        if subscribers > (had if served is value else 0):
            try:
                publisher.publish(make())
            except Exception:  # The other topics, and the next value, must still go out.
                _log.exception('Publishing %s failed', topic)
