"""An answer as JSON, with the field names of `msg/Answer`. Whatever is absent is null.

Evidence that was remembered from a bag also has `bag`, for which the message has no field.
"""

import base64
import math
from typing import Any

from ego3d_ros.core.answer import Answer, Evidence
from ego3d_ros.core.bag_moment import BagMoment
from ego3d_ros.core.pose import StampedPose
from ego3d_ros.core.stamps import to_seconds


def answer_to_json(answer: Answer) -> dict[str, Any]:
    """Return plain values for `json.dumps`. Times are seconds since the epoch."""
    return {
        'status': answer.status,
        'text': answer.text,
        'value': _finite(answer.value),
        'stddev': _finite(answer.stddev),
        'unit': answer.unit,
        'choice': answer.choice,
        'pose': _pose(answer.pose),
        'time': _time(answer.time_ns),
        'method': answer.method,
        'evidence': [_evidence(item) for item in answer.evidence],
        'candidates': [_evidence(item) for item in answer.candidates],
        'warnings': [{'code': str(notice.code), 'text': notice.text} for notice in answer.warnings],
        'plan_json': answer.plan_json,
    }


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _time(stamp_ns: int | None) -> float | None:
    return None if stamp_ns is None else to_seconds(stamp_ns)


def _pose(stamped: StampedPose | None) -> dict[str, Any] | None:
    if stamped is None:
        return None
    return {
        'frame_id': stamped.frame_id,
        'stamp': to_seconds(stamped.stamp_ns),
        'position': list(stamped.pose.position),
        'orientation': list(stamped.pose.orientation),
    }


def _evidence(item: Evidence) -> dict[str, Any]:
    return {
        'kind': item.kind,
        'id': item.id,
        'agent': item.agent,
        'time': _time(item.time_ns),
        'end': _time(item.end_ns),
        'text': item.text,
        'place': item.place,
        'pose': _pose(item.pose),
        'thumbnail': base64.b64encode(item.thumbnail).decode() or None,
        **({'bag': _bag(item.bag)} if item.bag else {}),
    }


def _bag(moment: BagMoment) -> dict[str, Any]:
    return {'path': moment.path, 'offset_s': moment.offset_s, 'command': moment.command}
