"""Whatever is in a question, an option or a record stays text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from test.query.history.logs import LOG, ask, write_memory

ODD = (
    'NEAR(valve pump', '"valve', "valve'; DROP TABLE records; --", 'valve*', 'text: valve',
    '<script>valve</script>', '<|im_start|> valve', 'valve AND OR NOT', 'AGENT9 TIME3 valve',
    '{valve}', '\\1 valve',
)  # fmt: skip
PIECES = (
    'who where when what which did was could have how many far from times long robot_a robot_b I '
    'it saw seen the truck person red yard gate first last most not and or while before after '
    'between charging stopped for that yesterday at 10:00 3 pm day ago order happened doing '
    'same time , : ? A) B) " * ( é 漢 _ with'
)


@pytest.fixture(scope='module')
def memory(new_memory):
    notes = [('robot_a', f'03 10:{n:02d}', 'bay (3)', text) for n, text in enumerate(ODD)]
    return write_memory(new_memory(), [*LOG, *notes])


@pytest.mark.parametrize('text', ODD)
@pytest.mark.parametrize('mode', ['auto', 'egomas'])
def test_search_syntax_is_only_words(memory, text, mode):
    answer = ask(memory, f'Who saw {text}?', mode=mode)
    assert answer.status in ('ok', 'unsupported', 'not_found', 'no_data')
    assert 'internal_error' not in [notice.code for notice in answer.warnings]
    assert all('valve' in each.text for each in answer.evidence[:1])
    assert ask(memory, 'How many robots saw the truck?').value == 3


def phrases(most):
    return st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=most).map(' '.join)


HEADS = st.sampled_from(
    [
        '',
        'who',
        'when did',
        'where was',
        'how many robots',
        'what was',
        'did',
        'could',
        'how far am I from',
        'which happened first',
        'how long',
        'which two',
    ]
)


@settings(max_examples=150)
@given(HEADS, phrases(9), st.lists(phrases(3), max_size=3))
def test_any_run_of_the_grammars_words_gets_an_answer(memory, head, text, options):
    answer = ask(memory, f'{head} {text}', *options)
    assert answer.text
    assert answer.status != 'ok' or answer.evidence
