import pytest

from ego3d_ros.core.answer import Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.query.ir import needs_fleet, needs_memory
from ego3d_ros.query.reasoner import Reasoner


def read(text, **more):
    reasoner = Reasoner(ReasonerSettings(), robot='robot_a')
    return reasoner.read(Question(text=text, **more), Deadline()).query


@pytest.mark.parametrize(
    'text',
    [
        'How far is the white van?',
        "I'd like to know the distance to the car parked at the gate.",
        'At 7.2 km/h, how long until I reach the car?',
        'Tell me what you see',
        'Tell me if there is a truck',
        "What is at 3 o'clock?",
        'If I moved 5 m forward, how far was the car?',
        'After I have moved 5 m forward, how far is the car?',
        'Is anyone there?',
        'Who is in front of me?',
        'When will I reach the cone?',
        'How far is robot_a from the cone?',
    ],
)
def test_the_present_stays_with_the_map(text):
    assert not needs_memory(read(text))
    assert not needs_fleet(read(text), 'robot_a')


@pytest.mark.parametrize(
    ('text', 'for_fleet'),
    [
        ('Where did I last see the forklift?', False),
        ('Have you seen a truck?', False),
        ('When did robot_a charge?', False),
        ('How far am I from where I saw the truck?', False),
        ('Where did anyone last see the forklift?', True),
        ('Where was the forklift last seen?', True),
        ('Which robot passed the loading bay first?', True),
        ('Who saw the truck?', True),
        ('Has the truck moved?', True),
        ('Where is robot_b?', True),
        ('How far am I from where robot_b saw the truck?', True),
        ('Who saw a van on 3 april?', True),
    ],
)
def test_the_past_goes_to_a_memory(text, for_fleet):
    assert needs_memory(read(text))
    assert needs_fleet(read(text), 'robot_a') == for_fleet


def test_the_agents_of_a_request_decide():
    assert needs_fleet(read('Where did I go?', agents=('robot_b',)), 'robot_a')
    assert not needs_fleet(read('Who saw a van?', agents=('robot_a',)), 'robot_a')
