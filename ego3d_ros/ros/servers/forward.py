"""How a question travels between a robot and the base."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from rclpy.node import Node

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.answer import Answer, Progress, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, UnavailableError
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.progress import report
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.answers import (
    answer_from_msg,
    query_to_msg,
    question_from_msg,
    question_to_msg,
)
from ego3d_ros.ros.conversions.basic import optional_time_from_msg, time_to_msg
from ego3d_ros.ros.conversions.maps import map_from_msg, map_to_msg
from ego3d_ros.ros.graph import is_served
from ego3d_ros.ros.process import agent_name
from ego3d_ros.ros.services import Caller

# The rest of the time is kept for the robot's own answer, in case the link has just dropped.
_FLEET_SHARE = 0.75
# A released message cannot gain a field, so with this mode the first option is a query's JSON.
_QUERY_MODE = 'run_query'
_MOST_NAMES = 20


class FleetLink:
    """A robot's way to the base's reasoner."""

    def __init__(self, node: Node, namespace: str) -> None:
        self._agent = agent_name(node)
        self._caller = Caller(node, srv.Forward, names.within(namespace, names.FORWARD))

    @property
    def connected(self) -> bool:
        """Whether the base has been discovered."""
        return self._caller.ready

    def ask(
        self,
        question: Question,
        own_map: CognitiveMap | None,
        deadline: Deadline,
        within_s: float = math.inf,
    ) -> Answer | None:
        """Return the fleet's answer, or `None` if the robot has to answer for itself."""
        if not self.connected:
            return None
        timeout_s = min(deadline.remaining_s * _FLEET_SHARE, within_s)
        request = question_to_msg(replace(question, timeout_s=timeout_s), srv.Forward.Request)
        if question.query:
            request.mode, request.options = _QUERY_MODE, [question.query, *question.options]
        request.now = time_to_msg(question.now_ns)
        request.asker = map_to_msg(own_map) if own_map else msg.CognitiveMap(agent=self._agent)
        report(Progress('forwarded'))
        try:
            response = self._caller.call(request, Deadline(timeout_s), deadline.check)
        except (UnavailableError, DeadlineError):
            return None
        answer = answer_from_msg(response.answer)
        return None if answer.status in ('busy', 'timeout') else answer


def read_forwarded(request: srv.Forward.Request) -> tuple[Question, CognitiveMap | None]:
    """Return what `FleetLink` sent: the question, and the robot's map if it has one."""
    question = question_from_msg(request, optional_time_from_msg(request.now))
    if question.mode == _QUERY_MODE and question.options:
        query, *options = question.options
        question = replace(question, mode='auto', query=query, options=options)
    return question, map_from_msg(request.asker) if request.asker.header.frame_id else None


class RobotLinks:
    """The base's way to the robots' reasoners, since only a robot has its map and images."""

    def __init__(self, node: Node, remembered: Callable[[], Sequence[str]]) -> None:
        """`remembered` returns the robots that the base's memory has."""
        self._node = node
        self._remembered = remembered
        self._lock = threading.Lock()
        self._callers: dict[str, Caller] = {}

    def ask(self, agent: str, question: Question, deadline: Deadline) -> Answer:
        """Return a robot's answer, or raise `UnavailableError`."""
        question = replace(question, timeout_s=deadline.remaining_s)
        if question.query:
            kind, service, request = srv.RunQuery, names.RUN_QUERY, query_to_msg(question)
        else:
            kind, service, request = srv.Ask, names.ASK, question_to_msg(question)
        name = names.within('' if agent == 'ego' else agent, service)
        with self._lock:
            if name not in self._callers and is_served(self._node, name):
                self._callers[name] = Caller(self._node, kind, name)
        if name not in self._callers:
            raise UnavailableError(self._why_not(agent))
        report(Progress('forwarded'))
        try:
            return answer_from_msg(self._callers[name].call(request, deadline).answer)
        except UnavailableError:
            raise UnavailableError(f"the robot '{agent}' cannot be reached") from None

    def _why_not(self, agent: str) -> str:
        known = self._remembered()
        if agent not in known:
            others = f'. The memory has {listed(known[:_MOST_NAMES])}' if known else ''
            return f"no robot named '{agent}' is running or remembered{others}"
        namesake, _, number = agent.rpartition('-')
        if namesake in known and number.isdigit():
            return (
                f"'{agent}' is the memory's name for another robot that is also called "
                f"'{namesake}'. To ask what it sees now, give it a namespace of its own"
            )
        return f"the robot '{agent}' cannot be reached"
