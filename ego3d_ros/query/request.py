"""What a request gives beside its words, as fields of a query."""

from typing import Any

from ego3d_ros.core.answer import Question
from ego3d_ros.core.stamps import to_seconds

REQUEST_FIELDS = ('options', 'agents', 'start', 'end', 'now', 'reference_frame')


def request_fields(question: Question) -> dict[str, Any]:
    """Return those of `REQUEST_FIELDS` that a request sets."""
    stamps = {'start': question.start_ns, 'end': question.end_ns, 'now': question.now_ns}
    given: dict[str, Any] = {k: to_seconds(v) for k, v in stamps.items() if v is not None}
    for name in ('options', 'agents', 'reference_frame'):
        given |= {name: value} if (value := getattr(question, name)) else {}
    return given
