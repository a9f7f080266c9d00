"""Which way each camera looks, and so what was not seen. Unseen is not the same as empty."""

import math
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Bools
from ego3d_ros.core.cognitive_map import MapCamera
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.query.directions import (
    SIDES,
    bearing_rad,
    is_diagonal,
    side_at,
    towards,
    way_named,
    wrapped,
)
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.surroundings import Surroundings
from ego3d_ros.query.sources.rows import Body
from ego3d_ros.query.subjects import InPath, InSector, Selector, Towards

_USUAL_HALF_FOV = math.radians(35)
_SAME_YAW = math.radians(10)
_DEGREE = math.radians(1)
_DEGREES = np.radians(np.arange(-179.5, 180))
_SEAM_DEGREES = 10
"""Narrower gaps between cameras are not worth a warning."""


def half_angle_rad(way: str) -> float:
    """Return how far a sector reaches to each side: left and right are whole half-planes."""
    return math.radians(90 if way in ('left', 'right') else 40 if is_diagonal(way) else 60)


@dataclass(frozen=True)
class _Eye:
    camera: MapCamera
    bearing: float | None

    @property
    def half_fov(self) -> float:
        return self.camera.horizontal_fov_rad / 2 or _USUAL_HALF_FOV


class CameraCoverage:
    """The cameras of one map."""

    def __init__(self, around: Surroundings) -> None:
        """Aim each camera by its pose, or else by its name."""
        self._around = around
        world = around.world
        names = dict.fromkeys(view.camera for item in world.objects for view in item.views)
        self._has_no_views = not names
        self._eyes = []
        for camera in world.cameras or [MapCamera(name=name) for name in names]:
            way = way_named(camera.name)
            bearing = bearing_rad(way) if way and way in SIDES else None
            if camera.yaw_rad is not None:
                bearing = wrapped(camera.yaw_rad - around.fixed_from_asker.yaw_rad)
            self._eyes.append(_Eye(camera, bearing))

    def cameras(self, view: str) -> list[MapCamera]:
        """Return the cameras that a name or a side such as `front left` means."""
        return [eye.camera for eye in self._looking(view)]

    def view_bearing(self, view: str) -> float:
        """Return the direction in which a view looks."""
        bearings = [eye.bearing for eye in self._looking(view) if eye.bearing is not None]
        return bearings[0] if bearings else self._side_bearing(view) if view in SIDES else 0.0

    def half_view_rad(self, view: str) -> float:
        """Return how far a view reaches to each side."""
        return max((eye.half_fov for eye in self._looking(view)), default=_USUAL_HALF_FOV)

    def in_view(self, body: Body, view: str) -> float:
        """Return 1 for what is seen in a view or projects into it, less if only remembered."""
        views = body.item.views
        if view == 'any':
            return float(bool(views) or (self._has_no_views and not self._around.world.cameras))
        eyes = self._looking(view)
        if {each.camera for each in views} & {eye.camera.name for eye in eyes}:
            return 1.0
        if any(self._projects(body, eye) for eye in eyes):
            return 1.0 if views else 0.5
        if self._around.world.cameras or eyes or view not in SIDES:
            return 0.0
        off = wrapped(math.atan2(body.position[1], body.position[0]) - self._side_bearing(view))
        return float(abs(off) <= _USUAL_HALF_FOV) * (1.0 if views or self._has_no_views else 0.5)

    def check(self, thing: Selector, *, found: bool) -> None:
        """Warn of what could not be seen where a thing was looked for.

        Raises:
            Refusal: Nothing was found, but the place that was asked about is not in view.
        """
        if not self._around.world.cameras:
            return
        if thing.view not in ('', 'any'):
            eyes = self._looking(thing.view)
            if any(eye.camera.state != 'missing' for eye in eyes):
                return
            why = f'camera {eyes[0].camera.name} is down' if eyes else 'no camera looks that way'
            self._around.warn(NoticeCode.NOT_IN_VIEW, f'There is no {thing.view} view: {why}.')
            if not found:
                raise Refusal('no_data', f'I cannot tell: {why}.')
            return
        asked = self._asked(thing)
        blind = asked & ~self._covered([e for e in self._eyes if e.camera.state != 'missing'])
        if blind.sum() < min(_SEAM_DEGREES, asked.sum() or 1):
            return
        down = [
            eye.camera.name
            for eye in self._eyes
            if eye.camera.state == 'missing' and (self._covered([eye]) & blind).any()
        ]
        sides = [side_at(angle) for angle in _DEGREES[blind]]
        worst = [side for side in SIDES if sides.count(side) >= min(len(sides) / 3, 20)]
        where = ' or '.join(map(towards, worst or sides[:1]))
        if blind.all():
            where = 'anything'
        elif len(worst) > 4:
            where = f'outside a view of {len(_DEGREES) - int(blind.sum())} degrees'
        why = f'camera {down[0]} is down' if down else 'no camera looks there'
        if len(down) > 1:
            why = f'cameras {listed(down)} are down'
        text = f'I cannot see {where}: {why}.'
        self._around.warn(NoticeCode.NOT_IN_VIEW, text)
        is_blind = (bool(down) and not asked.all()) or self._misses_the_middle(asked, blind)
        if not found and (is_blind or blind.sum() == len(_DEGREES)):
            raise Refusal('no_data', text)

    def _misses_the_middle(self, asked: Bools, blind: Bools) -> bool:
        if asked.all():
            return False
        middle = np.angle(np.exp(1j * _DEGREES[asked]).sum())
        return bool(blind[_sector(float(middle), _SAME_YAW)].mean() > 0.5)

    def _asked(self, thing: Selector) -> Bools:
        asked = np.ones(len(_DEGREES), dtype=bool)
        for relation in thing.relations:
            if isinstance(relation, InPath):
                asked &= _sector(0.0, _SAME_YAW)
            elif isinstance(relation, InSector):
                asked &= _sector(relation.middle_rad, max(relation.half_rad, _DEGREE))
            elif isinstance(relation, Towards) and relation.origin is None:
                way_rad = self._around.bearing_of(relation.way)
                asked &= _sector(way_rad, relation.half_rad or half_angle_rad(relation.way))
        return asked

    def _covered(self, eyes: list[_Eye]) -> Bools:
        covered = np.zeros(len(_DEGREES), dtype=bool)
        for eye in eyes:
            covered |= True if eye.bearing is None else _sector(eye.bearing, eye.half_fov)
        return covered

    def _side_bearing(self, side: str) -> float:
        """A view is named for the robot's sides, whichever frame is measured from."""
        turn = self._around.world.ego.yaw_rad - self._around.fixed_from_asker.yaw_rad
        return bearing_rad(side) + turn

    def _looking(self, view: str) -> list[_Eye]:
        if view not in SIDES:
            return [eye for eye in self._eyes if eye.camera.name == view]
        by_name = [eye for eye in self._eyes if way_named(eye.camera.name) == view]
        offs = [
            (abs(wrapped(eye.bearing - self._side_bearing(view))), eye)
            for eye in self._eyes
            if eye.bearing is not None and (eye.camera.pose or eye in by_name)
        ]
        least = min((off for off, _ in offs), default=math.inf)
        if least > math.pi / 4 + 0.01:
            return [eye for eye in by_name if eye.camera.pose is None]
        return [eye for off, eye in offs if off <= least + _SAME_YAW]

    def _projects(self, body: Body, eye: _Eye) -> bool:
        if eye.camera.pose is None or not eye.camera.horizontal_fov_rad or not body.objects:
            return False
        x, y, z = eye.camera.pose.inverse.apply(body.item.position).tolist()
        # Its heading is unknown, so only half of its narrow side is sure to reach that far.
        reach_m = min(body.item.size[:2]) / 2 if body.item.size else 0.0
        margin = math.atan2(reach_m, math.hypot(x, z))
        half_height = eye.camera.vertical_fov_rad / 2 or math.pi
        return (
            abs(math.atan2(x, z)) <= eye.half_fov + margin
            and abs(math.atan2(y, math.hypot(x, z))) <= half_height + margin
        )


def _sector(middle_rad: float, half_rad: float) -> Bools:
    return np.asarray(np.cos(_DEGREES - middle_rad) >= math.cos(min(half_rad, math.pi)))
