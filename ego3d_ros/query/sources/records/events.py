"""What robots did: visits, activities, turns and passes, in their own records and in plain text."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise

from ego3d_ros.core.colours import COLOURS, colour_match
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import labels_for
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.records import Activity, Episode, Imported, Note, Record, Summary, Visit
from ego3d_ros.core.runs import STATES
from ego3d_ros.core.stamps import NS_PER_S, to_ns
from ego3d_ros.memory.intervals import joined
from ego3d_ros.memory.search.words import words_of
from ego3d_ros.query.directions import wrapped
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.mentions import (
    PLAIN,
    Wanted,
    is_hearsay,
    telling_words,
    written,
)
from ego3d_ros.query.sources.records.reads import (
    MOST_TEXTS,
    Grain,
    bounded_records,
    note_lost,
    note_pruned,
    read_at,
)
from ego3d_ros.query.sources.records.sightings import Find
from ego3d_ros.query.sources.records.stretches import chained, paired, row_of
from ego3d_ros.query.sources.records.windows import Window, Windows
from ego3d_ros.query.sources.rows import STAND_IN, Piece, Row
from ego3d_ros.query.subjects import Events, Selector, Time

_MINUTE_NS = 60 * NS_PER_S
_PAUSE_NS = 15 * NS_PER_S
_SPELLS_TRIED = 16
_TURNING_RAD_S = math.radians(2)
_LEAST_TURN_RAD = math.radians(45)
_TURN_BACK_RAD = math.radians(150)
_BEEN_THERE = re.compile(r'(?i)\b(?:pass|enter|arriv|reach|visit|through|past|cross|left|leav)')
_ON_THE_WAY = re.compile(r'(?i)\b(?:towards?|head(?:ing|ed)|(?:going|driving|way|route) to)\b')
_BEGINS = re.compile(r'(?i)\b(?:start|beg[iau]n)')
_ENDS = re.compile(r'(?i)\b(?:finish|stopped \w+ing|ended|done|complete)')


def robot_events(memory: Memory, events: Events, span: Span, find: Find, grain: Grain) -> list[Row]:
    """Return the rows of an event within a span, in order of their start."""
    agents = memory.agents_of(events)
    # With a margin, so that something under way at the span's start is not taken to begin there.
    wide = Span(ALWAYS.start_ns, span.end_ns) if events.edge == 'again' else span
    wide = wide.widened(_MINUTE_NS)
    rows = _ROWS.get(events.event, _activities)(memory, events, wide, find, grain)
    is_own = bool(events.agents) or events.event != 'text'
    rows = [row for row in rows if row.agent in agents and not (is_own and row.latest.witness)]
    memory.deadline.check()
    has_ended = _has_ended(memory)
    if events.time is None and not events.edge:
        now_ns = memory.calendar.now_ns
        rows = [r for r in rows if r.end_ns >= now_ns or r.latest.quote or not has_ended(r)]
    if events.edge == 'again':
        firsts = {(row.agent, row.latest.place): row for row in reversed(rows)}
        rows = [row for row in rows if firsts[row.agent, row.latest.place] is not row]
    elif events.edge == 'end':
        rows = [row for row in rows if has_ended(row)]
    return [row.at_edge(start=events.edge != 'end') for row in rows] if events.edge else rows


def _anything(memory: Memory, events: Events, span: Span, _: Find, grain: Grain) -> list[Row]:
    scope = memory.scope(span, memory.agents_of(events), events.place)
    records: list[Record] = [
        *read_at(memory, Episode, scope, _coarse(grain)),
        *bounded_records(memory, Imported, Note, scope=scope, most=MOST_TEXTS),
    ]
    note_lost(memory, 'episode', scope)
    records = records or [*bounded_records(memory, Summary, scope=scope)]
    return chained(map(Piece.of, records), by_place=True)


def _coarse(grain: Grain) -> Grain:
    """What a robot's own state says is all in its runs."""
    return 'places' if grain == 'records' else grain


def _text(memory: Memory, events: Events, span: Span, _: Find, __: Grain) -> list[Row]:
    """A record "mopped the floor", filed under the lobby, says that the lobby was mopped."""
    types, said = (*PLAIN, Episode, Activity), f' {" ".join(words_of(events.text))} '
    pieces = written(memory, Wanted.deed(events.text), span, events.place, types)
    for place in () if events.place else memory.contents.places:
        rest = said.replace(f' {" ".join(words_of(place))} ', ' ')
        if rest != said and telling_words(rest):
            there = written(memory, Wanted.deed(rest), span, place, types)
            known = {piece.record.id for piece in pieces}
            pieces += (each for each in there if each.record.id not in known)
    return chained(pieces)


def _visits(memory: Memory, events: Events, span: Span, find: Find, grain: Grain) -> list[Row]:
    scope = memory.scope(span, memory.agents_of(events), events.place)
    records = [
        *read_at(memory, Visit, scope, _coarse(grain)),
        *bounded_records(memory, Imported, scope=scope, most=MOST_TEXTS),
    ]
    note_lost(memory, 'visit', scope, scope.places or ['At '])
    pieces = [Piece.of(record) for record in records if record.place]
    if not events.place:
        return chained(pieces, by_place=True)
    called = memory.places_called(events.place)
    name = called[0] if len(called) == 1 else events.place
    # A place inside the one asked about is a part of it.
    pieces = [piece if piece.place in called else replace(piece, place=name) for piece in pieces]
    for piece in written(memory, Wanted.deed(name), span, beside_runs=True):
        if isinstance(piece.record, Note) and (called or is_hearsay(piece)):
            continue
        is_summary = isinstance(piece.record, Summary)
        elsewhere = (piece.record.place and not is_summary) or _ON_THE_WAY.search(piece.quote)
        if (_BEEN_THERE.search(piece.quote) or not elsewhere) and (
            piece.quote.startswith('At ') if is_summary else piece.record.place != name
        ):
            pieces.append(replace(piece, place=name))
    if not called:  # It may be a thing, such as a gate.
        passing = replace(events, event='pass', place='', object=Selector(noun=events.place))
        pieces += (
            p
            for row in _passes(memory, passing, span, find, grain)
            for p in row.pieces
            if not p.quote
        )
    return _bridged(memory, chained(pieces, by_place=True))


def _bridged(memory: Memory, rows: list[Row]) -> list[Row]:
    """Where records do not say which places nest, one passed on the way is taken as inside."""
    whole: list[Row] = []
    latest: dict[str, int] = {}
    apart = 0
    for row in rows:
        last = whole[latest[row.agent]] if row.agent in latest else None
        is_tried = last and apart < _SPELLS_TRIED and _may_be_inner_spell(last, row)
        is_inner = is_tried and last and _is_inner_spell(memory, last, row)
        # Among thousands, the first few show whether this place holds another.
        is_sample = is_tried and len(whole) > _SPELLS_TRIED and row.latest.record.seq == STAND_IN
        apart = -len(rows) if is_inner else apart + bool(is_sample)
        if last and is_inner:
            whole[latest[row.agent]] = row_of(last.pieces + row.pieces)
        else:
            latest[row.agent] = len(whole)
            whole.append(row)
    return whole


def _may_be_inner_spell(before: Row, after: Row) -> bool:
    around_ns = before.end_ns - before.start_ns + after.end_ns - after.start_ns
    is_unsaid = getattr(after.latest.record, 'within', None) is None
    return is_unsaid and 0 < after.start_ns - before.end_ns - 1 < around_ns


def _is_inner_spell(memory: Memory, before: Row, after: Row) -> bool:
    gap = Span(before.end_ns + 1, after.start_ns)
    with memory.aside():
        records = bounded_records(memory, Visit, Imported, scope=memory.scope(gap, [after.agent]))
    spells = chained(map(Piece.of, records), by_place=True)
    if len(spells) != 1 or not spells[0].latest.place or spells[0].span & gap != gap:
        return False
    if not _passes_through(memory, before, spells[0], after):
        return False
    text = f'I took {spells[0].latest.place} to lie inside {after.latest.place}.'
    memory.notices.warn(NoticeCode.ASSUMED, text)
    return True


def _passes_through(memory: Memory, before: Row, spell: Row, after: Row) -> bool:
    """Whether it went on the same way. To a place next door, it goes out and comes back."""
    stops = (
        (before.pieces[0], before.start_ns),
        (spell.pieces[len(spell.pieces) // 2], (spell.start_ns + spell.end_ns) // 2),
        (after.latest, after.end_ns - 1),
    )
    start, middle, end = (memory.located(piece.record, at_ns).position for piece, at_ns in stops)
    if not (start and middle and end):
        return False
    return max(math.dist(start, middle), math.dist(middle, end)) < math.dist(start, end)


def _activities(memory: Memory, events: Events, span: Span, find: Find, grain: Grain) -> list[Row]:
    scope = memory.scope(span, memory.agents_of(events))
    is_plain = events.event in STATES and not events.object
    if is_plain:
        own = read_at(memory, Activity, scope, _coarse(grain), [events.event])
        note_lost(memory, 'activity', scope, [f'{events.event} for'])
    else:
        own = bounded_records(memory, Activity, scope=scope, labels=[events.event])
        note_pruned(memory, 'episode', scope)
    wanted = Wanted.deed({'speech': 'said'}.get(events.event, events.event), role='own')
    if thing := events.object:
        own = [stop for stop in joined(own) if stop.object_id and _is_called(stop.value, thing)]
        named = Wanted.thing('for' if thing.bare == Selector() else thing.noun)
        wanted = replace(wanted, groups=wanted.groups + named.groups)
    rows = _inside(memory, events, chained(map(Piece.of, own)), span, find)
    said = written(memory, wanted, span, events.place, beside_runs=is_plain)
    told = paired(chained(said), _BEGINS, _ENDS)
    return sorted(rows + told, key=lambda row: row.start_ns)


def _is_called(description: str, thing: Selector) -> bool:
    colour, _, label = description.partition(' ')
    colour, label = (colour, label) if colour in COLOURS else ('', description)
    fits = not thing.colour or colour_match(thing.colour, colour)
    return bool(fits and labels_for(thing.noun, [label])[0])


def _inside(memory: Memory, events: Events, rows: list[Row], span: Span, find: Find) -> list[Row]:
    """Cut rows to the event's place. A long drive is filed under one place, and crosses several."""
    if not events.place or not rows:
        return rows
    visits = find(
        Events(event='visit', place=events.place, agents=events.agents, time=Time()), span
    )
    parts = Windows(tuple(Window(visit.span, visit.agent) for visit in visits)).clip(rows)
    name = visits[0].latest.place if visits else ''
    return [replace(r, pieces=tuple(replace(p, place=name) for p in r.pieces)) for r in parts]


def _passes(memory: Memory, events: Events, span: Span, find: Find, _: Grain) -> list[Row]:
    """A robot passed what it had in view while it drove, or paused."""
    thing = events.object or Selector()
    agents, time = events.agents, Time()
    seen = find(replace(thing, agents=agents, place=thing.place or events.place, time=time), span)
    tracked = [row for row in seen if not row.latest.quote]
    drives = find(Events(event='moving', agents=agents, time=time), span) if tracked else []
    parts = Windows(
        tuple(Window(drive.span.widened(_PAUSE_NS), drive.agent) for drive in drives)
    ).clip(tracked)
    return sorted(parts + [row for row in seen if row.latest.quote], key=lambda row: row.start_ns)


def _turns(memory: Memory, events: Events, span: Span, find: Find, __: Grain) -> list[Row]:
    """A turn is a run of waypoints over which the heading keeps changing one way."""
    turns: list[Row] = []
    latest: dict[str, int] = {}
    scope = memory.scope(span, memory.agents_of(events))
    note_pruned(memory, 'episode', scope)
    for episode in bounded_records(memory, Episode, scope=scope):
        memory.deadline.check()
        for (start_s, *_, before), (end_s, *_, after) in pairwise(episode.path):
            turn_rad = wrapped(after - before)
            if abs(turn_rad) <= _TURNING_RAD_S * (end_s - start_s):
                continue
            start_ns, end_ns = (episode.start_ns + to_ns(each) for each in (start_s, end_s))
            last = turns[latest[episode.agent]] if episode.agent in latest else None
            if (
                last
                and start_ns - last.end_ns < 2 * NS_PER_S
                and last.latest.turn_rad * turn_rad > 0
            ):
                piece = replace(last.latest, turn_rad=last.latest.turn_rad + turn_rad)
                turns[latest[episode.agent]] = replace(last, end_ns=end_ns, pieces=(piece,))
            else:
                latest[episode.agent] = len(turns)
                piece = replace(Piece.of(episode), turn_rad=turn_rad)
                turns.append(Row(episode.agent, start_ns, end_ns, (piece,)))
    rows = [row for row in turns if _is_turn(row.latest.turn_rad, events.way)]
    wanted = Wanted.deed(f'turned {events.way.replace("back", "around")}', role='own')
    told = chained(written(memory, wanted, span, events.place))
    return sorted(_inside(memory, events, rows, span, find) + told, key=lambda row: row.start_ns)


def _is_turn(turn_rad: float, way: str) -> bool:
    least_rad = _TURN_BACK_RAD if way == 'back' else _LEAST_TURN_RAD
    return {'left': turn_rad, 'right': -turn_rad}.get(way, abs(turn_rad)) >= least_rad


def _has_ended(memory: Memory) -> Callable[[Row], bool]:
    """Return a test of whether the agent's memory goes on after a row, or just stops there."""

    @cache
    def end_ns(agent: str) -> int:
        lasts = (memory.newest(agent, ALWAYS, each) for each in (Episode, Imported))
        ends_ns = [each.end_ns for each in lasts if each]
        last = None if ends_ns else memory.newest(agent, ALWAYS, Summary)
        return last.end_ns if last else max(ends_ns, default=0)

    return lambda row: bool(row.latest.quote) or end_ns(row.agent) > row.end_ns


_ROWS: dict[str, Callable[[Memory, Events, Span, Find, Grain], list[Row]]] = {
    'any': _anything,
    'text': _text,
    'visit': _visits,
    'pass': _passes,
    'turn': _turns,
}
