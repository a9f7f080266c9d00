"""The `reasoner` node: answers questions, on a robot or at the base."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rclpy.node import Node

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.scene import Scene
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.core.settings.nodes import ReasonerNodeSettings
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.memory.store.erasure import last_erasure
from ego3d_ros.pipeline.history import open_history
from ego3d_ros.pipeline.memory import memory_path
from ego3d_ros.pipeline.reasoner import MapScene
from ego3d_ros.query.history.history import History, about_the_past, needs_fleet
from ego3d_ros.query.limits import what_is_wrong
from ego3d_ros.query.progress import ReportingVlm
from ego3d_ros.query.reasoner import Reasoner
from ego3d_ros.ros import names
from ego3d_ros.ros.clients.scene import RemoteScene
from ego3d_ros.ros.clients.vlm import connect_vlm
from ego3d_ros.ros.conversions import basic
from ego3d_ros.ros.conversions.answers import answer_to_error, answer_to_msg, question_from_msg
from ego3d_ros.ros.conversions.maps import map_from_msg
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import agent_name, every, now_ns, run_node
from ego3d_ros.ros.publishers.answer_markers import AnswerMarkers
from ego3d_ros.ros.publishers.diagnostics import Diagnostics, Health
from ego3d_ros.ros.servers.forward import FleetLink, RobotLinks
from ego3d_ros.ros.servers.query_action import QueryServer
from ego3d_ros.ros.servers.watch import Watching
from ego3d_ros.ros.services import Workers, serve, timeout_or

_ERASURE_CHECK_S = 0.5


class ReasonerNode(Node):
    """In the fleet's namespace it is the base: it has every robot's memory, and no map."""

    def __init__(self) -> None:
        super().__init__('reasoner')
        options = declare(self, ReasonerNodeSettings)
        self._settings = declare(self, ReasonerSettings)
        self._history_settings = declare(self, HistorySettings)
        self._agent = agent_name(self)
        store = declare(self, StoreSettings)
        sim_time = self.get_parameter('use_sim_time').value
        self._memory_file = memory_path(store, self._agent, sim_time=sim_time)
        self._last_erasure = last_erasure(self._memory_file)
        self._remote_vlm = connect_vlm(self)
        self._vlm = ReportingVlm(self._remote_vlm) if self._remote_vlm else None
        self._history: History | None = None
        self._history_problem = ''
        self._history_lock = threading.Lock()
        self._statuses: Counter[str] = Counter()

        self._is_base = self._agent == options.fleet_namespace.strip('/')
        in_fleet = store.join_fleet and not self._is_base and options.fleet_namespace != 'none'
        self._scene = None if self._is_base else RemoteScene(self, self._on_map)
        watch_file = Path(f'{self._memory_file}.watches.json')
        self._watching = self._scene and Watching(self, self._scene, self._settings, watch_file)
        self._fleet = FleetLink(self, options.fleet_namespace) if in_fleet else None
        self._robots = RobotLinks(self)
        self._markers = AnswerMarkers(self)

        def make_workers() -> Workers:
            return Workers(options.question_threads, options.question_queue_size)

        workers, timeout_s = make_workers(), self._settings.question_timeout_s
        self._serve(srv.Ask, names.ASK, self._ask_for_user, workers)
        QueryServer(
            self, self._ask_for_user, self._respond, workers=workers, default_timeout_s=timeout_s
        )
        if self._is_base:
            # Threads of its own: a question that the base passed to a robot may come back here.
            self._serve(srv.Forward, names.FORWARD, self._ask_for_robot, make_workers())
        every(self, _ERASURE_CHECK_S, self._follow_erasures)
        Diagnostics(self, self._health)

    def _serve(
        self, kind: Any, name: str, ask: Callable[[Any, Deadline], Answer], workers: Workers
    ) -> None:
        serve(
            self,
            kind,
            name,
            lambda request, deadline: kind.Response(answer=self._respond(ask(request, deadline))),
            lambda error: kind.Response(answer=self._respond(answer_to_error(error))),
            workers=workers,
            timeout_s=lambda request: timeout_or(
                request.timeout, self._settings.question_timeout_s
            ),
        )

    def _respond(self, answer: Answer) -> msg.Answer:
        self._statuses[answer.status] += 1
        return answer_to_msg(answer)

    def _on_map(self, world: CognitiveMap) -> None:
        if self._watching:
            self._watching.offer(world)

    def _follow_erasures(self) -> None:
        """Latched topics would go on handing out what has been forgotten."""
        before, self._last_erasure = self._last_erasure, last_erasure(self._memory_file)
        self._markers.expire(self._last_erasure)
        if self._watching and self._last_erasure != before:
            self._watching.drop_past_alerts()

    def _ask_for_user(self, request: srv.Ask.Request, deadline: Deadline) -> Answer:
        question = _checked(question_from_msg(request, now_ns(self)))
        erasure, from_base = last_erasure(self._memory_file), None
        if self._scene is None:
            answer = self._ask_fleet(question, None, deadline)
        else:
            from_base = self._ask_base(question, self._scene, deadline)
            answer = self._ask_on_robot(question, self._scene, from_base, deadline)
        world = self._scene.latest_map() if self._scene else None
        self._markers.show(answer, world, erasure, own=answer is not from_base)
        return answer

    def _ask_base(self, question: Question, scene: Scene, deadline: Deadline) -> Answer | None:
        history = self._open_history()
        if self._fleet and (
            history.needs_fleet(question) if history else needs_fleet(question, self._agent)
        ):
            return self._fleet.ask(question, scene.latest_map(), deadline)
        return None

    def _ask_on_robot(
        self, question: Question, scene: RemoteScene, from_base: Answer | None, deadline: Deadline
    ) -> Answer:
        # A base that has just been set up has no memory, or none of this robot's yet.
        if from_base and (from_base.status != 'no_data' or from_base.evidence):
            return from_base
        answer = self._ask(question, scene, deadline)
        if from_base and answer.status != 'ok':
            return from_base
        return _warned(answer, *scene.faults()) if answer.status == 'no_data' else answer

    def _ask_for_robot(self, request: srv.Forward.Request, deadline: Deadline) -> Answer:
        question = _checked(question_from_msg(request, basic.optional_time_from_msg(request.now)))
        return self._ask_fleet(question, MapScene(map_from_msg(request.asker)), deadline)

    def _ask_fleet(self, question: Question, asker: Scene | None, deadline: Deadline) -> Answer:
        """Answer from the fleet's memory, unless it is about what one robot sees now."""
        bare = replace(question, agents=())
        history = self._open_history()
        if len(question.agents) == 1 and not (
            history.claims(bare) if history else about_the_past(bare)
        ):
            return self._robots.ask(question.agents[0], bare, deadline)
        return self._ask(question, asker, deadline)

    def _ask(self, question: Question, scene: Scene | None, deadline: Deadline) -> Answer:
        history = self._open_history()
        reasoner = Reasoner(self._settings, scene=scene, history=history, vlm=self._vlm)
        answer = reasoner.ask(question, deadline)
        if answer.status == 'no_data' and self._history_problem:
            return _warned(answer, Notice(NoticeCode.MEMORY_UNAVAILABLE, self._history_problem))
        return answer

    def _open_history(self) -> History | None:
        """Try at each question, since the node that makes the file may start later."""
        with self._history_lock:
            if self._history is None and self._memory_file.exists():
                try:
                    self._history = open_history(
                        self._memory_file,
                        self._history_settings,
                        agent='' if self._is_base else self._agent,
                        vlm=self._vlm,
                    )
                    self._history_problem = ''
                except StoreError as error:
                    self._history_problem = str(error)
            return self._history

    def _health(self) -> Iterator[Health]:
        links: dict[str, object] = {'memory_file': self._memory_file}
        if self._remote_vlm:
            links['vlm_reachable'] = self._remote_vlm.ready
        if self._fleet:
            links['fleet_reachable'] = self._fleet.connected
        yield Health('questions', 'ok', 'serving', links | dict(self._statuses))
        if self._watching:
            yield self._watching.health()
        if self._history_problem:
            yield Health('memory', 'error', self._history_problem)


def _warned(answer: Answer, *notices: Notice) -> Answer:
    return replace(answer, warnings=tuple(dict.fromkeys((*answer.warnings, *notices))))


def _checked(question: Question) -> Question:
    """Refuse a question that is over a limit before it is parsed, or sent over the network."""
    if problem := what_is_wrong(question):
        raise InputError(problem)
    return question


def main() -> None:
    """Run the node."""
    run_node(ReasonerNode)
