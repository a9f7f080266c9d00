"""Plays a bag through the assembler that the perception node uses."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from ego3d_ros.core.errors import InputError, TransformError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.geometry.transforms import RecordedTransforms, ancestry
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.datasets.bag import Bag, RawMessage
from ego3d_ros.sensors.assembler import Assembler
from ego3d_ros.sensors.discovery.evidence import Evidence
from ego3d_ros.sensors.discovery.robots import SeveralRobotsError
from ego3d_ros.sensors.messages import pose_of, stamp_ns
from ego3d_ros.sensors.rig import CAMERA_INFO, TRANSFORMS, candidates, find_rig

_log = logging.getLogger(__name__)

NO_STATIC_TF = (
    'The bag has no /tf_static, which is sent only once: record that topic too, or if this is one '
    'file of a split recording, give the whole folder.'
)

_FEW_IMAGES = 2  # A recorder stops part way through a stream.
_ARRIVALS_KEPT = 1000
_LOCALISATION_TOLERANCE_NS = 10 * NS_PER_S
_TF_GLIMPSE_NS, _TF_GLIMPSE_MESSAGES = 2 * NS_PER_S, 5000


class BagRecording:
    """The frame sets of a bag, read as they are needed, so memory does not grow with its length.

    Attributes:
        tf_topics: Those that hold this robot's transforms.
    """

    def __init__(self, bag: Bag | Path | str, settings: InputSettings | None = None) -> None:
        self.bag = bag if isinstance(bag, Bag) else Bag(bag)
        self._settings = settings or InputSettings()
        self._transforms = RecordedTransforms()
        self._newest_ns: dict[str, int] = {}
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=_ARRIVALS_KEPT)
        self._lost_ending: tuple[Notice, ...] = ()
        self.tf_topics = _tf_topics(self.bag.topics, self._settings.cameras)
        try:
            self.rig = find_rig(self.bag.topics.items(), self._settings, '/', self._evidence())
        except SeveralRobotsError:
            raise
        except InputError as error:
            raise InputError(f'{self.bag.path}: {error}') from error
        self.name = self.bag.path.resolve().name
        self.count = max(self.bag.counts[camera.topic] for camera in self.rig.cameras)
        if not self.count:
            listed = ', '.join(camera.topic for camera in self.rig.cameras)
            raise InputError(f'{self.bag.path} has no messages on {listed}')
        self.tf_topics = _tf_topics(self.bag.topics, [each.topic for each in self.rig.cameras])

    @property
    def lacks_static_tf(self) -> bool:
        """Whether it has moving transforms, but none of those that are sent only once."""
        recorded = [topic for topic in self.tf_topics if self.bag.counts[topic]]
        return bool(recorded) and not any(topic.endswith('tf_static') for topic in recorded)

    def frame_sets(self) -> Iterator[FrameSet]:
        """Yield the frame sets. If there is none, raise `InputError` saying why.

        The last one says so if the images after it were lost, since its map is the one asked.
        """
        timed = self.timed_frame_sets()
        _, held = next(timed)
        for _, following in timed:
            yield held
            held = following
        yield replace(held, notices=tuple(dict.fromkeys((*held.notices, *self._lost_ending))))

    def timed_frame_sets(self) -> Iterator[tuple[int, FrameSet]]:
        """Yield each frame set with the bag's time of the last message read before it was ready."""
        transforms = RecordedTransforms()
        assembler = Assembler(self.rig, self._settings, transforms)
        last_ns, before = None, assembler.dropped.copy()
        for last_ns, frame_set in self.play(assembler, transforms):
            before = assembler.dropped.copy()
            yield last_ns, frame_set
        if last_ns is None:
            reason = next(iter(assembler.last_drops.values()), 'it has no usable image')
            if 'not connected' in reason and self.lacks_static_tf:
                reason += f'. {NO_STATIC_TF}'.removesuffix('.')
            raise InputError(f'no frame set can be made from {self.bag.path}: {reason}')
        lost = max((assembler.dropped - before)[camera.topic] for camera in self.rig.cameras)
        self._lost_ending = ()
        if lost > _FEW_IMAGES and self.bag.end_ns - last_ns > NS_PER_S:
            text = (
                f'The map is from {to_seconds(self.bag.end_ns - last_ns):.0f} s before the end of '
                f'the recording, whose last {lost} images could not be used.'
            )
            stale = Notice(NoticeCode.STALE_MAP, text)
            self._lost_ending = (stale, *assembler.problems(self.bag.end_ns))
        for topic, reason in assembler.last_drops.items():
            dropped, received = assembler.dropped[topic], assembler.received[topic]
            _log.warning('Dropped %d of %d messages on %s', dropped, received, reason)

    def play(
        self, assembler: Assembler, transforms: RecordedTransforms, until_ns: int | None = None
    ) -> Iterator[tuple[int, FrameSet]]:
        """Like `timed_frame_sets`, through a given assembler that looks in `transforms`."""
        self._transforms, self._newest_ns = transforms, {}
        read_ns = self.bag.start_ns
        for raw in self.sent_once():
            self._add(raw, assembler, read_ns)
        for raw in self.bag.messages({*self.rig.topics, *self.tf_topics}):
            if until_ns is not None and raw.time_ns > until_ns:
                break
            # First as a live timer would have, in the gap before this message.
            yield from ((read_ns, ready) for ready in assembler.poll(raw.time_ns))
            read_ns = raw.time_ns
            self._add(raw, assembler, read_ns)
        yield from ((read_ns, ready) for ready in assembler.flush())

    def sent_once(self) -> Iterator[RawMessage]:
        """Yield static TF and each first CameraInfo, which may be recorded after the images."""
        yield from self._static_transforms()
        for topic in self.rig.topics:
            if self.bag.topics.get(topic) == CAMERA_INFO:
                yield from islice(self.bag.messages([topic]), 1)

    def has_frame(self, frame: str) -> bool:
        """Whether TF ever has a frame. The bag is read only as far as its first mention."""
        name = frame.encode()
        with closing(self.bag.messages(set(self.tf_topics))) as messages:
            for raw in (each for each in messages if name in each.data):
                with suppress(InputError):
                    for each in self.bag.decode(raw).transforms:
                        link = each.header.frame_id, each.child_frame_id
                        if frame in (end.lstrip('/') for end in link):
                            return True
        return False

    def localisation(self, frame: str, frame_set: FrameSet) -> Pose | None:
        """Return `frame_from_fixed` for the frame set that was yielded last, if TF has it.

        A localiser is slower than odometry, so as on a robot its newest transform will do.
        """
        fixed, at_ns, parents = frame_set.frame_id, frame_set.stamp_ns, self._transforms.parents()
        between = set(ancestry(parents, fixed)) ^ set(ancestry(parents, frame))
        newest_ns = min((self._newest_ns[c] for c in between & {*self._newest_ns}), default=at_ns)
        for each_ns in (at_ns, newest_ns):
            if abs(each_ns - at_ns) <= _LOCALISATION_TOLERANCE_NS:
                with suppress(TransformError):
                    return self._transforms.lookup(frame, fixed, each_ns)
        return None

    def recorded_ns(self, frame_set: FrameSet) -> int:
        """Return when a recent frame set's first image was recorded, by the recorder's clock."""
        recorded = dict(self._arrivals)
        # An image with no stamp has been given that very time.
        stamps_ns = [each.stamp_ns for each in frame_set.frames] or [frame_set.stamp_ns]
        return min(recorded.get(each, each) for each in stamps_ns)

    def _evidence(self) -> Evidence:
        """Look at the start of TF, and at the first messages of whatever may be a sensor."""
        evidence = Evidence(self._transforms, self.bag.counts)
        moving = {topic for topic in self.tf_topics if not topic.endswith('tf_static')}
        for raw in self._static_transforms():
            self._add_transforms(raw)
        until_ns = None
        for raw in islice(self.bag.messages(moving), _TF_GLIMPSE_MESSAGES):
            self._add_transforms(raw)
            until_ns = until_ns or raw.time_ns + _TF_GLIMPSE_NS
            if raw.time_ns > until_ns:  # ROS 1 repeats a mount here, perhaps once a second.
                break
        unread = {
            t: self.bag.counts[t] for t in candidates(self.bag.topics.items(), self._settings)
        }
        # Afresh whenever only late starters are left, so as not to read the others up to there.
        while wanted := {t for t, count in unread.items() if count > 0 and evidence.wants(t)}:
            passed = 0
            with closing(self.bag.messages(wanted)) as messages:
                for raw in messages:
                    if evidence.wants(raw.topic):
                        unread[raw.topic] -= 1
                        with suppress(InputError):
                            evidence.add(raw.topic, self.bag.decode(raw))
                    elif (passed := passed + 1) > 2 * len(wanted):
                        break
                else:
                    break
        return evidence

    def _static_transforms(self) -> Iterator[RawMessage]:
        return self.bag.messages([t for t in self.tf_topics if t.endswith('tf_static')])

    def _add(self, raw: RawMessage, assembler: Assembler, now_ns: int) -> None:
        if raw.type == TRANSFORMS:
            self._add_transforms(raw)
            return
        try:
            message = self.bag.decode(raw)
        except InputError as error:
            assembler.add_unreadable(raw.topic, str(error), now_ns)
        else:
            if any(raw.topic == camera.topic for camera in self.rig.cameras):
                self._arrivals.append((stamp_ns(message.header.stamp), now_ns))
            assembler.add(raw.topic, message, now_ns)

    def _add_transforms(self, raw: RawMessage) -> None:
        """Skip what is damaged, as tf2 does. An image that needed it is reported."""
        stamped: list[Any] = []
        with suppress(InputError):
            stamped = self.bag.decode(raw).transforms
        for each in stamped:
            at_ns = None if raw.topic.endswith('tf_static') else stamp_ns(each.header.stamp)
            with suppress(InputError):
                pose = pose_of(each.transform)
                self._transforms.add(each.header.frame_id, each.child_frame_id, pose, at_ns)
                if at_ns is not None:
                    self._newest_ns[each.child_frame_id.lstrip('/')] = at_ns


def _tf_topics(topics: Mapping[str, str], cameras: Sequence[str]) -> list[str]:
    """Where several robots have a `tf` topic each, keep one's: their frames have the same names."""
    found = [topic for topic, kind in topics.items() if kind == TRANSFORMS]
    usual = [topic for topic in found if topic.endswith(('/tf', '/tf_static'))] or found
    robots = {topic.removesuffix('tf') for topic in usual if topic.endswith('/tf')} - {'/'}
    own = {robot for robot in robots if any(f'/{c.lstrip("/")}'.startswith(robot) for c in cameras)}
    others = tuple(robots - own) if len(robots) > 1 and cameras else ()
    return [topic for topic in usual if not topic.startswith(others)]
