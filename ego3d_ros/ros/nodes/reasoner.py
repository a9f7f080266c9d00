"""The `reasoner` node: answers questions, on a robot or at the base."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import NoMemoryError, StoreError
from ego3d_ros.core.health import Health
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.place_names import place_named_by
from ego3d_ros.core.scene import Scene
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.core.settings.nodes import ReasonerNodeSettings
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.store.erasure import ErasureCounter
from ego3d_ros.memory.store.location import Database
from ego3d_ros.pipeline.history import open_history
from ego3d_ros.pipeline.memory import default_file, memory_location
from ego3d_ros.pipeline.reasoner import MapScene
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.english import Reading
from ego3d_ros.query.history import History
from ego3d_ros.query.ir_json import read_query
from ego3d_ros.query.progress import ReportingVlm
from ego3d_ros.query.reasoner import Reasoner, share_interpreter
from ego3d_ros.query.refusal import is_absence
from ego3d_ros.query.sources.map.age import needs_fresh_map
from ego3d_ros.ros import names
from ego3d_ros.ros.clients.scene import RemoteScene
from ego3d_ros.ros.clients.vlm import connect_vlm
from ego3d_ros.ros.conversions.answers import (
    answer_to_error,
    answer_to_msg,
    answer_to_text_msg,
    query_from_msg,
    question_from_msg,
)
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import agent_name, every, now_ns, run_node
from ego3d_ros.ros.publishers.answer_markers import AnswerMarkers
from ego3d_ros.ros.publishers.diagnostics import Diagnostics
from ego3d_ros.ros.servers.forward import FleetLink, RobotLinks, read_forwarded
from ego3d_ros.ros.servers.query_action import QueryServer
from ego3d_ros.ros.servers.watch import Watching
from ego3d_ros.ros.services import Caller, Workers, serve, step_aside, timeout_or

_ERASURE_CHECK_S = 0.25
_RETRY_S = 2.0
# The robot already has an answer, which a poor link should not hold up for long.
_SECOND_OPINION_S = 5.0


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
        self._memory = memory_location(store, self._agent, sim_time=sim_time)
        self._erasures = ErasureCounter(self._memory)
        self._last_erasure = self._erasures.last_erasure()
        self._remote_vlm = connect_vlm(self)
        self._vlm = ReportingVlm(self._remote_vlm) if self._remote_vlm else None
        self._history: History | None = None
        self._history_problem = ''
        self._history_lock = threading.Lock()
        self._statuses: Counter[str] = Counter()

        self._is_base = self._agent == options.fleet_namespace.strip('/')
        in_fleet = store.join_fleet and not self._is_base and options.fleet_namespace != 'none'
        self._scene = None if self._is_base else RemoteScene(self, self._on_map)
        beside = self._memory
        if isinstance(beside, Database):
            beside = default_file(self._agent, sim_time=sim_time)
        watch_file = Path(f'{beside}.watches.json')
        own = partial(self._reasoner, self._scene, '' if self._is_base else self._agent)
        self._watching = Watching(self, self._scene, own, watch_file)
        self._remember = None if self._is_base else Caller(self, srv.Remember, names.REMEMBER)
        self._fleet = FleetLink(self, options.fleet_namespace) if in_fleet else None
        self._robots = RobotLinks(self, self._remembered_robots)
        self._markers = AnswerMarkers(self)

        def make_workers() -> Workers:
            return Workers(options.question_threads, options.question_queue_size)

        workers, timeout_s = make_workers(), self._settings.question_timeout_s
        self._serve(srv.Ask, names.ASK, self._ask, workers)
        self._serve(srv.AskText, names.ASK_TEXT, self._ask_text, workers)
        self._serve(srv.RunQuery, names.RUN_QUERY, self._run_query, workers)
        QueryServer(self, self._ask, self._respond, workers=workers, default_timeout_s=timeout_s)
        if self._is_base:
            # Threads of its own: a question that the base passed to a robot may come back here.
            self._serve(srv.Forward, names.FORWARD, self._ask_for_robot, make_workers())
        BackgroundWorker('erasures', self._count_erasures).start()
        every(self, _ERASURE_CHECK_S, self._follow_erasures)
        Diagnostics(self, self._health)

    def _serve(
        self, kind: Any, name: str, ask: Callable[[Any, Deadline], Answer], workers: Workers
    ) -> None:
        def respond(answer: Answer) -> Any:
            if kind is srv.AskText:
                return answer_to_text_msg(self._counted(answer))
            return kind.Response(answer=self._respond(answer))

        serve(
            self,
            kind,
            name,
            lambda request, deadline: respond(ask(request, deadline)),
            lambda error: respond(answer_to_error(error)),
            workers=workers,
            timeout_s=lambda request: timeout_or(
                getattr(request, 'timeout', 0.0), self._settings.question_timeout_s
            ),
        )

    def _respond(self, answer: Answer) -> msg.Answer:
        return answer_to_msg(self._counted(answer))

    def _counted(self, answer: Answer) -> Answer:
        self._statuses[answer.status] += 1
        return answer

    def _on_map(self, world: CognitiveMap) -> None:
        self._watching.offer(world)

    def _count_erasures(self) -> float:
        self._erasures.last_erasure()
        return _RETRY_S if self._erasures.is_failing else _ERASURE_CHECK_S

    def _follow_erasures(self) -> None:
        """Latched topics would go on handing out what has been forgotten."""
        before, self._last_erasure = self._last_erasure, self._erasures.latest
        self._markers.expire(self._last_erasure)
        if self._last_erasure != before:
            self._watching.drop_past_alerts()

    def _ask(self, request: srv.Ask.Request, deadline: Deadline) -> Answer:
        return self._ask_for_user(question_from_msg(request, now_ns(self)), deadline)

    def _ask_text(self, request: srv.AskText.Request, deadline: Deadline) -> Answer:
        return self._ask_for_user(Question(text=request.question, now_ns=now_ns(self)), deadline)

    def _run_query(self, request: srv.RunQuery.Request, deadline: Deadline) -> Answer:
        question = query_from_msg(request, now_ns(self))
        if question.text.strip():
            question = _within(question, read_query(question.query, self._history_settings.zone))
        return self._ask_for_user(question, deadline)

    def _ask_for_user(self, question: Question, deadline: Deadline) -> Answer:
        is_statement = not (question.options or question.query or '?' in question.text)
        if self._remember and is_statement and place_named_by(question.text):
            reply = self._remember.call(srv.Remember.Request(text=question.text), deadline)
            return Answer(status=reply.status, text=reply.text, method='memory')
        erasures, is_own = self._erasures, True
        erasure = erasures.latest if erasures.is_failing else erasures.last_erasure()
        if self._scene is None:
            answer = self._ask_at_base(question, self._reasoner(None, ''), deadline)
        else:
            answer, is_own = self._ask_on_robot(question, self._scene, deadline)
        world = self._scene.latest_map() if self._scene else None
        self._markers.show(answer, world, erasure, own=is_own)
        return answer

    def _ask_on_robot(
        self, question: Question, scene: RemoteScene, deadline: Deadline
    ) -> tuple[Answer, bool]:
        """Return the answer, and whether it is the robot's own and not the base's."""
        reasoner, fleet, from_base = self._reasoner(scene, self._agent), self._fleet, None
        reading = _read(reasoner, question, deadline)
        if fleet and ir.needs_fleet(reading.query, self._agent):
            from_base = fleet.ask(question, scene.latest_map(), deadline)
        # A base that has just been set up has no memory, or none of this robot's yet.
        if from_base and (from_base.status != 'no_data' or from_base.evidence):
            return from_base, False
        answer = self._answer(reasoner, question, reading, deadline)
        if from_base and answer.status != 'ok':
            return from_base, False
        if fleet and is_absence(answer) and _may_be_elsewhere(reading.query):
            from_base = fleet.ask(question, scene.latest_map(), deadline, _SECOND_OPINION_S)
            if from_base and from_base.status in ('ok', 'ambiguous'):
                return from_base, False
        return _warned(answer, *scene.faults()) if answer.status == 'no_data' else answer, True

    def _ask_for_robot(self, request: srv.Forward.Request, deadline: Deadline) -> Answer:
        question, world = read_forwarded(request)
        reasoner = self._reasoner(MapScene(world) if world else None, request.asker.agent)
        return self._ask_at_base(question, reasoner, deadline)

    def _ask_at_base(self, question: Question, reasoner: Reasoner, deadline: Deadline) -> Answer:
        """Answer from the fleet's memory, unless it is about what one robot sees now."""
        reading = _read(reasoner, question, deadline)
        agents = set(reading.query.agents)
        if len(agents) == 1 and agents != {reasoner.robot} and not ir.needs_memory(reading.query):
            return self._robots.ask(agents.pop(), question, deadline)
        return self._answer(reasoner, question, reading, deadline)

    def _reasoner(self, scene: Scene | None, robot: str) -> Reasoner:
        return Reasoner(
            self._settings,
            scene=scene,
            history=self._open_history(),
            vlm=self._vlm,
            zone=self._history_settings.zone,
            robot=robot,
        )

    def _answer(
        self, reasoner: Reasoner, question: Question, reading: Reading, deadline: Deadline
    ) -> Answer:
        answer = reasoner.ask(question, deadline, reading)
        if answer.status == 'no_data' and self._history_problem:
            return _warned(answer, Notice(NoticeCode.MEMORY_UNAVAILABLE, self._history_problem))
        return answer

    def _open_history(self) -> History | None:
        """Try at each question, since the node that makes the memory may start later."""
        with self._history_lock:
            if self._history is None:
                try:
                    self._history = open_history(
                        self._memory,
                        self._history_settings,
                        agent='' if self._is_base else self._agent,
                    )
                    self._history_problem = ''
                except NoMemoryError:
                    self._history_problem = ''
                except StoreError as error:
                    self._history_problem = str(error)
            return self._history

    def _remembered_robots(self) -> Sequence[str]:
        history, contents = self._open_history(), None
        with suppress(StoreError):
            contents = history.recall.contents() if history else None
        return contents.agents if contents else ()

    def _health(self) -> Iterator[Health]:
        links: dict[str, object] = {'memory_file': self._memory, 'is_base': self._is_base}
        if self._remote_vlm:
            links['vlm_reachable'] = self._remote_vlm.ready
        if self._fleet:
            links['fleet_reachable'] = self._fleet.connected
        yield Health('questions', 'ok', 'serving', links | dict(self._statuses))
        yield self._watching.health()
        if self._history_problem:
            yield Health('memory', 'error', self._history_problem)


def _read(reasoner: Reasoner, question: Question, deadline: Deadline) -> Reading:
    """Read a question. One about the past may take long, so it makes way for those about now."""
    reading = reasoner.read(question, deadline)
    if ir.needs_memory(reading.query):
        step_aside(deadline)
    return reading


def _warned(answer: Answer, *notices: Notice) -> Answer:
    return replace(answer, warnings=tuple(dict.fromkeys((*answer.warnings, *notices))))


def _within(follow_up: Question, query: ir.Query) -> Question:
    """`RunQuery` has no fields for these, so a follow-up takes them from its query."""
    return replace(
        follow_up,
        agents=query.agents,
        start_ns=None if query.start is None else to_ns(query.start),
        end_ns=None if query.end is None else to_ns(query.end),
        reference_frame=query.reference_frame,
    )


def _may_be_elsewhere(query: ir.Query) -> bool:
    """Whether another robot's memory could place what this one's map and memory lack."""
    is_placing = isinstance(query, ir.Where | ir.Goal | ir.Distance)
    return is_placing and not (query.agents or ir.needs_memory(query) or needs_fresh_map(query))


def main() -> None:
    """Run the node."""
    share_interpreter()
    run_node(ReasonerNode)
