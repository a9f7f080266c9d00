"""Questions about what real recorders made of two robots' maps."""

import math
from contextlib import closing
from dataclasses import replace

import pytest

from ego3d_ros.core.answer import Question
from ego3d_ros.core.cognitive_map import CognitiveMap, MapCamera, MapObject
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.records import Episode, Thumbnail, Tombstone
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.memory import remembering, shared, sync_fleet
from ego3d_ros.pipeline.reasoner import build_reasoner
from test.query.history.logs import ask, codes, stamp_ns, write_memory

START_NS = stamp_ns('02 09:00')
PLACES = Places({'yard': [(-5, -5), (25, -5), (25, 5), (-5, 5)]})
TRUCK = (20.0, 3.0, 0.0)
PERSON = (13.0, 0.0, 0.0)


def at_ns(seconds):
    return START_NS + seconds * 10**9


def world(agent, seconds, x, y=0.0, yaw_rad=0.0, objects=(), site='depot', epoch='1'):
    ego = Pose.from_yaw(yaw_rad, (x, y, 0.0))
    built = CognitiveMap(
        stamp_ns=at_ns(seconds),
        frame_id='map',
        agent=agent,
        epoch=agent + epoch,
        ego=ego,
        objects=tuple(
            MapObject(
                id=label,
                label=label,
                colour=colour,
                score=1.0,
                position=position,
                motion='still',
                last_seen_ns=at_ns(seconds),
            )
            for colour, label, position in objects
        ),
        cameras=(MapCamera(name='front', pose=ego @ BODY_FROM_OPTICAL, horizontal_fov_rad=1.5),),
        vocabulary=('truck', 'person', 'forklift'),
    )
    return shared(built, site) if site else built


def record(folder, fleet=None, site='depot'):
    """robot_a drives 10 m and waits for a person. robot_b faces them, and robot_c faces away."""
    files = {name: folder / f'{name}.db' for name in ('robot_a', 'robot_b', 'robot_c')}
    with remembering(files['robot_a'], places=PLACES) as recorder:
        for t in range(60):
            person = [('blue', 'person', PERSON)] * (8 <= t < 20)
            recorder.add(
                world('robot_a', t, min(t, 10) - max(t - 20, 0), objects=person, site=site)
            )
            recorder.charging('robot_a', at_ns(t), 40 <= t < 50)
    for name, yaw_rad in (('robot_b', math.pi / 2), ('robot_c', -math.pi / 2)):
        with remembering(files[name], places=PLACES) as recorder:
            for t in range(60):
                truck = [('red', 'truck', TRUCK)] * (name == 'robot_b' and 35 <= t < 45)
                recorder.add(world(name, t, 15, -4, yaw_rad, truck, site))
    sync_fleet(fleet := fleet or folder / 'fleet.db', files)
    return fleet


@pytest.fixture(scope='module')
def fleet(new_memory, tmp_path_factory):
    return record(tmp_path_factory.mktemp('shared'), new_memory())


@pytest.fixture(scope='module')
def unlocalised(new_memory, tmp_path_factory):
    return record(tmp_path_factory.mktemp('apart'), new_memory(), site='')


def test_where_last_gives_a_goal_and_cites_the_episode(fleet):
    answer = ask(fleet, 'Where did anyone last see the lorry?')
    assert (answer.pose.frame_id, answer.pose.pose.position) == ('map', TRUCK)
    assert answer.time_ns == at_ns(44)
    assert (answer.evidence[0].agent, answer.evidence[0].place) == ('robot_b', 'yard')
    with MemoryStore(fleet) as store:
        assert isinstance(store.by_id([answer.evidence[0].id])[0], Episode)


def test_the_present_tense_is_not_answered_from_long_ago(fleet):
    assert ask(fleet, 'Is robot_a at the yard?', now_ns=at_ns(20)).value == 1
    assert ask(fleet, 'Is robot_b at the yard?', now_ns=at_ns(600)).value != 1
    assert ask(fleet, 'Was robot_a at the yard?', now_ns=at_ns(600)).value == 1


def test_who_is_doing_something_leaves_out_those_who_have_finished(fleet):
    assert ask(fleet, 'Which robots are in the yard?').text.startswith('robot_b, robot_c.')
    assert ask(fleet, 'How many robots were in the yard?').value == 3
    assert ask(fleet, 'Is robot_a charging?').value == 0
    assert ask(fleet, 'Who is charging?', now_ns=at_ns(45)).text.startswith('robot_a.')


def test_a_robots_place_is_that_of_the_moment_and_not_of_its_episode(fleet):
    assert 'outside the named places' in ask(fleet, 'Where is robot_a?').text
    assert 'at yard' in ask(fleet, 'Where was robot_a at 09:00:32?').text


@pytest.mark.parametrize(
    ('text', 'metres'),
    [
        ('How far did robot_a drive?', 49),
        ('How far has robot_a travelled in the last 10 seconds?', 10),
        ('What distance did robot_a cover before robot_a stopped?', 10),
        ('How far did robot_b move?', 0),
        ('How close did robot_a get to the person?', 3),
        ('How far did robot_a drive in the yard?', 26),
    ],
)
def test_paths_and_ranges_are_measured(fleet, text, metres):
    assert ask(fleet, text).value == pytest.approx(metres, abs=0.1)


def test_robots_are_ranked_by_path_and_by_range(fleet):
    names = 'robot_a', 'robot_b'
    assert ask(fleet, 'Which robot travelled the farthest?', *names).choice == 0
    assert ask(fleet, 'Who drove the shortest distance?', *names).choice == 1
    assert ask(fleet, 'Which robot came closest to the truck?', *names).choice == 1
    assert ask(fleet, 'How far did robot_a drive?', '5 m', '50 m').choice == 1


def test_what_is_at_a_place_lists_what_was_seen_there(fleet):
    assert 'red truck' in ask(fleet, 'What was at the yard?').text
    assert 'truck' not in ask(fleet, 'What is at the yard?').text


def test_the_goal_for_a_place_is_where_a_robot_has_stood_in_it(fleet):
    answer = ask(fleet, 'Go to the yard', world=world('robot_b', 60, 15))
    assert (answer.status, answer.pose.pose.position) == ('ok', pytest.approx((15, -4, 0)))


def test_what_one_did_while_another_charged(fleet):
    text = ask(fleet, 'What was robot_b doing while robot_a was charging?').text
    assert 'was at yard; was stopped for 10 s; saw a red truck' in text


def test_options_that_robots_track_are_computed_and_not_matched(fleet):
    text = 'What did robot_b do while robot_a was charging?'
    answer = ask(fleet, text, 'It was moving', 'It saw a person', 'It saw a truck')
    assert (answer.choice, codes(answer)) == (2, set())


def test_who_could_have_seen_goes_by_pose_and_camera(fleet):
    answer = ask(fleet, 'Could robot_b have seen the person that robot_a stopped for?')
    assert answer.value == 1
    assert 'occlusion_unknown' in codes(answer)
    answer = ask(fleet, 'Could robot_c have seen the person that robot_a stopped for?')
    assert answer.value == 0
    assert 'no working camera faced it' in answer.text
    text = 'Who could have seen the person robot_a stopped for?'
    assert ask(fleet, text, 'robot_c', 'robot_b').choice == 1


def test_distance_from_here_goes_through_the_shared_frame(fleet):
    # Its odometry starts 10 m along the shared frame's x axis.
    here = replace(world('robot_a', 59, 6), frame_id='odom', shared_from_fixed=Pose((10, 0, 0)))
    answer = ask(fleet, 'How far am I from where robot_b saw the truck?', world=here)
    assert (answer.value, answer.unit) == (pytest.approx(5.0), 'm')


def test_distance_between_two_robots_then(fleet):
    answer = ask(fleet, 'How far apart were robot_a and robot_b when robot_a last saw the person?')
    assert answer.value == pytest.approx(math.hypot(5, 4), abs=0.1)


def test_another_site_with_the_same_frame_name_is_not_compared(fleet):
    here = world('robot_a', 59, 6, site='elsewhere')
    assert (
        ask(fleet, 'How far am I from where robot_b saw the truck?', world=here).status == 'no_data'
    )
    answer = ask(fleet, 'Where did robot_b see the truck?', world=here)
    assert (answer.status, answer.pose) == ('ok', None)


def test_without_a_shared_frame_only_one_run_is_compared(unlocalised):
    text = 'How far am I from where robot_b saw the truck?'
    same_run = world('robot_b', 59, 20, site='')
    assert ask(unlocalised, text, world=same_run).value == pytest.approx(3.0)
    for here in (world('robot_b', 59, 20, site='', epoch='2'), world('robot_a', 59, 20, site='')):
        assert ask(unlocalised, text, world=here).status == 'no_data'
        assert ask(unlocalised, 'Where did robot_b see the truck?', world=here).pose is None
    text = 'Could robot_b have seen the person that robot_a stopped for?'
    assert ask(unlocalised, text).status == 'no_data'


def test_not_found_says_whether_anyone_was_looking(fleet):
    answer = ask(fleet, 'Did anyone see a ladder?')
    assert (answer.status, answer.value) == ('not_found', None)
    assert 'Nobody was looking' in answer.text
    answer = ask(fleet, 'Did anyone see a forklift?', 'yes', 'no')
    assert (answer.status, answer.value, answer.choice) == ('not_found', 0, 1)
    assert not codes(answer)


def test_whether_a_thing_moved_goes_by_what_was_seen_of_it(tmp_path):
    with remembering(tmp_path / 'a.db') as recorder:
        for t in range(10):
            objects = [('red', 'truck', TRUCK), ('yellow', 'forklift', (5.0 + t, 0.0, 0.0))]
            seen = world('robot_a', t, 0, objects=objects)
            truck, forklift = seen.objects
            recorder.add(replace(seen, objects=(truck, replace(forklift, motion='moving'))))
    for text in ('Has the {} moved?', 'Did the {} move?', 'Was the {} moving?'):
        moved, stood = (ask(tmp_path / 'a.db', text.format(it)) for it in ('forklift', 'truck'))
        assert (moved.status, moved.value, stood.value) == ('ok', 1, 0), (text, stood)
        assert 'forklift' in moved.evidence[0].text
        assert stood.status == 'not_found'


def test_a_colour_is_measured(fleet):
    assert ask(fleet, 'Who saw the white truck?').status == 'not_found'
    assert 'colour_differs' in codes(ask(fleet, 'Who saw the orange truck?'))


def test_agents_that_are_out_of_date_are_named(fleet):
    def stale(text):
        warnings = ask(fleet, text, now_ns=at_ns(3600)).warnings
        return [
            each.text.partition("'")[0] for each in warnings if each.code == 'agent_out_of_date'
        ]

    assert stale('Who saw the truck?') == ['robot_a', 'robot_b', 'robot_c']
    assert stale('When did robot_a charge?') == ['robot_a']


def test_a_robot_on_its_own_answers_for_itself_and_says_so(tmp_path):
    record(tmp_path)
    answer = ask(tmp_path / 'robot_b.db', 'Who saw the truck?', agent='robot_b')
    assert answer.text.startswith('robot_b')
    assert 'own_memory_only' in codes(answer)


def test_pictures_are_cited_and_forgetting_takes_all_away(new_memory, tmp_path):
    fleet = record(tmp_path, new_memory())
    with MemoryStore(fleet) as store:
        episode = store.records(Episode, agents=['robot_b'])[-1]
        times = {'start_ns': at_ns(36), 'end_ns': at_ns(36), 'episode': episode.id}
        picture = Thumbnail(
            id='t',
            agent='robot_b',
            text='',
            camera='front',
            jpeg=b'jpeg',
            object_ids=('truck',),
            **times,
        )
        store.add([picture])
        assert ask(fleet, 'Who saw the truck?').evidence[0].thumbnail == b'jpeg'
        forget(store, [Tombstone('', at_ns(30), at_ns(60))])
    for mode in ('auto', 'egomas'):
        assert 'truck' not in str(ask(fleet, 'Who saw the truck?', mode=mode).evidence)


def test_a_summary_answers_once_the_detail_is_pruned(new_memory, tmp_path):
    fleet = record(tmp_path, new_memory())
    with MemoryStore(fleet) as store, store.transaction():
        store.erase("kind NOT IN ('summary', 'event')", [])
    assert ask(fleet, 'Who saw the red truck?').text.startswith('robot_b.')


def test_a_denial_says_that_the_episode_in_progress_is_not_here_yet(fleet):
    def warned(text):
        return 'memory_behind' in codes(ask(fleet, text, now_ns=at_ns(80)))

    assert warned('Did robot_a see a truck?')
    assert warned('Did robot_b see a truck in the last minute?')
    assert not warned('Did robot_b see a truck?')
    assert not warned('Did robot_a see a truck yesterday?')


def test_a_reasoner_follows_a_file_that_was_replaced(tmp_path):
    path = write_memory(tmp_path / 'a.db')
    values = {'embedding_model': 'none'}
    with closing(build_reasoner(values, scene=None, memory=path)) as reasoner:
        question = Question(text='Where was the forklift last seen?')
        assert 'at yard' in reasoner.ask(question).text
        for file in tmp_path.iterdir():
            file.unlink()
        assert reasoner.ask(question).status == 'no_data'
        write_memory(path, [('robot_a', '04 09:00', 'gate', 'A forklift.')])
        assert 'at gate' in reasoner.ask(question).text
