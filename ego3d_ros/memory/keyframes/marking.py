"""Draws a box on a keyframe's picture."""

import io

from PIL import Image, ImageDraw

from ego3d_ros.core.arrays import Box
from ego3d_ros.core.records import Keyframe

_OUTLINE = (255, 214, 10)
_MARGIN_PX = 3
_LARGEST_PX = 2048
_JPEG_QUALITY = 80


def marked(frame: Keyframe, box: Box) -> bytes:
    """Return the whole picture with a box, in fractions, outlined; nothing if it has none."""
    try:
        opened = Image.open(io.BytesIO(frame.jpeg), formats=['JPEG'])
        if max(opened.size) > _LARGEST_PX:  # Another machine may have written it.
            return b''
        picture = opened.convert('RGB')
    except (OSError, ValueError, Image.DecompressionBombError):
        return b''
    width, height = picture.size
    left, top = (max(edge - _MARGIN_PX, 0) for edge in (box[0] * width, box[1] * height))
    right = max(min(box[2] * width + _MARGIN_PX, width - 1), left)
    bottom = max(min(box[3] * height + _MARGIN_PX, height - 1), top)
    ImageDraw.Draw(picture).rectangle((left, top, right, bottom), outline=_OUTLINE, width=2)
    encoded = io.BytesIO()
    picture.save(encoded, 'JPEG', quality=_JPEG_QUALITY)
    return encoded.getvalue()
