"""The records of what fits a selector. Each is tested as a map's object is, at its own moment."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from ego3d_ros.core.colours import colour_match
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, DESCRIPTIVE, canonical, labels_for, wanders
from ego3d_ros.core.recall import ALWAYS, Integers, Span
from ego3d_ros.core.records import Episode, Imported, Note, Record, Sighting
from ego3d_ros.core.runs import Trait
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.sentences import counted
from ego3d_ros.query.directions import SIDES
from ego3d_ros.query.notices import Notices
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.coverage import CameraCoverage
from ego3d_ros.query.sources.map.fitter import Fit, Fitter, colour_fit
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.mentions import Wanted, written
from ego3d_ros.query.sources.records.poses import comparable, map_at, object_at, path_at
from ego3d_ros.query.sources.records.present import things_now
from ego3d_ros.query.sources.records.reads import Grain, bounded_records, note_lost, read_at
from ego3d_ros.query.sources.records.site_objects import stood, things_seen
from ego3d_ros.query.sources.records.stored_views import found_by_appearance
from ego3d_ros.query.sources.rows import Body, Piece, Row
from ego3d_ros.query.subjects import (
    EGO,
    ROBOT,
    Events,
    Excluding,
    Near,
    Selector,
    Subject,
    Time,
    Towards,
    is_from_robot,
    is_robots,
)

Find = Callable[[Subject, Span], list[Row]]

_MOST_MOMENTS = 30
_STILL_NS = 300 * NS_PER_S
"""What stood still is taken to have been there this long before and after it was in view."""


def candidates(
    memory: Memory,
    thing: Selector,
    span: Span,
    agents: Sequence[str] = (),
    grain: Grain = 'records',
) -> tuple[list[Piece], tuple[str, ...]]:
    """Return what has a selector's noun, colour and place, and its words that were not checked."""
    scope = memory.scope(span, agents, thing.place)
    pieces: list[Piece] = []
    unchecked: list[str] = []
    has_motion = thing.motion in ('moving', 'still')
    on_map = memory.current.objects if memory.current and grain == 'now' else ()
    known = {*memory.contents.labels, *(each.label for each in on_map)}

    def looks(trait: Trait) -> Trait:
        colour, state = trait.colour * bool(thing.colour), trait.state * has_motion
        return trait._replace(colour=colour, state=state)

    for noun in (thing.noun, *thing.or_nouns):
        labels, words = labels_for(noun, known)
        kept = looks if thing.colour or has_motion else None
        found = grain != 'site' and found_by_appearance(
            memory, noun, scope, thing.place, is_now=grain == 'now'
        )
        if found:
            seen, words = found, ()
        elif not labels:
            seen = []
        elif grain == 'now':
            seen = things_now(memory, scope, labels, thing.place)
        elif grain == 'site':
            seen = [*stood(memory, scope, labels, thing.place)]
        elif grain in ('objects', 'stays'):
            seen = things_seen(memory, scope, labels, thing.place, by_stay=grain == 'stays')
        else:
            seen = read_at(memory, Sighting, scope, grain, [*labels], kept)
        if grain not in ('site', 'now'):
            note_lost(memory, 'sighting', scope, _as_summarised(noun, labels))
        seen = _of_colour(memory, seen, thing, labels)
        seen = [each for each in seen if thing.id in ('', each.object_id)]
        if has_motion:
            seen = [each for each in seen if each.motion == thing.motion]
        told, untold = _told_of(memory, replace(thing, noun=noun), span, grain)
        if seen and not (words and told and not untold):  # Text may name what no label does.
            pieces += map(Piece.of, seen)
            unchecked += (*words, *thing.details)
        pieces += (piece for piece in told if not agents or piece.agent in agents)
        unchecked += untold if told else ()
    return pieces, tuple(dict.fromkeys(unchecked))


def is_plain(thing: Selector) -> bool:
    """Whether runs can tell it: by label, colour, place and whether it moved."""
    is_singled_out = thing.relations or thing.view or thing.id or thing.of or thing.rank
    return not is_singled_out and thing.motion not in _CLOSING


def _as_summarised(noun: str, labels: set[str]) -> list[str]:
    """Return words of which a summary has one, if such a thing was seen."""
    if canonical(noun) == ANYTHING:
        return ['Saw ']
    counts = (counted(2, label).removeprefix('2 ') for label in labels)
    return [*Wanted.thing(noun).groups[0], *labels, *counts]


def _of_colour(
    memory: Memory, seen: list[Sighting], thing: Selector, labels: set[str]
) -> list[Sighting]:
    """Keep those of the colour, or of one easily taken for it if nothing ever had that colour."""
    if not thing.colour:
        return seen
    fits = {name: colour_fit(thing.colour, thing.shade, name) for name in {s.colour for s in seen}}
    if 1 not in fits.values() and 0.5 in fits.values():
        ever = memory.recall.runs('sighting', memory.scope(), [*labels], with_looks=True).present()
        if not any(colour_match(thing.colour, each.colour) == 1 for each in ever):
            near = [each for each in seen if fits[each.colour]]
            text = f'Nothing measured as {thing.colour}; this is about a {near[-1].colour} one.'
            memory.notices.warn(NoticeCode.COLOUR_DIFFERS, text)
            return near
    if seen and set(fits) == {''}:
        raise Refusal('no_data', f'The records do not give the colour of any {thing.noun}.')
    return [each for each in seen if fits[each.colour] == 1]


def _told_of(
    memory: Memory, thing: Selector, span: Span, grain: Grain
) -> tuple[list[Piece], tuple[str, ...]]:
    """Return the sentences that name a thing: with all that is said of it, or else by its noun."""
    if thing.id:
        return [], ()
    if canonical(thing.noun) == ANYTHING and not thing.colour:
        plain = bounded_records(memory, Imported, Note, scope=memory.scope(span, (), thing.place))
        return [replace(Piece.of(each), quote=each.text) for each in plain], thing.details
    optional = (*(word for word in thing.noun.split()[:-1] if word in DESCRIPTIVE), *thing.details)
    bare = ' '.join(word for word in thing.noun.split() if word not in optional) or thing.noun
    for words in dict.fromkeys((optional, ())):
        wanted = Wanted.thing(bare, thing.colour, (*words, thing.motion))
        if pieces := written(memory, wanted, span, thing.place, beside_runs=grain != 'records'):
            return pieces, () if words else optional
    return [], ()


def related(
    memory: Memory, thing: Selector, pieces: list[Piece], find: Find, *, one_in: Span | None = None
) -> list[Piece]:
    """Return the pieces in which a selector's relations held at some moment.

    With `one_in`, the first or the last that does in that span is enough.
    """
    if not pieces or not (thing.relations or thing.view or thing.motion in _CLOSING):
        return pieces
    if thing.view not in ('', 'any', *SIDES):
        raise Refusal('no_data', 'The memory does not keep which camera saw a thing.')
    span = Span(min(p.record.start_ns for p in pieces), max(p.record.end_ns for p in pieces) + 1)
    moments = _Moments(memory, thing, span, find)
    if one_in:
        edge = attrgetter('record.start_ns' if memory.reads_forward else 'record.end_ns')
        inside = [p for p in pieces if one_in.touches(p.record.start_ns, p.record.end_ns + 1)]
        pieces = sorted(inside or pieces, key=edge, reverse=not memory.reads_forward)
    fits = []
    for piece in pieces:
        fits.append((piece, fit := moments.fit(piece)))
        if one_in and fit.holds and not fit.marginal:
            break
    if all(fit.absent for _, fit in fits):
        raise Refusal('no_data', f'The records do not give the {fits[0][1].absent[0]} for that.')
    return [piece for piece, fit in fits if fit.holds and not fit.marginal]


_CLOSING = ('approaching', 'receding')


class _Moments:
    """Makes the map that a robot would have had, of one object and those that it is related to."""

    def __init__(self, memory: Memory, thing: Selector, span: Span, find: Find) -> None:
        self._memory = memory
        self._noun = thing.noun
        sides = [each for each in thing.relations if isinstance(each, Towards)]
        self._is_from_robot = is_from_robot(thing) or bool(sides)
        # What is behind a thing is not a mile behind it.
        nearness = (Near(each.origin) for each in sides if each.origin not in (None, EGO))
        motion = thing.motion if thing.motion in _CLOSING else ''
        self._tests = Selector(
            relations=(*thing.relations, *nearness), view=thing.view, motion=motion
        )
        self._anchors: dict[Subject, tuple[list[Piece], Integers]] = {}
        for anchor in anchors_of(thing):
            own_time = anchor.time is not None or isinstance(anchor, Events)
            whenever = replace(anchor, time=anchor.time or Time())
            if isinstance(anchor, Selector) and thing.site and not (own_time or is_robots(anchor)):
                # Both are there now, although they may never have been in view together.
                own_time = thing.time == Time() and not wanders(anchor.noun)
                whenever = replace(anchor, site=True, time=None if own_time else Time())
            rows = find(whenever, ALWAYS if own_time else span.widened(_STILL_NS))
            pieces = [piece for row in rows for piece in row.pieces]
            if isinstance(anchor, Events):
                pieces = [
                    replace(
                        piece,
                        record=memory.located(
                            piece.record, min(max(at_ns, row.start_ns), row.end_ns)
                        ),
                    )
                    for row in rows[-_MOST_MOMENTS:]
                    for piece in row.pieces[:_MOST_MOMENTS]
                    for at_ns in (piece.record.start_ns, piece.record.end_ns - 1)
                ]
            edges = [(p.record.start_ns, p.record.end_ns + 1) for p in pieces]
            slack_ns = [2**61 if own_time else _STILL_NS * _stays_put(p) for p in pieces]
            times = np.reshape(edges, (-1, 2)) + np.outer(slack_ns, (-1, 1))
            self._anchors[anchor] = pieces, times.astype(np.int64)

    def fit(self, piece: Piece) -> Fit:
        """Return how well it fits at its best: at its ends, or when it was nearest to something."""
        self._memory.deadline.check()
        record = piece.record
        observer = record if self._noun == ROBOT else None
        if self._is_from_robot and isinstance(record, Sighting):
            middle_ns = (record.start_ns + record.end_ns) // 2
            observer = self._memory.newest(record.agent, Span(middle_ns, middle_ns + 1), Episode)
        others = {anchor: self._around(anchor, record) for anchor in self._anchors}
        steps = min((record.end_ns - record.start_ns) // NS_PER_S + 1, _MOST_MOMENTS)
        stamps_ns = [
            record.start_ns + (record.end_ns - record.start_ns) * n // steps
            for n in range(steps + 1)
        ]
        path = path_at(record, stamps_ns)
        if path is None or (self._is_from_robot and observer is None):
            return Fit(0.0, ('position',))
        best = {0, steps}
        for other in (observer, *(p.record for each in others.values() for p in each)):
            if other and (theirs := path_at(other, stamps_ns)) is not None:
                best.add(int(np.linalg.norm((path - theirs)[:, :3], axis=1).argmin()))
        fits = []
        for at in best if np.ptp(path, axis=0).any() or observer or len(best) > 2 else [0]:
            self._memory.deadline.check()
            fits.append(self._fit_at(piece, observer or record, others, stamps_ns[at]))
            if fits[-1].holds and not fits[-1].marginal:
                break
        return fits[-1]

    def _around(self, anchor: Subject, record: Record) -> list[Piece]:
        pieces, times = self._anchors[anchor]
        then = np.flatnonzero((times[:, 0] <= record.end_ns) & (times[:, 1] > record.start_ns))
        tracks = {
            (each.agent, getattr(each, 'object_id', each.id), each.position): pieces[at]
            for at in then
            if comparable(each := pieces[at].record, record)
        }
        return list(tracks.values())

    def _fit_at(
        self, piece: Piece, observer: Record, others: dict[Subject, list[Piece]], stamp_ns: int
    ) -> Fit:
        around = Surroundings(map_at(observer, stamp_ns), self._memory.settings, Notices())

        def anchors(anchor: Subject) -> list[Body]:
            noun = getattr(anchor, 'noun', 'place')
            items = (object_at(each, stamp_ns, noun) for each in others.get(anchor, ()))
            return [around.robot] if anchor == EGO else [around.body(i) for i in items if i]

        item = object_at(piece, stamp_ns, self._noun)
        assert item is not None
        return Fitter(around, CameraCoverage(around), anchors).fit(around.body(item), self._tests)


def anchors_of(thing: Selector) -> list[Subject]:
    """Return the subjects that a selector's own relations refer to, other than the robot."""
    anchors: list[Subject] = []
    for relation in thing.relations:
        for value in vars(relation).values():
            if isinstance(relation, Excluding) and not (relation.other.rank or relation.other.id):
                anchors += anchors_of(relation.other)
            elif isinstance(value, Selector | Events) and value != EGO:
                anchors.append(value)
    return list(dict.fromkeys(anchors))


def _stays_put(piece: Piece) -> bool:
    """Whether it can be expected to be where it was, once it is out of view."""
    record = piece.record
    if not isinstance(record, Sighting):
        return bool(piece.quote)
    return record.motion != 'moving' and not wanders(record.label)
