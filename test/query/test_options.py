import math

import pytest

from ego3d_ros.query.options import choose_bool, choose_number, choose_text, strip_letters

RANGES = ['A.Under 4 seconds', 'B.4-9 seconds', 'C.10 to 30 s', 'D.over half a minute']


@pytest.mark.parametrize(
    ('options', 'value', 'unit', 'choice'),
    [
        (['A.30 meters', 'B.4 metres', 'C.1 meter'], 4.7, 'm', 1),
        (['10 ft', '10 m', '10cm'], 3.2, 'm', 0),
        (['1,5 m', '1,500 m'], 1400, 'm', 1),
        (['.5 m', 'twenty-five metres'], 22, 'm', 1),
        (['20 km/h', '20 m/s'], 6, 'm/s', 0),
        (['1 minute 30 seconds', 'a minute'], 85, 's', 0),
        (['30 degrees left', '30 degrees right'], -math.pi / 6, 'rad', 1),
        (['-45', '45'], -0.7, 'rad', 0),
        (['none', 'two', 'three or more'], 0, 'count', 0),
        (['none', 'two', '3+'], 7, 'count', 2),
        (['1', '2', 'None of the above'], 5, 'count', 2),
        (['1', '2'], 5, 'count', None),
        (['5 seconds', '9 seconds'], 5, 'm', None),
        (RANGES, 3.9, 's', 0),
        (RANGES, 4.0, 's', 1),
        (RANGES, 9.7, 's', 2),
        (RANGES, 31, 's', 3),
    ],
)
def test_a_number_finds_its_option(options, value, unit, choice):
    assert choose_number(options, value, unit) == choice


def test_yes_and_no():
    assert choose_bool(['(a) No', '(b) Yes, it is'], True) == 1
    assert choose_bool(['nobody', 'yesterday'], False) is None


def test_text_by_words_or_by_letter():
    options = ['A. a red car', 'B. the bus']
    assert [choose_text(options, t) for t in ('B', 'A.', 'I think the bus', 'A van')] == [
        1,
        0,
        1,
        None,
    ]


def test_letters_are_stripped_only_if_all_options_have_one():
    assert strip_letters(['A. x', 'J. Smith', 'nobody']) == ('A. x', 'J. Smith', 'nobody')
