from dataclasses import replace

import cv2
import numpy as np
import pytest

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.frames import CameraFrame, Intrinsics
from ego3d_ros.core.geometry.boxes import iou, project_cuboid
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.scene import ViewRequest
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.perception.camera_schedule import CameraSchedule
from ego3d_ros.sensors.decoding import decode_compressed, decode_reduced
from test.perception.world import World, error_m, frame_set, thing


def names(frames):
    return [frame.camera for frame in frames]


def test_a_moving_rig_shares_its_budget_and_starves_no_camera():
    schedule = CameraSchedule()
    first, *rest = (
        names(schedule.choose(frame_set(step / 2, Pose((step, 0, 0))).frames, 0.375))
        for step in range(9)
    )
    assert len(first) == 4
    assert sum(map(len, rest)) == 12
    assert {name for chosen in rest[:3] for name in chosen} == set(first)


def test_a_still_view_is_skipped_until_something_small_changes_or_it_grows_old():
    schedule, with_visitor = CameraSchedule(), frame_set(1)
    image = with_visitor.frames[3].decode()
    image[200:240, 400:415] = 0
    frames = (*with_visitor.frames[:3], replace(with_visitor.frames[3], decode=image.copy))
    schedule.choose(frame_set(0).frames, 0.75)
    assert names(schedule.choose(frame_set(0.5).frames, 0.75)) == []
    assert names(schedule.choose(frames, 0.75)) == ['back']
    assert len(schedule.choose(frame_set(2.5).frames, 0.75)) == 3


def test_a_skipped_camera_reports_predicted_boxes_and_can_still_be_asked():
    world, car = World(compute_budget=0.5), thing('car', 30, 4)
    for step in range(8):
        frames = frame_set(step / 2, Pose((1.5 * step, 0, 0)), cameras=['front', 'back'])
        built = world.process(frames, [car])
        if step > 2 and built.cameras[1].state == 'skipped':
            break
    (item,) = built.objects
    (view,) = item.views
    assert (view.camera, view.predicted) == ('front', True)
    assert iou(view.box, project_cuboid(frames.frames[0], car.pose, car.size)[0]) > 0.7
    assert [hit.object for hit in world.perceiver.locate(built, 'car', Deadline()).hits] == [item]
    assert world.perceiver.views(built, [ViewRequest('front', '1', view.box)], Deadline())[0].jpeg


def test_depth_runs_on_a_share_of_the_images_of_every_frame_set():
    calls = []

    def depth(image):
        calls.append(image)
        return np.ones((9, 16), np.float32)

    world, counts = World(depth, depth_every=2), []
    for step in range(3):
        world.see(step, [])
        counts.append(len(calls))
    assert counts == [2, 4, 6]


def test_a_predicted_map_moves_what_moves_and_can_be_pinned():
    world = World(footprint=[1, 1, 1, -1, -1, -1, -1, 1])
    for step in range(8):
        observed = world.see(step / 2, [thing('person', 10, -3 + 0.7 * step)])
    predicted = world.perceiver.predict(observed, to_ns(4.5), Pose((2, 0, 0)))
    (before,), (after,) = observed.objects, predicted.objects
    assert error_m(after, thing('person', 10, 3.3)) < 0.5
    assert after.covariance[0] > before.covariance[0]
    assert after.clearance_m < before.clearance_m - 1
    assert (predicted.observed_ns, after.last_seen_ns) == (observed.stamp_ns,) * 2
    assert predicted.cameras[0].pose.position[0] == pytest.approx(2.5)
    assert world.perceiver.pinned(predicted.epoch, predicted.stamp_ns) is predicted
    assert world.perceiver.locate(predicted, 'person', Deadline()).hits[0].object == after


@pytest.mark.parametrize(('needed_px', 'height'), [(960, 1080), (2000, 2160), (100, 270)])
def test_a_jpeg_is_decoded_only_as_large_as_needed(needed_px, height):
    jpeg = cv2.imencode('.jpg', np.full((2160, 3840, 3), (0, 0, 255), np.uint8))[1].tobytes()
    frame = CameraFrame(
        camera='front',
        frame_id='front',
        stamp_ns=0,
        intrinsics=Intrinsics(width=3840, height=2160, fx=2e3, fy=2e3, cx=1920, cy=1080),
        fixed_from_camera=Pose(),
        decode=lambda: decode_compressed(jpeg),
        decode_reduced=lambda factor: decode_reduced(jpeg, 'jpeg', factor),
    )
    image = frame.image(needed_px)
    assert image.shape[0] == height
    assert image[0, 0] == pytest.approx((255, 0, 0), abs=2)


def test_a_camera_that_the_budget_starves_is_named():
    world = World(compute_budget=0.05)
    maps = [world.see(step / 2, [], cameras=['front']) for step in range(10)]
    assert [each.code for built in maps for each in built.warnings] == ['camera_stale']
