"""The simulated yard errs as it says, and its scoring tells right from wrong."""

from dataclasses import replace

import numpy as np
import pytest

from ego3d_benchmarks.accuracy.site_scores import Claim, TrueClaim, mark
from ego3d_benchmarks.accuracy.site_simulated import PatrolledYard, score_claims
from ego3d_benchmarks.simulators.patrol import Patrol
from ego3d_benchmarks.simulators.yard import WALL, Stay


@pytest.fixture(scope='module')
def yard():
    return PatrolledYard(0)


def required(yard):
    return [true.claim for true in yard.truth() if true.is_required]


def test_a_perfect_answer_scores_one_with_or_without_what_was_only_glimpsed(yard):
    for said in (required(yard), [true.claim for true in yard.truth()]):
        objects, changes, _ = score_claims(yard, said)
        assert (objects.f1, changes.f1) == (1, 1)
        assert len(objects.right) > 40
        assert {claim.kind for claim in changes.right} == {'appeared', 'gone'}


def test_silence_scores_nothing_and_saying_everything_twice_two_thirds(yard):
    assert [marks.f1 for marks in score_claims(yard, [])[:2]] == [0, 0]
    objects, changes, _ = score_claims(yard, required(yard) * 2)
    assert (objects.f1, changes.f1) == pytest.approx((2 / 3, 2 / 3), abs=0.03)


@pytest.mark.parametrize(
    'fault',
    [
        {'kind': 'appeared'},
        {'label': 'bus'},
        {'xy': (0, 2.1)},
        {'earliest_ns': 6},
        {'latest_ns': 4},
    ],
)
def test_a_change_needs_its_kind_label_spot_and_time(fault):
    truth, said = (
        [TrueClaim(Claim('gone', 'car', (0, 0), 5, 5), 2)],
        Claim('gone', 'car', (1, 1), 1, 9),
    )
    assert mark([said], truth).f1 == 1
    assert mark([replace(said, **fault)], truth).figures() == {
        'f1': 0, 'right': 0, 'false': 1, 'missed': 1,
    }  # fmt: skip


def test_a_row_that_is_shifted_is_still_matched_one_to_one():
    truth = [TrueClaim(Claim('present', 'bicycle', (n, 0)), 1) for n in range(5)]
    assert mark([Claim('present', 'bicycle', (n + 0.8, 0)) for n in range(5)], truth).f1 == 1


def test_gone_is_unfounded_only_where_nobody_went_back(yard):
    ends = [int(patrol.stamps_ns[-1]) for patrol in yard.patrols]
    present = [claim for claim in required(yard) if claim.kind == 'present']
    gone = [replace(c, kind='gone', earliest_ns=ends[1], latest_ns=ends[5]) for c in present]
    far = [
        claim
        for claim in gone
        if claim.xy[0] > 110 and 'patrols 0' in claim.note and claim.note.endswith('----')
    ]
    revisited = [claim for claim in gone if claim.note.endswith('L')]
    assert far
    assert revisited
    assert score_claims(yard, far + revisited)[2] == far


def test_a_wall_hides_what_is_behind_it_and_an_absent_truck_does_not():
    def share_visible(*screens):
        thing = Stay(label='trash can', colour='', x=12, y=0, yaw_rad=0)
        return Patrol(0, [thing, *screens], np.random.default_rng(1)).visible[0, 0]

    screen = Stay(label=WALL, colour='', x=8, y=0, yaw_rad=np.pi / 2)
    assert share_visible() == share_visible(replace(screen, label='truck', first=1)) > 0.5
    assert share_visible(screen) == 0


def test_maps_are_repeatable_and_have_the_errors_of_cameras(yard):
    patrol = yard.patrols[2]
    maps = list(yard.maps(patrol))
    assert maps[:20] == list(yard.maps(patrol))[:20]
    robot_errors, relative_errors = [], []
    for step, world in enumerate(maps):
        here = complex(*(world.shared_from_fixed @ world.ego).position[:2])
        robot_errors.append(abs(here - patrol.xy[step]))
        for thing in world.objects:
            spot = complex(*world.shared_from_fixed.apply(thing.position)[:2])
            off_m = abs(patrol.things_xy[step, patrol.is_there] - spot).min()
            relative_errors.append(off_m / abs(spot - here))
    assert 0.1 < np.mean(robot_errors) < 0.45
    assert 0.03 < np.median(relative_errors) < 0.12
    in_view = patrol.is_in_view & patrol.is_there
    assert 0.5 < len(relative_errors) / in_view.sum() < 0.95
    ids = {thing.id for world in maps for thing in world.objects}
    assert len(ids) > 1.5 * in_view.any(axis=0).sum()
