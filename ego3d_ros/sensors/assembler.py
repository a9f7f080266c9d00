"""Turns sensor messages into frame sets, in the same way for a robot and for a bag."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.geometry.transforms import PoseLookup
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.stamps import NS_PER_S, to_ns, to_seconds
from ego3d_ros.sensors import decoding
from ego3d_ros.sensors.camera_info import calibration_doubt, calibration_fault
from ego3d_ros.sensors.detection_matcher import DetectionMatcher
from ego3d_ros.sensors.frame_choice import FrameChooser
from ego3d_ros.sensors.messages import SensorReading, Unpack, read_cloud, read_depth, read_image
from ego3d_ros.sensors.placement import Placement
from ego3d_ros.sensors.rig import Rig, Sensor
from ego3d_ros.sensors.synchronizer import MAX_GROUPS, Group, Synchronizer

_T = TypeVar('_T')

_CLOCK_SKEW_NS = 5 * NS_PER_S


class Assembler:
    """Checks, synchronises and places messages. It is thread-safe, and never blocks or decodes.

    Deadlines run on the `now_ns` that callers pass: a steady clock on a robot, and the time of
    recording for a bag.

    Args:
        rig: The sensors.
        settings: Frames, tolerances and deadlines.
        poses: Where transforms come from.
        clock: The time that stamps should be near. Without it, `now_ns` replaces a zero stamp.
        unpack: Turns an Image into an array, when a frame is decoded.

    Attributes:
        received: How many messages came, by topic.
        dropped: How many of those could not be used.
        used: How many frame sets had one.
        last_drops: Why the last of those could not, by topic.
    """

    def __init__(
        self,
        rig: Rig,
        settings: InputSettings,
        poses: PoseLookup,
        *,
        clock: Callable[[], int] | None = None,
        unpack: Unpack = decoding.unpack,
    ) -> None:
        self.received: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()
        self.used: Counter[str] = Counter()
        self.last_drops: dict[str, str] = {}
        self._rig = rig
        self._settings = settings
        self._poses = poses
        self._chooser = FrameChooser(rig, settings, poses)
        self._clock = clock
        self._unpack = unpack
        self._sensors = {sensor.topic: sensor for sensor in rig.sensors + rig.detectors}
        self._matcher = DetectionMatcher(rig, settings, poses, self._note, self._reject, self.used)
        self._timeout_ns = to_ns(settings.sensor_timeout_s)
        self._lock = threading.RLock()
        self._infos: dict[str, Any] = {}
        self._heard_ns: dict[str, int] = {}
        self._started_ns: int | None = None
        self._now_ns = 0
        self._rewinds = 0
        self.reset()

    def reset(self) -> None:
        """Forget every reading that is held. Calibration is kept, since it may come only once."""
        with self._lock:
            self._synchronizer = Synchronizer(self._rig, self._settings, self._reject)
            self._matcher.reset()
            self._waiting: deque[tuple[int, Group]] = deque()
            self._faults: dict[tuple[str, NoticeCode], tuple[int, str]] = {}
            self._placing_notices: list[Notice] = []
            self._on_time_ns: dict[str, int] = {}
            self._settled = False

    def add(self, topic: str, message: Any, now_ns: int) -> None:
        """Take a message from any of the rig's topics. A bad one is counted and reported."""
        with self._lock:
            self._tick(now_ns)
            self.received[topic] += 1
            self._heard_ns[topic] = now_ns
            sensor = self._sensors.get(topic)
            if sensor is None:
                self._infos[topic] = message
                return
            try:
                if sensor in self._rig.detectors:
                    self._matcher.add_message(sensor, message, now_ns)
                    return
                reading = self._stamped(self._read(sensor, message))
            except InputError as error:
                self._reject(sensor, NoticeCode.BAD_MESSAGE, str(error))
                return
            self._check_calibration(reading)
            reduced = reading.decode_reduced
            reading = replace(
                reading,
                decode=partial(self._decode, sensor, reading.decode),
                decode_reduced=reduced and partial(self._decode, sensor, reduced),
            )
            if sensor not in self._rig.cameras:
                self._synchronizer.add_range(reading)
                return
            if self._synchronizer.goes_back(reading):
                self._rewind(reading)
            if self._agrees_with_clock(reading):
                self._synchronizer.add_image(reading, now_ns)
                if self._rig.detectors:
                    self._matcher.add_image(reading, now_ns)

    def add_unreadable(self, topic: str, reason: str, now_ns: int) -> None:
        """Count and report a message that could not even be deserialised."""
        with self._lock:
            self._tick(now_ns)
            self.received[topic] += 1
            if topic in self._sensors:
                self._reject(self._sensors[topic], NoticeCode.BAD_MESSAGE, reason)

    def poll(self, now_ns: int) -> list[FrameSet]:
        """Return the frame sets that have become ready, oldest first."""
        with self._lock:
            self._tick(now_ns)
            return self._release(self._synchronizer.close(now_ns), patient=True)

    def flush(self) -> list[FrameSet]:
        """Return all that is held without waiting, at the end of a recording."""
        with self._lock:
            return self._release(self._synchronizer.close(None), patient=False)

    def problems(self, now_ns: int) -> tuple[Notice, ...]:
        """Return everything that is wrong with the input now, even if no frame set comes of it."""
        with self._lock:
            self._tick(now_ns)
            silences = map(self._silence, self._rig.sensors)
            silent = [Notice(NoticeCode.TOPIC_SILENT, text) for text in silences if text]
            faults = *silent, *self._missing_boxes(), *self._recent_faults()
            return (*self._rig.notices, *faults, *self._placing_notices)

    def _tick(self, now_ns: int) -> None:
        self._now_ns = now_ns
        if self._started_ns is None:
            self._started_ns = now_ns

    def _read(self, sensor: Sensor, message: Any) -> SensorReading[Any]:
        if sensor in self._rig.cameras:
            return read_image(sensor, message, self._unpack)
        if sensor in self._rig.depths:
            return read_depth(sensor, message, self._unpack)
        return read_cloud(sensor, message)

    def _decode(self, sensor: Sensor, decode: Callable[..., _T], *factor: int) -> _T:
        try:
            return decode(*factor)
        except InputError as error:
            with self._lock:
                self._reject(sensor, NoticeCode.BAD_MESSAGE, str(error))
            raise

    def _stamped(self, reading: SensorReading[_T]) -> SensorReading[_T]:
        if reading.stamp_ns:
            return reading
        self._note(
            reading.sensor, NoticeCode.ZERO_STAMP, 'its stamps are zero, so arrival times are used'
        )
        return replace(reading, stamp_ns=self._clock() if self._clock else self._now_ns)

    def _check_calibration(self, image: SensorReading[Any]) -> None:
        sensor, info = image.sensor, self._infos.get(image.sensor.info_topic)
        if info is None or calibration_fault(info, image.size):
            return
        if doubt := calibration_doubt(info, image.size, rectified=sensor.rectified):
            self._note(sensor, NoticeCode.CALIBRATION_ODD, doubt)

    def _agrees_with_clock(self, image: SensorReading[Any]) -> bool:
        """Report a skewed camera, and drop its image if there are others that keep good time."""
        if self._clock is None:
            return True
        clock_ns = self._clock()
        skew_ns = image.stamp_ns - clock_ns
        if abs(skew_ns) <= _CLOCK_SKEW_NS:
            self._on_time_ns[image.sensor.topic] = self._now_ns
            return True
        self._on_time_ns.pop(image.sensor.topic, None)
        side = 'ahead of' if skew_ns > 0 else 'behind'
        reason = f"its stamp is {to_seconds(abs(skew_ns)):.0f} s {side} this node's clock"
        if any(self._now_ns - at_ns < self._timeout_ns for at_ns in self._on_time_ns.values()):
            self._reject(image.sensor, NoticeCode.CLOCK_SKEW, reason)
            return False
        if not clock_ns:
            reason = 'use_sim_time is set, but nothing has come on /clock'
        else:
            reason += '; check use_sim_time, and that the computers agree on the time'
        self._note(image.sensor, NoticeCode.CLOCK_SKEW, reason)
        return True

    def _rewind(self, image: SensorReading[Any]) -> None:
        self._rewinds += 1
        self._synchronizer.rewind(image.stamp_ns)
        self._matcher.reset()
        self._waiting.clear()
        self._on_time_ns.clear()
        self._note(
            image.sensor, NoticeCode.TIME_RESET, 'its stamps went back, so the input started afresh'
        )

    def _release(self, closed: list[Group], *, patient: bool) -> list[FrameSet]:
        if self._rig.detectors:
            closed = self._matcher.release(closed, self._now_ns, patient=patient)
        until_ns = self._now_ns + to_ns(self._settings.tf_wait_s)
        self._waiting.extend((until_ns, group) for group in closed)
        ready = []
        while self._waiting:
            until_ns, group = self._waiting[0]
            placed = Placement(
                group, self._rig, self._settings, self._poses, self._infos, self._chooser
            )
            # A rig that never has odometry or calibration pays for the wait only once.
            hopeful = placed.lost or (placed.assumed and not self._settled)
            if patient and hopeful and self._now_ns < until_ns and len(self._waiting) <= MAX_GROUPS:
                break
            self._waiting.popleft()
            self._placing_notices = placed.notices
            for sensor, reason in placed.lost.items():
                self._count_drop(sensor, reason)
            if placed.frame_set:
                self._settled = True
                self.used.update({*group.images, *group.ranges} - {s.topic for s in placed.lost})
                ready.append(self._explained(placed.frame_set, group, placed))
        return ready

    def _explained(self, frame_set: FrameSet, group: Group, placed: Placement) -> FrameSet:
        """Add what the set lacks, and why."""
        missing = {
            camera.name: placed.lost.get(camera) or self._absence(camera, group)
            for camera in self._rig.cameras
            if camera in placed.lost or camera.topic not in group.images
        }
        absent = [
            Notice(code, self._absence(sensor, group))
            for code, sensors in (
                (NoticeCode.DEPTH_MISSING, self._rig.depths),
                (NoticeCode.LIDAR_MISSING, self._rig.lidars),
            )
            for sensor in sensors
            if sensor.topic not in group.ranges
        ]
        absent += self._missing_boxes()
        notices = (*self._rig.notices, *self._recent_faults(), *placed.notices, *absent)
        return replace(frame_set, missing=missing, notices=notices, rewinds=self._rewinds)

    def _missing_boxes(self) -> Iterator[Notice]:
        for detector in self._rig.detectors:
            silence = not self._matcher.is_live(detector, self._now_ns) and self._silence(detector)
            for text in [silence] if silence else self._matcher.lapses(detector, self._now_ns):
                yield Notice(NoticeCode.BOXES_MISSING, text)

    def _absence(self, sensor: Sensor, group: Group) -> str:
        faults = (
            text
            for (topic, _), (until_ns, text) in self._faults.items()
            if topic == sensor.topic and self._now_ns < until_ns
        )
        otherwise = f'{sensor.topic} had nothing for this moment'
        if skew_s := to_seconds(self._synchronizer.skew_ns(sensor.topic, group)):
            side = 'ahead of' if skew_s > 0 else 'behind'
            otherwise += (
                f": its stamps are {abs(skew_s):.0f} s {side} the cameras'. Have its driver stamp "
                "with ROS's clock"
            )
        return self._silence(sensor) or next(faults, otherwise)

    def _silence(self, sensor: Sensor) -> str:
        since_ns = self._heard_ns.get(sensor.topic, self._started_ns or 0)
        if self._now_ns - since_ns < self._timeout_ns:
            return ''
        if sensor.topic not in self._heard_ns:
            return f'nothing has come on {sensor.topic}'
        return f'{sensor.topic} has been silent for {to_seconds(self._now_ns - since_ns):.0f} s'

    def _reject(self, sensor: Sensor, code: NoticeCode, reason: str) -> None:
        self._count_drop(sensor, reason)
        self._note(sensor, code, f'dropped a message: {reason}')

    def _count_drop(self, sensor: Sensor, reason: str) -> None:
        self.dropped[sensor.topic] += 1
        self.last_drops[sensor.topic] = f'{sensor.topic}: {reason}'

    def _note(self, sensor: Sensor, code: NoticeCode, text: str) -> None:
        until_ns = self._now_ns + self._timeout_ns
        self._faults[sensor.topic, code] = until_ns, f'{sensor.topic}: {text}'

    def _recent_faults(self) -> list[Notice]:
        return [
            Notice(code, text)
            for (_, code), (until_ns, text) in self._faults.items()
            if self._now_ns < until_ns
        ]
