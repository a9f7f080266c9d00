"""Named places: polygons on the ground, read from a YAML file."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import MAX_NAME_CHARS, PlaceEntry, Space
from ego3d_ros.core.yaml_file import read_yaml_mapping
from ego3d_ros.memory.sentences import canonical
from ego3d_ros.memory.store.codec import MAX_DETAIL_CHARS, text_field

_log = logging.getLogger(__name__)

_Corners = Sequence[tuple[float, float]]
_CORNERS = TypeAdapter(list[tuple[FiniteFloat, FiniteFloat]])
_KEYS = ('frame', 'map_id', 'places')
_SLACK_M = 1.0
_SLACK_OF_WIDTH = 0.4
_POINTS_AN_EDGE = 32


class Places:
    """Says which place a point is in. Where places overlap, the smallest wins.

    Attributes:
        entries: All of them, as an episode lists them; `None` if no record could hold so many.
    """

    def __init__(
        self, polygons: Mapping[str, _Corners], frame: str = 'map', map_id: str = ''
    ) -> None:
        """Take each place's corners in `frame`. With a `map_id`, they hold on that site only."""
        self.frame = frame.lstrip('/')
        self.map_id = map_id
        outlines = []
        for name, corners in polygons.items():
            if not 0 < len(name) <= MAX_NAME_CHARS:
                raise InputError(f"a place's name must have 1 to {MAX_NAME_CHARS} characters")
            if len(corners) < 3:
                raise InputError(f"place '{name}' needs at least three corners")
            # OpenCV wants float32, which only has metres to spare near the origin of a UTM frame.
            x, y = corners[0]
            outline = (np.array(corners, dtype=float) - (x, y)).astype(np.float32)
            if not (area := cv2.contourArea(outline)) > 0:
                raise InputError(f"place '{name}' has no area; list its corners in order around it")
            outlines.append((area, name, x, y, outline))
        self._outlines = [entry[1:] for entry in sorted(outlines, key=lambda entry: entry[:2])]
        self._within = _nesting(
            {name: np.array(polygons[name], dtype=float) for name, *_ in self._outlines}
        )
        self.entries = _entries(self._within)

    def within(self, place: str) -> tuple[str, ...]:
        """Return the places whose outline holds one, the smallest first."""
        return self._within[place]

    def mismatch(self, space: Space) -> str:
        """Say why there are places and yet none can be named in a space, if that is so."""
        if not self._outlines or self._hold_in(space):
            return ''
        return (
            f"No place is named: the places are in frame '{self.frame}' of site '{self.map_id}', "
            f"and the robot is in '{space.frame_id}' of '{space.map_id}'. Check shared_frame, "
            'map_id and localisation.'
        )

    def _hold_in(self, space: Space) -> bool:
        return space.frame_id == self.frame and self.map_id in ('', space.map_id)

    def at(self, point: Sequence[float], space: Space) -> str:
        """Return the name of the place around a point, or an empty string."""
        if self._hold_in(space):
            for name, x, y, outline in self._outlines:
                if cv2.pointPolygonTest(outline, (point[0] - x, point[1] - y), False) >= 0:
                    return name
        return ''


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


def _polygon(name: object, corners: object) -> tuple[str, _Corners]:
    if name is None or isinstance(name, bool):
        raise InputError(f'a place is named {name}, as YAML reads it; put the name in quotes')
    try:
        return canonical(' '.join(str(name).split())), _CORNERS.validate_python(corners)
    except ValidationError as error:
        where = error.errors()[0]['loc']
        which = f'corner {int(where[0]) + 1} is not [x, y]' if where else 'needs [[x, y], ...]'
        raise InputError(f"place '{name}': {which}, in metres") from None
