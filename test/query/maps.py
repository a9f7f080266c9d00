"""Small maps with known geometry, and a way to ask them."""

import math
from dataclasses import replace

from ego3d_ros.core.answer import Question
from ego3d_ros.core.arrays import as_vector
from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject, View
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner

STAMP_NS = 1_700_000_000_000_000_000
YAWS = {'FRONT': 0, 'FRONT_LEFT': 55, 'BACK_LEFT': 110, 'BACK': 180, 'BACK_RIGHT': -110,
        'FRONT_RIGHT': -55}  # fmt: skip


def camera(name, yaw_deg, fov_deg=72, state='ok'):
    pose = Pose.from_yaw(math.radians(yaw_deg), (0.0, 0.0, 1.5)) @ BODY_FROM_OPTICAL
    return MapCamera(name=name, state=state, pose=pose, horizontal_fov_rad=math.radians(fov_deg))


def rig(down=()):
    return tuple(
        camera(f'CAM_{name}', yaw, state='missing' if name in down else 'ok')
        for name, yaw in YAWS.items()
    )


def thing(id, words, x, y, z=0.0, **more):
    """An object such as `white car`, seen by the camera of `rig` that looks its way."""
    colour, _, label = words.partition(' ')
    bearing = math.degrees(math.atan2(y, x))
    nearest = min(YAWS, key=lambda name: abs(math.remainder(YAWS[name] - bearing, 360)))
    more.setdefault('views', (View(f'CAM_{nearest}', (0, 0, 100, 100)),))
    colour = '' if colour == '?' else colour
    return MapObject(id=id, label=label, colour=colour, score=0.8, position=(x, y, z), **more)


def world(*objects, **more):
    return CognitiveMap(
        stamp_ns=STAMP_NS, frame_id='map', agent='ego', ego=Pose(), objects=objects, **more
    )


def moved(built, pose):
    """The same scene, with the fixed frame somewhere else."""

    def turned(vector):
        return vector and as_vector(pose.rotation @ vector)

    objects = tuple(
        replace(o, position=as_vector(pose.apply(o.position)), velocity=turned(o.velocity))
        for o in built.objects
    )
    return replace(
        built,
        ego=pose @ built.ego,
        ego_velocity=turned(built.ego_velocity),
        objects=objects,
        cameras=tuple(replace(each, pose=pose @ each.pose) for each in built.cameras),
    )


def ask(built, text, *options, vlm=None, scene=None, values=(), **more):
    reasoner = build_reasoner(dict(values), scene=scene or MapScene(built), vlm=vlm)
    answer = reasoner.ask(Question(text=text, options=options, **more))
    assert 'internal_error' not in codes(answer), answer.text
    return answer


def codes(answer):
    return {notice.code for notice in answer.warnings}


def ids(evidence):
    return [item.id for item in evidence]


STILL = {'motion': 'still', 'velocity': (0.0, 0.0, 0.0)}
STREET = world(
    thing('1', 'white car', 12, 0, size=(4.4, 1.8, 1.5), motion='moving', velocity=(-3, 0, 0)),
    thing('2', 'red truck', 24, 7, size=(8, 2.5, 3.2), **STILL),
    thing('3', 'blue person', 3, 4, size=(0.6, 0.6, 1.7), motion='moving', velocity=(0, 1, 0)),
    thing('4', 'black car', -15, 0, size=(4.4, 1.8, 1.4), **STILL),
    thing('5', 'green car', 0, -8, size=(4.0, 1.8, 1.6), **STILL),
    thing('6', 'orange traffic cone', 6, -8, size=(0.4, 0.4, 0.7), **STILL),
    thing('7', 'orange traffic cone', 12, -16, size=(0.4, 0.4, 0.7), **STILL),
    thing('8', 'yellow bus', -18, 24, size=(12, 2.5, 3.3), motion='moving', velocity=(-4, 3, 0)),
    cameras=rig(),
    ego_velocity=(0.0, 0.0, 0.0),
)
