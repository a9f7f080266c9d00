"""Metric depth from one image: Depth Anything V2 Metric, or ZoeDepth."""

import math
from collections.abc import Sequence
from typing import Any

import transformers

from ego3d_ros.core.arrays import Depth, Rgb
from ego3d_ros.core.errors import ModelError
from ego3d_ros.models.array_cache import ArrayCache
from ego3d_ros.models.hub import fetch, read_config
from ego3d_ros.models.runtimes.executor import Executor
from ego3d_ros.models.runtimes.network import Network, Size, Tensor, Tensors
from ego3d_ros.models.runtimes.plan import RuntimePlan
from ego3d_ros.models.torch_runtime import PixelFeed, load_network, running

_TOLERANCE = 0.03
_NEAREST_M = 0.1
_LARGEST_ROOM_M = 40.0
_FOCAL_LENGTHS = {
    ('depth_anything', False): 1.15,  # Hypersim: 60 degrees across 1024 x 768.
    ('depth_anything', True): 1.93,  # Virtual KITTI 2: 725 px, and 375 rows.
    ('zoedepth', False): 1.08,  # NYU Depth v2: 519 px, and 480 rows.
    ('zoedepth', True): 1.6,  # As measured on streets, through two lenses.
}


class DepthNetwork:
    """Call it with an image. The result covers the whole image, at the network's resolution.

    Attributes:
        ceiling_m: The greatest depth that it was trained to give.
    """

    def __init__(
        self, name: str, device: str, plan: RuntimePlan | None = None, *, cache: bool = False
    ) -> None:
        """With no `plan`, it runs on torch in fp32, one image at a time."""
        folder, plan = fetch(name), plan or RuntimePlan()
        config = read_config(folder)
        metric = config.get('depth_estimation_type') == 'metric'
        if not metric and config.get('model_type') != 'zoedepth':
            raise ModelError(f'{name} does not give depth in metres; choose a Metric checkpoint')
        ranges = config.get('bin_configurations') or [config]
        self.ceiling_m = float(max(each.get('max_depth') or math.inf for each in ranges))
        self._kind, self._heads = config['model_type'], len(ranges)
        network = Network(
            role='depth',
            folder=folder,
            device=device,
            module=load_network(transformers.AutoModelForDepthEstimation, folder, device),
            forward=_forward,
            disagreement=_disagreement,
        )
        self._feed = PixelFeed(folder, device)
        self._cache = ArrayCache(folder, plan.cache_variant(device)) if cache else None
        self._executor = Executor(network, plan)

    def __call__(self, image: Rgb) -> Depth:
        """Return the depth of an upright image."""
        if self._cache is None:
            return self._estimate([image])[0]
        return self._cache.recall(image, lambda: {'depth': self._estimate([image])[0]})['depth']

    def batch(self, images: Sequence[Rgb]) -> list[Depth]:
        """Return the depth of each upright image. Those of one aspect ratio share a pass."""
        return self._estimate(images) if self._cache is None else [self(each) for each in images]

    def focal_length(self, *, outdoors: bool) -> float | None:
        """Return that of its training images, in their shorter sides, if it is known."""
        if self._heads == 1:  # These weights were trained in one place, wherever they are used.
            outdoors = self.ceiling_m > _LARGEST_ROOM_M
        return _FOCAL_LENGTHS.get((self._kind, outdoors))

    def prepare(self, width: int, height: int) -> None:
        """Build now what images of this aspect ratio will need."""
        self._executor.prepare(self._input_size(width, height))

    def _input_size(self, width: int, height: int) -> Size:
        step = self._feed.config['ensure_multiple_of']
        scale = self._feed.config['size']['height'] / min(height, width)
        across, down = (max(1, round(side * scale / step)) * step for side in (width, height))
        return across, down

    def _estimate(self, images: Sequence[Rgb]) -> list[Depth]:
        sizes = [self._input_size(image.shape[1], image.shape[0]) for image in images]
        with running('the depth network'):
            return [each['depth'] for each in self._executor.run_each(self._feed, images, sizes)]


def _forward(module: Any, pixels: Tensor) -> Tensors:
    return {'depth': module(pixel_values=pixels).predicted_depth}


def _disagreement(expected: Tensors, outputs: Tensors) -> str:
    errors = (outputs['depth'] - expected['depth']).abs() / expected['depth'].clamp(_NEAREST_M)
    # A few pixels on the edges of objects fall on the other side.
    share = float((errors > _TOLERANCE).float().mean(dim=(1, 2)).max())
    return f'{share:.0%} of the depths differ by over {_TOLERANCE:.0%}' if share > 0.01 else ''
