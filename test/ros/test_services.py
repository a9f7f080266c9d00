"""Every request gets a response, and no wait outlasts its deadline."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ego3d_ros import srv
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, InputError, UnavailableError
from ego3d_ros.ros.services import Caller, Workers, serve, timeout_or


class Server:
    """One thread and one place in the queue. The phrase says how the work goes."""

    def __init__(self, ros):
        self.started = []
        self.release = threading.Event()
        self.service = serve(
            ros.node,
            srv.Locate,
            '/work',
            self._work,
            lambda error: srv.Locate.Response(status=error.status, text=str(error)),
            workers=Workers(1, 1),
            timeout_s=lambda request: timeout_or(request.timeout),
        )

    def _work(self, request, deadline):
        self.started.append(request.phrase)
        if request.phrase == 'refuse':
            raise InputError('no good')
        if request.phrase == 'bug':
            raise KeyError('oops')
        if request.phrase == 'hang':
            self.release.wait()
        return srv.Locate.Response(status='ok')


@pytest.fixture
def server(ros):
    server = Server(ros)
    yield server
    server.release.set()


def call(ros, phrase, timeout=0.0):
    return ros.call(srv.Locate, '/work', phrase=phrase, timeout=timeout)


def test_errors_and_bugs_become_responses(ros, server):
    assert call(ros, 'refuse').status == 'invalid'
    assert 'oops' in call(ros, 'bug').text
    assert call(ros, 'fine').status == 'ok'


def test_a_refused_request_is_freed_without_the_garbage_collector(ros, server):
    def held():
        requests = (each for each in gc.get_objects() if type(each) is srv.Locate.Request)
        return sum(request.phrase == 'refuse' for request in requests)

    gc.collect()
    gc.disable()
    try:
        for phrase in ['refuse'] * 10 + ['fine']:
            call(ros, phrase)
        assert held() == 0
    finally:
        gc.enable()


def test_past_the_queue_is_busy_at_once(ros, server):
    assert call(ros, 'fine').status == 'ok'
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(call, ros, 'hang') for _ in range(6)]
        ros.wait(lambda: sum(each.done() for each in calls) == 4)
        server.release.set()
    assert sorted(each.result().status for each in calls) == ['busy'] * 4 + ['ok'] * 2


def test_stuck_work_times_out_and_what_expired_in_the_queue_never_runs(ros, server):
    assert call(ros, 'hang', 0.2).status == 'timeout'
    assert call(ros, 'queued', 0.2).status == 'timeout'
    server.release.set()
    assert call(ros, 'fine').status == 'ok'
    assert server.started == ['hang', 'fine']


def test_a_caller_names_a_missing_server(ros):
    with pytest.raises(UnavailableError, match='/nowhere'):
        Caller(ros.node, srv.Locate, '/nowhere').call(srv.Locate.Request(), Deadline(30))


def test_a_caller_stops_at_its_own_deadline(ros, server):
    caller = Caller(ros.node, srv.Locate, '/work')
    ros.wait(lambda: caller.ready)
    with pytest.raises(DeadlineError):
        caller.call(srv.Locate.Request(phrase='hang'), Deadline(0.3))
