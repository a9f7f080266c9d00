"""The robot is no object in its own images, and nothing else is ever taken for it."""

from dataclasses import replace

import numpy as np
import pytest

from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.stages import finish
from ego3d_ros.models.detectors.protocol import Proposals
from ego3d_ros.perception.detectors import Detectors
from ego3d_ros.perception.mapper import detect
from ego3d_ros.perception.observer import Observer
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.priors import Priors
from test.perception.solids import Build, Robot, Solid, looking, path, standing, street
from test.perception.world import World, frame_set, thing

BONNET = (0, 360, 800, 450)
CAR = Build({'front': looking((1.5, 0, 1.5), down_deg=8)})
SMALL = Build({'front': looking((0.0, 0, 0.6), down_deg=20)})
LOAD = Solid((0.45, -0.3, 0.15), (0.6, -0.05, 0.4), 'box')


def seen(world, *boxes, seconds=0.0, height_m=1.5):
    """Return the boxes in the map, of those found by the front camera."""
    frames = frame_set(seconds, cameras=['front'], height_m=height_m)
    found = [(label, score, View('front', box)) for label, score, box in boxes]
    built = world.perceiver.process(world.detector.expect(frames, found))
    return [tuple(map(round, view.box)) for each in built.objects for view in each.views]


def labels(built):
    return sorted(each.label for each in built.objects if each.views)


def small(**options):
    vocabulary = ['box', 'chair', 'person', 'suitcase']
    return Robot(SMALL, environment='indoor', vocabulary=vocabulary, ground_z_m=0.0, **options)


@pytest.mark.parametrize('height_m', [1.1, 1.5, 1.7])
@pytest.mark.parametrize('box', [BONNET, (90, 380, 720, 447)])
def test_the_car_that_carries_the_camera_is_no_object_from_the_first_frame(box, height_m):
    world = World()
    assert seen(world, ('car', 0.9, box), height_m=height_m) == []
    built = world.perceiver.latest_map()
    assert not built.warnings
    assert not world.perceiver.locate(built, 'white car', Deadline()).hits


def test_a_faint_box_around_bonnet_and_scene_is_dropped_even_after_a_reset():
    world, both = World(), (0, 190, 800, 450)
    assert seen(world, ('car', 0.6, BONNET), ('car', 0.55, both), seconds=5) == []
    assert seen(world, ('car', 0.55, both), seconds=1) == []
    assert seen(world, ('car', 0.9, both), seconds=2) == [both]


@pytest.mark.parametrize(
    ('label', 'box', 'height_m'),
    [
        ('car', (0, 240, 800, 450), 1.5),
        ('car', (0, 370, 800, 450), 2.6),
        ('car', (500, 340, 800, 450), 1.5),
        ('person', (300, 340, 480, 450), 1.5),
        ('person', (60, 0, 740, 450), 0.3),
        ('traffic cone', (350, 350, 420, 450), 1.5),
    ],
    ids=['alongside', 'below a lorry', 'its low end', 'a child', 'legs', 'a cone'],
)
def test_what_is_close_and_cut_by_the_image_is_not_the_robot(label, box, height_m):
    world = World(ground_z_m=0.0)
    frames = frame_set(0, cameras=['front'], height_m=height_m)
    frames, priors = (
        world.detector.expect(frames, [(label, 0.9, View('front', box))]),
        Priors(world.settings),
    )
    observer = Observer(Detectors(open=world.detector), None)
    moment = finish(observer.observe(frames, frames.frames, world.settings, lambda _: priors))
    assert [each.label for each in detect(moment, priors, 0.5)[0]] == [label]


def test_what_shows_over_the_bonnet_is_mapped_and_located():
    world, cone = World(), (20, 330, 60, 410)
    assert seen(world, ('car', 0.9, BONNET), ('traffic cone', 0.6, cone)) == [cone]
    built = world.perceiver.latest_map()
    assert len(world.perceiver.locate(built, 'traffic cone', Deadline()).hits) == 1
    assert labels(world.see(1, [thing('car', 9, 0)], cameras=['front'])) == ['car']


def test_a_bonnet_that_only_one_tile_finds_is_no_object():
    class OneTile:
        """A stand-in detector: a bonnet across its first tile, and a faint box around it."""

        threshold = 0.3

        def __init__(self, boxes=()):
            self.boxes = np.reshape(boxes, (-1, 4))

        def look(self, images):
            return [OneTile([(0, 0.8, 1, 1), (0, 0.4, 1, 1)]), OneTile()]

        def match(self, phrases):
            scores = np.outer([0.6, 0.45], [each == 'car' for each in phrases])
            return Proposals(self.boxes, scores[: len(self.boxes)])

    perceiver = Perceiver(PerceptionSettings(environment='outdoor'), detector=OneTile())
    assert not perceiver.process(frame_set(0, cameras=['front'])).objects


def test_a_search_tells_the_bonnet_from_a_car_whose_box_takes_it_in():
    world, alongside = World(), (0, 235, 700, 445)
    assert seen(world, ('car', 0.9, alongside), ('car', 0.8, BONNET)) == [alongside]
    built = world.perceiver.latest_map()
    assert [hit.object for hit in world.perceiver.locate(built, 'car', Deadline()).hits] == [
        *built.objects
    ]


@pytest.mark.parametrize('seed', range(2))
def test_a_load_is_an_object_until_it_has_come_along(seed):
    robot, around = small(seed=seed), street(seed, 1.5, 20, 12)
    maps = [robot.sense(ego, around, [LOAD]) for ego in path(12, 0.55)]
    assert labels(maps[0]) == ['box']
    assert labels(maps[-1]) == []
    assert not maps[-1].warnings
    assert not robot.world.perceiver.locate(maps[-1], 'grey box', Deadline()).hits
    assert labels(robot.sense(None, around, [LOAD], after_s=0.01)) == []


def test_another_thing_in_the_place_of_a_load_is_seen_at_once():
    robot = small()
    for ego in path(10, 0.55):
        robot.sense(ego, along=[LOAD])
    other = standing(0.95, -0.3, (0.25, 0.4, 0.25), 'box')
    assert labels(robot.sense(ego, [other.at(ego)])) == ['box']


def test_a_camera_that_pans_away_from_its_load_sees_what_is_there():
    robot = small()
    for ego in path(10, 0.55):
        robot.sense(ego, along=[LOAD])
    robot.build = Build({'front': looking((0.0, 0, 0.6), 90, 20)})
    other = standing(0.3, 0.95, (0.4, 0.25, 0.25), 'box')
    assert labels(robot.sense(ego, [other.at(ego)], [LOAD])) == ['box']


def test_with_no_odometry_a_change_of_scene_teaches_what_is_fixed():
    robot = small(odometry=False)
    for ego in path(24, 0.7, turn_deg=7):
        built = robot.sense(ego, along=[LOAD])
    assert labels(built) == []


@pytest.mark.parametrize('odometry', ['true', 'none', 'slipping'])
def test_a_chair_stays_while_the_robot_stands_and_people_pass(odometry):
    robot, chair = (
        small(odometry=odometry != 'none'),
        standing(0.75, 0.1, (0.45, 0.45, 0.9), 'chair'),
    )
    for index, says in enumerate(path(24, 0.6 * (odometry == 'slipping'))):
        people = [
            standing(2 + step, (index * 0.7 + step) % 4 - 2, (0.4, 0.5, 1.7)) for step in (0, 1)
        ]
        assert labels(robot.sense(None, [chair, *people], says=says, after_s=150)) == ['chair']


@pytest.mark.parametrize('turn_deg', [0, 10])
@pytest.mark.parametrize(
    ('build', 'company'),
    [
        (CAR, standing(8.0, 0.0, (4.4, 1.8, 1.5), 'car')),
        (CAR, standing(5.0, 2.4, (4.4, 1.8, 1.5), 'car')),
        (CAR, standing(3.2, 0.3, (0.3, 0.4, 1.1), 'person')),
        (SMALL, standing(0.6, 0.0, (0.3, 0.4, 1.7), 'person')),
    ],
    ids=['ahead', 'alongside', 'a child', 'right in front'],
)
def test_what_keeps_pace_stays_an_object(build, company, turn_deg):
    robot = Robot(build, ground_z_m=0.0, cues=['size'])
    for ego in path(12, 0.9, turn_deg):
        built = robot.sense(ego, along=[company])
        assert labels(built) == [company.label]
    assert robot.world.perceiver.locate(built, company.label, Deadline()).hits


def test_what_is_far_ahead_or_driven_along_stays_an_object():
    robot = Robot(CAR, ground_z_m=0.0, vocabulary=['barrier', 'gate'], cues=['size'])
    barrier = Solid((-20, 2.0, 0), (60, 2.2, 0.9), 'barrier')
    gate = standing(30, -1, (0.2, 4.0, 1.8), 'gate')
    for ego in path(12, 0.6):
        assert labels(robot.sense(ego, [barrier, gate])) == ['barrier', 'gate']


def test_a_part_that_looks_like_a_vehicle_is_learnt_in_a_turn():
    robot, wing = small(), replace(LOAD, label='suitcase')
    for ego in path(10, 0.55):
        built = robot.sense(ego, along=[wing])
    assert labels(built) == ['suitcase']
    for ego in path(8, 0.55, 12, Pose((5.5, 0.0, 0.0))):
        built = robot.sense(ego, along=[wing])
    assert labels(built) == []


def test_a_view_that_the_robot_blocks_is_named():
    robot, mast = small(), Solid((0.2, 0.04, 0.0), (0.25, 0.3, 1.2))
    for ego in path(14, 0.55, turn_deg=12):
        built = robot.sense(ego, along=[mast])
    assert [(each.code, 'the robot itself' in each.text) for each in built.warnings] == [
        ('camera_masked', True)
    ]
