import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import DepthFrame, LidarScan
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.perception.ranging.cues import Cue, by_name, combine, fuse
from test.perception.world import LENS, World, error_m, frame_set, thing


def wall(x, half_width, top, bottom=0.0, y=0.0):
    across, up = np.meshgrid(np.linspace(-half_width, half_width, 40), np.linspace(bottom, top, 12))
    return np.column_stack([np.full(across.size, x), y + across.ravel(), up.ravel()])


def scan(*surfaces, height_m=0.0):
    points = np.concatenate(surfaces) - (0, 0, height_m)
    return (LidarScan(stamp_ns=0, fixed_from_sensor=Pose((0, 0, height_m)), decode=lambda: points),)


def combined(**cues):
    return combine({name: Cue(*np.reshape(each, (3, 1))) for name, each in cues.items()}, 1)


def test_cues_are_weighted_by_variance():
    mean, variance = fuse(combined(size=(1.0, 0.1, 0.0), ground=(1.5, 0.0, 0.2)))
    assert (mean.item(), variance.item()) == pytest.approx((1.1, 0.008))


def test_a_cue_that_contradicts_a_surer_one_is_dropped():
    cues = combined(ground=(2.0, 0.1, 0.1), size=(1.1, 0.1, 0.1), lidar=(1.0, 0.01, 0.01))
    assert {name for name, cue in by_name(cues).items() if cue.present.item()} == {'lidar', 'size'}


@given(st.floats(8, 45), st.floats(-0.3, 0.3), st.floats(0, math.pi))
@pytest.mark.slow
def test_a_car_is_placed_at_its_centre_whatever_its_heading(range_m, bearing, yaw):
    car = thing('car', range_m * math.cos(bearing), range_m * math.sin(bearing), yaw=yaw)
    (found,) = World().see(0, [car], cameras=['front']).objects
    # Its near face is up to 2.2 m short of this. A cuboid reads nearer than a rounded car does.
    assert error_m(found, car) < 1.2
    assert set(found.cues) == {'size', 'ground'}


@pytest.mark.slow
@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4), st.floats(-math.pi, math.pi))
def test_moving_and_turning_the_world_changes_nothing(x, y, yaw):
    ego = Pose.from_yaw(yaw, (x, y, 0))
    (here,) = World().see(0, [thing('car', 15, 3)]).objects
    (there,) = World().see(0, [thing('car', *ego.apply((15, 3, 0))[:2], yaw=yaw)], ego=ego).objects
    assert ego.inverse.apply(there.position) == pytest.approx(here.position, abs=1e-3)


@pytest.mark.parametrize('label', ['car', 'person'])
@pytest.mark.parametrize('range_m', [7, 12, 30])
def test_an_object_across_two_cameras_appears_once(label, range_m):
    actual = thing(label, 0.5 + range_m * 0.887, range_m * 0.462, yaw=2.0)
    (found,) = World().see(0, [actual]).objects
    assert {view.camera for view in found.views} == {'front', 'left'}
    assert error_m(found, actual) < 1.2


def test_neighbours_in_the_overlap_stay_apart():
    people = [thing('person', 11, 5.0), thing('person', 10.6, 5.9)]
    assert [len(each.views) for each in World().see(0, people).objects] == [2, 2]


def test_a_box_cut_by_the_bottom_of_the_image_is_still_ranged():
    person = thing('person', 3.2, 0)
    (found,) = World().see(0, [person]).objects
    assert found.views[0].box[3] == pytest.approx(LENS.height)
    assert error_m(found, person) < min(0.8, 2 * found.covariance[0] ** 0.5)


def test_the_base_frame_can_be_above_the_ground():
    crate = thing('crate', 8, 0)
    world = World(vocabulary=['crate'], ground_z_m=-0.6)
    (found,) = world.see(0, [crate], ego=Pose((0, 0, 0.6)), height_m=0.9).objects
    assert found.cues == ('ground',)
    assert error_m(found, crate) < 0.4


def test_a_car_in_the_sky_is_not_believed():
    assert World().see(0, [thing('car', 25, 0, lift=5)]).objects == ()


def test_lidar_ranges_the_object_and_not_the_fence_or_the_wall_in_its_box():
    tall = thing('person', 20, 0, scale=1.15)
    fence, behind = wall(9, 1, 0.9), wall(35, 6, 4, bottom=2.6)[::3]
    points = scan(fence, behind, wall(19.8, 0.2, 1.9), height_m=1.5)
    (guessed,) = World().see(0, [tall]).objects
    (measured,) = World().see(0, [tall], scans=points).objects
    assert 'lidar' in measured.cues
    assert error_m(measured, tall) < 0.25 < 1.5 < error_m(guessed, tall)
    assert measured.covariance[0] < guessed.covariance[0] / 4


def test_an_unregistered_depth_camera_ranges_a_crate_on_a_shelf_and_rests_the_network():
    crate = thing('crate', 5, 0, lift=0.6)
    depth = np.full((LENS.height, LENS.width), np.nan, np.float32)
    depth[150:300, 380:440] = 4.5
    beside = Pose((0.2, 0.1, 0.9)) @ BODY_FROM_OPTICAL
    frame = DepthFrame(stamp_ns=0, intrinsics=LENS, fixed_from_camera=beside, decode=lambda: depth)
    world = World(lambda _: pytest.fail('the network ran'), vocabulary=['crate'])
    (found,) = world.see(0, [crate], depths=(frame,)).objects
    assert found.cues[0] == 'depth_camera'
    assert error_m(found, crate) < 0.35


def test_a_depth_network_that_gives_noise_cannot_spoil_the_map():
    random = np.random.default_rng(0)

    def noise(_image):
        return np.exp(random.uniform(0, 5, (3, 12))).astype(np.float32)

    cars, worst_m = [thing('car', 18, y) for y in (-7, 0, 7)], []
    for world in (World(noise), World()):
        for step in range(12):
            built = world.see(step / 2, cars, cameras=['front'])
        assert len(built.objects) == 3
        worst_m.append(max(min(error_m(each, car) for car in cars) for each in built.objects))
    assert worst_m[0] < worst_m[1] + 0.5


def test_free_space_ends_at_an_obstacle_and_claims_nothing_where_nothing_was_measured():
    floor = np.array([(x, y, 0.0) for x in np.arange(1, 20, 0.5) for y in np.arange(-9, 9, 0.1)])
    bridge, dust, own_roof = wall(5, 1, 4, bottom=3), [(3, 0, 1)], wall(0.4, 0.1, 1.2)
    points = scan(floor, wall(9, 1, 2), bridge, dust, own_roof)
    free = World().see(0, [], scans=points).free_space
    sectors = len(free.free_m)
    assert (free.free_m[0], free.blocked[0]) == (pytest.approx(9, abs=0.05), True)
    assert free.free_m[sectors // 18] > 19
    assert not free.blocked[sectors // 18]
    assert free.free_m[sectors // 2] == 0
    assert World().see(0, []).free_space is None


def test_clearance_is_from_the_footprint():
    world = World(footprint=[3, 1, 3, -1, -1, -1, -1, 1])
    (found,) = world.see(0, [thing('person', 10, 0)]).objects
    assert found.clearance_m == pytest.approx(6.75, abs=0.2)


def test_a_damaged_scan_is_dropped_and_named():
    def damaged():
        raise InputError('short data')

    frames = frame_set(0, scans=(LidarScan(stamp_ns=0, fixed_from_sensor=Pose(), decode=damaged),))
    built = World().process(frames, [thing('car', 15, 0)])
    assert len(built.objects) == 1
    assert [(each.code, 'short data' in each.text) for each in built.warnings] == [
        ('frame_dropped', True)
    ]


def floor(height_m):
    grid = [(x, y) for x in np.arange(1, 12, 0.05) for y in np.arange(-0.5, 0.5, 0.02)]
    return np.array([(x, y, height_m(x)) for x, y in grid])


@pytest.mark.parametrize(
    ('height_m', 'free_m', 'blocked'),
    [
        (lambda x: max(x - 2, 0) / 12, 12, False),
        (lambda x: 0.15 * (8 < x < 9), 8, True),
        (lambda x: -1.2 * (x > 3), 3, True),
        (lambda x: 9.0 * (3 < x < 10), 3, False),
    ],
    ids=['a ramp', 'a pallet', 'a loading dock', 'no returns'],
)
def test_free_space_follows_the_floor(height_m, free_m, blocked):
    free = World(environment='indoor').see(0, [], scans=scan(floor(height_m))).free_space
    assert (free.free_m[0], free.blocked[0]) == (pytest.approx(free_m, abs=0.1), blocked)


def test_clearance_to_something_long_allows_for_its_heading():
    world = World(footprint=[3, 1, 3, -1, -1, -1, -1, 1])
    (found,) = world.see(0, [thing('car', 12, 0)]).objects
    assert 5.8 < found.clearance_m < 12 - 2.2 - 3 + 0.2
