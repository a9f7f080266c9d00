"""Calls the nodes' services from a program that is not a node."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from geometry_msgs.msg import Point

import ego3d_ros.srv as srv
from ego3d_ros.core.answer import Answer, Progress, Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError, InputError, UnavailableError
from ego3d_ros.core.scene import Found
from ego3d_ros.pipeline.query_text import with_request
from ego3d_ros.ros import names
from ego3d_ros.ros.background_node import BackgroundNode
from ego3d_ros.ros.clients.query_action import QueryClient
from ego3d_ros.ros.conversions import answers, basic
from ego3d_ros.ros.conversions.maps import object_from_msg
from ego3d_ros.ros.graph import namespaces_serving
from ego3d_ros.ros.services import Caller, timeout_or

_POLL_S = 0.05
# A server replies by its own deadline. This allows for the way there and back.
_GRACE_S = 5.0
_FORGETTING_S = 600.0  # It rewrites the whole file.
_PUBLIC = {
    names.ASK: srv.Ask,
    names.RUN_QUERY: srv.RunQuery,
    names.LOCATE: srv.Locate,
    names.REMEMBER: srv.Remember,
    names.PLACE: srv.Place,
    names.FORGET: srv.Forget,
    names.WATCH: srv.Watch,
}
_KINDS = _PUBLIC | {names.BROWSE: srv.Call, names.VIEWFINDER: srv.Call}


class NodeLink:
    """Each call blocks, and is for any thread but the executor's.

    `where` is the namespace of a service that is not in the link's own.
    """

    def __init__(self, name: str, namespace: str, wait_s: float, timeout_s: float) -> None:
        """A call waits `wait_s` for its server to be discovered, and may then take `timeout_s`."""
        self.background = BackgroundNode(name, namespace)
        self.node = self.background.node
        self.wait_s = wait_s
        self._timeout_s = timeout_s
        self._query = QueryClient(self.background)
        self._lock = threading.Lock()
        self._callers: dict[str, Caller] = {}
        for service in _PUBLIC:
            self._caller(service, None)

    def ask(self, question: Question, on_progress: Callable[[Progress], None] | None) -> Answer:
        """Return the answer. With `on_progress`, a question that stands alone uses the action."""
        timeout_s = question.timeout_s or self._timeout_s
        question = replace(question, timeout_s=timeout_s)
        if question.query and not question.text:
            return self._run(question)
        self.require(names.ASK)
        # A bridge may pass this service, and not the others or the action.
        can_follow = self.is_served(names.RUN_QUERY) and not question.options
        if question.query and can_follow and question.mode == 'auto':
            query = json.dumps(with_request(json.loads(question.query), question))
            return self._run(replace(question, query=query))
        if on_progress and comes_true(lambda: self._query.ready, self.wait_s):
            return self._query.ask(question, _deadline(timeout_s), on_progress)
        response = self._call(names.ASK, answers.question_to_msg(question), timeout_s)
        return answers.answer_from_msg(response.answer)

    def locate(self, phrase: str, where: str | None = None) -> Found:
        """Return the objects that fit a phrase."""
        found = self.request(names.LOCATE, where, accept=('ok', 'not_found'), phrase=phrase)
        return Found(
            objects=tuple(map(object_from_msg, found.objects)),
            frame_id=found.header.frame_id,
            stamp_ns=basic.time_from_msg(found.header.stamp),
            warnings=basic.notices_from_msg(found.warnings),
        )

    def add_place(self, name: str, outline: Sequence[Sequence[float]], **fields: Any) -> Any:
        """Name an outline of x, y corners, or the robot's spot, and return the response."""
        try:
            corners = [Point(x=float(x), y=float(y)) for x, y, *_ in outline]
        except (TypeError, ValueError):
            raise InputError('an outline is a list of x, y corners') from None
        return self.request(names.PLACE, command='add', name=name, outline=corners, **fields)

    def request(
        self,
        service: str,
        where: str | None = None,
        /,
        accept: Sequence[str] = ('ok',),
        **fields: object,
    ) -> Any:
        """Return a service's response, or raise `Ego3dError` if it has another status."""
        timeout_s = max(self._timeout_s, _FORGETTING_S * (service == names.FORGET))
        response = self._call(service, _KINDS[service].Request(**fields), timeout_s, where)
        if hasattr(response, 'error'):
            basic.raise_if_error(response.error)
        elif response.status not in accept:
            refusal = Ego3dError(response.text)
            refusal.status = response.status
            raise refusal
        return response

    def is_served(self, service: str) -> bool:
        """Whether a server has been discovered in the link's namespace."""
        return self._caller(service, None).ready

    def require(self, service: str, where: str | None = None) -> Caller:
        """Wait for a server, or say where there is one."""
        caller = self._caller(service, where)
        if not comes_true(lambda: caller.ready, self.wait_s):
            raise UnavailableError(self.why_unserved(service, where))
        return caller

    def why_unserved(self, service: str, where: str | None = None) -> str:
        """Say that nothing serves a name, and what to look at."""
        others = ', '.join(namespaces_serving(self.node, service))
        hint = f'it is served in {others}' if others else 'are the nodes in this ROS_DOMAIN_ID?'
        return f'nothing serves {self.absolute(service, where)}; {hint}'

    def absolute(self, name: str, where: str | None = None) -> str:
        """Return the full form of a name."""
        return names.within(self.node.get_namespace() if where is None else where, name)

    def close(self) -> None:
        """Leave the graph."""
        if self.node.context.ok():
            self._query.close()
        self.background.close()

    def _run(self, question: Question) -> Answer:
        request = answers.query_to_msg(question)
        return answers.answer_from_msg(self._call(names.RUN_QUERY, request, request.timeout).answer)

    def _call(
        self, service: str, request: object, timeout_s: float, where: str | None = None
    ) -> Any:
        return self.require(service, where).call(request, _deadline(timeout_s))

    def _caller(self, service: str, where: str | None) -> Caller:
        name = self.absolute(service, where)
        with self._lock:
            if name not in self._callers:
                self._callers[name] = self.background.run(
                    lambda: Caller(self.node, _KINDS[service], name)
                )
            return self._callers[name]


def comes_true(condition: Callable[[], bool], within_s: float) -> bool:
    """Wait for a condition, and return whether it holds."""
    patience = Deadline(within_s)
    while not (met := condition()) and not patience.expired:
        time.sleep(_POLL_S)
    return met


def _deadline(timeout_s: float) -> Deadline:
    return Deadline(timeout_or(timeout_s) + _GRACE_S)
