"""The maps of a robot that drives through a yard, and sees exactly what is there."""

import io
from dataclasses import replace

from PIL import Image, ImageStat

from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject, View
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Region, record_id
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.keyframes.projection import in_picture
from ego3d_ros.memory.places import Places
from ego3d_ros.pipeline.memory import remembering, shared
from test.memory.samples import keyframe
from test.query.maps import moved, rig

START_S = 1_772_524_800
"""3 March 2026, 08:00 UTC."""
HOUR_S = 3600
PLACES = {'loading bay': [(6, -12), (16, -12), (16, -4), (6, -4)]}
MORNING = {'red truck': (10, -8), 'blue car': (4, 6), 'green bench': (18, 5)}
NOON = {'blue car': (4, 6), 'green bench': (18, 5), 'orange barrier': (19, -3)}
"""The truck has gone, and a barrier has appeared."""


def patrol(things, start_s, agent='robot_a', map_id='yard', epoch=None):
    """Twenty maps, a second and a metre apart. A track lasts as long as its epoch."""
    epoch = epoch or f'run{start_s}'
    for step in range(20):
        stamp_ns = round((start_s + step) * NS_PER_S)
        robot = CognitiveMap(
            stamp_ns=stamp_ns, frame_id='map', agent=agent, ego=Pose(), objects=(), cameras=rig()
        )
        built = replace(
            moved(robot, Pose((float(step), 0.0, 0.0))),
            epoch=epoch,
            objects=tuple(_seen(name, spot, epoch, stamp_ns) for name, spot in things.items()),
            vocabulary=tuple(sorted({name.split(' ', 1)[1] for name in MORNING | NOON | things})),
        )
        yield shared(built, map_id) if map_id else built


def _seen(name, spot, epoch, stamp_ns):
    colour, label = name.split(' ', 1)
    return MapObject(
        id=record_id(name, epoch),
        label=label,
        colour=colour,
        score=0.8,
        position=(float(spot[0]), float(spot[1]), 0.7),
        size=(2.0, 1.0, 1.4),
        covariance=(0.09, 0.0, 0.0, 0.0, 0.09, 0.0, 0.0, 0.0, 0.09),
        motion='still',
        velocity=(0.0, 0.0, 0.0),
        views=(View('CAM_FRONT', (0.0, 0.0, 50.0, 50.0)),),
        last_seen_ns=stamp_ns,
    )


def jpeg_of(world):
    """A stand-in for a camera's picture: red while the truck is there, and blue otherwise."""
    encoded, has_truck = io.BytesIO(), any(each.label == 'truck' for each in world.objects)
    Image.new('RGB', (320, 240), 'red' if has_truck else 'blue').save(encoded, 'JPEG')
    return encoded.getvalue()


def shows_truck(jpeg):
    red, _, blue = ImageStat.Stat(Image.open(io.BytesIO(jpeg)).convert('RGB')).median
    return red > blue


class PlainScene:
    """A stand-in for perception's images."""

    def keyframes(self, pinned, requests, deadline):
        poses = {each.name: each.pose for each in pinned.cameras}
        return tuple(_keyframe(pinned, each, poses[each.camera]) for each in requests)


def _keyframe(world, request, pose):
    frame = keyframe(camera=request.camera, jpeg=jpeg_of(world) if request.picture_px else b'')
    frame = replace(frame, position=pose.position, orientation=pose.orientation, threshold=0.2)
    regions = tuple(
        Region(
            box=(u - 0.05, v - 0.05, u + 0.05, v + 0.05),
            label=each.label,
            score=0.8,
            position=each.position,
        )
        for each in world.objects
        for u, v in in_picture(frame, [each.position]).tolist()
        if 0.05 < u < 0.95 and 0.05 < v < 0.95
    )
    return replace(frame, regions=regions, start_ns=world.stamp_ns, end_ns=world.stamp_ns)


def record(memory, *patrols):
    with remembering(memory, scene=PlainScene(), places=Places(PLACES)) as recorder:
        for maps in patrols:
            for built in maps:
                recorder.add(built)
    return memory
