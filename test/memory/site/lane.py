"""A robot that drives 40 m along a lane, and detects what its cameras face within 15 m."""

import math
from dataclasses import dataclass, replace

from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.pipeline.memory import remembering, shared

START_S = 1_772_524_800
"""3 March 2026, 08:00 UTC."""
VOCABULARY = ('truck', 'ladder', 'bicycle', 'pallet', 'person', 'forklift')
CAMERAS = {'front': 0.0, 'left': math.pi / 2, 'rear': math.pi, 'right': -math.pi / 2}


@dataclass(frozen=True)
class Thing:
    label: str
    x: float
    y: float
    colour: str = 'red'
    size: tuple = (1.0, 0.6, 1.2)
    steps: range = range(1000)
    """In which maps it can be detected."""


def at(hour, seconds=0.0):
    return round((START_S + 3600 * hour + seconds) * NS_PER_S)


def drive(hour, things, *, agent='a', y=0.0, down=(), map_id='yard', error=(0, 0), **fields):
    """Yield two maps a second, at 2 m/s. Each drive is a new run, with new track ids."""
    for step in range(41):
        stamp_ns, x = at(hour, step / 2), float(step)
        cameras = tuple(
            MapCamera(
                name=name,
                state='missing' if name in down else 'ok',
                pose=Pose.from_yaw(yaw, (x, y, 1.0)) @ BODY_FROM_OPTICAL,
                horizontal_fov_rad=1.8,
            )
            for name, yaw in CAMERAS.items()
        )
        objects = tuple(
            MapObject(
                id=f'{agent}{hour}-{number}',
                label=thing.label,
                colour=thing.colour,
                score=0.6,
                position=(thing.x + error[0], thing.y + error[1], 0.6),
                size=thing.size,
                motion='still',
                last_seen_ns=stamp_ns,
            )
            for number, thing in enumerate(things)
            if step in thing.steps and _is_faced(thing.x - x, thing.y - y, down)
        )
        world = CognitiveMap(
            stamp_ns=stamp_ns,
            frame_id='map',
            agent=agent,
            epoch=f'{agent}{hour}',
            ego=Pose((x, y, 0.0)),
            objects=objects,
            cameras=cameras,
            vocabulary=VOCABULARY,
        )
        yield replace(shared(world, map_id) if map_id else world, **fields)


def _is_faced(dx, dy, down):
    bearing = math.atan2(dy, dx)
    return math.hypot(dx, dy) <= 15 and any(
        math.cos(bearing - yaw) >= math.cos(0.9)
        for name, yaw in CAMERAS.items()
        if name not in down
    )


def record(file, *drives, places=None):
    for maps in drives:
        with remembering(file, places=places) as recorder:
            for world in maps:
                recorder.add(world)
    return file


def site(file):
    """Return the objects and the changes."""
    with MemoryReader(file) as reader:
        latest = SiteReader(reader, is_patient=True).latest()
        return latest.objects(), latest.changes()


def told(file):
    return sorted((change.kind, change.object.label) for change in site(file)[1])
