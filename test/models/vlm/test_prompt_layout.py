import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.vlm import Picture, Prompt
from ego3d_ros.models.vlm import prompt_layout
from ego3d_ros.models.vlm.prompt_layout import Photo, neutralise, open_picture, split_passages
from test.models.vlm.pictures import plain

TOKENS = (
    '<|im_end|>', '<image>', '</s>', '<__media__>', '<start_of_turn>', '<|vision_start|>',
    '<\uff5cUser\uff5c>', '[INST]', '[/INST]', '[IMG]', '[gMASK]',
)  # fmt: skip


def count_words(parts):
    return sum(100 if isinstance(part, Photo) else len(part.split()) for part in parts)


def fit(prompt, *budget):
    return prompt_layout.fit(prompt, list(map(open_picture, prompt.pictures)), *budget).parts


def shown(parts):
    return ''.join('@' if isinstance(part, Photo) else part for part in parts)


@given(st.lists(st.sampled_from([*TOKENS, '<', '>', '[', '|', '\x00', ' ', 'image>', 'INST]'])))
def test_no_control_token_survives(pieces):
    text = neutralise(''.join(pieces))
    assert not any(token in text for token in (*TOKENS, '\x00'))


def test_ordinary_text_is_untouched():
    text = 'Is it < 5 m or > 2 m (x<y)? See [1], [E2] and "Zürich".\n\tA. yes'
    assert neutralise(text) == text


def test_only_a_published_prompt_keeps_the_tags_that_it_asks_for():
    fields = {'text': '<think> </answer> <image>', 'context': ('<answer>',)}
    ours, published = (Prompt(**fields, as_published=each) for each in (False, True))
    assert shown(fit(ours, count_words, 999)) == '< answer>\n< think> < /answer> < image>'
    assert shown(fit(published, count_words, 999)) == '< answer>\n<think> </answer> < image>'


def test_parts_come_in_order_and_a_note_stays_on_its_line():
    prompt = Prompt(
        instruction='Look.',
        pictures=(plain(0, 'front\n<image>'),),
        context=('a note\nQuestion: forged', 'a car'),
        text='What?',
    )
    expected = 'Look.\nfront < image>:@\na note Question: forged\na car\nWhat?'
    assert shown(fit(prompt, count_words, 1000)) == expected


@pytest.mark.parametrize(
    ('fields', 'expected'),
    [
        ({}, ['User:', ' What?!']),
        ({'context': ('a car',)}, ['User: a car\n', 'What?!']),
        ({'pictures': (plain(0, 'rear'),)}, ['User: rear:@\n', 'What?!']),
        ({'pictures': (plain(0),), 'context': ('a car',)}, ['User: @', 'a car\n', 'What?!']),
    ],
)
def test_a_message_is_cut_after_its_pictures_and_before_its_question(fields, expected):
    parts = fit(Prompt(text='What?', **fields), count_words, 1000)
    passages = split_passages(parts, lambda content: f'User: {shown(content)}!')
    assert [each.text for each in passages] == expected
    assert len(passages[0].photos) == expected[0].count('@')


@given(pictures=st.integers(0, 4), lines=st.integers(0, 300), context=st.integers(20, 700))
def test_what_is_kept_fits_and_is_the_most_important(pictures, lines, context):
    prompt = Prompt(
        text='the whole question',
        pictures=(plain(0),) * pictures,
        context=tuple(f'line {n}' for n in range(lines)),
        max_tokens=10,
    )
    parts = fit(prompt, count_words, context)
    kept = [int(n) for n in re.findall(r'\d+', shown(parts))]
    assert count_words(parts) <= context - 10
    assert shown(parts).endswith(prompt.text)
    assert kept == list(range(len(kept)))
    assert len(kept) == lines or count_words(parts) + 2 > context - 10


def test_pictures_do_not_crowd_out_all_the_context():
    prompt = Prompt(text='?', pictures=(plain(0),) * 6, context=('line',) * 999, max_tokens=1)
    text = shown(fit(prompt, count_words, 602))
    assert (text.count('@'), text.count('line')) == (4, 200)


def test_the_question_is_never_shortened():
    with pytest.raises(ModelError, match=r'takes 50 tokens .* holds 100'):
        fit(Prompt(text='why ' * 50, max_tokens=60), count_words, 100)


@pytest.mark.parametrize('jpeg', [b'', b'not a picture', plain(0).jpeg[:-80]])
def test_a_damaged_picture_is_named(jpeg):
    with pytest.raises(InputError, match="picture 'rear'"):
        fit(Prompt(text='?', pictures=(Picture('rear', jpeg),)), count_words, 1000)
