"""transformers' object detectors, such as DETR, D-FINE and RF-DETR, whose classes are fixed."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.geometry.boxes import iou
from ego3d_ros.models.array_cache import ArrayCache, Arrays
from ego3d_ros.models.detectors.protocol import Proposals, ScoreScale
from ego3d_ros.models.detectors.timm_resnet import without_timm
from ego3d_ros.models.hub import read_config
from ego3d_ros.models.runtimes.executor import Executor
from ego3d_ros.models.runtimes.network import Network, Size, Tensor, Tensors
from ego3d_ros.models.runtimes.plan import RuntimePlan
from ego3d_ros.models.torch_runtime import PixelFeed, load_network, running

_SOFTMAX_MODELS = ('detr', 'table-transformer', 'yolos')
"""Their classes share one probability with "nothing", and they are sure of nearly every box."""
_SOFTMAX_SCALE = ScoreScale(threshold=0.85, faintest=0.2)
_SIGMOID_SCALE = ScoreScale(threshold=0.5, faintest=0.2)
_PIXELS = 640_000
"""For a network that takes any size. More finds little more, and costs in proportion."""
_STRIDE = 32
_ASPECT_STEP = math.log(4 / 3)
"""Each input size is exported apart, so an image is stretched a little to share one."""
_SAME_BOX_IOU = 0.5
_LAYOUT_TOLERANCE = 0.1
_COCO_IDS, _NEVER_ANNOTATED = 91, (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
"""COCO has names, such as door and window, of which it has no examples."""


class ClosedSetNetwork:
    """A `ClosedSetDetector`."""

    def __init__(self, folder: Path, device: str, plan: RuntimePlan, *, cache: bool) -> None:
        config = read_config(folder)
        softmax = config['model_type'] in _SOFTMAX_MODELS
        module = load_network(
            transformers.AutoModelForObjectDetection, folder, device, **without_timm(config)
        )
        names = module.config.id2label
        classes = [str(names.get(index, '')) for index in range(len(names))]
        is_coco = len(classes) == _COCO_IDS and classes[13] == 'stop sign'
        self.classes = tuple(
            '' if is_coco and index in _NEVER_ANNOTATED else name
            for index, name in enumerate(classes)
        )
        self.scale = _SOFTMAX_SCALE if softmax else _SIGMOID_SCALE
        self._feed = PixelFeed(folder, device)
        size = self._feed.config['size']
        self._fixed_size = (size['width'], size['height']) if 'width' in size else None
        self.wants_squares = self._fixed_size is not None
        if device == 'cpu':  # DETR's ResNet is the one backbone that was measured in int8.
            plan = plan.for_convolutions(int8=config['model_type'] == 'detr')
        self._cache = ArrayCache(folder, plan.cache_variant(device)) if cache else None
        network = Network(
            role='detector',
            folder=folder,
            device=device,
            module=module,
            forward=partial(_forward, softmax),
            disagreement=partial(_disagreement, self.scale),
        )
        self._executor = Executor(network, plan)

    def detect(self, images: Sequence[Rgb]) -> list[Proposals]:
        """See `ClosedSetDetector`."""
        with running('the detector'):
            if self._cache is None:
                found = self._run(images)
            else:
                found = [self._cache.recall(each, partial(self._run_one, each)) for each in images]
        return [Proposals(*(each[name].astype(float) for name in _OUTPUTS)) for each in found]

    def prepare(self, width: int, height: int) -> None:
        """Build now what images of this shape will need."""
        self._executor.prepare(self._input_size(width, height))

    def _input_size(self, width: int, height: int) -> Size:
        if self._fixed_size:
            return self._fixed_size
        stretch = math.exp(round(math.log(width / height) / _ASPECT_STEP) * _ASPECT_STEP / 2)
        side = math.sqrt(_PIXELS) / _STRIDE
        return max(round(side * stretch), 1) * _STRIDE, max(round(side / stretch), 1) * _STRIDE

    def _run_one(self, image: Rgb) -> Arrays:
        return self._run([image])[0]

    def _run(self, images: Sequence[Rgb]) -> list[Arrays]:
        sizes = [self._input_size(image.shape[1], image.shape[0]) for image in images]
        return self._executor.run_each(self._feed, images, sizes)


_OUTPUTS = ('boxes', 'scores')


def _forward(softmax: bool, module: Any, pixels: Tensor) -> Tensors:
    outputs = module(pixel_values=pixels)
    centres, sizes = outputs.pred_boxes[..., :2], outputs.pred_boxes[..., 2:]
    return {
        'boxes': torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1),
        'scores': outputs.logits.softmax(dim=-1)[..., :-1] if softmax else outputs.logits.sigmoid(),
    }


def _disagreement(scale: ScoreScale, expected: Tensors, outputs: Tensors) -> str:
    """Compare what is found, since the slightest rounding hands an object to another query."""
    right, given = (
        {name: each[name].cpu().numpy() for name in _OUTPUTS} for each in (expected, outputs)
    )
    # Where nothing is found, the queries still spread their boxes over the image alike.
    moved = np.abs(np.sort(right['boxes'], axis=1) - np.sort(given['boxes'], axis=1)).mean()
    if moved > _LAYOUT_TOLERANCE:
        return f'its boxes differ by {moved:.0%} of the image'
    kept: list[bool] = []
    for index in range(len(right['boxes'])):
        for one, other in ((right, given), (given, right)):
            rows, classes = np.nonzero(one['scores'][index] >= scale.threshold)
            same = iou(one['boxes'][index, rows], other['boxes'][index]) > _SAME_BOX_IOU
            kept += (same & (other['scores'][index].T[classes] >= scale.faintest)).any(1).tolist()
    lost = kept.count(False)
    return f'{lost} of {len(kept)} boxes differ' if lost > max(1, len(kept) / 3) else ''
