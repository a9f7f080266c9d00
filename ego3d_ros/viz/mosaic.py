"""All of a rig's cameras in one picture, laid out as they face."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.frames import CameraFrame, FrameSet
from ego3d_ros.core.text_labels import INK
from ego3d_ros.viz.overlays import draw_absence, draw_view

_GAP_PX = 4
_MOST_IN_ONE_ROW = 2
_UNKNOWN_ASPECT = 4 / 3


def camera_rows(cognitive_map: CognitiveMap, frames: Sequence[CameraFrame] = ()) -> list[list[str]]:
    """Return the cameras' names: forward ones on top, and left ones on the left."""
    poses = {camera.name: camera.pose for camera in cognitive_map.cameras}
    poses |= {frame.camera: frame.fixed_from_camera for frame in frames}
    # Rounded, so that two cameras that face the same way do not swap places with the noise.
    axes = {
        name: (cognitive_map.ego.inverse @ pose).rotation[:, 2].round(1) if pose else (-1, -1)
        for name, pose in poses.items()
    }
    names = sorted(axes, key=lambda name: (-axes[name][0], name))
    half = math.ceil(len(names) / 2)
    rows = [names] if len(names) <= _MOST_IN_ONE_ROW else [names[:half], names[half:]]
    return [sorted(row, key=lambda name: (-axes[name][1], name)) for row in rows]


def draw_mosaic(frame_set: FrameSet, cognitive_map: CognitiveMap, height_px: int = 640) -> Rgb:
    """Return every camera's annotated image. One that is down keeps its place, and says so."""
    frames = {frame.camera: frame for frame in frame_set.frames}
    aspects = {c.name: c.width / c.height for c in cognitive_map.cameras if c.width and c.height}
    aspects |= {name: f.intrinsics.width / f.intrinsics.height for name, f in frames.items()}
    rows = camera_rows(cognitive_map, frame_set.frames)
    row_px = (height_px + _GAP_PX) // len(rows) - _GAP_PX

    def tile(name: str) -> Image.Image:
        width_px = max(1, round(row_px * aspects.get(name, _UNKNOWN_ASPECT)))
        if name not in frames:
            return draw_absence(f'{name} is down', (width_px, row_px))
        return Image.fromarray(draw_view(frames[name], cognitive_map, width_px))

    strips = [joined([tile(name) for name in row], across=True) for row in rows]
    return np.array(joined(strips, across=False))


def joined(parts: Sequence[Image.Image], *, across: bool) -> Image.Image:
    """Return pictures side by side, or one under another."""
    along = 0 if across else 1
    length = max(1, sum(part.size[along] + _GAP_PX for part in parts) - _GAP_PX)
    breadth = max((part.size[1 - along] for part in parts), default=1)
    whole = Image.new('RGB', (length, breadth) if across else (breadth, length), INK)
    at = 0
    for part in parts:
        whole.paste(part, (at, 0) if across else (0, at))
        at += part.size[along] + _GAP_PX
    return whole
