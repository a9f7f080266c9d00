"""Perception as a whole: frame sets in, maps out, and lookups in the last few of them."""

import itertools
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ego3d_ros.core.arrays import Box
from ego3d_ros.core.cognitive_map import CognitiveMap, View
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, UnavailableError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Keyframe, record_id
from ego3d_ros.core.scene import HIT_THRESHOLD, KeyframeRequest, Located, Mentions, ViewRequest
from ego3d_ros.core.settings.perception import Environment, PerceptionSettings
from ego3d_ros.core.stages import Job, finish
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.core.vlm import Picture
from ego3d_ros.models.detectors.protocol import ClosedSetDetector, Detector, ScoreScale
from ego3d_ros.perception.detectors import Detectors
from ego3d_ros.perception.ego3d_vlm import DepthView, locate_as_published
from ego3d_ros.perception.environment import EnvironmentJudge
from ego3d_ros.perception.frame_cache import FrameCache, Still
from ego3d_ros.perception.keyframes import background_nouns, make_keyframe
from ego3d_ros.perception.mapper import Mapper, detect
from ego3d_ros.perception.masks import load_masks
from ego3d_ros.perception.observer import Observer
from ego3d_ros.perception.phrase_search import find_phrase
from ego3d_ros.perception.pictures import make_picture
from ego3d_ros.perception.prediction import predict_map
from ego3d_ros.perception.priors import Priors, priors_by_environment
from ego3d_ros.perception.ranging.network_depth import DepthModel
from ego3d_ros.perception.tiling import Shot

_log = logging.getLogger(__name__)

_FIXED_AT_START = (
    *('profile', 'device', 'environment', 'detector_model', 'open_detector_model', 'depth_model'),
    *('runtime', 'precision', 'cameras_per_batch', 'mask_folder'),
)
_SAME_MOMENT_NS = 500_000_000
_EPOCH_CHARS = 12
_MOST_REPORTED_LABELS = 1500
_FALLBACK_NEWS_NS = 10_000_000_000


class Perceiver:
    """The in-process `Scene` and `KeyframeSource`. One thread may `process` while others look up.

    Attributes:
        durations_s: What each stage took for the last frame set.
        networks_s: The networks' part of that.
        models: The name of the model in each role, and what it runs on.
        background: The nouns by which a keyframe's salient boxes are found.
    """

    def __init__(
        self,
        settings: PerceptionSettings,
        *,
        detector: Detector | None,
        closed_detector: ClosedSetDetector | None = None,
        depth_models: DepthModel | Mapping[Environment, DepthModel] | None = None,
        agent: str = 'ego',
        models: dict[str, str] | None = None,
        notices: Sequence[Notice] = (),
        seed: str = '',
    ) -> None:
        """`notices` are standing warnings for every map, such as a model that did not load.

        Neither they nor `models` are copied, since a network can change its runtime while it runs.
        `depth_models` is one network, or one for each environment. For the detectors, see
        `Detectors`. With a `seed`, epochs and so the objects' ids are the same in every run.
        """
        self.models = {} if models is None else models
        self.background = background_nouns()
        self._agent = agent
        self._epochs = itertools.count()
        self._seed = seed
        self._notices = notices
        self._first_told_ns: dict[Notice, int] = {}
        self._detectors = detectors = Detectors(closed=closed_detector, open=detector)
        self._scale = ScoreScale.around(detectors.threshold)
        self._repertoire = detectors.repertoire
        self._observer = Observer(detectors, None, load_masks(settings.mask_folder))
        self._depth_networks: Mapping[Environment, DepthModel] = (
            dict.fromkeys(settings.environments, depth_models)
            if isinstance(depth_models, DepthModel)
            else depth_models or {}
        )
        self._named_unsought: set[str] = set()
        self._configure(settings)
        self._judge = EnvironmentJudge(settings.environment, detectors.threshold)
        self._mapper = self._new_mapper()
        self._frame_cache = FrameCache()
        self.durations_s: dict[str, float] = {}
        self.networks_s = 0.0

    def process(self, frame_set: FrameSet) -> CognitiveMap:
        """Return the next map. A new epoch starts if time goes back or the fixed frame changes."""
        return finish(self.in_stages(frame_set))

    def in_stages(self, frame_set: FrameSet) -> Job[CognitiveMap]:
        """Do as `process` does, in stages that may overlap those of other frame sets."""
        started_s = time.perf_counter()
        self._learn_labels(frame_set)
        (settings, choices), threshold = self._configuration, self.threshold
        while not self._mapper.admit(frame_set):
            self._mapper = self._new_mapper()
        mapper = self._mapper
        usable = [each for each in frame_set.frames if each.reported or self._detectors.any]
        chosen = mapper.schedule.choose(usable, settings.compute_budget)
        classify = any(any(each.classes) for each in choices.values())
        searched = mapper.schedule.choose_to_search(chosen, settings.open_budget if classify else 1)
        skipped = [each for each in frame_set.frames if each not in chosen]
        watched = [each for each in skipped if each in usable or mapper.schedule.is_recent(each)]
        notices, priors = list(mapper.schedule.notices(watched)), choices[self.environment]

        def priors_for(shots: Sequence[Shot]) -> Priors:
            nonlocal priors
            looks = [look for shot in shots if shot.searched for look in shot.looks()]
            self._judge.judge(looks, frame_set.stamp_ns)
            self._observer.use_depth(self._depth_networks.get(self.environment))
            notices.extend(self._environment_notices())
            priors = choices[self.environment]
            return priors

        moment = yield from self._observer.observe(
            frame_set,
            chosen,
            settings,
            priors_for,
            searched=searched,
            classify=classify,
            epoch=mapper.epoch,
        )
        moment = moment.without(each for each in skipped if each not in watched)
        observed_s = time.perf_counter()
        detections = detect(moment, priors, threshold, self._scale)
        moment = self._observer.settle_ground(moment, detections, threshold)
        detected_s = time.perf_counter()
        built = mapper.build(frame_set, moment, detections, settings, priors, threshold)
        built = replace(built, warnings=(*built.warnings, *self._model_notices(built), *notices))
        self._frame_cache.add(built, {each.shot.frame.camera: each for each in moment.rangers})
        self.networks_s = moment.networks_s
        self.durations_s = {
            'images': observed_s - started_s,
            'boxes': detected_s - observed_s,
            'map': time.perf_counter() - detected_s,
        }
        return built

    def predict(self, observed: CognitiveMap, stamp_ns: int, ego: Pose) -> CognitiveMap:
        """Return a recent map, carried forward to a later stamp when the robot is at `ego`."""
        if stamp_ns <= observed.stamp_ns:
            return observed
        predicted = predict_map(observed, stamp_ns, ego)
        self._frame_cache.add_prediction(observed, predicted)
        return predicted

    def reset(self) -> None:
        """Forget the tracks, the ground, the body and the environment, and start a new epoch."""
        self._mapper = self._new_mapper()
        self._observer.reset()
        self._repertoire = self._detectors.repertoire
        self._configure(self._configuration[0])
        self._judge = EnvironmentJudge(self._configuration[0].environment, self._scale.threshold)

    def reconfigure(self, settings: PerceptionSettings) -> None:
        """Use other settings from the next frame set on. The models cannot change."""
        for name in _FIXED_AT_START:
            if getattr(settings, name) != getattr(self._configuration[0], name):
                raise InputError(f"parameter '{name}' cannot change while the models are loaded")
        self._configure(settings)

    def pinned(self, epoch: str, stamp_ns: int, *, pin: bool = True) -> CognitiveMap:
        """Return one of the last few maps, or raise `UnavailableError`. `pin` keeps it longer."""
        return self._frame_cache.find(epoch, stamp_ns, pin=pin)[0]

    def latest_map(self) -> CognitiveMap | None:
        """See `Scene`."""
        entry = self._frame_cache.latest
        return entry.map if entry else None

    def locate(self, pinned: CognitiveMap, phrase: str, deadline: Deadline) -> Located:
        """See `Scene`."""
        phrase = ' '.join(phrase.lower().split())
        if not phrase:
            raise InputError('the phrase to locate is empty')
        self._detectors.for_phrases()
        entry = self._frame_cache.find(pinned.epoch, pinned.stamp_ns)[1]
        limits = self.threshold, self._scale, self._configuration[0].max_range_m, deadline
        stills = entry.searchable
        located = find_phrase(pinned, stills, phrase, *limits)
        # Earlier images answer at once, but only the latest may say that a thing is not there.
        behind_ns = max(
            (entry.stills[name].map.stamp_ns - each.map.stamp_ns for name, each in stills.items()),
            default=0,
        )
        if behind_ns <= _SAME_MOMENT_NS or phrase in pinned.vocabulary:
            return located
        if not any(hit.is_clear for hit in located.hits):
            return find_phrase(pinned, entry.stills, phrase, *limits)
        text = f"'{phrase}' was found in images up to {to_seconds(behind_ns):.1f} s before the map."
        return replace(located, warnings=(*located.warnings, Notice(NoticeCode.CAMERA_STALE, text)))

    def locate_as_published(
        self, pinned: CognitiveMap, mentions: Mentions, deadline: Deadline
    ) -> Located:
        """See `Scene`."""
        stills = self._frame_cache.find(pinned.epoch, pinned.stamp_ns)[1].stills.values()
        depths = self._observer.depths([s.ranger.shot for s in stills if s.ranger.depth is None])
        views = [
            DepthView(still.ranger.shot, depth, still.boxes)
            for still in stills
            if (depth := depths.get(still.ranger.shot, still.ranger.depth)) is not None
        ]
        if views:
            priors = self._configuration[1][self.environment]
            detector = self._detectors.for_phrases()
            return locate_as_published(pinned, views, mentions, detector, priors, deadline)
        found = {phrase: self.locate(pinned, phrase, deadline) for phrase in mentions.phrases}
        text = 'No depth network is running, so other cues stand in for the published ranging.'
        return Located(
            tuple(
                replace(hit, object=replace(hit.object, label=phrase, colour=''))
                for phrase, located in found.items()
                for hit in located.hits
                if hit.score >= HIT_THRESHOLD
            ),
            (
                *(notice for located in found.values() for notice in located.warnings),
                Notice(NoticeCode.DEPTH_UNAVAILABLE, text),
            ),
        )

    def views(
        self, pinned: CognitiveMap, requests: Sequence[ViewRequest], deadline: Deadline
    ) -> tuple[Picture, ...]:
        """See `Scene`."""
        stills = self._frame_cache.find(pinned.epoch, pinned.stamp_ns)[1].stills
        pictures = []
        for request in requests:
            deadline.check()
            if request.camera not in stills:
                raise UnavailableError(f'this map has no image from camera {request.camera}')
            still = stills[request.camera]
            crop = request.crop and _crop_in(still, pinned, request.camera, request.crop)
            pictures.append(make_picture(still.ranger.shot.image, request.label, crop))
        return tuple(pictures)

    def keyframes(
        self, pinned: CognitiveMap, requests: Sequence[KeyframeRequest], deadline: Deadline
    ) -> tuple[Keyframe, ...]:
        """See `KeyframeSource`. The work is bounded, and a slow machine is to lose none of it."""
        if not self._detectors.open:  # Heads are found by phrases.
            requests = [replace(each, picture_px=0) for each in requests]
        entry = self._frame_cache.find(pinned.epoch, pinned.stamp_ns, pin=False)[1]
        if lacking := [each.camera for each in requests if each.camera not in entry.stills]:
            raise UnavailableError(f'this map has no image from camera {lacking[0]}')
        searchable = entry.searchable  # Or a memory would have OWL look at every image after all.
        return tuple(
            make_keyframe(
                (searchable if request.regions else entry.stills)[request.camera],
                request,
                nouns=self.background,
                detector=self.models.get('open_detector') or self.models.get('detector', ''),
                threshold=self._scale.threshold,
            )
            for request in requests
        )

    def frame_pose(self, pinned: CognitiveMap, frame: str) -> Pose | None:
        """See `Scene`. Perception knows no frames beyond those in its maps."""
        return None

    @property
    def threshold(self) -> float:
        """The detector score at which an object is believed at once."""
        return self._configuration[0].score_threshold or self._scale.threshold

    @property
    def environment(self) -> Environment:
        """The environment in use."""
        return self._judge.environment

    def _new_mapper(self) -> Mapper:
        epoch = self._seed and record_id(self._seed, next(self._epochs))[:_EPOCH_CHARS]
        return Mapper(self._agent, epoch)

    def _configure(self, settings: PerceptionSettings) -> None:
        choices = priors_by_environment(settings, self._repertoire)
        self._configuration = settings, choices
        covered = self._named_unsought.union(*(each.vocabulary for each in choices.values()))
        if unsought := {*settings.vocabulary, *settings.extra_vocabulary} - covered:
            self._named_unsought |= unsought
            _log.warning(
                "No network in use can find %s; that takes 'open_detector_model' or "
                "'detection_topics'",
                ', '.join(sorted(unsought)),
            )

    def _learn_labels(self, frame_set: FrameSet) -> None:
        """Take into the vocabulary whatever the user's own detector reports."""
        known = self._repertoire.reported
        found = (each.reported.scores for each in frame_set.frames if each.reported)
        names = (max(scores, key=scores.__getitem__) for boxes in found for scores in boxes)
        labels = tuple(dict.fromkeys([*known, *names]))[:_MOST_REPORTED_LABELS]
        if labels != known:
            self._repertoire = replace(self._repertoire, reported=labels)
            self._configure(self._configuration[0])

    def _model_notices(self, built: CognitiveMap) -> list[Notice]:
        def is_news(notice: Notice) -> bool:
            """A slower runtime makes the same map, and `models` goes on saying which it is."""
            age_ns = built.stamp_ns - self._first_told_ns.setdefault(notice, built.stamp_ns)
            return notice.code != NoticeCode.RUNTIME_FALLBACK or abs(age_ns) < _FALLBACK_NEWS_NS

        return list(filter(is_news, self._notices))

    def _environment_notices(self) -> list[Notice]:
        notices = list(self._judge.notices)
        if self._depth_networks and self.environment not in self._depth_networks:
            text = (
                f'Ranging without a depth network: its {self.environment} weights did not load. '
                'Fetch them with `ego3d models pull`.'
            )
            notices.append(Notice(NoticeCode.DEPTH_UNAVAILABLE, text))
        return notices


def _crop_in(still: Still, pinned: CognitiveMap, camera: str, crop: Box) -> Box:
    """Return a crop in pixels of the kept image, which may be reduced, and older than the map."""
    for item in pinned.objects:
        if View(camera, crop, predicted=True) in item.views:
            if item.id not in still.boxes:
                raise UnavailableError(f'camera {camera} has not seen object {item.id} yet')
            crop = still.boxes[item.id]
    shot = still.ranger.shot
    scale = shot.image.shape[1] / shot.frame.intrinsics.width
    return crop[0] * scale, crop[1] * scale, crop[2] * scale, crop[3] * scale
