"""Gets responses to clients that DDS would lose them to, which would then wait for ever.

Fast DDS waits 100 ms to discover a new client's reader, and then drops the response. And a client
with ROS's default QoS keeps only the last 10 responses that it has not read, whoever they are for.
"""

import logging
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.service import Service

_log = logging.getLogger(__name__)

_DROPPED = 'client will not receive response'
_PAUSES_S = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0)
# rclpy's ActionClient notes a request after sending it, and ignores a response that comes sooner.
_HOLD_S = 0.01
# It also decodes the status of every goal between two responses, so it reads them slowly.
_GAP_S = 0.04
_MAX_WAITING = 256


def guard_responses() -> None:
    """Change every service and action server of this process, rclpy's own services included."""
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
