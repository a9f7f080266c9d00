"""Names the colour of a patch of pixels. Detectors' own colour words are unreliable."""

import cv2
import numpy as np

from ego3d_ros.core.arrays import Floats, Rgb
from ego3d_ros.core.colours import COLOURS

_USUAL_BRIGHTNESS = 115
_MOST_GAIN = 1.25
_SAMPLES = (np.arange(12) + 0.5) / 12
_HUES = (
    (12, 'red'), (40, 'orange'), (70, 'yellow'), (170, 'green'), (260, 'blue'), (295, 'purple'),
    (335, 'pink'), (361, 'red'),
)  # fmt: skip
_NAME_OF_HUE = np.repeat([COLOURS.index(name) for _, name in _HUES], np.diff([0, *dict(_HUES)]))
_BLACK, _GREY, _WHITE, _BLUE, _ORANGE, _YELLOW, _BROWN = (
    COLOURS.index(name) for name in ('black', 'grey', 'white', 'blue', 'orange', 'yellow', 'brown')
)
# Glass, tyres, road and shadow are grey or black whatever colour the object is.
_WEIGHTS = np.array([{'black': 0.8, 'grey': 0.7, 'white': 1.2}.get(name, 2.5) for name in COLOURS])


def colour_shares(image: Rgb, regions: Floats) -> Floats:
    """Return the share of each of `COLOURS` in N x 4 regions, given as fractions of the image."""
    if not len(regions):
        return np.zeros((0, len(COLOURS)))
    height, width = image.shape[:2]
    left, top, right, bottom = (side[:, None] for side in regions.T)
    columns = ((left + (right - left) * _SAMPLES) * width).astype(int).clip(0, width - 1)
    rows = ((top + (bottom - top) * _SAMPLES) * height).astype(int).clip(0, height - 1)
    pixels = image[rows[:, :, None], columns[:, None]].reshape(len(regions), -1, 3)
    hsv = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
    hue, saturation, value = hsv[..., 0], hsv[..., 1], hsv[..., 2] * _exposure_gain(image)

    names = _NAME_OF_HUE[hue.astype(int)]
    names[((names == _ORANGE) | (names == _YELLOW)) & (value < 0.42)] = _BROWN
    # Paint mirrors the sky, so a faint blue means nothing.
    plain = (saturation < np.where(names == _BLUE, 0.34, 0.24)) | (saturation * value < 0.08)
    shades = np.where(value < 0.35, _BLACK, np.where(value < 0.68, _GREY, _WHITE))
    bins = np.where(plain, shades, names) + len(COLOURS) * np.arange(len(regions))[:, None]
    counts = np.bincount(bins.ravel(), minlength=len(regions) * len(COLOURS))
    return np.asarray(counts.reshape(len(regions), -1) / bins.shape[1])


def name_colour(shares: Floats) -> str:
    """Return the colour that a person would give."""
    return COLOURS[(shares * _WEIGHTS).argmax()]


def _exposure_gain(image: Rgb) -> float:
    """Return how much to brighten a dull image, in which silver would otherwise pass for black."""
    sample = image[:: 1 + image.shape[0] // 24, :: 1 + image.shape[1] // 24, 1].ravel()
    middle = int(np.partition(sample, len(sample) // 2)[len(sample) // 2])
    return min(max(_USUAL_BRIGHTNESS / max(middle, 1), 1), _MOST_GAIN)
