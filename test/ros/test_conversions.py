"""Every field of the core values survives serialisation."""

import math
from dataclasses import MISSING, fields, replace

import pytest
from rclpy.serialization import deserialize_message, serialize_message

from ego3d_ros import msg
from ego3d_ros.core import errors
from ego3d_ros.core.answer import Answer, Evidence, Question
from ego3d_ros.core.bag_moment import BagMoment
from ego3d_ros.core.cognitive_map import CognitiveMap, FreeSpace, MapCamera, MapObject, View
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.pose import Pose, StampedPose
from ego3d_ros.core.scene import Hit, ViewRequest
from ego3d_ros.core.vlm import Picture, Prompt
from ego3d_ros.ros.conversions import answers, basic, maps, prompts, scene

STAMP_NS = 1_700_000_000_123_456_789
POSE = Pose.from_yaw(0.5, (1.0, 2.0, 3.0))
NOTICES = (Notice('camera_missing', 'The rear camera is down.'),)
THING = MapObject(
    id='17',
    label='car',
    score=0.8,
    position=(12.1, -3.0, 0.8),
    views=(View('front', (900.0, 430.0, 1180.0, 590.0), predicted=True),),
    colour='white',
    covariance=(1.0, 0.1, 0.0, 0.1, 2.0, 0.0, 0.0, 0.0, 0.3),
    size=(4.5, 1.8, 1.5),
    velocity=(1.0, 0.0, 0.0),
    velocity_stddev=0.2,
    motion='moving',
    first_seen_ns=STAMP_NS - 5,
    last_seen_ns=STAMP_NS,
    cues=('size', 'ground'),
    clearance_m=9.0,
)
CAMERA = MapCamera(
    name='front',
    state='skipped',
    frame_id='front_optical',
    pose=POSE,
    horizontal_fov_rad=1.2,
    vertical_fov_rad=0.7,
    width=1600,
    height=900,
)
MAP = CognitiveMap(
    stamp_ns=STAMP_NS,
    frame_id='odom',
    agent='robot_a',
    ego=POSE,
    objects=(THING, MapObject(id='18', label='cone', score=0.5, position=(1, 2, 0))),
    base_frame='base_footprint',
    epoch='e1',
    observed_ns=STAMP_NS - 7,
    ego_velocity=(0.5, 0.0, 0.0),
    cameras=(CAMERA, MapCamera(name='back', state='missing')),
    vocabulary=('car', 'cone'),
    footprint=((0.3, 0.3), (-0.3, 0.3), (0.0, -0.3)),
    free_space=FreeSpace((4.1, 0.0), (True, False)),
    shared_frame='map',
    map_id='depot',
    shared_from_fixed=POSE,
    warnings=NOTICES,
)
EVIDENCE = Evidence(
    kind='episode',
    id='e7',
    agent='robot_b',
    time_ns=STAMP_NS,
    end_ns=STAMP_NS + 30,
    text='A truck passed.',
    place='gate',
    pose=StampedPose('map', STAMP_NS, POSE),
    thumbnail=b'\xff\xd8\x00',
)
ANSWER = Answer(
    status='ok',
    text='12 m',
    value=12.0,
    stddev=0.0,
    unit='m',
    choice=0,
    pose=EVIDENCE.pose,
    time_ns=STAMP_NS,
    method='geometry',
    evidence=(EVIDENCE,),
    candidates=(Evidence(kind='object', id='17', agent='ego', time_ns=0),),
    warnings=NOTICES,
    plan_json='{}',
)
QUESTION = Question(
    text='How far is the café?',
    query='{"op": "clear"}',
    options=('near', 'far'),
    agents=('robot_b',),
    start_ns=STAMP_NS,
    end_ns=STAMP_NS + 1,
    reference_frame='front',
    mode='egomas',
    timeout_s=2.5,
    now_ns=STAMP_NS,
)
PROMPT = Prompt(
    needs_judgement=True,
    as_published=True,
    text='Which?',
    instruction='Be brief.',
    pictures=(Picture('front', b'\xff\xd8'),),
    context=('car 3 m',),
    schema={'type': 'object'},
    choices=('A', 'B'),
    max_tokens=7,
    priority='background',
    agent='robot_a',
)
HIT = Hit(object=THING, score=0.4, rival='truck', rival_score=0.3)


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize('value', [THING, CAMERA, MAP, EVIDENCE, ANSWER, QUESTION, PROMPT, HIT])
def test_the_examples_leave_no_field_at_its_default(value):
    """So that a field added to a core value fails here until its message carries it."""
    defaults = {field.name: field.default for field in fields(value) if field.default != MISSING}
    defaults.pop('bag', None)  # The message was released without it, and has it in its text.
    assert [name for name, default in defaults.items() if getattr(value, name) == default] == []


def test_evidence_from_a_bag_ends_with_the_command_that_plays_it():
    answer = replace(ANSWER, evidence=(replace(EVIDENCE, bag=BagMoment('/run', 2.5)),))
    (evidence,) = sent(answers.answer_to_msg(answer)).evidence
    assert evidence.text == f'{EVIDENCE.text}\nros2 bag play /run --start-offset 2.5'


@pytest.mark.parametrize(
    'cognitive_map',
    [MAP, CognitiveMap(stamp_ns=0, frame_id='a', agent='b', ego=Pose(), objects=())],
)
def test_a_map_round_trips(cognitive_map):
    assert maps.map_from_msg(sent(maps.map_to_msg(cognitive_map))) == cognitive_map


def test_a_map_carries_its_text_form():
    assert 'white car' in maps.map_to_msg(MAP).text_map


def test_a_map_with_a_nan_position_is_refused():
    message = maps.map_to_msg(MAP)
    message.objects[0].pose.position.x = math.nan
    with pytest.raises(errors.InputError):
        maps.map_from_msg(message)


@pytest.mark.parametrize('answer', [ANSWER, Answer(status='not_found', text='I see no bus.')])
def test_an_answer_round_trips(answer):
    assert answers.answer_from_msg(sent(answers.answer_to_msg(answer))) == answer


def test_what_an_answer_lacks_is_nan_or_minus_one():
    message = answers.answer_to_msg(Answer(status='busy', text='Busy.'))
    assert math.isnan(message.value)
    assert math.isnan(message.stddev)
    assert message.choice == -1


@pytest.mark.parametrize('question', [replace(QUESTION, query=''), Question(text='Where?')])
def test_a_question_round_trips(question):
    request = sent(answers.question_to_msg(question))
    assert answers.question_from_msg(request, question.now_ns) == question


def test_a_query_round_trips():
    question = Question(text=QUESTION.text, query=QUESTION.query, timeout_s=2.5, now_ns=STAMP_NS)
    assert answers.query_from_msg(sent(answers.query_to_msg(question)), STAMP_NS) == question


@pytest.mark.parametrize('prompt', [PROMPT, Prompt(text='Describe it.')])
def test_a_prompt_round_trips(prompt):
    assert prompts.prompt_from_msg(sent(prompts.prompt_to_msg(prompt, 'id', 1.0))) == prompt


def test_hits_and_view_requests_round_trip():
    assert scene.hit_from_msg(sent(scene.hit_to_msg(HIT))) == HIT
    for request in (ViewRequest('front', 'Front'), ViewRequest('back', '1', (1, 2, 3, 4))):
        assert scene.view_request_from_msg(sent(scene.view_request_to_msg(request))) == request


@pytest.mark.parametrize('kind', [errors.Ego3dError, *errors.Ego3dError.__subclasses__()[:7]])
def test_an_error_keeps_its_class_and_text(kind):
    with pytest.raises(errors.Ego3dError, match='why') as caught:
        basic.raise_if_error(sent(basic.error_to_msg(kind('why'))))
    assert caught.type is kind
    basic.raise_if_error(msg.Notice())


def test_a_time_after_2038_does_not_lose_the_answer():
    far = replace(ANSWER, time_ns=4_000_000_000 * 10**9)
    assert sent(answers.answer_to_msg(far)).time.sec == 2**31 - 1
