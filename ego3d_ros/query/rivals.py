"""Allows, in an answer, for the other objects that its phrases may have meant."""

import math
from collections.abc import Callable
from dataclasses import replace

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query import ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.directions import wrapped
from ego3d_ros.query.phrases import name_and_range, name_of
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.render.answer import render
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.map.chances import Rival
from ego3d_ros.query.subjects import Subject
from ego3d_ros.query.units import spoken


def with_rivals(context: Context, result: Result, run: Callable[[], Result]) -> Answer:
    """Return the answer, with each likely rival that would change it named and in its `stddev`.

    Args:
        context: In which the result was worked out.
        result: That of the likeliest objects.
        run: Works it out again.
    """
    answer = render(context, result)
    if result.status != 'ok' or result.by_vlm:
        return answer
    rivals = [(subject, rival) for subject, some in context.rivals.items() for rival in some]
    added, named = 0.0, []
    for subject, rival in rivals:
        reading = _if_meant(context, subject, rival, run)
        if reading is None:
            continue
        if _differs(context, result, answer, *reading):
            said = _clause(context, subject, rival, answer, reading[1])
            context.notices.warn(NoticeCode.OTHER_REFERENT, said)
            named += [rival.body] * rival.is_detected
        if answer.stddev is not None:
            wider = (reading[1].stddev or 0.0) ** 2 - answer.stddev**2
            added += rival.chance * max(_change(answer, reading[1]) ** 2 + wider, 0.0)
    return replace(
        answer,
        stddev=math.sqrt((answer.stddev or 0.0) ** 2 + added) if added else answer.stddev,
        candidates=context.around.evidence(*named) if named else (),
    )


def _if_meant(
    context: Context, subject: Subject, rival: Rival, run: Callable[[], Result]
) -> tuple[Result, Answer] | None:
    kept = list(context.notices)
    context.supposed = {subject: rival.body}
    try:
        result = run()
        return result, render(context, result)
    except Refusal:
        return None
    finally:
        context.supposed, context.notices[:] = {}, kept


def _change(answer: Answer, other: Answer) -> float:
    if answer.value is None or other.value is None:
        return 0.0
    change = other.value - answer.value
    return wrapped(change) if answer.unit == 'rad' else change


def _differs(
    context: Context, result: Result, answer: Answer, other_result: Result, other: Answer
) -> bool:
    if answer.choice is not None:
        return other.choice != answer.choice
    if isinstance(context.query, ir.Where | ir.Goal | ir.Choose) and answer.pose != other.pose:
        return True
    is_far = abs(_change(answer, other)) > max(2 * (answer.stddev or 0.0), 0.05)
    return is_far or result.words != other_result.words


def _clause(context: Context, subject: Subject, rival: Rival, answer: Answer, other: Answer) -> str:
    if not rival.is_detected:
        return f"'{name_of(subject)}' could also be {rival.body.name}."
    said = f"'{name_of(subject)}' could also be {name_and_range(rival.body)}"
    if other.value is None or isinstance(context.query, ir.Where | ir.Goal | ir.Choose):
        return f'{said}.'
    if answer.unit == 'bool':
        return f'{said}, and then the answer is {"yes" if other.value else "no"}.'
    return f'{said}, which makes it {spoken(other.value, other.unit, say_in=context.query.say_in)}.'
