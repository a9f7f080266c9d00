"""The reasoner's standing questions: `ego3d/watch` and `ego3d/alerts`."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from rclpy.node import Node

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.alert import Alert
from ego3d_ros.core.answer import Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, Ego3dError, InputError
from ego3d_ros.core.health import Health
from ego3d_ros.core.scene import Scene
from ego3d_ros.core.settings.nodes import WatchSettings
from ego3d_ros.query.reasoner import Reasoner
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.standing.watch_file import SavedWatch, WatchFile
from ego3d_ros.query.standing.watches import Watches
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.answers import alert_to_msg
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import agent_name, every, now_ns
from ego3d_ros.ros.services import Workers, serve

_log = logging.getLogger(__name__)

_WAITING_MAPS = 8
_WAITING_REQUESTS = 16
_REQUEST_TIMEOUT_S = 30.0
_AGE_CHECK_S = 0.25


class Watching:
    """Has threads of its own, so that no number of slow questions can hold up an alert."""

    def __init__(
        self, node: Node, scene: Scene | None, reasoner: Callable[[], Reasoner], file: Path
    ) -> None:
        """Resume those in `file`. Raise `InputError` if one of `watches` is not understood."""
        self._node = node
        self._scene = scene
        self._lock = threading.Lock()
        self._checker = Workers(1, _WAITING_MAPS)
        self._checking: Future[None] | None = None
        self._skipped = 0
        self._vocabulary: tuple[str, ...] | None = None
        self._publishing = threading.Lock()
        self._publisher = node.create_publisher(msg.Alert, names.ALERTS_TOPIC, names.ALERTS_QOS)
        options = declare(node, WatchSettings)
        self._watches = Watches(options, reasoner, agent=agent_name(node), on_alert=self._publish)
        for text in options.watches:
            try:
                self._watches.add(Question(text=text), now_ns(node))
            except Refusal as refusal:
                raise InputError(f"parameter 'watches' has '{text}': {refusal}") from None
        self._file = WatchFile(file)
        self._unresumed = list(self._file.watches)
        self._resume()
        serve(
            node,
            srv.Watch,
            names.WATCH,
            self._serve,
            _refuse,
            workers=Workers(1, _WAITING_REQUESTS),
            timeout_s=lambda _: _REQUEST_TIMEOUT_S,
        )
        every(node, _AGE_CHECK_S, self._check_age)

    def offer(self, world: CognitiveMap | None) -> None:
        """Have a map checked. This never blocks."""
        if not self._watches.alerts and not self._unresumed:
            return
        try:
            self._checking = self._checker.submit(lambda: self._check(world))
        except BusyError:
            self._skipped += 1
            _log.warning('Standing questions cannot keep up with the maps; remove some')

    def health(self) -> Health:
        """Say how many are in each state."""
        states = Counter(alert.state for alert in self._watches.alerts)
        values = {**{str(state): n for state, n in states.items()}, 'maps_skipped': self._skipped}
        if waiting := [each for each in self._unresumed if each in self._file.watches]:
            return Health('watches', 'warn', f'Not resumed yet: {", ".join(waiting)}', values)
        if problem := self._file.problem:
            return Health('watches', 'warn', f'They will not outlast a restart: {problem}', values)
        return Health('watches', 'ok', f'{states.total()} standing questions', values)

    def drop_past_alerts(self) -> None:
        """Stop sending new subscribers what is latched. Call this from the executor's thread."""
        with self._publishing:
            self._node.destroy_publisher(self._publisher)
            self._publisher = self._node.create_publisher(
                msg.Alert, names.ALERTS_TOPIC, names.ALERTS_QOS
            )

    def _check_age(self) -> None:
        """No map arrives to say that the maps have stopped, or that the memory has grown."""
        if self._checking is None or self._checking.done():
            self.offer(self._scene.latest_map() if self._scene else None)

    def _check(self, world: CognitiveMap | None) -> None:
        with self._lock:
            if world and world.vocabulary != self._vocabulary:
                self._vocabulary = world.vocabulary
                self._resume()
            self._watches.check(world, now_ns(self._node))

    def _resume(self) -> None:
        """Some nouns are understood only once a map has brought the vocabulary."""
        waiting, self._unresumed = self._unresumed, []
        for watch_id in waiting:
            try:
                if saved := self._file.watches.get(watch_id):
                    self._add(watch_id, saved)
            except Refusal:
                self._unresumed.append(watch_id)

    def _publish(self, alert: Alert) -> None:
        _log.debug("'%s' is %s: %s", alert.question, alert.state, alert.answer.text)
        with self._publishing:
            self._publisher.publish(alert_to_msg(alert))

    def _serve(self, request: srv.Watch.Request, deadline: Deadline) -> srv.Watch.Response:
        command = request.command or ('add' if request.question else 'list')
        if command == 'list':
            alerts = self._watches.alerts
            text = f'Standing questions: {len(alerts)}.'
            return srv.Watch.Response(status='ok', text=text, watches=[*map(alert_to_msg, alerts)])
        try:
            with self._lock:
                deadline.check()
                alert, text = self._change(command, request)
        except Refusal as refusal:
            return srv.Watch.Response(status=refusal.answer.status, text=refusal.answer.text)
        return srv.Watch.Response(
            status='ok', text=text, id=alert.id, watches=[alert_to_msg(alert)]
        )

    def _change(self, command: str, request: srv.Watch.Request) -> tuple[Alert, str]:
        if command == 'remove':
            self._file.put(request.id, None)
            removed = self._watches.remove(request.id, now_ns(self._node))
            return removed, removed.answer.text
        if command != 'add':
            raise InputError(f"the command '{command[:40]}' is unknown; use add, list or remove")
        watch = SavedWatch(
            question=request.question,
            reference_frame=request.reference_frame,
            hold_s=request.hold_s,
            since_ns=now_ns(self._node),
        )
        alert = self._add(request.id, watch)
        saved = self._file.watches.get(alert.id)
        if not saved or saved.model_copy(update={'since_ns': watch.since_ns}) != watch:
            self._file.put(alert.id, watch)
        until = f', but only until a restart: {self._file.problem}' if self._file.problem else ''
        return alert, f'Watching{until}. It is {alert.state} now. {alert.answer.text}'

    def _add(self, watch_id: str, watch: SavedWatch) -> Alert:
        question = Question(text=watch.question, reference_frame=watch.reference_frame)
        return self._watches.add(
            question,
            now_ns(self._node),
            watch_id=watch_id,
            hold_s=watch.hold_s,
            since_ns=watch.since_ns,
        )


def _refuse(error: Ego3dError) -> srv.Watch.Response:
    return srv.Watch.Response(status=error.status, text=error.sentence)
