"""Finds an object's centre from the part of its surface that a range sensor sees.

That part may be the near side of a car, the back of a chair behind a table, or one end of the
table. The rest of the object lies where the sensor could not look: behind the surface, behind
something else, or out of view. So its footprint is laid over the points in many ways, and each is
as likely as it is free of space that the sensor saw through.
"""

import cmath
import math
import statistics

import numpy as np

from ego3d_ros.core.arrays import Floats, Places, Vector
from ego3d_ros.perception.ranging.range_image import RangeImage
from ego3d_ros.perception.ranging.sightings import Sightings
from ego3d_ros.perception.ranging.surface import Surface

_HEADINGS = np.exp(1j * np.linspace(0, np.pi, 12, endpoint=False))[:, None]
_SLIDES = np.reshape(np.meshgrid(np.linspace(-0.5, 0.5, 5), (-0.5, 0, 0.5)), (2, 1, -1))
"""Along and across the footprint, as shares of the room that the points leave in it."""
_PROBES = np.reshape(np.meshgrid(np.linspace(-0.4, 0.4, 4), (-0.36, 0, 0.36)), (2, 1, -1))
"""Where a footprint is tested for emptiness, as shares of its sides."""
_LEVELS = np.array([0.3, 0.55, 0.8])
_GRID = 24
_CELLS = (np.arange(_GRID) + 0.5) / _GRID * 2 - 1
_STRAYS, _JOINED_STRAYS = 0.03, 0.15
"""The share of points at each end that may be another thing's: more if it touches a shelf."""
_SEEN_THROUGH = 14.0
"""The log odds against a footprint that is wholly seen through."""
_SMALLEST_M = 0.05
_DEPTH_NOISE = 0.003
"""A depth camera's error at one metre. It grows with the square of the range."""
_OFF_CENTRE = 0.12


def place_on(surface: Surface, sighting: Sightings) -> tuple[Vector, Vector]:
    """Return the fields of a `Cue`, and the aim, that its surface gives one sighting's centre."""
    prior, outline = sighting.prior, sighting.outline
    spread = float(prior.spread)
    viewpoint = complex(*outline.origin[:2])
    noise_m, places = _without_noise(surface)
    middle = complex(places.mean())
    near_m = max(abs(middle - viewpoint), _SMALLEST_M)
    length_m, width_m = _footprint_m(sighting, near_m)
    bottom_m, top_m = float(surface.points[:, 2].min()), float(surface.points[:, 2].max())
    if prior.on_ground and prior.sized:
        # It reaches the ground, unless its box ends higher up, as on a rack or a dock.
        edge_m = outline.origin[2] + outline.bottom_slope * near_m
        bottom_m = min(bottom_m, 0.0 if outline.cut[3] or sighting.hidden else max(edge_m, 0.0))
        top_m = max(top_m, bottom_m + 0.7 * prior.size[2])

    strays = _STRAYS + _JOINED_STRAYS * (1 - surface.contained) ** 2
    centres, probes, merits = _layouts(places - middle, strays, length_m, width_m, spread)
    heights_m = bottom_m + (top_m - bottom_m) * _LEVELS
    merits = merits - _SEEN_THROUGH * _emptiness(
        surface.cloud.range_image, middle, probes, heights_m, noise_m
    )
    offsets = centres + middle - viewpoint
    bearing_rad, _, stddev_rad = sighting.aim_by_box(np.array(near_m))
    sigmas = np.angle(offsets * np.exp(-1j * bearing_rad)) / stddev_rad
    merits -= 2.5 * np.log1p(sigmas**2 / 4)
    weights = np.exp(merits - merits.max())
    weights /= weights.sum()

    centre = complex((weights * offsets).sum()) + 1e-9
    range_m = max(abs(centre), _SMALLEST_M)
    apart = (offsets - centre) * cmath.exp(-1j * cmath.phase(centre)) / range_m
    along, across = (math.sqrt((weights * part**2).sum()) for part in (apart.real, apart.imag))
    # Half of this changes with the view, and half stays: it may be longer than most of its kind.
    guess = math.hypot(along, 0.4 * max(spread, 0.1) * length_m / range_m) / math.sqrt(2)
    cue = math.log(range_m), math.hypot(surface.doubt, guess), math.hypot(0.01, guess)
    return cue, (
        cmath.phase(centre),
        ((top_m + bottom_m) / 2 - outline.origin[2]) / range_m,
        math.hypot(across, 4 * outline.pixel_rad, _OFF_CENTRE * sighting.extent.across_m / range_m),
    )


def _without_noise(surface: Surface) -> tuple[float, Places]:
    """Return the sensor's noise in range, and the places without the depth that it feigns."""
    sensor = complex(*surface.cloud.origin[:2])
    offsets = surface.points[:, 0] + 1j * surface.points[:, 1] - sensor
    ranges_m = np.maximum(np.abs(offsets), _SMALLEST_M)
    median_m = statistics.median(ranges_m.tolist())
    noise_m = 0.02 if surface.cloud.cue == 'lidar' else 0.01 + _DEPTH_NOISE * median_m**2
    excess_m = (ranges_m - median_m).clip(-2 * noise_m, 2 * noise_m)
    return noise_m, sensor + offsets * (1 - excess_m / ranges_m)


def _footprint_m(sighting: Sightings, near_m: float) -> tuple[float, float]:
    """Return the label's length and width, scaled by the box if the label comes in many sizes."""
    prior, outline = sighting.prior, sighting.outline
    if not prior.sized:
        return _SMALLEST_M, _SMALLEST_M
    length_m, width_m, height_m = prior.size
    if outline.height_cut or sighting.hidden:
        return length_m, width_m
    ratio = outline.height_slope * near_m / (height_m - outline.far_slope * width_m)
    scale = ratio ** (prior.spread**2 / (prior.spread**2 + 0.2**2))
    return length_m * scale, width_m * scale


def _layouts(
    places: Places, strays: float, length_m: float, width_m: float, spread: float
) -> tuple[Places, Places, Floats]:
    """Return the centre and the probes of each footprint that holds the places, and its log odds.

    A heading is likely if the places fit the footprint, and lie tightly along its sides.
    """
    turned = places / _HEADINGS
    ordered = np.sort([turned.real, turned.imag])
    skipped = int(strays * len(places))
    low, high = ordered[..., skipped, None], ordered[..., -1 - skipped, None]
    usual, spans = np.reshape((length_m, width_m), (2, 1, 1)), high - low
    sides = np.maximum(spans, usual)
    misfits = 0.5 * (np.log(sides / usual) / math.hypot(spread, 0.1)) ** 2
    misfits += 2 * np.log(spans + 0.15 * width_m)
    centres, probes = (
        (along + 1j * across) * _HEADINGS
        for along, across in ((low + high) / 2 + _SLIDES * (sides - spans), _PROBES * sides)
    )
    return centres, centres[:, :, None] + probes[:, None], -misfits.sum(axis=0)


def _emptiness(
    image: RangeImage, middle: complex, probes: Places, heights_m: Floats, noise_m: float
) -> Floats:
    """Return how much of each footprint is seen through, by way of a grid around `middle`."""
    offsets = probes.view(np.float64).reshape(*probes.shape, 2)
    reach_m = 1.001 * float(np.abs(offsets).max())
    x, y = middle.real + reach_m * _CELLS, middle.imag + reach_m * _CELLS
    grid = image.sees_through(x[:, None], y, heights_m[:, None, None], noise_m + 0.015 * reach_m)
    cells = (offsets * (_GRID / 2 / reach_m) + _GRID / 2).astype(np.intp)
    empty = grid.sum(axis=0, dtype=float).take(_GRID * cells[..., 0] + cells[..., 1])
    return np.asarray(empty.sum(axis=2) / (len(grid) * probes.shape[2]))
