"""Caching, rebuilding and falling back, on a stand-in for TensorRT; see also test_gpu.py."""

import logging
import os
import sys
from dataclasses import replace

import numpy as np
import pytest

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.models.depth import DepthNetwork
from ego3d_ros.models.detectors.loader import load_detector
from ego3d_ros.models.runtimes import plan as planning
from ego3d_ros.models.runtimes import tensorrt_engines
from ego3d_ros.pipeline.perceiver import build_perceiver, build_runtimes
from test.models.runtimes.runs import detections, pictures, plan_of
from test.models.runtimes.tensorrt_stand_in import TensorRt
from test.perception.world import frame_set

pytestmark = pytest.mark.model


@pytest.fixture
def trt(monkeypatch):
    return TensorRt(monkeypatch)


@pytest.fixture(scope='module')
def right(owlv2):
    return detections(load_detector(owlv2, 'cpu'), pictures(5))


def start(folder, *runtimes, **options):
    plan = plan_of(*(runtimes or ['tensorrt fp16']), **options)
    return load_detector(folder, 'cpu', plan), plan


def test_batches_share_buffers_and_a_stream_and_keep_their_results(trt, owlv2, right):
    detector, plan = start(owlv2)
    assert plan.in_use == {'detector_runtime': 'not yet checked: tensorrt fp16 on cpu'}
    assert detections(detector, pictures(5)) == pytest.approx(right, abs=5e-3)
    assert (plan.in_use, plan.notices) == ({'detector_runtime': 'tensorrt fp16 on cpu'}, [])
    assert [count for count, *_ in trt.runs] == [3, 3, 2]  # The first is the trial.
    assert all(run[1:] == trt.runs[0][1:] for run in trt.runs)


def test_the_builder_leaves_most_of_the_memory_alone(trt, owlv2):
    start(owlv2)
    assert trt.pool_limits == {trt.MemoryPoolType.WORKSPACE: 2 << 30}


def test_an_engine_is_kept_for_each_model_shape_precision_gpu_and_version(
    trt, owlv2, depth_anything, built
):
    start(owlv2)
    start(owlv2)
    assert trt.builds == 1
    start(owlv2, batch_size=2)
    start(owlv2, 'tensorrt fp32')
    trt.gpu = 'GeForce RTX 4090 / 24 GB'
    start(owlv2)
    trt.__version__ = '11.4.0.106'
    start(owlv2)
    depth = DepthNetwork(depth_anything, 'cpu', plan_of('tensorrt fp16'))
    for size in ((1600, 900), (1280, 720), (640, 480)):
        depth.prepare(*size)
    assert trt.builds == len(list(built.rglob('*.engine'))) == 7


@pytest.mark.parametrize(
    'damage',
    [lambda data: b'', lambda data: data[:999], lambda data: data.replace(b'Orin', b'Thor', 1)],
    ids=['empty', 'cut short', 'from another GPU'],
)
def test_an_engine_that_does_not_load_is_built_again(trt, owlv2, built, damage, caplog):
    start(owlv2)
    (engine,) = built.rglob('*.engine')
    whole = engine.read_bytes()
    engine.write_bytes(damage(whole))
    _, plan = start(owlv2)
    assert (trt.builds, engine.read_bytes() == whole, plan.notices) == (2, True, [])
    assert 'built again' in caplog.text


def test_a_full_disk_leaves_no_part_of_an_engine(trt, owlv2, built, monkeypatch):
    def full(descriptor):
        raise OSError('No space left on device')

    start(owlv2, 'onnx fp16')
    monkeypatch.setattr(os, 'fsync', full)
    _, plan = start(owlv2)
    assert 'No space left' in plan.notices[0].text
    assert [path.suffix for path in built.glob('*/*')] == ['.onnx']


def test_a_long_build_shows_its_progress(trt, owlv2, caplog, monkeypatch):
    monkeypatch.setattr(tensorrt_engines, '_PROGRESS_EVERY_S', 0.02)
    trt.build_s = 0.5
    with caplog.at_level(logging.INFO, 'ego3d_ros'):
        start(owlv2)
    assert 'Timing tactics 1/2' in caplog.text


@pytest.mark.parametrize(
    ('failing', 'spoilt', 'factor', 'reason'),
    [
        ('parse', '', 1, 'unsupported operator'),
        ('build', '', 1, 'could not build'),
        ('context', '', 1, 'too little memory'),
        ('run', '', 1, 'could not run'),
        ('', 'embeddings', 0, 'scores differ'),
        ('', 'boxes', 1.1, 'boxes differ'),
        ('', 'scale', np.nan, 'not finite'),
    ],
)
def test_a_bad_engine_gives_way_loudly(trt, owlv2, right, caplog, failing, spoilt, factor, reason):
    trt.failing = failing
    trt.spoil = lambda name, values: values * factor if name == spoilt else values
    detector, plan = start(owlv2)
    assert detections(detector, pictures(5)) == pytest.approx(right, abs=1e-4)
    (notice,) = plan.notices
    assert (notice.code, reason in notice.text) == ('runtime_fallback', True)
    assert notice.text in caplog.messages
    assert plan.in_use == {'detector_runtime': 'torch fp32 on cpu'}


def test_the_reserve_is_tried_before_fp32(trt, owlv2, right):
    trt.spoil = lambda name, values: 0
    plan = replace(plan_of('tensorrt fp16'), reserves=plan_of('torch fp16').contenders)
    found = detections(load_detector(owlv2, 'cpu', plan), pictures(5))
    assert found == pytest.approx(right, abs=0.01)
    assert (plan.in_use, len(plan.notices)) == ({'detector_runtime': 'torch fp16 on cpu'}, 1)


def test_black_frames_do_not_vouch_for_an_engine(trt, owlv2):
    detector, plan = start(owlv2)
    detector.look([np.zeros((36, 64, 3), np.uint8)])
    assert (trt.runs, 'not yet checked' in plan.in_use['detector_runtime']) == ([], True)
    detector.look(pictures(1))
    assert plan.in_use == {'detector_runtime': 'tensorrt fp16 on cpu'}


def test_a_trusted_engine_may_fail_once_but_not_overflow(trt, owlv2, right):
    detector, plan = start(owlv2)
    detector.look(pictures(1))
    trt.failing = 'run'
    with pytest.raises(ModelError, match='could not run'):
        detector.look(pictures(1))
    assert plan.notices == []
    trt.failing, trt.spoil = '', lambda name, values: np.inf
    assert detections(detector, pictures(5)) == pytest.approx(right, abs=1e-4)
    assert 'no longer finite' in plan.notices[0].text
    assert plan.in_use == {'detector_runtime': 'torch fp32 on cpu'}


def test_the_fastest_contender_is_taken(trt, owlv2):
    trt.run_s = 1.0
    detector, plan = start(owlv2, 'tensorrt fp32', 'onnx fp32')
    detector.look(pictures(1))
    assert (plan.in_use, plan.notices) == ({'detector_runtime': 'onnx fp32 on cpu'}, [])


def test_engines_built_ahead_are_used_and_a_mismatch_reaches_the_maps(
    trt, owlv2, depth_anything, monkeypatch
):
    monkeypatch.setattr(planning, '_obstacle', lambda name, device: '')
    monkeypatch.setattr('ego3d_ros.models.runtimes.executor._BLANK_STDDEV', 0)
    settings = PerceptionSettings(
        profile='cpu', runtime='tensorrt', detector_model=owlv2, depth_model=depth_anything
    )
    frames = frame_set(0, cameras=['front'])
    build_runtimes(settings, [frames.frames[0].decode().shape[1::-1]])
    assert trt.builds == 2
    trt.spoil = lambda name, values: values * 1.1 if name == 'depth' else values
    perceiver = build_perceiver(settings)
    (warning,) = perceiver.process(frames).warnings
    assert (warning.code, 'depths differ' in warning.text) == ('runtime_fallback', True)
    assert perceiver.models['detector_runtime'] == 'tensorrt fp32 on cpu'
    assert perceiver.models['depth_runtime'] == 'torch fp32 on cpu'
    assert trt.builds == 2

    trt.failing = 'build'
    with pytest.raises(ModelError, match='depth network cannot use tensorrt'):
        build_runtimes(settings, [(100, 100)])


def test_what_is_tried_follows_the_device_and_what_is_installed(trt, monkeypatch):
    def tried(device, **values):
        plan = planning.plan_runtimes(PerceptionSettings(**values), device)
        return ', '.join([*map(str, plan.contenders), *(f'else {each}' for each in plan.reserves)])

    monkeypatch.setattr('onnxruntime.get_available_providers', lambda: ['CUDAExecutionProvider'])
    assert tried('cpu') == 'torch fp32'
    assert tried('cuda') == 'tensorrt fp16, onnx fp16, torch fp16'
    assert tried('cuda', runtime='tensorrt') == 'tensorrt fp16, else torch fp16'
    assert tried('cuda', runtime='tensorrt', precision='fp32') == 'tensorrt fp32'
    with pytest.raises(ModelError, match='needs a CUDA GPU'):
        tried('cpu', runtime='tensorrt')
    trt.__version__ = '8.6.2'
    with pytest.raises(ModelError, match=r'10\.3 or later'):
        tried('cuda', runtime='tensorrt')

    monkeypatch.setitem(sys.modules, 'tensorrt', None)
    monkeypatch.setattr('onnxruntime.get_available_providers', lambda: ['CPUExecutionProvider'])
    assert tried('cuda') == 'torch fp16'
    with pytest.raises(ModelError, match='onnxruntime-gpu'):
        tried('cuda', runtime='onnx')
