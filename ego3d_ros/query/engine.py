"""Runs a plan, and decides whether a tie between candidates matters to its answer."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query import ir as plans
from ego3d_ros.query.context import Run, SameObject
from ego3d_ros.query.operators import driving
from ego3d_ros.query.operators import geometry as measuring
from ego3d_ros.query.operators import sets as finding
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.render.options import with_choice
from ego3d_ros.query.sources.map.surroundings import Body
from ego3d_ros.query.subjects import Thing

_MOST_READINGS = 64

_RUNNERS: dict[type[plans.Plan], Callable[[Run, Any], Answer]] = {
    plans.Distance: measuring.how_far,
    plans.Where: measuring.where,
    plans.Goal: measuring.goal,
    plans.Direction: measuring.direction,
    plans.Compare: measuring.compare,
    plans.Choose: measuring.choose,
    plans.GetsCloser: measuring.gets_closer,
    plans.Count: finding.count,
    plans.Exists: finding.exists,
    plans.Outnumber: finding.outnumber,
    plans.Find: finding.find,
    plans.Check: finding.check,
    plans.Attribute: finding.attribute,
    plans.TravelTime: driving.travel_time,
    plans.Contact: driving.contact,
    plans.Clear: driving.clear,
}


def execute(run: Run, deadline: Deadline) -> Answer:
    """Return the answer, if every reading of the question's phrases gives the same one.

    Raises:
        Refusal: There is no answer, or more than one.
    """
    run.around.ahead = run.plan.ahead
    try:
        answer = _answer(run)
    except Refusal as refusal:
        if not run.ties or refusal.answer.status in ('not_found', 'no_data', 'invalid'):
            raise
    else:
        if not run.ties:
            return answer
    ties = dict(run.ties)
    thing, bodies = next(iter(ties.items()))
    answers = _each_reading(run, ties, deadline)
    if not answers or not _agree(run, answers):
        raise run.resolver.ambiguous(thing, bodies)
    if len(answers) > 1:
        text = f"'{thing.said}' could mean {len(bodies)} objects; the answer is the same for each."
        run.around.warn(NoticeCode.SEVERAL_MATCHES, text)
    return replace(answers[0], candidates=run.around.evidence(*itertools.chain(*ties.values())))


def _answer(run: Run) -> Answer:
    return with_choice(_RUNNERS[type(run.plan)](run, run.plan), run.options, run.plan.say_in)


def _each_reading(run: Run, ties: dict[Thing, list[Body]], deadline: Deadline) -> list[Answer]:
    if math.prod(map(len, ties.values())) > _MOST_READINGS:
        return []
    answers = []
    for picks in itertools.product(*(range(len(bodies)) for bodies in ties.values())):
        deadline.check()
        try:
            answers.append(_answer(replace(run, picks=dict(zip(ties, picks, strict=True)))))
        except SameObject:
            continue
        except Refusal:
            return []
    return answers if run.ties.keys() == ties.keys() else []


def _agree(run: Run, answers: list[Answer]) -> bool:
    """A place, or a free number, differs between objects; a choice or a yes need not."""
    first = answers[0]
    if len(answers) == 1 or first.choice is not None:
        return all(answer.choice == first.choice for answer in answers)
    # Two cars that are both the nearest are equally far.
    is_rank = isinstance(run.plan, plans.Distance) and all(thing.rank for thing in run.ties)
    return (first.unit == 'bool' or is_rank) and all(
        math.isclose(answer.value or 0.0, first.value or 0.0, abs_tol=0.05) for answer in answers
    )
