"""Questions about the present, and their true answers.

Both come from the annotations alone, so a question is asked whether or not the map got it right.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.core.text_map import named
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.demo.drive import in_sight
from ego3d_ros.pipeline.truth_matching import ScoredFrame

_COUNTING_RADII_M = (15, 20, 25)
_AHEAD_RAD = math.radians(45)
_FAST_M_S = 1.0
_ABSENT = 'How far is the elephant?'
_OPEN = 'Describe the scene in front of me.'


@dataclass(frozen=True)
class Case:
    """A question, and its true answer in words and as a number, as far as they are known."""

    question: str
    truth: str = ''
    value: float | None = None
    needs_vlm: bool = False


def name_of(thing: TrueObject) -> str:
    """Return a phrase such as `white car`."""
    return named(f'{thing.colour} {thing.label}'.strip())


def clock(stamp_ns: int, zone: tzinfo) -> str:
    """Return the time of day."""
    return datetime.fromtimestamp(to_seconds(stamp_ns), zone).strftime('%H:%M:%S')


def nameable(things: Iterable[TrueObject], among: Iterable[TrueObject]) -> list[TrueObject]:
    """Return those of `things` whose name nothing else shares, largest first."""
    uses = Counter(map(name_of, among))
    unique = (thing for thing in things if uses[name_of(thing)] == 1)
    return sorted(unique, key=lambda thing: -round(math.prod(thing.size), 3))


def present_cases(frame: ScoredFrame) -> list[Case]:
    """Return the questions for one moment. With no annotations, they have no truth."""
    if not frame.truth:
        return [*_unannotated(frame.map), Case(_ABSENT), Case(_OPEN, needs_vlm=True)]
    ego = frame.map.ego
    truth = sorted(frame.truth, key=lambda thing: _range_m(ego, thing))
    seen = sorted(in_sight(frame), key=lambda thing: _range_m(ego, thing))
    ahead = Counter(name_of(each) for each in seen if abs(_bearing_rad(ego, each)) < _AHEAD_RAD)
    listed = ', '.join(name if count == 1 else f'{name} x {count}' for name, count in ahead.items())
    return [
        *_about_named(ego, nameable(seen, truth)),
        *_about_kinds(ego, seen, truth),
        Case(_ABSENT, 'there is none'),
        Case(_OPEN, f'annotated ahead: {listed or "nothing"}', needs_vlm=True),
    ]


def _about_named(ego: Pose, things: Sequence[TrueObject]) -> Iterator[Case]:
    for thing in things[:1]:
        range_m = _range_m(ego, thing)
        yield Case(f'How far is the {name_of(thing)}?', f'{range_m:.1f} m', range_m)
    if len(things) > 1:
        first, second = things[0], min(things[1:], key=lambda thing: _range_m(ego, thing))
        gap_m = math.dist(first.pose.position, second.pose.position)
        question = f'How far is the {name_of(second)} from the {name_of(first)}?'
        yield Case(question, f'{gap_m:.1f} m', gap_m)
    speeds = ((math.hypot(*each.velocity), name_of(each)) for each in things if each.velocity)
    speed_m_s, name = max(speeds, default=(0.0, ''))
    if speed_m_s > _FAST_M_S:
        yield Case(f'How fast is the {name} moving?', f'{speed_m_s:.1f} m/s', speed_m_s)


def _about_kinds(
    ego: Pose, seen: Sequence[TrueObject], truth: Sequence[TrueObject]
) -> Iterator[Case]:
    """Ask about the commonest kinds in sight. The truth takes in hidden ones too."""
    labels = [label for label, _ in Counter(thing.label for thing in seen).most_common(3)]
    for label in labels[:1]:
        ranges_m = [_range_m(ego, thing) for thing in truth if thing.label == label]
        # The radius that the fewest stand right on.
        radius_m = max(_COUNTING_RADII_M, key=lambda r: min(abs(r - each) for each in ranges_m))
        inside = [each for each in truth if each.label == label and _range_m(ego, each) < radius_m]
        hidden = sum(each not in seen for each in inside)
        words = f'{len(inside)}' + (f', of which {hidden} mostly hidden' if hidden else '')
        yield Case(f'How many {_plural(label)} are within {radius_m} m?', words, len(inside))
    nearest = [next(thing for thing in truth if thing.label == label) for label in labels]
    for thing in nearest[:2]:
        range_m = _range_m(ego, thing)
        words = f'{range_m:.1f} m' + ('' if thing in seen else ', and it is mostly hidden')
        yield Case(f'How far is the nearest {thing.label}?', words, range_m)
    for thing in nearest[-1:]:
        bearing_rad = _bearing_rad(ego, thing)
        side = 'left' if bearing_rad > 0 else 'right'
        words = f'{abs(math.degrees(bearing_rad)):.0f} degrees to the {side}'
        yield Case(f'In which direction is the nearest {thing.label}?', words, bearing_rad)


def _unannotated(built: CognitiveMap) -> Iterator[Case]:
    yield Case('What is the nearest object?')
    for label, _ in Counter(thing.label for thing in built.objects).most_common(2):
        yield Case(f'How many {_plural(label)} are there?')
        yield Case(f'How far is the nearest {label}?')


def _plural(label: str) -> str:
    if label == 'person':
        return 'people'
    return label + ('es' if label.endswith(('s', 'x', 'ch', 'sh')) else 's')


def _range_m(ego: Pose, thing: TrueObject) -> float:
    return math.dist(ego.position, thing.pose.position)


def _bearing_rad(ego: Pose, thing: TrueObject) -> float:
    x, y, _ = ego.inverse.apply(thing.pose.position)
    return math.atan2(y, x)
