"""Questions, answers and alerts as messages."""

from array import array
from typing import Any

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.alert import Alert
from ego3d_ros.core.answer import Answer, Evidence, Question
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.pipeline.query_text import query_to_text
from ego3d_ros.ros.conversions import basic

_NO_CHOICE = -1


def question_to_msg(question: Question, request_type: type = srv.Ask.Request) -> Any:
    """Build a request of `Ask`, or of another type that has its fields."""
    return request_type(
        question=question.text,
        options=list(question.options),
        agents=list(question.agents),
        start=basic.time_to_msg(question.start_ns),
        end=basic.time_to_msg(question.end_ns),
        reference_frame=question.reference_frame,
        mode=question.mode,
        timeout=float(question.timeout_s or 0),
    )


def question_from_msg(request: srv.Ask.Request, now_ns: int | None = None) -> Question:
    """Return the question in a request of `Ask`, or of another type that has its fields."""
    return Question(
        text=request.question,
        options=tuple(request.options),
        agents=tuple(request.agents),
        start_ns=basic.optional_time_from_msg(request.start),
        end_ns=basic.optional_time_from_msg(request.end),
        reference_frame=request.reference_frame,
        mode=request.mode or 'auto',
        timeout_s=request.timeout or None,
        now_ns=now_ns,
    )


def query_to_msg(question: Question) -> srv.RunQuery.Request:
    """Build a request of `RunQuery`, which takes all but the timeout from its query."""
    return srv.RunQuery.Request(
        query=question.query, follow_up=question.text, timeout=float(question.timeout_s or 0)
    )


def query_from_msg(request: srv.RunQuery.Request, now_ns: int | None) -> Question:
    """Return the question in a request of `RunQuery`, or raise `InputError`."""
    return Question(
        text=request.follow_up,
        query=query_to_text(request.query),
        timeout_s=request.timeout or None,
        now_ns=now_ns,
    )


def answer_to_text_msg(answer: Answer) -> srv.AskText.Response:
    """Keep what a person reads of an answer."""
    return srv.AskText.Response(
        status=answer.status,
        text=answer.text,
        value=basic.number_to_msg(answer.value),
        unit=answer.unit,
        warnings=basic.notices_to_msg(answer.warnings),
    )


def answer_to_msg(answer: Answer) -> msg.Answer:
    """Convert an answer."""
    return msg.Answer(
        status=answer.status,
        text=answer.text,
        value=basic.number_to_msg(answer.value),
        stddev=basic.number_to_msg(answer.stddev),
        unit=answer.unit,
        choice=_NO_CHOICE if answer.choice is None else int(answer.choice),
        pose=basic.stamped_pose_to_msg(answer.pose),
        time=basic.time_to_msg(answer.time_ns),
        method=answer.method,
        evidence=[_evidence_to_msg(evidence) for evidence in answer.evidence],
        candidates=[_evidence_to_msg(candidate) for candidate in answer.candidates],
        warnings=basic.notices_to_msg(answer.warnings),
        plan_json=answer.plan_json,
    )


def answer_from_msg(message: msg.Answer) -> Answer:
    """Return the answer."""
    return Answer(
        status=message.status,
        text=message.text,
        value=basic.number_from_msg(message.value),
        stddev=basic.number_from_msg(message.stddev),
        unit=message.unit,
        choice=None if message.choice == _NO_CHOICE else message.choice,
        pose=basic.stamped_pose_from_msg(message.pose),
        time_ns=basic.optional_time_from_msg(message.time),
        method=message.method,
        evidence=tuple(map(_evidence_from_msg, message.evidence)),
        candidates=tuple(map(_evidence_from_msg, message.candidates)),
        warnings=basic.notices_from_msg(message.warnings),
        plan_json=message.plan_json,
    )


def answer_to_error(error: Ego3dError) -> Answer:
    """Return the answer with which a question that was not worked on is refused."""
    return Answer(status=error.status, text=error.sentence)


def alert_to_msg(alert: Alert) -> msg.Alert:
    """Convert an alert."""
    return msg.Alert(
        agent=alert.agent,
        id=alert.id,
        question=alert.question,
        state=alert.state,
        previous=alert.previous or '',
        time=basic.time_to_msg(alert.time_ns),
        answer=answer_to_msg(alert.answer),
    )


def alert_from_msg(message: msg.Alert) -> Alert:
    """Return the alert."""
    return Alert(
        agent=message.agent,
        id=message.id,
        question=message.question,
        state=message.state,
        previous=message.previous or None,
        time_ns=basic.time_from_msg(message.time),
        answer=answer_from_msg(message.answer),
    )


def _evidence_to_msg(evidence: Evidence) -> msg.Evidence:
    replay = f'\n{evidence.bag.command}' if evidence.bag else ''  # The message has no such field.
    return msg.Evidence(
        kind=evidence.kind,
        id=evidence.id,
        agent=evidence.agent,
        time=basic.time_to_msg(evidence.time_ns),
        end=basic.time_to_msg(evidence.end_ns),
        text=evidence.text + replay,
        place=evidence.place,
        pose=basic.stamped_pose_to_msg(evidence.pose),
        thumbnail=array('B', evidence.thumbnail),  # rosidl checks any other type byte by byte.
    )


def _evidence_from_msg(message: msg.Evidence) -> Evidence:
    return Evidence(
        kind=message.kind,
        id=message.id,
        agent=message.agent,
        time_ns=basic.time_from_msg(message.time),
        end_ns=basic.optional_time_from_msg(message.end),
        text=message.text,
        place=message.place,
        pose=basic.stamped_pose_from_msg(message.pose),
        thumbnail=bytes(message.thumbnail),
    )
