"""One robot's round of a site, as the real recorder keeps it: its path, and what came and went."""

import json
import math
from dataclasses import replace

import pytest

from ego3d_ros.memory.exchange import import_file
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.memory import remembering
from test.query.history.logs import ask, codes, write_memory
from test.query.history.test_recorded import at_ns, world


def box(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


PLACES = Places(
    {
        'dock': box(-5, -5, 5, 5),
        'hall': box(15, -10, 50, 40),
        'office': box(25, -3, 35, 3),
        'shed': box(-50, -50, -40, -40),
    }
)
TRUCK = ('red', 'truck', (8.0, 1.0, 0.0))
NEAR_LIFT = ('yellow', 'forklift', (42.0, 25.0, 0.0))
FAR_LIFT = ('green', 'forklift', (22.0, 2.0, 0.0))
END_S = 580


def moment(t):
    """It waits at the dock while a truck comes, goes and returns; drives east; and turns north."""
    x, y = min(max(t - 500, 0), 40), min(max(t - 545, 0), 20)
    yaw_rad = min(max(t - 540, 0), 5) * math.pi / 10
    objects = [TRUCK] * (100 <= t < 200 or 400 <= t < 505)
    objects += [FAR_LIFT] * (512 <= t < 520) + [NEAR_LIFT] * (560 <= t < 570)
    seen = world('rover', t, x, y, yaw_rad, objects)
    return replace(seen, objects=tuple(replace(each, id=each.colour) for each in seen.objects))


@pytest.fixture(scope='module')
def memory(new_memory):
    path = new_memory()
    with remembering(path, places=PLACES) as recorder:
        for t in range(END_S):
            seen = moment(t)
            if t > 550:
                down = replace(seen.cameras[0], name='rear', state='missing')
                seen = replace(seen, cameras=(*seen.cameras, down))
            recorder.battery('rover', at_ns(t), 0.4)
            recorder.add(seen)
    return path


@pytest.mark.parametrize(
    ('text', 'seconds'),
    [
        ('When did the truck first show up?', 100),
        ('When did the truck first leave?', 199),
        ('When did the truck come back?', 400),
        ('When did you turn left?', 540),
        ('When did you pass the green forklift?', 512),
        ('When did you enter the hall?', 515),
        ('When did you leave the office?', 535),
    ],
)
def test_a_moment_is_that_of_the_event(memory, text, seconds):
    answer = ask(memory, text)
    assert answer.time_ns == pytest.approx(at_ns(seconds), abs=3e9), answer.text


@pytest.mark.parametrize(
    ('text', 'value'),
    [
        ('How many times did you visit the hall?', 1),
        ('Have you left the hall?', 0),
        ('Did you see a green forklift in the hall?', 1),
        ('Did you turn right?', 0),
        ('How many left turns did you make?', 1),
        ('How many forklifts did you see?', 2),
        ('How many people visited the dock?', 0),
        ('Did you see a forklift within 10 m?', 1),
        ('Did you see a forklift within 1 m?', 0),
        ('Did you enter the hall twice?', 0),
        ('Did you see more than one forklift?', 1),
        ('What is your battery level?', 0.4),
    ],
)
def test_a_value_is_worked_out(memory, text, value):
    answer = ask(memory, text)
    assert answer.value == pytest.approx(value), answer.text


def test_a_place_inside_another_counts_towards_it(memory):
    assert ask(memory, 'How long were you in the hall?').value == pytest.approx(64, abs=3)


def test_where_nobody_has_been(memory):
    assert ask(memory, 'Where has nobody been?').text.startswith('shed.')


def test_a_robots_state_names_its_place_and_what_is_down(memory):
    text = ask(memory, 'How is rover doing?').text
    assert all(part in text for part in ('at hall', 'battery 40%', 'rear down'))


@pytest.mark.parametrize(
    ('text', 'position'),
    [
        ('Where is the nearest forklift?', NEAR_LIFT[2]),
        ('Where is the green forklift?', FAR_LIFT[2]),
        ('Where is the forklift in the hall that is farthest from me?', FAR_LIFT[2]),
    ],
)
def test_what_the_map_lacks_is_found_in_the_memory(memory, text, position):
    answer = ask(memory, text, world=moment(END_S))
    assert (answer.method, answer.pose.pose.position) == ('memory', position), answer.text


def test_a_place_is_looked_up_though_there_is_a_live_map(memory):
    answer = ask(memory, 'Is the green forklift in the hall?', world=moment(END_S))
    assert (answer.value, 'assumed' in codes(answer)) == (1, True)


def test_the_goal_for_an_event_is_where_the_robot_stood(memory):
    answer = ask(memory, 'Go back to where you turned left', world=moment(END_S))
    assert answer.pose.pose.position[:2] == pytest.approx((40, 0), abs=1)


def test_where_a_robot_was_is_told_for_the_moment_named(memory):
    assert ask(memory, 'Where were you at 9:08?').pose.pose.position[:2] == pytest.approx((0, 0))


def test_no_person_at_a_place_names_the_robots_that_were_there(memory):
    answer = ask(memory, 'Was anyone in the office?')
    assert (answer.value, 'rover had been there' in answer.text) == (0, True)


def test_a_log_is_read_with_its_names_its_places_and_its_comings_and_goings(tmp_path):
    log = write_memory(
        tmp_path / 'log.db',
        [
            ('Ada', '02 09:00', 'porch', 'A white van arrived.'),
            ('Ada', '02 09:10', 'cellar', 'Swept the floor. Polished the rail.'),
            ('Max', '02 09:20', 'attic', 'The hatch was left open.'),
            ('Max', '02 09:40', 'porch', 'The van left.'),
        ],
    )
    assert ask(log, 'Who polished the rail in the cellar?').text.startswith('Ada.')
    assert ask(log, 'Who polished the cellar?').text.startswith('Ada.')
    assert ask(log, 'Did Ada polish in the cellar?').value == 1
    assert 'the rail' in ask(log, 'What did Ada polish?').text
    assert ask(log, 'How long was the van at the porch?').value == 40 * 60
    assert ask(log, 'Who opened the hatch?').text.startswith('None of the agents')


@pytest.mark.parametrize(('last_x', 'minutes'), [(20, 3), (0, 2)])
def test_without_outlines_only_a_place_on_the_way_lies_inside(tmp_path, last_x, minutes):
    lines = tmp_path / 'log.jsonl'
    with lines.open('w') as file:
        for minute, (place, x) in enumerate([('hall', 0), ('booth', 10), ('hall', last_x)]):
            start = at_ns(60 * minute) / 1e9
            record = {'agent': 'Ada', 'start': start, 'end': start + 60, 'text': 'Quiet.'}
            where = {'place': place, 'position': [x, 0, 0], 'frame_id': 'map'}
            print(json.dumps(record | where), file=file)
    with MemoryStore(tmp_path / 'log.db') as store:
        import_file(store, lines)
    assert ask(tmp_path / 'log.db', 'How long was Ada in the hall?').value == 60 * minutes


def test_the_nearest_of_what_walks_about_is_the_latest_seen(tmp_path):
    with remembering(tmp_path / 'a.db') as recorder:
        for t in range(100):
            recorder.add(world('rover', t, 0, objects=[('red', 'dog', (5, 0, 0))] * (t < 10)))
    answer = ask(tmp_path / 'a.db', 'Where is the nearest dog?')
    assert (answer.time_ns, 'unverified' in codes(answer)) == (at_ns(9), True)
