"""Tells which of a detector's boxes are the robot itself."""

import math
from collections.abc import Sequence

import numpy as np

from ego3d_ros.core.arrays import Bools, Floats
from ego3d_ros.core.geometry.boxes import iou, share_inside
from ego3d_ros.core.nouns import wanders
from ego3d_ros.core.pose import Pose
from ego3d_ros.perception.calibration.body_edges import Edges, FixedEdges
from ego3d_ros.perception.calibration.body_travel import turn_rad
from ego3d_ros.perception.calibration.ground import Ground
from ego3d_ros.perception.nms import Detection
from ego3d_ros.perception.priors import Prior, Priors
from ego3d_ros.perception.ranging.outline import Outlines, outlines_of
from ego3d_ros.perception.tiling import Shot

_AT_BORDER = 0.03
_BELOW_HORIZON = -0.15
_NARROWEST_VEHICLE_M = 1.0
_LEAST_GAP_M = 0.4
_WIDE_RAD = math.radians(50)
_SURE_MARGIN = 0.2
_BONNET_LASTS = 300
"""Images. A detector names it in most, but not in all."""


class BodyInView:
    """What one camera has shown of the robot, for as long as it stays mounted as it is.

    Attributes:
        bonnet: The box of the vehicle that carries the camera, in fractions of the upright image.
        bonnet_confidence: The most that the detector has had in that.
    """

    def __init__(self) -> None:
        self.bonnet: Floats | None = None
        self.bonnet_confidence = 0.0
        self.blind_share = 0.0
        self._edges = FixedEdges()
        self._mount = Pose()
        self._unseen = 0

    def look(self, shot: Shot, mount: Pose, ground: Ground, *, has_odometry: bool) -> 'BodyMask':
        """Learn from a shot, taken at `mount` in the base frame, and return its mask."""
        change = self._mount.inverse @ mount
        self._unseen += 1
        if turn_rad(change) > 0.05 or math.hypot(*change.position) > 0.1:
            self._mount, self._unseen = mount, _BONNET_LASTS
        if self._unseen >= _BONNET_LASTS:
            self.bonnet, self.bonnet_confidence = None, 0.0
        plane = ground.fixed_from_ground
        edges = self._edges.see(shot.frame, shot.image, plane, has_odometry=has_odometry)
        self.blind_share = self._edges.blind_share(edges, shot.turns)
        return BodyMask(self, shot, edges, ground, has_odometry=has_odometry)

    def note_bonnet(self, box: Floats, confidence: float) -> None:
        """Remember the latest box of the vehicle that carries the camera, or of a tile of it."""
        both = np.array([box, box if self.bonnet is None else self.bonnet])
        self.bonnet = np.array([both[:, 0].min(), box[1], both[:, 2].max(), box[3]])
        self._unseen = 0
        self.bonnet_confidence = max(self.bonnet_confidence, confidence)


class BodyMask:
    """The robot in one shot.

    The vocabulary is looked for in the whole image, and judged by `leave_out` with its labels
    known. What that finds then goes for every other search of the shot.
    """

    def __init__(
        self, view: BodyInView, shot: Shot, edges: Edges, ground: Ground, *, has_odometry: bool
    ) -> None:
        self._view, self._shot, self._edges = view, shot, edges
        self._ground = ground
        self._has_odometry = has_odometry
        self._bonnet: Floats | None = None
        self._spared: Floats = np.zeros((0, 4))
        self._sides = np.tile((shot.frame.intrinsics.width, shot.frame.intrinsics.height), 2)

    def leave_out(
        self, detections: Sequence[Detection], priors: Priors, threshold: float
    ) -> list[Detection]:
        """Return the detections that are not the robot."""
        shot, view = self._shot, self._view
        pixels = np.reshape([each.box for each in detections], (-1, 4))
        upright, boxes = pixels / np.tile(shot.bounds[2:], 2), shot.original(pixels) / self._sides
        tiled = (np.abs(upright[:, None, ::2] - shot.tiles[:, ::2]) < _AT_BORDER).all(2).any(1)
        own = self._fixed(boxes)
        suspects = np.flatnonzero(own | (upright[:, 3] > 1 - _AT_BORDER))
        if len(suspects):
            outlines = outlines_of([shot], [pixels[suspects]], self._ground.fixed_from_ground)
        for index, row in reversed(list(enumerate(suspects.tolist()))):
            outline = outlines[index]
            label = detections[row].label
            if _carries(upright[row], outline, priors[label], fills_a_tile=tiled[row]):
                own[row] = True
                view.note_bonnet(upright[row], detections[row].confidence)
            elif own[row] and priors[label].speed:
                # It may be keeping pace, which nothing does to the pixel through a turn.
                low = outline.top_slope < _BELOW_HORIZON and _at_border(boxes[[row]])[0]
                turned = self._edges.fill(boxes[[row]], turned=True)[0]
                own[row] = low and turned and not wanders(label)
        self._bonnet = view.bonnet
        if view.bonnet is not None:
            # A box around the bonnet and the scene above it owes its score to the bonnet.
            sure = min(1.5 * view.bonnet_confidence, threshold + _SURE_MARGIN)
            faint = np.array([each.confidence < sure for each in detections], dtype=bool)
            around = _spans(upright, view.bonnet, np.where(tiled, 0.4, 0.9))
            own |= faint & (around | _lies_on(upright, view.bonnet))
        self._spared = boxes[~own]
        return [each for each, mine in zip(detections, own, strict=True) if not mine]

    def hides(self, boxes: Floats) -> Bools:
        """See `Masking`. What the vocabulary found, and a tile's part of it, is never hidden."""
        hidden = self._fixed(boxes)
        if self._bonnet is not None:
            upright = self._shot.turned(boxes * self._sides) / np.tile(self._shot.bounds[2:], 2)
            hidden |= _spans(upright, self._bonnet, 0.4) | _lies_on(upright, self._bonnet)
        # A tile's part of a box is as high as the whole, which a bonnet in front of it is not.
        level = iou(*(each * (0, 1, 0, 1) + (0, 0, 1, 0) for each in (boxes, self._spared))) > 0.7
        part = level & (share_inside(boxes, self._spared) > 0.7)
        return np.asarray(hidden & ~(part | (iou(boxes, self._spared) > 0.5)).any(axis=1))

    def _fixed(self, boxes: Floats) -> Bools:
        """With no odometry, a crowd that passes looks like travel: ask for more."""
        return self._edges.fill(boxes) & (self._has_odometry | _at_border(boxes))


def _at_border(boxes: Floats) -> Bools:
    return np.asarray((np.abs(boxes - (0, 0, 1, 1)) < _AT_BORDER).any(axis=1))


def _carries(box: Floats, outline: Outlines, prior: Prior, *, fills_a_tile: bool) -> bool:
    """Whether a box is of a vehicle whose top is so far down that the camera must be over it."""
    if not prior.speed or prior.size is None or prior.size[1] < _NARROWEST_VEHICLE_M:
        return False
    left, top, right, bottom = np.abs(box - (0, 0, 1, 1)) < _AT_BORDER
    # If one side cuts it, it may be only the low end of a vehicle that is beside the robot.
    wide = box[2] - box[0] > 0.85 or (outline.width_rad > _WIDE_RAD and left == right)
    wide |= fills_a_tile and outline.width_rad > 0.6 * _WIDE_RAD
    lowest_m = prior.size[2] * (1 - 2 * prior.spread)
    drop_m = outline.origin[2] - lowest_m
    steepest = min(-drop_m / (prior.size[1] + _LEAST_GAP_M), _BELOW_HORIZON)
    return bool(bottom and wide and not top and outline.top_slope < steepest)


def _spans(boxes: Floats, bonnet: Floats, share: float | Floats) -> Bools:
    """Return which boxes take in a share of the bonnet's width, right down to its lower edge."""
    across = np.minimum(boxes[:, 2], bonnet[2]) - np.maximum(boxes[:, 0], bonnet[0])
    down = boxes[:, 3] > bonnet[3] - 0.25 * (bonnet[3] - bonnet[1])
    return np.asarray(down & (across > share * (bonnet[2] - bonnet[0])))


def _lies_on(boxes: Floats, bonnet: Floats) -> Bools:
    """Return which boxes are well inside the bonnet's. Its upper corners show the road."""
    left, top, right, _ = ((boxes - np.tile(bonnet[:2], 2)) / np.tile(bonnet[2:] - bonnet[:2], 2)).T
    return np.asarray(
        (left > -0.05) & (right < 1.05) & (top > 0.3 + 0.5 * np.abs(left + right - 1))
    )
