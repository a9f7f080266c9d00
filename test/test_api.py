"""The library, and the example that uses it."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ego3d_ros import api
from ego3d_ros.core.map_json import map_to_line
from ego3d_ros.demo.street import Street
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.memory import remembering
from test.memory.samples import drive, line, world
from test.query.maps import STREET

EXAMPLES = Path(__file__).parents[1] / 'examples'
LENS = api.Intrinsics(width=64, height=48, fx=50, fy=50, cx=32, cy=24)
BLACK = api.CameraImage('front', np.zeros((48, 64, 3), np.uint8), LENS, api.BODY_FROM_OPTICAL)


def test_a_map_file_is_asked_and_searched(tmp_path):
    (tmp_path / 'map.jsonl').write_text(map_to_line(STREET))
    with api.Ego3d(use_vlm=False) as ego3d:
        assert ego3d.ask('How far is the truck?').status == 'no_data'
        ego3d.load_map(tmp_path / 'map.jsonl')
        stages = []
        answer = ego3d.ask(
            'How far is the truck?', options=['5 m', '25 m'], on_progress=stages.append
        )
        assert (answer.value, answer.choice, stages) == (25, 1, [api.Progress('reasoning')])
        assert [each.id for each in ego3d.locate('car').objects] == ['5', '1', '4']


@pytest.fixture
def street(tmp_path):
    (tmp_path / 'map.jsonl').write_text(map_to_line(STREET))
    with api.Ego3d(use_vlm=False) as ego3d:
        ego3d.load_map(tmp_path / 'map.jsonl')
        yield ego3d


def test_a_query_is_run_and_a_plan_runs_again_to_the_same_answer(street):
    assert street.run({'op': 'distance', 'subject': {'noun': 'truck'}}).value == 25
    for question in ('How far is the truck?', 'How many cars are there?', 'And buses?'):
        answer = street.ask(question, options=['1', '3', '25'])
        assert answer.status == 'ok'
        assert street.run(json.loads(answer.plan_json)) == street.run(answer.plan_json) == answer


def cycle():
    query = {'op': 'clear'}
    query['then'] = query
    return query


@pytest.mark.parametrize(
    ('make', 'cause'),
    [
        (lambda: {'op': 'where'}, "'subject'"),
        (lambda: {'op': 'clear', 'distance_m': float('nan')}, "'distance_m'"),
        (lambda: {'op': 'clear', 'agents': {'ann'}}, 'type set'),
        (lambda: {'op': 'clear', 'say_in': '\ud800'}, 'not JSON'),
        (lambda: '{"op": "clear", "say_in": "\\ud800"}', "'say_in'"),
        (cycle, 'Circular'),
        (lambda: reduce(lambda inner, _: {'then': inner}, range(5000), {}), 'nested'),
        (lambda: {'op': reduce(lambda inner, _: [inner, inner], range(60), [])}, 'limit of 100000'),
        (lambda: None, 'JSON object'),
        (lambda: '', 'empty'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_bad_query_is_an_invalid_answer(street, make, cause):
    answer = street.run(make())
    assert (answer.status, cause in answer.text) == ('invalid', True), answer.text


def test_follow_ups_go_on_from_the_last_answer_until_another_map_is_loaded(street, tmp_path):
    street.run({'op': 'where', 'subject': {'noun': 'truck'}})
    assert street.ask('').status == 'invalid'
    assert street.ask('How far is it?').value == 25
    assert street.ask('And the bus?').value == 30
    assert street.ask('Go there').evidence[0].id == '8'
    street.load_map(tmp_path / 'map.jsonl')
    assert street.ask('How far is it?').status != 'ok'


def test_the_arguments_of_one_question_do_not_hold_for_the_next(street):
    assert street.ask('How far is the truck?', agents='bob', options=['1 m']).status == 'no_data'
    answer = street.ask('And the bus?')
    assert (answer.value, answer.choice) == (30, None)


@pytest.mark.parametrize(('epoch', 'status'), [('one', 'ok'), ('after a reboot', 'no_data')])
def test_a_remembered_object_is_a_goal_only_in_the_same_epoch(tmp_path, epoch, status):
    with remembering(tmp_path / 'a.db') as recorder:
        for each in drive():
            recorder.add(each)
    now = world(80, x=70, epoch=epoch, vocabulary=('truck', 'person'))
    (tmp_path / 'map.jsonl').write_text(map_to_line(now))
    with api.Ego3d({'embedding_model': 'none'}, memory=tmp_path / 'a.db', use_vlm=False) as ego3d:
        ego3d.load_map(tmp_path / 'map.jsonl')
        answer = ego3d.ask('Go to the red truck')
    assert answer.status == status
    if status == 'ok':
        assert answer.pose.pose.position == pytest.approx((36, 3.9, 0), abs=0.6)
    else:
        assert answer.pose is None


def test_a_remembered_goal_keeps_clear_of_the_objects_body(tmp_path):
    with remembering(tmp_path / 'a.db') as recorder:
        for each in drive():
            sized = tuple(replace(item, size=(8.0, 6.0, 3.0)) for item in each.objects)
            recorder.add(replace(each, objects=sized))
    now = world(80, x=70, epoch='one', vocabulary=('truck', 'person'))
    (tmp_path / 'map.jsonl').write_text(map_to_line(now))
    with api.Ego3d({'embedding_model': 'none'}, memory=tmp_path / 'a.db', use_vlm=False) as ego3d:
        ego3d.load_map(tmp_path / 'map.jsonl')
        answer = ego3d.ask('Go to the red truck')
    assert answer.pose.pose.position[0] == pytest.approx(36 + 5, abs=0.6)


@pytest.mark.parametrize(
    ('images', 'cause'),
    [
        ([], '1 to 8'),
        ([BLACK, BLACK], 'its own name'),
        ([replace(BLACK, rgb=BLACK.rgb[..., 0])], 'call for'),
        ([replace(BLACK, intrinsics=replace(LENS, fx=0))], 'focal'),
    ],
)
def test_bad_images_are_refused(images, cause):
    with pytest.raises(api.Ego3dError, match=cause):
        api.Ego3d().observe(images, 1)


def test_i_am_the_agent_and_one_name_is_not_taken_for_letters(tmp_path):
    with MemoryStore(tmp_path / 'fleet.db') as store:
        store.add([line('I opened the gate.', 0, 'ann'), line('I opened the gate.', 900, 'bob')])
    values = {'embedding_model': 'none', 'vlm': 'none'}
    with api.Ego3d(values, memory=tmp_path / 'fleet.db', agent='ann') as ego3d:
        assert ego3d.ask('When did I open the gate?').evidence[0].agent == 'ann'
        assert ego3d.ask('Who opened the gate?', agents='bob').evidence[0].agent == 'bob'
        assert ego3d.ask('Why was the gate opened?').status == 'unsupported'


def test_a_misspelt_parameter_is_refused():
    with pytest.raises(api.Ego3dError, match="did you mean 'profile'"):
        api.Ego3d({'profil': 'cpu'})


@pytest.mark.model
def test_the_example_measures_a_photo(tmp_path):
    street = Street()
    frame_set = next(street.frame_sets())
    Image.fromarray(frame_set.frames[0].decode()).save(tmp_path / 'ahead.png')
    command = [EXAMPLES / 'without_ros.py', tmp_path / 'ahead.png', 'Is there a car ahead?']
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    assert ' m ahead, ' in done.stdout
    assert done.stdout.splitlines()[-1].startswith('Yes')


@pytest.mark.model
def test_a_recording_is_played_and_asked(shared_data):
    with api.Ego3d({'profile': 'cpu'}, use_vlm=False) as ego3d:
        assert len(list(ego3d.play(shared_data / 'nuscenes', scene='scene-0003'))) == 1
        assert ego3d.ask('Is there a car ahead?').value == 1
