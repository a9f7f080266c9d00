"""Each runtime on a real GPU, against fp32 torch on the CPU. Skipped where there is none."""

import numpy as np
import pytest
import torch

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.models.depth import DepthNetwork
from ego3d_ros.models.detectors.loader import load_detector
from ego3d_ros.models.runtimes.plan import plan_runtimes
from ego3d_ros.pipeline.perceiver import build_perceiver
from test.models.runtimes.runs import PHRASES, pictures
from test.models.tiny_checkpoints import OWL_VIT
from test.perception.world import frame_set

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not torch.cuda.is_available(), reason='needs a CUDA GPU'),
    pytest.mark.timeout(3600),
]

RUNTIMES = pytest.mark.parametrize('runtime', ['torch', 'onnx', 'tensorrt', 'auto'])


def plan_for(runtime):
    try:
        return plan_runtimes(PerceptionSettings(runtime=runtime, cameras_per_batch=3), 'cuda')
    except ModelError as error:
        pytest.skip(str(error))


@RUNTIMES
def test_real_owl_vit_finds_a_red_square_wherever_it_is_in_the_batch(runtime):
    images = np.full((4, 768, 768, 3), 230, np.uint8)  # The model's own size: no resizing.
    for index, image in enumerate(images):
        image[200:400, 100 * index + 50 : 100 * index + 250] = (220, 20, 20)
    plan, phrases = plan_for(runtime), ['red square', *PHRASES]
    on_gpu = load_detector(OWL_VIT, 'cuda', plan).look(list(images))
    assert plan.notices == []
    assert plan.in_use['detector_runtime'] in {f'{each} on cuda' for each in plan.contenders}
    for look, reference in zip(
        on_gpu, load_detector(OWL_VIT, 'cpu').look(list(images)), strict=True
    ):
        found, right = look.match(phrases), reference.match(phrases)
        best, rightly_best = found.scores[:, 0].argmax(), right.scores[:, 0].argmax()
        assert found.scores[best] == pytest.approx(right.scores[rightly_best], abs=0.03)
        assert found.boxes[best] == pytest.approx(right.boxes[rightly_best], abs=0.01)
        assert len(found.boxes) < len(right.boxes)


@RUNTIMES
def test_depth_agrees_with_the_cpu(depth_anything, runtime):
    plan, images = plan_for(runtime), pictures(4, 56, 98)
    depths = DepthNetwork(depth_anything, 'cuda', plan).batch(images)
    assert plan.notices == []
    np.testing.assert_allclose(depths, DepthNetwork(depth_anything, 'cpu').batch(images), rtol=0.02)


def test_perception_runs_on_the_gpu(owlv2, depth_anything):
    perceiver = build_perceiver(
        PerceptionSettings(profile='gpu', detector_model=owlv2, depth_model=depth_anything)
    )
    built = perceiver.process(frame_set(0, cameras=['front']))
    assert (built.warnings, built.cameras[0].state) == ((), 'ok')
    assert perceiver.models['detector_runtime'].endswith(' on cuda')


def test_tensorrt_refuses_a_damaged_engine_and_it_is_built_again(owlv2, built):
    load_detector(owlv2, 'cuda', plan_for('tensorrt'))
    (engine,) = built.rglob('*.engine')
    engine.write_bytes(engine.read_bytes()[:999])
    load_detector(owlv2, 'cuda', plan := plan_for('tensorrt')).look(pictures(2))
    assert (plan.in_use, plan.notices) == ({'detector_runtime': 'tensorrt fp16 on cuda'}, [])
    assert engine.stat().st_size > 999
