"""Refuses the edits that a backend would carry out, but that nobody means."""

from ego3d_ros.backend.evidence import site_of_map
from ego3d_ros.backend.protocol import Backend
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.place_names import place_named_by
from ego3d_ros.memory.boundary import Corners
from ego3d_ros.memory.site.entries import SiteKey

_MAP_WAIT_S = 2.0


def add_place(backend: Backend, name: str, outline: Corners, site: SiteKey) -> str:
    """Name an outline or, with none, the robot's spot. An empty part of `site` is the default."""
    require_lasting(backend, site)
    return backend.name_place(name, outline, site)


def require_lasting(backend: Backend, site: SiteKey) -> None:
    """Refuse a site that is one run's, unless that run is still going on."""
    if site[2]:
        robot = backend.own_robot()
        world = backend.next_map(robot, None, _MAP_WAIT_S) if robot else None
        if world is None or site_of_map(world) != site:
            raise InputError(
                'this map is of one run, which no robot can find again, so a place on it would be '
                'of no use. Give the robots a shared_frame'
            )


def add_note(backend: Backend, text: str, robot: str) -> str:
    """Add to a robot's memory."""
    if place_named_by(text):
        raise InputError('that would name a place. Name one as such, or word the note differently')
    return backend.note(text, robot)
