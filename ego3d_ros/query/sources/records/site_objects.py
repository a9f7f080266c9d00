"""The site map's objects, each as one sighting of its whole stay."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace

from ego3d_ros.core.gaussian import Gaussian
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import wanders
from ego3d_ros.core.recall import ALWAYS, Scope, Span
from ego3d_ros.core.records import Episode, Sighting, Space
from ego3d_ros.core.site import SiteObject
from ego3d_ros.memory.sentences import named
from ego3d_ros.memory.site.association import GATE, kind_cost
from ego3d_ros.memory.site.evidence import GRACE_NS, without
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.reads import MOST_RECORDS, read_at
from ego3d_ros.query.sources.rows import SiteSighting

_PARTIAL = (
    'The site map has only the latest patrol, since this memory is waiting to be upgraded: '
    'run `ego3d memory upgrade`.'
)
_CELL_M = 8.0
_USUAL_STDDEV_M = 0.5


def site_objects(memory: Memory, labels: Collection[str], since_ns: int = 0) -> list[SiteObject]:
    """Return those that had not gone by a time, by the evidence that the request allows."""
    site = memory.site
    lasting = [each for each in labels if not wanders(each)]
    items = site.objects(lasting, since_ns=since_ns, deadline=memory.deadline)
    if not site.is_whole:
        memory.notices.warn(NoticeCode.PARTLY_READ, _PARTIAL)
    if memory.allowed or memory.bounds.end_ns < ALWAYS.end_ns:
        return list(filter(None, (_as_allowed(memory, each) for each in memory.in_time(items))))
    return items


def _as_allowed(memory: Memory, item: SiteObject) -> SiteObject | None:
    end_ns, agents = memory.bounds.end_ns, memory.allowed
    rest = without(item, lambda who, at_ns, _: at_ns >= end_ns or who not in (agents or [who]))
    if rest is None or rest.last_seen_ns < end_ns:
        return rest and replace(rest, moved_to=rest.moved_to * bool(rest.found_gone))
    passes = tuple(each._replace(end_ns=min(each.end_ns, end_ns - 1)) for each in rest.passes)
    return replace(rest, passes=passes, moved_to='')


def place_of(memory: Memory, item: SiteObject) -> str:
    """Return the place that it stands in, also if that was named after it was seen."""
    return memory.places.at(item.position, item.space) or item.latest.place


def as_sighting(memory: Memory, item: SiteObject, like: Sighting | None = None) -> SiteSighting:
    """Return an object from its first pass to its last, or at the time of one sighting of it."""
    place = place_of(memory, item)
    return SiteSighting(
        item=item,
        id=item.key,
        agent=like.agent if like else item.latest.agent,
        start_ns=like.start_ns if like else item.first_seen_ns,
        end_ns=like.end_ns if like else item.last_seen_ns,
        text=named(f'{item.colour} {item.label}'.strip()) + f' at {place}' * bool(place),
        place=place,
        label=item.label,
        position=item.position,
        space=item.space,
        object_id=item.id,
        colour=item.colour,
        score=item.best.score,
        stddev_m=round(item.spot.stddev_m, 2),
        size=item.best.size,
        motion='still',
        range_m=item.best.near_m,
    )


def stood(memory: Memory, scope: Scope, labels: Collection[str], place: str) -> list[SiteSighting]:
    """Return the site objects that may have been in a place, at some time of a scope."""
    return _placed(memory, site_objects(memory, labels, scope.span.start_ns), scope, place)


def _placed(
    memory: Memory, items: list[SiteObject], scope: Scope, place: str
) -> list[SiteSighting]:
    if not memory.site.is_whole:
        first_ns = min((each.first_seen_ns for each in items), default=scope.span.end_ns)
        unread = Span(scope.span.start_ns, first_ns) & memory.contents.span
        memory.note_gap(unread, NoticeCode.PARTLY_READ)
    return [
        as_sighting(memory, item)
        for item in memory.in_time(items)
        if item.first_seen_ns < scope.span.end_ns
        and set(item.agents) & set(scope.agents or item.agents)
        and memory.is_in(place, item.position, item.space, item.latest.place)
    ]


def things_seen(
    memory: Memory, scope: Scope, labels: Collection[str], place: str, *, by_stay: bool
) -> list[Sighting]:
    """Return enough sightings to tell the distinct things of some labels in a scope.

    Site objects stand for the sightings of what stood still: if there are too many, or they were
    pruned, or `by_stay`. The last takes in what stood there while nobody was watching.
    """
    recall, span, wanted = memory.recall, scope.span, [*labels]
    if not by_stay and not recall.rolled_up_only('sighting', scope, wanted):
        indexed = replace(scope, places=(), agents=())
        if recall.count(Sighting, scope=indexed, labels=wanted, most=MOST_RECORDS) < MOST_RECORDS:
            return recall.records(Sighting, scope=scope, labels=wanted)
    items = site_objects(memory, labels, span.start_ns)
    stays = [
        e for e in _placed(memory, items, scope, place) if by_stay or e.end_ns >= span.start_ns
    ]
    standing = {each.label for each in items}
    if standing and memory.contents.has_rollups:
        runs = recall.runs('sighting', scope, [*standing], with_looks=True)
        standing -= {each.label for each in runs.present() if each.state == 'moving'}
    elif (
        standing
        and recall.count(Sighting, scope=scope, labels=[*standing], most=MOST_RECORDS)
        < MOST_RECORDS
    ):
        standing = set()
    others = [each for each in labels if each not in standing]
    rest = read_at(memory, Sighting, scope, 'records', others) if others else []
    lasting = {each.label for each in items}
    return [*stays, *(e for e in rest if e.motion == 'moving' or e.label not in lasting)]


def could_last(seen: Sighting) -> bool:
    """Whether the site map takes such a sighting in."""
    return seen.motion != 'moving' and not wanders(seen.label) and seen.space.matches(seen.space)


def is_current(memory: Memory, space: Space, agent: str) -> bool:
    """Whether positions in a space say where things are now: not those of a run that has ended."""
    world = memory.current
    if space.map_id:
        return not (world and world.map_id) or world.map_id == space.map_id
    if world and world.agent == agent:
        return world.epoch == space.epoch
    last = memory.newest(agent, ALWAYS, Episode)
    return last is not None and last.space.epoch == space.epoch


class SiteIndex:
    """Finds the site object that a sighting is of."""

    def __init__(self, items: Iterable[SiteObject]) -> None:
        self._by_track: dict[tuple[str, str], list[SiteObject]] = {}
        self._by_cell: dict[tuple[int, int], list[SiteObject]] = {}
        for item in items:
            for key in {(each.agent, track) for each in item.passes for track in each.tracks}:
                self._by_track.setdefault(key, []).append(item)
            cell = math.floor(item.spot.x / _CELL_M), math.floor(item.spot.y / _CELL_M)
            self._by_cell.setdefault(cell, []).append(item)

    def of(self, seen: Sighting) -> SiteObject | None:
        """Return the stay that a sighting is of, or that it set out from or ended in."""
        if isinstance(seen, SiteSighting):
            return seen.item
        return (self.at_spot(seen) if could_last(seen) else None) or self.of_track(seen)

    def of_track(self, seen: Sighting) -> SiteObject | None:
        """Return the stay that its track was part of just before, or just after."""
        gaps = [
            (max(view.start_ns - seen.end_ns, seen.start_ns - view.end_ns, 0), at, item)
            for at, item in enumerate(self._by_track.get((seen.agent, seen.object_id), ()))
            for view in item.passes
            if seen.object_id in view.tracks and item.space.matches(seen.space)
        ]
        return min(gaps, key=lambda gap: gap[:2])[2] if gaps else None

    def at_spot(self, seen: Sighting) -> SiteObject | None:
        """Return what stood where and when a sighting puts something like it."""
        if seen.position is None:
            return None
        x, y, _ = seen.position
        variance = (seen.stddev_m or _USUAL_STDDEV_M) ** 2
        spot = Gaussian(x, y, *(seen.covariance or (variance, 0.0, variance)))
        column, row, own = math.floor(x / _CELL_M), math.floor(y / _CELL_M), self.of_track(seen)
        costs = [
            (cost - GATE / 2 * (item is own), item)
            for right in (-1, 0, 1)
            for up in (-1, 0, 1)
            for item in self._by_cell.get((column + right, row + up), ())
            if item.first_seen_ns - GRACE_NS <= seen.end_ns
            and seen.start_ns < item.gone_ns
            and (cost := spot.squared_distance(item.spot) + kind_cost(seen.label, item.label))
            < GATE
            and item.space.matches(seen.space)
        ]
        return min(costs, key=lambda pair: pair[0])[1] if costs else None
