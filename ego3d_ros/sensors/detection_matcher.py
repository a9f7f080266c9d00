"""Gives the boxes of the user's detectors to the images that they were found in.

A detector answers after its image has come, and may skip images. So a group is held until each
detector has answered for it or for a later one, or is later than it has lately been.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from ego3d_ros.core.cadence import Cadence
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import ReportedBoxes
from ego3d_ros.core.geometry.transforms import PoseLookup
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.stamps import NS_PER_S, to_ns, to_seconds
from ego3d_ros.sensors.class_names import class_names
from ego3d_ros.sensors.detections import DetectionReader, Report
from ego3d_ros.sensors.discovery.evidence import Mounts
from ego3d_ros.sensors.discovery.streams import SAME_LENS
from ego3d_ros.sensors.messages import SensorReading
from ego3d_ros.sensors.rig import Rig, Sensor
from ego3d_ros.sensors.synchronizer import MAX_GROUPS, Group, Reject

_SAME_MOMENT_NS = NS_PER_S // 200
_LONGEST_GAP_NS = NS_PER_S // 2
_KNOWN_IMAGES = 8 * MAX_GROUPS


@dataclass(kw_only=True, eq=False)
class _Exposure:
    """What is kept of an image, also after its group has gone, to know a late answer by."""

    frame_id: str
    stamp_ns: int
    arrived_ns: int
    size: tuple[int, int]
    found: list[ReportedBoxes] = field(default_factory=list)
    is_gone: bool = False


@dataclass(kw_only=True)
class _Feed:
    """One topic's answers for one camera.

    Attributes:
        answered_ns: The stamp of the newest image that it has answered for.
        copied_ns: When it last bore an image's very stamp.
        lags_ns: How long after their images the last few of those came.
    """

    heard_ns: int
    answered_ns: int = 0
    copied_ns: int | None = None
    lags_ns: deque[int] = field(default_factory=lambda: deque(maxlen=16))
    cadence: Cadence = field(default_factory=Cadence)


class DetectionMatcher:
    """Holds groups and reports until they meet. Groups come out in the order that they went in."""

    def __init__(
        self,
        rig: Rig,
        settings: InputSettings,
        poses: PoseLookup,
        note: Reject,
        reject: Reject,
        used: Counter[str],
    ) -> None:
        """`used` counts, by topic, the reports that found their image."""
        self._used = used
        names = class_names(settings.detection_classes)
        self._readers = {
            each: DetectionReader(settings, names, partial(note, each)) for each in rig.detectors
        }
        self._cameras = rig.cameras
        self._poses = poses
        self._note = note
        self._reject = reject
        self._deadline_ns = to_ns(settings.set_deadline_s)
        self._timeout_ns = to_ns(settings.sensor_timeout_s)
        self.reset()

    def reset(self) -> None:
        """Forget every image and report."""
        self._exposures: dict[Sensor, deque[_Exposure]] = defaultdict(
            lambda: deque(maxlen=_KNOWN_IMAGES)
        )
        self._feeds: dict[Sensor, dict[Sensor, _Feed]] = defaultdict(dict)
        self._pending: deque[tuple[Sensor, Report, int]] = deque(maxlen=_KNOWN_IMAGES)
        self._held: deque[tuple[Group, dict[Sensor, _Exposure]]] = deque()
        self._framed: set[Sensor] = set()
        self._started_ns: int | None = None
        self._released_ns = 0

    def add_image(self, image: SensorReading[Any], now_ns: int) -> None:
        """Take note of an image, before it is put in a group."""
        if self._started_ns is None:
            self._started_ns = now_ns
        known = self._exposures[image.sensor]
        if not any(each.stamp_ns == image.stamp_ns for each in known):
            known.append(
                _Exposure(
                    frame_id=image.frame_id,
                    stamp_ns=image.stamp_ns,
                    arrived_ns=now_ns,
                    size=image.size,
                )
            )

    def add_message(self, detector: Sensor, message: Any, now_ns: int) -> None:
        """Take a Detection2DArray, or raise `InputError`."""
        self._pending += (
            (detector, each, now_ns) for each in self._readers[detector].read(message)
        )

    def release(self, closed: Iterable[Group], now_ns: int, *, patient: bool) -> list[Group]:
        """Take closed groups, and return those that wait no longer, with their boxes.

        While a detector runs, groups that it skipped are left out, or a busy reader that takes the
        newest would seldom get one that it looked at. A few go on, so that the map does.
        """
        for _ in range(len(self._pending)):
            entry = self._pending.popleft()
            if not self._settle(*entry, patient and now_ns < entry[-1] + self._deadline_ns):
                self._pending.append(entry)
        self._held += ((group, self._exposures_of(group)) for group in closed)
        ready = []
        while self._held:
            group, exposures = self._held[0]
            is_awaited = any(self._awaits(*each, now_ns) for each in exposures.items())
            if patient and is_awaited and len(self._held) <= MAX_GROUPS:
                break
            self._held.popleft()
            for camera, exposure in exposures.items():
                if exposure.found:
                    group.reported[camera.topic] = _together(exposure.found)
                exposure.found, exposure.is_gone = [], True
            is_due = group.last_ns - self._released_ns >= _LONGEST_GAP_NS
            if group.reported or is_due or not any(self._live(c, now_ns) for c in self._cameras):
                self._released_ns = group.last_ns
                ready.append(group)
        return ready

    def lapses(self, detector: Sensor, now_ns: int) -> Iterator[str]:
        """Name the cameras that a topic has stopped answering for."""
        for camera, feeds in self._feeds.items():
            if detector in feeds and detector not in self._live(camera, now_ns):
                quiet_s = to_seconds(now_ns - feeds[detector].heard_ns)
                yield f'{detector.topic} has been silent on {camera.name} for {quiet_s:.0f} s'

    def is_live(self, detector: Sensor, now_ns: int) -> bool:
        """Whether a topic keeps to its own rate for some camera."""
        return any(detector in self._live(camera, now_ns) for camera in self._cameras)

    def cameras_of(self, detector: Sensor) -> list[Sensor]:
        """Return the cameras that a topic has answered for."""
        return [camera for camera in self._cameras if detector in self._feeds[camera]]

    def _exposures_of(self, group: Group) -> dict[Sensor, _Exposure]:
        return {
            image.sensor: exposure
            for image in group.images.values()
            for exposure in self._exposures[image.sensor]
            if exposure.stamp_ns == image.stamp_ns
        }

    def _live(self, camera: Sensor, now_ns: int) -> dict[Sensor, _Feed]:
        return {
            each: feed
            for each, feed in self._feeds[camera].items()
            if now_ns - feed.heard_ns < feed.cadence.patience_ns(self._timeout_ns)
        }

    def _awaits(self, camera: Sensor, exposure: _Exposure, now_ns: int) -> bool:
        if not self._feeds[camera]:
            return now_ns - (self._started_ns or 0) < self._timeout_ns
        waited_ns = now_ns - exposure.arrived_ns
        # An answer that has come, and is not settled yet, may prove to be for this image.
        undecided = {detector for detector, _, _ in self._pending}
        return any(
            waited_ns < max(feed.lags_ns, default=0) + self._deadline_ns * (1 + (each in undecided))
            for each, feed in self._feeds[camera].items()  # One that is silent may only be slow.
            if feed.answered_ns < exposure.stamp_ns
        )

    def _settle(self, detector: Sensor, report: Report, arrived_ns: int, can_wait: bool) -> bool:
        """Give a report to its image, or drop it. Return false if its image may yet come."""
        if self._named_by_frame(report):
            self._framed.add(detector)
        elif report.frame_id and not detector.camera:
            if can_wait and not all(self._exposures[each] for each in self._cameras):
                return False
            if detector in self._framed:
                return True  # It serves several cameras, and this one is not the rig's.
        try:
            camera = self._camera_of(detector, report)
            known = self._exposures[camera]
            is_early = not known or known[-1].stamp_ns < min(report.stamps_ns, default=0)
            if is_early and can_wait:
                return False
            feed = self._feeds[camera].get(detector) or _Feed(heard_ns=arrived_ns)
            exposure = self._exposure_of(detector, report, arrived_ns, known, feed)
        except InputError as error:
            self._reject(detector, NoticeCode.BOXES_UNMATCHED, str(error))
            return True
        if exposure is None:
            return True
        self._feeds[camera][detector] = feed
        feed.heard_ns, feed.answered_ns = arrived_ns, max(feed.answered_ns, exposure.stamp_ns)
        feed.cadence.add(exposure.stamp_ns)
        if exposure.is_gone:
            late_s = to_seconds(arrived_ns - exposure.arrived_ns)
            reason = f'it came {late_s:.1f} s after its image, which had gone on without it'
            self._reject(detector, NoticeCode.BOXES_UNMATCHED, reason)
        else:
            self._used[detector.topic] += 1
            exposure.found.append(self._readers[detector].in_image(report, exposure.size))
        return True

    def _named_by_frame(self, report: Report) -> list[Sensor]:
        frames = {each: known[-1].frame_id for each, known in self._exposures.items() if known}
        return [each for each, frame in frames.items() if frame and frame == report.frame_id]

    def _camera_of(self, detector: Sensor, report: Report) -> Sensor:
        """Go by `detection_cameras`, then by the frame, and last by the topic."""
        if detector.camera:
            return next(each for each in self._cameras if each.name == detector.camera)
        framed = self._named_by_frame(report)
        fitting = framed or self.cameras_of(detector) or self._cameras
        if len(fitting) > 1:
            fitting = _named_in(detector.topic, fitting)
        if len(fitting) == 1 and (framed or self._may_be_of(report.frame_id, fitting[0])):
            return fitting[0]
        whose = f'its frame {report.frame_id[:80]!r}' if report.frame_id else 'its empty frame_id'
        raise InputError(
            f"{whose} is not that of one camera; name the camera in 'detection_cameras', "
            f'of {", ".join(each.name for each in self._cameras)}'
        )

    def _may_be_of(self, frame: str, camera: Sensor) -> bool:
        """Whether a frame is made up, or carries the camera, and so is not another sensor's."""
        if not frame or not (known := self._exposures[camera]):
            return True
        mounts, own = Mounts(self._poses), known[-1].frame_id
        if frame not in mounts.frames or frame in mounts.chain(own):
            return True
        return mounts.are_within(frame, own, *SAME_LENS)

    def _exposure_of(
        self,
        detector: Sensor,
        report: Report,
        arrived_ns: int,
        known: deque[_Exposure],
        feed: _Feed,
    ) -> _Exposure | None:
        """Return a report's image, or `None` if that was lost on its way here."""
        if not known:
            return None
        if copied := _last(known, lambda each: each.stamp_ns in report.stamps_ns):
            feed.copied_ns = arrived_ns
            feed.lags_ns.append(min(max(0, arrived_ns - copied.arrived_ns), self._timeout_ns))
            return copied
        patience_ns = feed.cadence.patience_ns(self._timeout_ns)
        copies = feed.copied_ns is not None and arrived_ns - feed.copied_ns < patience_ns
        if not report.stamps_ns:
            if not copies:  # Some put headers only on detections, so an empty array has none.
                text = 'its stamps are zero, so its boxes go to the newest image'
                self._note(detector, NoticeCode.ZERO_STAMP, text)
            taken_ns = arrived_ns - (feed.lags_ns[-1] if copies else 0)
            return min(known, key=lambda each: abs(each.arrived_ns - taken_ns))
        at_ns = report.stamps_ns[0]
        if copies or 0 < known[0].stamp_ns - at_ns - _SAME_MOMENT_NS < self._timeout_ns:
            return None
        before = _last(known, lambda each: each.stamp_ns <= at_ns + _SAME_MOMENT_NS) or known[-1]
        lead_ns = at_ns - before.stamp_ns
        if abs(lead_ns) > max(self._deadline_ns, _SAME_MOMENT_NS):
            side = 'ahead of' if lead_ns > 0 else 'behind'
            raise InputError(f"its stamp is {to_seconds(abs(lead_ns)):.1f} s {side} the images'")
        if lead_ns > _SAME_MOMENT_NS:
            text = "its stamps are not the images', so boxes go to the image before, and may lag"
            self._note(detector, NoticeCode.BOXES_MISPLACED, text)
        return before


def _last(known: deque[_Exposure], fits: Callable[[_Exposure], bool]) -> _Exposure | None:
    return next(filter(fits, reversed(known)), None)


def _named_in(topic: str, cameras: Iterable[Sensor]) -> list[Sensor]:
    """Return the cameras whose names are in a topic's: `front_left`, and then not `front`."""

    def words(name: str) -> set[str]:
        return set(re.findall(r'[a-z\d]+', name.lower()))

    named = {each: words(each.name) for each in cameras if words(each.name) <= words(topic)}
    return [each for each, own in named.items() if not any(own < rest for rest in named.values())]


def _together(found: list[ReportedBoxes]) -> ReportedBoxes:
    return ReportedBoxes(
        boxes=np.concatenate([each.boxes for each in found]),
        scores=tuple(scores for each in found for scores in each.scores),
    )
