"""Named places: polygons on the ground, drawn in a YAML file or kept as records."""

import json
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.place_names import name_key
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import MAX_NAME_CHARS, Place, PlaceEntry, Space
from ego3d_ros.core.yaml_file import read_yaml_mapping
from ego3d_ros.memory.boundary import Boundary, Corners
from ego3d_ros.memory.sentences import canonical
from ego3d_ros.memory.store.codec import MAX_DETAIL_CHARS, text_field

_log = logging.getLogger(__name__)

_CORNERS = TypeAdapter(list[tuple[FiniteFloat, FiniteFloat]])
_KEYS = ('frame', 'map_id', 'places')
_SLACK_M = 1.0
_SLACK_OF_WIDTH = 0.4
_POINTS_AN_EDGE = 32
_SAME_AREA = 1.01


def holds_in(place: Place, space: Space) -> bool:
    """Whether a place's outline may be compared with a position in a space."""
    own = place.space
    if own.map_id or own.epoch:
        return own.matches(space)
    return own.frame_id == space.frame_id  # A file that names no site holds on any.


def goal_of(place: Place) -> Pose:
    """Return where to stand to be at a place: where it was named, or else well inside it."""
    position = place.position or (*Boundary(place.outline).inner_point(), 0.0)
    return Pose.from_yaw(place.yaw_rad or 0.0, position)


class _Layout:
    """Places with their outlines, the smallest first."""

    def __init__(self, records: Iterable[Place]) -> None:
        shaped = [(record, Boundary(record.outline)) for record in records]
        self.shaped = sorted(shaped, key=lambda each: (each[1].area_m2, each[0].place))
        self.records = tuple(record for record, _ in self.shaped)
        self._by_space: dict[Space, list[tuple[Place, Boundary]]] = {}

    def in_space(self, space: Space) -> list[tuple[Place, Boundary]]:
        if space not in self._by_space:
            here = [each for each in self.shaped if holds_in(each[0], space)]
            named = {name_key(record.place) for record, _ in here if not record.from_file}
            self._by_space[space] = [
                (record, outline)
                for record, outline in here
                if not (record.from_file and name_key(record.place) in named)
            ]
        return self._by_space[space]

    @cached_property
    def within(self) -> dict[str, tuple[str, ...]]:
        """What holds each place. Of a name that several spaces have, the latest counts."""
        found: dict[str, tuple[str, ...]] = {}
        latest = {r.place: r.space for r in sorted(self.records, key=lambda r: r.start_ns)}
        for space in set(latest.values()):
            nested = _nesting({r.place: np.array(r.outline) for r, _ in self.in_space(space)})
            found.update((name, nested[name]) for name in nested if latest[name] == space)
        return found

    @cached_property
    def entries(self) -> tuple[PlaceEntry, ...] | None:
        return _entries(self.within)


class Places:
    """Says which place a point is in. Where places overlap, the smallest wins.

    Attributes:
        lapsed: Places that held for one run of a robot with no shared frame, which has ended.
    """

    def __init__(
        self, polygons: Mapping[str, Corners], frame: str = 'map', map_id: str = ''
    ) -> None:
        """Take each place's corners in `frame`. With a `map_id`, they hold on that site only."""
        space = Space(frame.lstrip('/'), '', map_id)
        self.lapsed: tuple[Place, ...] = ()
        self._layout = _Layout(_drawn(name, corners, space) for name, corners in polygons.items())

    @staticmethod
    def of(records: Iterable[Place], lapsed: Iterable[Place] = ()) -> 'Places':
        """Return the places of some records, each in its own space."""
        places = Places({})
        places._hold(records)
        places.lapsed = tuple(lapsed)
        return places

    def _hold(self, records: Iterable[Place]) -> None:
        self._layout = _Layout(records)  # In one step, since other threads may be reading.

    @property
    def records(self) -> tuple[Place, ...]:
        """All of them, the smallest first."""
        return self._layout.records

    @property
    def entries(self) -> tuple[PlaceEntry, ...] | None:
        """All of them, as an episode lists them; `None` if no record could hold so many."""
        return self._layout.entries

    def in_space(self, space: Space) -> tuple[Place, ...]:
        """Return those that hold in a space, the smallest first."""
        return tuple(record for record, _ in self._layout.in_space(space))

    def called(self, name: str, space: Space | None = None) -> tuple[Place, ...]:
        """Return the places of a name: the one in a space, or else one for each that has it."""
        key = name_key(name)
        among = self.records if space is None else self.in_space(space)
        return tuple(record for record in among if name_key(record.place) == key)

    def contains(self, name: str, point: Sequence[float], space: Space) -> bool:
        """Whether a point is in the place of a name, be it in a smaller one as well."""
        key = name_key(name)
        return any(
            outline.contains(point)
            for record, outline in self._layout.in_space(space)
            if name_key(record.place) == key
        )

    def within(self, place: str) -> tuple[str, ...]:
        """Return the places whose outline holds one, the smallest first."""
        return self._layout.within.get(place, ())

    def mismatch(self, space: Space) -> str:
        """Say why there are places and yet none can be named in a space, if that is so."""
        if not self.records or self._layout.in_space(space):
            return ''
        own = self.records[0].space
        return (
            f"No place is named: the places are in frame '{own.frame_id}' of site '{own.map_id}', "
            f"and the robot is in '{space.frame_id}' of '{space.map_id}'. Check shared_frame, "
            'map_id and localisation.'
        )

    def at(self, point: Sequence[float], space: Space) -> str:
        """Return the name of the place around a point, or an empty string."""
        found, nearest_m, area_m2 = '', math.inf, math.inf
        for record, outline in self._layout.in_space(space):
            if outline.area_m2 > area_m2 * _SAME_AREA:
                break
            if outline.contains(point):
                if record.position is None:
                    return found or record.place
                # Spots are all of one size, so neighbours share what lies between them.
                if (apart_m := math.dist(record.position[:2], point[:2])) < nearest_m:
                    found, nearest_m, area_m2 = record.place, apart_m, outline.area_m2
        return found


def _drawn(name: str, corners: Corners, space: Space) -> Place:
    """Return a file's place as a record that has yet to get its id, agent and time."""
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise InputError(f"a place's name must have 1 to {MAX_NAME_CHARS} characters")
    if len(corners) < 3:
        raise InputError(f"place '{name}' needs at least three corners")
    if not Boundary(corners).area_m2 > 0:
        raise InputError(f"place '{name}' has no area; list its corners in order around it")
    return Place(
        id='',
        agent='',
        start_ns=0,
        end_ns=0,
        text='',
        place=name,
        space=space,
        outline=tuple((float(x), float(y)) for x, y in corners),
        from_file=True,
    )


def _nesting(outlines: Mapping[str, Floats]) -> dict[str, tuple[str, ...]]:
    """Return the places that hold each one. They are given, and listed, smallest first."""
    names, corners = list(outlines), list(outlines.values())
    low = np.array([each.min(axis=0) for each in corners])
    high = np.array([each.max(axis=0) for each in corners])
    holders: dict[int, set[int]] = {}
    for inner in reversed(range(len(names))):
        boxed = (low <= low[inner] + _SLACK_M) & (high >= high[inner] - _SLACK_M)
        found = holders[inner] = set()
        for outer in np.flatnonzero(boxed.all(axis=1)).tolist():
            if outer > inner and outer not in found and _holds(corners[outer], corners[inner]):
                found |= {outer, *holders[outer]}
    return {name: tuple(names[i] for i in sorted(holders[at])) for at, name in enumerate(names)}


def _holds(outer: Floats, inner: Floats) -> bool:
    """Whether no edge sticks out by more than a hand-drawn one would."""
    around, corners = ((each - outer[0]).astype(np.float32) for each in (outer, inner))
    # Less than the width of a narrow place, or one that only lies alongside would be inside.
    width_m = 2 * cv2.contourArea(corners) / cv2.arcLength(corners, True)
    slack_m = min(_SLACK_M, _SLACK_OF_WIDTH * width_m)
    # Corners alone would do only if the outer place had no notch.
    points = np.linspace(corners, np.roll(corners, 1, axis=0), _POINTS_AN_EDGE, endpoint=False)
    return all(
        cv2.pointPolygonTest(around, point, True) >= -slack_m
        for point in points.reshape(-1, 2).tolist()
    )


def _entries(within: Mapping[str, tuple[str, ...]]) -> tuple[PlaceEntry, ...] | None:
    entries = tuple(PlaceEntry(name, within[name]) for name in sorted(within))
    if len(json.dumps([vars(entry) for entry in entries])) > MAX_DETAIL_CHARS // 2:
        _log.warning('Too many places to list: the memory will know only those that are seen')
        return None
    return entries


def load_places(path: Path) -> Places:
    """Read a file with `places: {name: [[x, y], ...]}`, and optionally `frame` and `map_id`."""
    document = {key.strip().lower(): value for key, value in read_yaml_mapping(path).items()}
    try:
        for key in sorted(document.keys() - set(_KEYS)):
            raise InputError(f"unknown key '{key}'; the keys are {', '.join(_KEYS)}")
        listed = document.get('places')
        if not isinstance(listed, dict):
            raise InputError('key \'places\' must hold a "name: [[x, y], ...]" line for each place')
        polygons = dict(_polygon(name, corners) for name, corners in listed.items())
        if len(polygons) < len(listed):
            raise InputError('two places have the same name')
        frame, map_id = (text_field(document, key, 'a name') for key in ('frame', 'map_id'))
        return Places(polygons, frame or 'map', map_id)
    except InputError as error:
        raise InputError(f'{path}: {error}') from None


def _polygon(name: object, corners: object) -> tuple[str, Corners]:
    if name is None or isinstance(name, bool):
        raise InputError(f'a place is named {name}, as YAML reads it; put the name in quotes')
    try:
        return canonical(' '.join(str(name).split())), _CORNERS.validate_python(corners)
    except ValidationError as error:
        where = error.errors()[0]['loc']
        which = f'corner {int(where[0]) + 1} is not [x, y]' if where else 'needs [[x, y], ...]'
        raise InputError(f"place '{name}': {which}, in metres") from None
