"""How many frame sets get from another process through the sensor input, and how late."""

import time

from ego3d_benchmarks.ros.session import Session, open_session
from ego3d_benchmarks.speed.footage import Footage
from ego3d_benchmarks.speed.timing import Figures, spread
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.ros.subscribers.sensor_input import SensorInput

_DISCOVERY_S = 60.0
_SETTLE_S = 1.0
_STRAGGLERS_S = 1.0
_ENDS = 5
"""Latency is compared between the first and the last of this many parts."""


def measure_transport(footage: Footage, raw: bool, duration_s: float) -> Figures:
    """Count the sets that arrive whole. In place of inference, only their time is noted."""
    latencies_s: dict[int, float] = {}

    def note(frame_set: FrameSet) -> None:
        stamps_ns = [frame.stamp_ns for frame in frame_set.frames]
        if stamps_ns == [frame_set.stamp_ns] * len(footage.cameras):
            latencies_s[frame_set.stamp_ns] = to_seconds(time.time_ns() - frame_set.stamp_ns)

    with open_session() as session:
        SensorInput(session.node, InputSettings(), 'auto', note)
        stamps_file = session.start_cameras(footage, raw=raw)
        session.spin()
        patience = Deadline(_DISCOVERY_S)
        while not latencies_s and not patience.expired:
            _sleep(session, 0.1)
        _sleep(session, _SETTLE_S)
        start_ns = time.time_ns()
        _sleep(session, duration_s + _STRAGGLERS_S)
        stamps_ns = map(int, stamps_file.read_text().split())
    sent_ns = [each for each in stamps_ns if 0 <= each - start_ns < to_ns(duration_s)]
    if not sent_ns:
        raise UnavailableError(f'the cameras sent nothing in {duration_s:g} s')
    arrived_s = [latencies_s[each] for each in sent_ns if each in latencies_s]
    end = max(1, len(arrived_s) // _ENDS)
    return {
        'seconds': duration_s,
        'sets_sent': len(sent_ns),
        'sent_per_s': len(sent_ns) / duration_s,
        'share_received': len(arrived_s) / len(sent_ns),
        'latency_at_start': spread(arrived_s[:end]) if arrived_s else None,
        'latency_at_end': spread(arrived_s[-end:]) if arrived_s else None,
    }


def _sleep(session: Session, duration_s: float) -> None:
    deadline = Deadline(duration_s)
    while not deadline.expired:
        session.check_alive()
        time.sleep(min(0.5, deadline.remaining_s))
