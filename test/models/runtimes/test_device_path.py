"""The steps that only a GPU takes, run on the CPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.models import torch_runtime
from ego3d_ros.models.depth import DepthNetwork
from ego3d_ros.models.detectors.loader import load_detector
from ego3d_ros.pipeline import perceiver
from test.models.runtimes.runs import PHRASES, pictures, plan_of

pytestmark = pytest.mark.model


@pytest.mark.parametrize(
    ('size', 'pad', 'turns'),
    [((768, 768), False, 0), ((960, 960), True, 1), ((1000, 960), False, 2)],
)
def test_resizing_on_the_device_matches_opencv(street, size, pad, turns):
    image = np.rot90(street, turns)
    image.flags.writeable = False
    ours = torch_runtime._resize_with_torch(image, *size, pad, 'cpu')
    errors = (ours - torch_runtime._resize_with_opencv(image, *size, pad, 'cpu')).abs()
    assert errors.mean() < 0.6
    assert (errors > 5).float().mean() < 0.005


def test_selection_leaves_behind_only_the_faintest_boxes(owlv2):
    (look,) = load_detector(owlv2, 'cpu').look(pictures(1))
    shift = torch.linspace(-12, 0, 16)[:, None]
    look = replace(look, features=look.features | {'shift': shift})
    everything, selected = look.match(PHRASES), replace(look, select=True).match(PHRASES)
    kept = everything.scores.max(axis=1) >= 0.005
    assert 0 < kept.sum() < len(kept)
    assert (selected.boxes == everything.boxes[kept]).all()
    assert (selected.scores == everything.scores[kept]).all()
    nothing = replace(look, features=look.features | {'shift': shift - 99}, select=True)
    assert nothing.match(PHRASES).scores.shape == (0, len(PHRASES))


def test_running_out_of_memory_is_a_model_error_and_the_next_frame_works(
    owlv2, depth_anything, monkeypatch
):
    def exhausted(*arguments):
        raise torch.OutOfMemoryError('CUDA out of memory.\nSee the documentation.')

    detector, depth = load_detector(owlv2, 'cpu'), DepthNetwork(depth_anything, 'cpu')
    images = pictures(1)
    (look,) = detector.look(images)
    for work, given in ((detector.look, images), (depth.batch, images), (look.match, ['van'])):
        with monkeypatch.context() as patch:
            patch.setattr(torch.nn.Linear, 'forward', exhausted)
            with pytest.raises(ModelError, match=r'failed: CUDA out of memory\.$'):
                work(given)
        assert work(given)


def test_cached_outputs_of_fp16_are_kept_apart_from_those_of_fp32(owlv2, tmp_path):
    for runtime in ('torch fp32', 'torch fp16', 'torch fp32'):
        load_detector(owlv2, 'cpu', plan_of(runtime), cache=True).look(pictures(1))
    assert len(list(tmp_path.rglob('*.npz'))) == 2


@pytest.mark.parametrize(
    ('values', 'gpu', 'expected'),
    [
        ({'profile': 'cpu'}, False, True),
        ({'profile': 'cpu', 'runtime': 'torch'}, True, False),
        ({'profile': 'cpu', 'runtime': 'onnx'}, False, True),
        ({'profile': 'jetson'}, True, True),
        ({'profile': 'jetson', 'runtime': 'torch'}, True, False),
        ({'profile': 'jetson', 'runtime': 'tensorrt'}, False, False),
    ],
)
def test_building_ahead_is_left_to_the_machine_that_will_run(monkeypatch, values, gpu, expected):
    monkeypatch.setattr(perceiver, 'has_cuda', lambda: gpu)
    assert perceiver.builds_ahead(PerceptionSettings(**values)) == expected
