"""Judges who could have seen something, from poses and cameras."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Episode, Record, Sighting
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query.directions import wrapped
from ego3d_ros.query.history.plans import Clause, Plan
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.render import choices
from ego3d_ros.query.render.records import told_whole
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.events import find, object_of, singled_out
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.records.windows import Windows
from ego3d_ros.query.sources.rows import (
    NO_FRAME,
    Occurrence,
    comparable,
    pose_at,
    records_of,
)

_STEP_NS = NS_PER_S // 2
_MAX_STEPS = 2000
_LEAST_REACH_M = 10.0
_REACH_WITHIN_NS = 3600 * NS_PER_S


@dataclass(frozen=True)
class _Verdict:
    could: Literal['yes', 'no', 'unknown']
    sentence: str
    records: tuple[Record, ...] = ()


def could_see(inquiry: Inquiry, plan: Plan, windows: Windows) -> Answer:
    """Say whether an agent, or which agents, had something in view or within a camera's reach."""
    (seen,) = plan.items
    if seen.same_as:
        referent = singled_out(
            inquiry, replace(seen.same_as, span=seen.same_as.span & seen.span & windows.hull)
        )
        if referent is None:
            raise Absent(seen.same_as, seen.span)
        targets, sightings = [referent], object_of(inquiry, referent)
    else:
        targets = windows.clip(find(inquiry, seen, windows.hull))
        if not targets:
            raise Absent(seen, windows.hull)
        sightings = [
            p.record for each in targets for p in each.pieces if isinstance(p.record, Sighting)
        ]
    viewers = inquiry.agents_of(plan.clause)
    if not plan.clause.agents and seen.same_as:
        viewers = tuple(agent for agent in viewers if agent != targets[0].agent)
    verdicts = {
        agent: _in_view(inquiry, agent, targets, sightings)
        if sightings
        else _in_place(inquiry, agent, seen, targets)
        for agent in viewers
    }
    able = [agent for agent, verdict in verdicts.items() if verdict.could == 'yes']
    unknown = [agent for agent, verdict in verdicts.items() if verdict.could == 'unknown']
    shown = [verdicts[agent] for agent in able or list(verdicts)[:8]]
    context = told_whole(inquiry.calendar, seen.same_as or seen, targets[-1])
    text = ' '.join([*(verdict.sentence for verdict in shown), context])
    evidence = inquiry.cite(
        [*(r for each in shown for r in each.records[:2]), *records_of(targets[::-1])]
    )
    if not able and unknown:
        return Answer(status='no_data', text=f'I cannot tell. {text}', evidence=evidence)
    if unknown:
        inquiry.warn(NoticeCode.VIEW_UNKNOWN, f'I cannot tell for {listed(unknown, "and")}.')
    answer = Answer(status='ok', text=text, time_ns=targets[-1].start_ns, evidence=evidence)
    if not plan.clause.agents:
        answer = replace(answer, choice=choices.choose_agents(inquiry, able) if able else None)
    holds = len(able) == len(viewers) if plan.clause.joint else bool(able)
    lead = ('Yes' if holds else 'No') if plan.clause.agents else ', '.join(able) or 'Nobody'
    return replace(answer, text=f'{lead}. {text}', value=float(holds), unit='bool')


def _in_view(
    inquiry: Inquiry, agent: str, targets: list[Occurrence], sightings: list[Sighting]
) -> _Verdict:
    say = inquiry.calendar.say
    moments = [
        (sighting, Span(sighting.start_ns, sighting.end_ns + 1) & each.span)
        for each in targets
        for sighting in sightings
        if each.span.touches(sighting.start_ns, sighting.end_ns + 1)
    ]
    for sighting, span in reversed(moments):
        if sighting.agent == agent:
            return _Verdict('yes', f'{agent} did see it, at {say(span.start_ns)}.', (sighting,))
    hull = Span(targets[0].start_ns, max(each.span.end_ns for each in targets))
    episodes = inquiry.recall.records(
        Episode, scope=inquiry.scope(hull.widened(_REACH_WITHIN_NS), [agent])
    )
    # No range is configured anywhere: a robot reaches as far as it, or the other, has seen.
    reach_m = max(
        [
            _LEAST_REACH_M,
            *(each.range_m for each in episodes),
            *(each.range_m for each in sightings),
        ]
    )
    step_ns = max(_STEP_NS, sum(span.end_ns - span.start_ns for _, span in moments) // _MAX_STEPS)
    nearest: tuple[float, Episode] | None = None
    for sighting, span in moments:
        inquiry.deadline.check()
        for episode in episodes:
            if span.touches(episode.start_ns, episode.end_ns) and comparable(episode, sighting):
                shared = span & Span(episode.start_ns, episode.end_ns)
                for stamp_ns in range(shared.start_ns, shared.end_ns, step_ns):
                    range_m, camera = _sight_line(episode, sighting, stamp_ns)
                    if camera is not None and range_m <= reach_m:
                        inquiry.warn(
                            NoticeCode.OCCLUSION_UNKNOWN, 'Something may have blocked the view.'
                        )
                        text = (
                            f"It was {range_m:.1f} m from {agent} and within its camera {camera}'s "
                            f'view at {say(stamp_ns)}, though {agent} did not record it.'
                        )
                        return _Verdict('yes', text.replace("camera 's", "cameras'"), (episode,))
                    if nearest is None or range_m < nearest[0]:
                        nearest = range_m, episode
    if nearest is None:
        then = any(hull.touches(each.start_ns, each.end_ns) for each in episodes)
        return _Verdict(
            'unknown',
            f'For {agent}, {NO_FRAME}.' if then else f'{agent} has no record of that time.',
        )
    why = (
        'no working camera faced it'
        if nearest[0] <= reach_m
        else f'it has seen nothing beyond {reach_m:.0f} m'
    )
    return _Verdict(
        'no', f'{agent} was {nearest[0]:.1f} m from it at the nearest, and {why}.', (nearest[1],)
    )


def _sight_line(episode: Episode, sighting: Sighting, stamp_ns: int) -> tuple[float, str | None]:
    """Return the range from the robot to the object, and a camera that faced it."""
    nowhere: tuple[Vector, float] = (math.inf, math.inf, 0.0), 0.0
    robot, yaw_rad = pose_at(episode, stamp_ns) or nowhere
    thing, _ = pose_at(sighting, stamp_ns) or ((0.0, 0.0, math.inf), 0.0)
    bearing_rad = math.atan2(thing[1] - robot[1], thing[0] - robot[0]) - yaw_rad
    facing = (
        each.camera
        for each in episode.coverage
        if each.start_ns <= stamp_ns <= each.end_ns
        and abs(wrapped(bearing_rad - each.yaw_rad)) <= each.fov_rad / 2
    )
    return math.dist(robot, thing), next(facing, None)


def _in_place(inquiry: Inquiry, agent: str, seen: Clause, targets: list[Occurrence]) -> _Verdict:
    """Judge from plain text, which has named places at best."""
    inquiry.warn(
        NoticeCode.WEAK_EVIDENCE, 'These records have no poses: this goes by place and time alone.'
    )
    verdict = _Verdict('unknown', f'{agent} has no record with a place from that time.')
    for target in reversed(targets):
        place = target.latest.place
        for each in find(
            inquiry, Clause(kind='see', agents=(agent,), thing=seen.thing), target.span
        ):
            if not place or each.latest.place in ('', place):
                return _Verdict(
                    'yes', told_whole(inquiry.calendar, seen, each), (each.latest.record,)
                )
        for each in (
            find(inquiry, Clause(kind='visit', agents=(agent,)), target.span) if place else []
        ):
            there = each.latest.place
            text = f'{agent} was at {there} then{"" if there == place else f", not at {place}"}.'
            verdict = _Verdict('yes' if there == place else 'no', text, (each.latest.record,))
            if there == place:
                return verdict
    return verdict
