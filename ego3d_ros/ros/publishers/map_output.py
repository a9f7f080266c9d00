"""Publishes the cognitive map: one for each frame set, or predicted ones at a steady rate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from rclpy.node import Node

import ego3d_ros.msg as msg
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import TransformError
from ego3d_ros.core.health import Health
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.nodes import PerceptionNodeSettings
from ego3d_ros.core.stamps import NS_PER_S, to_ns, to_seconds
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.maps import map_to_msg
from ego3d_ros.ros.process import every, now_ns
from ego3d_ros.ros.subscribers.tf_poses import TfPoses

# A localiser's correction changes slowly, and is often stamped late or in the future.
_LOCALISATION_TOLERANCE_NS = 10 * NS_PER_S
_LEAST_STEP_NS = 1000  # Stamps in JSON keep microseconds.


@dataclass(frozen=True, eq=False)
class MappedFrames:
    """A frame set's map, as the perceiver holds it, and what it was made with."""

    map: CognitiveMap
    perceiver: Perceiver
    poses: TfPoses


class MapOutput:
    """Within one epoch, each map that it publishes is stamped later than the last.

    Prediction stops once the frame set is stale, so that stalled perception leaves the topic
    silent, as it does without a steady rate.
    """

    def __init__(
        self,
        node: Node,
        site: PerceptionNodeSettings,
        *,
        rate_hz: float,
        stale_s: float,
        on_map: Callable[[CognitiveMap], None],
    ) -> None:
        """`on_map` gets each map that is published, and must not block."""
        self._node = node
        self._site = site
        self._steady = rate_hz > 0
        self._stale_ns = to_ns(stale_s)
        self._on_map = on_map
        self._observation: MappedFrames | None = None
        self._published: CognitiveMap | None = None
        self._age_ns = 0
        self._publisher = node.create_publisher(msg.CognitiveMap, names.MAP_TOPIC, names.MAP_QOS)
        if self._steady:
            every(node, 1 / rate_hz, self._tick)

    def offer(self, observation: MappedFrames) -> None:
        """Take the newest frame set's map, on the inference thread."""
        self._observation = observation
        if not self._steady:
            self._publish(observation.map, observation.poses)

    def pause(self) -> None:
        """Publish nothing more until the next `offer`."""
        self._observation = self._published = None
        self._age_ns = 0

    def health(self) -> Iterator[Health]:
        """Yield whether the robot is localised, and whether the steady rate is kept."""
        for notice in self._published.warnings if self._published else ():
            if notice.code == NoticeCode.NOT_LOCALISED:
                yield Health(notice.code, 'warn', notice.text)
        if self._age_ns > self._stale_ns:
            text = (
                f'map_rate_hz is not kept: the last frame set is {to_seconds(self._age_ns):.1f} s '
                'old, and nothing is predicted past stale_map_s'
            )
            yield Health('map_rate', 'warn', text)

    def _tick(self) -> None:
        if (observation := self._observation) is None:
            return
        observed, last = observation.map, self._published
        if last and last.epoch != observed.epoch:
            last = None
        ego, stamp_ns = self._present(observation)
        self._age_ns = stamp_ns - observed.stamp_ns
        if not 0 < self._age_ns <= self._stale_ns:
            ego, stamp_ns = observed.ego, observed.stamp_ns
        if last and stamp_ns <= last.stamp_ns:
            if last.observed_at_ns == observed.stamp_ns:
                return
            # A new frame set is news, even if a prediction from the one before has overtaken it.
            ego, stamp_ns = last.ego, last.stamp_ns + _LEAST_STEP_NS
        self._publish(observation.perceiver.predict(observed, stamp_ns, ego), observation.poses)

    def _present(self, observation: MappedFrames) -> tuple[Pose, int]:
        """Return the robot's newest pose in the map's frame, and its stamp."""
        observed = observation.map
        if observed.frame_id == observed.base_frame:
            return observed.ego, now_ns(self._node) or observed.stamp_ns
        try:
            return observation.poses.newest(observed.frame_id, observed.base_frame)
        except TransformError:
            return observed.ego, observed.stamp_ns

    def _publish(self, cognitive_map: CognitiveMap, poses: TfPoses) -> None:
        self._published = localised = self._localised(cognitive_map, poses)
        self._publisher.publish(map_to_msg(localised))
        self._on_map(localised)

    def _localised(self, cognitive_map: CognitiveMap, poses: TfPoses) -> CognitiveMap:
        shared = self._site.shared_frame
        if not shared:
            return cognitive_map
        named = replace(cognitive_map, shared_frame=shared, map_id=self._site.map_id)
        try:
            shared_from_fixed = poses.lookup_near(
                shared, named.frame_id, named.stamp_ns, _LOCALISATION_TOLERANCE_NS
            )
        except TransformError:
            text = (
                f"not localised: TF has no recent transform from '{named.frame_id}' to '{shared}'"
            )
            return replace(
                named, warnings=(*named.warnings, Notice(NoticeCode.NOT_LOCALISED, text))
            )
        return replace(named, shared_from_fixed=shared_from_fixed)
