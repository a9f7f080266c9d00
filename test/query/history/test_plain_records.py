"""Questions about imported records, which have only an agent, a time, a place and text."""

import pytest

from test.query.history.logs import ask, codes, stamp_ns, write_memory

AGENTS = ('robot_a', 'robot_b', 'robot_c')


@pytest.fixture(scope='module')
def memory(new_memory):
    return write_memory(new_memory())


@pytest.mark.parametrize(
    'text',
    [
        'Where did anyone last see the forklift?',
        'where was the forklift last seen',
        'WHERE WAS THE FORKLIFT MOST RECENTLY SPOTTED?',
        "What's the last known location of the forklift?",
        'Could you tell me where the forklift was last seen, please?',
        'Wehre did anyone last see the forkllift',
        'Where is the forklift?',
    ],
)
def test_where_last_skips_a_record_that_denies_it(memory, text):
    answer = ask(memory, text, 'the workshop', 'the yard', 'the loading bay')
    assert (answer.status, answer.choice, answer.method) == ('ok', 1, 'memory')
    assert answer.time_ns == stamp_ns('03 08:00')
    assert (answer.evidence[0].agent, answer.evidence[0].place) == ('robot_b', 'yard')


@pytest.mark.parametrize(
    ('text', 'agent'),
    [
        ('Which robot passed the loading bay first?', 'robot_b'),
        ('Who got to the loading bay earliest?', 'robot_b'),
        ('Whcih robot was the last to visit the laoding bay', 'robot_a'),
        ('Did robot_a or robot c reach the yard first?', 'robot_a'),
        ('Who last saw the red truck?', 'robot_c'),
        ('Yesterday, who saw the white lorry?', 'robot_c'),
        ('Who was charging between 9 and 11 am on day 1?', 'robot_a'),
        ('Who dropped a crate?', 'robot_c'),
        ('Who used the pressure washer the most?', 'robot_c'),
        ('Who was the last person to use the pressure washer on DAY2?', 'robot_a'),
        ('Who spent the longest in the yard?', 'robot_b'),
        ('Who was in the yard at the same time as robot_a?', 'robot_b'),
        ('Who was with robot_a yesterday at 11:00?', 'robot_b'),
        ('Which robot never visited the loading bay?', 'robot_c'),
    ],
)
def test_who_is_named_first_with_or_without_options(memory, text, agent):
    assert ask(memory, text).text.startswith(agent)
    for options in (AGENTS, AGENTS[::-1]):
        assert options[ask(memory, text, *options).choice] == agent


@pytest.mark.parametrize(
    ('text', 'value', 'unit'),
    [
        ('How many robots saw the red truck yesterday?', 2, 'count'),
        ('How many different robots have seen a red truck?', 3, 'count'),
        ('How many times has the forklift been spotted?', 2, 'count'),
        ('How often did robot_b go to the yard?', 3, 'count'),
        ('How many times did robot_a charge?', 1, 'count'),
        ('How many people used the pressure washer?', 2, 'count'),
        ('How many places did robot_b visit?', 3, 'count'),
        ('How long was robot_a charging?', 120, 's'),
        ('How long ago did anyone see the forklift?', 61 * 60, 's'),
        ('Did robot_b reach the yard before robot_a?', 1, 'bool'),
        ('Did robot_a see the truck before robot_b did?', 0, 'bool'),
        ('Did robot_a visit the loading bay before the yard?', 1, 'bool'),
        ('Was robot_a the first to see the truck?', 0, 'bool'),
        ('Did both robot_a and robot_c see the forklift?', 0, 'bool'),
        ('Were robot_a and robot_b in the yard at the same time?', 1, 'bool'),
        ('Were robot_a and robot_c ever in the same place?', 0, 'bool'),
        ('Was there a truck at the gate yesterday?', 1, 'bool'),
        ('Could robot_b have seen the person that robot_a stopped for?', 1, 'bool'),
        ('Could robot_c have seen the person that robot_a stopped for?', 0, 'bool'),
    ],
)
def test_values(memory, text, value, unit):
    answer = ask(memory, text)
    assert (answer.value, answer.unit) == (value, unit), answer.text


@pytest.mark.parametrize(
    ('text', 'right', 'wrong'),
    [
        ('When did the fire alarm ring?', '3 PM', '9 AM'),
        ('When was the yard visited the most on day 2?', '8 AM to 9 AM', '9 AM to 10 AM'),
        ('What was robot_b doing while robot_a was charging?', 'Inspecting a fence', 'Sweeping'),
        (
            'When robot_c opened the barrier, what was robot_b doing?',
            'It swept leaves',
            'Delivering',
        ),
        ('Which happened first?', 'robot_b inspected the fence', 'The fire alarm rang'),
        ('Which came last: A) the alarm rang, B) robot_a charged', 'A', 'B'),
        ('Did robot_a see the truck before or after it charged?', 'before', 'after'),
        (
            'What is the right order? 1. The alarm rang 2. robot_c used the pressure washer '
            '3. robot_b delivered a toolbox',
            '3, 1, 2',
            '1, 2, 3',
        ),
        (
            'What happened between when robot_a was charging and when robot_c opened the barrier?',
            'robot_b delivered a toolbox',
            'robot_c dropped a crate',
        ),
        (
            'Which two things happened at the same time?',
            'robot_b was sweeping leaves and robot_c was opening the barrier',
            'robot_b was delivering a toolbox and robot_c was using the pressure washer',
        ),
    ],
)
def test_a_choice_does_not_depend_on_its_position(memory, text, right, wrong):
    assert ask(memory, text, right, wrong).choice == 0
    assert ask(memory, text, wrong, right).choice == 1


def test_what_one_did_while_another_charged(memory):
    answer = ask(memory, 'What was robot_b doing while robot_a was charging?')
    assert 'inspect the fence' in answer.text
    assert 'toolbox' not in answer.text
    assert [each.agent for each in answer.evidence[:2]] == ['robot_b', 'robot_a']


def test_a_stranger_in_a_record_is_not_taken_for_its_writer(memory):
    assert ask(memory, 'Who opened the side door?').text.startswith('None of the agents')


def test_a_choice_by_matching_text_says_so(memory):
    answer = ask(memory, 'Why was the mechanic pleased?', 'The rain ended', 'A toolbox came')
    assert answer.choice == 1
    assert 'weak_evidence' in codes(answer)
    assert not codes(ask(memory, 'Who saw the forklift first?', *AGENTS))


@pytest.mark.parametrize(
    'text',
    [
        'Where did anyone see a giraffe?',
        'Who saw the blue truck?',
        'Did anyone see a giraffe?',
        'Who saw the forklift in the last 10 minutes?',
        'Who picked up the crate?',
        'Where did robot_z see the truck?',
        'What was robot_b doing while robot_c was charging?',
        'Which came first, the alarm or the flood?',
    ],
)
def test_no_evidence_is_not_found(memory, text):
    answer = ask(memory, text)
    assert (answer.status, answer.value) == ('not_found', None)


@pytest.mark.parametrize(
    'text',
    [
        'Who saw the truck but not the forklift?',
        'Which robot was the second to pass the loading bay?',
        'Did robot_a see only people?',
        'Who saw the truck last fortnight?',
        'Why did robot_a stop?',
    ],
)
def test_a_question_partly_understood_is_not_answered_as_a_simpler_one(memory, text):
    answer = ask(memory, text)
    assert (answer.status, answer.value) == ('unsupported', None)
    assert answer.evidence


@pytest.mark.parametrize('text', ['Who was closest to the truck?', 'How far did robot_a travel?'])
def test_what_text_cannot_measure_is_no_data(memory, text):
    answer = ask(memory, text)
    assert (answer.status, answer.value) == ('no_data', None)


def test_what_is_not_understood_is_not_absent(memory):
    assert ask(memory, 'Explain zebra migration').status == 'unsupported'


def test_a_colour_is_read_from_the_sentence_that_names_the_thing(memory):
    assert ask(memory, 'What colour was the truck at the gate?', 'red', 'white').choice == 1


def test_an_open_question_with_a_time_of_day_looks_at_other_days_too(memory):
    assert 'alarm' in ask(memory, 'Why did the alarm ring in the afternoon?').evidence[0].text
    assert 'forklift' in ask(memory, 'Why was the pallet lifted in the morning?').evidence[0].text
    assert 'pallet' not in str(ask(memory, 'Why was the pallet lifted this morning?').evidence)


def test_the_request_limits_agents_and_time(memory):
    text = 'Who last saw the red truck?'
    assert ask(memory, text, agents=('robot_a', 'robot_b')).text.startswith('robot_a')
    assert ask(memory, text, end_ns=stamp_ns('02 09:05')).text.startswith('robot_b')
    assert ask(memory, text, now_ns=stamp_ns('02 12:00')).text.startswith('robot_a')
    assert ask(memory, text, start_ns=stamp_ns('03 08:45')).status == 'not_found'
    assert ask(memory, text, agents=('robot_q',)).status == 'not_found'


def test_i_needs_exactly_one_agent(memory):
    assert ask(memory, 'Where did I see the truck?').status == 'invalid'
    assert 'workshop' in ask(memory, 'Where did I see the truck?', agents=('robot_c',)).text


def test_days_and_times_follow_the_zone(memory):
    text = 'Did the alarm ring on day 2?'
    assert ask(memory, text).value == 0
    answer = ask(memory, text, values={'time_zone': 'Asia/Tokyo'})
    assert answer.value == 1
    assert '2026-03-03 00:00:00' in answer.text
    assert 'JST' in answer.text


def test_a_date_that_does_not_exist_is_invalid(memory):
    answer = ask(memory, 'Who saw the truck on 2026-02-30?')
    assert answer.status == 'invalid'
    assert '2026-02-30' in answer.text


def test_a_tie_is_ambiguous(memory):
    answer = ask(memory, 'Which robot saw the forklift most often?', *AGENTS)
    assert (answer.status, answer.choice) == ('ambiguous', None)
    assert {each.agent for each in answer.candidates} == {'robot_a', 'robot_b'}


def test_an_empty_memory_has_no_data(new_memory):
    assert ask(write_memory(new_memory(), ()), 'Who saw a truck?').status == 'no_data'
