"""Turns a CameraInfo into the model of the image that was actually delivered."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import DistortionModel, Intrinsics
from ego3d_ros.core.geometry.camera import resized

_MODELS: dict[str, DistortionModel] = {
    '': 'plumb_bob',
    'plumb_bob': 'plumb_bob',
    'radtan': 'plumb_bob',
    'rational_polynomial': 'rational_polynomial',
    'equidistant': 'equidistant',
    'fisheye': 'equidistant',
    'kannala_brandt': 'equidistant',
}


def is_calibrated(info: Any) -> bool:
    """Whether a CameraInfo has a usable K or P. A driver with no calibration sends zeros."""
    return _matrix(info.k) is not None or _matrix(info.p) is not None


def intrinsics_of(info: Any, size: tuple[int, int], *, rectified: bool = False) -> Intrinsics:
    """Return the model of an image of some width and height.

    A raw image follows K and the distortion, and a rectified one P. Where that matrix is zero, the
    other stands in.

    Raises:
        InputError: Both are zero, or the image is raw and its distortion model is unknown.
    """
    k, p = _matrix(info.k), _matrix(info.p)
    preferred, other = (p, k) if rectified else (k, p)
    matrix = other if preferred is None else preferred
    if matrix is None:
        raise InputError('K and P are both zero in its CameraInfo')
    model, distortion = ('plumb_bob', ()) if rectified else _distortion(info)
    sized = info.width and info.height
    full = Intrinsics(
        width=int(info.width) if sized else size[0],
        height=int(info.height) if sized else size[1],
        fx=float(matrix[0, 0]),
        fy=float(matrix[1, 1]),
        cx=float(matrix[0, 2]),
        cy=float(matrix[1, 2]),
        model=_MODELS[model],
        distortion=distortion,
    )
    # Drivers that bin or crop should give the sensor's full size, but some adjust the model too.
    if (full.width, full.height) == size:
        return full
    return resized(_cropped(full, info.roi), *size)


def assumed_intrinsics(fov_deg: float, size: tuple[int, int]) -> Intrinsics:
    """Return an ideal pinhole camera with a given horizontal field of view."""
    width, height = size
    focal = width / 2 / math.tan(math.radians(fov_deg) / 2)
    return Intrinsics(width=width, height=height, fx=focal, fy=focal, cx=width / 2, cy=height / 2)


def _matrix(values: Any) -> Floats | None:
    matrix = np.asarray(values, dtype=float).reshape(3, -1)
    return matrix if np.isfinite(matrix).all() and min(matrix[0, 0], matrix[1, 1]) > 0 else None


def _distortion(info: Any) -> tuple[str, tuple[float, ...]]:
    model, distortion = info.distortion_model.lower(), tuple(map(float, info.d))
    if model in ('none', 'pinhole') and not any(distortion):
        model = ''
    if model not in _MODELS:
        raise InputError(
            f"the distortion model '{info.distortion_model}' is not supported; "
            'use plumb_bob, rational_polynomial or equidistant, or a rectified image'
        )
    if not all(map(math.isfinite, distortion)):
        raise InputError('the distortion in its CameraInfo is not finite')
    return model, distortion if any(distortion) else ()


def _cropped(camera: Intrinsics, roi: Any) -> Intrinsics:
    if not roi.width or not roi.height:
        return camera
    return replace(
        camera,
        width=int(roi.width),
        height=int(roi.height),
        cx=camera.cx - roi.x_offset,
        cy=camera.cy - roi.y_offset,
    )
