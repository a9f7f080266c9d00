import pytest

from ego3d_ros.query.frontends.conversation import Conversation
from test.query.maps import STREET, ask, thing, world


def after(*questions):
    """Return the last question as it is asked, once the others have been answered."""
    conversation = Conversation()
    for typed in questions:
        asked = conversation.resolve(typed)
        conversation.note(asked, ask(STREET, asked))
    return asked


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
    ],
)
def test_a_pronoun_is_what_the_last_answer_was_about(follow_up, value):
    asked = after('Where is the bus?', 'Where is the red truck?', follow_up)
    assert ask(STREET, asked).value == pytest.approx(value, abs=0.01)


def test_it_stays_the_same_object_whatever_the_phrase_would_now_find():
    assert after('Where is the nearest car?', 'How far is it?', 'Is it moving?') == (
        'Is object 5 moving?'
    )


@pytest.mark.parametrize('track_id', ['cb0e297c-36', '12345678-1', '1e5abcde-207'])
def test_a_trackers_id_can_be_asked_about(track_id):
    built, conversation = (
        world(thing(track_id, 'red car', 3, 4), thing('2', 'red car', 9, 0)),
        Conversation(),
    )
    conversation.note('Where is the nearest car?', ask(built, 'Where is the nearest car?'))
    asked = conversation.resolve('How far is it?')
    assert (asked, ask(built, asked).value) == (f'How far is object {track_id}?', 5)


def test_the_past_and_the_vlm_get_words_rather_than_an_id():
    assert after('Where is the truck?', 'When did I last see it?') == (
        'When did I last see the red truck?'
    )
    assert after('Where is the truck?', 'What is it carrying?') == 'What is the red truck carrying?'


@pytest.mark.parametrize(
    'text', ['Is it raining?', 'How far is it to the bus?', 'What is the man holding in his hand?']
)
def test_a_question_that_stands_alone_is_left_alone(text):
    assert after('Where is the truck?', text) == text


@pytest.mark.parametrize('who', ['anyone', 'robot_b', 'any robot'])
def test_it_is_what_was_seen_and_not_who_saw_it(who):
    first = f'Where did {who} last see the forklift?'
    assert after(first, 'Who saw it first?') == 'Who saw the forklift first?'
    assert after(first, 'When was that?') == 'When was the forklift last seen?'
    alone = 'What did robot_a see when it was charging?'
    assert after(first, alone) == alone


def test_one_is_of_the_kind_that_was_last_spoken_of():
    assert after('How many cars are there?', 'Which of them is closest?') == 'Which car is closest?'
    asked = after('How far is the nearest car?', 'How far is the next one?')
    assert ask(STREET, asked).value == 12
    choice = 'Which one is closer, the bus or the truck?'
    assert after('How many cars are there?', choice) == choice


def test_something_that_was_not_found_does_not_fall_back_on_what_came_before():
    asked = after('Where is the truck?', 'Where is the giraffe?', 'How far is it?')
    assert asked == 'How far is the giraffe?'
