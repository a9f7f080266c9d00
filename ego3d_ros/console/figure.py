"""A picture with marks on it, large or as a tile."""

import io
from collections.abc import Callable, Sequence
from functools import lru_cache

from PIL import Image

from ego3d_ros.console.widgets import box, row_button, text
from ego3d_ros.viz.moment import CameraPicture, data_uri

_TILE_PX = 400


class Figure:
    """A picture that fills what it is in as far as its shape allows, with marks on it."""

    def __init__(self) -> None:
        self._shown: tuple[bytes, object] = b'', None
        with box('framed', 'figure') as self._frame:
            self._image = box(tag='img')
            self._marks = box()
        self._frame.visible = False

    def show(self, jpeg: bytes, words: str, marks: Sequence[Sequence[float]], kind: str) -> None:
        """Send what differs. A mark is a box in shares of the picture, of the class `kind`."""
        self._frame.visible = bool(jpeg)
        if jpeg and jpeg != self._shown[0]:
            width, height = Image.open(io.BytesIO(jpeg)).size
            self._frame.style(f'--aspect: {width / height:.4f}')
            self._image.props.update(src=data_uri(jpeg), alt=words)
        if marks != self._shown[1]:
            with self._marks.clear():
                for left, top, right, bottom in marks:
                    box(kind).style(f'inset: {top:.2%} {1 - right:.2%} {1 - bottom:.2%} {left:.2%}')
        self._shown = jpeg, marks


class Tile:
    """A camera in the strip."""

    def __init__(self, camera: str, on_press: Callable[[], object]) -> None:
        with row_button(on_press, 'tile') as self._button:
            with box('stage'):
                self._figure = Figure()
                self._down = text('Down', 'no-picture refusal')
            text(camera, 'name')

    def show(self, shown: CameraPicture, lit: set[str], *, is_chosen: bool) -> None:
        """Show a picture, or that its camera is down."""
        self._figure.show(shown.jpeg and _reduced(shown.jpeg), '', lit_boxes(shown, lit), 'lit')
        self._down.visible = not shown.jpeg
        if self._button.props.get('aria-pressed') != is_chosen:
            self._button.props['aria-pressed'] = is_chosen


def lit_boxes(shown: CameraPicture, lit: set[str]) -> list[Sequence[float]]:
    """Return the boxes of some objects."""
    return [edges for key, edges in shown.boxes.items() if key in lit]


@lru_cache(maxsize=8)  # Every page is sent the same.
def _reduced(jpeg: bytes) -> bytes:
    with Image.open(io.BytesIO(jpeg)) as image:
        image.thumbnail((_TILE_PX, _TILE_PX), reducing_gap=1.0)
        image.save(encoded := io.BytesIO(), 'JPEG', quality=60)
    return encoded.getvalue()
