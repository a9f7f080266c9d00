"""A depth-buffered software renderer for a pinhole camera."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Floats, Rgb
from ego3d_ros.core.frames import Intrinsics
from ego3d_ros.core.geometry.camera import resized
from ego3d_ros.core.pose import Pose
from ego3d_ros.demo.simulator.mesh import Mesh, Paint

Outline = NDArray[np.int32]
"""A convex polygon in sixteenths of a pixel, as OpenCV draws them."""

_SUBPIXEL_BITS = 4
_NEAR_M = 0.05
_SUPERSAMPLING = 2
_SUN = np.array([-0.32, -0.28, 0.905])
_ZENITH = np.array([88, 150, 222])
_HORIZON = np.array([208, 226, 242])
_HAZE_M = 420.0
_SHADOW = 0.68


@dataclass(frozen=True, eq=False)
class Lens:
    """A camera at one place in the world."""

    camera: Intrinsics
    world_from_camera: Pose

    def scaled(self, factor: float) -> 'Lens':
        """Return the same view at another resolution."""
        width, height = round(self.camera.width * factor), round(self.camera.height * factor)
        return Lens(resized(self.camera, width, height), self.world_from_camera)

    def outlines(self, polygons: Floats) -> Iterator[tuple[int, Outline]]:
        """Yield the index and image outline of each of N x corners x 3 polygons that is in view."""
        c = self.camera
        points = self.world_from_camera.inverse.apply(polygons)
        bounds = np.array(
            [
                (0, 0, 1, -_NEAR_M),
                (c.fx, 0, c.cx + 2, 0),
                (-c.fx, 0, c.width - c.cx + 2, 0),
                (0, c.fy, c.cy + 2, 0),
                (0, -c.fy, c.height - c.cy + 2, 0),
            ]
        )
        inside = points @ bounds[:, :3].T + bounds[:, 3] > 0
        whole = inside.all(axis=(1, 2))
        projected = np.zeros((*points.shape[:2], 2), np.int32)
        projected[whole] = self._pixels(points[whole])
        for index in np.flatnonzero(inside.any(axis=1).all(axis=1)).tolist():
            if whole[index]:
                yield index, projected[index]
            elif len(cut := _clipped(points[index], bounds)) >= 3:
                yield index, self._pixels(cut)

    def mask(self, polygons: Floats) -> NDArray[np.uint8]:
        """Return 1 where any of the polygons would be drawn, and 0 elsewhere."""
        covered = np.zeros((self.camera.height, self.camera.width), np.uint8)
        for _, outline in self.outlines(polygons):
            cv2.fillConvexPoly(covered, outline, (1,), shift=_SUBPIXEL_BITS)
        return covered

    def _pixels(self, points: Floats) -> Outline:
        c = self.camera
        pixels = points[..., :2] / points[..., 2:] * (c.fx, c.fy) + (c.cx - 0.5, c.cy - 0.5)
        return np.asarray(np.rint(pixels * (1 << _SUBPIXEL_BITS)), dtype=np.int32)


def rasterise(mesh: Mesh, lens: Lens) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Return the index of the nearest face at each pixel (or -1), and its inverse depth (or 0)."""
    c, pose = lens.camera, lens.world_from_camera
    normals = mesh.normals
    offsets = ((mesh.quads.mean(axis=1) - pose.translation) * normals).sum(axis=1)
    facing = np.flatnonzero(offsets < -1e-6)
    # Over a plane, inverse depth is linear in the pixel coordinates.
    slopes = (normals[facing] @ pose.rotation / offsets[facing, None]).tolist()
    # A face seen edge-on is drawn a pixel wide, where its plane may be far nearer than it is.
    least_m = ((mesh.quads[facing] - pose.translation) @ pose.rotation[:, 2]).min(axis=1)
    nearest = (1 / np.maximum(least_m, _NEAR_M)).tolist()
    xs = ((np.arange(c.width) + 0.5 - c.cx) / c.fx).astype(np.float32)
    ys = ((np.arange(c.height) + 0.5 - c.cy) / c.fy).astype(np.float32)[:, None]
    faces = np.full((c.height, c.width), -1, np.int32)
    nearness = np.zeros((c.height, c.width), np.float32)
    for index, outline in lens.outlines(mesh.quads[facing]):
        x, y, width, height = cv2.boundingRect(outline >> _SUBPIXEL_BITS)
        left, top = max(x, 0), max(y, 0)
        rows, columns = slice(top, max(y + height + 1, 0)), slice(left, max(x + width + 1, 0))
        held = nearness[rows, columns]
        if not held.size:
            continue
        covered = np.zeros(held.shape, np.uint8)
        corner = np.array([left, top], np.int32) << _SUBPIXEL_BITS
        cv2.fillConvexPoly(covered, outline - corner, (1,), shift=_SUBPIXEL_BITS)
        a, b, d = slopes[index]
        own = np.minimum(a * xs[columns] + (b * ys[rows] + d), nearest[index])
        wins = covered.view(np.bool_) & (own > held)
        np.copyto(held, own, where=wins)
        np.copyto(faces[rows, columns], facing[index], where=wins, casting='unsafe')
    return faces, nearness


def render(
    mesh: Mesh, lens: Lens, ground: Sequence[tuple[Floats, Paint]], shadows: Sequence[Floats]
) -> Rgb:
    """Draw a sunlit mesh from a level camera, over the sky and the ground.

    Args:
        mesh: Everything that stands on the ground.
        lens: The camera.
        ground: Flat convex polygons, each painted over those before it.
        shadows: Flat convex polygons that darken the ground.
    """
    fine = lens.scaled(_SUPERSAMPLING)
    image = _backdrop(fine, ground, shadows)
    faces, _ = rasterise(mesh, fine)
    normals = mesh.normals
    light = 0.87 + 0.15 * normals[:, 2] + 0.36 * (normals[:, :2] @ _SUN[:2])
    distances = np.linalg.norm(mesh.quads.mean(axis=1) - lens.world_from_camera.translation, axis=1)
    clear = np.exp(-distances / _HAZE_M)[:, None]
    shades = mesh.paints * light[:, None] * clear + _HORIZON * (1 - clear)
    solid = np.take(np.clip(shades, 0, 255).astype(np.uint8), faces, axis=0)
    cv2.copyTo(solid, (faces >= 0).view(np.uint8), image)
    size = (lens.camera.width, lens.camera.height)
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), dtype=np.uint8)


def shadow_of(mesh: Mesh) -> Floats:
    """Return the convex outline of a mesh's shadow on the ground."""
    points = mesh.quads.reshape(-1, 3)
    flat = points - points[:, 2:] * _SUN / _SUN[2]
    hull = cv2.convexHull(flat[:, :2].astype(np.float32), returnPoints=False)
    return np.asarray(flat[hull.ravel()])


def _backdrop(lens: Lens, ground: Sequence[tuple[Floats, Paint]], shadows: Sequence[Floats]) -> Rgb:
    c = lens.camera
    up = np.clip((c.cy - np.arange(c.height)) / c.fy * 1.9, 0, 1)[:, None, None] ** 0.7
    sky = (_HORIZON + up * (_ZENITH - _HORIZON)).astype(np.uint8)
    image = np.asarray(cv2.repeat(sky, 1, c.width), dtype=np.uint8)
    for index, outline in lens.outlines(np.array([polygon for polygon, _ in ground])):
        cv2.fillConvexPoly(image, outline, ground[index][1], shift=_SUBPIXEL_BITS)
    if shadows:
        corners = max(map(len, shadows))
        padded = np.array([s[np.minimum(np.arange(corners), len(s) - 1)] for s in shadows])
        cv2.copyTo(cv2.convertScaleAbs(image, alpha=_SHADOW), lens.mask(padded), image)
    return image


def _clipped(polygon: Floats, bounds: Floats) -> Floats:
    """Cut a polygon by each plane in turn, as Sutherland and Hodgman do."""
    for bound in bounds:
        heights = (polygon @ bound[:3] + bound[3]).tolist()
        if min(heights, default=0) >= 0:
            continue
        kept = []
        for i, height in enumerate(heights):
            if (height >= 0) != (heights[i - 1] >= 0):
                share = heights[i - 1] / (heights[i - 1] - height)
                kept.append(polygon[i - 1] + share * (polygon[i] - polygon[i - 1]))
            if height >= 0:
                kept.append(polygon[i])
        polygon = np.array(kept).reshape(-1, 3)
    return polygon
