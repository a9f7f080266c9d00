"""Gathers every cue for the detections of one frame set."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ego3d_ros.core.arrays import Depth, Floats
from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.colours import COLOURS
from ego3d_ros.core.nouns import is_person
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.perception import CUE_NAMES, PerceptionSettings
from ego3d_ros.perception.calibration.ground import Ground
from ego3d_ros.perception.colour import colour_shares
from ego3d_ros.perception.nms import Detection
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.cuboid import place_on
from ego3d_ros.perception.ranging.cues import Cue, by_name, combine, fuse, surface_cue
from ego3d_ros.perception.ranging.ground_contact import GroundContact
from ego3d_ros.perception.ranging.monocular import extents_of, limit_by_width, size_cue, top_cue
from ego3d_ros.perception.ranging.network_depth import ScaleCalibration, surface_ranges_m
from ego3d_ros.perception.ranging.occlusion import find_occluders
from ego3d_ros.perception.ranging.outline import outlines_of, wrap
from ego3d_ros.perception.ranging.points import Cloud
from ego3d_ros.perception.ranging.prior_rows import PriorRows
from ego3d_ros.perception.ranging.sightings import Sightings
from ego3d_ros.perception.ranging.surface import CloudInView, Surface
from ego3d_ros.perception.table import objects
from ego3d_ros.perception.tiling import Shot

_PLAUSIBLE_SIGMAS = 2.0
_UNSUPPORTED = 0.4
"""The belief left in a box when a range sensor finds nothing of its size there."""
_ENOUGH_POINTS = 4
_IF_HIDDEN = 0.6
_IF_MEASURED = 0.8
"""The belief that an implausible box gets back, if something hides it or measures its size."""
_WITNESS = 0.2
"""Of the best score: a weaker box says nothing of the road."""
_WELL_SEEN_POINTS = 12
_SURE_VARIANCE = 0.2**2


@dataclass(frozen=True, kw_only=True, eq=False)
class Ranger:
    """What one camera has to measure with in one frame set.

    Attributes:
        depth: The depth network's output for the upright image.
        cues: The names of the cues that may be used.
    """

    shot: Shot
    ground: Ground
    priors: Priors
    clouds: tuple[Cloud, ...] = ()
    depth: Depth | None = None
    calibration: ScaleCalibration | None = None
    cues: Collection[str] = CUE_NAMES

    def surfaces(self, sightings: Sightings) -> list[Surface | None]:
        """Return each sighting's surface in the cloud that shows it most surely, if any does."""
        if not (self.clouds and len(sightings)):
            return [None] * len(sightings)
        return [
            min(filter(None, surfaces), key=lambda each: each.doubt, default=None)
            for surfaces in zip(*(each.surfaces(sightings) for each in self._in_view), strict=True)
        ]

    @cached_property
    def _in_view(self) -> list[CloudInView]:
        ground_from_fixed = self.ground.fixed_from_ground.inverse
        return [CloudInView(cloud, self.shot, ground_from_fixed) for cloud in self.clouds]


_Images = Sequence[tuple[Ranger, slice]]
"""Each image, and which rows are its own."""
_NO_IMAGE = Ground(Pose()), Priors(PerceptionSettings()), CUE_NAMES
"""What a frame set with no image is ranged by, to give no rows."""


def sight(
    rangers: Sequence[Ranger], detections: Sequence[Sequence[Detection]], *, calibrate: bool = False
) -> Sightings:
    """Range each image's detections, leaving out those that no cue can range.

    The rangers share their ground, priors and cues. With `calibrate`, the detections also show
    the road's slope, and update the depth network's scale.
    """
    ends = pairwise(accumulate(map(len, detections), initial=0))
    images = [(ranger, slice(*rows)) for ranger, rows in zip(rangers, ends, strict=True)]
    sightings = _by_boxes(images, [each for found in detections for each in found], calibrate)
    if any(ranger.clouds for ranger in rangers):
        surfaces = [each for ranger, rows in images for each in ranger.surfaces(sightings[rows])]
        sightings = _with_points(sightings, surfaces)
    if any(ranger.depth is not None for ranger in rangers):
        sightings = _with_network(sightings, images, calibrate=calibrate)
    return sightings[np.flatnonzero(np.isfinite(sightings.fix.range_m))]


def _by_boxes(images: _Images, detections: Sequence[Detection], calibrate: bool) -> Sightings:
    shots = [ranger.shot for ranger, _ in images]
    ground, priors, allowed = next(
        ((each.ground, each.priors, each.cues) for each, _ in images), _NO_IMAGE
    )
    boxes = np.array([each.box for each in detections]).reshape(-1, 4)
    confidences = np.array([each.confidence for each in detections])
    prior = PriorRows.of(detections, priors)
    outline = outlines_of(shots, [boxes[rows] for _, rows in images], ground.fixed_from_ground)
    contact = GroundContact(outline, prior, ground)
    scores = confidences * _belief(contact.implausibility())

    hidden, behind = np.zeros(len(boxes)), np.zeros(len(boxes), bool)
    stamps_ns, views = np.zeros(len(boxes), np.int64), []
    coloured, colours = _coloured_parts(boxes, prior), np.zeros((len(boxes), len(COLOURS)))
    for shot, (_, rows) in zip(shots, images, strict=True):
        in_front, hidden[rows] = find_occluders(boxes[rows], scores[rows], prior.on_ground[rows])
        behind[rows], stamps_ns[rows] = in_front.any(axis=1), shot.frame.stamp_ns
        originals = shot.original(boxes[rows]).tolist()
        views += [(View(shot.frame.camera, tuple(box)),) for box in originals]
        colours[rows] = colour_shares(shot.upright, coloured[rows] / shot.bounds[[2, 3, 2, 3]])

    witnesses = calibrate & (scores > _WITNESS * scores.max(initial=0))
    extent = extents_of(outline, prior, outline.uncut & ~behind)
    by_size = contact.doubt_if_floating(size_cue(outline, prior, extent, hidden))
    by_top = top_cue(outline, prior, extent, ground)
    # Too short for its kind, but right for the top of one: furniture cuts it off.
    too_short = by_size.sigmas_from(by_top) > _PLAUSIBLE_SIGMAS
    cut_off = by_top.present & (outline.cut[:, 3] | too_short)
    cues = {
        'size': limit_by_width(by_size, outline, prior, extent).unless(cut_off, by_top),
        'ground': contact.cue(extent, hidden, witnesses).only(~cut_off),
    }
    return Sightings(
        detection=objects(detections),
        box=boxes,
        confidence=confidences,
        score=np.maximum(scores, (cut_off & (hidden > 0.5)) * _IF_HIDDEN * confidences),
        prior=prior,
        stamp_ns=stamps_ns,
        views=objects(views),
        outline=replace(outline, cut=outline.cut | cut_off[:, None] & (np.arange(4) == 3)),
        extent=extent,
        cues=combine({name: cues[name] for name in cues if name in allowed}, len(boxes)),
        colours=colours,
        hidden=hidden,
        measured_aim=np.full((len(boxes), 3), np.nan),
    )


def _coloured_parts(boxes: Floats, prior: PriorRows) -> Floats:
    """Return the middle of each box, at the height where its kind shows its colour."""
    parts = np.full_like(boxes, (0.2, 0, 0.8, 0))
    parts[:, 1::2] = prior.colour_band
    starts, ends = boxes[:, [0, 1, 0, 1]], boxes[:, [2, 3, 2, 3]]
    return starts + parts * (ends - starts)


def _with_points(sightings: Sightings, surfaces: Sequence[Surface | None]) -> Sightings:
    """Add the place that each surface gives, and the belief that that leaves."""
    count, outline, prior = len(sightings), sightings.outline, sightings.prior
    measured = {each.cloud.cue: np.full((count, 3), np.nan) for each in surfaces if each}
    aims, stamps_ns = sightings.measured_aim.copy(), sightings.stamp_ns.copy()
    support, straddling = np.ones(count), np.zeros(count)
    for row, surface in enumerate(surfaces):
        if surface and len(surface.points):
            sighting = sightings[row]
            measured[surface.cloud.cue][row], aims[row] = place_on(surface, sighting)
            stamps_ns[row] = surface.cloud.stamp_ns or stamps_ns[row]
            support[row] = surface.unclaimed
            if not is_person(sightings.detection[row].label):  # A person is never lost by this.
                straddling[row] = _straddling(sighting, aims[row, 0], surface)
        elif surface and surface.against >= _ENOUGH_POINTS:
            support[row] = _UNSUPPORTED
    is_placed, before = np.isfinite(aims[:, 0]), by_name(sightings.cues)
    # The cues of a box that is cut are guesses, which a measurement replaces.
    cues = {name: cue.only(outline.uncut | ~is_placed) for name, cue in before.items()}
    after = combine(cues | {name: Cue(*parts.T) for name, parts in measured.items()}, count)

    # What is measured to have its label's size is believed, wherever the ground may be.
    width_m = outline.width_rad * np.exp(fuse(after)[0])
    too_wide = np.log(width_m / prior.diagonal_m) / prior.seen_spread
    surest = after[np.arange(count), np.argsort(after.variance)[:, 0]]
    sigmas = np.maximum(too_wide, np.abs(surest.sigmas_from(before['size'])))
    fitting = is_placed * _IF_MEASURED * sightings.confidence * _belief(sigmas + 0.5)
    single = np.maximum(_belief(straddling), sightings.confidence**2)
    scores = np.fmax(sightings.score, fitting) * single * support
    return replace(sightings, score=scores, stamp_ns=stamps_ns, cues=after, measured_aim=aims)


def _straddling(sighting: Sightings, bearing_rad: Floats, surface: Surface) -> float:
    """Return by how many deviations a box is one of two things: off its points, or with a rival."""
    outline = sighting.outline
    # The nearest thing in a direction is never lost by this.
    if not (sighting.hidden and outline.uncut) or len(surface.points) <= _WELL_SEEN_POINTS:
        return 0.0
    off_centre = wrap(bearing_rad - outline.bearing_rad) / outline.width_rad
    # The points of what touches a shelf are partly the shelf's, and say less.
    return surface.contained * math.hypot(off_centre / 0.045, surface.doubt / 0.02)


def _with_network(sightings: Sightings, images: _Images, *, calibrate: bool) -> Sightings:
    known_m = _reference_surfaces_m(sightings)
    surfaces_m, errors = np.full((2, len(sightings)), np.nan)
    for ranger, rows in images:
        if ranger.depth is not None and ranger.calibration:
            model = ranger.calibration.model
            raw_m = surface_ranges_m(ranger.depth, model, ranger.shot, sightings.box[rows])
            if calibrate:
                ranger.calibration.update(known_m[rows] / raw_m)
            surfaces_m[rows] = raw_m * ranger.calibration.scale
            errors[rows] = ranger.calibration.error / math.sqrt(2)
    cue = surface_cue(surfaces_m, sightings.extent.face_to_centre_m, errors, errors)
    cues = by_name(sightings.cues) | {'depth_network': cue}
    return replace(sightings, cues=combine(cues, len(sightings)))


def _reference_surfaces_m(sightings: Sightings) -> Floats:
    """Return the range to the surface of each plausible, well-ranged object in plain view."""
    log_range, variance = fuse(sightings.cues)
    surface_m = np.exp(log_range) - sightings.extent.face_to_centre_m
    plain = (sightings.score >= 0.8 * sightings.confidence) & (sightings.hidden <= 0.3)
    return np.where(plain & (variance < _SURE_VARIANCE) & (surface_m > 0), surface_m, np.nan)


def _belief(sigmas: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * np.maximum(sigmas - _PLAUSIBLE_SIGMAS, 0) ** 2))
