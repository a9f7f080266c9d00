"""Queries as JSON: what the grammar makes runs again, and a bad one names its fault."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.ir_json import query_schema, query_to_json
from ego3d_ros.query.limits import MAX_QUERY_CHARACTERS, MAX_QUERY_DEPTH, MAX_QUERY_PARTS
from test.query.maps import STREET, ask
from test.query.test_wordings import ANSWERED

MANUAL = (Path(__file__).parents[2] / 'docs' / 'questions.md').read_text(encoding='utf-8')
EXAMPLES = [
    (re.findall(r'\w+', ops), example.strip())
    for ops, examples in re.findall(
        r'^\| (`.*`) \| (.*?) \|', MANUAL.split('## What you can ask')[1].split('###')[0], re.M
    )[1:]
    for example in re.findall(r'[^?.]+[?.]', examples)
]
CAR = {'noun': 'car'}


def run(query):
    return ask(STREET, '', query=query if isinstance(query, str) else json.dumps(query))


def nested(depth):
    return (
        {**CAR, 'relations': [{'relation': 'near', 'origin': nested(depth - 1)}]} if depth else CAR
    )


def test_every_plan_fits_the_schema_and_gives_the_same_answer_again():
    validator = jsonschema.Draft202012Validator(query_schema())
    for text, _, _ in ANSWERED[::3]:
        first = ask(STREET, text)
        validator.validate(json.loads(first.plan_json))
        again = run(first.plan_json)
        assert (again.text, again.value) == (first.text, first.value), text


@pytest.mark.parametrize(('ops', 'example'), EXAMPLES, ids=[each for _, each in EXAMPLES])
def test_the_manuals_examples_are_the_operations_that_it_says(ops, example):
    known = Lexicon(agents=('robot_a', 'robot_b'), places=('yard', 'gate', 'dock'), asker='robot_c')
    last = Parser(known).question('Did robot_a charge?').query
    options = ('robot_a charged and robot_b spoke', 'robot_a spoke') if 'pair' in example else ()
    reading = Parser(known).question(example, options, last)
    assert reading.is_understood
    assert json.loads(query_to_json(reading.query))['op'] in ops


@pytest.mark.parametrize(
    ('query', 'named'),
    [
        ({'op': 'fly'}, "'op'"),
        ({'subject': CAR}, "'op'"),
        ({'op': 'count'}, "'subject'"),
        ({'op': 'count', 'subject': {'noun': 'car', 'color': 'red'}}, "'subject.color'"),
        ({'op': 'count', 'subject': {'motion': 'flying'}}, "'subject.motion'"),
        ({'op': 'count', 'subject': {'relations': [{'relation': 'on'}]}}, 'relations.0.origin'),
        ({'op': 'count', 'subject': {'time': {'start': 'noonish'}}}, "'subject.time.start'"),
        ({'op': 'clear', 'distance_m': -1}, "'distance_m'"),
        ('{"op": "clear", "distance_m": NaN}', "'distance_m'"),
        ({'op': 'count', 'subject': {'colour': 'spotty'}}, "'colour'"),
        ({'op': 'count', 'subject': {'view': 'CAM_ROOF'}}, "'view'"),
        ({'op': 'where', 'subject': {'noun': 'cone', 'number': 2, 'member': 2}}, "'member'"),
        ({'op': 'exists', 'subject': {'event': 'visit', 'object': CAR}}, "'object'"),
        ({'op': 'exists', 'subject': {'event': 'text'}}, "'text'"),
        ({'op': 'exists', 'subject': CAR, 'at_least': 5, 'at_most': 2}, "'at_most'"),
        ({'op': 'count', 'subject': {'time': {'start': 9, 'end': 3}}}, "'end'"),
        ({'op': 'distance', 'subject': CAR, 'say_in': 'furlongs'}, "'say_in'"),
        ('[]', 'JSON object'),
        ('{"op": ', 'not JSON'),
        ({'op': 'count', 'subject': nested(MAX_QUERY_DEPTH)}, str(MAX_QUERY_DEPTH)),
        ('[' * 50_000, str(MAX_QUERY_DEPTH)),
        ({'op': 'check', 'subject': CAR, 'fits': [CAR] * MAX_QUERY_PARTS}, str(MAX_QUERY_PARTS)),
        (' ' * MAX_QUERY_CHARACTERS + '{}', 'limit'),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_query_is_invalid_and_names_the_field_or_the_limit(query, named):
    answer = run(query)
    assert answer.status == 'invalid'
    assert named in answer.text


@pytest.mark.parametrize(
    ('noun', 'at_most', 'holds'),
    [('bicycle', 0, 1), ('bicycle', 2, 1), ('car', 3, 1), ('car', 2, 0)],
)
def test_an_upper_bound_alone_is_met_by_none(noun, at_most, holds):
    assert run({'op': 'exists', 'subject': {'noun': noun}, 'at_most': at_most}).value == holds


def test_the_schema_describes_inherited_fields():
    parts = query_schema()['$defs']
    assert 'about now' in parts['Selector']['properties']['time']['description']
    assert 'velocity' in parts['Distance']['properties']['after_s']['description']
    assert 'memories' in parts['agents']['description']
