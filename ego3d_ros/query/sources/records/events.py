"""Finds when a clause was true: in sightings, visits and activities, and in plain text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ego3d_ros.core.colours import colour_match
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Scope, Span
from ego3d_ros.core.records import (
    Activity,
    Episode,
    Imported,
    Note,
    Record,
    Sighting,
    Summary,
    Visit,
)
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.intervals import joined
from ego3d_ros.memory.object_identity import same_objects
from ego3d_ros.memory.search.words import stem, words_of
from ego3d_ros.query.history.plans import Clause
from ego3d_ros.query.nouns import is_a, may_be_a, singular
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.records.mentions import Wanted, mentions, split_colours
from ego3d_ros.query.sources.records.retrieval import uncaptioned
from ego3d_ros.query.sources.rows import Occurrence, Piece, chained, overlaps

_MINUTE_NS = 60 * NS_PER_S
_HOUR_NS = 60 * _MINUTE_NS
_MOTIONS = {'moving': 'moving', 'walking': 'moving', 'parked': 'still', 'stationary': 'still'}
_PLAIN = (Imported, Note, Summary)
_BEEN_THERE = re.compile(r'(?i)\b(?:pass|enter|arriv|reach|visit|through|past|cross|left|leav)')
_ON_THE_WAY = re.compile(r'(?i)\b(?:towards?|head(?:ing|ed)|(?:going|driving|way|route) to)\b')


def find(inquiry: Inquiry, clause: Clause, span: Span = ALWAYS) -> list[Occurrence]:
    """Return the clause's occurrences within a span, in order of their start."""
    inquiry.deadline.check()
    agents = inquiry.agents_of(clause)
    span &= clause.span & inquiry.bounds
    if not agents or span.start_ns >= span.end_ns:
        return []
    # With a margin, so that something under way at the span's start is not taken to begin there.
    pieces = _pieces(inquiry, clause, agents, span.widened(_MINUTE_NS))
    named = bool(clause.agents) or clause.kind != 'text'
    pieces = [piece for piece in pieces if piece.agent in agents and not (piece.witness and named)]
    found = chained(pieces, by_place=clause.kind in ('visit', 'any'))
    if clause.ongoing:
        found = [each for each in found if _goes_on(inquiry, each)]
    if clause.edge:
        if clause.edge == 'end':
            found = [each for each in found if _has_ended(inquiry, each)]
        found = [each.at_edge(start=clause.edge == 'start') for each in found]
    found = [part for each in found if (part := each.clipped(span))]
    if clause.joint == 'together':
        found = overlaps(found, max(len(clause.agents), 2), same_place=clause.kind == 'visit')
    return found


def find_latest(inquiry: Inquiry, clause: Clause, span: Span = ALWAYS) -> Occurrence | None:
    """Return the occurrence that ends last, reading no further back than it takes."""
    end_ns = (span & clause.span & inquiry.bounds & inquiry.contents.span).end_ns
    for back_ns in (5 * _MINUTE_NS, _HOUR_NS, 24 * _HOUR_NS, ALWAYS.end_ns):
        if found := find(inquiry, clause, span & Span(end_ns - back_ns, ALWAYS.end_ns)):
            return max(reversed(found), key=lambda each: each.end_ns)
    return None


def labels_of(thing: str, labels: Iterable[str]) -> list[str]:
    """Return those of the labels that a thing could have been tracked under."""
    noun = _noun(thing)
    return [label for label in labels if not noun or is_a(label, noun) or may_be_a(label, noun)]


def _noun(thing: str) -> str:
    return singular(' '.join(word for word in split_colours(thing)[1] if word not in _MOTIONS))


def _pieces(inquiry: Inquiry, clause: Clause, agents: Sequence[str], span: Span) -> list[Piece]:
    everyone = len(agents) == len(inquiry.contents.agents)
    scope = inquiry.scope(span, () if everyone else agents, clause.place)
    if clause.kind == 'any':
        return _episodes(inquiry, scope)
    if clause.kind == 'text':
        wanted = Wanted.words(clause.words, 'done')
        return _written(inquiry, wanted, clause, span, (*_PLAIN, Episode, Activity))
    if clause.kind == 'visit':
        return _visits(inquiry, clause, scope)
    if clause.kind == 'see':
        return _sightings(inquiry, clause, scope)
    label = clause.activity or 'stopped'
    own = inquiry.recall.records(Activity, scope=scope, labels=[label])
    wanted = Wanted.words([{'speech': 'said'}.get(label, label)], 'own')
    if clause.kind == 'stop_for':
        own = [
            stop for stop in joined(own) if stop.object_id and _is_called(stop.value, clause.thing)
        ]
        wanted = replace(wanted, groups=wanted.groups + Wanted.thing(clause.thing or 'for').groups)
    return [*map(Piece.of, own), *_written(inquiry, wanted, clause, span, _PLAIN)]


def _is_called(description: str, thing: str) -> bool:
    colours, words = split_colours(description)
    fits = all(colour_match(word, ''.join(colours[:1])) for word in split_colours(thing)[0])
    return fits and bool(labels_of(thing, [' '.join(words)]))


def _episodes(inquiry: Inquiry, scope: Scope) -> list[Piece]:
    recall = inquiry.recall
    records = recall.records(Episode, Imported, Note, scope=scope)
    return [Piece.of(record) for record in records or recall.records(Summary, scope=scope)]


def _written(
    inquiry: Inquiry, wanted: Wanted, clause: Clause, span: Span, types: Sequence[type[Record]]
) -> list[Piece]:
    """Return what any agent's text says, where the record is of the clause's place or names it."""
    records = inquiry.recall.containing(wanted.groups, inquiry.scope(span), types)
    return _placed(inquiry, ((each, uncaptioned(each)) for each in records), wanted, clause.place)


def _placed(
    inquiry: Inquiry, texts: Iterable[tuple[Record, str]], wanted: Wanted, place: str
) -> list[Piece]:
    pieces = []
    for piece in mentions(texts, wanted, inquiry.contents.agents):
        if not piece.place or (place and piece.place != place):
            said = f' {" ".join(map(stem, words_of(piece.quote)))} '
            for name in [place] if place else inquiry.contents.places:
                if f' {" ".join(map(stem, words_of(name)))} ' in said:
                    piece = replace(piece, place=name)
        if not place or piece.place == place:
            pieces.append(piece)
    return pieces


def _visits(inquiry: Inquiry, clause: Clause, scope: Scope) -> list[Piece]:
    records = [] if clause.words else inquiry.recall.records(Visit, Imported, scope=scope)
    pieces = [Piece.of(record) for record in records if record.place]
    name = clause.place or ' '.join(clause.words)
    if not name:
        return pieces
    for piece in _written(
        inquiry, Wanted.words([name], 'done'), replace(clause, place=''), scope.span, _PLAIN
    ):
        elsewhere = piece.record.place and not isinstance(piece.record, Summary)
        if _BEEN_THERE.search(piece.quote) or not (elsewhere or _ON_THE_WAY.search(piece.quote)):
            is_route = not isinstance(piece.record, Summary) or piece.quote.startswith('At ')
            if is_route and not (isinstance(piece.record, Imported) and piece.record.place == name):
                pieces.append(replace(piece, place=name))
    return pieces


def _sightings(inquiry: Inquiry, clause: Clause, scope: Scope) -> list[Piece]:
    recall = inquiry.recall
    labels = labels_of(clause.thing, inquiry.contents.labels)
    seen = recall.records(Sighting, scope=scope, labels=labels) if labels else []
    seen = _of_colour(inquiry, seen, clause.thing, labels)
    for motion in (_MOTIONS[word] for word in clause.thing.split() if word in _MOTIONS):
        fitting = [each for each in seen if each.motion == motion]
        if seen and not fitting:
            inquiry.warn(NoticeCode.ASSUMED, 'This counts only the time for which it was in view.')
        seen = fitting
    noun = _noun(clause.thing)
    if seen and noun and not any(is_a(each.label, noun) for each in seen):
        text = f'The robots track "{seen[0].label}", and cannot tell whether one is a {noun}.'
        inquiry.warn(NoticeCode.WEAK_EVIDENCE, text)
    if not clause.thing:
        plain = recall.records(Imported, Note, scope=scope)
        return [*map(Piece.of, seen), *(replace(Piece.of(r), quote=r.text) for r in plain)]
    wanted = Wanted.thing(clause.thing)
    pieces = [*map(Piece.of, seen), *_written(inquiry, wanted, clause, scope.span, _PLAIN)]
    return _same_as(inquiry, clause.same_as, pieces) if clause.same_as else pieces


def _of_colour(
    inquiry: Inquiry, seen: list[Sighting], thing: str, labels: Sequence[str]
) -> list[Sighting]:
    """Keep those of the colour, or of one easily taken for it if nothing ever had that colour."""
    for word in split_colours(thing)[0]:
        exact = [each for each in seen if colour_match(word, each.colour) == 1]
        near = [each for each in seen if colour_match(word, each.colour) == 0.5]
        if near and not exact:
            ever = inquiry.recall.records(Sighting, scope=inquiry.scope(), labels=labels)
            if not any(colour_match(word, each.colour) == 1 for each in ever):
                exact = near
                text = f'Nothing measured as {word}; this is about a {near[-1].colour} one.'
                inquiry.warn(NoticeCode.COLOUR_DIFFERS, text)
        seen = exact
    return seen


def singled_out(inquiry: Inquiry, clause: Clause) -> Occurrence | None:
    """Return the one occurrence that a clause refers to: the latest, unless it says "first"."""
    found = find(inquiry, clause)
    if not found:
        return None
    chosen = found[0] if clause.pick == 'first' else max(found, key=lambda each: each.end_ns)
    if len(found) > 1 and not clause.pick:
        inquiry.warn(
            NoticeCode.SEVERAL_TIMES,
            f'"{clause.phrase}" fits {len(found)} occasions; this is about the latest, at '
            f'{inquiry.calendar.say(chosen.start_ns)}.',
        )
    # "The stop at 10:05" is all of that stop, and not only its part in that minute.
    around = (
        find(inquiry, replace(clause, span=ALWAYS), chosen.span.widened(_HOUR_NS))
        if clause.span != ALWAYS
        else []
    )
    whole = (each for each in around if each.agent == chosen.agent and each.clipped(chosen.span))
    return next(whole, chosen)


def object_of(inquiry: Inquiry, occurrence: Occurrence) -> list[Sighting]:
    """Return every agent's sightings of the object that was seen or stopped for, within an hour."""
    record = occurrence.latest.record
    object_id = getattr(record, 'object_id', '')
    scope = inquiry.scope(occurrence.span.widened(_MINUTE_NS), [record.agent])
    own = [
        each
        for each in (inquiry.recall.records(Sighting, scope=scope) if object_id else [])
        if (each.object_id, each.space.epoch) == (object_id, record.space.epoch)
    ]
    if not own:
        return []
    scope = inquiry.scope(occurrence.span.widened(_HOUR_NS))
    alike = inquiry.recall.records(Sighting, scope=scope, labels=[own[-1].label])
    return next((group for group in same_objects(alike) if own[-1] in group), own)


def _same_as(inquiry: Inquiry, referent: Clause, pieces: list[Piece]) -> list[Piece]:
    occurrence = singled_out(inquiry, referent)
    if occurrence is None:
        return []
    if not occurrence.latest.quote:
        ids = {each.id for each in object_of(inquiry, occurrence)}
        if not occurrence.latest.record.space.map_id:
            text = "Without a shared frame, one robot's sightings cannot be matched to another's."
            inquiry.warn(NoticeCode.NO_SHARED_FRAME, text)
        return [piece for piece in pieces if piece.record.id in ids]
    inquiry.warn(
        NoticeCode.WEAK_EVIDENCE, 'Text cannot show that two things were one: time and place agree.'
    )
    place = occurrence.latest.place
    return [
        piece
        for piece in pieces
        if occurrence.span.widened(_MINUTE_NS).touches(piece.record.start_ns, piece.record.end_ns)
        and (not place or piece.place in ('', place))
    ]


def placed_at(inquiry: Inquiry, piece: Piece, stamp_ns: int) -> Piece:
    """Return a piece with its place at a moment, since an episode has only its main place."""
    record = piece.record
    if not isinstance(record, Episode):
        return piece
    stamp_ns = max(min(stamp_ns, record.end_ns - 1), record.start_ns)
    visits = inquiry.recall.records(
        Visit, scope=Scope((record.agent,), Span(stamp_ns, stamp_ns + 1))
    )
    return replace(piece, place=visits[-1].place if visits else '')


def _goes_on(inquiry: Inquiry, occurrence: Occurrence) -> bool:
    reaches_now = occurrence.end_ns >= inquiry.calendar.now_ns
    return bool(reaches_now or occurrence.latest.quote or not _has_ended(inquiry, occurrence))


def _has_ended(inquiry: Inquiry, occurrence: Occurrence) -> bool:
    """Whether the agent's memory goes on afterwards, rather than just stopping there."""
    after = Scope((occurrence.agent,), Span(occurrence.end_ns, ALWAYS.end_ns))
    return bool(
        occurrence.latest.quote or inquiry.recall.records(Episode, Imported, scope=after, limit=1)
    )
