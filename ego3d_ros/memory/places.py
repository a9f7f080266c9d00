"""Named places: polygons on the ground, read from a YAML file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import MAX_NAME_CHARS, Space
from ego3d_ros.core.yaml_file import read_yaml_mapping
from ego3d_ros.memory.sentences import canonical
from ego3d_ros.memory.store.codec import text_field

_Corners = Sequence[tuple[float, float]]
_CORNERS = TypeAdapter(list[tuple[FiniteFloat, FiniteFloat]])
_KEYS = ('frame', 'map_id', 'places')


class Places:
    """Says which place a point is in. Where places overlap, the smallest wins."""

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
