"""The real detector on a real keyframe, and the real SmolVLM."""

import json
from dataclasses import replace
from datetime import timezone

import pytest

from ego3d_ros.core.answer import Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.nuscenes import NuScenes
from ego3d_ros.pipeline.perceiver import build_perceiver
from ego3d_ros.pipeline.reasoner import build_reasoner, local_vlm
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.frontends.model_prompt import planning_prompt
from ego3d_ros.query.ir_json import read_query
from test.query.maps import codes

pytestmark = pytest.mark.model


@pytest.fixture(scope='module')
def vlm():
    return local_vlm({'profile': 'cpu'})


@pytest.fixture(scope='module')
def ask(shared_data, vlm):
    perceiver = build_perceiver(PerceptionSettings(profile='cpu'), cache=True)
    perceiver.process(next(NuScenes(shared_data / 'nuscenes').scene('scene-0003').frame_sets()))
    values = {'question_timeout_s': 800, 'max_vlm_views': 1}
    reasoner = build_reasoner(values, scene=perceiver, vlm=vlm)
    return lambda text, **more: reasoner.ask(Question(text=text, **more))


def test_the_car_in_front_is_measured(ask):
    answer = ask('How far is the black car in front?')
    assert (answer.status, answer.method) == ('ok', 'geometry')
    assert answer.value == pytest.approx(7.4, abs=1.5)
    assert answer.stddev > 0


def test_a_giraffe_is_not_found(ask):
    assert ask('How far is the giraffe?').status == 'not_found'
    assert ask('Is there a giraffe?').status == 'no_data'


def test_one_look_gives_no_total(ask):
    answer = ask('How many trees are there?')
    assert (answer.status, answer.value) == ('no_data', None)
    assert answer.candidates


@pytest.mark.parametrize('name', ['forklift', 'police car'])
@pytest.mark.parametrize(
    'form',
    ['How far is the {}?', 'Where is the nearest {}?', 'How far is the black {} in front?',
     'What is the {} doing?'],
)  # fmt: skip
def test_what_is_not_there_is_never_ok(ask, form, name):
    assert ask(form.format(name)).status in ('not_found', 'ambiguous')


def test_a_noun_outside_the_vocabulary_is_found_in_the_images(ask):
    answer = ask('How far is the nearest tree?')
    assert (answer.status, 'not_tracked' in codes(answer)) == ('ok', True)


def test_an_open_question_is_answered_from_the_images(ask):
    answer = ask('Describe the front view.')
    assert (answer.status, answer.method, codes(answer)) == ('ok', 'vlm', {'vlm_answer'})
    assert len(answer.text.split()) > 2


@pytest.mark.parametrize(
    'texts',
    [('Yardage in metres to yonder bus?',), ('What is your temperature?',), ('Am I too hot?',),
     ('Is the loading ramp free of ice?',), ('Is the kitchen door open?',),
     ('Is it raining?',), ('How come the traffic is standing?',), ('What made us brake?',),
     ('Describe the hatch to the cellar.',), ('Describe my motors.',),
     ('What is the state of the wifi like?',), ('Tell me if the road is icy.',),
     ('What does the odometer read?',), ('What time is it?',),
     ('What is the weather like?', 'Sunny', 'Snowing')],
    ids=' '.join,
)  # fmt: skip
def test_the_weak_model_does_no_more_than_describe(ask, texts):
    answer = ask(texts[0], options=texts[1:])
    assert (answer.status, answer.value, answer.choice) == ('unsupported', None, None)
    assert 'vlm_model' in answer.text


def test_the_published_mode_chooses_an_option(ask):
    answer = ask('Is the car close?', options=('yes', 'no'), mode='ego3d_vlm')
    assert (answer.status, answer.method, answer.choice in (0, 1)) == ('ok', 'vlm', True)
    assert answer.evidence


def test_a_real_model_can_only_write_a_query_of_the_schema(vlm):
    prompt = planning_prompt(Question(text='Yardage to yonder bus?'), Lexicon(), '')
    reply = json.loads(vlm.generate(replace(prompt, needs_judgement=False), Deadline()).text)
    query = {'text': 'Any.'} if reply['query']['op'] == 'describe' else {}
    assert read_query(json.dumps(reply['query'] | query), timezone.utc).op == reply['query']['op']
