"""Decides which sighting belongs to which track."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from ego3d_ros.core.arrays import Floats, Indices
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.sightings import Sightings
from ego3d_ros.perception.table import numbered
from ego3d_ros.perception.tracking.kalman import Motions
from ego3d_ros.perception.tracking.tracks import Tracks

_CANDIDATES = 12
_SLACK = 0.35
"""Of an object's width: which part of it a cue lands on varies, however exact the sensor."""
_TAIL = 6.0
_COLOUR_COST = 3.0
_CHANGING = 0.6
"""The share of a sighting's range variance that is not the same as in its track's others."""
_CROWDED = 8.0


def associate(tracks: Tracks, sightings: Sightings, priors: Priors, threshold: float) -> Indices:
    """Return the row of each sighting's track, or -1, at the least total cost.

    A cost is a negative log likelihood, scaled so that being something new costs nothing.
    """
    if not len(tracks) or not len(sightings):
        return np.full(len(sightings), -1)
    seen, known = _candidates(tracks, sightings, priors)
    colours = np.sqrt(tracks.colours / tracks.colours.sum(axis=1, keepdims=True))
    alike = np.einsum('pc,pc->p', colours[known], np.sqrt(sightings.colours)[seen])
    costs = _position_costs(tracks.motion, sightings, seen, known) + _COLOUR_COST * (1 - alike)
    # There is room for few things that each fill much of the view, so a new one is unlikely.
    spans = sightings.extent.across_m / sightings.fix.range_m
    costs -= np.log(np.maximum(_CROWDED * spans**2, 1))[seen]
    # When they compete, believed tracks and strong boxes go first.
    costs -= 0.3 * tracks.evidence.clip(-3, 3)[known]
    costs -= np.log(np.maximum(sightings.score, 1e-6) / threshold).clip(-2, 0.5)[seen]

    likely, own = costs < 0, np.arange(len(sightings))
    weights = np.append(costs[likely], np.zeros(len(own))) - 1  # Zero would mean "no edge".
    edges = np.append(seen[likely], own), np.append(known[likely], len(tracks) + own)
    _, columns = min_weight_full_bipartite_matching(csr_matrix((weights, edges)))
    return np.where(columns < len(tracks), columns, -1)


def _candidates(tracks: Tracks, sightings: Sightings, priors: Priors) -> tuple[Indices, Indices]:
    """Pair each sighting with the tracks of its kind that lie nearest, as the robot sees them."""
    groups = numbered([*map(priors.group, tracks.label), *sightings.prior.group])
    places = np.append((tracks.motion.odds * tracks.motion.places).sum(axis=1), sightings.fix.place)
    polar = np.log(places - sightings.fix.viewpoint.mean() + 1e-9)
    points = np.column_stack([np.cos(polar.imag), np.sin(polar.imag), polar.real / 3, 100 * groups])
    count = len(tracks)
    nearest = KDTree(points[:count]).query(points[count:], _CANDIDATES, distance_upper_bound=50)[1]
    found = np.asarray(nearest) < count
    return np.nonzero(found)[0], np.asarray(nearest)[found]


def _position_costs(
    motions: Motions, sightings: Sightings, seen: Indices, known: Indices
) -> Floats:
    """Return the negative log density of each pair, in bearing and log range from the camera."""
    fix = sightings.fix[seen]
    slack = _SLACK * sightings.extent.across_m[seen] / fix.range_m
    range_noise = _CHANGING * fix.log_range_variance + slack**2
    bearing_noise = fix.bearing_stddev_rad**2
    slopes = 1 / (motions.places.T.take(known, 1) - fix.viewpoint + 1e-9)  # Models x pairs.
    ratios = fix.range_m * fix.ray * slopes
    farther, aside = np.log(np.abs(ratios)), np.angle(ratios)
    x, y = slopes.real, -slopes.imag
    xx, xy, yy = motions.covariances.T[(0, 0, 1), (0, 1, 1)].take(known, 2)
    along = x * x * xx + 2 * x * y * xy + y * y * yy + range_noise
    across = y * y * xx - 2 * x * y * xy + x * x * yy + bearing_noise
    both = x * y * (yy - xx) + (x * x - y * y) * xy
    determinants = along * across - both**2
    distances = (across * farther**2 - 2 * both * farther * aside + along * aside**2) / determinants
    densities = (1 + distances / _TAIL) ** (-_TAIL / 2 - 1) / (2 * np.pi * np.sqrt(determinants))
    return np.asarray(-np.log((motions.odds[known].T * densities).sum(axis=0) + 1e-300))
