"""The exported graphs, in ONNX Runtime, against torch."""

import numpy as np
import onnx
import pytest

from ego3d_ros.models.depth import DepthNetwork
from ego3d_ros.models.detectors.loader import load_detector
from test.models.runtimes.runs import detections, pictures, plan_of
from test.models.tiny_checkpoints import OWL_VIT

pytestmark = pytest.mark.model

RUNTIMES = pytest.mark.parametrize(
    ('runtime', 'tolerance'), [('onnx fp32', 1e-4), ('onnx fp16', 5e-3), ('torch fp16', 0.01)]
)


@RUNTIMES
def test_owlv2_agrees_with_fp32_torch_in_batches_of_any_size(owlv2, runtime, tolerance):
    plan, images = plan_of(runtime), [*pictures(3), *pictures(2, 100, 70)]
    found = detections(load_detector(owlv2, 'cpu', plan), images)
    assert (plan.in_use, plan.notices) == ({'detector_runtime': f'{runtime} on cpu'}, [])
    assert found == pytest.approx(detections(load_detector(owlv2, 'cpu'), images), abs=tolerance)


@RUNTIMES
def test_depth_agrees_with_fp32_torch_for_mixed_cameras(depth_anything, runtime, tolerance):
    plan, wide = plan_of(runtime), pictures(4)
    images = [wide[0], np.rot90(wide[0]), *wide[1:]]
    depths = DepthNetwork(depth_anything, 'cpu', plan).batch(images)
    assert (plan.in_use, plan.notices) == ({'depth_runtime': f'{runtime} on cpu'}, [])
    for depth, right in zip(depths, map(DepthNetwork(depth_anything, 'cpu'), images), strict=True):
        assert right.std() > 10 * tolerance * right.mean()
        np.testing.assert_allclose(depth, right, rtol=tolerance)


def test_fp16_graphs_are_typed_as_tensorrt_needs(owlv2, depth_anything, built):
    load_detector(owlv2, 'cpu', plan_of('onnx fp16'))
    DepthNetwork(depth_anything, 'cpu', plan_of('onnx fp16')).prepare(160, 90)
    paths = list(built.rglob('*.onnx'))
    assert len(paths) == 2
    for path in paths:
        # A strongly typed network converts nothing by itself, so every operator's types must agree.
        model = onnx.shape_inference.infer_shapes(
            onnx.load(path), check_type=True, strict_mode=True
        )
        graph, ends = model.graph, [*model.graph.input, *model.graph.output]
        types = {each.name: each.type.tensor_type.elem_type for each in (*graph.value_info, *ends)}

        def types_of(*operators, graph=graph, types=types):
            return {types[node.output[0]] for node in graph.node if node.op_type in operators}

        assert model.opset_import[0].version == 17
        assert {types[end.name] for end in ends} == {onnx.TensorProto.FLOAT}
        assert types_of('LayerNormalization', 'ReduceL2') == {onnx.TensorProto.FLOAT}
        assert types_of('MatMul', 'Conv') == {onnx.TensorProto.FLOAT16}
        assert not types_of('If', 'Loop', 'NonZero')
        assert b'cubic' not in {field.s for node in graph.node for field in node.attribute}


def test_a_graph_is_exported_once_and_again_if_damaged(owlv2, built):
    load_detector(owlv2, 'cpu', plan_of('onnx fp32'))
    (graph,) = built.glob('*/*')
    whole = graph.stat()
    load_detector(owlv2, 'cpu', plan_of('onnx fp32'))
    assert graph.stat().st_mtime_ns == whole.st_mtime_ns
    for kept in (0, 999):
        graph.write_bytes(graph.read_bytes()[:kept])
        load_detector(owlv2, 'cpu', plan := plan_of('onnx fp32'))
        assert (graph.stat().st_size, plan.notices) == (whole.st_size, [])


def test_real_owl_vit_finds_the_same_things_in_its_exported_graphs(street):
    right = detections(load_detector(OWL_VIT, 'cpu'), [street])[0]
    believed = right[:, 4:].max(axis=1) > 0.1
    assert believed.sum() >= 3
    for runtime, tolerance in (('onnx fp32', 1e-3), ('onnx fp16', 0.01)):
        found = detections(load_detector(OWL_VIT, 'cpu', plan := plan_of(runtime)), [street])[0]
        assert (plan.in_use, plan.notices) == ({'detector_runtime': f'{runtime} on cpu'}, [])
        assert found[:, 4:] == pytest.approx(right[:, 4:], abs=tolerance)
        assert found[believed] == pytest.approx(right[believed], abs=tolerance)
