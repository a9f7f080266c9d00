"""How a question travels between a robot and the base."""

import threading
from dataclasses import replace

from rclpy.node import Node

import ego3d_ros.srv as srv
from ego3d_ros.core.answer import Answer, Progress, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, UnavailableError
from ego3d_ros.core.pose import Pose
from ego3d_ros.query.progress import report
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.answers import answer_from_msg, question_to_msg
from ego3d_ros.ros.conversions.basic import time_to_msg
from ego3d_ros.ros.conversions.maps import map_to_msg
from ego3d_ros.ros.graph import is_served
from ego3d_ros.ros.process import agent_name
from ego3d_ros.ros.services import Caller

# The rest of the time is kept for the robot's own answer, in case the link has just dropped.
_FLEET_SHARE = 0.75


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
        self, question: Question, own_map: CognitiveMap | None, deadline: Deadline
    ) -> Answer | None:
        """Return the fleet's answer, or `None` if the robot has to answer for itself."""
        if not self.connected:
            return None
        timeout_s = deadline.remaining_s * _FLEET_SHARE
        nowhere = CognitiveMap(stamp_ns=0, frame_id='', agent=self._agent, ego=Pose(), objects=())
        request = question_to_msg(replace(question, timeout_s=timeout_s), srv.Forward.Request)
        request.now = time_to_msg(question.now_ns)
        request.asker = map_to_msg(own_map or nowhere)
        report(Progress('forwarded'))
        try:
            response = self._caller.call(request, Deadline(timeout_s), deadline.check)
        except (UnavailableError, DeadlineError):
            return None
        answer = answer_from_msg(response.answer)
        return None if answer.status in ('busy', 'timeout') else answer


class RobotLinks:
    """The base's way to the robots' reasoners, since only a robot has its map and images."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._lock = threading.Lock()
        self._callers: dict[str, Caller] = {}

    def ask(self, agent: str, question: Question, deadline: Deadline) -> Answer:
        """Return a robot's answer, or raise `UnavailableError`."""
        with self._lock:
            if agent not in self._callers:
                name = names.within('' if agent == 'ego' else agent, names.ASK)
                if not is_served(self._node, name):
                    raise UnavailableError(f"the robot '{agent}' cannot be reached")
                self._callers[agent] = Caller(self._node, srv.Ask, name)
        request = question_to_msg(replace(question, timeout_s=deadline.remaining_s))
        report(Progress('forwarded'))
        return answer_from_msg(self._callers[agent].call(request, deadline).answer)
