"""Judges who could have seen something, from poses and cameras."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Episode, Record, Sighting
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.moments import moment_of
from ego3d_ros.query.sources.records.poses import camera_facing, comparable, pose_at
from ego3d_ros.query.sources.records.reads import read_at
from ego3d_ros.query.sources.records.source import RecordSource
from ego3d_ros.query.sources.records.windows import one_occasion
from ego3d_ros.query.sources.rows import Row, records_of
from ego3d_ros.query.subjects import Events, Selector, Time

_STEP_NS = NS_PER_S // 2
_MAX_STEPS = 2000
_LEAST_REACH_M = 10.0
_REACH_WITHIN_NS = 3600 * NS_PER_S

_Verdict = tuple[bool, facts.Sightline, Sequence[Record]]


def could_see(context: Context, query: ir.Visible) -> Result:
    """Say whether some robots, or which, had something in view or within a camera's reach."""
    source, seen = context.records, query.subject
    memory = source.memory
    if seen.of:  # It is about that occasion, whenever else the thing was in view.
        event = replace(seen.of, object=replace(seen.bare, of=None, time=None))
        span = (seen.time or Time()).span
        part = one_occasion(memory, event, span, source.located)
        whole = source.rows(
            replace(event, agents=(part.agent,), time=Time()), part.span.widened(_REACH_WITHIN_NS)
        )
        targets = [row for row in whole if part.span.touches(row.start_ns, row.end_ns)][:1] or [
            part
        ]
        told = moment_of(source.memory, event, targets[0])
        pieces = [
            p
            for row in source.rows(replace(seen, time=Time()), targets[0].span)
            for p in row.pieces
        ]
    else:
        targets = source.located(seen)
        told = moment_of(source.memory, seen, targets[-1])
        pieces = [piece for row in targets for piece in row.pieces]
    sightings = [piece.record for piece in pieces if isinstance(piece.record, Sighting)]
    others = [
        a for a in memory.allowed or memory.contents.agents if not seen.of or a != told.row.agent
    ]
    verdicts = {
        agent: _in_view(memory, agent, targets, sightings)
        if sightings
        else _in_place(source, agent, seen, targets)
        for agent in memory.resolved(query.viewers) or others
    }
    able = tuple(agent for agent, (could, _, _) in verdicts.items() if could)
    unknown = [agent for agent, (_, line, _) in verdicts.items() if not line.is_known]
    shown = [verdicts[agent] for agent in able or list(verdicts)[:8]]
    result = Result(
        facts=(*(line for _, line, _ in shown), replace(told, stamp_ns=None)),
        records=[
            *(each for _, _, records in shown for each in records),
            *records_of(targets[::-1]),
        ],
        time_ns=targets[-1].start_ns,
    )
    if unknown:
        context.notices.warn(NoticeCode.VIEW_UNKNOWN, f'I cannot tell for {listed(unknown)}.')
    if unknown and not able:
        return replace(result, status='no_data', time_ns=None)
    if query.viewers:
        return result.judged(len(able) == len(verdicts))
    return replace(result, agents=able).led_by(facts.Names(able)).judged(able)


def _in_view(memory: Memory, agent: str, targets: list[Row], sightings: list[Sighting]) -> _Verdict:
    moments = [
        (sighting, Span(sighting.start_ns, sighting.end_ns + 1) & row.span)
        for row in memory.in_time(targets)
        for sighting in sightings
        if row.span.touches(sighting.start_ns, sighting.end_ns + 1)
    ]
    for sighting, span in reversed(moments):
        if sighting.agent == agent:
            return True, facts.Sightline(agent, 'saw', span.start_ns), [sighting]
    hull = Span(targets[0].start_ns, max(row.span.end_ns for row in targets))
    scope = memory.scope(hull.widened(_REACH_WITHIN_NS), [agent])
    episodes = read_at(memory, Episode, scope, 'records')
    # No range is configured anywhere: a robot reaches as far as it, or the other, has seen.
    reach_m = max(_LEAST_REACH_M, *(e.range_m for e in episodes), *(s.range_m for s in sightings))
    step_ns = max(_STEP_NS, sum(span.end_ns - span.start_ns for _, span in moments) // _MAX_STEPS)
    nearest: tuple[float, Episode] | None = None
    for (sighting, span), episode in memory.in_time(itertools.product(moments, episodes)):
        shared = span & Span(episode.start_ns, episode.end_ns)
        for stamp_ns in range(shared.start_ns, shared.end_ns, step_ns):
            memory.deadline.check()
            if not (comparable(episode, sighting) and (pose := pose_at(sighting, stamp_ns))):
                break
            range_m, camera = camera_facing(episode, pose.position, stamp_ns)
            if camera is not None and range_m <= reach_m:
                memory.notices.warn(NoticeCode.OCCLUSION_UNKNOWN, 'Something may have hidden it.')
                return True, facts.Sightline(agent, 'faced', stamp_ns, range_m, camera), [episode]
            if nearest is None or range_m < nearest[0]:
                nearest = range_m, episode
    if nearest is None:
        is_then = any(hull.touches(each.start_ns, each.end_ns) for each in episodes)
        return False, facts.Sightline(agent, 'no frame' if is_then else 'no record'), []
    why: Any = 'not faced' if nearest[0] <= reach_m else 'too far'
    return False, facts.Sightline(agent, why, range_m=nearest[0]), [nearest[1]]


def _in_place(source: RecordSource, agent: str, seen: Selector, targets: list[Row]) -> _Verdict:
    """Judge from plain text, which has named places at best."""
    text = 'These records have no poses: this goes by place and time alone.'
    source.memory.notices.warn(NoticeCode.WEAK_EVIDENCE, text)
    verdict: _Verdict = False, facts.Sightline(agent, 'no record'), []
    own = Selector(noun=seen.noun, colour=seen.colour, agents=(agent,), time=Time())
    visit = Events(event='visit', agents=(agent,), time=Time())
    for target in reversed(targets):
        place = target.latest.place
        for row in source.rows(own, target.span):
            if not place or row.latest.place in ('', place):
                return True, facts.Sightline(agent, 'saw', row.start_ns), [row.latest.record]
        for row in source.rows(visit, target.span) if place else []:
            there = row.latest.place
            verdict = there == place, facts.Sightline(agent, 'at', name=there), [row.latest.record]
            if there == place:
                return verdict
    return verdict
