"""Projection between a camera's optical frame and its pixels, distortion included."""

import math
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.frames import Intrinsics

_NEAREST_M = 1e-3
_CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


def camera_matrix(camera: Intrinsics) -> Floats:
    """Return K."""
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1.0]])


def is_pinhole(camera: Intrinsics) -> bool:
    """Whether straight lines stay straight. A fisheye with zero coefficients still bends them."""
    return camera.model != 'equidistant' and not any(camera.distortion)


def coefficients(camera: Intrinsics) -> Floats:
    """Return the distortion coefficients, padded to the length that OpenCV wants."""
    count = 4 if camera.model == 'equidistant' else 14
    return np.array([*camera.distortion, *[0.0] * count][:count])


def resized(camera: Intrinsics, width: int, height: int) -> Intrinsics:
    """Return the model of the same camera after its image is scaled to another size."""
    x, y = width / camera.width, height / camera.height
    return replace(
        camera,
        width=width,
        height=height,
        fx=camera.fx * x,
        fy=camera.fy * y,
        cx=camera.cx * x,
        cy=camera.cy * y,
    )


def unproject(camera: Intrinsics, pixels: ArrayLike) -> Floats:
    """Return the rays through N x 2 pixels, as N x 3 points at a depth of one metre."""
    points = np.asarray(pixels, dtype=float).reshape(-1, 1, 2)
    if is_pinhole(camera) or not len(points):
        plane = (points - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    elif camera.model == 'equidistant':
        plane = cv2.fisheye.undistortPoints(points, camera_matrix(camera), coefficients(camera))
    else:
        same = np.eye(3)
        plane = cv2.undistortPointsIter(
            points, camera_matrix(camera), coefficients(camera), same, same, _CONVERGED
        )
    return np.column_stack([plane.reshape(-1, 2), np.ones(len(points))])


def project(camera: Intrinsics, points: ArrayLike) -> Floats:
    """Return the pixels of N x 3 points in the optical frame; NaN for points behind the camera."""
    optical = np.asarray(points, dtype=float).reshape(-1, 3)
    depths = np.where(optical[:, 2] > _NEAREST_M, optical[:, 2], np.nan)
    if is_pinhole(camera):  # Column by column, since NumPy is slow over a short last axis.
        x, y = optical[:, 0] / depths, optical[:, 1] / depths
        return np.array([x * camera.fx + camera.cx, y * camera.fy + camera.cy]).T
    ahead, pixels = np.isfinite(depths), np.full((len(optical), 2), np.nan)
    if not ahead.any():
        return pixels
    rays = optical[ahead] / optical[ahead, 2:]
    # A distortion polynomial holds only over the image, and far outside it folds back in.
    beyond = np.maximum(np.linalg.norm(rays[:, :2], axis=1, keepdims=True) / widest_ray(camera), 1)
    rays[:, :2] /= beyond
    distort = cv2.fisheye.projectPoints if camera.model == 'equidistant' else cv2.projectPoints
    still, centre = np.zeros(3), (camera.cx, camera.cy)
    bent = distort(rays[:, None], still, still, camera_matrix(camera), coefficients(camera))[0]
    pixels[ahead] = (bent.reshape(-1, 2) - centre) * beyond + centre
    return pixels


@lru_cache(maxsize=64)
def widest_ray(camera: Intrinsics) -> float:
    """Return how far from the axis something in the image can be, for each metre of depth."""
    if camera.model == 'equidistant':  # Its corners may lie outside its image circle.
        return math.inf
    corners = [(x, y) for x in (0, camera.width) for y in (0, camera.height)]
    return float(np.linalg.norm(unproject(camera, corners)[:, :2], axis=1).max())


@lru_cache(maxsize=64)
def field_of_view(camera: Intrinsics) -> tuple[float, float]:
    """Return the angles across the image's width and height, in radians."""
    left, right, top, bottom = unproject(
        camera,
        [(0, camera.cy), (camera.width, camera.cy), (camera.cx, 0), (camera.cx, camera.height)],
    )
    return math.atan(right[0]) - math.atan(left[0]), math.atan(bottom[1]) - math.atan(top[1])
