"""The stored pictures of site objects, and of their spots before and after a change.

Only a keyframe of a look that the site map took as evidence is used, so nothing known was in the
way. Since an unchanged view is not stored again, it may have been taken at an earlier look.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ego3d_ros.core.arrays import Box, Vector, as_box
from ego3d_ros.core.geometry.boxes import areas, share_inside
from ego3d_ros.core.nouns import LOOK_ALIKES, is_a
from ego3d_ros.core.records import Episode, Keyframe, Region, Sighting, Space, Thumbnail
from ego3d_ros.core.site import Miss, Origin, SiteChange, SiteObject
from ego3d_ros.core.stamps import MAX_STAMP_NS, NS_PER_S
from ego3d_ros.memory.keyframes.marking import marked
from ego3d_ros.memory.keyframes.projection import in_picture
from ego3d_ros.memory.site.sightlines import Sightlines
from ego3d_ros.memory.store.reader import MemoryReader

_MOST_LOOKS = 4
_MOST_KEYFRAMES = 300
_ONE_LOOK_NS = 30 * NS_PER_S
_BELIEVED_WITHIN_NS = 3 * NS_PER_S
"""A thing is in the images a little before it is on the map."""
_USUAL_SIZE = (1.0, 1.0, 1.0)
_CAMERA_OFFSET_M = 2.5
_EDGE = 0.03
_LEAST_SIDE = 0.02
_BEST_SIDE = 0.4
_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


class _Look(NamedTuple):
    agent: str
    start_ns: int
    end_ns: int
    episode: str
    tracks: tuple[str, ...] = ()


class _Spot(NamedTuple):
    space: Space
    position: Vector
    size: Vector
    label: str


def object_picture(reader: MemoryReader, item: SiteObject) -> bytes:
    """Return the best JPEG of an object, or nothing."""
    passes = sorted(item.passes, key=lambda each: (each.near_m, -each.start_ns))
    looks = [_Look(p.agent, p.start_ns, p.end_ns, p.episode, p.tracks) for p in passes]
    empty_ns = max((each.end_ns for each in item.before), default=-1)
    return _occupied(reader, _spot_of(item), looks, empty_ns, item.last_seen_ns)


def change_pictures(reader: MemoryReader, change: SiteChange) -> tuple[bytes, bytes]:
    """Return a JPEG from before a change and one from after it. Either may be empty."""
    item, there = change.object, object_picture(reader, change.object)
    if change.kind == 'gone':
        misses = [each for each in item.after if each.end_ns > item.gone_ns - _ONE_LOOK_NS]
        return there, _vacant(reader, _spot_of(item), misses, item.last_seen_ns, MAX_STAMP_NS)
    if item.origin:
        return _at_origin(reader, item, item.origin), there
    misses = [each for each in item.before if each.start_ns < change.earliest_ns + _ONE_LOOK_NS]
    return _vacant(reader, _spot_of(item), misses[::-1], -1, item.first_seen_ns - 1), there


def _spot_of(item: SiteObject) -> _Spot:
    return _Spot(item.space, item.position, item.best.size or _USUAL_SIZE, item.label)


def _at_origin(reader: MemoryReader, item: SiteObject, origin: Origin) -> bytes:
    """The earlier stay is known only by where it was, and when it was last seen there."""
    spot, end_ns = _spot_of(item)._replace(position=origin.position), origin.last_seen_ns
    apart_m = math.dist(origin.position, item.position)
    seen = [
        (math.dist(each.position, origin.position), each)
        for each in reader.records(Sighting, start_ns=end_ns, end_ns=end_ns, limit=_MOST_KEYFRAMES)
        if each.position and each.space.matches(item.space) and _is_like(each.label, item.label)
    ]
    off_m, last = min(seen, key=lambda pair: pair[0], default=(math.inf, None))
    if last is None or off_m > apart_m / 2:
        return b''
    look = _Look(last.agent, last.start_ns, end_ns, last.episode, (last.object_id,))
    return _occupied(reader, spot, [look], -1, end_ns)


def _occupied(
    reader: MemoryReader, spot: _Spot, looks: Sequence[_Look], after_ns: int, until_ns: int
) -> bytes:
    """Return a picture in which the thing was found at the spot."""
    for look in looks[:_MOST_LOOKS]:
        shown = [
            (frame, region.box)
            for frame in _keyframes(reader, spot, look, after_ns, until_ns, _BELIEVED_WITHIN_NS)
            if (region := _region_at(frame, spot, look.tracks))
        ]
        if jpeg := _best(shown):
            return jpeg
    for look in looks[:_MOST_LOOKS]:
        end_ns = min(look.end_ns, until_ns)
        for each in reader.records(
            Thumbnail, agents=[look.agent], start_ns=look.start_ns, end_ns=end_ns, limit=30
        ):
            if not set(look.tracks).isdisjoint(each.object_ids):
                return each.jpeg
    return b''


def _vacant(
    reader: MemoryReader, spot: _Spot, misses: Sequence[Miss], after_ns: int, until_ns: int
) -> bytes:
    """Return a picture that has a clear view of the spot, and no such thing there."""
    for miss in misses[:_MOST_LOOKS]:
        look = _Look(miss.agent, miss.start_ns, miss.end_ns, miss.episode)
        shown = [
            (frame, box)
            for frame in _keyframes(reader, spot, look, after_ns, until_ns, 0)
            if (box := _box_of(frame, spot)) and not _is_hidden(frame, spot, box)
        ]
        if jpeg := _best(shown):
            return jpeg
    return b''


def _keyframes(
    reader: MemoryReader, spot: _Spot, look: _Look, after_ns: int, until_ns: int, early_ns: int
) -> list[Keyframe]:
    """Return those that were taken during a look, or whose views it found unchanged."""
    frames = reader.records(
        Keyframe,
        agents=[look.agent],
        start_ns=max(look.start_ns - early_ns, after_ns + 1),
        end_ns=min(look.end_ns, until_ns),
        limit=_MOST_KEYFRAMES,
    )
    for episode in reader.by_id([look.episode]):
        if isinstance(episode, Episode) and episode.path:
            # The rest of the episode may have been on the other side of a wall.
            sightlines, start_ns = Sightlines(episode), max(look.start_ns, episode.start_ns)
            stamps_ns = np.linspace(start_ns, min(look.end_ns, episode.end_ns), 30)
            route = [sightlines.position_at(int(each)) for each in stamps_ns]
            earlier = reader.by_id(episode.revisited[:_MOST_KEYFRAMES])
            frames += [
                each for each in earlier if isinstance(each, Keyframe) and _is_on(each, route)
            ]
    return [
        each
        for each in frames
        if each.jpeg and after_ns < each.start_ns <= until_ns and each.space.matches(spot.space)
    ]


def _is_on(frame: Keyframe, route: Iterable[tuple[float, float]]) -> bool:
    camera = frame.pose.position[:2]
    return any(math.dist(camera, each) < max(frame.reach_m, _CAMERA_OFFSET_M) for each in route)


def _box_of(frame: Keyframe, spot: _Spot) -> Box | None:
    """Return where a thing at the spot would be, if its centre is in the picture."""
    length, width, height = spot.size
    side = math.sqrt(length * width)  # Which way it faces is not known.
    points = np.add(spot.position, np.vstack([(0, 0, 0), _CORNERS * (side, side, height)]))
    seen = in_picture(frame, points)
    if not ((seen[0] > _EDGE) & (seen[0] < 1 - _EDGE)).all():
        return None
    box = np.concatenate([np.nanmin(seen, axis=0), np.nanmax(seen, axis=0)]).clip(0, 1)
    return as_box(box) if (box[2:] - box[:2]).max() >= _LEAST_SIDE else None


def _region_at(frame: Keyframe, spot: _Spot, tracks: Sequence[str]) -> Region | None:
    """Return the region of one of the tracks, or else that of a like thing at the spot."""
    range_m = math.dist(frame.pose.position, spot.position)
    offsets = [
        (math.dist(each.position[:2], spot.position[:2]), each)
        for each in frame.regions
        if each.position
    ]
    # A track that is known to have moved has other regions too, far from here.
    tracked = [pair for pair in offsets if pair[1].object_id in tracks]
    fitting = [pair for pair in tracked if pair[0] < max(spot.size) + 0.3 * range_m] or [
        (off_m, each)
        for off_m, each in offsets
        if off_m < min(spot.size[:2]) / 2 + 0.05 * range_m and _is_like(each.label, spot.label)
    ]
    return min(fitting, key=lambda pair: pair[0], default=(0.0, None))[1]


def _is_hidden(frame: Keyframe, spot: _Spot, box: Box) -> bool:
    """Whether a person or something nearer covers the spot, or such a thing is there after all."""
    camera = frame.pose.position
    clear_m = math.dist(camera, spot.position) - max(spot.size[:2]) / 2
    nearer = [
        each.box
        for each in frame.regions
        if each.score >= frame.threshold
        and each.position
        and math.dist(camera, each.position) < 0.8 * clear_m
    ]
    covered = share_inside(box, [*frame.people, *nearer]).max(initial=0) > 0.5
    found = _region_at(frame, spot, ())
    return bool(covered) or (found is not None and found.score >= frame.threshold)


def _is_like(label: str, other: str) -> bool:
    return is_a(label, other) or is_a(other, label) or label in LOOK_ALIKES.get(other, ())


def _best(shown: Sequence[tuple[Keyframe, Box]]) -> bytes:
    """Mark the box that is largest, up to a point, and least cut by the picture's edge."""

    def worth(pair: tuple[Keyframe, Box]) -> float:
        box = pair[1]
        is_cut = min(box[0], box[1], 1 - box[2], 1 - box[3]) < _EDGE / 3
        return min(math.sqrt(areas(box)[0]), _BEST_SIDE) / (3 if is_cut else 1)

    return marked(*max(shown, key=worth)) if shown else b''
