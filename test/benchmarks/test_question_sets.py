import json
import subprocess
import sys

import pytest

from ego3d_benchmarks.accuracy.question_sets import SetAsker, read_sets, score_sets
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.map_json import map_to_line
from test.query.history.logs import stamp_ns, write_memory
from test.query.maps import STREET
from test.query.test_model_queries import model  # noqa: F401 - A fixture.

NINE_S = stamp_ns('02 09:00') / 1e9
SETS = {
    'street': [
        ('How far is the bus?', {'value': 29.8, 'tol': 0.5, 'unit': 'm', 'object': ['8']}),
        ('Where is the red truck?', {'any': [{'xy': [0, 0]}, {'xy': [24, 7], 'tol': 0.1}]}),
        ('Where is the forklift?', {'none': True}),
        ('How far is the red truck?', {'value': 3}),
        ('Where is the pram?', {'text': ['pram']}),
        ('How heavy is the bus?', {'value': 9000}),
    ],
    'log': [
        ('When did robot_b first see the truck?', {'time': [[NINE_S, NINE_S + 60]]}),
        ('Who saw the truck first?', {'text': ['robot_[ab]'], 'not_text': ['robot_b']}),
    ],
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / 'sets').mkdir()
    (tmp_path / 'street.jsonl').write_text(map_to_line(STREET))
    write_memory(tmp_path / 'log.db')
    for name, against in (('street', {'map': 'street.jsonl'}), ('log', {'memory': 'log.db'})):
        rows = (json.dumps({'q': q, 'expect': expect, **against}) for q, expect in SETS[name])
        (tmp_path / 'sets' / f'{name}.jsonl').write_text('\n'.join(rows))
    return tmp_path


def evaluate(*arguments):
    command = ['eval', 'questions', *map(str, arguments), '-p', 'embedding_model:=none', '--json']
    done = subprocess.run([sys.executable, '-m', 'ego3d_ros.cli', *command], capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_each_set_and_each_tense_is_tallied(folder):
    figures = evaluate(folder, '--no-vlm')
    assert figures['present'] == figures['sets']['street'] == {'right': 3, 'refused': 1, 'wrong': 2}
    assert figures['past'] == figures['sets']['log'] == {'right': 1, 'refused': 0, 'wrong': 1}


def test_without_the_grammar_every_question_is_the_models(folder, model):  # noqa: F811
    model.reply = {'query': {'op': 'distance', 'subject': {'noun': 'bus'}}, 'complete': True}
    figures = evaluate(folder, 'street', '--no-grammar', '--limit', 2, f'-pvlm_url:={model.url}')
    assert figures['present'] == figures['model_queries'] == {'right': 1, 'refused': 0, 'wrong': 1}
    assert (len(model.planning), list(figures['sets'])) == (2, ['street'])


@pytest.mark.parametrize(
    ('row', 'named'),
    [('{"q": "Where?"}', 'bad.jsonl:1: expect'), ('[', 'bad.jsonl:1'),
     ('{"q": "Where?", "expect": {"valeu": 1}}', 'expect.valeu'),
     ('{"q": "Where?", "expect": {}, "map": "street.jsonl", "map_line": 4}', 'map_line 4')],
)  # fmt: skip
def test_a_bad_row_is_named(folder, row, named):
    (folder / 'sets' / 'bad.jsonl').write_text(row)
    asker = SetAsker(folder, {}, None, skip_grammar=False)
    with pytest.raises(InputError, match=named):
        score_sets(read_sets(folder, ['bad']), asker, lambda rows, *_: rows)


def test_an_unknown_set_is_refused_with_those_that_there_are(folder):
    with pytest.raises(InputError, match='log, street'):
        read_sets(folder, ['moon'])
