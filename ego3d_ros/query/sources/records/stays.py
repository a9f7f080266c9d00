"""When objects came and went. Out of view is not gone: the site map says what was missed."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import wanders
from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Record, Sighting
from ego3d_ros.core.site import Miss, SiteObject
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.object_identity import same_objects
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.site_objects import SiteIndex, could_last, site_objects
from ego3d_ros.query.sources.records.stretches import chained, row_of
from ego3d_ros.query.sources.rows import Piece, Row, SiteSighting, ViewSighting
from ego3d_ros.query.subjects import Events, Subject

_SAME_SPOT_M = 1.5
_AWAY_NS = 3600 * NS_PER_S
"""What turns up elsewhere sooner than this after it went has only moved."""


@dataclass(eq=False)
class Stay:
    """All that was seen of one object while it stood at one spot, or else while it was tracked."""

    pieces: list[Sighting]
    item: SiteObject | None = None

    @property
    def first(self) -> Sighting:
        """Its earliest sighting."""
        return self.pieces[0]

    @property
    def last(self) -> Sighting:
        """The sighting that ends last."""
        return max(reversed(self.pieces), key=lambda each: each.end_ns)

    @property
    def gone(self) -> Miss | None:
        """The look that found it gone."""
        return self.item.found_gone if self.item else None

    @property
    def row(self) -> Row:
        """From the first sighting to the last."""
        return row_of([*map(Piece.of, self.pieces)])

    def could_become(self, later: 'Stay') -> bool:
        """Whether the two look alike and were never seen at once."""
        one, other = self.last, later.first
        is_alike = (one.label, one.colour) == (other.label, other.colour)
        return self is not later and is_alike and one.end_ns <= other.start_ns


def stays_of(memory: Memory, pieces: Iterable[Piece]) -> list[Stay]:
    """Group sightings by site object, and the rest by track, in order of their start."""
    seen = {p.record.id: p.record for p in pieces if isinstance(p.record, Sighting)}.values()
    labels = {e.label for e in seen if not (isinstance(e, SiteSighting) or wanders(e.label))}
    since_ns = min((each.start_ns for each in seen), default=0)
    index = SiteIndex(site_objects(memory, labels, since_ns) if labels else ())
    stays: dict[str, Stay] = {}
    rest: list[Sighting] = []
    for each in memory.in_time(sorted(seen, key=lambda each: each.start_ns)):
        if isinstance(each, ViewSighting):
            stays.setdefault(each.object_id, Stay([])).pieces.append(each)
        elif item := index.of(each):
            stays.setdefault(item.key, Stay([], item)).pieces.append(each)
        else:
            rest.append(each)
    # Beside things that the site map believes in, those that it doubts are ghosts.
    believed = (
        {stay.last.label for stay in stays.values()} if stays and memory.site.is_whole else ()
    )
    others = [
        Stay(group)
        for group in same_objects(rest, memory.deadline)
        if not all(could_last(each) and each.label in believed for each in group)
    ]
    return sorted([*stays.values(), *others], key=lambda stay: stay.first.start_ns)


def departure(calendar: Calendar, item: SiteObject) -> str:
    """Return the sentence on when a thing went, which is known only between two looks."""
    assert item.found_gone is not None
    return (
        f'It was there at {calendar.say(item.last_seen_ns)}, and gone when '
        f'{item.found_gone.agent} looked there at {calendar.say(item.gone_ns)}.'
    )


def journeys(stays: list[Stay], *, is_one: bool) -> list[list[Stay]]:
    """Chain the stays of what went from spot to spot without leaving the site.

    If the question speaks of one such thing, it need not have been missed at the earlier spot.
    """
    chains: list[list[Stay]] = []
    for stay in stays:
        chain = next((c for c in reversed(chains) if _leads_to(c[-1], stay, is_one)), None)
        if chain:
            chain.append(stay)
        else:
            chains.append([stay])
    return chains


def _leads_to(before: Stay, stay: Stay, is_one: bool) -> bool:
    if before.item and before.item.moved_to:
        return stay.item is not None and stay.item.key == before.item.moved_to
    if not before.could_become(stay):
        return False
    if not before.gone:
        return is_one
    spots = before.last.position, stay.first.position
    is_same_spot = spots[0] and spots[1] and math.dist(spots[0], spots[1]) <= _SAME_SPOT_M
    return not is_same_spot and stay.first.start_ns <= before.gone.start_ns + _AWAY_NS


def object_events(memory: Memory, events: Events, pieces: list[Piece]) -> list[Row]:
    """Return when the objects of some sightings were there, arrived, left, came back or moved."""
    assert events.object is not None
    is_one = not events.object.is_any
    stays = stays_of(memory, pieces)
    chains = [[stay] for stay in stays] if events.place else journeys(stays, is_one=is_one)
    if events.event == 'displacement':
        moving = [p for p in pieces if getattr(p.record, 'motion', '') == 'moving']
        arrivals = [b for chain in chains for a, b in pairwise(chain) if a.gone]
        if not all(each.item and each.item.origin for each in arrivals):
            text = 'What went from one spot and turned up at another is taken to be one thing.'
            memory.notices.warn(NoticeCode.ASSUMED, text)
        rows = [*chained(moving), *(stay.row.at_edge(start=True) for stay in arrivals)]
        return sorted(rows, key=lambda row: row.start_ns)
    if events.edge == 'again':
        return [stay.row.at_edge(start=True) for stay in _returns(chains)]
    if events.edge == 'end':
        chains = chains[-1:] if is_one and events.time is None else chains
        ends = [chain[-1].row for chain in chains if chain[-1].gone]
        return sorted((row.at_edge(start=False) for row in ends), key=lambda row: row.start_ns)
    rows = [row_of([Piece.of(each) for stay in chain for each in stay.pieces]) for chain in chains]
    return [row.at_edge(start=True) for row in rows] if events.edge else rows


def _returns(chains: list[list[Stay]]) -> Iterator[Stay]:
    """Yield the stays at a place, or on the site, that the same sort of thing had left."""
    stays = sorted((s for chain in chains for s in chain), key=lambda stay: stay.first.start_ns)
    openers = {chain[0] for chain in chains}
    for at, stay in enumerate(stays):
        if any(
            before.could_become(stay)
            and (
                stay in openers or before.last.place == stay.last.place != stays[at - 1].last.place
            )
            and before.gone
            and before.gone.start_ns < stay.first.start_ns
            for before in reversed(stays[:at])
        ):
            yield stay


def between_looks(stay: Record, events: Subject) -> Span | None:
    """Return the two looks between which a site object came or went, if that is the event."""
    if not (isinstance(stay, SiteSighting) and isinstance(events, Events)):
        return None
    item = stay.item
    if events.edge == 'end':
        return Span(item.last_seen_ns, item.gone_ns)
    if not (events.edge or events.event == 'displacement'):
        return None
    if item.origin:
        return Span(item.origin.last_seen_ns, item.first_seen_ns)
    return Span(item.found_empty.end_ns, item.first_seen_ns) if item.found_empty else None
