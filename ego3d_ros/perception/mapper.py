"""Builds each cognitive map of one epoch from its frame set's sightings."""

import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ego3d_ros.core.arrays import Floats, Vector, as_vector
from ego3d_ros.core.cognitive_map import CameraState, CognitiveMap, MapCamera
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.core.geometry.camera import field_of_view
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.models.detectors.protocol import FAINTEST, ScoreScale
from ego3d_ros.perception.calibration.body_boxes import BodyMask
from ego3d_ros.perception.camera_schedule import CameraSchedule
from ego3d_ros.perception.detection import detect_vocabulary, labels_sought
from ego3d_ros.perception.free_space import TERRAINS, measure_free_space
from ego3d_ros.perception.nms import Detection
from ego3d_ros.perception.observer import ObservedFrameSet
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.cross_camera import merge_cameras
from ego3d_ros.perception.ranging.ranger import sight
from ego3d_ros.perception.tracking.tracker import Tracker

_FASTEST_M_S = 70.0
_LEAST_JUMP_M = 1.0
_ZERO_M = 0.01
_SLOWEST_RESET_M_S = 0.5


def detect(
    moment: ObservedFrameSet, priors: Priors, threshold: float, scale: ScoreScale | None = None
) -> list[list[Detection]]:
    """Return, for each of a moment's images, the detections worth offering to the tracker.

    `scale` is that of the detectors' own threshold, if `threshold` is the user's.
    """
    scale, detections = scale or ScoreScale.around(threshold), []
    for shot in (each.shot for each in moment.rangers):
        if isinstance(shot.mask, BodyMask):
            found = detect_vocabulary(replace(shot, mask=None), priors, threshold, scale)
            detections.append(shot.mask.leave_out(found, priors, threshold))
        else:
            detections.append(detect_vocabulary(shot, priors, threshold, scale))
    return detections


def _moved(last: FrameSet, frame_set: FrameSet) -> Floats:
    """Return how far the robot has gone since a set, leaving out a localiser's corrections."""
    before = frame_set.correction_since(last.stamp_ns).apply(last.fixed_from_base.position)
    return frame_set.fixed_from_base.translation - before


class Mapper:
    """The state that lasts for one epoch: one fixed frame, and time running forwards."""

    def __init__(self, agent: str, epoch: str = '') -> None:
        self.schedule = CameraSchedule()
        self._agent = agent
        self.epoch = epoch or secrets.token_hex(4)
        self._tracker = Tracker(self.epoch)
        self._mounts: dict[str, tuple[MapCamera, Pose]] = {}
        self._previous: FrameSet | None = None
        self._admitted: FrameSet | None = None

    def admit(self, frame_set: FrameSet) -> bool:
        """Take a frame set into this epoch, or return `False` if it follows a reset or a jump."""
        last, self._admitted = self._admitted, frame_set
        if last is None:
            return True
        elapsed_s = to_seconds(frame_set.stamp_ns - last.stamp_ns)
        position = frame_set.fixed_from_base.position
        moved_m = math.dist(position, last.fixed_from_base.position)
        zeroed = math.hypot(*position) < _ZERO_M and moved_m > _SLOWEST_RESET_M_S * elapsed_s
        if not zeroed:
            moved_m = math.hypot(*_moved(last, frame_set))
        jumped = moved_m > _LEAST_JUMP_M and (zeroed or moved_m > _FASTEST_M_S * elapsed_s)
        forwards = elapsed_s > 0 and frame_set.rewinds <= last.rewinds
        return forwards and frame_set.frame_id == last.frame_id and not jumped

    def build(
        self,
        frame_set: FrameSet,
        moment: ObservedFrameSet,
        detections: Sequence[Sequence[Detection]],
        settings: PerceptionSettings,
        priors: Priors,
        threshold: float,
    ) -> CognitiveMap:
        """Range, merge and track the detections of each of the moment's images."""
        sightings = sight(moment.rangers, detections, calibrate=True)
        near = sightings.fix.range_m <= settings.max_range_m
        sightings = sightings[near & (sightings.score >= FAINTEST * threshold)]
        looked = {each.shot.frame: labels_sought(each.shot, priors) for each in moment.rangers}
        # With no odometry, a place out of view cannot be found again once the robot has moved.
        has_odometry = frame_set.frame_id != frame_set.base_frame
        if self._previous and frame_set.jumps:
            self._tracker.move(frame_set.correction_since(self._previous.stamp_ns))
        tracks = self._tracker.step(
            frame_set.stamp_ns,
            merge_cameras(sightings),
            searches=dict.fromkeys(moment.skipped, ()) | looked,
            priors=priors,
            threshold=threshold,
            keep_unseen_s=settings.keep_unseen_s if has_odometry else 0.0,
        )
        ego = frame_set.fixed_from_base
        footprint = settings.outline
        objects = tracks.describe(footprint, ego, has_odometry=has_odometry)
        objects.sort(key=lambda item: math.dist(item.position, ego.position))
        states: dict[CameraFrame, CameraState] = dict.fromkeys(looked, 'ok')
        states |= dict.fromkeys(moment.skipped, 'skipped')
        built = CognitiveMap(
            stamp_ns=frame_set.stamp_ns,
            frame_id=frame_set.frame_id,
            base_frame=frame_set.base_frame,
            agent=self._agent,
            epoch=self.epoch,
            ego=ego,
            ego_velocity=self._ego_velocity(frame_set) if has_odometry else None,
            objects=tuple(objects),
            cameras=self._cameras(frame_set, states),
            vocabulary=priors.vocabulary,
            footprint=footprint,
            free_space=measure_free_space(
                moment.clouds,
                TERRAINS['outdoor' if priors.environment == 'outdoor' else 'indoor'],
                headroom_m=settings.headroom_m,
                max_range_m=settings.max_range_m,
            ),
            warnings=(
                *frame_set.notices,
                *moment.notices,
                *(
                    Notice(NoticeCode.CAMERA_MISSING, f'Camera {name} is missing: {reason}')
                    for name, reason in frame_set.missing.items()
                ),
            ),
        )
        self._previous = frame_set
        return built

    def _ego_velocity(self, frame_set: FrameSet) -> Vector | None:
        if self._previous is None:
            return None
        moved = _moved(self._previous, frame_set)
        return as_vector(moved / to_seconds(frame_set.stamp_ns - self._previous.stamp_ns))

    def _cameras(
        self, frame_set: FrameSet, states: Mapping[CameraFrame, CameraState]
    ) -> tuple[MapCamera, ...]:
        """List a missing camera where it was last mounted, so that its blind sector is known."""
        ego = frame_set.fixed_from_base
        cameras = {name: MapCamera(name=name, state='missing') for name in frame_set.missing}
        for name in self._mounts.keys() - {frame.camera for frame in frame_set.frames}:
            last, base_then = self._mounts[name]
            pose = last.pose and ego @ base_then.inverse @ last.pose
            cameras[name] = replace(last, state='missing', pose=pose)
        for frame in frame_set.frames:
            horizontal, vertical = field_of_view(frame.intrinsics)
            cameras[frame.camera] = camera = MapCamera(
                name=frame.camera,
                state=states.get(frame, 'missing'),
                frame_id=frame.frame_id,
                pose=frame.fixed_from_camera,
                horizontal_fov_rad=horizontal,
                vertical_fov_rad=vertical,
                width=frame.intrinsics.width,
                height=frame.intrinsics.height,
            )
            self._mounts[frame.camera] = camera, ego
        return tuple(cameras[name] for name in sorted(cameras))
