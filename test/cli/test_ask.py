"""`ego3d ask` as a process."""

import json
import os

import jsonschema
import pytest

from ego3d_ros.core.map_json import map_to_line
from test.cli.command import ego3d
from test.query.maps import STREET

HOW_FAR = {'op': 'distance', 'subject': {'noun': 'truck'}}


@pytest.fixture
def street(tmp_path):
    (tmp_path / 'the street.jsonl').write_text(map_to_line(STREET) + '\n')
    return tmp_path / 'the street.jsonl'


def test_json_is_one_document_and_needs_no_torch(street):
    done = ego3d(
        'ask', 'How far is the white car?', '--map', street, '--option', '3 m', '--option', '11 m',
        '--now', '2023-11-14T22:13:30Z', '--json', flags=['-X', 'importtime'],
    )  # fmt: skip
    answer = json.loads(done.stdout)
    assert (answer['status'], answer['value'], answer['unit'], answer['choice']) == (
        'ok',
        12,
        'm',
        1,
    )
    assert answer['pose']['position'] == [12, 0, 0]
    assert answer['evidence'][0].items() >= {'id': '1', 'agent': 'ego', 'time': 1.7e9}.items()
    assert answer['warnings'] == [{'code': 'stale_map', 'text': 'The map is 10.0 s old.'}]
    assert json.loads(answer['plan_json'])['op'] == 'distance'
    assert ' torch\n' not in done.stderr


def test_an_ascii_locale_prints_any_answer(street):
    ascii_only = os.environ | {'PYTHONIOENCODING': 'ascii'}
    done = ego3d('ask', 'Where is the café?', '--map', street, '--no-vlm', env=ascii_only)
    assert (done.returncode, 'caf' in done.stdout) == (0, True)


def test_any_answer_is_a_success(street):
    done = ego3d('ask', 'Where is the [red] giraffe?', '--map', street, '--no-vlm')
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, 'I see no red giraffe.')


def test_a_question_over_the_limit_is_refused_before_any_perception():
    answer = json.loads(ego3d('ask', 'x' * 3000, '--source', 'never read', '--json').stdout)
    assert (answer['status'], 'the limit is 2000' in answer['text']) == ('invalid', True)


def test_what_is_gone_from_the_map_is_looked_up_in_the_memory(street, tmp_path):
    record = {'agent': 'ego', 'start': 1.7e9 - 90, 'end': 1.7e9 - 60, 'place': 'dock',
              'text': 'A forklift stands at the dock.'}  # fmt: skip
    (tmp_path / 'log.jsonl').write_text(json.dumps(record))
    ego3d('memory', 'import', tmp_path / 'log.jsonl', '--memory', tmp_path / 'm.db')
    done = ego3d(
        'ask', 'Where is the forklift?', '--map', street, '--memory', tmp_path / 'm.db',
        '-p', 'embedding_model:=none', '--no-vlm', '--json',
    )  # fmt: skip
    answer = json.loads(done.stdout)
    assert (answer['status'], answer['method'], 'dock' in answer['text']) == ('ok', 'memory', True)


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (['Why?'], 'nothing to ask'),
        (['Why?', '--map', 'absent.jsonl'], 'absent.jsonl'),
        (['Why?', '--map', 'a', '--source', 'b'], 'not both'),
        (['Why?', '--map', 'a', '--now', 'teatime'], '--now'),
        (['Why?', '--map', 'a', '--mode', 'guess'], 'ego3d_vlm'),
        (['Why?', '--map', 'a', '--query', '{}'], 'a QUESTION or --query'),
        (['--map', 'a', '--query', '{}', '--mode', 'egomas'], "the query's op"),
        (['--map', 'a', '--query', '@absent.json'], 'cannot read absent.json'),
        (['--map', 'a', '--query', '@'], 'the name of a file'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_bad_input_is_one_line_and_status_2(arguments, cause):
    done = ego3d('ask', *arguments)
    assert (done.returncode, done.stdout, done.stderr.count('\n')) == (2, '', 1)
    assert cause in done.stderr


def test_the_prompt_follows_it_from_one_line_to_the_next(street):
    typed = 'Where is the red truck?\n\nHow far is it?\nAnd the bus?\nquit\nHow far is the car?\n'
    done = ego3d('ask', '--map', street, '--no-vlm', input=typed)
    _, truck, bus = done.stdout.split('\n> ')
    assert truck.startswith('How far is it?')
    assert ('25' in truck.splitlines()[1], '30' in bus.splitlines()[1]) == (True, True)


def test_a_query_comes_as_an_argument_a_file_or_stdin(street, tmp_path):
    query = json.dumps(HOW_FAR | {'options': ['5 m', '25 m']}, indent=2)
    (tmp_path / 'from windows.json').write_text(query, encoding='utf-16', newline='\r\n')
    for argument in (query, f'@{tmp_path}/from windows.json', '-'):
        done = ego3d('ask', '--query', argument, '--map', street, input=query)
        assert 'choice    25 m' in done.stdout


def test_a_plan_runs_again_to_the_same_answer(street):
    first = ego3d(
        'ask', 'How far is the truck?', '--agent', 'ego', '--map', street, '--json'
    ).stdout
    plan = json.loads(first)['plan_json']
    assert ego3d('ask', '--query', plan, '--map', street, '--json').stdout == first


@pytest.mark.parametrize(
    ('query', 'cause'),
    [
        ('{"op": "distance", "subject": {"nuon": "car"}}', "'subject.nuon'"),
        ('{"op": "distance"', 'not JSON'),
        ('', 'empty'),
        ('@/dev/zero', 'limit of 100000'),
    ],
)
def test_a_bad_query_is_an_invalid_answer_before_any_perception(query, cause):
    done = ego3d('ask', '--query', query, '--source', 'never read', '--json')
    answer = json.loads(done.stdout)
    assert (done.returncode, answer['status'], cause in answer['text']) == (0, 'invalid', True)


def test_the_schema_tells_a_query_from_a_mistake_and_needs_no_torch():
    done = ego3d('schema', flags=['-X', 'importtime'])
    validator = jsonschema.Draft202012Validator(json.loads(done.stdout))
    assert validator.is_valid(HOW_FAR)
    assert not validator.is_valid(HOW_FAR | {'op': 'fly'})
    assert ' torch\n' not in done.stderr
