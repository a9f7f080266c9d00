"""Turns a graph's convolutional backbone into 8-bit integers, which a CPU runs twice as fast."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.models.runtimes.network import Network, Size
from ego3d_ros.models.torch_runtime import PixelFeed

_ON_CPU = ['CPUExecutionProvider']
_PICTURES = 3
_LEAVES_PER_PIXEL = 0.03


def quantize(model: Any, network: Network, size: Size) -> Any:
    """Return the graph, with ranges taken on made-up pictures, so that it is the same anywhere."""
    feed = PixelFeed(network.folder, 'cpu')
    name = model.graph.input[0].name
    inputs = ({name: feed([_dead_leaves(seed, size)], *size).numpy()} for seed in range(_PICTURES))

    class Pictures(CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> object:
            return next(inputs, None)

    root = logging.getLogger()
    root.addFilter(quiet := _Quiet())  # The library advises on the root logger.
    try:
        with tempfile.TemporaryDirectory() as folder:
            # This folds each batch norm into its convolution, which is then one integer operator.
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
            options.optimized_model_filepath = path = str(Path(folder) / 'graph.onnx')
            onnxruntime.InferenceSession(model.SerializeToString(), options, _ON_CPU)
            quantize_static(
                path,
                path,
                Pictures(),
                nodes_to_quantize=_backbone(model.graph),
                per_channel=True,
                reduce_range=True,  # Without VNNI, sums of 8-bit products saturate.
                activation_type=QuantType.QUInt8,
                weight_type=QuantType.QInt8,
            )
            return onnx.load(path)
    finally:
        root.removeFilter(quiet)


class _Quiet(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        return 'onnxruntime' not in record.pathname


def _backbone(graph: Any) -> list[str]:
    return [node.name for node in graph.node if '/backbone/model/' in node.name]


def _dead_leaves(seed: int, size: Size) -> Rgb:
    """Return shapes of every size that hide one another, which have a photograph's statistics."""
    random = np.random.default_rng(seed)
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    count = round(_LEAVES_PER_PIXEL * size[0] * size[1])
    radii = np.sort(2 / np.sqrt(random.uniform(1e-4, 1, count)))[::-1]
    colours = (random.uniform(0, 255, (count, 1)) + random.normal(0, 35, (count, 3))).clip(0, 255)
    places = random.integers(size, size=(count, 2))
    ends = places + (radii[:, None] * random.uniform(0.3, 3, (count, 2))).astype(int)
    for index, (radius, colour, place, end) in enumerate(
        zip(radii.tolist(), colours.tolist(), places.tolist(), ends.tolist(), strict=True)
    ):
        if index % 2:
            cv2.circle(picture, place, int(radius), colour, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.rectangle(picture, place, end, colour, cv2.FILLED)
    return picture
