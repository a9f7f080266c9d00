import pytest

from ego3d_ros.core.place_names import name_key, place_named_by


@pytest.mark.parametrize(
    ('text', 'name'),
    [
        ('This is the kitchen', 'kitchen'),
        ('  THIS IS THE  KITCHEN!', 'KITCHEN'),
        ('this is kitchen.', 'kitchen'),
        ('OK, this is the fire lane.', 'fire lane'),
        ('This is Bay 2', 'Bay 2'),
        ('this is aisle b12', 'aisle b12'),
        ('This is room 3.14.', 'room 3.14'),
        ("This is Maria's office", "Maria's office"),
        ('This here is the break room', 'break room'),
        ("Here's the workshop", 'workshop'),
        ('We are in the kitchen', 'kitchen'),
        ('You\u2019re now at the charging station.', 'charging station'),
        ('We are on the first floor now', 'first floor'),
        ('Remember that this is the loading dock', 'loading dock'),
        ('Remember: we are in the lobby', 'lobby'),
        ('call this place Bay 2', 'Bay 2'),
        ("Let's call this spot 'Mordor', please", 'Mordor'),
        ('Call this the mezzanine', 'mezzanine'),
        ('Remember this spot as the top of the ramp.', 'top of the ramp'),
        ('Please save this location as home', 'home'),
        ('This room is called Küche', 'Küche'),
        ('Name this area 仓库', '仓库'),
    ],
)
def test_a_sentence_names_the_spot(text, name):
    assert place_named_by(text) == name


@pytest.mark.parametrize(
    'text',
    [
        '',
        'This is broken',
        'This is the last time I charge here',
        'This is the last time',
        'This is the spare key',
        'This is the broom',
        'This is the key to the office',
        'This is the wrong room',
        'This is the right place',
        'This is the spot',
        'This is a dangerous area',
        'This is slippery ground',
        'This is not the kitchen',
        'This is the kitchen?',
        'Is this the kitchen',
        'This is the kitchen, and the tap leaks',
        'This is the kitchen. The tap leaks.',
        'This is the room where Sam fell',
        'This is Sam',
        'This room is cold',
        'The kitchen is closed',
        'We are in trouble',
        'We are in the middle of a test',
        'We were in the kitchen',
        'Call this number tomorrow',
        'Call this place a mess',
        'Mark this area as dirty',
        'Remember this as important',
        'ok ' * 10_000 + 'this is the kitchen',
    ],
    ids=lambda text: text[:40],
)
def test_anything_else_names_nothing(text):
    assert place_named_by(text) == ''


def test_case_spaces_accents_and_the_article_do_not_count():
    assert name_key(' The  CAFE\u0301 ') == name_key('café') != name_key('theatre café')
