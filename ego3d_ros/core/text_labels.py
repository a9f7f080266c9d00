"""Text on pictures, in the font that Pillow carries, so that no system font is needed."""

from collections.abc import Iterable
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from ego3d_ros.core.arrays import Box

Colour = tuple[int, int, int]
Point = tuple[float, float]

INK = (18, 22, 30)
PAPER = (240, 243, 248)
FAINT = (136, 148, 168)
ALARM = (255, 80, 80)
HIGHLIGHT = (255, 92, 214)
_LONGEST_TAG = 80


@cache
def font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Return the font at one size."""
    return ImageFont.load_default(size_px)


class Tags:
    """Draws lines of text on plates that stay in sight and do not cover one another."""

    def __init__(self, canvas: Image.Image, size_px: int) -> None:
        self.height_px = 1.35 * size_px
        self._canvas = canvas
        self._font = font(size_px)
        self._pad_px = size_px / 4
        self._taken: list[Box] = []

    def width_px(self, text: str) -> float:
        """Return how wide a tag will be."""
        return float(self._font.getlength(text)) + 2 * self._pad_px

    def avoid(self, box: Box) -> None:
        """Keep later tags off an area."""
        self._taken.append(box)

    def draw(
        self, corners: Iterable[Point], text: str, *, fill: Colour | None = INK, ink: Colour = PAPER
    ) -> None:
        """Draw `text` from the first of the top left `corners` that has room, if any has."""
        line = ' '.join(text.split())[:_LONGEST_TAG]
        width, height = self.width_px(line), self.height_px
        for wanted_x, wanted_y in corners:
            x = max(0.0, min(wanted_x, self._canvas.width - width))
            y = max(0.0, min(wanted_y, self._canvas.height - height))
            if any(
                x < right and left < x + width and y < bottom and top < y + height
                for left, top, right, bottom in self._taken
            ):
                continue
            self.avoid((x, y, x + width, y + height))
            pen = ImageDraw.Draw(self._canvas)
            if fill is not None:
                pen.rectangle(self._taken[-1], fill=fill)
            pen.text((x + self._pad_px, y + height / 2), line, ink, self._font, anchor='lm')
            return
