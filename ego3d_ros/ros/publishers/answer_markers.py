"""Shows the last answer's evidence in RViz and Foxglove."""

import threading

from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.markers import answer_markers_of

_DELIVERY_S = 2.0


class AnswerMarkers:
    """The topic is latched, so a viewer that is opened after the question still shows it.

    What is latched must not outlast an erasure, which `last_erasure` tells of.
    """

    def __init__(self, node: Node) -> None:
        self._publisher = node.create_publisher(
            MarkerArray, names.ANSWER_MARKERS_TOPIC, names.MAP_QOS
        )
        self._lock = threading.Lock()
        self._shown_after: int | None = None
        self._latched = Deadline()

    def show(
        self, answer: Answer, cognitive_map: CognitiveMap | None, last_erasure: int, *, own: bool
    ) -> None:
        """Replace what is shown, from any thread.

        Args:
            answer: What to show.
            cognitive_map: The newest, if there is one.
            last_erasure: As it was when the question came.
            own: Whether it was answered here. If not, its erasure might never be heard of, so it
                is only for the viewers that are open now.
        """
        with self._lock:
            self._publisher.publish(answer_markers_of(answer, cognitive_map))
            self._shown_after = last_erasure
            self._latched = Deadline() if own else Deadline(_DELIVERY_S)

    def expire(self, last_erasure: int) -> None:
        """Take back what may no longer be shown. Call it every second or so."""
        with self._lock:
            if self._shown_after not in (None, last_erasure):
                self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL)]))
                self._shown_after = None
            elif self._latched.expired:
                self._publisher.publish(MarkerArray())
                self._latched = Deadline()
