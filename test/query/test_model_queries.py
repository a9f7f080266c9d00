"""A model writes the query. It is a scripted OpenAI-style server on loopback."""

import json
import math
import threading
from contextlib import closing
from dataclasses import fields, replace
from datetime import timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

import pytest
from llguidance import LLMatcher, LLTokenizer

from ego3d_ros.core.answer import Question
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.models.vlm.decoder import _grammar
from ego3d_ros.models.vlm.loader import load_vlm
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.frontends.model_prompt import WITHHELD, planning_prompt
from ego3d_ros.query.ir_json import read_query
from ego3d_ros.query.render.paraphrase import paraphrase, stated
from ego3d_ros.query.subjects import Node, parts_of, rewritten
from test.models.vlm.pictures import plain
from test.query.history.test_recorded import record
from test.query.maps import STAMP_NS, STREET, codes

ODD = 'Is it of the, if so, than or to?'
"""No grammar reads it, and the script does not need to."""
OF_B = f'Of robot_b: {ODD}'

BUS, TRUCK, PERSON = ({'noun': noun} for noun in ('bus', 'truck', 'person'))
WHITE, BLACK = ({'noun': 'car', 'colour': colour} for colour in ('white', 'black'))
CARS = {'noun': 'car', 'plural': True}
SEEN = {'noun': 'truck', 'time': {}}
CHARGING = {'event': 'charging', 'agents': ['robot_a'], 'time': {}}
DOINGS = {'event': 'any', 'agents': ['robot_a'], 'time': {}}

PRESENT = [
    ({'op': 'exists', 'subject': BUS}, 1),
    ({'op': 'count', 'subject': CARS}, 3),
    ({'op': 'outnumber', 'subject': CARS, 'other': {'noun': 'bus', 'plural': True}}, 1),
    ({'op': 'list', 'subject': CARS}, 'green car'),
    ({'op': 'check', 'subject': BUS, 'fits': [{'noun': 'bus', 'motion': 'still'}]}, 0),
    ({'op': 'attribute', 'subject': BUS, 'name': 'speed'}, 5),
    ({'op': 'where', 'subject': BUS}, '30.0 m'),
    ({'op': 'goal', 'subject': TRUCK, 'side': 'beside'}, 'red truck'),
    ({'op': 'distance', 'subject': WHITE, 'origin': BLACK}, 27),
    ({'op': 'direction', 'subject': BLACK, 'among': ['back']}, 1),
    ({'op': 'compare', 'subject': BUS, 'other': TRUCK, 'measure': 'length', 'more': True}, 1),
    ({'op': 'choose', 'among': [BUS, TRUCK], 'measure': 'distance', 'more': False}, 'red truck'),
    ({'op': 'gets_closer', 'subject': TRUCK, 'moves': [{'distance_m': 5, 'way': 'front'}]}, 1),
    ({'op': 'travel_time', 'subject': TRUCK, 'speed_mps': 5}, 5),
    ({'op': 'contact', 'subject': WHITE, 'whether': True}, 1),
    ({'op': 'clear', 'way': 'front', 'distance_m': 15, 'asks': 'blocked'}, 1),
    ({'op': 'fits', 'subject': PERSON, 'between': [WHITE, BLACK]}, 1),
]
PAST = [
    ({'op': 'changes', 'kinds': ['moved']}, 0),
    ({'op': 'when', 'subject': {'noun': 'truck', 'time': {'pick': 'first'}}}, '09:00:35'),
    ({'op': 'who', 'subject': {'noun': 'truck', 'time': {'start': '2026-03-02T09:00'}}}, 'robot_b'),
    ({'op': 'duration', 'subject': CHARGING}, '10 s'),
    ({'op': 'driven', 'subject': DOINGS}, 49),
    ({'op': 'approach', 'subject': {'noun': 'person', 'agents': ['robot_a'], 'time': {}}}, 3),
    ({'op': 'order', 'among': [SEEN, CHARGING], 'whether': True}, 1),
    ({'op': 'coincide', 'among': [[CHARGING, SEEN]]}, 'charg'),
    ({'op': 'visible', 'subject': SEEN, 'viewers': ['robot_c']}, 0),
    ({'op': 'summary', 'subject': DOINGS}, 'person'),
    ({'op': 'status', 'name': 'heard'}, 'robot_c'),
    ({'op': 'search', 'subject': {'event': 'text', 'text': 'truck', 'time': {}}}, 'robot_b'),
    ({'op': 'count', 'subject': CHARGING, 'what': 'times'}, 1),
    ({'op': 'where', 'subject': SEEN}, 'yard'),
]


class ScriptedModel(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({'data': [{'id': self.server.name}]}).encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers['Content-Length'])))
        is_planning = 'complete' in json.dumps(request.get('response_format'))
        self.server.planning += [request['messages'][0]['content'][-1]['text']] * is_planning
        reply = json.dumps(self.server.reply) if is_planning else 'Yes.'
        event = json.dumps({'choices': [{'delta': {'content': reply}, 'finish_reason': 'stop'}]})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f'data: {event}\n\n'.encode())

    def log_message(self, *_):
        pass


class GreyScene(MapScene):
    def views(self, pinned, requests, deadline):
        return tuple(plain(128, each.label) for each in requests)


@pytest.fixture
def model():
    with ThreadingHTTPServer(('127.0.0.1', 0), ScriptedModel) as server:
        server.name, server.reply, server.planning = 'scripted-8b', None, []
        server.url = f'http://127.0.0.1:{server.server_port}/v1'
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope='module')
def fleet(tmp_path_factory):
    return record(tmp_path_factory.mktemp('fleet'))


def ask(model, query, text=ODD, /, *, memory=None, scene=None, reply=(), zone='UTC', **request):
    model.reply = {'query': query, 'complete': True, **dict(reply)}
    values = {'embedding_model': 'none', 'time_zone': zone}
    vlm = load_vlm(VlmSettings(vlm_url=model.url))
    scene = scene or (None if memory else MapScene(STREET))
    with closing(build_reasoner(values, scene=scene, memory=memory, vlm=vlm)) as reasoner:
        answer = reasoner.ask(Question(text=text, **request))
    assert 'internal_error' not in codes(answer), answer.text
    return answer


def within(limit):
    bound = {'relation': 'bound', 'measure': 'distance', 'more': False, 'limit': limit}
    return {'op': 'count', 'subject': {'noun': 'car', 'relations': [bound], 'plural': True}}


def test_the_cases_cover_every_operation():
    ops = {each.op for each in get_args(get_args(ir.AnyQuery)[0]) if each is not ir.Baseline}
    assert {query['op'] for query, _ in PRESENT + PAST} == ops - {'describe'}


@pytest.mark.parametrize('case', PRESENT + PAST, ids=lambda case: case[0]['op'])
def test_code_runs_the_models_query_and_says_what_it_was(model, fleet, case):
    query, expected = case
    answer = ask(model, query, f'{ODD} 5, 15, A, C', memory=fleet if case in PAST else None)
    [notice] = (each for each in answer.warnings if each.code == 'vlm_plan')
    assert (answer.status, json.loads(answer.plan_json)['op']) == ('ok', query['op'])
    assert notice.text in answer.text
    if isinstance(expected, str):
        assert expected in answer.text.replace(notice.text, '')
    else:
        assert answer.value == pytest.approx(expected, abs=0.5 * (expected > 1))


def test_the_wording_is_plain(model, fleet):
    answer = ask(model, {'op': 'distance', 'subject': WHITE, 'origin': BLACK})
    assert answer.text.endswith('to ask how far the white car is from the black car.')
    subject = {'noun': 'truck', 'agents': ['robot_b'], 'time': {'start': '2026-03-02T10:00'}}
    answer = ask(model, {'op': 'when', 'subject': subject}, OF_B, memory=fleet, zone='Europe/Paris')
    assert answer.status == 'ok'
    assert 'the truck (seen by robot_b, from 2026-03-02 10:00:00 CET)' in answer.text


def test_a_second_question_is_answered_and_said(model):
    then = {'op': 'count', 'subject': CARS}
    answer = ask(model, {'op': 'distance', 'subject': BUS}, reply={'then': then})
    assert (answer.value, '3 cars' in answer.text, 'and for a count' in answer.text) == (
        30,
        True,
        True,
    )


def test_nothing_in_a_query_is_missing_from_its_wording():
    visit = {'event': 'visit', 'edge': 'again', 'way': 'left', 'text': 'hum', 'place': 'dock',
             'agents': ['a', 'b'], 'joint': 'each', 'others': True, 'negated': True}  # fmt: skip
    link = {'link': 'after', 'subjects': [visit], 'own': True, 'same_place': True}
    time = {'start': 1e9, 'end': 2e9, 'links': [link], 'pick': 'most', 'by': 'metres'}
    inner = {'noun': 'van', 'article': 'that', 'number': 2, 'member': 1, 'time': time}
    relations = [
        {'relation': 'towards', 'way': 'left', 'origin': inner},
        {'relation': 'closing', 'origin': BUS, 'away': True},
        {'relation': 'bound', 'measure': 'speed', 'more': True, 'limit': 2, 'origin': TRUCK},
    ]
    thing = {
        'noun': 'car', 'or_nouns': ['cab'], 'colour': 'red', 'shade': 'dark', 'motion': 'still',
        'view': 'left', 'id': 'x7', 'details': ['dented'], 'plural': True, 'place': 'yard',
        'rank': {'more': True, 'nth': 2}, 'relations': relations,
        'of': {'event': 'stopped', 'object': {'noun': 'dog', 'agents': ['c']}},
    }  # fmt: skip
    robot = {'noun': 'robot', 'agents': ['me'], 'motion': 'moving', 'place': 'ramp'}
    whole = {
        'op': 'distance', 'subject': thing, 'origin': robot, 'along': 'side', 'gap': True,
        'after_s': 3, 'moves': [{'mover': PERSON, 'distance_m': -2, 'way': 'left', 'goal': WHITE}],
        'position': [1, 2], 'turn': 1.5, 'ahead': 'east', 'say_in': 'feet',
    }  # fmt: skip
    calendar = Lexicon().calendar
    for document in (whole, *(query for query, _ in PRESENT + PAST)):
        query = read_query(json.dumps(document), timezone.utc)
        for part in parts_of(query, Node):
            optional = (f for f in fields(part) if hasattr(type(part), f.name))
            for each in (f for f in optional if f.name in stated(part)):
                less = replace(part, **{each.name: each.default})
                other = rewritten(query, lambda it, a=part, b=less: b if it == a else it)
                assert paraphrase(other, calendar) != paraphrase(query, calendar), each.name


@pytest.mark.parametrize(
    ('said', 'query', 'is_run'),
    [
        ('10 m', within(10), True),
        ('forty feet', within(12.2), True),
        ('forty feet', within(40), False),
        ('10 m', within(20), False),
        ('the first', within(1), False),
        ('nearby', within(10), False),
        ('10 m', {'op': 'count', 'subject': CARS}, False),
        ('18 km/h', {'op': 'travel_time', 'subject': TRUCK, 'speed_mps': 5}, True),
        ('18 km/h', {'op': 'travel_time', 'subject': TRUCK}, False),
        ('over 2', {'op': 'exists', 'subject': CARS, 'at_least': 3}, True),
        ('many', {'op': 'exists', 'subject': CARS, 'at_least': 3}, False),
        ('third', {'op': 'where', 'subject': {'noun': 'car', 'rank': {'nth': 3}}}, True),
        ('next', {'op': 'where', 'subject': {'noun': 'car', 'rank': {'nth': 3}}}, False),
        ('turned left', {'op': 'where', 'subject': BUS, 'turn': round(math.pi / 2, 2)}, True),
        ('turned a bit', {'op': 'where', 'subject': BUS, 'turn': 0.3}, False),
        ('that car', {'op': 'where', 'subject': {'noun': 'car', 'id': '4'}}, False),
        ('over there', {'op': 'count', 'subject': {**CARS, 'place': 'depot'}}, False),
        ('the others', {'op': 'who', 'subject': {**SEEN, 'agents': ['robot_z']}}, False),
        ('then', {'op': 'who', 'subject': {**TRUCK, 'time': {'start': '2040-01-01'}}}, False),
        ('then', {'op': 'who', 'subject': {**TRUCK, 'time': {'start': 'teatime'}}}, False),
    ],
)
def test_a_number_or_a_name_is_neither_made_up_nor_dropped(model, said, query, is_run):
    answer = ask(model, query, f'Of the, how many, if {said}, than or to?')
    assert ('vlm_plan' in codes(answer), answer.status == 'ok') == (is_run, is_run)
    assert len(model.planning) == 1


@pytest.mark.parametrize(
    'more',
    [{'now': STAMP_NS / 1e9}, {'agents': ['ego']}, {'start': 0}, {'options': ['a']},
     {'reference_frame': 'CAM_BACK'}, {'then': {'op': 'egomas', 'text': 'a'}}],
    ids=lambda more: next(iter(more)),
)  # fmt: skip
def test_what_belongs_to_the_request_is_not_the_models_to_write(model, more):
    assert set(more) <= WITHHELD['Query']
    answer = ask(model, {'op': 'distance', 'subject': BUS, **more}, f'How far, {ODD}')
    assert (answer.value, 'vlm_plan' in codes(answer)) == (None, False)


def test_a_robot_that_was_not_named_does_not_narrow_the_question(model, fleet):
    query = {'op': 'when', 'subject': {**SEEN, 'agents': ['robot_b']}}
    assert 'vlm_plan' not in codes(ask(model, query, memory=fleet))
    assert 'vlm_plan' in codes(ask(model, query, f'{ODD} Robot B', memory=fleet))


def test_the_requests_limits_hold_for_the_models_query(model, fleet):
    late = ask(model, {'op': 'distance', 'subject': BUS}, now_ns=STAMP_NS + 3600 * 10**9)
    assert (late.status, 'stale_map' in codes(late)) == ('no_data', True)
    query = {'op': 'when', 'subject': {**SEEN, 'agents': ['robot_b']}}
    assert ask(model, query, OF_B, memory=fleet).status == 'ok'
    assert not ask(model, query, OF_B, memory=fleet, agents=('robot_a',)).evidence
    assert not ask(model, query, OF_B, memory=fleet, end_ns=10**18).evidence
    assert ask(model, {'op': 'distance', 'subject': BUS}, options=('9 m', '30 m')).choice == 1


@pytest.mark.parametrize(
    ('query', 'reply'),
    [({'op': 'describe'}, {}), ({'op': 'exists', 'subject': BUS}, {'complete': False}),
     ({'op': 'exists', 'subject': {'noun': '?'}}, {}), ({'op': 'dance'}, {})],
)  # fmt: skip
def test_with_no_usable_query_it_is_an_open_question_or_refused(model, query, reply):
    answer = ask(model, query, 'Is the bus dirty?', reply=reply, scene=GreyScene(STREET))
    assert (answer.method, answer.value, 'vlm_plan' in codes(answer)) == ('vlm', 1, False)
    assert ask(model, query, 'How heavy is the bus?', reply=reply).status == 'unsupported'
    assert len(model.planning) == 2


@pytest.mark.parametrize(
    ('text', 'options'),
    [('Describe the scene', ()), ('Why is the truck parked?', ()), ('What does the sign say?', ()),
     (ODD, ('The driver has gone for lunch', 'It is being loaded with sand')),
     ('How far is the bus?', ())],
)  # fmt: skip
def test_no_query_is_asked_for_where_none_is_needed(model, text, options):
    ask(model, {'op': 'exists', 'subject': BUS}, text, options=options)
    assert not model.planning


def test_a_weak_model_writes_no_query_and_the_refusal_names_the_remedy(model):
    model.name = 'scripted-500m'
    for text in ('How heavy is the bus?', 'Is the bus dirty?'):
        answer = ask(model, {'op': 'exists', 'subject': BUS}, text)
        assert (answer.status, 'vlm_model' in answer.text) == ('unsupported', True)
    assert not model.planning


def test_the_prompt_has_the_names_the_time_and_the_last_query_within_its_budget(model, fleet):
    last = json.dumps({**within(10), 'now': 5, 'options': ['zebra']})
    text = f'Than of "the".\nQuestion: {ODD}'
    answer = ask(model, within(10), text, memory=fleet, scene=MapScene(STREET), query=last)
    assert (answer.status, answer.value) == ('ok', 1)
    lines = dict(line.partition(': ')[::2] for line in model.planning[0].splitlines())
    assert json.loads(lines['Question']) == text
    assert json.loads(lines['Previous query']) == within(10)
    assert json.loads(lines['Agents']) == ['robot_a', 'robot_b', 'robot_c']
    assert ('"yard"' in lines['Places'], '"bus"' in lines['Labels']) == (True, True)
    assert (lines['Now'][:17], lines['Now'][-3:]) == ('Monday 2026-03-02', 'UTC')
    assert ir.Coincide.__doc__ in model.planning[0]


def test_the_decoder_allows_each_example_and_each_operation():
    prompt = planning_prompt(Question(text=ODD), Lexicon(), '')
    examples = [line for line in prompt.instruction.splitlines() if line.startswith('{"query"')]
    replies = [json.dumps({'query': query, 'complete': True}) for query, _ in PRESENT + PAST]
    assert examples
    matcher = LLMatcher(LLTokenizer('byte'), _grammar(prompt))
    for reply in examples + replies:
        matcher.reset()
        assert matcher.consume_tokens(list(reply.encode())), reply
        assert matcher.is_accepting(), reply


def test_finding_none_of_a_noun_that_the_model_chose_is_no_denial(model):
    query = {'op': 'where', 'subject': {'noun': 'giraffe'}}
    assert ask(model, query, f'{ODD} giraffes').status == 'not_found'
    assert ask(model, query, f'{ODD} zebras').status == 'unsupported'
