"""The perception node's services: `ego3d/locate`, and the far end of `RemoteScene`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError, InputError, TransformError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.scene import LiveMap, Located, Mentions, ViewRequest
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.vlm import Picture
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.query.reasoner import Reasoner
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions import basic, scene
from ego3d_ros.ros.conversions.maps import object_to_msg
from ego3d_ros.ros.conversions.prompts import picture_to_msg
from ego3d_ros.ros.process import now_ns
from ego3d_ros.ros.services import Workers, serve, timeout_or
from ego3d_ros.ros.subscribers.tf_poses import TfPoses

_THREADS = 2
_QUEUE_SIZE = 16


@dataclass(frozen=True)
class _LiveScene:
    """The perceiver's `Scene`, with what only the node has: TF, and a pace that matters."""

    perceiver: Perceiver
    poses: TfPoses

    def latest_map(self) -> LiveMap | None:
        world, pace_s = self.perceiver.latest_map(), sum(self.perceiver.durations_s.values())
        return LiveMap(**vars(world), pace_s=pace_s) if world else None

    def locate(self, pinned: CognitiveMap, phrase: str, deadline: Deadline) -> Located:
        return self.perceiver.locate(pinned, phrase, deadline)

    def locate_as_published(
        self, pinned: CognitiveMap, mentions: Mentions, deadline: Deadline
    ) -> Located:
        return self.perceiver.locate_as_published(pinned, mentions, deadline)

    def views(
        self, pinned: CognitiveMap, requests: Sequence[ViewRequest], deadline: Deadline
    ) -> tuple[Picture, ...]:
        return self.perceiver.views(pinned, requests, deadline)

    def frame_pose(self, pinned: CognitiveMap, frame: str) -> Pose | None:
        try:
            # By way of the base frame, since what is bolted to it is known however old the map.
            return pinned.ego @ self.poses.lookup(pinned.base_frame, frame, pinned.stamp_ns)
        except TransformError:
            return None


class SceneServices:
    """Looks things up in the perceiver, beside inference and off the executor."""

    def __init__(
        self,
        node: Node,
        active: Callable[[], tuple[Perceiver, TfPoses]],
        settings: ReasonerSettings,
        locate_timeout_s: float,
    ) -> None:
        """Offer the services. `active` raises `UnavailableError` while perception is not."""
        self._node = node
        self._active = active
        self._settings = settings
        self._workers = Workers(_THREADS, _QUEUE_SIZE)
        serve(
            node,
            srv.Locate,
            names.LOCATE,
            self._locate,
            _refuse_locate,
            workers=Workers(_THREADS, _QUEUE_SIZE),  # So that a flood of these spares questions.
            timeout_s=lambda request: timeout_or(request.timeout, locate_timeout_s),
        )
        self._serve_internal(srv.Detect, names.DETECT, self._detect)
        self._serve_internal(srv.GetViews, names.GET_VIEWS, self._get_views)
        self._serve_internal(srv.GetFramePose, names.GET_FRAME_POSE, self._get_frame_pose)
        # The memory asks all the time, and a question is not to wait behind it.
        self._serve_internal(
            srv.GetKeyframes, names.GET_KEYFRAMES, self._get_keyframes, Workers(1, _QUEUE_SIZE)
        )

    def _serve_internal(
        self,
        kind: Any,
        name: str,
        work: Callable[[Any, Deadline], Any],
        workers: Workers | None = None,
    ) -> None:
        serve(
            self._node,
            kind,
            name,
            work,
            lambda error: kind.Response(error=basic.error_to_msg(error)),
            workers=workers or self._workers,
            timeout_s=lambda request: timeout_or(getattr(request, 'timeout', 0.0)),
        )

    def _locate(self, request: srv.Locate.Request, deadline: Deadline) -> srv.Locate.Response:
        reasoner = Reasoner(self._settings, scene=_LiveScene(*self._active()))
        found = reasoner.locate(request.phrase, deadline, now_ns(self._node))
        count = len(found.objects)
        doubts = [notice.text for notice in found.warnings if notice.code == NoticeCode.NOT_TRACKED]
        return srv.Locate.Response(
            status='ok' if count else 'not_found',
            text=' '.join([f"Found {count or 'nothing'} for '{request.phrase}'.", *doubts]),
            header=basic.header_to_msg(found.frame_id, found.stamp_ns),
            objects=[object_to_msg(each) for each in found.objects],
            warnings=basic.notices_to_msg(found.warnings),
        )

    def _pinned(self, key: msg.MapKey) -> tuple[Perceiver, CognitiveMap]:
        perceiver, _ = self._active()
        return perceiver, perceiver.pinned(key.epoch, basic.time_from_msg(key.stamp))

    def _detect(self, request: srv.Detect.Request, deadline: Deadline) -> srv.Detect.Response:
        perceiver, pinned = self._pinned(request.map)
        if request.question:
            mentions = Mentions(request.question, tuple(request.mentions))
            located = perceiver.locate_as_published(pinned, mentions, deadline)
        else:
            located = perceiver.locate(pinned, request.phrase, deadline)
        return srv.Detect.Response(
            hits=[scene.hit_to_msg(hit) for hit in located.hits],
            warnings=basic.notices_to_msg(located.warnings),
        )

    def _get_views(
        self, request: srv.GetViews.Request, deadline: Deadline
    ) -> srv.GetViews.Response:
        perceiver, pinned = self._pinned(request.map)
        wanted = [scene.view_request_from_msg(view) for view in request.views]
        pictures = perceiver.views(pinned, wanted, deadline)
        return srv.GetViews.Response(pictures=[picture_to_msg(picture) for picture in pictures])

    def _get_keyframes(
        self, request: srv.GetKeyframes.Request, deadline: Deadline
    ) -> srv.GetKeyframes.Response:
        perceiver, key = self._active()[0], request.map
        pinned = perceiver.pinned(key.epoch, basic.time_from_msg(key.stamp), pin=False)
        if len(request.wanted) > len(pinned.cameras):
            raise InputError('more keyframes were asked for than there are cameras')
        wanted = [scene.keyframe_request_from_msg(each) for each in request.wanted]
        found = perceiver.keyframes(pinned, wanted, deadline)
        return srv.GetKeyframes.Response(keyframes=[scene.keyframe_to_msg(each) for each in found])

    def _get_frame_pose(
        self, request: srv.GetFramePose.Request, _: Deadline
    ) -> srv.GetFramePose.Response:
        pinned = self._pinned(request.map)[1]
        pose = _LiveScene(*self._active()).frame_pose(pinned, request.frame)
        if pose is None:
            return srv.GetFramePose.Response(known=False)
        return srv.GetFramePose.Response(known=True, pose=basic.pose_to_msg(pose))


def _refuse_locate(error: Ego3dError) -> srv.Locate.Response:
    return srv.Locate.Response(status=error.status, text=error.sentence)
