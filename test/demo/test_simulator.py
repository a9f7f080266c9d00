import numpy as np
import pytest

from ego3d_benchmarks.simulators.warehouse import Warehouse
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.geometry.boxes import project_cuboid
from ego3d_ros.core.geometry.camera import unproject
from ego3d_ros.demo.street import ROUTES, Street


def first_image(recording):
    return next(recording.frame_sets()).frames[0].decode()


def test_the_seed_decides_the_picture():
    assert np.array_equal(first_image(Street(3)), first_image(Street(3)))
    assert not np.array_equal(first_image(Street(3)), first_image(Street(4)))


def test_the_truck_is_drawn_where_its_truth_projects():
    street = Street()
    frame_set = next(street.frame_sets())
    truck = next(each for each in street.truth(frame_set) if each.label == 'truck')
    front = frame_set.frames[0]
    red, green, _ = np.moveaxis(front.decode().astype(int), 2, 0)
    right_half = np.arange(red.shape[1]) > front.intrinsics.cx
    rows, columns = np.nonzero((red > 3 * green) & right_half)
    left, top, right, _ = project_cuboid(front, truck.pose, truck.size)[0]
    assert (columns.min(), rows.min(), columns.max()) == pytest.approx((left, top, right), abs=5)
    assert truck.size == pytest.approx((7.2, 2.4, 3.2), abs=0.1)


def test_velocities_are_the_change_in_position():
    street = Street(frames=2)
    before, after = (street.truth(each) for each in street.frame_sets())
    for a, b in zip(before, after, strict=True):
        assert (b.pose.translation - a.pose.translation) / 0.5 == pytest.approx(
            a.velocity, abs=0.25
        )
    assert {each.label for each in before if any(each.velocity)} == {'car', 'person'}


@pytest.mark.slow
def test_two_robots_share_a_truck_at_different_times_and_each_sees_something_alone():
    seen, stamps = [], []
    for route in ROUTES:
        street = Street(frames=3, route=route, period_s=2.75)
        sets = list(street.frame_sets())
        stamps += [each.stamp_ns for each in sets]
        seen.append(
            {t.id: t.pose for each in sets for t in street.truth(each) if not t.mostly_hidden}
        )
        (west, south), _, (east, north), _ = street.places['crossroads']
        x, y, _ = sets[-1].fixed_from_base.position
        assert (west < x < east, south < y < north) == (True, True)
    a, b = seen
    assert stamps == sorted(stamps)
    assert a['red-truck'] == b['red-truck']
    assert ('yellow-car' in a.keys() - b.keys(), 'green-bus' in b.keys() - a.keys()) == (True, True)


def test_an_unknown_route_is_refused():
    with pytest.raises(InputError, match='robot_a or robot_b'):
        Street(route='robot_c')


def test_warehouse_depth_is_noisy_holed_and_lands_on_the_true_boxes():
    warehouse = Warehouse()
    frame_set = list(warehouse.frame_sets())[3]
    (camera,) = frame_set.depths
    depth = camera.decode()
    assert np.array_equal(depth, camera.decode(), equal_nan=True)
    assert 0.05 < np.isnan(depth).mean() < 0.4
    assert 0.002 < np.nanstd(depth[-1, 300:340]) < 0.05
    truth = {each.id: each for each in warehouse.truth(frame_set)}
    heights = set()
    for name, view in warehouse.true_views(frame_set).items():
        left, top, right, bottom = map(round, view.box)
        rows, columns = np.nonzero(np.isfinite(depth[top:bottom, left:right]))
        if len(rows) > 500:
            pixels = np.column_stack([columns + left, rows + top])
            optical = unproject(camera.intrinsics, pixels) * depth[rows + top, columns + left, None]
            local = (truth[name].pose.inverse @ camera.fixed_from_camera).apply(optical)
            assert (np.abs(local) < np.array(truth[name].size) / 2 + 0.1).all(axis=1).mean() > 0.5
            heights.add(round(truth[name].pose.position[2], 2))
    assert len(heights) >= 3
    assert len({(each.label, *np.round(each.size, 3)) for each in truth.values()}) == 1
