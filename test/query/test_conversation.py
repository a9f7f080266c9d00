import pytest

from ego3d_ros.query.frontends.conversation import last_query
from test.query.history import logs
from test.query.history.test_recorded import record
from test.query.maps import STREET, ask, ids, thing, world


def after(*questions, built=STREET):
    """Return the answer to the last question, once the others have been answered."""
    query = ''
    for text in questions:
        answer = ask(built, text, query=query)
        query = last_query(answer) or query
    return answer


@pytest.mark.parametrize(
    ('follow_up', 'value'),
    [
        ('How far is it?', 25),
        ('how far away is that one', 25),
        ('How tall is it?', 3.2),
        ('Is it moving?', 0),
        ('What is its speed?', 0),
        ('How far is the white car from it?', 13.89),
        ('How long would it take to reach it at 5 m/s?', 5),
        ('And the white car?', 12),
        ('What about the person?', 5),
    ],
)
def test_a_follow_up_goes_on_from_the_last_answer(follow_up, value):
    answer = after('Where is the bus?', 'Where is the red truck?', follow_up)
    assert answer.value == pytest.approx(value, abs=0.01)


def test_go_there_is_a_goal_at_what_was_found():
    assert after('Where is the truck?', 'Go there').pose == after('Go to the truck').pose


@pytest.mark.parametrize(
    ('follow_up', 'count'), [('And trucks?', 0), ('and cones', 1), ('And behind me?', 1)]
)
def test_a_fragment_changes_one_part_of_a_count(follow_up, count):
    assert after('How many cars are within 13 m?', follow_up).value == count


@pytest.mark.parametrize('track_id', ['cb0e297c-36', '12345678-1', 'car 1'])
def test_it_stays_the_same_object_whatever_the_phrase_would_now_find(track_id):
    first = world(thing(track_id, 'red car', 3, 4), thing('2', 'red car', 9, 0))
    later = world(thing(track_id, 'red car', 6, 8), thing('2', 'red car', 2, 0))
    query = last_query(ask(first, 'Where is the nearest car?'))
    assert ask(later, 'How far is it?', query=query).value == 10


def test_a_trackers_id_can_be_typed():
    assert (
        ask(world(thing('cb0e297c-36', 'red car', 3, 4)), 'Where is object cb0e297c-36?').value == 5
    )


def test_one_is_of_the_kind_that_was_last_spoken_of():
    assert ids(after('How many cars are there?', 'Which of them is closest?').evidence) == ['5']
    assert after('How far is the nearest car?', 'How far is the second nearest one?').value == 12


def test_something_that_was_not_found_does_not_fall_back_on_what_came_before():
    answer = after('Where is the truck?', 'Where is the giraffe?', 'How far is it?')
    assert (answer.status, 'giraffe' in answer.text) == ('not_found', True)


@pytest.mark.parametrize('text', ['How far is it?', 'Go there', 'And the truck?'])
def test_with_nothing_before_it_a_follow_up_is_refused(text):
    assert after(text).status == 'unsupported'


@pytest.mark.parametrize(
    ('text', 'values'),
    [
        ('How far is the white car and what colour is the truck?', ('12.0 m', 'red')),
        ('How far is the white car? And the truck?', ('12.0 m', '25.0 m')),
        ('Where is the truck and how tall is it?', ('25.0 m', '3.2 m')),
        ('How many cones and how many cars are within 13 m?', ('1 cone', '2 cars')),
    ],
)
def test_a_question_in_two_parts_gets_both_answers(text, values):
    answer = after(text)
    assert answer.status == 'ok'
    assert all(value in answer.text for value in values), answer.text


@pytest.mark.parametrize(
    ('follow_up', 'said'),
    [
        ('Who saw it first?', 'robot_b'),
        ('When was that?', '09:00:44'),
        ('And the person?', 'person in blue'),
        ('What about robot_a?', 'no record of robot_a'),
        ('and yesterday?', 'no record'),
    ],
)
def test_the_past_is_followed_up_too(tmp_path, follow_up, said):
    fleet = record(tmp_path)
    query = last_query(logs.ask(fleet, 'Where did anyone last see the truck?'))
    assert said in logs.ask(fleet, follow_up, query=query).text
