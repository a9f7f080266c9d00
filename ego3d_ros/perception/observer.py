"""Decodes one frame set and runs the networks on it."""

import math
import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.arrays import Depth, Indices
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.stages import Job
from ego3d_ros.perception.calibration.body import Body, unsure_notices
from ego3d_ros.perception.calibration.ground_feet import sized_objects
from ego3d_ros.perception.calibration.ground_finder import GroundFinder
from ego3d_ros.perception.detection import match_vocabulary
from ego3d_ros.perception.detectors import Detectors
from ego3d_ros.perception.masks import Mask
from ego3d_ros.perception.nms import Detection
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.network_depth import DepthModel, ScaleCalibration
from ego3d_ros.perception.ranging.points import Cloud, depth_cloud, lidar_cloud
from ego3d_ros.perception.ranging.ranger import Ranger
from ego3d_ros.perception.tiling import Shot

_ENOUGH_PX = 960
"""No detector here takes a tile larger than this."""
_FARTHEST_M = 1e4
_DECODERS = ThreadPoolExecutor(min(os.cpu_count() or 1, 6), 'decoder')


@dataclass(frozen=True, eq=False)
class ObservedFrameSet:
    """A frame set, ready to be asked about any label.

    Attributes:
        rangers: One for each camera whose image could be decoded.
        skipped: The frames that the compute budget left out.
        clouds: Each with the rows that may be the robot itself as well as an obstacle.
        notices: What had to be dropped.
        networks_s: How long the networks took.
    """

    rangers: tuple[Ranger, ...]
    skipped: tuple[CameraFrame, ...]
    clouds: Mapping[Cloud, Indices]
    notices: tuple[Notice, ...]
    networks_s: float

    def without(self, unwatched: Iterable[CameraFrame]) -> 'ObservedFrameSet':
        """Return it with these skipped frames as missing: no boxes is not the same as no things."""
        gone = list(unwatched)
        texts = (
            f'Camera {each.camera} is missing: no detector has looked at it lately.'
            for each in gone
        )
        return replace(
            self,
            skipped=tuple(each for each in self.skipped if each not in gone),
            notices=(*self.notices, *(Notice(NoticeCode.CAMERA_MISSING, each) for each in texts)),
        )


class Observer:
    """Holds the networks, and each camera's mask and depth scale."""

    def __init__(
        self,
        detectors: Detectors,
        depth_model: DepthModel | None,
        masks: Mapping[str, Mask] | None = None,
    ) -> None:
        self._detectors = detectors
        self._body = Body(masks or {})
        self._depth_model = depth_model
        self._calibrations: dict[str, ScaleCalibration] = {}
        self._looks: Counter[str] = Counter()
        self._finder, self._epoch = GroundFinder(), ''

    def reset(self) -> None:
        """Forget what has been learnt of the ground and the body."""
        self._finder, self._epoch = GroundFinder(), ''
        self._body.forget()

    def use_depth(self, depth_model: DepthModel | None) -> None:
        """Go on with this depth network, whose scale is learnt afresh if it is another."""
        if depth_model != self._depth_model:
            self._depth_model = depth_model
            self._calibrations = {}

    def observe(
        self,
        frame_set: FrameSet,
        chosen: Sequence[CameraFrame],
        settings: PerceptionSettings,
        priors_for: Callable[[Sequence[Shot]], Priors],
        *,
        searched: Collection[CameraFrame] | None = None,
        classify: bool = True,
        epoch: str = '',
    ) -> Job[ObservedFrameSet]:
        """Decode, run the networks, and take out the robot. A damaged message is dropped.

        `priors_for` is called before the depth network runs, so it may `use_depth`. For the
        rest see `Detectors.take_shots`; by default all that are chosen are `searched`.
        """
        notices: list[Notice] = []
        images = []
        decoding = [_DECODERS.submit(frame.image, _ENOUGH_PX) for frame in chosen]
        for frame, image in zip(chosen, decoding, strict=True):
            with _dropping(f'the image of {frame.camera}', notices):
                images.append((frame, image.result()))
        frame_set = replace(
            frame_set,
            scans=frame_set.scans if 'lidar' in settings.cues else (),
            depths=frame_set.depths if 'depth_camera' in settings.cues else (),
        )
        yield

        started_s = time.perf_counter()
        searched = chosen if searched is None else searched
        shots = self._detectors.take_shots(
            images, searched, tiled=settings.tiling, classify=classify
        )
        detected_s = time.perf_counter()
        priors = priors_for(shots)
        for shot in shots:
            match_vocabulary(shot, priors)
        calibrations, due = self._calibrations, self._due(shots, settings)
        for name in {shot.frame.camera for shot in shots} - calibrations.keys():
            if self._depth_model:
                calibrations[name] = ScaleCalibration(self._depth_model)
        # A depth camera makes the network needless, unless the user named one.
        needless = frame_set.depths and not settings.depth_model
        matched_s = time.perf_counter()
        depths = self.depths([] if needless else due)
        networks_s = detected_s - started_s + time.perf_counter() - matched_s
        yield

        if self._epoch not in ('', epoch):
            self._finder.start_epoch()
        self._epoch = epoch
        frame_set = self._finder.measure(frame_set, settings.given_ground_z_m)
        if needless and not frame_set.depths:  # It turns out not to be believed.
            depths = self.depths(due)
        ground = self._finder.ground
        masked, masking = self._body.mask(frame_set, shots, ground)
        clouds = self._body.remove(
            frame_set,
            _clouds(frame_set, ground.fixed_from_ground.inverse, notices),
            ground,
            settings.outline,
            outdoors=priors.environment == 'outdoor',
        )
        notices += masking + unsure_notices(clouds.values())
        rangers = [
            Ranger(
                shot=masked_shot,
                ground=ground,
                priors=priors,
                clouds=tuple(clouds),
                depth=depths.get(shot),
                calibration=calibrations.get(shot.frame.camera),
                cues=settings.cues,
            )
            for shot, masked_shot in zip(shots, masked, strict=True)
        ]
        skipped = tuple(frame for frame in frame_set.frames if frame not in chosen)
        return ObservedFrameSet(tuple(rangers), skipped, clouds, tuple(notices), networks_s)

    def settle_ground(
        self, moment: ObservedFrameSet, detections: Sequence[Sequence[Detection]], threshold: float
    ) -> ObservedFrameSet:
        """Return the moment, given what its sure detections say of the ground and of depth."""
        before = self._finder.ground
        objects = []
        if self._finder.wants_objects and moment.rangers:
            shots, priors = [each.shot for each in moment.rangers], moment.rangers[0].priors
            sure = [[one for one in found if one.confidence >= threshold] for found in detections]
            objects = sized_objects(shots, sure, priors, before.fixed_from_ground)
        overturned = self._finder.settle(objects)
        ground = self._finder.ground
        moment = replace(moment, notices=(*moment.notices, *self._finder.notices()))
        moved = ground.fixed_from_ground.inverse @ before.fixed_from_ground
        slight = math.hypot(*moved.position) < 0.01 and math.hypot(*moved.orientation[:3]) < 0.001
        if slight and not overturned:  # It is not worth moving the clouds for.
            ground = replace(ground, fixed_from_ground=before.fixed_from_ground)
            return replace(moment, rangers=tuple(replace(r, ground=ground) for r in moment.rangers))
        clouds = {
            replace(each, origin=moved.apply(each.origin), points=moved.apply(each.points)): unsure
            for each, unsure in moment.clouds.items()
            if each.cue not in overturned
        }
        rangers = (replace(each, ground=ground, clouds=tuple(clouds)) for each in moment.rangers)
        return replace(moment, rangers=tuple(rangers), clouds=clouds)

    def depths(self, shots: Sequence[Shot]) -> dict[Shot, Depth]:
        """Run the depth network, if there is one, on the shots in one batch."""
        depth_model = self._depth_model  # A lookup may run while `use_depth` changes it.
        if depth_model is None or not shots:
            return {}
        return dict(zip(shots, depth_model.estimate([shot.upright for shot in shots]), strict=True))

    def _due(self, shots: Sequence[Shot], settings: PerceptionSettings) -> list[Shot]:
        """Stagger the cameras, so that each frame set costs about the same."""
        if 'depth_network' not in settings.cues:
            return []
        self._looks.update(shot.frame.camera for shot in shots)
        turns = {name: count - 1 + place for place, (name, count) in enumerate(self._looks.items())}
        return [shot for shot in shots if turns[shot.frame.camera] % settings.depth_every == 0]


@contextmanager
def _dropping(what: str, notices: list[Notice]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        notices.append(Notice(NoticeCode.FRAME_DROPPED, f'Dropped {what}: {error}'))


def _clouds(frame_set: FrameSet, ground_from_fixed: Pose, notices: list[Notice]) -> list[Cloud]:
    clouds = []
    for scan in frame_set.scans:
        with _dropping('a LiDAR scan', notices):
            clouds.append(lidar_cloud(scan, ground_from_fixed))
    for depth in frame_set.depths:
        with _dropping('a depth image', notices):
            clouds.append(depth_cloud(depth, ground_from_fixed))
    return [_within_reach(each) for each in clouds]


def _within_reach(cloud: Cloud) -> Cloud:
    """Some drivers mark a missing return with the largest float."""
    sizes_m = np.abs(cloud.points)
    if sizes_m.max(initial=0) < _FARTHEST_M:
        return cloud
    return replace(cloud, points=cloud.points[(sizes_m < _FARTHEST_M).all(axis=1)])
