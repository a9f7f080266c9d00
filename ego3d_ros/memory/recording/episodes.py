"""Turns the moments of one episode into its records."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any, TypeVar

import numpy as np

from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.records import (
    Activity,
    Coverage,
    Episode,
    Record,
    Sighting,
    Visit,
    Waypoint,
    detail_id,
    record_id,
)
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.core.text_map import describe
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.recording.map_digest import MapDigest, Seen
from ego3d_ros.memory.sentences import counted, named, things
from ego3d_ros.memory.store.codec import MAX_TEXT_CHARS

_T = TypeVar('_T')

_MOVING_M_S = 0.05
_TURNING_RAD_S = 0.05
_SPEED_OVER_NS = 9 * NS_PER_S // 10
_LOST_NS = 5 * NS_PER_S
_EGO_TOLERANCE_M = 0.1
_OBJECT_TOLERANCE_M = 0.5
_METRES_A_RADIAN = 2.0
_PHRASES = 8


def episode_records(
    agent: str,
    moments: Sequence[MapDigest],
    places: Places,
    following: MapDigest | None = None,
    token: str = '',
) -> tuple[Episode, list[Record]]:
    """Return an episode and its details. It ends at the `following` moment, leaving no gap.

    `token` tells it from others that have the same stamps.
    """
    own = len(moments)
    moments = [*moments, following] if following else moments
    first, last = moments[0], moments[-1]
    key = record_id('episode', agent, first.stamp_ns, first.space, first.position, token)

    def detail(name: str, start: MapDigest, end: MapDigest) -> dict[str, Any]:
        return {
            'id': detail_id(key, name, start.stamp_ns),
            'agent': agent,
            'start_ns': start.stamp_ns,
            'end_ns': end.stamp_ns,
            'place': start.place,
            'position': start.position,
            'space': start.space,
            'episode': key,
        }

    stays = list(_runs(moments, [moment.place for moment in moments[:own]]))
    visits = [
        Visit(**detail('visit', run[0], run[-1]), text=f'At {place}.', within=places.within(place))
        for place, run in stays
        if place
    ]
    activities = [
        Activity(**detail('motion', run[0], run[-1]), **_motion(moving, run))
        for moving, run in _motion_runs(moments)
    ]
    sightings = [
        Sighting(**detail(f'object {object_id}', run[0][0], run[-1][0]) | _sighting(run, places))
        for object_id, run in _object_runs(moments, own, places)
    ]
    main_place, main_run = max(stays, key=lambda stay: (bool(stay[0]), len(stay[1])))
    episode = Episode(
        id=key,
        agent=agent,
        start_ns=first.stamp_ns,
        end_ns=last.stamp_ns,
        text=_text(visits, activities, sightings),
        place=main_place,
        position=main_run[(len(main_run) - 1) // 2].position,
        space=first.space,
        path=_simplified(
            [(to_seconds(m.stamp_ns - first.stamp_ns), *m.position, m.yaw_rad) for m in moments],
            _EGO_TOLERANCE_M,
        ),
        coverage=tuple(_coverage(moments, own)),
        range_m=round(max((seen.range_m for m in moments for seen in m.seen), default=0.0), 1),
        vocabulary=tuple(dict.fromkeys(label for m in moments for label in m.vocabulary)),
        battery=last.battery,
        down=last.down,
    )
    return episode, [*visits, *activities, *sightings]


def _runs(
    moments: Sequence[MapDigest], states: Sequence[_T]
) -> Iterator[tuple[_T, Sequence[MapDigest]]]:
    """Yield each stretch in one state, up to and including the moment at which it changed."""
    start = 0
    for state, group in groupby(states):
        end = start + len(list(group))
        yield state, moments[start : end + 1]
        start = end


def _motion_runs(moments: Sequence[MapDigest]) -> Iterator[tuple[bool, Sequence[MapDigest]]]:
    # Over a tenth of a second, a centimetre of jitter would look like driving.
    steps = [moments[0]]
    for moment in moments[1:]:
        settled = moments[-1].stamp_ns - moment.stamp_ns >= _SPEED_OVER_NS
        if moment is moments[-1] or (
            settled and moment.stamp_ns - steps[-1].stamp_ns >= _SPEED_OVER_NS
        ):
            steps.append(moment)
    states = []
    for before, after in pairwise(steps):
        if before.odometry is None or after.odometry is None:
            return
        took_s = to_seconds(after.stamp_ns - before.stamp_ns)
        turned_rad = math.remainder(after.odometry.yaw_rad - before.odometry.yaw_rad, math.tau)
        went_m = math.dist(before.odometry.position, after.odometry.position)
        states.append(went_m > _MOVING_M_S * took_s or abs(turned_rad) > _TURNING_RAD_S * took_s)
    yield from _runs(steps, states)


def _motion(moving: bool, run: Sequence[MapDigest]) -> dict[str, Any]:
    if moving:
        points = [moment.odometry.position for moment in run if moment.odometry]
        went_m = sum(math.dist(*step) for step in pairwise(points))
        return {'label': 'moving', 'text': f'Moved {went_m:.0f} m.' if went_m >= 1 else 'Moved.'}
    ahead = next((moment.ahead for moment in run if moment.ahead), None)
    if ahead is None:
        return {'label': 'stopped', 'text': 'Stopped.'}
    return {
        'label': 'stopped',
        'text': f'Stopped with {counted(1, describe(ahead))} in front.',
        'value': describe(ahead),
        'object_id': ahead.id,
    }


def _coverage(moments: Sequence[MapDigest], own: int) -> Iterator[Coverage]:
    for name in dict.fromkeys(name for moment in moments[:own] for name in moment.cameras):
        # Rounded, so that a camera on a mast that turns is split and one that shakes is not.
        states = [
            round(m.cameras[name][0] * 4) if name in m.cameras else None for m in moments[:own]
        ]
        for state, run in _runs(moments, states):
            if state is not None:
                yaw_rad, fov_rad = run[0].cameras[name]
                yield Coverage(name, run[0].stamp_ns, run[-1].stamp_ns, yaw_rad, round(fov_rad, 4))


_Run = list[tuple[MapDigest, Seen]]


def _object_runs(
    moments: Sequence[MapDigest], own: int, places: Places
) -> Iterator[tuple[str, _Run]]:
    """Yield each stretch in which an object stayed in view and, if it moved, in one place."""
    runs: dict[str, list[_Run]] = defaultdict(list)
    states: dict[str, tuple[int, str]] = {}
    looks = list(
        accumulate((a.observed_ns != b.observed_ns for a, b in pairwise(moments)), initial=0)
    )
    for index, moment in enumerate(moments):
        for seen in moment.seen:
            key = seen.object.id
            before, place = states.get(key, (-1, ''))
            missed = (
                looks[index] > looks[before] + 1
                and moment.stamp_ns - moments[before].stamp_ns > _LOST_NS
            )
            fresh = before < 0 or missed
            if fresh or seen.object.motion != 'still':
                was, place = place, places.at(seen.position, moment.space)
                fresh = fresh or place != was
            states[key] = index, place
            if not fresh:
                runs[key][-1].append((moment, seen))
            elif index < own:
                runs[key].append([(moment, seen)])
    for key, found in runs.items():
        yield from ((key, run) for run in found)


def _sighting(run: _Run, places: Places) -> dict[str, Any]:
    (start, _), (end, last) = run[0], run[-1]
    thing = last.object
    place = places.at(last.position, end.space)
    moved = any(seen.object.motion == 'moving' for _, seen in run)
    strayed = thing.motion == 'unknown' and math.dist(run[0][1].position, last.position) > 1
    track = [(to_seconds(m.stamp_ns - start.stamp_ns), *seen.position, 0.0) for m, seen in run]
    return {
        'text': named(describe(thing)) + (f' at {place}' if place else ''),
        'place': place,
        'label': thing.label,
        'position': last.position,
        'object_id': thing.id,
        'colour': thing.colour,
        'score': round(float(max(seen.object.score for _, seen in run)), 3),
        'stddev_m': _stddev_m(thing),
        'size': thing.size and tuple(round(side_m, 2) for side_m in thing.size),
        'motion': 'moving' if moved else thing.motion,
        'path': _simplified(track, _OBJECT_TOLERANCE_M) if moved or strayed else (),
        'range_m': round(min(seen.range_m for _, seen in run), 2),
    }


def _stddev_m(thing: MapObject) -> float | None:
    if thing.covariance is None:
        return None
    xx, xy, _, _, yy = thing.covariance[:5]
    return round(math.sqrt(max(0.0, (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy))), 2)


def _simplified(track: Sequence[Waypoint], tolerance_m: float) -> tuple[Waypoint, ...]:
    """Keep the waypoints without which interpolating in time would be off by the tolerance."""
    points = np.array(track)
    points[:, 4] = np.unwrap(points[:, 4])
    scaled = points[:, 1:] * (1, 1, 1, _METRES_A_RADIAN)
    kept = {0, len(points) - 1}
    spans = [(0, len(points) - 1)]
    while spans:
        first, last = spans.pop()
        if last - first < 2:
            continue
        times_s = points[first : last + 1, :1] - points[first, 0]
        line = scaled[first] + times_s / times_s[-1] * (scaled[last] - scaled[first])
        errors_m = np.linalg.norm(scaled[first : last + 1] - line, axis=1)
        if errors_m.max() > tolerance_m:
            kept.add(worst := first + int(errors_m.argmax()))
            spans += [(first, worst), (worst, last)]
    return tuple(map(tuple, points[sorted(kept)].round(3).tolist()))


def _text(
    visits: Sequence[Visit], activities: Sequence[Activity], sightings: Sequence[Sighting]
) -> str:
    lines = [f'At {", then ".join(visit.place for visit in visits[:_PHRASES])}.'] if visits else []
    lines += [activity.text for activity in activities[:_PHRASES]]
    groups = defaultdict(list)
    for sighting in sightings:
        groups[sighting.place, sighting.motion == 'moving'].append(sighting)
    for (place, moving), group in groups.items():
        lines.append(f'Saw {things(group)}{" moving" * moving}{f" at {place}" * bool(place)}.')
    return ' '.join(lines)[: MAX_TEXT_CHARS // 2] or 'Saw nothing.'
