"""Choices of models that cannot work are refused by the doctor and before any is loaded."""

import json

import pytest

from ego3d_ros.cli import sources
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.doctor.models import check_models
from ego3d_ros.pipeline.perceiver import build_perceiver

PLAIN = {'profile': 'cpu', 'embedding_model': 'none', 'vlm': 'none'}


def failures(values):
    return [each.text for each in check_models(PLAIN | values) if each.level == 'fail']


@pytest.mark.parametrize(
    ('values', 'said'),
    [
        ({'detector_model': './zoedepth'}, 'not an object detector'),
        ({'detector_model': './detr', 'open_detector_model': './detr'}, 'not OWL-ViT'),
        ({'detector_model': 'best.pt'}, "is a file.*transformers folder.*'detection_topics'"),
    ],
)
def test_a_model_of_the_wrong_kind(values, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'best.pt').touch()
    for kind, head in (('zoedepth', 'ZoeForDepthEstimation'), ('detr', 'DetrForObjectDetection')):
        (tmp_path / kind).mkdir()
        config = {'model_type': kind, 'architectures': [head]}
        (tmp_path / kind / 'config.json').write_text(json.dumps(config))
    with pytest.raises(ModelError, match=said) as refused:
        build_perceiver(PerceptionSettings(profile='cpu', **values))
    (failure,) = failures(values)
    assert str(refused.value) in failure


def test_something_must_detect(tmp_path, monkeypatch):
    values = {'detector_model': 'none'}
    assert 'nothing would detect' in failures(values)[0]
    assert failures(values | {'detection_topics': ['/boxes']}) == []
    monkeypatch.setattr(sources, 'open_recording', lambda *_, **__: None)
    with pytest.raises(InputError, match='nothing would detect'):
        sources.open_source(tmp_path, values)
