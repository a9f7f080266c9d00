"""Finds the rows of one subject within one span, by what kind of subject it is."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import labels_for, wanders
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.sentences import things
from ego3d_ros.query.phrases import relation_phrase
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.records.events import robot_events
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.mentions import Wanted, written
from ego3d_ros.query.sources.records.reads import Grain, behind_stand_ins
from ego3d_ros.query.sources.records.sightings import candidates, is_plain, related
from ego3d_ros.query.sources.records.stays import between_looks, departure, object_events, stays_of
from ego3d_ros.query.sources.records.stretches import chained, paired
from ego3d_ros.query.sources.records.windows import Locate, one_occasion
from ego3d_ros.query.sources.rows import Piece, Row, SiteSighting
from ego3d_ros.query.subjects import (
    Events,
    Selector,
    Subject,
    Time,
    is_robots,
)

_MINUTE_NS = 60 * NS_PER_S
_HOUR_NS = 60 * _MINUTE_NS
_SPELL_NS = 5 * NS_PER_S
_CAME = re.compile(r'(?i)\b(?:arriv|came|pulled (?:in|up)|(?:show|turn)ed up)')
_WENT = re.compile(r'(?i)\b(?:left(?! (?:in|at|on))|depart\w*|drove (?:off|away)|gone)\b')
_AS_LAST_SEEN = 'This is as it was last seen. No robot has looked since and missed it.'
_EDGE_WORDS = {'start': 'arrived', 'end': 'left', 'again': 'returned'}


class RowFinder:
    """Turns a subject into reads of the records.

    Attributes:
        unchecked: For each thing that was found, the words that no record could test.
        wanted_once: The subject of which one first or last moment is enough.
    """

    def __init__(
        self, memory: Memory, rows: Callable[..., list[Row]], located: Locate, anchors: list[Row]
    ) -> None:
        """`rows` and `located` look up what a subject refers to, which is added to `anchors`."""
        self.unchecked: dict[Selector, tuple[str, ...]] = {}
        self.wanted_once: Subject | None = None
        self._memory = memory
        self._rows = rows
        self._located = located
        self._anchors = anchors

    def events(self, events: Events, span: Span, grain: Grain) -> list[Row]:
        """Return the rows of what robots did, or of what became of an object."""
        if events.event not in ('presence', 'displacement'):
            find = partial(self._rows, grain='records' if grain == 'records' else 'places')
            return robot_events(self._memory, events, span, find, grain)
        thing = replace(events.object or Selector(), agents=events.agents, site=False)
        thing = replace(thing, place=thing.place or events.place, time=Time())
        events = replace(events, object=thing, place=thing.place)
        around = span.widened(24 * _HOUR_NS) & Span(ALWAYS.start_ns, self._memory.bounds.end_ns)
        grain = 'stays' if is_plain(thing) and not wanders(thing.noun) else 'records'
        pieces = [piece for row in self._rows(thing, around, grain) for piece in row.pieces]
        word = 'moved' if events.event == 'displacement' else _EDGE_WORDS.get(events.edge, '')
        told = written(
            self._memory, Wanted.thing(thing.noun, thing.colour, (word,)), span, thing.place
        )
        rows = self._surely_in(span, events, object_events(self._memory, events, pieces))
        rows += chained(told) if word else paired(chained(told), _CAME, _WENT, by_agent=False)
        return sorted(rows, key=lambda row: row.start_ns)

    def _surely_in(self, span: Span, events: Events, rows: list[Row]) -> list[Row]:
        """A thing comes or goes between two looks, which may lie on both sides of a span's edge."""
        sure, doubted, memory = [], [], self._memory
        for row in rows:
            stay = row.latest.record
            between = between_looks(stay, events)
            if (
                between is None
                or between.end_ns - between.start_ns <= _MINUTE_NS
                or between & span == between
            ):
                sure.append(row)
            elif span.touches(between.start_ns, between.end_ns):
                doubted.append(
                    (stay, memory.calendar.say_between(between.start_ns, between.end_ns))
                )
        if doubted:
            stay, when = doubted[-1]
            did = 'went' if events.edge == 'end' else 'came'
            text = f'I know only that {stay.text.partition(" at ")[0]} {did} {when}.'
            if not any(span.touches(row.start_ns, row.end_ns) for row in sure):
                raise Refusal('no_data', text, memory.cite([stay]))
            memory.notices.warn(NoticeCode.UNVERIFIED, text)
        return sure

    def seen(self, thing: Selector, span: Span, grain: Grain) -> list[Row]:
        """Return the rows in which a thing was in view, or robots were as they are said to be."""
        memory = self._memory
        if is_robots(thing):
            if thing.colour or thing.details or thing.id or thing.or_nouns or thing.of:
                raise Refusal('unsupported', 'I know robots only by name, place and motion.')
            where = Events(event='visit' if thing.place else 'any', place=thing.place)
            where = replace(where, agents=memory.agents_of(thing), time=thing.time)
            if thing.motion in ('moving', 'still'):
                where = replace(where, event='moving' if thing.motion == 'moving' else 'stopped')
            rows = robot_events(memory, where, span, self._rows, 'places')
            pieces = [piece for row in rows for piece in row.pieces]
            if thing.relations or thing.view or thing.motion in ('approaching', 'receding'):
                pieces = behind_stand_ins(memory, pieces, span)
            return chained(related(memory, thing, pieces, self._rows), by_place=True)
        if thing.site and not wanders(thing.noun):
            return self._as_it_stood(thing, span)
        one_in = span if thing is self.wanted_once else None
        pieces = self._fitting(
            thing, span.widened(_MINUTE_NS), grain if is_plain(thing) else 'records', one_in
        )
        if thing.of:
            pieces = self._of_event(thing, thing.of, pieces)
        return chained(pieces)

    def _as_it_stood(self, thing: Selector, span: Span) -> list[Row]:
        """Return what was there, watched or not: each thing from when it was found until missed."""
        memory, pieces = self._memory, self._fitting(thing, span, 'stays')
        rows = chained(each for each in pieces if not isinstance(each.record, SiteSighting))
        doubted: list[SiteSighting] = []
        for piece in pieces:
            if isinstance(stay := piece.record, SiteSighting):
                if stay.end_ns < span.start_ns and stay.item.found_gone:
                    doubted.append(stay)
                else:
                    end_ns = stay.end_ns if stay.item.found_gone else memory.calendar.now_ns
                    rows.append(replace(Row.of(piece), end_ns=max(end_ns, stay.end_ns)))
        if doubted and (thing.is_any or thing.plural or not rows):
            text = f'I cannot tell of {things(doubted)}, which went at about that time.'
            if not rows:
                text += f' {departure(memory.calendar, doubted[-1].item)}'
                raise Refusal('no_data', text, memory.cite(doubted))
            memory.notices.warn(NoticeCode.UNVERIFIED, text)
        if any(row.latest.record.end_ns < span.start_ns for row in rows):
            memory.notices.warn(NoticeCode.ASSUMED, _AS_LAST_SEEN)
        return sorted(rows, key=lambda row: row.start_ns)

    def _fitting(
        self, thing: Selector, span: Span, grain: Grain = 'records', one_in: Span | None = None
    ) -> list[Piece]:
        memory = self._memory
        pieces, unchecked = candidates(memory, thing, span, memory.agents_of(thing), grain)
        known = {piece.record.id for piece in pieces}
        for agent, spell in (
            () if grain in ('stays', 'site', 'now') else self._inner_spells(thing, span)
        ):
            inner, words = candidates(memory, replace(thing, place=''), spell, [agent])
            pieces += (piece for piece in inner if piece.record.id not in known)
            known.update(piece.record.id for piece in inner)
            unchecked += words
        thing, untested = self._without_unknown_landmarks(thing) if pieces else (thing, ())
        pieces = related(memory, thing, pieces, self._rows, one_in=one_in)
        if pieces and (unchecked or untested):
            self.unchecked[thing] = (*unchecked, *untested)
        return pieces

    def _inner_spells(self, thing: Selector, span: Span) -> list[tuple[str, Span]]:
        """Return when a robot was in a place that is only taken to lie inside the thing's."""
        if not (thing.place and self._memory.places_called(thing.place)):
            return []
        there = Events(event='visit', place=thing.place, agents=thing.agents, time=Time())
        with self._memory.aside():
            visits = self._rows(there, span)
        gaps = (
            (row.agent, Span(before.record.end_ns + 1, after.record.start_ns - 1))
            for row in visits
            for before, after in pairwise(row.pieces)
        )
        return [(agent, gap) for agent, gap in gaps if gap.end_ns - gap.start_ns > _SPELL_NS]

    def _without_unknown_landmarks(self, thing: Selector) -> tuple[Selector, tuple[str, ...]]:
        """Set aside "near the exit" if no robot looks for exits, and take a place for a place."""
        kept: list[Any] = []
        untested = []
        each: Any
        for each in thing.relations:
            origin = getattr(each, 'origin', None)
            if not isinstance(origin, Selector) or is_robots(origin) or self._is_known(origin):
                kept.append(each)
            elif self._memory.places_called(origin.noun):
                kept.append(replace(each, origin=Events(event='visit', place=origin.noun)))
            else:
                untested.append(relation_phrase(each))
        return replace(thing, relations=tuple(kept)), tuple(untested)

    def _is_known(self, thing: Selector) -> bool:
        memory = self._memory
        is_tracked = labels_for(thing.noun, memory.vocabulary)[0]
        with memory.aside():
            return bool(is_tracked or candidates(memory, Selector(noun=thing.noun), ALWAYS)[0])

    def _of_event(self, thing: Selector, event: Events, pieces: list[Piece]) -> list[Piece]:
        """Keep the pieces of the very object that was stopped for or passed."""
        memory, event = self._memory, replace(event, object=replace(thing.bare, of=None, time=None))
        row = one_occasion(memory, event, ALWAYS, self._located)
        self._anchors.append(row)
        record, then = row.latest.record, row.span.widened(_MINUTE_NS)
        if row.latest.quote:
            text = 'Text cannot show that two things were one: time and place agree.'
            memory.notices.warn(NoticeCode.WEAK_EVIDENCE, text)
            here = (p for p in pieces if then.touches(p.record.start_ns, p.record.end_ns))
            return [p for p in here if not row.latest.place or p.place in ('', row.latest.place)]
        if not record.space.map_id:
            text = "Without a shared frame, one robot's sightings cannot be matched to another's."
            memory.notices.warn(NoticeCode.NO_SHARED_FRAME, text)
        track = record.agent, record.space.epoch, getattr(record, 'object_id', '')
        near = candidates(memory, Selector(noun=thing.noun), row.span.widened(_HOUR_NS))[0]
        for stay in stays_of(memory, near):
            if any((each.agent, each.space.epoch, each.object_id) == track for each in stay.pieces):
                ids = {each.id for each in stay.pieces}
                return [piece for piece in pieces if piece.record.id in ids]
        return []

    def still_there(self, thing: Selector) -> list[Row]:
        """Return each thing as it was last seen, unless it was missed since, or walks about."""
        memory = self._memory
        pieces = self._fitting(replace(thing, time=Time(), site=True), ALWAYS, 'now')
        seen = [Row.of(each) for each in pieces if not each.quote]
        if not (thing.is_any or thing.rank or thing.plural) and (thing.place or thing.relations):
            # "The truck" is no longer at the bay, if it has been seen elsewhere since.
            bare = Selector(noun=thing.noun, or_nouns=thing.or_nouns, colour=thing.colour)
            later = stays_of(memory, candidates(memory, bare, ALWAYS, grain='now')[0])
            if len(later) == 2 and later[0].could_become(later[1]):
                seen = [row for row in seen if row.end_ns > later[0].last.end_ns]
        told = [] if seen else chained(each for each in pieces if each.quote)
        if not thing.rank:
            told = [row for row in told if memory.lately.touches(row.start_ns, row.end_ns)]
        if any(not memory.lately.touches(row.start_ns, row.end_ns + 1) for row in seen):
            memory.notices.warn(NoticeCode.ASSUMED, _AS_LAST_SEEN)
        return sorted(seen + told, key=lambda row: row.start_ns)

    def site_stays(self, thing: Selector, since_ns: int = 0) -> list[SiteSighting]:
        """Return the site objects that fit a selector, and had not gone by a time."""
        thing = replace(thing, time=Time(), site=True, agents=self._memory.agents_of(thing))
        pieces = self._fitting(thing, Span(since_ns, ALWAYS.end_ns), 'site')
        return [each.record for each in pieces if isinstance(each.record, SiteSighting)]
