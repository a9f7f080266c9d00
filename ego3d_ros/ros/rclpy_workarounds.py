"""Everything that this package does only because of a gap or a fault in rclpy, with its reason."""

import logging
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import Executor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.impl.rcutils_logger import RcutilsLogger
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos_overriding_options import QoSOverridingOptions
from rclpy.service import Service
from rclpy.task import Future

_log = logging.getLogger(__name__)

_DROPPED = 'client will not receive response'
_PAUSES_S = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0)
# rclpy's ActionClient notes a request after sending it, and ignores a response that comes sooner.
_HOLD_S = 0.01
# It also decodes the status of every goal between two responses, so it reads them slowly.
_GAP_S = 0.04
_MAX_WAITING = 256


def passed_parameters(node: Node) -> dict[str, Parameter]:
    """Return what was passed to a node. rclpy has no public way to list an undeclared one."""
    passed: Mapping[str, Parameter] = node._parameter_overrides
    return {name: parameter for name, parameter in passed.items() if parameter.value is not None}


def bare_message(kind: Any) -> Any:
    """Return a message whose every slot, a field's name after an underscore, has yet to be set.

    A constructor imports and builds each default part, whatever it is given, and Humble's setters
    check each number too. That takes several times as long. Values must have rosidl's own types.
    """
    message = kind.__new__(kind)
    if '_check_fields' in kind.__slots__:  # From Jazzy on.
        message._check_fields = False
    return message


def qos_overriding_options(node: Node, topic: str) -> QoSOverridingOptions | None:
    """Allow overrides only where the user gave one: rclpy pins policies at their first values."""
    prefix = f'qos_overrides.{topic}.'
    overridden = any(name.startswith(prefix) for name in passed_parameters(node))
    return QoSOverridingOptions.with_default_policies() if overridden else None


def complete_from_thread(future: Future, executor: Executor) -> None:
    """Complete a future. Humble's executor does not notice one that another thread completes."""
    future.set_result(None)
    executor.wake()


def spin_once(executor: Executor, timeout_s: float | None = None) -> None:
    """Run one callback, and log what it raises.

    rclpy raises for what a peer does too, such as an impossible lifecycle transition. That must
    neither end a node nor leave every later call unanswered.
    """
    try:
        executor.spin_once(timeout_sec=timeout_s)
    except Exception:
        _log.exception('A callback failed')


def ignore_destroyed_handles(handler: logging.Handler) -> None:
    """Call before destroying a node. rclpy raises in each thread that is just then publishing."""
    report = threading.excepthook
    threading.excepthook = lambda died: None if died.exc_type is InvalidHandle else report(died)
    handler.addFilter(lambda record: not record.exc_info or record.exc_info[0] is not InvalidHandle)


def log_at_level(logger: RcutilsLogger, level: int, text: str) -> None:
    """Log at a Python level. rclpy ties a severity to a line of source, so each has its own."""
    if level >= logging.ERROR:
        logger.error(text)
    elif level >= logging.WARNING:
        logger.warning(text)
    elif level >= logging.INFO:
        logger.info(text)
    else:
        logger.debug(text)


def guard_responses() -> None:
    """Get responses to clients that DDS would lose them to, which would then wait for ever.

    Fast DDS waits 100 ms to discover a new client's reader, and then drops the response. And a
    client with ROS's default QoS keeps only the last 10 responses that it has not read, whoever
    they are for. This changes every server of the process, rclpy's own services included.
    """
    # A warning is all that rclpy tells of a dropped response.
    warnings.filterwarnings('error', f'.*{_DROPPED}', RuntimeWarning)
    send = Service.send_response

    def send_response(service: Service, response: object, header: object) -> None:
        _deliver(partial(send, service, response, header), service.srv_name)

    Service.send_response = send_response
    # rclpy's ActionServer has no hook for its responses, so this is the handle that it wraps.
    handle = rclpy_implementation.ActionServer
    for part in ('goal', 'result', 'cancel'):
        method = f'send_{part}_response'
        setattr(handle, method, _paced(getattr(handle, method), f"an action's {part} service"))


def _paced(send: Callable[..., None], name: str) -> Callable[..., None]:
    """Return `send` made to wait its turn on a thread, so that a burst is spread out."""
    sender = ThreadPoolExecutor(1)
    places = threading.Semaphore(_MAX_WAITING)

    def send_in_turn(attempt: Callable[[], None]) -> None:
        time.sleep(_HOLD_S)
        try:
            _deliver(attempt, name)
        except Exception:
            _log.exception('A response of %s failed', name)
        places.release()
        time.sleep(_GAP_S)

    def enqueue(handle: Any, header: object, response: object) -> None:
        attempt = partial(send, handle, header, response)
        if places.acquire(blocking=False):
            sender.submit(send_in_turn, attempt)
        else:  # Under a lasting flood, the queue would only grow.
            _deliver(attempt, name)

    return enqueue


def _deliver(attempt: Callable[[], None], name: str) -> None:
    if not _is_sent(attempt):
        threading.Thread(target=_retry, args=(attempt, name), daemon=True).start()


def _is_sent(attempt: Callable[[], None]) -> bool:
    try:
        attempt()
    except Exception as error:
        # Raised inside rclpy's C++, the warning arrives as the cause of a SystemError.
        if _DROPPED not in str(error.__cause__ or error):
            raise
        return False
    return True


def _retry(attempt: Callable[[], None], name: str) -> None:
    with suppress(InvalidHandle):  # The node is stopping.
        for pause_s in _PAUSES_S:
            time.sleep(pause_s)
            if _is_sent(attempt):
                return
        _log.warning('A response of %s was lost: DDS never discovered its client', name)
