"""Seeded questions of Ego3D-Bench's ten categories, made from annotations alone.

Nothing here sees our map, nor uses the reasoner's geometry. As in the benchmark, distances run
from the front camera to box centres, and the front view is north. A question is not asked if it
has no clear answer in the true scene: see the margins below.
"""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Box, Floats
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.core.geometry.boxes import project_cuboid
from ego3d_ros.core.pose import Pose
from ego3d_ros.datasets.ground_truth import TrueObject
from ego3d_ros.query.directions import way_named

_NEXT_IS_FARTHER_M = 2.0
_NEXT_IS_ASIDE_RAD = math.radians(5)
_LEAST_DIFFERENCE_M = 1.0
_LEAST_CHANGE_M = 0.5
_FROM_DIAGONAL_RAD = math.radians(5)
_TRIES = 20
_YES_NO = ('yes', 'no')
_STEPS = {'north': (5, 0), 'south': (-5, 0), 'west': (0, 2), 'east': (0, -2)}
_SPEED_MPS = 2.0
_DURATIONS = {'Under 5 s': 5, '5 to 10 s': 10, '10 to 20 s': 20, 'Over 20 s': math.inf}

Sight = Callable[[CameraFrame, TrueObject], tuple[Box, float] | None]
"""Gives an annotation's box within an image, and the share of its whole box that this is."""


def cuboid_in(frame: CameraFrame, actual: TrueObject) -> tuple[Box, float] | None:
    """Be the `Sight` of annotations that have a size and a heading."""
    return project_cuboid(frame, actual.pose, actual.size)


@dataclass(frozen=True, eq=False)
class _Subject:
    """An annotation or the ego car; x is north of the front camera and y is west."""

    id: str
    phrase: str
    position: Floats


_EGO = _Subject('', 'the ego car', np.zeros(3))


@dataclass(frozen=True, kw_only=True)
class Generated:
    """A question and its true answer: an index into `options`, or metres if there are none."""

    category: str
    text: str
    options: tuple[str, ...]
    answer: float
    reference_frame: str
    about: tuple[str, ...]


_Draft = tuple[str, tuple[str, ...], float] | None
_Form = Callable[[random.Random, _Subject, _Subject, _Subject], _Draft]


def generate_questions(
    frame_set: FrameSet,
    truth: tuple[TrueObject, ...],
    targets: frozenset[str],
    seed: int,
    each: int = 2,
    sight: Sight = cuboid_in,
) -> Iterator[Generated]:
    """Yield up to `each` questions of every category, about the annotations in `targets`."""
    front = next((frame for frame in frame_set.frames if way_named(frame.camera) == 'front'), None)
    if front is None:
        return
    rng = random.Random(f'{seed} {frame_set.stamp_ns}')
    subjects = _subjects(frame_set, front, truth, targets, rng, sight)
    for category, (form, from_ego, needed) in _CATEGORIES.items():
        made: dict[tuple[str, ...], Generated] = {}
        for _ in range(_TRIES if len(subjects) >= needed else 0):
            chosen = rng.sample(subjects, needed)
            first, second, third = ([_EGO] * from_ego + chosen + [_EGO, _EGO])[:3]
            if len(made) < each and (draft := form(rng, first, second, third)):
                said = ' '.join((draft[0], *draft[1]))
                about = tuple(subject.id for subject in chosen if subject.phrase in said)
                made[about] = Generated(
                    category=category,
                    text=draft[0],
                    options=draft[1],
                    answer=draft[2],
                    reference_frame=front.camera,
                    about=about,
                )
        yield from made.values()


def _subjects(
    frame_set: FrameSet,
    front: CameraFrame,
    truth: tuple[TrueObject, ...],
    targets: frozenset[str],
    rng: random.Random,
    sight: Sight,
) -> list[_Subject]:
    """Return the targets that a phrase singles out among all annotations, even hidden ones."""
    phrases: dict[str, list[str]] = {}
    north_from_fixed = _level(front).inverse
    places = {each.id: north_from_fixed.apply(each.pose.position) for each in truth}
    for frame in frame_set.frames:
        view = way_named(frame.camera)
        shares = {each: seen[1] for each in truth if view and (seen := sight(frame, each))}
        turn = _level(frame).yaw_rad + north_from_fixed.yaw_rad
        for actual, share in shares.items():
            if actual.id in targets and share >= 0.5:
                rivals = [places[o.id] for o in shares if o.label == actual.label and o != actual]
                phrases.setdefault(actual.id, []).extend(
                    f'the {word}{actual.label} in the {view} view'
                    for word in _distinctions(places[actual.id], rivals, turn)
                )
    return [_Subject(id, rng.choice(some), places[id]) for id, some in phrases.items() if some]


def _level(frame: CameraFrame) -> Pose:
    x, y, _ = frame.fixed_from_camera.rotation[:, 2]
    return Pose.from_yaw(math.atan2(y, x), frame.fixed_from_camera.position)


def _distinctions(place: Floats, rivals: list[Floats], view_rad: float) -> Iterator[str]:
    def aside(point: Floats) -> float:
        return math.remainder(math.atan2(point[1], point[0]) - view_rad, math.tau)

    if not rivals:
        yield ''
        return
    if min(map(np.linalg.norm, rivals)) >= np.linalg.norm(place) + _NEXT_IS_FARTHER_M:
        yield 'nearest '
    if max(map(aside, rivals)) <= aside(place) - _NEXT_IS_ASIDE_RAD:
        yield 'leftmost '
    if min(map(aside, rivals)) >= aside(place) + _NEXT_IS_ASIDE_RAD:
        yield 'rightmost '


def _metres(first: _Subject, second: _Subject) -> float:
    return float(np.linalg.norm(first.position - second.position))


def _distance(rng: random.Random, origin: _Subject, target: _Subject, _: _Subject) -> _Draft:
    wordings = ('What is the distance between {} and {}?', 'How many metres is {} from {}?')
    return rng.choice(wordings).format(target.phrase, origin.phrase), (), _metres(origin, target)


def _distance_choice(rng: random.Random, origin: _Subject, target: _Subject, _: _Subject) -> _Draft:
    """The options lie 8 to 12 m apart, as the benchmark's do."""
    right = round(_metres(origin, target))
    values = [right]
    while len(values) < 4:
        step = rng.randint(8, 12)
        lower = min(values) - step
        values.append(lower if lower > 0 and rng.random() < 0.5 else max(values) + step)
    rng.shuffle(values)
    text = f'How far is {target.phrase} from {origin.phrase}?'
    return text, tuple(f'{value} m' for value in values), values.index(right)


def _nearer(rng: random.Random, origin: _Subject, first: _Subject, second: _Subject) -> _Draft:
    difference_m = _metres(origin, first) - _metres(origin, second)
    text = f'Is {first.phrase} nearer to {origin.phrase} than {second.phrase}?'
    return (text, _YES_NO, difference_m > 0) if abs(difference_m) >= _LEAST_DIFFERENCE_M else None


def _which(rng: random.Random, origin: _Subject, other: _Subject, ego: _Subject) -> _Draft:
    first, second = rng.sample([other, ego], 2)
    difference_m = _metres(origin, first) - _metres(origin, second)
    if abs(difference_m) < _LEAST_DIFFERENCE_M:
        return None
    return f'Which is nearest to {origin.phrase}?', (first.phrase, second.phrase), difference_m > 0


def _motion(rng: random.Random, mover: _Subject, target: _Subject, _: _Subject) -> _Draft:
    way, (north_m, west_m) = rng.choice(list(_STEPS.items()))
    after_m = np.linalg.norm(mover.position + np.array([north_m, west_m, 0]) - target.position)
    change_m = float(after_m) - _metres(mover, target)
    text = (
        f'The front view is north. Suppose {mover.phrase} moves {abs(north_m + west_m)} m {way}. '
        f'Will it be closer to {target.phrase}?'
    )
    return (text, _YES_NO, change_m > 0) if abs(change_m) >= _LEAST_CHANGE_M else None


def _localisation(rng: random.Random, origin: _Subject, other: _Subject, ego: _Subject) -> _Draft:
    target = rng.choice([other, ego])
    north_m, west_m, _ = target.position - origin.position
    angle = math.atan2(west_m, north_m)
    if abs(math.remainder(angle, math.pi / 2)) > math.pi / 4 - _FROM_DIAGONAL_RAD:
        return None
    text = (
        f'The front view is north. Standing at {origin.phrase} and facing north, '
        f'where is {target.phrase}?'
    )
    return text, ('front', 'left', 'back', 'right'), round(angle / (math.pi / 2)) % 4


def _travel(rng: random.Random, target: _Subject, other: _Subject, ego: _Subject) -> _Draft:
    origin = rng.choice([other, ego])
    seconds = _metres(origin, target) / _SPEED_MPS
    if min(abs(seconds - end) for end in _DURATIONS.values()) * _SPEED_MPS < _LEAST_CHANGE_M:
        return None
    text = f'At 2 m/s, how long does it take to go from {origin.phrase} to {target.phrase}?'
    return text, tuple(_DURATIONS), sum(seconds > end for end in _DURATIONS.values())


# The form, whether its first subject is the ego car, and how many annotations it is drawn from.
_CATEGORIES: dict[str, tuple[_Form, bool, int]] = {
    'Ego_Centric_Absolute_Distance': (_distance, True, 1),
    'Ego_Centric_Absolute_Distance_MultiChoice': (_distance_choice, True, 1),
    'Ego_Centric_Relative_Distance': (_nearer, True, 2),
    'Ego_Centric_Motion_Reasoning': (_motion, True, 1),
    'Object_Centric_Absolute_Distance': (_distance, False, 2),
    'Object_Centric_Absolute_Distance_MultiChoice': (_distance_choice, False, 2),
    'Object_Centric_Relative_Distance': (_which, False, 2),
    'Object_Centric_Motion_Reasoning': (_motion, False, 2),
    'Localization': (_localisation, False, 2),
    'Travel_Time': (_travel, False, 2),
}
