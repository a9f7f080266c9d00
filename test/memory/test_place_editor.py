import math
from dataclasses import replace

import pytest

from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Place, Space, Summary, Visit
from ego3d_ros.memory import place_editor
from ego3d_ros.memory.exchange.importer import import_file
from ego3d_ros.memory.place_editor import PlaceEditor
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.places import Places, goal_of
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.pipeline.memory import remembering, shared
from test.memory.samples import at, world

NORTH = Space('map', 'any run', 'north')
SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]
HORSESHOE = [(0, 0), (50, 0), (50, 50), (45, 50), (45, 5), (5, 5), (5, 50), (0, 50)]


def robot(store, seconds=0, x=0.0, site='north', **fields):
    here = world(seconds, x, **fields)
    return PlaceEditor(store, at(seconds), 'a', shared(here, site) if site else here)


def test_a_spot_is_named_in_the_shared_frame_and_is_its_own_goal(store):
    localised = {'shared_frame': 'map', 'map_id': 'north', 'frame_id': 'odom'}
    turned = Pose.from_yaw(math.pi / 2, (100, 0, 0))
    robot(store, x=5, site='', shared_from_fixed=turned, **localised).name_spot('The Kitchen')
    places = stored_places(store)
    assert [places.at((100, y), NORTH) for y in (2.5, 7.5, 8.5)] == ['Kitchen', 'Kitchen', '']
    assert places.at((100, 5), Space('map', '', 'south')) == ''
    goal = goal_of(*places.called('the kitchen', NORTH))
    assert (*goal.position, goal.yaw_rad) == pytest.approx((100, 5, 0, math.pi / 2))
    assert stored_places(store) is places
    consolidate(store)
    assert not store.records(Summary)


def test_a_renamed_place_keeps_its_goal_and_takes_no_others_name(store):
    [kitchen] = robot(store, x=4.0).name_spot('kitchen').places
    robot(store, 1, x=20.0).name_spot('hall')
    with pytest.raises(Ego3dError, match='another place'):
        robot(store, 2).rename('kitchen', 'The Hall')
    robot(store, 3).rename('kitchen', 'pantry')
    robot(store, 4).rename('pantry', 'Pantry')
    held = {each.place: each for each in stored_places(store).records}
    assert sorted(held) == ['Pantry', 'hall']
    assert (held['Pantry'].outline, goal_of(held['Pantry'])) == (kitchen.outline, goal_of(kitchen))


def test_neighbouring_spots_share_what_lies_between(store):
    robot(store, x=0).name_spot('sink')
    robot(store, x=2).name_spot('oven')
    places = stored_places(store)
    assert [places.at((x, 0), NORTH) for x in (0, 0.9, 1.1, 2)] == ['sink', 'sink', 'oven', 'oven']
    assert places.contains('sink', (2, 0), NORTH)


def test_the_goal_of_a_concave_place_is_well_inside_it(store):
    (hall,) = robot(store).name_outline('hall', HORSESHOE).places
    x, y, _ = goal_of(hall).position
    around = [(x + dx, y + dy) for dx in (-2, 2) for dy in (-2, 2)]
    assert all(stored_places(store).contains('hall', point, NORTH) for point in around)


def test_the_last_naming_holds_when_the_clock_has_gone_back_and_sites_are_apart(store):
    robot(store, 100, x=0).name_spot('dock')
    robot(store, 100, x=70, site='south').name_spot('dock')
    assert 'replaces' in robot(store, 50, x=20).name_spot('Dock').text
    assert [p.position[0] for p in robot(store).list_places().places] == [20]
    with pytest.raises(Ego3dError, match='north and south; give map_id'):
        PlaceEditor(store, at(10)).remove('dock')
    robot(store, 10).remove('the DOCK')
    assert [p.space.map_id for p in stored_places(store).records] == ['south']


def test_a_further_site_is_made_only_with_its_frame(store):
    robot(store).name_spot('dock')
    base = PlaceEditor(store, at(10))
    with pytest.raises(Ego3dError, match="site 'nort', only 'north'"):
        base.name_outline('bay', SQUARE, map_id='nort')
    base.name_outline('bay', SQUARE, 'map', 'south')
    assert {p.space.map_id for p in stored_places(store).records} == {'north', 'south'}


def test_without_a_shared_frame_a_place_lasts_for_the_run(tmp_path):
    with MemoryStore(tmp_path / 'a.db') as store:
        assert 'shared_frame' in robot(store, site='').name_spot('dock').text
        for seconds, epoch, holding in ((1, 'one', 1), (100, 'two', 0)):
            with remembering(store.location) as recorder:
                for step in range(3):
                    recorder.add(world(seconds + step, epoch=epoch))
            places = stored_places(store)
            assert (len(places.records), len(places.lapsed)) == (holding, 1 - holding)
        assert [visit.space.epoch for visit in store.records(Visit)] == ['one']


@pytest.mark.parametrize(
    ('edit', 'status', 'reason'),
    [
        (lambda e: replace(e, world=None).name_spot('x'), 'no_data', 'no map'),
        (lambda e: replace(e, now_ns=at(60)).name_spot('x'), 'no_data', '60 s old'),
        (
            lambda e: replace(e, world=replace(e.world, shared_from_fixed=None)).name_spot('x'),
            'no_data',
            'not localised',
        ),
        (
            lambda e: replace(e, world=world(0, frame_id='base_link')).name_spot('x'),
            'no_data',
            'no odometry',
        ),
        (lambda e: PlaceEditor(e.store, 1).name_spot('x'), 'invalid', 'give an outline'),
        (lambda e: PlaceEditor(e.store, 1).name_outline('x', SQUARE), 'invalid', 'map_id'),
        (lambda e: e.name_outline('x', SQUARE, 'base_link'), 'invalid', "in 'map'"),
        (lambda e: e.name_outline('x', SQUARE[:2]), 'invalid', '3 to 256'),
        (lambda e: e.name_outline('x', SQUARE * 100), 'invalid', '3 to 256'),
        (lambda e: e.name_outline('x', [(0, 0), (1, 1), (2, 2)]), 'invalid', 'no area'),
        (lambda e: e.name_outline('x', [(0, 0), (9, 9), (9, 0), (0, 2)]), 'invalid', 'cross'),
        (lambda e: e.name_outline('x', [*SQUARE, (math.nan, 0)]), 'invalid', 'numbers'),
        (lambda e: e.name_spot('x', math.nan), 'invalid', 'radius_m'),
        (lambda e: e.name_spot(' '), 'invalid', '1 to 256'),
        (lambda e: e.name_spot('x' * 257), 'invalid', '1 to 256'),
        (lambda e: e.name_spot('\x1b[2Jx'), 'invalid', 'control'),
        (lambda e: e.remove('x'), 'not_found', 'No place has been named'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_refusal_says_why_and_stores_nothing(store, edit, status, reason):
    with pytest.raises(Ego3dError, match=reason) as refusal:
        edit(robot(store))
    assert (refusal.value.status, store.head) == (status, 0)


def test_a_name_that_must_be_new_is_taken_only_on_its_own_site(store):
    robot(store).name_spot('dock')
    with pytest.raises(Ego3dError, match="already called 'dock'"):
        robot(store, 1).name_outline('The Dock', SQUARE, only_new=True)
    robot(store, 2, site='south').name_spot('dock', only_new=True)
    assert [len(each.outline) for each in stored_places(store).records] == [16, 16]


def test_at_the_limit_a_place_can_still_be_moved(store, monkeypatch):
    monkeypatch.setattr(place_editor, 'MAX_NAMED', 1)
    robot(store).name_spot('dock')
    robot(store, x=9).name_spot('dock')
    with pytest.raises(Ego3dError, match='the limit'):
        robot(store).name_spot('gate')


def run_with(path, seconds, **polygons):
    with remembering(path, places=Places(polygons)) as recorder:
        for step in range(3):
            recorder.add(shared(world(seconds + step, 1), 'north'))
    with MemoryReader(path) as reader:
        held = {p.place: p.outline[2] for p in stored_places(reader).in_space(NORTH)}
        return held, len(reader.records(Place))


def test_a_files_places_are_written_when_they_change(tmp_path):
    path = tmp_path / 'a.db'
    for seconds in (100, 200):
        both = run_with(path, seconds, dock=SQUARE, hall=HORSESHOE)
        assert both == ({'dock': (4, 4), 'hall': (50, 50)}, 2)
    assert run_with(path, 0, dock=HORSESHOE) == ({'dock': (50, 50)}, 4)
    with MemoryReader(path) as reader:
        assert not stored_places(reader).in_space(Space('map', '', 'south'))


def test_a_naming_hides_the_files_place_until_it_is_removed(tmp_path):
    run_with(path := tmp_path / 'a.db', 0, dock=SQUARE)
    with MemoryStore(path) as store:
        with pytest.raises(Ego3dError, match='places_file of a'):
            robot(store, 10).remove('dock')
        assert 'places_file' in robot(store, 10, x=30).name_spot('dock').text
        run_with(path, 100, dock=SQUARE)
        assert not store.records(Visit, start_ns=at(100))
        assert 'holds again' in robot(store, 200).remove('dock').text
        assert stored_places(store).at((1, 1), NORTH) == 'dock'


def test_an_imported_place_with_no_outline_is_passed_over(store, tmp_path):
    (lines := tmp_path / 'in.jsonl').write_text(
        '{"kind": "place", "id": "1", "agent": "a", "start": 1700000000, "text": "x", "place": "x"}'
    )
    assert import_file(store, lines).stored == 1
    assert stored_places(store).records == ()
