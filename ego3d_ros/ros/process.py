"""The life of a node's process: start, one executor thread, and a clean stop."""

import atexit
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from ego3d_ros.core.errors import Ego3dError, InputError
from ego3d_ros.ros.logs import RosLogHandler
from ego3d_ros.ros.rclpy_workarounds import guard_responses, ignore_destroyed_handles, spin_once

_log = logging.getLogger(__name__)

_BAD_INPUT = 2
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SIGNAL_POLL_S = 0.25


def agent_name(node: Node) -> str:
    """Return the name of the robot that a node runs on: its namespace, or `ego`."""
    return str(node.get_namespace()).strip('/') or 'ego'


def now_ns(node: Node) -> int | None:
    """Return the node's time, or `None` if it is simulated and has not begun."""
    return int(node.get_clock().now().nanoseconds) or None


def every(node: Node, period_s: float, callback: Callable[[], None]) -> Timer:
    """Start a timer on the steady clock, which goes on while simulated time stands still."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def run_node(make_node: Callable[[], Node]) -> NoReturn:
    """Run a node until Ctrl-C or SIGTERM, then call its `destroy_node` while ROS still works.

    An `Ego3dError` from `make_node` ends the process with one line; for bad input, with status 2.
    """
    handler = RosLogHandler(get_logger('ego3d_ros'))
    package_log = logging.getLogger('ego3d_ros')
    package_log.addHandler(handler)
    package_log.setLevel(logging.DEBUG)  # ROS's own --log-level does the filtering.
    package_log.propagate = False
    guard_responses()

    status = 0
    try:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.default_int_handler)
        _start_ros()
        node = make_node()
        handler.logger = node.get_logger()
        _spin(node)
        ignore_destroyed_handles(handler)
        node.destroy_node()
    except KeyboardInterrupt:
        pass
    except (Ego3dError, OSError, ParameterException) as error:
        _log.error('%s', error)
        status = _BAD_INPUT if isinstance(error, InputError | ParameterException) else 1
    rclpy.try_shutdown()
    # A worker may be deep in a model. A normal exit would wait for it, or abort while unloading it.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


def _start_ros() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f'ROS refused the arguments: {" ".join(str(error).split())}') from None


def _spin(node: Node) -> None:
    # A signal only sets a flag, so that no callback is cut off half way through a write.
    stop = threading.Event()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    every(node, _SIGNAL_POLL_S, lambda: None)  # Python handles signals only between waits.
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stop.is_set():
        spin_once(executor)
