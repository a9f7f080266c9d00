"""A map's objects drawn on a camera's image."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.frames import CameraFrame
from ego3d_ros.core.text_labels import ALARM, INK, Colour, Tags
from ego3d_ros.core.text_map import describe, named
from ego3d_ros.viz.shapes import range_m

_PALETTE = (
    (88, 190, 255), (255, 214, 92), (110, 226, 160), (255, 150, 96),
    (198, 160, 255), (190, 200, 215), (96, 224, 224), (196, 224, 100),
)  # fmt: skip
_COMMON = ('car', 'truck', 'person', 'traffic cone', 'bus', 'bicycle', 'motorcycle')
_NEAR_M = 10.0


class CaptionedBox(NamedTuple):
    """A box to draw, in pixels. It is thin if it is only predicted."""

    edges: Sequence[float]
    label: str
    text: str
    predicted: bool = False


def label_colour(label: str) -> Colour:
    """Return the colour that stands for a label in every picture."""
    index = _COMMON.index(label) if label in _COMMON else zlib.crc32(label.encode())
    return _PALETTE[index % len(_PALETTE)]


def css_colour(label: str) -> str:
    """Return a label's colour for a page."""
    return '#{:02x}{:02x}{:02x}'.format(*label_colour(label))


def caption(cognitive_map: CognitiveMap, thing: MapObject) -> str:
    """Return a phrase such as `white car 12 m`."""
    return caption_at(describe(thing), range_m(cognitive_map, thing))


def caption_at(phrase: str, away_m: float) -> str:
    """Return the caption of a thing at a range."""
    return f'{named(phrase)} {away_m:.{int(away_m < _NEAR_M)}f} m'


def scaled_view(frame: CameraFrame, width_px: int) -> Image.Image:
    """Return a camera's image at another width. A damaged one becomes a card that says so."""
    size = width_px, max(1, round(frame.intrinsics.height * width_px / frame.intrinsics.width))
    try:
        image = Image.fromarray(frame.image(min(size)))
    except InputError:
        return draw_absence(f'the image of {frame.camera} is damaged', size)
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2.0)


def draw_absence(reason: str, size: tuple[int, int]) -> Image.Image:
    """Return a card to stand where an image should be."""
    card = Image.new('RGB', size, INK)
    ImageDraw.Draw(card).rectangle((0, 0, size[0] - 1, size[1] - 1), outline=ALARM)
    tags = Tags(card, max(11, size[0] // 28))
    corner = (size[0] - tags.width_px(reason)) / 2, (size[1] - tags.height_px) / 2
    tags.draw([corner], reason, ink=ALARM)
    return card


def draw_view(frame: CameraFrame, cognitive_map: CognitiveMap, width_px: int) -> Rgb:
    """Return a camera's image with a box and a range on each object; thin if only predicted."""
    canvas = scaled_view(frame, width_px)
    scale = width_px / frame.intrinsics.width
    boxes = [
        CaptionedBox(
            [scale * edge for edge in view.box],
            thing.label,
            caption(cognitive_map, thing),
            view.predicted,
        )
        for thing in sorted(cognitive_map.objects, key=lambda each: range_m(cognitive_map, each))
        for view in thing.views
        if view.camera == frame.camera
    ]
    draw_boxes(canvas, frame.camera, boxes)
    return np.array(canvas)


def draw_boxes(canvas: Image.Image, title: str, boxes: Sequence[CaptionedBox]) -> None:
    """Draw on a picture. Where captions would cover one another, the earlier box has its way."""
    text_px = max(11, canvas.width // 44)
    pen = ImageDraw.Draw(canvas)
    for box in reversed(boxes):
        width = 1 if box.predicted else text_px // 5
        pen.rectangle(list(box.edges), outline=label_colour(box.label), width=width)
    tags = Tags(canvas, text_px)
    tags.draw([(0, 0)], title)
    for (left, top, _, bottom), label, text, _ in boxes:
        corners = (left, top - tags.height_px), (left, bottom)
        tags.draw(corners, text, fill=label_colour(label), ink=INK)
