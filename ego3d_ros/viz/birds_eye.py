"""A map seen from above, with the robot in the middle and facing up."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from ego3d_ros.core.arrays import Floats, Rgb, Vector
from ego3d_ros.core.cognitive_map import CognitiveMap, FreeSpace, MapCamera, MapObject
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.text_labels import ALARM, FAINT, INK, PAPER, Colour, Point, Tags
from ego3d_ros.core.text_map import describe, named
from ego3d_ros.viz import shapes
from ego3d_ros.viz.overlays import label_colour

_OVERSAMPLE = 2  # Pillow draws shapes without anti-aliasing.
_GRID = (58, 68, 86)
_SIGHT = (120, 170, 255, 13)
_FREE = (110, 226, 160, 26)
_RING_STEPS_M = (1, 2, 5, 10, 20, 50, 100, 500)


def draw_birds_eye(
    cognitive_map: CognitiveMap,
    *,
    size_px: int = 720,
    range_m: float | None = None,
    truth: Sequence[Floats] = (),
    route: Sequence[Vector] = (),
) -> Rgb:
    """Return a square picture of the map.

    Each object has its 95% ellipse, and is hollow if only remembered. The map holds no headings,
    so only what moves is a box, with a line to where it will be in a second; the rest are discs.

    Args:
        cognitive_map: What to draw.
        size_px: The picture's side.
        range_m: From the robot to the picture's edge; `None` to take in every object.
        truth: Polygons in the fixed frame, to draw for comparison.
        route: Where the robot has been, in the fixed frame.
    """
    things = sorted(cognitive_map.objects, key=lambda each: shapes.range_m(cognitive_map, each))
    range_m = range_m or shapes.reach_m(cognitive_map)
    plot = _Plot(cognitive_map.ego, size_px * _OVERSAMPLE, range_m)
    for camera in cognitive_map.cameras:
        plot.camera(camera)
    if cognitive_map.free_space:
        plot.free_space(cognitive_map.free_space)
    plot.rings()
    plot.route(route)
    for thing in reversed(things):
        plot.thing(thing)
    for polygon in truth:
        plot.polygon(polygon, line=PAPER)
        plot.keep_clear(polygon)
    plot.robot(cognitive_map.footprint)
    for thing in things:
        plot.name(thing.position, named(describe(thing)), label_colour(thing.label))
    return np.array(plot.canvas.reduce(_OVERSAMPLE))


def spot_in_birds_eye(ego: Pose, range_m: float, position: Vector) -> Point:
    """Return where a position is drawn, as shares of the picture's width and height."""
    ahead_m, left_m, _ = Pose.from_yaw(ego.yaw_rad, ego.position).inverse.apply(position)
    return 0.5 - left_m / range_m / 2, 0.5 - ahead_m / range_m / 2


class _Plot:
    """A canvas that is drawn on in metres of the fixed frame."""

    def __init__(self, ego: Pose, size_px: int, range_m: float) -> None:
        self.canvas = Image.new('RGB', (size_px, size_px), INK)
        self._pen = ImageDraw.Draw(self.canvas, 'RGBA')
        self._level = Pose.from_yaw(ego.yaw_rad, ego.position)
        self._range_m = range_m
        self._px_per_m = size_px / 2 / range_m
        self._dot_px = size_px / 180
        self._tags = Tags(self.canvas, max(10 * _OVERSAMPLE, size_px // 38))

    def pixels(self, points: ArrayLike) -> list[Point]:
        local = self._level.inverse.apply(np.reshape(points, (-1, 3)))
        side = self.canvas.width
        # Pillow fills a shape row by row, also far outside the picture.
        pixels = np.clip(side / 2 - self._px_per_m * local[:, 1::-1], -20 * side, 20 * side)
        return [(x, y) for x, y in pixels.tolist()]

    def polygon(
        self, points: ArrayLike, *, fill: tuple[int, ...] | None = None, line: Colour | None = None
    ) -> None:
        pixels = self.pixels(points)
        if fill:
            self._pen.polygon(pixels, fill=fill)
        if line:
            self._pen.line([*pixels, pixels[0]], fill=line, width=_OVERSAMPLE)

    def camera(self, camera: MapCamera) -> None:
        if (sector := shapes.sector(camera, 2 * self._range_m)) is None:
            return
        self.polygon(sector, fill=(*ALARM, 60) if camera.state == 'missing' else _SIGHT)
        if camera.state == 'missing':
            middle = 0.7 * sector[0] + 0.3 * sector[len(sector) // 2]
            self.name(middle, f'{camera.name} is down', ALARM)

    def free_space(self, free: FreeSpace) -> None:
        sectors = len(free.free_m)
        edges = shapes.arc(-math.pi / sectors, math.tau - math.pi / sectors, sectors + 1)
        rim = np.repeat(edges, 2, axis=0)[1:-1] * np.repeat(free.free_m, 2)[:, None]
        self.polygon(self._level.apply(rim), fill=_FREE)

    def rings(self) -> None:
        step_m = next((m for m in _RING_STEPS_M if self._range_m <= 5 * m), round(self._range_m))
        middle = self.canvas.width / 2
        for radius_m in range(step_m, int(1.42 * self._range_m) + 1, step_m):
            radius = radius_m * self._px_per_m
            self._pen.circle((middle, middle), radius, outline=_GRID, width=_OVERSAMPLE)
            if radius_m < self._range_m:
                self._tags.draw([(middle + radius, middle)], f'{radius_m} m', fill=None, ink=FAINT)

    def route(self, route: Sequence[Vector]) -> None:
        pixels = self.pixels(route)
        self._pen.line(pixels, fill=(*PAPER, 140), width=2 * _OVERSAMPLE, joint='curve')
        for pixel in pixels:
            self._pen.circle(pixel, 0.7 * self._dot_px, fill=PAPER)

    def thing(self, thing: MapObject) -> None:
        colour = label_colour(thing.label)
        if (ellipse := shapes.uncertainty(thing)) is not None:
            self.polygon(ellipse, fill=(*colour, 34))
        shape = shapes.from_above(thing, least_m=2 * self._dot_px / self._px_per_m)
        if velocity := shapes.travel(thing):
            next_second = self.pixels(np.cumsum([thing.position, velocity], axis=0))
            self._pen.line(next_second, fill=colour, width=2 * _OVERSAMPLE)
        self.polygon(shape, fill=(*colour, 215 if thing.views else 40), line=colour)
        self.keep_clear(shape)

    def robot(self, footprint: Sequence[Point]) -> None:
        if footprint:
            self.polygon(self._level.apply([(x, y, 0) for x, y in footprint]), line=FAINT)
        arrow = np.array([(3.5, 0, 0), (-2, 2.2, 0), (-0.8, 0, 0), (-2, -2.2, 0)])
        points = self._level.apply(arrow * self._dot_px / self._px_per_m)
        self.polygon(points, fill=PAPER)
        self.keep_clear(points)

    def name(self, position: ArrayLike, text: str, colour: Colour) -> None:
        [(x, y)] = self.pixels(position)
        if not (0 <= x < self.canvas.width and 0 <= y < self.canvas.height):
            return
        width, height = self._tags.width_px(text), self._tags.height_px
        top = y - height / 2
        corners: list[Point] = []
        for gap in (dots * self._dot_px for dots in (2, 4, 7, 10, 14)):
            sides = [(x + gap, top), (x - gap - width, top)]
            corners += sides if x > self.canvas.width / 2 else sides[::-1]
            corners += [(x - width / 2, y - gap - height), (x - width / 2, y + gap)]
        self._tags.draw(corners, text, fill=None, ink=colour)

    def keep_clear(self, points: Floats) -> None:
        xs, ys = zip(*self.pixels(points), strict=True)
        self._tags.avoid((min(xs), min(ys), max(xs), max(ys)))
