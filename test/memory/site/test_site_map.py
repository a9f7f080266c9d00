"""What the site map concludes from patrols."""

import itertools
import math
import random
from dataclasses import replace

import pytest

from ego3d_ros.core.cognitive_map import FreeSpace, MapObject
from ego3d_ros.memory.site import evidence, identity
from ego3d_ros.pipeline.memory import sync_fleet
from test.memory.site.lane import Thing, at, drive, record, site, told

TRUCK, LADDER = Thing('truck', 20, -6, size=(6, 2.4, 3)), Thing('ladder', 12, 5, 'grey')


@pytest.fixture
def file(tmp_path):
    return tmp_path / 'a.db'


def test_twelve_passes_of_a_row_of_bicycles_count_them_once(file):
    row, noise = [Thing('bicycle', 15 + 1.2 * n, 4) for n in range(11)], random.Random(0)
    errors = [(noise.gauss(0, 0.2), noise.gauss(0, 0.2)) for _ in range(12)]
    record(file, *(drive(hour, row, error=error) for hour, error in enumerate(errors)))
    objects, changes = site(file)
    assert sorted(each.position[0] for each in objects) == pytest.approx(
        [each.x for each in row], abs=0.3
    )
    assert not changes
    assert max(len(each.passes) for each in objects) == 10


def test_a_change_lies_between_the_two_looks(file):
    record(file, drive(0, [TRUCK]), drive(1, [TRUCK]), drive(2, [LADDER]))
    gone, appeared = sorted(site(file)[1], key=lambda change: change.kind, reverse=True)
    assert (gone.kind, gone.object.label, appeared.kind) == ('gone', 'truck', 'appeared')
    for change in (gone, appeared):
        assert at(1) < change.earliest_ns <= at(1, 20) < at(2) <= change.latest_ns < at(2, 20)
    assert gone.object.probability < 0.5 < 0.9 < appeared.object.probability


@pytest.mark.parametrize(
    'blind',
    [
        {'y': 40.0},
        {'down': ('right', 'front', 'rear')},
        {'vocabulary': ('ladder',)},
        {'map_id': 'another yard'},
        {'map_id': ''},
    ],
    ids=str,
)
def test_nothing_is_gone_or_new_where_nobody_could_look(file, blind):
    record(file, drive(0, [], **blind), drive(1, [TRUCK]), drive(2, [], **blind))
    (truck,), changes = site(file)
    assert not changes
    assert not truck.found_gone


def test_what_a_truck_hides_is_not_gone(file):
    pallet, screen = Thing('pallet', 20, -12), Thing('truck', 20, -8, size=(12, 2.5, 3))
    record(file, drive(0, [pallet]), drive(1, [screen]))
    assert told(file) == [('appeared', 'truck')]


def test_nor_is_what_lies_behind_a_measured_wall(file):
    wall = FreeSpace((2.0,) * 120, (True,) * 120)
    record(file, drive(0, [LADDER]), drive(1, [], y=9.0, free_space=wall))
    assert not told(file)
    record(file, drive(2, [], y=9.0))
    assert told(file) == [('gone', 'ladder')]


def test_what_was_overlooked_once_is_still_the_same_object(file):
    record(file, drive(0, [LADDER]), drive(1, []))
    (gone,), _ = site(file)
    record(file, drive(2, [LADDER]))
    (back,), changes = site(file)
    assert (back.id, back.found_gone, changes) == (gone.id, None, [])


def test_what_was_away_for_two_passes_went_and_came(file):
    record(file, drive(0, [TRUCK]), drive(1, []), drive(2, []), drive(3, [TRUCK]))
    assert told(file) == [('appeared', 'truck'), ('gone', 'truck')]


def test_ghosts_and_people_are_no_site_objects(file):
    ghost, person = Thing('pallet', 20, 3, steps=range(19, 21)), Thing('person', 10, 3)
    record(file, drive(0, [LADDER]), drive(1, [LADDER, ghost, person]), drive(2, [LADDER]))
    objects, changes = site(file)
    assert ([each.label for each in objects], changes) == (['ladder'], [])


def test_a_broken_track_and_a_wrong_colour_make_no_second_object(file):
    parts = [replace(LADDER, steps=range(12)), replace(LADDER, x=12.3, steps=range(13, 40))]
    record(file, drive(0, [LADDER]), drive(1, [replace(LADDER, colour='green')]), drive(2, parts))
    (ladder,), changes = site(file)
    assert (ladder.colour, len(ladder.passes), changes) == ('grey', 3, [])


def test_another_colour_that_lasts_is_another_thing(file):
    blue = replace(TRUCK, colour='blue')
    record(file, *(drive(hour, [each]) for hour, each in enumerate([TRUCK, TRUCK, blue, blue])))
    assert [(each.colour, bool(each.found_gone)) for each in site(file)[0]] == [
        ('red', True),
        ('blue', False),
    ]


def test_a_colour_that_was_only_seen_in_one_light_was_no_other_thing(file):
    blue = replace(TRUCK, colour='blue')
    record(file, drive(0, [TRUCK]), drive(0.05, [TRUCK]), drive(1, [blue]), drive(2, [blue]))
    (truck,), changes = site(file)
    assert (len(truck.passes), changes) == (4, [])


def test_two_ends_of_a_thing_too_near_for_one_image_are_one_object(file):
    near = replace(TRUCK, y=-4)
    end = replace(near, y=-5.5, steps=range(17, 25))
    record(file, drive(0, []), drive(1, [near, end]))
    (truck,), (change,) = site(file)
    assert (change.kind, len(truck.before)) == ('appeared', 1)
    assert truck.detection_rate > 0.9


@pytest.mark.parametrize('unlike', [{'colour': 'blue'}, {'steps': range(10, 25)}], ids=str)
def test_a_neighbour_of_another_colour_or_that_was_seen_whole_is_no_such_end(file, unlike):
    near = replace(TRUCK, y=-4)
    record(file, drive(0, [near, replace(near, **{'y': -5.5, 'steps': range(17, 25), **unlike})]))
    assert len(site(file)[0]) == 2


def test_a_far_glimpse_does_not_overrule_a_clear_look_at_the_empty_spot(file):
    def with_glimpse(step, world):
        vague = MapObject(
            id='far', label='truck', score=0.3, position=(22.0, -9.0, 0.6), size=TRUCK.size,
            covariance=(4.0, 0, 0, 0, 30.0, 0, 0, 0, 1.0), last_seen_ns=world.stamp_ns,
        )  # fmt: skip
        return replace(world, objects=(vague,) * (step in (20, 21, 22)))

    afar = itertools.starmap(with_glimpse, enumerate(drive(1, [], agent='b', y=30.0)))
    record(file, drive(0, []), afar, drive(2, [TRUCK]))
    (truck,), (change,) = site(file)
    assert (change.kind, truck.agents) == ('appeared', ('a',))
    assert change.earliest_ns < at(1) < at(2) < change.latest_ns


def test_a_look_that_missed_both_of_two_duplicates_counts_once(file):
    record(file, drive(0, []), drive(1, [TRUCK]), drive(2, []))
    (truck,), _ = site(file)
    assert evidence.merged(truck, replace(truck, key='twin')).after == truck.after


def test_with_no_evidence_of_being_one_thing_one_went_and_another_appeared(file):
    record(file, drive(0, [LADDER]), drive(1, [replace(LADDER, x=30)]))
    assert told(file) == [('appeared', 'ladder'), ('gone', 'ladder')]


def test_what_is_tracked_from_spot_to_spot_has_moved_and_keeps_its_id(file):
    def forklift(step, world):
        x = 14 + min(max(step - 14, 0), 12)
        motion = 'moving' if 14 < step <= 26 else 'still'
        thing = MapObject(
            id='f', label='forklift', score=0.6, position=(x, 4.0, 1.0), motion=motion,
            last_seen_ns=world.stamp_ns,
        )  # fmt: skip
        return replace(world, objects=(thing,))

    record(file, itertools.starmap(forklift, enumerate(drive(0, []))))
    (before, after), (change,) = site(file)
    assert (change.kind, after.id) == ('moved', before.id)
    assert (change.object.origin.position[0], change.object.position[0]) == (14, 26)


def test_a_look_shows_a_move_only_if_nothing_else_has_that_look(file):
    other = replace(LADDER, x=22)
    record(file, drive(0, [LADDER, other]), drive(1, [replace(LADDER, x=30), other]))
    stays = sorted(site(file)[0], key=lambda each: each.position)

    def is_move(*looks):
        old, rest, new = (
            replace(stay, passes=tuple(each._replace(appearance=look) for each in stay.passes))
            for stay, look in zip(stays, looks, strict=True)
        )
        return identity.is_move(old, new, [old, rest, new])

    assert is_move('owl fwAA', 'owl AH8A', 'owl fwAA')
    assert not is_move('owl fwAA', 'owl fwAA', 'owl fwAA')
    assert not is_move('owl fwAA', 'owl AH8A', 'owl AAB/')


@pytest.mark.parametrize('order', ['ab', 'ba'])
def test_the_base_fuses_robots_in_whatever_order_they_arrive(tmp_path, order):
    pallet = Thing('pallet', 30, 4, 'brown')
    files = {
        'a': record(tmp_path / 'a.db', drive(0, [TRUCK, LADDER]), drive(2, [LADDER, pallet])),
        'b': record(
            tmp_path / 'b.db',
            drive(1, [TRUCK, LADDER], agent='b', error=(0.2, -0.2)),
            drive(3, [LADDER, pallet], agent='b'),
        ),
    }
    for agent in order:
        sync_fleet(tmp_path / 'base.db', {agent: files[agent]})
    objects, changes = site(tmp_path / 'base.db')
    assert sorted((each.label, each.agents) for each in objects) == [
        (label, ('a', 'b')) for label in ('ladder', 'pallet', 'truck')
    ]
    assert math.dist(objects[0].position[:2], (LADDER.x, LADDER.y)) < 0.3
    assert sorted(change.kind for change in changes) == ['appeared', 'gone']
    assert all(at(1) < c.earliest_ns < at(2) <= c.latest_ns < at(3) for c in changes)
