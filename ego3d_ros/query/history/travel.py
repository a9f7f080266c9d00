"""Measures how far agents drove, and how close they came to what they saw."""

import math
from collections.abc import Iterable
from itertools import pairwise

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Episode, Sighting
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.sentences import things
from ego3d_ros.query.history.plans import Clause, Plan
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.rows import Occurrence, pose_at, records_of
from ego3d_ros.query.units import spoken

MEASURES = ('metres', 'closeness')


def has_poses(inquiry: Inquiry, clause: Clause) -> bool:
    """Whether the clause's agents have episodes of its time, and not just text."""
    scope = inquiry.scope(clause.span, inquiry.agents_of(clause))
    return bool(inquiry.recall.records(Episode, scope=scope, limit=1))


def with_poses(inquiry: Inquiry, found: list[Occurrence]) -> list[Occurrence]:
    """Leave out the occurrences of which there is only text."""
    if any(piece.quote for each in found for piece in each.pieces):
        inquiry.warn(
            NoticeCode.WEAK_EVIDENCE, 'Some of it is only in text, which cannot be measured.'
        )
    return [each for each in found if not all(piece.quote for piece in each.pieces)]


def travelled(inquiry: Inquiry, _: Plan, found: list[Occurrence]) -> Answer:
    """Add up the paths of the stretches in which agents moved."""
    agents = dict.fromkeys(each.agent for each in found)
    by_agent = {
        agent: driven_m(inquiry, (each for each in found if each.agent == agent))
        for agent in agents
    }
    shares = [f'{agent} drove {spoken(metres, "m")}' for agent, metres in by_agent.items()]
    total_m = sum(by_agent.values())
    return Answer(
        status='ok',
        text=f'{spoken(total_m, "m")} in all: ' * (len(shares) > 1) + f'{listed(shares, "and")}.',
        value=total_m,
        unit='m',
        evidence=inquiry.cite(records_of(found[::-1])),
    )


def driven_m(inquiry: Inquiry, found: Iterable[Occurrence]) -> float:
    """Return the length of the agents' own paths during the occurrences."""
    total_m = 0.0
    for each in found:
        inquiry.deadline.check()
        for episode in inquiry.recall.records(
            Episode, scope=inquiry.scope(each.span, [each.agent])
        ):
            turns_ns = (episode.start_ns + round(at_s * NS_PER_S) for at_s, *_ in episode.path)
            inside = [at_ns for at_ns in turns_ns if each.start_ns < at_ns < each.end_ns]
            poses = filter(
                None, (pose_at(episode, t) for t in (each.start_ns, *inside, each.end_ns))
            )
            total_m += sum(math.dist(one[0], other[0]) for one, other in pairwise(poses))
    return total_m


def approach(inquiry: Inquiry, _: Plan, found: list[Occurrence]) -> Answer:
    """Give the least range at which a thing was seen."""
    seen = closest(inquiry, found)
    when = inquiry.calendar.say_span(Span(seen.start_ns, seen.end_ns))
    return Answer(
        status='ok',
        text=f'{seen.agent} came within {spoken(seen.range_m, "m")} of {things([seen])}, {when}.',
        value=seen.range_m,
        unit='m',
        time_ns=seen.start_ns,
        evidence=inquiry.cite([seen, *records_of(found)]),
    )


def closest(inquiry: Inquiry, found: Iterable[Occurrence]) -> Sighting:
    """Return the sighting of least range among occurrences that are not just text."""
    inquiry.warn(NoticeCode.ASSUMED, 'This counts only the time for which it was in view.')
    records = (each for each in records_of(found) if isinstance(each, Sighting))
    return min(records, key=lambda each: each.range_m)
