"""Names the colour of a patch of pixels. Detectors' own colour words are unreliable."""

import cv2
import numpy as np

from ego3d_ros.core.arrays import Floats, Rgb
from ego3d_ros.core.colours import COLOURS

_USUAL_GROUND = 0.45
_GROUND_RANGE = (0.25, 0.55)
"""A ground that is darker or lighter than this is so by its own colour, and not by the light."""
_MOST_CAST = 0.35
_FAINT_HUE = 0.2
_FAINT_CHROMA = 0.055
_SKY_IN_PAINT = 0.06
_CAST_IN_COOL = 1.8
_GREY_FROM = 0.44
_WHITE_FROM = 0.72
_LIGHTEST_PART = 0.3
"""Glass, tyres, grilles and folds are darker than paint or cloth, so the lightest part tells."""
_GLOSS = 0.4
"""So much of a black thing may mirror the sky."""
_HUE_WEIGHT = 4.0
"""All those are grey or black whatever colour the object is, so a hue counts for more."""
_SAMPLES = (np.arange(12) + 0.5) / 12
_HUES = (
    (12, 'red'), (35, 'orange'), (70, 'yellow'), (170, 'green'), (260, 'blue'), (295, 'purple'),
    (335, 'pink'), (361, 'red'),
)  # fmt: skip
_NAME_OF_HUE = np.repeat([COLOURS.index(name) for _, name in _HUES], np.diff([0, *dict(_HUES)]))
_BLACK, _GREY, _WHITE, _ORANGE, _YELLOW, _BLUE, _PINK, _BROWN = map(
    COLOURS.index, ('black', 'grey', 'white', 'orange', 'yellow', 'blue', 'pink', 'brown')
)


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
    gain, cast = _light(image)
    hue, saturation, value = hsv[..., 0], hsv[..., 1], hsv[..., 2] * gain

    names = _NAME_OF_HUE[hue.astype(int)]
    names[((names == _ORANGE) | (names == _YELLOW)) & (value < 0.42)] = _BROWN
    # Paint mirrors the sky, and shade is lit by it, so a blue like the ground's means nothing.
    is_cool = (names >= _BLUE) & (names <= _PINK)
    least = _FAINT_HUE + np.where(is_cool, _SKY_IN_PAINT + _CAST_IN_COOL * cast, cast / 2)
    plain = (saturation < least) | (saturation * value < _FAINT_CHROMA + cast / 5)
    shades = np.where(value < _GREY_FROM, _BLACK, np.where(value < _WHITE_FROM, _GREY, _WHITE))
    bins = np.where(plain, shades, names) + len(COLOURS) * np.arange(len(regions))[:, None]
    counts = np.bincount(bins.ravel(), minlength=len(regions) * len(COLOURS))
    return np.asarray(counts.reshape(len(regions), -1) / bins.shape[1])


def name_colour(shares: Floats) -> str:
    """Return the colour that a person would give."""
    black, grey, white, *hues = shares.tolist()
    plain = black + grey + white
    if _HUE_WEIGHT * max(hues) > plain:
        return COLOURS[-len(hues) + hues.index(max(hues))]
    if white > _LIGHTEST_PART * plain:
        return 'white'
    return 'grey' if white + grey > _GLOSS * plain else 'black'


def _light(image: Rgb) -> tuple[float, float]:
    """Return the gain that undoes the exposure, and how blue the light is, by the ground."""
    height, width = image.shape[:2]
    ground = image[height * 11 // 20 :: 1 + height // 32, :: 1 + width // 16].reshape(-1, 3)
    red, green, blue = np.partition(ground, len(ground) // 2, axis=0)[len(ground) // 2].tolist()
    darkest, lightest = _GROUND_RANGE
    cast = min(max(blue - red, 0) / (blue + 3), _MOST_CAST)
    return _USUAL_GROUND / min(max(green / 255, blue / 255, darkest), lightest), cast
