"""Sorts the images of several cameras into moments, by their stamps.

An approximate-time synchroniser waits for every camera, so it goes silent when one dies. Here a
group that is still incomplete at its deadline goes on without the others.
"""

import statistics
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.frames import ReportedBoxes
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.stamps import NS_PER_S, to_ns, to_seconds
from ego3d_ros.sensors.messages import SensorReading
from ego3d_ros.sensors.rig import Rig, Sensor

MAX_GROUPS = 32
"""The most that are held at any one stage, however fast the cameras are."""

SWEEP_NS = NS_PER_S // 10
"""How long a LiDAR usually takes to turn. Its stamp may be at either end of that."""

_SKEW_NS = NS_PER_S
_OTHER_CLOCK_NS = 5 * NS_PER_S

Reject = Callable[[Sensor, NoticeCode, str], None]
"""Told of a sensor whose reading was dropped, with a notice's code and the reason."""


@dataclass
class Group:
    """At most one image a camera and, once closed, the nearest depth images and scans by topic.

    `reported` has the boxes of the user's detectors, by the topic of the image.
    """

    opened_ns: int
    window_ns: int
    images: dict[str, SensorReading[Rgb]]
    ranges: dict[str, SensorReading[Any]] = field(default_factory=dict)
    reported: dict[str, ReportedBoxes] = field(default_factory=dict)

    @property
    def first_ns(self) -> int:
        """The stamp of the oldest image."""
        return min(image.stamp_ns for image in self.images.values())

    @property
    def last_ns(self) -> int:
        """The stamp of the newest image."""
        return max(image.stamp_ns for image in self.images.values())

    def spread_ns(self, stamp_ns: int) -> int:
        """How far apart its stamps would be with one more."""
        return max(self.last_ns, stamp_ns) - min(self.first_ns, stamp_ns)


class Synchronizer:
    """Holds readings until their group is complete or overdue. Groups come out in stamp order."""

    def __init__(self, rig: Rig, settings: InputSettings, reject: Reject) -> None:
        self._camera_count = len(rig.cameras)
        self._tolerance_ns = to_ns(settings.sync_tolerance_s)
        self._deadline_ns = to_ns(settings.set_deadline_s)
        self._timeout_ns = to_ns(settings.sensor_timeout_s)
        self._reject = reject
        self._lidars = {lidar.topic for lidar in rig.lidars}
        self._ranges: dict[str, deque[SensorReading[Any]]] = {
            sensor.topic: deque(maxlen=MAX_GROUPS) for sensor in rig.depths + rig.lidars
        }
        self._stamps_ns: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=6))
        self._arrived_ns: dict[str, int] = {}
        self._open: list[Group] = []
        self._closed: Group | None = None
        self._first_ns: int | None = None

    def goes_back(self, image: SensorReading[Rgb]) -> bool:
        """Whether an image is clearly older than its camera's previous one."""
        stamps_ns = self._stamps_ns[image.sensor.topic]
        return bool(stamps_ns) and image.stamp_ns < stamps_ns[-1] - self._tolerance_ns

    def skew_ns(self, topic: str, group: Group) -> int:
        """Return how far a sensor's newest stamp is ahead of a group's, or 0 if it is near."""
        stamps_ns = self._stamps_ns[topic]
        lead_ns = stamps_ns[-1] - group.last_ns if stamps_ns else 0
        return lead_ns if abs(lead_ns) > _OTHER_CLOCK_NS else 0

    def rewind(self, stamp_ns: int) -> None:
        """Forget all images, and the ranges from after a moment."""
        self._stamps_ns.clear()
        self._arrived_ns.clear()
        self._open.clear()
        self._closed = self._first_ns = None
        for readings in self._ranges.values():
            kept = [each for each in readings if each.stamp_ns <= stamp_ns + self._tolerance_ns]
            readings.clear()
            readings.extend(kept)

    def add_range(self, reading: SensorReading[Any]) -> None:
        """Hold a depth image or a scan."""
        self._ranges[reading.sensor.topic].append(reading)
        self._stamps_ns[reading.sensor.topic].append(reading.stamp_ns)

    def add_image(self, image: SensorReading[Rgb], now_ns: int) -> None:
        """Put an image in the group that it fits best, or in a new one."""
        topic, stamp_ns = image.sensor.topic, image.stamp_ns
        if stamp_ns in self._stamps_ns[topic]:
            self._reject(
                image.sensor, NoticeCode.STAMP_REPEATED, 'it has the same stamp as an earlier one'
            )
            return
        self._stamps_ns[topic].append(stamp_ns)
        self._arrived_ns[topic] = now_ns
        fitting = [
            group
            for group in self._open
            if topic not in group.images and group.spread_ns(stamp_ns) <= group.window_ns
        ]
        if fitting:
            min(fitting, key=lambda group: group.spread_ns(stamp_ns)).images[topic] = image
        elif not self._rejected_as_late(image):
            # Under one period, so that a camera which skips a frame does not stay one behind.
            window_ns = min(self._tolerance_ns, self._period_ns(topic) * 19 // 20)
            self._open.append(Group(now_ns, window_ns, {topic: image}))
        self._open.sort(key=lambda group: group.last_ns)
        if len(self._open) > 2 * MAX_GROUPS:
            del self._open[0]

    def close(self, now_ns: int | None) -> list[Group]:
        """Return the groups that are complete or overdue, and those before them; `None` for all."""
        self._open = [group for group in self._open if not self._rejected_as_early(group)]
        count = max(0, len(self._open) - MAX_GROUPS)
        for index, group in enumerate(self._open):
            if now_ns is None or now_ns >= group.opened_ns + self._deadline_ns or self._full(group):
                count = max(count, index + 1)
        closed = []
        for group in self._open[:count]:
            if self._closed is None or group.last_ns > self._closed.last_ns:
                self._attach_ranges(group)
                self._closed, self._first_ns = group, self._first_ns or group.last_ns
                closed.append(group)
        del self._open[:count]
        return closed

    def _period_ns(self, topic: str) -> int:
        """Return a sensor's usual time between readings, or a long one until that is known."""
        gaps = [after - before for before, after in pairwise(self._stamps_ns[topic])]
        return max(0, statistics.median_high(gaps)) if gaps else 2 * self._tolerance_ns

    def _full(self, group: Group) -> bool:
        """Whether it has every camera, and no nearer depth image or scan can still come."""
        return len(group.images) == self._camera_count and not any(
            self._awaits(topic, group.last_ns) for topic in self._ranges
        )

    def _awaits(self, topic: str, stamp_ns: int) -> bool:
        """A sensor that has fallen silent is not waited for, until it is heard again."""
        readings = self._ranges[topic]
        if not readings:
            return self._first_ns is None or stamp_ns - self._first_ns < self._timeout_ns
        lag_ns = stamp_ns - readings[-1].stamp_ns
        return (
            min(self._tolerance_ns, self._period_ns(topic)) // 2
            < lag_ns
            < max(self._timeout_ns, 2 * self._period_ns(topic))
        )

    def _attach_ranges(self, group: Group) -> None:
        first_ns, last_ns = group.first_ns, group.last_ns
        for topic, readings in self._ranges.items():
            reach_ns = self._tolerance_ns + (SWEEP_NS if topic in self._lidars else 0)
            near = [r for r in readings if first_ns - reach_ns <= r.stamp_ns <= last_ns + reach_ns]
            if near:
                group.ranges[topic] = min(near, key=lambda each: abs(each.stamp_ns - last_ns))

    def _rejected_as_late(self, image: SensorReading[Rgb]) -> bool:
        gone = self._closed
        if gone is None or image.sensor.topic in gone.images or image.stamp_ns > gone.last_ns:
            return False
        behind_ns = gone.last_ns - image.stamp_ns
        if behind_ns > _SKEW_NS:
            reason = f"its stamp is {to_seconds(behind_ns):.1f} s behind the other cameras'"
            self._reject(image.sensor, NoticeCode.CLOCK_SKEW, reason)
        else:
            self._reject(
                image.sensor, NoticeCode.IMAGE_LATE, "it came after 'set_deadline_s' had passed"
            )
        return True

    def _rejected_as_early(self, group: Group) -> bool:
        """Drop a group from the future, which would make every other camera seem late."""
        first_ns = group.first_ns
        leads_ns = [
            first_ns - self._stamps_ns[topic][-1]
            for topic, arrived_ns in self._arrived_ns.items()
            if arrived_ns > group.opened_ns and self._stamps_ns[topic][-1] < first_ns - _SKEW_NS
        ]
        if len(leads_ns) <= len(group.images):
            return False
        reason = f"its stamp is {to_seconds(min(leads_ns)):.1f} s ahead of the other cameras'"
        for image in group.images.values():
            self._reject(image.sensor, NoticeCode.CLOCK_SKEW, reason)
        return True
