"""A few seconds of a rig, as the perception node would have seen them."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.geometry.transforms import PoseLookup
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.sensors import decoding
from ego3d_ros.sensors.assembler import Assembler
from ego3d_ros.sensors.messages import Unpack, stamp_ns
from ego3d_ros.sensors.rig import Rig, Sensor


@dataclass
class Traffic:
    """What came on one topic. `frame_id` and `size_bytes` are the last message's."""

    stamps_ns: list[int] = field(default_factory=list)
    arrivals_ns: list[int] = field(default_factory=list)
    frame_id: str = ''
    size_bytes: int = 0

    @property
    def gaps_s(self) -> list[float]:
        """The time from each message to the next, by their stamps if they have any."""
        times_ns = sorted(set(self.stamps_ns if all(self.stamps_ns) else self.arrivals_ns))
        return [to_seconds(after - before) for before, after in pairwise(times_ns)]

    @property
    def period_s(self) -> float | None:
        """The usual gap, if there were two messages."""
        return statistics.median_low(gaps_s) if (gaps_s := self.gaps_s) else None

    @property
    def delay_s(self) -> float | None:
        """How long after its stamp a message usually came, if there were stamps."""
        pairs = zip(self.stamps_ns, self.arrivals_ns, strict=True)
        delays_ns = [arrival - stamp for stamp, arrival in pairs if stamp]
        return to_seconds(statistics.median_low(delays_ns)) if delays_ns else None


class Survey(Assembler):
    """The nodes' own assembler, taking notes. It keeps stamps, and only a few images.

    Attributes:
        is_live: It listens to a running robot, and not to a recording.
        traffic: By topic.
        notices: Everything that the nodes would have reported, by code and topic.
        set_count: How many frame sets were made.
        samples: For each camera by name, the newest of the fullest sets that it is in.
        findings: What only the source can tell, such as a graph's quality of service.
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
        super().__init__(rig, settings, poses, clock=clock, unpack=unpack)
        self.is_live = clock is not None
        self.rig = rig
        self.settings = settings
        self.poses = poses
        self.traffic: dict[str, Traffic] = defaultdict(Traffic)
        self.notices: dict[tuple[str, str], Notice] = {}
        self.set_count = 0
        self.samples: dict[str, FrameSet] = {}
        self.findings: list[Finding] = []

    def add(self, topic: str, message: Any, now_ns: int) -> None:
        """Note a message, and assemble it."""
        traffic = self.traffic[topic]
        traffic.stamps_ns.append(stamp_ns(message.header.stamp))
        traffic.arrivals_ns.append(self._clock() if self._clock else now_ns)
        traffic.frame_id = message.header.frame_id.lstrip('/')
        traffic.size_bytes = len(getattr(message, 'data', ()))
        super().add(topic, message, now_ns)

    def poll(self, now_ns: int) -> list[FrameSet]:
        """Note the frame sets that are ready, and the problems of the moment."""
        ready = self._sampled(super().poll(now_ns))
        self.note(self.problems(now_ns))
        return ready

    def flush(self) -> list[FrameSet]:
        """Note the frame sets that are left."""
        ready = self._sampled(super().flush())
        self.note(self.problems(self._now_ns))
        return ready

    def note(self, notices: Iterable[Notice]) -> None:
        """Keep the last notice of each kind about each topic."""
        for notice in notices:
            topics = (word.rstrip(':;,') for word in notice.text.split() if word.startswith('/'))
            self.notices[notice.code, next(topics, '')] = notice

    def is_usable(self, topic: str) -> bool:
        """Whether most of a topic's messages were sound, and some went into frame sets."""
        return self.dropped[topic] < self.received[topic] / 2 and self.used[topic] > 0

    def cameras_of(self, detector: Sensor) -> list[Sensor]:
        """Return the cameras that a detector has answered for."""
        return self._matcher.cameras_of(detector)

    def _sampled(self, frame_sets: list[FrameSet]) -> list[FrameSet]:
        for frame_set in frame_sets:
            self.set_count += 1
            for frame in frame_set.frames:
                if fullness(frame_set) >= fullness(self.samples.get(frame.camera, frame_set)):
                    self.samples[frame.camera] = frame_set
        return frame_sets


def fullness(frame_set: FrameSet) -> int:
    """Return how many sensors are in a frame set."""
    return len(frame_set.frames) + len(frame_set.depths) + len(frame_set.scans)
