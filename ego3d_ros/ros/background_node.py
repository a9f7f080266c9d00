"""A node for a program that is not one: it has its own context, and spins on its own thread."""

import os
import secrets
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from ego3d_ros.core.errors import InputError, UnavailableError
from ego3d_ros.ros.launch_arguments import resolve_namespace
from ego3d_ros.ros.rclpy_workarounds import spin_once

_T = TypeVar('_T')
_WAKE_S = 0.25


class BackgroundNode:
    """It leaves the program's signals, and any other use of rclpy, alone.

    Attributes:
        node: Spinning until `close`.
    """

    def __init__(self, name: str, namespace: str, arguments: Sequence[str] = ()) -> None:
        """`arguments` are ROS's, as after `--ros-args`."""
        namespace = resolve_namespace(namespace)
        self._context = rclpy.Context()
        try:
            rclpy.init(
                args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO
            )
            self.node = rclpy.create_node(
                f'{name}_{os.getpid()}_{secrets.token_hex(2)}',
                context=self._context,
                namespace=namespace,
                cli_args=['--ros-args', *arguments],
                enable_rosout=False,
                start_parameter_services=False,
            )
        except RuntimeError as error:
            raise InputError(f'ROS cannot start: {" ".join(str(error).split())}') from None
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._spin, name=name, daemon=True)
        self._thread.start()

    def run(self, work: Callable[[], _T]) -> _T:
        """Run something on the spinning thread, as a callback would, and return its result."""
        done = threading.Event()
        task = self._executor.create_task(work)
        task.add_done_callback(lambda _: done.set())
        while not (done.wait(_WAKE_S) or task.done()):
            if not self._thread.is_alive():
                raise UnavailableError('the connection to ROS is closed')
        result: _T = task.result()
        return result

    def close(self) -> None:
        """Leave the graph. Closing twice does no harm."""
        if self._closing.is_set():
            return
        self._closing.set()
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def _spin(self) -> None:
        while not self._closing.is_set():
            spin_once(self._executor, _WAKE_S)
