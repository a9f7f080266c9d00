import os
import shutil

import jinja2
import numpy as np
import pytest

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.profiles import PROFILES
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.hub import fetch
from ego3d_ros.models.vlm.chat_template import ChatTemplate
from ego3d_ros.models.vlm.decoder import Decoder
from ego3d_ros.models.vlm.loader import load_vlm
from ego3d_ros.models.vlm.prompt_layout import open_picture
from test.models.vlm.pictures import plain

SMOLVLM = PROFILES['cpu'].vlm_model


def templated(source):
    def render(messages, **variables):
        return jinja2.Template(source).render(content=messages[0]['content'], **variables)

    return ChatTemplate(source, render, '@')(['Look:', open_picture(plain(0)), 'What?'])


@pytest.mark.parametrize(
    'source',
    [
        "{{ 'U ' + content }}",
        'U {{ content }}',
        'U {{ content | trim }}',
        'U {{ content.strip() }}',
        'U {% for part in content %}{{ part.text }}{% endfor %}',
    ],
)
def test_a_template_gets_a_string_or_parts_as_it_needs(source):
    assert templated(source) == 'U Look:@What?'


@pytest.mark.parametrize('source', ['U', '{{ content.absent() }}'])
def test_a_useless_template_is_named(source):
    with pytest.raises(ModelError, match='chat template'):
        templated(source)


def test_thinking_is_switched_off_or_else_ended():
    assert templated('{{ content }}{{ enable_thinking }}').endswith('False')
    assert templated('{{ content }}<think>').endswith('<think>\n</think>\n\n')


@pytest.mark.model
def test_a_real_model_sees_through_a_template_that_takes_only_strings(tmp_path):
    shutil.copytree(
        fetch(SMOLVLM),
        tmp_path,
        ignore=shutil.ignore_patterns('chat_template.*'),
        copy_function=os.symlink,
        dirs_exist_ok=True,
    )
    (tmp_path / 'chat_template.jinja').write_text(
        "{{ '<|im_start|>User:' + messages[0].content }}<end_of_utterance>\nAssistant:"
    )
    vlm = load_vlm(VlmSettings(profile='cpu', vlm_model=str(tmp_path)))
    pictures, colours = (plain((20, 20, 220)),), ('Green', 'Red', 'Blue')
    prompt = Prompt(text='What colour is the image?', pictures=pictures, choices=colours)
    assert vlm.generate(prompt, Deadline()).text == 'Blue'


@pytest.mark.model
def test_the_decoder_keeps_the_tags_of_a_thought_and_no_other_control_token():
    import llguidance.hf
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(fetch(SMOLVLM))
    tokenizer.add_tokens(['<think>', '</think>'])
    pieces, tokens = [], tokenizer.encode('<think>Hm</think><image>A', add_special_tokens=False)
    decoder = Decoder(
        llguidance.hf.from_tokenizer(tokenizer), Prompt(text='?'), Deadline(), pieces.append
    )
    for token in tokens:
        decoder.choose((np.arange(len(tokenizer)) == token).astype(np.float32))
    assert ''.join(pieces) == '<think>Hm</think>A'
