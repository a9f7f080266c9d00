"""Packs camera views onto fewer pictures, since a VLM's time goes by the picture or the pixel."""

import io
import math
from collections.abc import Sequence

from PIL import Image, ImageOps

from ego3d_ros.core.vlm import Picture

_GAP_PX = 4
_JPEG_QUALITY = 85


def pack(views: Sequence[Picture], most: int) -> tuple[Picture, ...]:
    """Return at most `most` pictures that show every view, each of the pixels of one view.

    Many encoders stretch any picture to a square, so two wide views cost them what one does.
    The first views are the last to have to share.
    """
    sheets, rest = [], list(views)
    for left in range(min(most, len(rest)), 0, -1):
        count = len(rest) // left
        sheets.append(_sheet(rest[:count]) if count > 1 else rest[0])
        del rest[:count]
    return tuple(sheets)


def _sheet(views: Sequence[Picture]) -> Picture:
    """Lay views out in the squarest grid. Each has its label drawn on it already."""
    images = [Image.open(io.BytesIO(view.jpeg)) for view in views]
    width, height = max((image.size for image in images), key=math.prod)

    def longest_side(columns: int) -> int:
        return max(columns * width, math.ceil(len(images) / columns) * height)

    columns = min(range(1, len(images) + 1), key=longest_side)
    rows = math.ceil(len(images) / columns)
    scale = (columns * rows) ** -0.5
    width, height = math.ceil(width * scale), math.ceil(height * scale)
    sheet = Image.new('RGB', (columns * (width + _GAP_PX), rows * (height + _GAP_PX)))
    for at, image in enumerate(images):
        corner = at % columns * (width + _GAP_PX), at // columns * (height + _GAP_PX)
        sheet.paste(ImageOps.pad(image, (width, height)), corner)
    encoded = io.BytesIO()
    sheet.crop((0, 0, sheet.width - _GAP_PX, sheet.height - _GAP_PX)).save(
        encoded, 'JPEG', quality=_JPEG_QUALITY
    )
    joint = ' above ' if columns == 1 else ', then '
    return Picture(joint.join(view.label for view in views), encoded.getvalue())
