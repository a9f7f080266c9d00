"""Range from a depth network, whose scale is not to be trusted until it has been checked."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ego3d_ros.core.arrays import Depth, Floats, Rgb
from ego3d_ros.core.geometry.camera import unproject
from ego3d_ros.perception.tiling import Shot

_MIDDLE = np.linspace(0.27, 0.73, 12)
_QUANTILE = 0.4
"""Below the median, because gaps and windows show what is behind."""
_MEMORY = 120
_UNCHECKED_ERROR = 0.35
_BEST_ERROR = 0.05
_MAD_TO_SIGMA = 1.4826
_NEAR_CEILING = 0.85


@dataclass(frozen=True)
class DepthModel:
    """A depth network, and what it was trained on.

    Attributes:
        estimate: Returns the depth of each upright image.
        ceiling_m: The most that it can say, which it says of anything farther too.
        focal_length: Of its training images, in their shorter sides. It takes any lens for that
            one, so a wider lens reads too far. `None` if unknown.
    """

    estimate: Callable[[Sequence[Rgb]], list[Depth]]
    ceiling_m: float = math.inf
    focal_length: float | None = None


def surface_ranges_m(depth: Depth, model: DepthModel, shot: Shot, boxes: Floats) -> Floats:
    """Return the horizontal range to what fills the middle of each upright box; NaN if unknown."""
    height, width = depth.shape
    left, top, right, bottom = (boxes / np.tile(shot.bounds[2:], 2)).T[..., None]
    columns = ((left + (right - left) * _MIDDLE) * width).astype(int).clip(0, width - 1)
    rows = ((top + (bottom - top) * _MIDDLE) * height).astype(int).clip(0, height - 1)
    samples = depth[rows[:, :, None], columns[:, None]].reshape(-1, _MIDDLE.size**2)
    known = np.isfinite(samples) & (samples > 0)
    ordered = np.sort(np.where(known, samples, np.inf), axis=1)
    depths_m = ordered[np.arange(len(boxes)), (_QUANTILE * known.sum(axis=1)).astype(int)]
    centres = shot.original(boxes).reshape(-1, 2, 2).mean(axis=1)
    rays = unproject(shot.frame.intrinsics, centres) @ shot.frame.fixed_from_camera.rotation.T
    depths_m = np.where(depths_m < _NEAR_CEILING * model.ceiling_m, depths_m, np.nan)
    if model.focal_length:
        lens = shot.frame.intrinsics
        depths_m *= math.sqrt(lens.fx * lens.fy) / min(lens.width, lens.height) / model.focal_length
    return np.asarray(depths_m * np.hypot(rays[:, 0], rays[:, 1]))


class ScaleCalibration:
    """One camera's depth scale, from objects whose range is known another way.

    This is Ego3D-VLM's relational scaling: usual height over estimated height is also range by
    size over range by network. Here every other cue serves too, a median over recent objects
    smooths it, and their scatter says how much weight the network deserves.
    """

    def __init__(self, model: DepthModel) -> None:
        self.model = model
        self._log_ratios: deque[float] = deque(maxlen=_MEMORY)
        self.scale = 1.0
        self.error = _UNCHECKED_ERROR

    def update(self, ratios: Floats) -> None:
        """Take in one frame's ranges by other cues over those by network; NaN where unknown."""
        self._log_ratios.extend(np.log(ratios[np.isfinite(ratios)]).tolist())
        if count := len(self._log_ratios):
            recent = np.array(self._log_ratios)
            middle = float(np.median(recent))
            scatter = _MAD_TO_SIGMA * float(np.median(np.abs(recent - middle)))
            self.scale = math.exp(middle)
            self.error = math.hypot(max(scatter, _BEST_ERROR), _UNCHECKED_ERROR / math.sqrt(count))
