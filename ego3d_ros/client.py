"""Talks to running nodes from any Python program. It needs ROS 2 and the built package.

The names in `__all__` are public, and stay compatible.
"""

from collections.abc import Callable, Mapping, Sequence

from geometry_msgs.msg import PoseStamped

import ego3d_ros.msg as msg
from ego3d_ros.core.alert import Alert
from ego3d_ros.core.answer import Answer, Progress, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import Ego3dError, InputError, UnavailableError
from ego3d_ros.core.scene import Found
from ego3d_ros.pipeline.conversation import Conversation
from ego3d_ros.pipeline.query_text import query_to_text
from ego3d_ros.ros import names
from ego3d_ros.ros.clients.node_link import NodeLink, comes_true
from ego3d_ros.ros.conversions import answers, basic
from ego3d_ros.ros.conversions.maps import map_from_msg
from ego3d_ros.ros.conversions.places import NamedPlace, place_from_msg

__all__ = [
    'Alert',
    'Answer',
    'Client',
    'CognitiveMap',
    'Ego3dError',
    'Found',
    'NamedPlace',
    'Progress',
    'pose_of',
]


class Client:
    """Each call blocks, and is safe from any thread but that of an `on_alert` callback.

    It has a node and a thread of its own, so the program need not initialise or spin rclpy. A
    call raises `Ego3dError` if nothing serves it or, except for `ask` and `run`, if it is refused.

    Args:
        namespace: The robot's, or `/fleet`.
        wait_s: How long a call waits for its server to be discovered.
        timeout_s: How long it may then take, unless it brings its own.
    """

    def __init__(
        self, namespace: str = '', *, wait_s: float = 10.0, timeout_s: float = 120.0
    ) -> None:
        self._link = NodeLink('ego3d_client', namespace, wait_s, timeout_s)
        self._map: msg.CognitiveMap | None = None
        self._wants_maps = False
        self._conversation = Conversation()

    def ask(
        self,
        question: str,
        *,
        options: Sequence[str] = (),
        agents: Sequence[str] = (),
        start_ns: int | None = None,
        end_ns: int | None = None,
        reference_frame: str = '',
        mode: str = 'auto',
        timeout_s: float | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Answer:
        """Return the answer, whatever its status.

        With `on_progress` it goes through the action, and Ctrl-C, or any exception from that
        callback, cancels the question.

        A follow-up, such as "how far is it?", goes on from this client's last answer. It goes
        through `ego3d/run_query`, which tells no progress. With `options` or another `mode`, a
        question stands alone.
        """
        asked = Question(
            text=question,
            options=options,
            agents=agents,
            start_ns=start_ns,
            end_ns=end_ns,
            reference_frame=reference_frame,
            mode=mode,
            timeout_s=timeout_s,
        )
        answer = self._link.ask(self._conversation.in_context(asked), on_progress)
        return self._conversation.note(answer)

    def run(self, query: Mapping[str, object] | str, *, timeout_s: float | None = None) -> Answer:
        """Answer a query, as a dict or as JSON. `ego3d schema` prints what it may be."""
        try:
            text = query_to_text(query)
        except InputError as error:
            return answers.answer_to_error(error)
        asked = Question(query=text, timeout_s=timeout_s)
        return self._conversation.note(self._link.ask(asked, None))

    def locate(self, phrase: str) -> Found:
        """Return the objects that fit a phrase."""
        return self._link.locate(phrase)

    def latest_map(self) -> CognitiveMap:
        """Return the newest map. The first call subscribes, and waits for one."""
        if not self._wants_maps:
            self._wants_maps = True
            self._subscribe(msg.CognitiveMap, names.MAP_TOPIC, self._keep_map, names.MAP_QOS)
        if not comes_true(lambda: self._map is not None, self._link.wait_s):
            raise UnavailableError(f'no map has come on {self._link.absolute(names.MAP_TOPIC)}')
        return map_from_msg(self._map)

    def remember(self, text: str) -> str:
        """Add a note to the robot's memory, and return its id once it is on disk.

        A sentence such as "This is the kitchen" names the place instead.
        """
        return str(self._link.request(names.REMEMBER, text=text).id)

    def name_place(
        self,
        name: str,
        outline: Sequence[Sequence[float]] = (),
        *,
        radius_m: float = 0.0,
        map_id: str = '',
        frame_id: str = '',
    ) -> NamedPlace:
        """Name the spot where the robot is, or an outline of x, y corners, for the whole fleet."""
        added = self._link.add_place(
            name, outline, radius_m=float(radius_m), map_id=map_id, frame_id=frame_id
        )
        return place_from_msg(added.places[0])

    def rename_place(self, name: str, new_name: str, *, map_id: str = '') -> None:
        """Give a place that was named another name, for the whole fleet."""
        self._link.request(
            names.PLACE, command='rename', name=name, new_name=new_name, map_id=map_id
        )

    def remove_place(self, name: str, *, map_id: str = '') -> None:
        """Remove a place that was named, for the whole fleet."""
        self._link.request(names.PLACE, command='remove', name=name, map_id=map_id)

    def places(self, *, map_id: str = '') -> tuple[NamedPlace, ...]:
        """Return the places of a site: by default the robot's, or at the base every site's."""
        listed = self._link.request(names.PLACE, command='list', map_id=map_id).places
        return tuple(map(place_from_msg, listed))

    def forget(
        self, start_ns: int | None, end_ns: int | None, *, agents: Sequence[str] = ()
    ) -> int:
        """Erase a time range from every copy, for good. Return how many records went here."""
        start, end = basic.time_to_msg(start_ns), basic.time_to_msg(end_ns)
        whose = [agents] if isinstance(agents, str) else list(agents)
        return int(self._link.request(names.FORGET, start=start, end=end, agents=whose).erased)

    def watch(
        self, question: str, *, watch_id: str = '', reference_frame: str = '', hold_s: float = 0.0
    ) -> Alert:
        """Add a standing question, which outlives this client, and return its state."""
        response = self._link.request(
            names.WATCH,
            command='add',
            question=question,
            id=watch_id,
            reference_frame=reference_frame,
            hold_s=float(hold_s),
        )
        return answers.alert_from_msg(response.watches[0])

    def unwatch(self, watch_id: str) -> None:
        """Remove a standing question."""
        self._link.request(names.WATCH, command='remove', id=watch_id)

    def watches(self) -> tuple[Alert, ...]:
        """Return the state of every standing question."""
        listed = self._link.request(names.WATCH, command='list').watches
        return tuple(map(answers.alert_from_msg, listed))

    def on_alert(self, callback: Callable[[Alert], None]) -> None:
        """Have each alert passed to `callback` on the client's thread, the last 100 first."""

        def receive(message: msg.Alert) -> None:
            callback(answers.alert_from_msg(message))

        self._subscribe(msg.Alert, names.ALERTS_TOPIC, receive, names.ALERTS_QOS)

    def close(self) -> None:
        """Leave the graph."""
        self._link.close()

    def __enter__(self) -> 'Client':
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _keep_map(self, message: msg.CognitiveMap) -> None:
        self._map = message

    def _subscribe(self, *arguments: object) -> None:
        self._link.background.run(lambda: self._link.node.create_subscription(*arguments))


def pose_of(answer: Answer) -> PoseStamped:
    """Return an answer's pose as a goal for Nav2, or raise `Ego3dError` if it has none.

    It is unstamped, which means "now" to TF: a remembered moment has long left TF's buffer.
    """
    if answer.status != 'ok' or answer.pose is None:
        raise InputError(f'the answer has no pose: {answer.text}')
    goal = basic.stamped_pose_to_msg(answer.pose)
    goal.header.stamp = basic.time_to_msg(None)
    return goal
