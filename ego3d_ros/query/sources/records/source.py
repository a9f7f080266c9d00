"""A memory as a source: the rows of any subject, and the one that a subject singles out."""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ego3d_ros.core.arrays import as_vector
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import DESCRIPTIVE, head_of, is_a, labels_for
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Episode, Record, Sighting, Visit
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.query.phrases import listed, name_of, relation_phrase
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.records.absence import Absent, absence_of
from ego3d_ros.query.sources.records.events import robot_events
from ego3d_ros.query.sources.records.memory import PRESENT_NS, Memory
from ego3d_ros.query.sources.records.mentions import Wanted, written
from ego3d_ros.query.sources.records.poses import NO_FRAME, comparable, fixed_from, object_at
from ego3d_ros.query.sources.records.retrieval import paraphrased
from ego3d_ros.query.sources.records.sightings import candidates, related, stays_put
from ego3d_ros.query.sources.records.stays import Stay, journeys, missed_at, object_events, stays_of
from ego3d_ros.query.sources.records.stretches import chained, chosen_row, overlaps, paired
from ego3d_ros.query.sources.records.windows import Windows, one_occasion, windows_of
from ego3d_ros.query.sources.rows import Absence, Body, Happening, Piece, Row, records_of
from ego3d_ros.query.subjects import (
    EGO,
    Events,
    Near,
    Rank,
    Selector,
    Subject,
    Time,
    Towards,
    is_robots,
    is_the_point,
)

_MINUTE_NS = 60 * NS_PER_S
_HOUR_NS = 60 * _MINUTE_NS
_SPELL_NS = 5 * NS_PER_S
_APART_M = 10.0
"""Text gives only where its writer was. Mentions this far apart are of two things."""
_MOST_FOLLOWED = 50
_LOOSELY = 3.0
_ROUGHLY_S = 1800
_CAME = re.compile(r'(?i)\b(?:arriv|came|pulled (?:in|up)|(?:show|turn)ed up)')
_WENT = re.compile(r'(?i)\b(?:left(?! (?:in|at|on))|depart|drove (?:off|away)|gone)\b')
_EDGE_WORDS = {'start': 'arrived', 'end': 'left', 'again': 'returned'}


class RecordSource:
    """Looks the subjects of one question up in a memory.

    Attributes:
        anchors: The rows that have fixed a time, which are cited too.
    """

    def __init__(
        self, memory: Memory, around: Callable[[], Surroundings], *, needs_position: bool = True
    ) -> None:
        """`around` gives the axes that bodies are placed in. A colour needs no position."""
        self._needs_position = needs_position
        self.memory = memory
        self.anchors: list[Row] = []
        self._around = around
        self._unchecked: dict[Selector, tuple[str, ...]] = {}

    def rows(self, subject: Subject, span: Span = ALWAYS) -> list[Row]:
        """See `Source`."""
        memory = self.memory
        memory.deadline.check()
        if isinstance(subject, Selector) and subject.time is None and not is_robots(subject):
            return self._ranked(subject, self._still_there(subject))
        if subject.time is None and getattr(subject, 'event', '') != 'presence':
            text = f'I took the present as the last {to_seconds(PRESENT_NS):g} s.'
            memory.notices.warn(NoticeCode.ASSUMED, text)
            span &= memory.lately
        windows = self.windows(subject.time or Time(), span)
        hull = windows.hull
        if not memory.agents_of(subject) or hull.start_ns >= hull.end_ns:
            return []
        found = (
            self._events(subject, hull)
            if isinstance(subject, Events)
            else self._seen(subject, hull)
        )
        rows = windows.clip(found)
        if subject.joint == 'together':
            same_place = getattr(subject, 'event', '') == 'visit'
            rows = overlaps(rows, max(len(subject.agents), 2), same_place=same_place)
        return self._ranked(subject, rows) if isinstance(subject, Selector) else rows

    def windows(self, time: Time, span: Span = ALWAYS) -> Windows:
        """Return the stretches that a time stands for."""
        windows = windows_of(self.memory, time, span, self.located)
        self.anchors += windows.anchors
        return windows

    def located(self, subject: Subject, span: Span = ALWAYS) -> list[Row]:
        """Return a subject's rows, or the one that it picks, or raise `Absent`."""
        rows = self.rows(subject, span) or paraphrased(self.memory, subject, span)
        if not rows:
            raise Absent(replace(subject, time=subject.time and subject.time.within(span)))
        return [chosen_row(subject, rows)] if subject.pick in ('first', 'last') else rows

    def latest(self, subject: Subject) -> Row | None:
        """Return the row that ends last, reading no further back than it takes."""
        subject = replace(subject, time=subject.time or Time())
        assert subject.time is not None
        end_ns = (subject.time.span & self.memory.bounds & self.memory.contents.span).end_ns
        is_plain = not (
            subject.time.links or getattr(subject, 'rank', None) or subject.pick == 'first'
        )
        for back_ns in (5 * _MINUTE_NS, _HOUR_NS, 24 * _HOUR_NS)[: 3 * is_plain]:
            if rows := self.rows(subject, Span(end_ns - back_ns, ALWAYS.end_ns)):
                return chosen_row(subject, rows)
        rows = self.rows(subject)
        return chosen_row(subject, rows) if rows else None

    def members(self, rows: list[Row]) -> list[Row]:
        """Return one row for each distinct object among some."""
        pieces = [piece for row in rows for piece in row.pieces]
        stays = stays_of(self.memory, pieces)
        if 1 < len(stays) <= _MOST_FOLLOWED:
            chains = journeys(self.memory, stays, is_one=False)
            stays = [Stay([seen for stay in chain for seen in stay.pieces]) for chain in chains]
        if len({s.last.space.map_id or (s.last.agent, s.last.space.epoch) for s in stays}) > 1:
            text = 'Without one shared frame, an object may count twice.'
            self.memory.notices.warn(NoticeCode.NO_SHARED_FRAME, text)
        if stays:
            return [stay.row for stay in stays]
        distinct: dict[Hashable, Row] = {}
        for row in rows:
            distinct[self._identity(row, distinct)] = row
        return list(distinct.values())

    def _identity(self, row: Row, known: dict[Hashable, Row]) -> Hashable:
        record = row.latest.record
        if not row.latest.quote:
            return row.agent, getattr(record, 'object_id', '')
        for key, other in known.items():
            there = other.latest.record
            if not (record.position and there.position and comparable(record, there)):
                return key
            if math.dist(record.position, there.position) < _APART_M:
                return key
        return record.id

    def happenings(self, subject: Subject) -> list[Happening]:
        """Return the occasion that a subject means, or one for each robot, or raise `Absent`."""
        if moment := _moment_meant(subject):
            with suppress(Absent):
                return [replace(each, subject=subject) for each in self.happenings(moment)]
        if is_robots(subject):
            rows = self._robots(subject)
        elif subject.pick == 'first' or (isinstance(subject, Events) and subject.time):
            rows = self.located(subject)
            rows = [chosen_row(subject, rows)]
        else:
            rows = self._meant(subject) or self._loosely_meant(subject)
        if not rows:
            raise Absent(subject)
        self.require_checked(strictly=False)
        return [self.moment_of(subject, row, is_last=True) for row in rows]

    def _robots(self, subject: Subject) -> list[Row]:
        assert isinstance(subject, Selector)
        each = (replace(subject, agents=(a,), rank=None) for a in self.memory.agents_of(subject))
        rows = [row for one in each if (row := self.latest(one))]
        return self._ranked(subject, rows)

    def _meant(self, subject: Subject) -> list[Row]:
        if isinstance(subject, Selector) and subject.time is None:
            if subject.rank:
                rows = self.rows(subject)
                if rows or subject.rank != Rank('distance'):
                    return rows
                if last := self.latest(replace(subject, rank=None)):
                    text = 'None is known to be anywhere now, so this is the latest record of one.'
                    self.memory.notices.warn(NoticeCode.UNVERIFIED, text)
                return [last] if last else []
            if subject.article != 'the' and self.memory.asker:
                with suppress(Refusal):
                    nearest = self.rows(replace(subject, rank=Rank('distance')))
                    if nearest:
                        return nearest
        row = self.latest(subject)
        return [row] if row else []

    def _loosely_meant(self, thing: Subject) -> list[Row]:
        """People place a thing by a landmark roughly, and from a point of view of their own."""
        if not isinstance(thing, Selector) or thing.article == 'any':
            return []
        relations = tuple(
            Near(each.origin, scale=_LOOSELY)
            if isinstance(each, Near | Towards) and each.origin not in (None, EGO)
            else each
            for each in thing.relations
        )
        rows = (
            self._meant(replace(thing, relations=relations)) if relations != thing.relations else []
        )
        if rows:
            text = f'Nothing is just as {name_of(thing)} is said to be; this is not far off.'
            self.memory.notices.warn(NoticeCode.UNVERIFIED, text)
        return rows

    def moment_of(self, subject: Subject, row: Row, *, is_last: bool = False) -> Happening:
        """Date a row: by when a thing was last seen if that is asked, or else by its start."""
        is_first = subject.pick == 'first'
        piece, stamp_ns = row.pieces[0] if is_first else row.latest, row.start_ns
        lasts = isinstance(subject, Selector) or subject.event == 'any'
        if lasts and not is_first and piece.quote:
            stamp_ns = max(piece.record.start_ns, stamp_ns)
        elif lasts and not is_first and (is_last or subject.pick):
            stamp_ns = row.end_ns
        elif not lasts:
            piece = row.pieces[len(row.pieces) // 2 if is_last and not is_first else 0]
            stamp_ns = max(piece.record.start_ns, stamp_ns)
        if isinstance(piece.record, Episode):  # It has only its main place.
            at_ns = max(min(stamp_ns, piece.record.end_ns - 1), piece.record.start_ns)
            visit = self.memory.newest(piece.agent, Span(at_ns, at_ns + 1), Visit)
            piece = replace(piece, place=visit.place if visit else '')
        return Happening(subject, row, piece, stamp_ns)

    def spot_of(self, happening: Happening) -> Record:
        """Return a happening's record with the position of its moment."""
        stamp_ns = happening.stamp_ns or happening.row.start_ns
        return self.memory.located(happening.piece.record, stamp_ns)

    def ties(self, subject: Subject) -> list[Body]:
        """See `Source`."""
        return [self.body_of(each) for each in self.happenings(subject)]

    def body_of(self, happening: Happening) -> Body:
        """Return it in the asker's axes, or refuse if the two frames cannot be compared."""
        around, piece, subject = self._around(), happening.piece, happening.subject
        noun = getattr(subject, 'noun', '') or 'place'
        item = object_at(piece, happening.stamp_ns or 0, noun)
        spot = self.spot_of(happening)
        fixed_from_space = fixed_from(spot, around.world)
        if not self._needs_position and (spot.position is None or fixed_from_space is None):
            unplaced = replace(piece, record=replace(spot, position=(0.0, 0.0, 0.0)))
            item = item or object_at(unplaced, 0, noun)
            assert item is not None
            return replace(around.body(item), position=np.full(3, np.nan), source=happening)
        if item is None or spot.position is None or fixed_from_space is None:
            why = 'the record has no position' if spot.position is None else NO_FRAME
            text = f'I have a record of {name_of(subject)}, but cannot measure to it: {why}.'
            raise Refusal('no_data', text, evidence=self.memory.cite([spot]))
        is_live = around.world.agent == spot.agent and subject.time is None
        for body in around.bodies if is_live and isinstance(spot, Sighting) else ():
            if body.item.id == item.id and around.world.epoch == spot.space.epoch:
                return body
        item = replace(
            item,
            position=as_vector(fixed_from_space.apply(spot.position)),
            velocity=item.velocity and as_vector(fixed_from_space.rotation @ item.velocity),
        )
        body = replace(around.body(item), source=happening)
        if is_robots(subject):
            return replace(body, name=piece.agent)
        return body if isinstance(subject, Selector) else replace(body, name=name_of(subject))

    def require_complete(self, rows: list[Row]) -> None:
        """See `Source`."""
        self.require_checked(strictly=True, rows=rows)

    def require_checked(self, *, strictly: bool, rows: Sequence[Row] = ()) -> None:
        """Warn of words that no record checks, or refuse if the answer turns on them."""
        for thing, unchecked in self._unchecked.items():
            words = listed([f"'{word}'" for word in unchecked], 'or')
            is_placed = bool(thing.colour or thing.relations or thing.place) and not strictly
            is_lenient = not strictly or DESCRIPTIVE.issuperset(unchecked)
            if is_the_point(thing, unchecked, is_placed) or not is_lenient:
                text = f'There are records of a {head_of(thing.noun)}, but I cannot check {words}.'
                raise Refusal('ambiguous', text, self.memory.cite(records_of(rows)))
            self.memory.notices.warn(NoticeCode.UNVERIFIED, f'I could not check {words}.')

    def absence(self, subject: Subject) -> Absence:
        """See `Source`."""
        is_visit = getattr(subject, 'event', '') == 'visit'
        anywhere = replace(
            subject, agents=(), others=False, joint='', time=Time(), place=subject.place * is_visit
        )
        absence = absence_of(self.memory, subject, lambda: bool(self.latest(anywhere)))
        if getattr(subject, 'event', '') == 'displacement':
            text = 'This counts only the time for which it was in view.'
            self.memory.notices.warn(NoticeCode.ASSUMED, text)
        if subject.time is None:
            self._require_look(subject)
        thing = getattr(subject, 'object', None) or subject
        if subject.place and isinstance(thing, Selector) and is_a(thing.noun, 'person'):
            visits = Events(event='visit', place=subject.place, time=subject.time or Time())
            rows = self.rows(visits) if subject.time else []
            return replace(absence, visitors=tuple(dict.fromkeys(row.agent for row in rows)))
        return absence

    def _require_look(self, subject: Subject) -> None:
        """That nothing is there now, or that it has not left, takes a robot that has looked."""
        memory, thing = self.memory, getattr(subject, 'object', None)
        if thing and isinstance(subject, Events) and subject.edge == 'end':
            last = self.latest(replace(thing, place=subject.place))
            if last and not memory.lately.touches(last.start_ns, last.end_ns + 1):
                text = f'It was last seen at {memory.calendar.say(last.end_ns)}, and nobody has '
                raise Refusal(
                    'no_data', text + 'looked there since.', memory.cite(records_of([last]))
                )
        elif isinstance(subject, Selector) and subject.place and not is_robots(subject):
            span = memory.lately if is_a(subject.noun, 'person') else ALWAYS
            if not self.rows(Events(event='visit', place=subject.place, time=Time()), span):
                raise Refusal('no_data', f'No robot is at {subject.place} to look.')

    def _events(self, events: Events, span: Span) -> list[Row]:
        if events.event not in ('presence', 'displacement'):
            return robot_events(self.memory, events, span, self.rows)
        thing = replace(events.object or Selector(), agents=events.agents)
        thing = replace(thing, place=thing.place or events.place, time=Time())
        events = replace(events, object=thing, place=thing.place)
        around = span.widened(24 * _HOUR_NS) & Span(ALWAYS.start_ns, self.memory.bounds.end_ns)
        pieces = [piece for row in self.rows(thing, around) for piece in row.pieces]
        word = 'moved' if events.event == 'displacement' else _EDGE_WORDS.get(events.edge, '')
        told = written(
            self.memory, Wanted.thing(thing.noun, thing.colour, (word,)), span, thing.place
        )
        rows = object_events(self.memory, events, pieces)
        rows += chained(told) if word else paired(chained(told), _CAME, _WENT, by_agent=False)
        return sorted(rows, key=lambda row: row.start_ns)

    def _seen(self, thing: Selector, span: Span) -> list[Row]:
        memory = self.memory
        if is_robots(thing):
            if thing.colour or thing.details or thing.id or thing.or_nouns or thing.of:
                raise Refusal('unsupported', 'I know robots only by name, place and motion.')
            where = Events(event='visit' if thing.place else 'any', place=thing.place)
            where = replace(where, agents=memory.agents_of(thing), time=thing.time)
            if thing.motion in ('moving', 'still'):
                where = replace(where, event='moving' if thing.motion == 'moving' else 'stopped')
            rows = robot_events(memory, where, span, self.rows)
            pieces = [piece for row in rows for piece in row.pieces]
            return chained(related(memory, thing, pieces, self.rows), by_place=True)
        pieces = self._fitting(thing, span.widened(_MINUTE_NS))
        if thing.of:
            pieces = self._of_event(thing, thing.of, pieces)
        return chained(pieces)

    def _fitting(self, thing: Selector, span: Span) -> list[Piece]:
        pieces, unchecked = candidates(self.memory, thing, span, self.memory.agents_of(thing))
        for agent, spell in self._inner_spells(thing, span):
            inner, words = candidates(self.memory, replace(thing, place=''), spell, [agent])
            pieces += (piece for piece in inner if piece not in pieces)
            unchecked += words
        thing, untested = self._without_unknown_landmarks(thing) if pieces else (thing, ())
        pieces = related(self.memory, thing, pieces, self.rows)
        if pieces and (unchecked or untested):
            self._unchecked[thing] = (*unchecked, *untested)
        return pieces

    def _inner_spells(self, thing: Selector, span: Span) -> list[tuple[str, Span]]:
        """Return when a robot was in a place that is only taken to lie inside the thing's."""
        if not (thing.place and self.memory.places_called(thing.place)):
            return []
        there = Events(event='visit', place=thing.place, agents=thing.agents, time=Time())
        gaps = (
            (row.agent, Span(before.record.end_ns + 1, after.record.start_ns - 1))
            for row in self.rows(there, span)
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
            elif self.memory.places_called(origin.noun):
                kept.append(replace(each, origin=Events(event='visit', place=origin.noun)))
            else:
                untested.append(relation_phrase(each))
        return replace(thing, relations=tuple(kept)), tuple(untested)

    def _is_known(self, thing: Selector) -> bool:
        memory = self.memory
        episodes = (memory.newest(agent, ALWAYS, Episode) for agent in memory.contents.agents)
        labels = {label for each in episodes for label in getattr(each, 'vocabulary', ())}
        is_tracked = labels_for(thing.noun, labels.union(memory.contents.labels))[0]
        return bool(is_tracked or candidates(memory, Selector(noun=thing.noun), ALWAYS)[0])

    def _of_event(self, thing: Selector, event: Events, pieces: list[Piece]) -> list[Piece]:
        """Keep the pieces of the very object that was stopped for or passed."""
        memory, event = self.memory, replace(event, object=replace(thing.bare, of=None, time=None))
        row = one_occasion(memory, event, ALWAYS, self.located)
        self.anchors.append(row)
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

    def _still_there(self, thing: Selector) -> list[Row]:
        """Return each thing as it was last seen, unless it was missed since, or walks about."""
        memory = self.memory
        anywhere = Selector(noun=thing.noun, or_nouns=thing.or_nouns, colour=thing.colour)
        stays = stays_of(memory, candidates(memory, anywhere, ALWAYS)[0])
        if not (thing.is_any or thing.rank):
            stays = [s for s in stays if not any(s.could_become(later) for later in stays)]
        last = {stay.last.id: stay for stay in stays}
        pieces = self._fitting(replace(thing, time=Time()), ALWAYS)
        rows = [] if stays and not thing.rank else chained(p for p in pieces if p.quote)
        if not thing.rank:
            rows = [row for row in rows if memory.lately.touches(row.start_ns, row.end_ns)]
        for piece in pieces:
            stay, record = last.get(piece.record.id), piece.record
            is_recent = memory.lately.touches(record.start_ns, record.end_ns + 1)
            if stay and (is_recent or (stays_put(piece) and not missed_at(memory, stay))):
                rows.append(Row.of(piece))
        if any(not memory.lately.touches(row.start_ns, row.end_ns + 1) for row in rows):
            text = 'This is as it was last seen. No robot has looked since and missed it.'
            memory.notices.warn(NoticeCode.ASSUMED, text)
        return sorted(rows, key=lambda row: row.start_ns)

    def _ranked(self, thing: Selector, rows: list[Row]) -> list[Row]:
        rank = thing.rank
        if rank is None or not rows:
            return rows
        rows = rows if is_robots(thing) else self.members(rows)
        if rank.measure:
            origins = self._origins(rank.origin or EGO) if rank.measure == 'distance' else [None]
            values = {}
            for at, row in enumerate(rows):
                body = self.body_of(self.moment_of(thing, row, is_last=True))
                others = [each for each in origins if not each or each.item.id != body.item.id]
                measured = [self._around().measure(body, rank.measure, each) for each in others]
                if None in measured:
                    raise Refusal('no_data', f'The records do not give its {rank.measure}.')
                if measured:
                    values[at] = min(each.value for each in measured if each)
            rows = [rows[at] for at in sorted(values, key=values.__getitem__, reverse=rank.more)]
        return rows[max(rank.nth - 1, 0) :][: thing.number or 1]

    def _origins(self, origin: Subject) -> list[Body | None]:
        if origin == EGO and self.memory.current:
            return [self._around().robot]
        return [*self.ties(origin)]


def _moment_meant(subject: Subject) -> Selector | None:
    """Return a thing at the very moment that "at 10:02" or "around 9" names."""
    time = subject.time
    if not (isinstance(subject, Selector) and time and time.start and time.end) or time.pick:
        return None
    length_s = time.end - time.start
    at = time.start if length_s <= 60 else time.start + length_s / 2
    is_rough = 1 < length_s <= _ROUGHLY_S
    return replace(subject, time=replace(time, start=at, end=at + 1e-3)) if is_rough else None
