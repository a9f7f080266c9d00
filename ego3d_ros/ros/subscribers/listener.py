"""A subscription that exists only while somebody keeps asking for it."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile

from ego3d_ros.ros.background_node import BackgroundNode
from ego3d_ros.ros.process import every

_LEASE_S = 5.0


class Listener:
    """With nobody asking, the publisher has one subscriber fewer to send to."""

    def __init__(
        self,
        background: BackgroundNode,
        kind: type,
        topic: str,
        qos: QoSProfile | int,
        *,
        on_message: Callable[[Any], None],
        on_lapse: Callable[[], None],
        raw: bool = False,
    ) -> None:
        """Both callbacks run on the executor's thread. `raw` messages are not deserialised."""
        self._background = background
        self._subscribe = partial(
            background.node.create_subscription, kind, topic, on_message, qos, raw=raw
        )
        self._on_lapse = on_lapse
        self._held: tuple[Any, Any] | None = None
        self._began_s = self._wanted_s = 0.0

    def renew(self) -> float:
        """Keep listening for a few seconds more, and return for how long it has been."""
        was_s, self._wanted_s = self._wanted_s, time.monotonic()
        if self._held is None or self._wanted_s - was_s > _LEASE_S / 2:
            self._background.run(self._hold)
        return time.monotonic() - self._began_s

    def _hold(self) -> None:
        if self._held is None:
            self._began_s = time.monotonic()
            self._held = self._subscribe(), every(self._background.node, 1.0, self._check)

    def _check(self) -> None:
        if self._held and time.monotonic() - self._wanted_s > _LEASE_S:
            (subscription, timer), self._held = self._held, None
            self._background.node.destroy_subscription(subscription)
            self._background.node.destroy_timer(timer)
            self._on_lapse()
