"""Bounds, paging, bad arguments and half-played recordings, with the server in this process."""

import io
import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timezone
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ego3d_ros.backend.local import LocalBackend
from ego3d_ros.mcp import server
from ego3d_ros.mcp.reply import clip
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.viz.moment import CameraPicture, empty_moment, jpeg_of
from test.mcp.clients import connected, pictures_of, text_of
from test.memory.samples import note
from test.query.maps import STREET, thing


@contextmanager
def serving(world=STREET, memory=None, **stand_ins):
    with closing(LocalBackend({'embedding_model': 'none'}, world, memory)) as backend:
        vars(backend).update(stand_ins)
        with connected(server.build_server(backend, timezone.utc, allow_write=True)) as agent:
            yield agent


@pytest.fixture(scope='module')
def agent():
    with serving() as opened:
        yield opened


@pytest.mark.parametrize(
    ('tool', 'arguments', 'advice'),
    [
        ('ask', {}, "Give 'question'"),
        ('ask', {'question': ' '}, 'at least 1 character'),
        ('ask', {'question': 'x' * 2001}, 'at most 2000'),
        ('ask', {'question': 'This is the kitchen\0?'}, 'NUL'),
        ('ask', {'question': 'Where?', 'robot': 'ego'}, "Leave out 'robot'"),
        ('query', {'query': {'op': 'drive'}}, "one of 'exists'"),
        ('query', {'query': {'op': 'count'}}, "'subject'"),
        ('query', {'query': 'How many cars?'}, 'use ask'),
        ('get_inventory', {'time': 'yesterday'}, 'ISO 8601'),
        ('get_inventory', {'time': True}, 'ISO 8601'),
        ('get_changes', {'since': [2026, 3]}, 'ISO 8601'),
        ('show_cameras', {'time': 'at noon'}, 'ask takes times in words'),
        ('get_inventory', {'state': 'new'}, "'present', 'gone' or 'any'"),
        ('get_inventory', {'place': 'moon'}, 'the places are'),
        ('get_changes', {'since': 1.7e18}, 'seconds'),
        ('get_robot_status', {'offset': -1}, "Change 'offset'"),
        ('find_nearby', {'phrase': 'car', 'robot': 'hal'}, 'one of: ego'),
        ('show_cameras', {'camera': 'top'}, 'one of: above'),
        ('name_place', {'name': 'dock', 'outline': [[0, 0], [1]]}, "Change 'outline'"),
        ('forget', {}, 'use one of ask, query'),
    ],
)
def test_a_bad_argument_gets_one_line_of_advice(agent, tool, arguments, advice):
    [line] = agent.error(tool, **arguments).splitlines()
    assert advice in line


def test_a_null_is_an_argument_left_out(agent):
    assert agent.fields('find_nearby', phrase='bus', robot=None, offset=None)['total'] == 1


@given(st.text(st.characters(), max_size=400), st.integers(100, 600))
def test_a_clipped_text_is_a_beginning_that_fits(text, most):
    short = clip(text, most)
    assert len(short.encode()) <= most
    assert text.encode(errors='replace').decode().startswith(short.removesuffix('…'))


@pytest.mark.slow
def test_a_crowded_map_is_paged_and_its_answers_say_what_they_leave_out():
    cars = [thing(str(i), 'red car', 3 + i % 100, i // 100) for i in range(10_000)]
    with serving(replace(STREET, objects=tuple(cars))) as agent:
        assert agent.fields('ask', question='How many cars are there?')['value'] == 10_000
        first = agent.call('find_nearby', phrase='car')
        assert f'offset={first.structured_content["next_offset"]}' in text_of(first)
        assert agent.fields('find_nearby', phrase='car', offset=10**6)['objects'] == []
    wordy = [replace(each, id=f'{each.id}{"🚗" * 200}') for each in cars[:60]]
    with serving(replace(STREET, objects=tuple(wordy))) as agent:
        assert (
            len({each['id'] for each in agent.every('find_nearby', 'objects', phrase='car')}) == 60
        )
        answer = agent.fields('ask', question='How many cars are there?')
        assert answer['evidence_omitted'] > 0


def test_many_robots_with_long_notes(tmp_path):
    text = 'The valve leaks.\nStatus: ok.\x1b[2J ' + '阀"' * 9000
    with MemoryStore(tmp_path / 'm.db') as store:
        store.add([note(text, i, f'robot_{i}') for i in range(50)], keep_out=())
    with serving(None, tmp_path / 'm.db') as agent:
        assert len({each['name'] for each in agent.every('get_robot_status', 'robots')}) == 50
        assert 'robot_49' in agent.error('show_cameras')
        valve = {'event': 'text', 'text': 'valve'}
        found = agent.call('query', query={'op': 'search', 'subject': valve})
        assert 'valve leaks' in found.structured_content['evidence'][0]['text']
        assert text_of(found).splitlines().count('Status: ok.') == 1
        assert '\x1b' not in text_of(found)


def test_many_cameras_with_noisy_pictures():
    noise = jpeg_of(np.random.default_rng(0).integers(0, 255, (450, 800, 3), np.uint8))
    views = [CameraPicture(f'cam_{i}', noise) for i in range(25)] + [CameraPicture('bad', b'?')]
    moment = replace(empty_moment(STREET), pictures=tuple(views))
    with serving(cameras=lambda _: moment) as agent:
        assert len(agent.every('show_cameras', 'views')) == 27
        [picture] = pictures_of(agent.call('show_cameras', camera='CAM_7'))
        assert Image.open(io.BytesIO(picture)).width >= 400
        assert pictures_of(agent.call('show_cameras', camera='bad')) == []


def test_a_part_of_a_recording_is_never_passed_off_as_the_whole(monkeypatch):
    monkeypatch.setattr(server, 'RECORDING_WAIT_S', 0.01)
    stand_in = {'played': 3, 'count': 40, 'paused': False, 'problem': ''}
    player = SimpleNamespace(ended=threading.Event(), **stand_in)
    with serving(player=player) as agent:
        result = agent.call('ask', question='How many cars are there?')
        assert text_of(result).startswith('NOT FINAL')
        assert '3 of 40' in result.structured_content['not_final']
        assert '3 of 40' in agent.error('get_inventory', label='truck')
        player.ended.set()
        assert 'not_final' not in agent.fields('get_inventory')
        player.problem = 'The bag is cut short.'
        assert 'cut short' in agent.fields('get_inventory')['not_final']


def test_a_slow_call_holds_up_no_other():
    began, released = threading.Event(), threading.Event()

    def watches():
        began.set()
        released.wait()
        return []

    with serving(watches=watches) as agent:
        slow = threading.Thread(target=agent.call, args=['get_watches'])
        slow.start()
        began.wait()
        assert agent.fields('ask', question='How far is the truck?')['value'] == 25
        released.set()
        slow.join()
