"""Which cameras were down in the time that a question is about. Unseen is not the same as empty."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import wanders
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Coverage, Episode
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.query.directions import SIDES, bearing_rad, wrapped
from ego3d_ros.query.phrases import capitalised, listed
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.coverage import half_angle_rad
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.windows import Window, Windows
from ego3d_ros.query.subjects import (
    EGO,
    Events,
    InPath,
    InSector,
    Link,
    Selector,
    Subject,
    Time,
    Towards,
    is_robots,
)

_FEW = 20
"""Of each agent, so many of the last episodes are read, and so many that end with a camera down."""
_MANY = 50
"""Of more agents, an outage is noticed only if an episode ends in it."""
_MOST_READ = 3000
_MOST_SKIMMED = 10_000
_REAL_SHARE, _REAL_NS = 0.1, 60 * NS_PER_S
"""An outage is worth a warning from either of these."""


class _Stretch(NamedTuple):
    """A time in which no camera of an agent failed or came back."""

    agent: str
    span: Span
    down: frozenset[str]
    could_see: bool


def seen_in(subject: Subject) -> Selector | None:
    """Return the thing that a camera must see for there to be a record of a subject, if any."""
    thing = subject if isinstance(subject, Selector) else subject.object
    return None if thing is None or is_robots(thing) else thing


class Outages:
    """What the episodes say of the cameras, at a cost that does not grow with the memory."""

    def __init__(self, memory: Memory, windows: Callable[[Time], Windows]) -> None:
        self._memory = memory
        self._windows = windows

    def require_sight(self, subject: Subject) -> None:
        """Refuse to deny a subject, if no camera that could have seen it worked at that time."""
        thing = seen_in(subject)
        if thing is None or not (subject.time or wanders(thing.noun)):
            return  # What stays put is known from earlier looks.
        agents, time = self._memory.agents_of(subject), self._time(subject)
        if len(agents) > _MANY and not (time.links or subject.place):
            some = self._read(subject, agents[:_MANY], time.span, _FEW)
            if any(each.could_see for each in some):
                return
        if len(agents) > _MANY and not (_sectors(thing) or self._troubled(subject, agents)):
            return
        for most in (_FEW, _MOST_READ):
            stretches = self._during(subject, agents, most)
            if not stretches or any(each.could_see for each in stretches):
                return
        when = self._memory.calendar.say_span(Span.around([each.span for each in stretches]))
        down = {(each.agent, name) for each in stretches for name in each.down}
        why = 'no working camera looked that way' if _sectors(thing) else 'no camera was working'
        if down:
            self._memory.notices.warn(NoticeCode.CAMERA_MISSING, f'{_were_down(down)}.')
        raise Refusal('no_data', f'I cannot tell: {why} {when}.')

    def warn(self, subject: Subject) -> None:
        """Name the cameras that were down for a real part of a subject's time."""
        agents: Sequence[str] = self._memory.agents_of(subject) if seen_in(subject) else ()
        if len(agents) > _MANY:
            agents = self._troubled(subject, agents)
        stretches = self._during(subject, agents, _FEW)
        for agent in dict.fromkeys(each.agent for each in stretches):
            own = [each for each in stretches if each.agent == agent]
            down_ns: Counter[str] = Counter()
            for each in own:
                down_ns.update(dict.fromkeys(each.down, _length_ns(each.span)))
            real_ns = min(_REAL_SHARE * sum(_length_ns(each.span) for each in own), _REAL_NS)
            if real := {(agent, name): ns for name, ns in down_ns.items() if ns >= real_ns}:
                length = say_duration(to_seconds(min(real.values())))
                text = f'{_were_down(set(real))} for at least {length} of that time.'
                self._memory.notices.warn(NoticeCode.CAMERA_MISSING, text)

    def _troubled(self, subject: Subject, agents: Sequence[str]) -> list[str]:
        scope = replace(self._memory.scope(self._time(subject).span), agents=tuple(agents))
        return self._memory.recall.with_outages(scope, _FEW)

    def _time(self, subject: Subject) -> Time:
        return subject.time or Time().within(self._memory.lately)

    def _during(self, subject: Subject, agents: Sequence[str], most: int) -> list[_Stretch]:
        """Return the stretches of a subject's time and place, or none if all was well."""
        time = self._time(subject)
        stretches = self._read(subject, agents, time.span, most)
        if all(each.could_see and not each.down for each in stretches):
            return []
        if not (time.links or subject.place):
            return stretches
        parts = self._parts(subject, time)
        return [
            each._replace(span=each.span & part.span)
            for each in self._memory.in_time(self._read(subject, agents, Windows(parts).hull, most))
            for part in parts
            if part.agent in ('', each.agent)
            and part.span.touches(each.span.start_ns, each.span.end_ns)
        ]

    def _parts(self, subject: Subject, time: Time) -> tuple[Window, ...]:
        """A place is for the robots that were in it to see, or else for any."""
        visits = Events(event='visit', place=subject.place, time=Time())
        there = replace(time, links=(*time.links, Link('while', (visits,), own=True)))
        for each in (there, time) if subject.place else (time,):
            with suppress(Absent, Refusal), self._memory.aside():
                return self._windows(each).parts
        return ()

    def _read(
        self, subject: Subject, agents: Sequence[str], span: Span, most: int
    ) -> list[_Stretch]:
        memory, thing = self._memory, seen_in(subject)
        sectors, span = _sectors(thing) if thing else [], span & memory.bounds
        stretches = []
        for agent in agents:
            scope = memory.scope(span, [agent])
            limit = max(most // len(agents), _FEW)
            episodes = memory.recall.records(Episode, scope=scope, newest_first=True, limit=limit)
            if len(episodes) == limit:
                episodes += memory.recall.outages(scope, _FEW, _MOST_SKIMMED // len(agents))
            elif episodes:  # The one before tells what was down at the start of the first.
                start_ns = episodes[-1].start_ns
                scope = replace(scope, span=Span(start_ns - 1, start_ns))
                episodes += memory.recall.records(Episode, scope=scope, limit=1)
            down_at = {each.end_ns: each.down for each in episodes}
            for episode in {each.id: each for each in episodes}.values():
                stretches += [
                    each._replace(span=each.span & span)
                    for each in _stretches(episode, down_at.get(episode.start_ns, ()), sectors)
                    if span.touches(each.span.start_ns, each.span.end_ns)
                ]
        return stretches


def _stretches(
    episode: Episode, down_before: Sequence[str], sectors: Sequence[tuple[float, float]]
) -> Iterator[_Stretch]:
    cameras = frozenset((*down_before, *episode.down, *(e.camera for e in episode.coverage)))
    edges = {episode.start_ns, episode.end_ns}
    edges.update(ns for each in episode.coverage for ns in (each.start_ns, each.end_ns))
    for start_ns, end_ns in pairwise(sorted(edges) if len(edges) > 1 else [*edges] * 2):
        working = [e for e in episode.coverage if e.start_ns <= start_ns and end_ns <= e.end_ns]
        down = cameras - {each.camera for each in working} - {''}
        could_see = any(_faces(each, sectors) for each in working) or not cameras
        yield _Stretch(episode.agent, Span(start_ns, max(end_ns, start_ns + 1)), down, could_see)


def _sectors(thing: Selector) -> list[tuple[float, float]]:
    """Return the bearing and the half angle of each way from the robot that a thing must lie."""
    sectors = [(bearing_rad(thing.view), math.pi / 4)] if thing.view in SIDES else []
    for each in thing.relations:
        if isinstance(each, InPath):
            sectors.append((0.0, 0.0))
        elif isinstance(each, InSector):
            sectors.append((each.middle_rad, each.half_rad))
        elif isinstance(each, Towards) and each.origin in (None, EGO) and each.way in SIDES:
            sectors.append((bearing_rad(each.way), each.half_rad or half_angle_rad(each.way)))
    return sectors


def _faces(camera: Coverage, sectors: Sequence[tuple[float, float]]) -> bool:
    return not camera.fov_rad or all(
        abs(wrapped(middle_rad - camera.yaw_rad)) < half_rad + camera.fov_rad / 2
        for middle_rad, half_rad in sectors
    )


def _length_ns(span: Span) -> int:
    return span.end_ns - span.start_ns


def _were_down(cameras: set[tuple[str, str]]) -> str:
    """Word pairs of an agent and its camera."""
    groups = []
    for agent in sorted({agent for agent, _ in cameras}):
        names = sorted(name for owner, name in cameras if owner == agent)
        groups.append(f'camera{"s" * (len(names) > 1)} {listed(names)} of {agent}')
    return capitalised(f'{listed(groups)} {"were" if len(cameras) > 1 else "was"} down')
