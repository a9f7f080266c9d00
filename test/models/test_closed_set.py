"""transformers' object detectors: DETR on its real weights, and newer ones tiny and random."""

import numpy as np
import pytest
import torch

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.geometry.boxes import iou
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.demo.street import Street
from ego3d_ros.models.detectors.closed_set import _disagreement
from ego3d_ros.models.detectors.loader import load_closed_detector
from ego3d_ros.models.detectors.protocol import ScoreScale
from ego3d_ros.models.runtimes.plan import plan_runtimes
from ego3d_ros.pipeline import perceiver
from test.models import tiny_checkpoints
from test.models.tiny_checkpoints import DETR, OWL_VIT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize('runtime', ['torch', 'auto'])
@pytest.mark.parametrize('family', ['d_fine', 'rf_detr'])
def test_a_newer_detector_gives_what_transformers_does(tmp_path, monkeypatch, family, runtime):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    network = getattr(tiny_checkpoints, family)(tmp_path / family)
    image = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    pixels = image / 255
    if family == 'rf_detr':
        pixels = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        theirs = network(pixel_values=torch.tensor(pixels).float().permute(2, 0, 1)[None])

    plan = plan_runtimes(PerceptionSettings(runtime=runtime), 'cpu')
    detector = load_closed_detector(str(tmp_path / family), 'cpu', plan)
    (ours,) = detector.detect([image])
    assert (detector.wants_squares, len(detector.classes), plan.notices) == (True, 3, [])
    assert plan.in_use['detector_runtime'].startswith('torch' if runtime == 'torch' else 'onnx')
    expected = np.sort(theirs.logits[0].sigmoid().numpy(), axis=0)
    assert np.sort(ours.scores, axis=0) == pytest.approx(expected, abs=2e-3)


@pytest.mark.model
def test_detr_in_int8_finds_the_car_that_it_finds_in_fp32():
    frame = next(iter(Street().frame_sets())).frames[0]
    plan = plan_runtimes(PerceptionSettings(), 'cpu')
    exact, quick = (load_closed_detector(DETR, 'cpu', each) for each in (None, plan))
    found = [each.detect([frame.decode()])[0] for each in (exact, quick)]
    car = exact.classes.index('car')
    surest = found[0].scores[:, car].argmax()
    kept = found[1].boxes[found[1].scores[:, car] > quick.scale.threshold]
    assert plan.in_use['detector_runtime'] == 'onnx int8 on cpu'
    assert 'door' not in quick.classes
    assert iou(found[0].boxes[surest], kept).max() > 0.85


@pytest.mark.parametrize('fault', ['none', 'zeros', 'classes', 'empty scene'])
def test_a_runtime_that_breaks_the_detector_is_noticed(fault):
    corners = torch.rand(1, 20, 2, generator=torch.Generator().manual_seed(0)) / 2
    right = {'boxes': torch.cat([corners, corners + 0.2], dim=2), 'scores': torch.zeros(1, 20, 3)}
    right['scores'][0, :2, 0] = 0.99 * (fault != 'empty scene')
    given = {name: rows.flip(1) for name, rows in right.items()}
    if fault == 'classes':
        given['scores'] = given['scores'].flip(2)
    elif fault != 'none':
        given = {name: 0 * rows for name, rows in given.items()}
    assert bool(_disagreement(ScoreScale.around(0.5), right, given)) == (fault != 'none')


def test_scores_mean_the_same_on_another_scale():
    own, other = ScoreScale(threshold=0.85, faintest=0.2), ScoreScale.around(0.12)
    converted = own.convert(np.array([0, 0.2, 0.85, 0.99, 1]), other)
    assert converted[1:3] == pytest.approx([0.036, 0.12])
    assert (np.diff(converted) > 0).all()


@pytest.mark.parametrize(
    ('settings', 'roles'),
    [
        ({}, {'detector': DETR, 'open_detector': OWL_VIT}),
        ({'open_detector_model': 'none'}, {'detector': DETR}),
        ({'detector_model': OWL_VIT}, {'detector': OWL_VIT}),
        ({'detector_model': 'none', 'profile': 'jetson'}, {}),
        ({'detector_model': 'none', 'open_detector_model': 'mine'}, {'open_detector': 'mine'}),
    ],
)
def test_which_networks_are_needed(settings, roles):
    assert perceiver.model_names(PerceptionSettings(**{'profile': 'cpu'} | settings)) == roles


@pytest.mark.model
def test_only_the_profiles_own_closed_set_detector_may_be_absent(tmp_path, monkeypatch):
    tiny_checkpoints.owlv2(tmp_path)
    names = {'detector': '/absent', 'open_detector': str(tmp_path)}
    monkeypatch.setattr(perceiver, 'model_names', lambda _: dict(names))
    built = perceiver.build_perceiver(PerceptionSettings(profile='cpu'))
    (warning,) = built.process(next(iter(Street().frame_sets()))).warnings[-1:]
    assert built.models['detector'] == str(tmp_path)
    assert '/absent does not exist' in warning.text
    with pytest.raises(ModelError, match='/absent'):
        perceiver.build_perceiver(PerceptionSettings(profile='cpu', detector_model='/absent'))
