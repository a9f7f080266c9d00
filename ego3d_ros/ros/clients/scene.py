"""The `Scene` and `KeyframeSource` protocols, across ROS. `SceneServices` is the other end."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, InputError, UnavailableError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.pace import Pace
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Keyframe
from ego3d_ros.core.scene import KeyframeRequest, Located, Mentions, ViewRequest
from ego3d_ros.core.vlm import Picture
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions import basic, scene
from ego3d_ros.ros.conversions.maps import map_from_msg
from ego3d_ros.ros.conversions.prompts import picture_from_msg
from ego3d_ros.ros.process import now_ns
from ego3d_ros.ros.publishers.diagnostics import health_topic
from ego3d_ros.ros.services import Caller, timeout_or

_log = logging.getLogger(__name__)

_FRAME_POSE_TIMEOUT_S = 2.0
_STALLED_S = 1.0
_SILENT_S = 10.0
_REPORTS_TO_DISCOVER = 3


class RemoteScene:
    """The perception node of the same namespace. Use it from worker threads."""

    def __init__(self, node: Node, on_map: Callable[[CognitiveMap], None] = lambda _: None) -> None:
        """Subscribe to the maps. `on_map` gets each one, on the executor's thread."""
        self._node = node
        self._on_map = on_map
        self._pace = Pace(now_ns(node))
        self._latest: CognitiveMap | None = None
        self._mapped_s = self._heard_s = time.monotonic()
        self._faults: list[str] = []
        self._reports = 0
        self._detect = Caller(node, srv.Detect, names.DETECT)
        self._get_views = Caller(node, srv.GetViews, names.GET_VIEWS)
        self._get_keyframes = Caller(node, srv.GetKeyframes, names.GET_KEYFRAMES)
        self._get_frame_pose = Caller(node, srv.GetFramePose, names.GET_FRAME_POSE)
        node.create_subscription(msg.CognitiveMap, names.MAP_TOPIC, self._receive, names.MAP_QOS)
        node.create_subscription(DiagnosticArray, health_topic('perception'), self._on_health, 1)

    def latest_map(self) -> CognitiveMap | None:
        """Return the newest map, or `None` before the first. Its warnings include `faults`."""
        latest, faults = self._latest, self.faults()
        if latest is None or not faults:
            return latest
        return replace(latest, warnings=(*latest.warnings, *faults))

    def faults(self) -> tuple[Notice, ...]:
        """Return what is wrong with perception and no map has told of, because none is coming."""
        latest, now_s = self._latest, time.monotonic()
        if latest and now_s - self._mapped_s < _STALLED_S:
            return ()
        texts = self._faults
        if (silent_s := now_s - max(self._heard_s, self._mapped_s)) > _SILENT_S:
            texts = [f'nothing has come from the perception node for {silent_s:.0f} s']
        told = [notice.text for notice in latest.warnings] if latest else []
        news = (text for text in texts if not any(each in text for each in told))
        return tuple(Notice(NoticeCode.PERCEPTION_FAULT, text) for text in news)

    def locate(self, pinned: CognitiveMap, phrase: str, deadline: Deadline) -> Located:
        """Find any phrase in the images behind a map."""
        return self._hits(pinned, deadline, phrase=phrase)

    def locate_as_published(
        self, pinned: CognitiveMap, mentions: Mentions, deadline: Deadline
    ) -> Located:
        """Find what a question names, as Ego3D-VLM does."""
        phrases = list(mentions.phrases)
        return self._hits(pinned, deadline, question=mentions.question, mentions=phrases)

    def _hits(self, pinned: CognitiveMap, deadline: Deadline, **wanted: object) -> Located:
        request = srv.Detect.Request(
            map=scene.key_to_msg(pinned), timeout=timeout_or(deadline.remaining_s), **wanted
        )
        response = self._detect.call(request, deadline)
        basic.raise_if_error(response.error)
        hits = tuple(map(scene.hit_from_msg, response.hits))
        return Located(hits, basic.notices_from_msg(response.warnings))

    def views(
        self, pinned: CognitiveMap, requests: Sequence[ViewRequest], deadline: Deadline
    ) -> tuple[Picture, ...]:
        """Return one bounded JPEG for each request."""
        request = srv.GetViews.Request(
            map=scene.key_to_msg(pinned),
            views=[scene.view_request_to_msg(view) for view in requests],
            timeout=timeout_or(deadline.remaining_s),
        )
        response = self._get_views.call(request, deadline)
        basic.raise_if_error(response.error)
        return tuple(map(picture_from_msg, response.pictures))

    def keyframes(
        self, pinned: CognitiveMap, requests: Sequence[KeyframeRequest], deadline: Deadline
    ) -> tuple[Keyframe, ...]:
        """Return one keyframe for each request, in the map's fixed frame."""
        request = srv.GetKeyframes.Request(
            map=scene.key_to_msg(pinned),
            wanted=[scene.keyframe_request_to_msg(each) for each in requests],
            timeout=timeout_or(deadline.remaining_s),
        )
        response = self._get_keyframes.call(request, deadline)
        basic.raise_if_error(response.error)
        return tuple(map(scene.keyframe_from_msg, response.keyframes))

    def frame_pose(self, pinned: CognitiveMap, frame: str) -> Pose | None:
        """Return the pose of a TF frame at the moment of a map, if it is known."""
        request = srv.GetFramePose.Request(map=scene.key_to_msg(pinned), frame=frame)
        try:
            response = self._get_frame_pose.call(request, Deadline(_FRAME_POSE_TIMEOUT_S))
        except DeadlineError:
            raise UnavailableError(f"perception did not say where '{frame}' is") from None
        basic.raise_if_error(response.error)
        return basic.pose_from_msg(response.pose) if response.known else None

    def _receive(self, message: msg.CognitiveMap) -> None:
        try:
            self._latest = self._pace.measure(map_from_msg(message), now_ns(self._node))
        except InputError as error:
            _log.warning('Ignoring a map: %s', error)
            return
        self._mapped_s = time.monotonic()
        self._on_map(self._latest)

    def _on_health(self, array: DiagnosticArray) -> None:
        self._reports += 1
        if self._latest is None and self._reports == _REPORTS_TO_DISCOVER:
            # A latched map would be here by now. Simulated time, which begins late, cannot tell.
            self._pace = Pace(0)
        faults = [each.message for each in array.status if each.level != DiagnosticStatus.OK]
        state = next((each.message for each in array.status if each.name.endswith(': state')), '')
        if not faults and state != 'active':
            faults = [f'perception is not active ({state})']
        self._faults, self._heard_s = faults, time.monotonic()
