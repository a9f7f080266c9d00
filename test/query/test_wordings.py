"""Many ways to ask, each held to the answer that the map's geometry gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ego3d_ros.core.pose import Pose
from test.query.maps import STREET, ask, moved
from test.query.wordings import NEVER_OK, NO, NUMBERS, YES, lines

ANSWERED = [
    (text, value, unit)
    for (value, unit), texts in (*NUMBERS.items(), ((1, 'bool'), YES), ((0, 'bool'), NO))
    for text in lines(texts)
]
WORDS = sorted({word for text, _, _ in ANSWERED for word in text.split()})


@pytest.mark.parametrize(('text', 'value', 'unit'), ANSWERED, ids=[row[0] for row in ANSWERED])
def test_a_wording_gets_its_answer(text, value, unit):
    answer = ask(STREET, text)
    assert (answer.status, answer.unit, answer.method) == ('ok', unit, 'geometry'), answer.text
    assert answer.value == pytest.approx(value, abs=1e-6), answer.text


@pytest.mark.parametrize('text', lines(NEVER_OK))
def test_a_question_is_never_answered_as_a_simpler_one(text):
    answer = ask(STREET, text)
    assert answer.status != 'ok', answer.text
    assert answer.value is None


@given(st.sampled_from(ANSWERED), st.floats(-3, 3), st.floats(-1e4, 1e4), st.floats(-1e4, 1e4))
def test_answers_do_not_depend_on_where_the_fixed_frame_is(row, yaw, x, y):
    text, value, _ = row
    answer = ask(moved(STREET, Pose.from_yaw(yaw, (x, y, 3.0))), text)
    assert answer.value == pytest.approx(value, abs=1e-5)


@given(st.text(max_size=200) | st.lists(st.sampled_from(WORDS), max_size=12).map(' '.join))
def test_any_text_gets_a_status_and_a_sentence(text):
    answer = ask(STREET, text)
    assert answer.text
    assert answer.status == 'ok' or answer.value is None
