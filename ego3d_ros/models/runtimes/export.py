"""Exports a network to ONNX, for one input size and any batch size.

The precision is in the graph, since TensorRT 11 has no other way to be told it.
"""

import copy
import io
import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import torch

from ego3d_ros.models.runtimes.built_files import built_path, write_atomically
from ego3d_ros.models.runtimes.network import Network, Precision, Size, Tensor
from ego3d_ros.models.runtimes.quantization import quantize

_log = logging.getLogger(__name__)

INPUT_NAME = 'pixels'
_OPSET = 17  # The first with layer norm as one operator.
_KEPT_IN_FP32 = ['LayerNormalization', 'ReduceL2']  # Their sums of squares overflow fp16.


def graph_file(network: Network, size: Size, precision: Precision) -> Path:
    """Return the graph, exporting it if absent or damaged. Its inputs and outputs are fp32."""
    path = built_path(network, size, precision, suffix='.onnx')
    if _is_whole(path):
        return path
    _log.info('Exporting the %s network to %s', network.role, path)
    exact = built_path(network, size, 'fp32', suffix='.onnx')
    model = onnx.load(exact) if exact != path and _is_whole(exact) else _trace(network, size)
    if precision == 'int8':
        model = quantize(model, network, size)
    elif precision == 'fp16':
        model = _halve(model)
    write_atomically(path, model.SerializeToString())
    return path


def _is_whole(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        onnx.checker.check_model(path)
    except onnx.checker.ValidationError:
        _log.warning('%s is damaged', path)
        return False
    return True


class _Traced(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.module = copy.deepcopy(network.module).cpu()
        self.run = network.forward

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.run(self.module, pixels).values())


def _trace(network: Network, size: Size) -> Any:
    traced, pixels = _Traced(network).eval(), torch.zeros(1, 3, size[1], size[0])
    # At one input size the position encodings are constants, and their bicubic resize, which
    # TensorRT does not list as supported, need not be in the graph.
    for part in traced.modules():
        if hasattr(part, 'interpolate_pos_encoding'):
            part.interpolate_pos_encoding = _first_result(part.interpolate_pos_encoding)
    buffer = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter('ignore')  # Of sizes that become constants, as they are meant to.
        examples = traced.run(traced.module, pixels)
        torch.onnx.export(
            traced,
            (pixels,),
            buffer,
            input_names=[INPUT_NAME],
            output_names=list(examples),
            dynamic_axes={name: {0: 'batch'} for name in (INPUT_NAME, *examples)},
            opset_version=_OPSET,
            dynamo=False,  # The newer exporter starts at opset 18, and varies more among versions.
        )
    model = onnx.load_from_string(buffer.getvalue())
    for output in model.graph.output:
        dimensions = output.type.tensor_type.shape.dim[1:]
        for dimension, length in zip(dimensions, examples[output.name].shape[1:], strict=True):
            dimension.dim_value = length
    return model


def _first_result(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    results: list[Tensor] = []

    def remembered(*arguments: object) -> Tensor:
        if not results:
            results.append(function(*arguments))
        return results[0]

    return remembered


def _halve(model: Any) -> Any:
    from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST, convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    halved = convert_float_to_float16(
        model, keep_io_types=True, op_block_list=[*DEFAULT_OP_BLOCK_LIST, *_KEPT_IN_FP32]
    )
    OnnxModel.graph_topological_sort(halved.graph)  # The casts were appended at the end.
    return halved
