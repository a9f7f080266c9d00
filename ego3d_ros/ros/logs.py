"""Sends the library's log to ROS, and keeps a lasting fault from flooding it."""

import logging
import time
from collections.abc import Hashable

from rclpy.impl.rcutils_logger import RcutilsLogger

from ego3d_ros.core.terminal import printable
from ego3d_ros.ros.rclpy_workarounds import log_at_level


class Throttle:
    """Lets each key through once in a period, on the steady clock."""

    def __init__(self, period_s: float = 30.0) -> None:
        self._period_s = period_s
        self._passed_s: dict[Hashable, float] = {}

    def due(self, key: Hashable) -> bool:
        """Whether `key` should be reported now."""
        now_s = time.monotonic()
        recent = {
            known: passed_s
            for known, passed_s in list(self._passed_s.items())
            if now_s - passed_s < self._period_s
        }
        self._passed_s = {key: now_s} | recent
        return key not in recent


class RosLogHandler(logging.Handler):
    """Writes Python log records to a ROS logger. A repeated warning or error is throttled."""

    def __init__(self, logger: RcutilsLogger) -> None:
        super().__init__()
        self.logger = logger
        self._throttle = Throttle()

    def emit(self, record: logging.LogRecord) -> None:
        """Write one record."""
        text = printable(self.format(record))
        if record.levelno >= logging.WARNING and not self._throttle.due(text):
            return
        log_at_level(self.logger, record.levelno, text)
