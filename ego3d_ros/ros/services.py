"""Serves and calls services without ever blocking, or spinning in, the executor's thread."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.service import Service
from rclpy.task import Future

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, DeadlineError, Ego3dError, UnavailableError
from ego3d_ros.ros.rclpy_workarounds import complete_from_thread

_log = logging.getLogger(__name__)

_T = TypeVar('_T')
_Job = tuple['futures.Future[Any]', Callable[[], Any]]
_this_thread = threading.local()

_POLL_S = 0.1
_MAX_TIMEOUT_S = 3600.0
_DISCOVERY_S = 1.0
# Work that watches its deadline has a better reply than the bare one, so it gets the first word.
_GRACE_S = 0.25

SERVICE_QOS = QoSProfile(depth=256)
"""With ROS's own depth of 10, DDS overwrites a burst's requests, and they never get a response."""


class Workers:
    """A few threads behind a bounded queue, and as many again for work that has stepped aside."""

    def __init__(self, threads: int, queue_size: int) -> None:
        self._threads = threads
        self._capacity = threads + queue_size
        self._pool = futures.ThreadPoolExecutor(threads + self._capacity)
        self._lock = threading.Lock()
        self._waiting: deque[_Job] = deque()
        self._running = self._aside = 0
        self._slow_turns = threading.Semaphore(threads)

    def submit(self, work: Callable[[], _T]) -> 'futures.Future[_T]':
        """Start or queue `work`, or raise `BusyError`."""
        job: futures.Future[_T] = futures.Future()
        with self._lock:
            self._waiting = deque(each for each in self._waiting if not each[0].cancelled())
            self._require_room(self._running + len(self._waiting))
            self._waiting.append((job, work))
            self._start_waiting()
        return job

    def _require_room(self, taken: int) -> None:
        if taken >= self._capacity:
            raise BusyError(f'{self._capacity} requests are already running or waiting')

    def _start_waiting(self) -> None:
        while self._waiting and self._running < self._threads:
            job, work = self._waiting.popleft()
            if job.set_running_or_notify_cancel():
                self._running += 1
                with suppress(RuntimeError):  # The interpreter is shutting down.
                    self._pool.submit(self._run, [(job, work)])

    def _run(self, handed: list[_Job]) -> None:
        job, work = handed.pop()  # An error's frames would reach them through the pool's call.
        try:
            with ExitStack() as turn:
                turn.callback(self._leave)
                _this_thread.step_aside = partial(self._step_aside, turn)
                result = work()
        except BaseException as error:
            job.set_exception(error)
            del job, work  # The error holds this frame: a cycle that would keep the request.
        else:
            job.set_result(result)

    def _leave(self) -> None:
        with self._lock:
            self._running -= 1
            self._start_waiting()

    def _step_aside(self, turn: ExitStack, deadline: Deadline) -> None:
        with self._lock:
            self._require_room(self._aside)
            self._aside += 1
        turn.close()
        turn.callback(self._leave_aside)
        while not self._slow_turns.acquire(timeout=_POLL_S):
            deadline.check()
        turn.callback(self._slow_turns.release)

    def _leave_aside(self) -> None:
        with self._lock:
            self._aside -= 1


def step_aside(deadline: Deadline) -> None:
    """Give this worker's turn to the next request, and go on in turn with other slow work.

    Raises:
        BusyError: Too much of that is running or waiting.
        DeadlineError: Its turn did not come in time.
    """
    if step := vars(_this_thread).pop('step_aside', None):
        step(deadline)


def serve(
    node: Node,
    service_type: type,
    name: str,
    work: Callable[[Any, Deadline], Any],
    refuse: Callable[[Ego3dError], Any],
    *,
    workers: Workers,
    timeout_s: Callable[[Any], float],
) -> Service:
    """Offer a service whose every request gets a response, by its deadline at the latest.

    Args:
        node: Whose service it is.
        service_type: The generated class.
        name: The service's name.
        work: Makes the response to a request, on one of `workers`.
        refuse: Makes the response when `work` raises, cannot be queued, or runs out of time.
        workers: Several services may share them.
        timeout_s: How long a request may take, its wait in the queue included.
    """

    async def respond(request: object, _: object) -> object:
        try:
            deadline = Deadline(min(timeout_s(request), _MAX_TIMEOUT_S))
            return await outcome(node, workers.submit(lambda: work(request, deadline)), deadline)
        except Ego3dError as error:
            return refuse(error)

    return node.create_service(
        service_type,
        name,
        respond,
        qos_profile=SERVICE_QOS,
        callback_group=ReentrantCallbackGroup(),
    )


async def outcome(node: Node, job: 'futures.Future[_T]', deadline: Deadline) -> _T:
    """Await a thread's result in a callback, while the executor goes on with other callbacks.

    Raises:
        Ego3dError: The job failed, or is still not done at its deadline.
    """
    executor = node.executor
    settled = Future(executor=executor)

    def settle(*_: object) -> None:
        complete_from_thread(settled, executor)

    alarm = threading.Timer(deadline.remaining_s + _GRACE_S, settle)
    alarm.start()
    job.add_done_callback(settle)
    await settled
    alarm.cancel()
    if job.cancel() or not job.done():
        raise DeadlineError('the time ran out')
    try:
        return job.result()
    except Ego3dError:
        raise
    except Exception as error:
        _log.exception('A request failed')
        raise Ego3dError(f'internal error: {error!r}') from error
    finally:
        del job  # It holds its error, which holds this frame: a cycle that would keep the request.


class Caller:
    """A service client for worker threads."""

    def __init__(self, node: Node, service_type: type, name: str) -> None:
        self._node = node
        self._name = name
        self._client = node.create_client(
            service_type, name, qos_profile=SERVICE_QOS, callback_group=ReentrantCallbackGroup()
        )

    @property
    def ready(self) -> bool:
        """Whether a server has been discovered."""
        return bool(self._client.service_is_ready())

    def call(
        self, request: object, deadline: Deadline, watch: Callable[[], None] = lambda: None
    ) -> Any:
        """Return the response. Never call this from the executor's thread.

        Args:
            request: What to send.
            deadline: When to give up.
            watch: Called now and then during the wait, which it may end by raising.

        Raises:
            UnavailableError: There is no server, or it went away.
            DeadlineError: The deadline passed or was cancelled.
        """
        self._await_discovery(deadline)
        done = threading.Event()
        future = self._client.call_async(request)
        future.add_done_callback(lambda _: done.set())
        try:
            while not (done.wait(_POLL_S) or future.done()):
                deadline.check()
                watch()
                if not self.ready:
                    raise UnavailableError(f'the server of {self._name} went away')
        finally:
            self._client.remove_pending_request(future)
        return future.result()

    def _await_discovery(self, deadline: Deadline) -> None:
        patience = Deadline(_DISCOVERY_S)
        while not self.ready:
            deadline.check()
            if patience.expired:
                raise UnavailableError(f'nothing serves {self._name}')
            time.sleep(_POLL_S)

    def close(self) -> None:
        """Give the client back. Call this from the executor's thread."""
        self._node.destroy_client(self._client)


def timeout_or(seconds: float, default_s: float = _MAX_TIMEOUT_S) -> float:
    """Read a request's `timeout` field, in which zero stands for the default."""
    return min(seconds if seconds > 0 else default_s, _MAX_TIMEOUT_S)
