"""The JSON tables of a nuScenes root, joined into captures and annotations.

The full data set's tables run to gigabytes, so they are streamed, and only the rows of the scenes
asked for are kept.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import Intrinsics
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.datasets.ground_truth import TrueObject

Row = dict[str, Any]

_CHUNK = 1 << 22
_BETWEEN_ROWS = re.compile(r'[\s,]*')
_NEIGHBOUR_S = 1.5  # The development kit's limit for estimating a velocity.
_LABELS = {
    'human.pedestrian.personal_mobility': 'scooter',
    'human.pedestrian.stroller': 'stroller',
    'human.pedestrian.wheelchair': 'wheelchair',
    'movable_object.pushable_pullable': 'cart',
    'movable_object.trafficcone': 'traffic cone',
    'vehicle.bus.bendy': 'bus',
    'vehicle.bus.rigid': 'bus',
    'vehicle.construction': 'construction vehicle',
    'vehicle.emergency.police': 'police car',
}


@dataclass(frozen=True, kw_only=True)
class Capture:
    """One file from a camera or, where `intrinsics` is `None`, from a LiDAR."""

    channel: str
    sample_token: str
    stamp_ns: int
    path: Path
    map_from_base: Pose
    base_from_sensor: Pose
    intrinsics: Intrinsics | None

    def read(self) -> bytes:
        """Return the file's contents."""
        try:
            return self.path.read_bytes()
        except OSError as error:
            raise InputError(f'cannot read {self.path}: {error.strerror}') from error

    def read_points(self) -> NDArray[np.float32]:
        """Return a LiDAR file as rows of x, y, z, intensity and ring."""
        data = self.read()
        if len(data) % 20:
            raise InputError(f'the LiDAR file {self.path} is cut short')
        return np.frombuffer(data, dtype='<f4').reshape(-1, 5)


class Tables:
    """One version folder, such as `v1.0-mini`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def samples(self) -> dict[str, dict[str, int]]:
        """For each scene by name, the stamps of its samples by token, in order of time."""
        with self._checked():
            names = {row['token']: row['name'] for row in self._rows('scene')}
            scenes: dict[str, dict[str, int]] = {name: {} for name in names.values()}
            for row in sorted(self._rows('sample'), key=lambda row: row['timestamp']):
                if row['scene_token'] in names:
                    scenes[names[row['scene_token']]][row['token']] = _stamp_ns(row)
        return {name: samples for name, samples in scenes.items() if samples}

    def captures(self, samples: Collection[str], *, sweeps: bool = False) -> list[Capture]:
        """Return the camera and LiDAR files of some samples, in order of time."""
        with self._checked():
            sensors = {row['token']: row for row in self._rows('sensor')}
            mounts = {
                row['token']: row | sensors[row['sensor_token']]
                for row in self._rows('calibrated_sensor')
            }
            files = [
                row
                for row in self._rows('sample_data')
                if row['sample_token'] in samples
                and (sweeps or row['is_key_frame'])
                and mounts[row['calibrated_sensor_token']]['modality'] in ('camera', 'lidar')
            ]
            wanted = {row['ego_pose_token'] for row in files}
            poses = {row['token']: row for row in self._rows('ego_pose') if row['token'] in wanted}
            return [
                self._capture(
                    row, mounts[row['calibrated_sensor_token']], poses[row['ego_pose_token']]
                )
                for row in sorted(files, key=lambda row: row['timestamp'])
            ]

    def annotations(self, stamps_ns: dict[str, int]) -> dict[str, list[TrueObject]]:
        """Return the boxes of some samples, given and returned by sample token."""
        with self._checked():
            labels = {row['token']: _label(row['name']) for row in self._rows('category')}
            instances = {row['token']: row['category_token'] for row in self._rows('instance')}
            rows = {
                row['token']: row
                for row in self._rows('sample_annotation')
                if row['sample_token'] in stamps_ns
            }
            found = defaultdict(list)
            for row in rows.values():
                width, length, height = row['size']
                track = [rows.get(row['prev'], row), row, rows.get(row['next'], row)]
                found[row['sample_token']].append(
                    TrueObject(
                        id=row['instance_token'],
                        label=labels[instances[row['instance_token']]],
                        pose=_pose(row),
                        size=(length, width, height),
                        velocity=_velocity(track, stamps_ns),
                        mostly_hidden=str(row['visibility_token']) == '1',
                    )
                )
        return dict(found)

    def _capture(self, file: Row, mount: Row, ego: Row) -> Capture:
        intrinsics = None
        if mount['modality'] == 'camera':
            (fx, _, cx), (_, fy, cy), _ = mount['camera_intrinsic']
            intrinsics = Intrinsics(
                width=file['width'], height=file['height'], fx=fx, fy=fy, cx=cx, cy=cy
            )
        return Capture(
            channel=mount['channel'],
            sample_token=file['sample_token'],
            stamp_ns=_stamp_ns(file),
            path=self._folder.parent / file['filename'],
            map_from_base=_pose(ego),
            base_from_sensor=_pose(mount),
            intrinsics=intrinsics,
        )

    def _rows(self, table: str) -> Iterator[Row]:
        path = self._folder / f'{table}.json'
        if not path.is_file():
            raise InputError(f'the nuScenes table {path} is missing')
        decoder = json.JSONDecoder()
        with path.open(encoding='utf-8-sig') as file:
            text, at = file.read(_CHUNK).lstrip().removeprefix('['), 0
            while True:
                gap = _BETWEEN_ROWS.match(text, at)
                at = gap.end() if gap else at
                if text.startswith(']', at):
                    return
                try:
                    row, at = decoder.raw_decode(text, at)
                except json.JSONDecodeError:
                    more = file.read(_CHUNK)
                    if not more or len(text) - at > _CHUNK:
                        raise InputError(f'the nuScenes table {path} is not valid JSON') from None
                    text, at = text[at:] + more, 0
                else:
                    yield row

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except KeyError as error:
            raise InputError(f'the nuScenes tables in {self._folder} lack {error}') from error
        except (TypeError, ValueError) as error:
            raise InputError(f'malformed nuScenes tables in {self._folder}: {error}') from error


def _stamp_ns(row: Row) -> int:
    return int(row['timestamp']) * 1000


def _pose(row: Row) -> Pose:
    w, i, j, k = map(float, row['rotation'])
    x, y, z = map(float, row['translation'])
    return Pose((x, y, z), (i, j, k, w))


def _label(category: str) -> str:
    if category in _LABELS:
        return _LABELS[category]
    if category.startswith('human.'):
        return 'person'
    return category.rpartition('.')[2].replace('_', ' ')


def _velocity(track: Sequence[Row], stamps_ns: dict[str, int]) -> Vector | None:
    """Difference the annotations before and after the middle one, where they are near in time."""
    times_s = [
        to_seconds(stamps_ns[row['sample_token']] - stamps_ns[track[1]['sample_token']])
        for row in track
    ]
    first, last = (end if abs(times_s[end]) <= _NEIGHBOUR_S else 1 for end in (0, 2))
    span_s = times_s[last] - times_s[first]
    if span_s <= 0:
        return None
    ends = zip(track[first]['translation'], track[last]['translation'], strict=True)
    x, y, z = ((after - before) / span_s for before, after in ends)
    return x, y, z
