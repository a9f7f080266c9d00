"""The `Backend` of running nodes: a robot's, or the base's and through it every robot's."""

import re
import threading
import time
from array import array
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.serialization import deserialize_message

import ego3d_ros.msg as msg
from ego3d_ros.backend.health import NodeReport, RobotHealth, StoredRobot, health_of
from ego3d_ros.backend.memory_browser import MemoryBrowser
from ego3d_ros.backend.protocol import Connection
from ego3d_ros.backend.rpc import remote
from ego3d_ros.backend.viewfinder import Viewfinder
from ego3d_ros.core.alert import Alert
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import Ego3dError, InputError
from ego3d_ros.core.health import Health, Level
from ego3d_ros.core.latest import Latest
from ego3d_ros.core.scene import Found
from ego3d_ros.memory.boundary import Corners
from ego3d_ros.memory.site.entries import SiteKey
from ego3d_ros.query.limits import what_is_wrong
from ego3d_ros.query.progress import OnProgress
from ego3d_ros.ros import names
from ego3d_ros.ros.background_node import BackgroundNode
from ego3d_ros.ros.clients.node_link import NodeLink
from ego3d_ros.ros.conversions.answers import alert_from_msg, answer_to_error
from ego3d_ros.ros.conversions.basic import time_from_msg
from ego3d_ros.ros.conversions.maps import map_from_msg
from ego3d_ros.ros.launch_arguments import resolve_namespace
from ego3d_ros.ros.process import agent_name
from ego3d_ros.ros.subscribers.listener import Listener
from ego3d_ros.viz.moment import Moment

_DISCOVERY_S = 3.0
_TIMEOUT_S = 120.0
_REPORTS_DUE_S = 2.5
_ALERTS_DUE_S = 1.0
_OUR_STATUS = re.compile(r'(?:.*?/)?(perception|memory|reasoner|vlm|fleet|replay): (.*)', re.DOTALL)
_LEVELS: dict[bytes, Level] = {DiagnosticStatus.OK: 'ok', DiagnosticStatus.WARN: 'warn'}


class LiveBackend:
    """See `Backend`. It subscribes to a topic only while that is being asked for."""

    player, is_recorded = None, False

    def __init__(self, namespace: str) -> None:
        self._link = link = NodeLink('ego3d_console', namespace, _DISCOVERY_S, _TIMEOUT_S)
        self.title = self._agent = agent_name(link.node)
        self.memory = remote(MemoryBrowser, partial(self._call, names.BROWSE, None))
        self._lock = threading.Lock()
        self._maps: dict[str, _Maps] = {}
        self._heard: dict[tuple[str, str], tuple[float, NodeReport]] = {}
        self._stored: Sequence[StoredRobot] = ()
        self._diagnostics = Listener(
            link.background,
            DiagnosticArray,
            '/diagnostics',
            500,
            on_message=self._on_diagnostics,
            on_lapse=self._heard.clear,
        )
        self._alerts: deque[Alert] = deque(maxlen=names.ALERTS_QOS.depth)
        self._alerting = Listener(
            link.background,
            msg.Alert,
            names.ALERTS_TOPIC,
            names.ALERTS_QOS,
            on_message=lambda message: self._alerts.append(alert_from_msg(message)),
            on_lapse=self._alerts.clear,
        )

    def connection(self) -> Connection:
        """See `Backend`."""
        if self._link.is_served(names.ASK):
            return Connection('ok', 'Live')
        why = self._link.why_unserved(names.ASK)
        return Connection('error', 'Waiting for the robot', f'No robot answers yet ({why})')

    def own_robot(self) -> str:
        """See `Backend`."""
        is_robot = any(map(self._link.is_served, (names.LOCATE, names.REMEMBER)))
        return self._agent if is_robot else ''

    def robots(self) -> Sequence[RobotHealth]:
        """See `Backend`. The first call waits until every node has had its turn to report."""
        self._diagnostics.renew()
        if self._link.is_served(names.BROWSE):
            with suppress(Ego3dError):  # Its node reports why.
                self._stored = self.memory.robots()
        time.sleep(max(_REPORTS_DUE_S - self._diagnostics.renew(), 0.0))
        now_s, heard, stored = time.monotonic(), self._heard.copy(), self._stored
        reports = [replace(each, age_s=now_s - at_s) for at_s, each in heard.values()]
        is_base = any(each.is_of_base for each in reports if each.agent == self._agent)
        ours = {self._agent, *(each.name for each in stored if is_base)}
        reports = [each for each in reports if each.agent in ours]
        return health_of(stored, reports, expect_nodes=True)

    def ask(self, question: Question, on_progress: OnProgress | None = None) -> Answer:
        """See `Backend`."""
        try:
            if problem := what_is_wrong(question):
                raise InputError(problem)
            return self._link.ask(question, on_progress)
        except Ego3dError as error:
            return answer_to_error(error)

    def locate(self, phrase: str, robot: str) -> Found:
        """See `Backend`."""
        return self._link.locate(phrase, _namespace(robot))

    def next_map(
        self, robot: str, shown: CognitiveMap | None, wait_s: float
    ) -> CognitiveMap | None:
        """See `Backend`."""
        try:
            topic = names.within(_namespace(robot), names.MAP_TOPIC)
        except InputError:  # An imported agent, or one that the base has renamed.
            time.sleep(wait_s)
            return None
        with self._lock:
            if robot not in self._maps:
                self._maps[robot] = _Maps(self._link.background, topic)
        return self._maps[robot].after(shown, wait_s)

    def cameras(self, robot: str) -> Moment:
        """See `Backend`."""
        send = partial(self._call, names.VIEWFINDER, _namespace(robot))
        return remote(Viewfinder, send).cameras()

    def note(self, text: str, robot: str) -> str:
        """See `Backend`."""
        return str(self._link.request(names.REMEMBER, _namespace(robot), text=text).text)

    def name_place(self, name: str, outline: Corners, site: SiteKey) -> str:
        """See `Backend`."""
        frame, map_id, _ = site
        added = self._link.add_place(name, outline, map_id=map_id, frame_id=frame, only_new=True)
        return str(added.text)

    def rename_place(self, name: str, new_name: str, map_id: str = '') -> str:
        """See `Backend`."""
        return self._place(command='rename', name=name, new_name=new_name, map_id=map_id)

    def remove_place(self, name: str, map_id: str = '') -> str:
        """See `Backend`."""
        return self._place(command='remove', name=name, map_id=map_id)

    def watch(self, question: str) -> Alert:
        """See `Backend`."""
        added = self._link.request(names.WATCH, command='add', question=question)
        return alert_from_msg(added.watches[0])

    def unwatch(self, watch_id: str) -> None:
        """See `Backend`."""
        self._link.request(names.WATCH, command='remove', id=watch_id)

    def watches(self) -> Sequence[Alert]:
        """See `Backend`."""
        return [*map(alert_from_msg, self._link.request(names.WATCH, command='list').watches)]

    def alerts(self) -> Sequence[Alert]:
        """See `Backend`. The first call waits for the earlier ones to be sent again."""
        time.sleep(max(_ALERTS_DUE_S - self._alerting.renew(), 0.0))
        return self._alerts.copy()

    def close(self) -> None:
        """See `Backend`."""
        self._link.close()

    def _place(self, **fields: Any) -> str:
        return str(self._link.request(names.PLACE, None, **fields).text)

    def _call(self, service: str, where: str | None, payload: bytes) -> bytes:
        return bytes(self._link.request(service, where, payload=array('B', payload)).payload)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        parts: dict[tuple[str, str], list[Health]] = {}
        for status in message.status:
            if named := _OUR_STATUS.fullmatch(status.name):
                values = {each.key: each.value for each in status.values}
                part = Health(named[2], _LEVELS.get(status.level, 'error'), status.message, values)
                parts.setdefault((status.hardware_id, named[1]), []).append(part)
        for key, own in parts.items():
            stamp_ns = time_from_msg(message.header.stamp)
            self._heard[key] = time.monotonic(), NodeReport(*key, 0.0, own, stamp_ns)


class _Maps:
    """One robot's maps. Only those that somebody takes are decoded."""

    def __init__(self, background: BackgroundNode, topic: str) -> None:
        self._raw: Latest[bytes] = Latest()
        self._decoded: tuple[bytes | None, CognitiveMap | None] = None, None
        self._lock = threading.Lock()
        self._listener = Listener(
            background,
            msg.CognitiveMap,
            topic,
            names.MAP_QOS,
            on_message=self._raw.put,
            on_lapse=lambda: self._raw.put(None),
            raw=True,
        )

    def after(self, shown: CognitiveMap | None, wait_s: float) -> CognitiveMap | None:
        self._listener.renew()
        raw, world = self._decoded
        self._raw.after(raw if world is shown else None, wait_s)
        with self._lock:
            if (raw := self._raw.value) is not self._decoded[0]:
                message = raw and deserialize_message(raw, msg.CognitiveMap)
                self._decoded = raw, map_from_msg(message) if message else None
            return self._decoded[1]


def _namespace(robot: str) -> str:
    return resolve_namespace('' if robot == 'ego' else robot)
