"""Reads Ego3D-Bench (Gholami et al., arXiv:2509.06266), and gives its images a nominal rig."""

import importlib
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import CameraFrame, FrameSet, Intrinsics
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.query.directions import way_named
from ego3d_ros.query.options import choose_text
from ego3d_ros.sensors.decoding import decode_compressed


@dataclass(frozen=True)
class _Rig:
    """Each left-hand or central view's yaw and horizontal field of view, in degrees."""

    height_m: float
    views: dict[str, tuple[float, float]]


# The set has no calibration. Fields of view rather than focal lengths survive resizing.
_RIGS = {
    'nuscenes': _Rig(1.5, {
        'front': (0, 64.8), 'front left': (55, 64.8), 'back left': (110, 64.8), 'back': (180, 89.4),
    }),
    'waymo': _Rig(2.1, {'front': (0, 50), 'front left': (45, 50), 'left': (90, 50)}),
    'argoverse': _Rig(1.7, {
        'front': (0, 69), 'front left': (45, 69), 'left': (100, 69), 'back left': (153, 69),
    }),
}  # fmt: skip
_PREAMBLE = re.compile(r'.*<image>\W*(question\s*:)?', re.DOTALL | re.IGNORECASE)


class BenchRow(BaseModel):
    """One question. It has `images`, or a nuScenes sample, or neither and so cannot be run."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    category: str
    question: str
    options: tuple[str, ...] | None = None
    answer: str
    source: str = 'nuscenes'
    images: dict[str, str | None] | None = None
    nuscenes_sample_token: str | None = None

    @property
    def text(self) -> str:
        """The question, without the preamble that introduces the images."""
        return _PREAMBLE.sub('', self.question, count=1).strip()

    @property
    def truth(self) -> float:
        """The right option's index, or metres."""
        if not self.options:
            return float(self.answer)
        letter = self.answer.strip()
        index = choose_text(self.options, letter.upper() if len(letter) == 1 else letter)
        if index is None:
            raise ValueError(f"the answer '{self.answer}' is none of the options")
        return index


def read_rows(folder: Path) -> list[BenchRow]:
    """Return the questions in a folder's JSONL, Parquet, Arrow or JSON files, or in one such."""
    if not folder.exists():
        raise InputError(f'{folder} does not exist')
    rows = []
    for path in [folder] if folder.is_file() else _question_files(folder):
        for where, document in _documents(path):
            try:
                rows.append(BenchRow.model_validate(document))
                _ = rows[-1].truth
            except ValidationError as error:
                problem = error.errors()[0]
                key = '.'.join(map(str, problem['loc']))
                raise InputError(f"{path}, {where}: key '{key}': {problem['msg']}") from None
            except ValueError as error:
                raise InputError(f"{path}, {where}: key 'answer': {error}") from None
    if not rows:
        raise InputError(f'{folder} holds no Ego3D-Bench questions')
    return rows


def _question_files(folder: Path) -> list[Path]:
    for suffix in ('jsonl', 'parquet', 'arrow', 'json'):
        for pattern in (f'*.{suffix}', f'test/*.{suffix}', f'data/*.{suffix}'):
            if found := sorted(folder.glob(pattern)):
                return found
    return []


def _documents(path: Path) -> Iterator[tuple[str, Any]]:
    where = 'its start'
    try:
        if path.suffix == '.jsonl':
            for number, line in enumerate(path.read_text('utf-8-sig').split('\n'), 1):
                where = f'line {number}'
                if line.strip():
                    yield where, json.loads(line)
            return
        rows = json.loads(path.read_text('utf-8-sig')) if path.suffix == '.json' else _table(path)
        for number, document in enumerate(rows if isinstance(rows, list) else [rows], 1):
            yield f'row {number}', document
    except ValueError as error:
        raise InputError(f'{path}, {where}: cannot be read: {error}') from None


def _table(path: Path) -> Any:
    try:
        if path.suffix == '.parquet':
            return importlib.import_module('pyarrow.parquet').read_table(path).to_pylist()
        return importlib.import_module('pyarrow.ipc').open_stream(path).read_all().to_pylist()
    except ImportError:
        raise InputError(f'reading {path} needs pyarrow: pip install pyarrow') from None


def nominal_frame_set(row: BenchRow, folder: Path) -> FrameSet:
    """Return a row's images, with every camera above the origin and aimed as its name says."""
    rig = _RIGS.get(row.source.lower())
    if rig is None:
        raise InputError(f"no rig is known for the source '{row.source}'")
    frames = []
    for name, file in (row.images or {}).items():
        if not file:
            continue
        way = way_named(name) or ''
        if way.replace('right', 'left') not in rig.views:
            raise InputError(f"the {row.source} rig has no view '{name}'")
        yaw_deg, fov_deg = rig.views[way.replace('right', 'left')]
        yaw_rad = math.radians(-yaw_deg if 'right' in way else yaw_deg)
        path = _image_path(folder, file)
        height, width = _image(path).shape[:2]
        focal = width / 2 / math.tan(math.radians(fov_deg) / 2)
        frames.append(
            CameraFrame(
                camera=name,
                frame_id=name,
                stamp_ns=0,
                intrinsics=Intrinsics(
                    width=width, height=height, fx=focal, fy=focal, cx=width / 2, cy=height / 2
                ),
                fixed_from_camera=Pose.from_yaw(yaw_rad, (0, 0, rig.height_m)) @ BODY_FROM_OPTICAL,
                decode=partial(_image, path),
            )
        )
    return FrameSet(
        stamp_ns=0,
        frame_id='base_link',
        base_frame='base_link',
        fixed_from_base=Pose(),
        frames=tuple(frames),
    )


def _image_path(folder: Path, file: str) -> Path:
    for place in (folder / 'images', folder, folder.parent / 'images'):
        if (place / file).is_file():
            return place / file
    raise InputError(f'the image {file} is not in {folder} or its images folder')


def _image(path: Path) -> Rgb:
    try:
        return decode_compressed(path.read_bytes())
    except InputError as error:
        raise InputError(f'{path}: {error}') from None
