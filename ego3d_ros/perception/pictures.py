"""Bounded, labelled JPEGs of a view or of one object in it, for a VLM."""

import io
import math

from PIL import Image, ImageDraw

from ego3d_ros.core.arrays import Box, Rgb
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.text_labels import Tags
from ego3d_ros.core.vlm import Picture

_MARGIN = 0.25
_LEAST_MARGIN_PX = 12
_LEAST_CROP_PX = 224
_OUTLINE = (255, 214, 10)
_JPEG_QUALITY = 85


def make_picture(image: Rgb, label: str, crop: Box | None = None, longest_px: int = 768) -> Picture:
    """Return `image` as a JPEG no longer than `longest_px`, with `label` drawn in its corner.

    With `crop`, the picture shows that box outlined, with a margin of its surroundings.

    Raises:
        InputError: The crop is not a box that overlaps the image.
    """
    canvas = Image.fromarray(image)
    if crop is None:
        canvas = _scaled(canvas, min(longest_px, max(canvas.size)))
    else:
        canvas = _cropped(canvas, crop, longest_px)
    if label:
        size_px = max(10, max(canvas.size) // 32 if crop is None else max(canvas.size) // 14)
        Tags(canvas, size_px).draw([(0, 0)], label)
    encoded = io.BytesIO()
    canvas.convert('RGB').save(encoded, 'JPEG', quality=_JPEG_QUALITY)
    return Picture(label, encoded.getvalue())


def _scaled(canvas: Image.Image, longest_px: int) -> Image.Image:
    scale = longest_px / max(canvas.size)
    size = max(1, round(canvas.width * scale)), max(1, round(canvas.height * scale))
    return canvas.resize(size, Image.Resampling.BICUBIC, reducing_gap=2.0)


def _cropped(canvas: Image.Image, crop: Box, longest_px: int) -> Image.Image:
    left, top = max(crop[0], 0), max(crop[1], 0)
    right, bottom = min(crop[2], canvas.width), min(crop[3], canvas.height)
    if not (left < right and top < bottom):
        raise InputError(f'the crop {crop} is not inside the {canvas.width}x{canvas.height} image')
    margin = max(_LEAST_MARGIN_PX, _MARGIN * max(right - left, bottom - top))
    x, y = max(0, math.floor(left - margin)), max(0, math.floor(top - margin))
    end_x = min(canvas.width, math.ceil(right + margin))
    end_y = min(canvas.height, math.ceil(bottom + margin))
    window = canvas.crop((x, y, end_x, end_y))
    # A far object is enlarged, or its label would cover it.
    shown = _scaled(window, min(longest_px, max(*window.size, _LEAST_CROP_PX)))
    scale = max(shown.size) / max(window.size)
    outline = [scale * edge for edge in (left - x, top - y, right - x, bottom - y)]
    ImageDraw.Draw(shown).rectangle(outline, outline=_OUTLINE, width=max(1, max(shown.size) // 128))
    return shown
