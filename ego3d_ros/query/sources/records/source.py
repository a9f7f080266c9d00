"""A memory as a source: the rows of any subject, and the one that a subject singles out."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ego3d_ros.core.arrays import as_vector
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import DESCRIPTIVE, head_of, is_a, wanders
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Place, Sighting
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.query import ir
from ego3d_ros.query.phrases import listed, name_of
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.records.absence import Absent, absence_of
from ego3d_ros.query.sources.records.departures import Departures
from ego3d_ros.query.sources.records.ends import is_long_read, nearest_end
from ego3d_ros.query.sources.records.finder import RowFinder
from ego3d_ros.query.sources.records.members import members_of
from ego3d_ros.query.sources.records.memory import PRESENT_NS, Memory
from ego3d_ros.query.sources.records.mentions import is_hearsay
from ego3d_ros.query.sources.records.moments import moment_meant, moment_of, spot_of
from ego3d_ros.query.sources.records.named_places import has_looked_at, named_place
from ego3d_ros.query.sources.records.outages import Outages
from ego3d_ros.query.sources.records.poses import NO_FRAME, by_range, fixed_from, object_at
from ego3d_ros.query.sources.records.reads import Grain, note_unread
from ego3d_ros.query.sources.records.retrieval import paraphrased
from ego3d_ros.query.sources.records.stretches import chosen_row, overlaps
from ego3d_ros.query.sources.records.windows import Windows, windows_of
from ego3d_ros.query.sources.rows import STAND_IN, Absence, Body, Happening, Piece, Row, records_of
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
_MOST_MEASURED = 50
_MOST_SKIMMED = 100_000
_LOOSELY = 3.0


class RecordSource:
    """Looks the subjects of one question up in a memory.

    Attributes:
        anchors: The rows that have fixed a time, which are cited too.
    """

    def __init__(self, memory: Memory, around: Callable[[], Surroundings], query: ir.Query) -> None:
        """`around` gives the axes that bodies are placed in."""
        self._needs_position = not isinstance(query, ir.Attribute)
        self.memory = memory
        self.anchors: list[Row] = []
        self._around = around
        self._finder = RowFinder(memory, self.rows, self.located, self.anchors)
        self.site_stays = self._finder.site_stays
        self.departures = Departures(memory, self.site_stays, query)
        locate = partial(self.located, grain='places')
        self.outages = Outages(memory, lambda time: windows_of(memory, time, ALWAYS, locate))

    def rows(self, subject: Subject, span: Span = ALWAYS, grain: Grain = 'records') -> list[Row]:
        """See `Source`. Any other `grain` may give stand-ins, and reaches what was pruned."""
        memory = self.memory
        memory.deadline.check()
        if isinstance(subject, Selector) and subject.time is None and not is_robots(subject):
            return self._ranked(subject, self._finder.still_there(subject))
        if subject.time is None and getattr(subject, 'event', '') != 'presence':
            text = f'I took the present as the last {to_seconds(PRESENT_NS):g} s.'
            memory.notices.warn(NoticeCode.ASSUMED, text)
            span &= memory.lately
        windows = self.windows(subject.time or Time(), span)
        hull = windows.hull
        if not memory.agents_of(subject) or hull.start_ns >= hull.end_ns:
            return []
        found = (
            self._finder.events(subject, hull, grain)
            if isinstance(subject, Events)
            else self._finder.seen(subject, hull, grain)
        )
        memory.deadline.check()
        rows = windows.clip(found)
        if subject.joint == 'together':
            same_place = getattr(subject, 'event', '') == 'visit'
            rows = overlaps(rows, max(len(subject.agents), 2), same_place=same_place)
        return self._ranked(subject, rows) if isinstance(subject, Selector) else rows

    def windows(self, time: Time, span: Span = ALWAYS) -> Windows:
        """Return the stretches that a time stands for."""
        windows = windows_of(self.memory, time, span, partial(self.located, grain='places'))
        self.anchors += windows.anchors
        return windows

    def located(self, subject: Subject, span: Span = ALWAYS, grain: Grain = 'records') -> list[Row]:
        """Return a subject's rows, or the one that it picks, or raise `Absent`."""
        read = self.from_end if subject.pick in ('first', 'last') else self.rows
        rows = read(subject, span, grain) or paraphrased(self.memory, subject, span)
        if not rows:
            raise Absent(replace(subject, time=subject.time and subject.time.within(span)))
        return [chosen_row(subject, rows)] if subject.pick in ('first', 'last') else rows

    def from_end(
        self, subject: Subject, span: Span = ALWAYS, grain: Grain = 'records'
    ) -> list[Row]:
        """Return the last few rows, or the first if it picks that. See `nearest_end`."""
        is_long = not getattr(subject, 'of', None) and is_long_read(self.memory, subject)
        before, self._finder.wanted_once = self._finder.wanted_once, subject if is_long else None
        try:
            return nearest_end(self.memory, subject, span, partial(self.rows, subject, grain=grain))
        finally:
            self._finder.wanted_once = before

    def overview(self, subject: Subject, grain: Grain) -> list[Row]:
        """Return all the rows or, if that takes going through a great many records, the last."""
        memory, span = self.memory, (subject.time or Time()).span
        if memory.contents.has_rollups or not isinstance(subject, Selector):
            return self.rows(subject, grain=grain)
        if memory.recall.count(scope=memory.scope(span), most=_MOST_SKIMMED) < _MOST_SKIMMED:
            return self.rows(subject, grain=grain)
        if rows := self.from_end(subject, grain=grain):
            note_unread(memory, span, rows[0].start_ns)
        return rows

    def first_of_each(self, subject: Subject) -> list[Row]:
        """Return the first few rows of each agent, or none if it is as quick to read them all."""
        if not (subject.time and is_long_read(self.memory, subject)):
            return []
        first = replace(subject, others=False, time=replace(subject.time, pick='first'))
        each = (replace(first, agents=(agent,)) for agent in self.memory.agents_of(subject))
        rows = [row for one in each for row in self.from_end(one, grain='times')]
        return sorted(rows, key=lambda row: row.start_ns)

    def latest(self, subject: Subject) -> Row | None:
        """Return the row that ends last, reading no further back than it takes."""
        subject = replace(subject, time=subject.time or Time())
        rows = self.from_end(subject, grain='places')
        if not rows:
            return None
        row = chosen_row(subject, [e for e in rows if not is_hearsay(e.latest)] or rows)
        if isinstance(subject, Selector) and row.latest.record.seq == STAND_IN:
            at_ns = row.start_ns if subject.pick == 'first' else row.end_ns
            with self.memory.aside():
                near = self.rows(subject, Span(at_ns, at_ns + 1).widened(_MINUTE_NS))
            near = [each for each in near if not each.latest.quote]
            return chosen_row(subject, near) if near else row
        return row

    def happenings(self, subject: Subject) -> list[Happening]:
        """Return the occasion that a subject means, or one for each robot, or raise `Absent`."""
        if moment := moment_meant(subject):
            with suppress(Absent):
                return [replace(each, subject=subject) for each in self.happenings(moment)]
        if place := named_place(self.memory, subject):
            return [self._spot_in(place, subject)]
        if is_robots(subject):
            rows = self._robots(subject)
        elif subject.pick == 'first' or (isinstance(subject, Events) and subject.time):
            rows = self.located(subject, grain='places')
            rows = [chosen_row(subject, rows)]
        else:
            rows = self._meant(subject) or self._loosely_meant(subject)
        if not rows:
            raise Absent(subject)
        self.require_checked(strictly=False)
        return [moment_of(self.memory, subject, row, is_last=True) for row in rows]

    def _spot_in(self, place: Place, subject: Subject) -> Happening:
        """Return the spot that was named, or one that a robot has stood on, or else the middle."""
        with self.memory.aside():
            row = self.latest(subject) if place.yaw_rad is None else None
        if row:
            middle_ns = (row.start_ns + row.end_ns) // 2
            middle = row.clipped(Span(middle_ns, middle_ns + 1)) or row
            spot = spot_of(
                self.memory, visit := moment_of(self.memory, subject, middle, is_last=True)
            )
            is_usable = spot.position and spot.space.matches(place.space)
            if is_usable and self.memory.is_in(place.place, spot.position, spot.space, ''):
                return visit
        return Happening(subject, Row.of(piece := Piece.of(place)), piece, place.start_ns)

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
            with suppress(Refusal):
                if present := [row for row in self.rows(subject) if not row.latest.quote]:
                    return [chosen_row(subject, present)]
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

    def ties(self, subject: Subject) -> list[Body]:
        """See `Source`."""
        return [self.body_of(each) for each in self.happenings(subject)]

    def body_of(self, happening: Happening) -> Body:
        """Return it in the asker's axes, or refuse if the two frames cannot be compared."""
        around, piece, subject = self._around(), happening.piece, happening.subject
        noun = getattr(subject, 'noun', '') or 'place'
        item = object_at(piece, happening.stamp_ns or 0, noun)
        spot = spot_of(self.memory, happening)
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
        self.departures.require_there(happening)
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
        for thing, unchecked in self._finder.unchecked.items():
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
        with self.memory.aside():
            absence = absence_of(self.memory, subject, lambda: bool(self.latest(anywhere)))
        if isinstance(subject, Events):
            self.departures.require_one_frame(subject)
        if getattr(subject, 'event', '') == 'displacement':
            text = 'This counts only the time for which it was in view.'
            self.memory.notices.warn(NoticeCode.ASSUMED, text)
        if subject.time is None and (gone := self.departures.last_gone(subject)):
            return replace(absence, is_certain=True, gone=gone)
        self.outages.require_sight(subject)
        if subject.time is None:
            self._require_look(subject)
        thing = getattr(subject, 'object', None) or subject
        if subject.place and isinstance(thing, Selector) and is_a(thing.noun, 'person'):
            visits = Events(event='visit', place=subject.place, time=subject.time or Time())
            with self.memory.aside():
                rows = self.rows(visits) if subject.time else []
            return replace(absence, visitors=tuple(dict.fromkeys(row.agent for row in rows)))
        return absence

    def _require_look(self, subject: Subject) -> None:
        """That nothing is there now, or that it has not left, takes a robot that has looked."""
        memory, thing = self.memory, getattr(subject, 'object', None)
        if thing and isinstance(subject, Events) and subject.edge == 'end':
            last = self.latest(replace(thing, place=subject.place))
            if last and not memory.lately.touches(last.start_ns, last.end_ns + 1):
                why = (
                    'I do not follow what walks about'
                    if wanders(thing.noun)
                    else 'nobody has missed it since'
                )
                text = f'It was last seen at {memory.calendar.say(last.end_ns)}, and {why}.'
                raise Refusal('no_data', text, memory.cite(records_of([last])))
        is_one = getattr(subject, 'site', False) and not getattr(subject, 'is_any', True)
        if (
            isinstance(subject, Selector)
            and is_one
            and (last := self.latest(replace(subject, site=False)))
        ):
            text = f'I cannot tell. It was last seen at {memory.calendar.say(last.end_ns)}.'
            raise Refusal('no_data', text, memory.cite(records_of([last])))
        if isinstance(subject, Selector) and subject.place and not is_robots(subject):
            span = memory.lately if is_a(subject.noun, 'person') else ALWAYS
            if not has_looked_at(memory, subject.place, span):
                raise Refusal('no_data', f'No robot is at {subject.place} to look.')

    def _ranked(self, thing: Selector, rows: list[Row]) -> list[Row]:
        rank = thing.rank
        if rank is None or not rows:
            return rows
        rows = rows if is_robots(thing) else members_of(self.memory, rows)
        if rank.measure:
            origins = self._origins(rank.origin or EGO) if rank.measure == 'distance' else [None]
            most = _MOST_MEASURED + rank.nth + thing.number
            if len(rows) > most and len(origins) == 1 and origins[0]:
                spot = self._around().pose_at(origins[0].position).pose.position
                rows = by_range(rows, spot, self._around().world)[:: -1 if rank.more else 1][:most]
            values = {}
            for at, row in enumerate(self.memory.in_time(rows)):
                body = self.body_of(moment_of(self.memory, thing, row, is_last=True))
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
