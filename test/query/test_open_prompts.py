"""What an open question about the present shows to the VLM, and what it makes of a cut reply."""

import io
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ego3d_ros.core.answer import Question
from ego3d_ros.core.vlm import Reply
from ego3d_ros.perception.pictures import make_picture
from ego3d_ros.pipeline.reasoner import build_reasoner
from ego3d_ros.query.vlm.sheets import pack
from test.query.maps import STREET
from test.query.stand_ins import ScriptedScene, ScriptedVlm


def ask(text, vlm, world=STREET, **values):
    return build_reasoner(values, scene=ScriptedScene(world), vlm=vlm).ask(Question(text=text))


@pytest.mark.parametrize('shape', [(432, 768), (768, 432), (600, 600)])
@pytest.mark.parametrize(('count', 'most'), [(2, 3), (4, 3), (6, 3), (8, 3), (5, 1)])
def test_every_view_is_on_a_sheet_in_its_own_shape(shape, count, most):
    greys = range(40, 40 + 25 * count, 25)
    views = [make_picture(np.full((*shape, 3), grey, np.uint8), '') for grey in greys]
    sheets = [np.array(Image.open(io.BytesIO(each.jpeg))) for each in pack(views, most)]
    assert len(sheets) == min(count, most)
    assert all(each[..., 0].size < 1.03 * shape[0] * shape[1] for each in sheets)
    for grey in greys:
        found = max((each[..., 0] == grey for each in sheets), key=np.sum)
        height, width = found.sum(axis=0).max(), found.sum(axis=1).max()
        assert width / height == pytest.approx(shape[1] / shape[0], rel=0.08)
        assert found.mean() > 0.7 / math.ceil(count / most)


def test_a_crowded_map_is_listed_as_its_nearest_and_each_kind():
    first = STREET.objects[0]
    cones = [
        replace(first, id=f'c{at}', label='cone', colour='', position=(3 + at / 10, 1, 0))
        for at in range(60)
    ]
    vlm = ScriptedVlm('A street.')
    ask('Describe the scene.', vlm, replace(STREET, objects=(*STREET.objects, *cones)))
    lines = vlm.prompts[0].context
    listed = [line for line in lines if ' m away' in line]
    assert len(listed) == 10
    assert all(any(each.label in line for line in listed) for each in STREET.objects)
    assert 'more of: cone' in lines[0]


def test_a_view_that_is_left_out_is_named():
    answer = ask('Describe the scene.', ScriptedVlm('A street.'), max_vlm_views=5)
    assert any(w.code == 'vlm_prompt_cut' and 'CAM_BACK ' in w.text for w in answer.warnings)


@pytest.mark.parametrize(
    ('question', 'written', 'expected'),
    [
        ('Describe the scene.', 'A wet street. Nobody is', 'A wet street.'),
        ('Describe the scene.', 'A wet street with no', None),
        ('Is it raining?', 'Yes. At least, it would be if', None),
    ],
)
def test_a_cut_reply_is_never_taken_for_a_whole_one(question, written, expected):
    answer = ask(question, ScriptedVlm(Reply(written, is_cut=True)))
    assert 'vlm_reply_cut' in [each.code for each in answer.warnings]
    assert (answer.text if answer.status == 'ok' else None) == expected


def test_a_description_that_only_garbles_the_map_is_asked_for_again_without_it():
    vlm = ScriptedVlm(lambda prompt: 'A car is 99 m away.' if prompt.context else 'A wet street.')
    assert ask('Describe the scene.', vlm).text == 'A wet street.'
    assert vlm.prompts[0].pictures == vlm.prompts[1].pictures
