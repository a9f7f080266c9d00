"""What makes a range better than a label's usual height alone."""

import math

import numpy as np
import pytest

from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.geometry.boxes import project_cuboid
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.network_depth import DepthModel
from ego3d_ros.perception.ranging.road import slopes_by_others
from test.perception.test_two_detectors import Robot
from test.perception.world import LENS, World, error_m, frame_set, thing

FRONT = frame_set(0, cameras=['front'])


def box_of(actual):
    return np.array(project_cuboid(FRONT.frames[0], actual.pose, actual.size)[0])


def test_a_van_is_ranged_as_one_also_in_the_images_that_do_not_tell_its_kind():
    van = thing('car', 30, 0, scale=1.3)
    box = tuple(box_of(van) / ((LENS.width, LENS.height) * 2))

    def error(kinds):
        robot = Robot([(box, {'car': 0.99})], [(box, {'car': 0.3} | kinds)], cues=['size'])
        robot.see(4)
        return error_m(robot.map.objects[0], van)

    assert error({'van': 0.3, 'sedan': 0.03, 'suv': 0.05}) < 2.5 < 5 < error({})


def test_a_size_of_the_users_drops_the_built_in_kinds(tmp_path):
    (path := tmp_path / 'toys.yaml').write_text('car: {size: [0.4, 0.2, 0.15]}')
    assert not Priors(PerceptionSettings(priors_file=str(path)))['car'].kinds


def test_a_car_behind_a_hedge_is_not_put_far_beyond_it():
    car, world = thing('car', 25, 0, yaw=math.pi / 2), World(ground_z_m=0.0)
    left, top, right, bottom = box_of(car)
    shown = View('front', (left, top, right, top + 0.6 * (bottom - top)))
    built = world.perceiver.process(world.detector.expect(FRONT, [('car', 0.9, shown)]))
    assert error_m(built.objects[0], car) < 3.5


def test_a_hill_is_learnt_from_the_others_and_not_from_one_that_floats():
    bearings, ranges_m = np.linspace(-0.4, 0.4, 9), np.linspace(15, 40, 9)
    slopes = np.full(9, 0.03)
    slopes[[0, 4]] = np.nan, 0.3
    found, stddevs = slopes_by_others(bearings, ranges_m, slopes, np.full(9, 0.006), 0.018)
    assert found == pytest.approx(0.03, abs=0.008)
    assert stddevs.max() < 0.012
    alone = slopes_by_others(*(each[1:2] for each in (bearings, ranges_m, slopes, stddevs)), 0.018)
    assert np.ravel(alone) == pytest.approx([0, 0.018], abs=0.002)


@pytest.mark.parametrize(('said_m', 'ranges_m'), [(15.0, [10.5]), (19.0, [])])
def test_a_depth_network_is_corrected_for_the_lens_and_ignored_at_its_ceiling(said_m, ranges_m):
    def estimate(images):
        return [np.full((9, 16), said_m, np.float32) for _ in images]

    detector = World().detector
    perceiver = Perceiver(
        PerceptionSettings(tiling=False, vocabulary=['crate'], cues=['depth_network']),
        detector=detector,
        depth_models=DepthModel(estimate, ceiling_m=20, focal_length=1.5 * LENS.fy / LENS.height),
    )
    seen = [('crate', 0.9, View('front', (380, 280, 420, 315)))]
    built = perceiver.process(detector.expect(FRONT, seen))
    assert [each.position[0] for each in built.objects] == pytest.approx(ranges_m, abs=0.1)
