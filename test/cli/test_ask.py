"""`ego3d ask` as a process."""

import json
import os

import pytest

from ego3d_ros.core.map_json import map_to_line
from test.cli.command import ego3d
from test.query.maps import STREET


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
    assert json.loads(answer['plan_json'])['kind'] == 'distance'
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
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_bad_input_is_one_line_and_status_2(arguments, cause):
    done = ego3d('ask', *arguments)
    assert (done.returncode, done.stdout, done.stderr.count('\n')) == (2, '', 1)
    assert cause in done.stderr


def test_the_prompt_follows_it_from_one_line_to_the_next(street):
    typed = 'Where is the red truck?\n\nHow far is it?\nquit\nHow far is the bus?\n'
    done = ego3d('ask', '--map', street, '--no-vlm', input=typed)
    asked = [line for line in done.stdout.splitlines() if line.startswith('> ')]
    assert asked == ['> Where is the red truck?', '> How far is object 2?']
    assert '25' in done.stdout.partition(asked[1])[2]
