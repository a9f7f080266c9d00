"""Limits, old maps, faults, and what the VLM is and is not trusted with."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ego3d_ros.core.answer import Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, DeadlineError, ModelError, UnavailableError
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.scene import Hit
from ego3d_ros.core.vlm import Reply
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner
from test.query.maps import STAMP_NS, STREET, ask, codes, ids, rig
from test.query.stand_ins import ScriptedScene, ScriptedVlm

ODD = 'The white car and the black car: what stretch lies between?'


@pytest.mark.parametrize(
    ('question', 'named'),
    [
        (Question(text=' ?'), 'empty'),
        (Question(text='x' * 2**20), '2000'),
        (Question(text='Which?', options=('a',) * 10_000), '26'),
        (Question(text='Which?', options=('a' * 2**20,)), '1000'),
        (Question(text='Why?', mode='guess'), 'ego3d_vlm'),
        (Question(text='Why?', timeout_s=float('nan')), 'timeout'),
        (Question(text='Why?', start_ns=2, end_ns=1), 'time range'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_refusal_states_the_limit(question, named):
    answer = build_reasoner({}, scene=MapScene(STREET)).ask(question)
    assert (answer.status, named in answer.text) == ('invalid', True)


@pytest.mark.parametrize('middle', ['near the car ', 'red ', 'xq ', 'on the left of the bus '])
def test_the_longest_tangle_still_gets_an_answer(middle):
    text = 'How far is the car ' + middle * (115 // len(middle.split()))
    assert ask(STREET, text).status in ('ambiguous', 'not_found', 'unsupported')


def test_an_old_map_says_how_old_it_is_and_a_very_old_one_is_not_used():
    def after(seconds):
        return ask(STREET, 'How far is the bus?', now_ns=STAMP_NS + seconds * 10**9)

    assert not after(1).warnings
    assert (after(30).value, codes(after(30))) == (30, {'stale_map'})
    assert '30.0 s old' in after(30).text
    assert (after(3600).status, codes(after(3600))) == ('no_data', {'stale_map'})
    assert codes(after(-30)) == {'clock_skew'}


def test_a_map_from_before_the_end_of_its_recording_is_said_to_be_so():
    notice = Notice('stale_map', 'The map is from 3 s before the end.')
    assert ask(replace(STREET, warnings=(notice,)), 'How far is the bus?').text.endswith(
        notice.text
    )


def test_the_maps_warnings_are_passed_on():
    notice = Notice('depth_unavailable', 'No weights.')
    assert ask(replace(STREET, warnings=(notice,)), 'How far is the bus?').warnings == (notice,)


def test_each_missing_part_is_named():
    assert 'no map' in build_reasoner({}, scene=None).ask(Question(text='Where is the bus?')).text
    assert 'memory' in ask(STREET, 'When did you last see the bus?').text
    assert 'no VLM' in ask(STREET, 'Is it raining?').text
    assert ask(STREET, 'How far is the bus?', agents=('other',)).status == 'no_data'


def test_a_passed_deadline_is_a_timeout():
    reasoner = build_reasoner({}, scene=MapScene(STREET))
    assert reasoner.ask(Question(text='Where is the bus?'), Deadline(0)).status == 'timeout'


def test_questions_from_many_threads_do_not_mix():
    reasoner = build_reasoner({}, scene=MapScene(STREET))
    questions = [Question(text=f'How far is object {1 + index % 8}?') for index in range(64)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(reasoner.ask, questions)) == [reasoner.ask(q) for q in questions]


@pytest.mark.parametrize(
    ('fault', 'status'),
    [(ModelError('out of memory'), 'no_data'), (UnavailableError('gone'), 'no_data'),
     (BusyError('full'), 'busy'), (DeadlineError('late'), 'timeout'), (KeyError('bug'), 'no_data')],
)  # fmt: skip
def test_a_failing_vlm_gives_a_status_and_geometry_carries_on(fault, status):
    reasoner = build_reasoner({}, scene=MapScene(STREET), vlm=ScriptedVlm(fault))
    assert reasoner.ask(Question(text='Is it raining?')).status == status
    assert reasoner.ask(Question(text='How far is the bus?')).value == 30


def test_an_open_question_gets_the_text_map_and_the_views_that_it_is_about():
    vlm, scene = ScriptedVlm('No, it is dry.'), ScriptedScene(STREET)
    answer = ask(STREET, 'Is it raining?', vlm=vlm, scene=scene)
    assert (answer.method, answer.value, codes(answer)) == ('vlm', 0, {'vlm_answer'})
    assert [each.label.count('CAM_') for each in vlm.prompts[0].pictures] == [2, 2, 2]
    assert 'white car, in CAM_FRONT, at (12.0, 0.0, 0.0)' in '\n'.join(vlm.prompts[0].context)
    assert ids(ask(STREET, 'Is the bus dirty?', vlm=vlm, scene=scene).evidence) == ['8']
    ask(STREET, 'Describe the rear view', vlm=vlm, scene=scene)
    assert [[picture.label for picture in prompt.pictures] for prompt in vlm.prompts[1:]] == [
        ['CAM_BACK_LEFT (left view)'],
        ['CAM_BACK (back view)'],
    ]


def test_the_text_map_is_cut_to_the_views_that_are_shown():
    vlm = ScriptedVlm('A road.')
    ask(STREET, 'Describe the rear view', vlm=vlm, scene=ScriptedScene(STREET))
    assert [line.partition(',')[0] for line in vlm.prompts[0].context[2:]] == ['black car']


def test_the_vlm_is_not_asked_about_what_is_absent_or_unseen():
    vlm = ScriptedVlm('Yes.')
    assert ask(STREET, 'Is the forklift loaded?', vlm=vlm).status == 'not_found'
    blind = replace(STREET, cameras=rig(down=['BACK']))
    assert ask(blind, 'Describe the rear view', vlm=vlm).status == 'no_data'
    assert not vlm.prompts


def test_options_constrain_the_vlm_to_a_letter():
    vlm, scene = ScriptedVlm('B'), ScriptedScene(STREET)
    answer = ask(STREET, 'What is the weather like?', 'Sunny', 'Wet', vlm=vlm, scene=scene)
    assert (answer.choice, answer.text, vlm.prompts[0].choices) == (1, 'Wet', ('A', 'B'))


def test_measurements_as_options_never_reach_the_vlm():
    assert ask(STREET, 'And the bus?', '5 m', '9 m', vlm=ScriptedVlm('A')).status == 'unsupported'


@pytest.mark.parametrize('text', ['How far is the bus, doubled?', 'How heavy is the bus?', ODD])
def test_a_measurable_question_never_gets_the_vlms_number(text):
    answer = ask(STREET, text, vlm=ScriptedVlm('17'))
    assert (answer.status, answer.value) == ('unsupported', None)


def test_the_published_mode_maps_only_what_is_named_and_lets_the_vlm_reason():
    truck = replace(STREET.objects[1], label='red truck')
    scene = ScriptedScene(STREET, {'red truck': [Hit(object=truck, score=0.5)]})
    vlm = ScriptedVlm('It is 24 m ahead and 7 m left. <answer>80 feet</answer> So 3 m.')
    answer = ask(
        STREET, 'How far is the red truck from me?', scene=scene, vlm=vlm, mode='ego3d_vlm'
    )
    assert (answer.method, answer.value, answer.unit) == ('vlm', pytest.approx(24.384), 'm')
    (prompt,) = vlm.prompts
    assert (scene.published, len(prompt.pictures)) == (['red truck'], 6)
    assert (prompt.max_tokens, prompt.as_published, '<think>' in prompt.text) == (1024, True, True)
    assert prompt.context[1:] == ('CAM_FRONT: red truck at [-7, 2, 24]',)
    assert ask(STREET, 'How far is the bus?', mode='ego3d_vlm').status == 'unsupported'


@pytest.mark.parametrize(
    ('reply', 'options', 'expected'),
    [
        (Reply('<answer>\n12.5\n</answer> And', is_cut=True), (), ('ok', 12.5, None)),
        (Reply('12.5'), (), ('ok', 12.5, None)),
        (Reply('It is 3 m to the left. So <answer>12', is_cut=True), (), ('no_data', None, None)),
        (Reply('', is_cut=True), (), ('no_data', None, None)),
        (Reply('Not A. <answer>b</answer>'), ('A.5 meters', 'B.9 meters'), ('ok', 9, 1)),
        (Reply('Answer: a.'), ('A.5 meters', 'B.9 meters'), ('ok', 5, 0)),
        (Reply('<answer>E</answer>'), ('A.5 meters', 'B.9 meters'), ('no_data', None, None)),
    ],
)
def test_the_published_mode_reads_only_a_finished_answer(reply, options, expected):
    vlm, scene = ScriptedVlm(reply), ScriptedScene(STREET)
    answer = ask(STREET, 'How far is the bus?', *options, scene=scene, vlm=vlm, mode='ego3d_vlm')
    assert (answer.status, answer.value, answer.choice) == expected
    assert ('vlm_reply_cut' in {each.code for each in answer.warnings}) == reply.is_cut
    assert not vlm.prompts[0].choices  # They would leave it no room to reason.
