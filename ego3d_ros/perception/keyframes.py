"""Makes what a memory keeps of one image: its salient boxes, and a picture without faces."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from ego3d_ros.core.arrays import Box, Floats, Indices, as_box, as_vector
from ego3d_ros.core.cognitive_map import MapObject
from ego3d_ros.core.geometry.boxes import iou
from ego3d_ros.core.nouns import is_person
from ego3d_ros.core.records import Keyframe, Region
from ego3d_ros.core.scene import KeyframeRequest
from ego3d_ros.perception.colour import colour_shares, name_colour
from ego3d_ros.perception.frame_cache import Still
from ego3d_ros.perception.nms import Detection
from ego3d_ros.perception.people import People, blur_heads, find_people
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.ranger import Ranger, sight
from ego3d_ros.perception.tiling import Shot

_MOST_REGIONS = 32
_MOST_PEOPLE = 16
_FAINTEST = 0.25
"""Of the detector's threshold."""
_SAME_THING_IOU = 0.5
_REPEAT = 0.7
"""What a box counts for, against the last that was kept of its noun. A row of windows is not to
crowd out the one hydrant."""
_TO_MIDDLE = np.kron([[0.8, 0.2], [0.2, 0.8]], np.eye(2))
"""From a box to the part of it that shows its colour."""
_LARGEST_PX = 768
_JPEG_QUALITY = 55


@cache
def background_nouns() -> tuple[str, ...]:
    """Return the common things by which salient boxes are found."""
    text = (Path(__file__).with_name('data') / 'background.txt').read_text(encoding='utf-8')
    lines = (line for line in text.splitlines() if line and not line.startswith('#'))
    return tuple(noun.strip() for line in lines for noun in line.split(','))


def make_keyframe(
    still: Still,
    request: KeyframeRequest,
    *,
    nouns: Sequence[str],
    detector: str,
    threshold: float,
) -> Keyframe:
    """Return a keyframe in the map's fixed frame, which as yet belongs to no episode."""
    shot, world = still.ranger.shot, still.map
    tracked = {
        item: shot.turned(np.array([still.boxes[item.id]]))[0]
        for item in world.objects
        if item.id in still.boxes
    }
    walkers = [box for item, box in tracked.items() if is_person(item.label)]
    people = find_people(shot, threshold, walkers)
    regions: Sequence[Region] = ()
    rows = np.zeros((0, 0), np.int8)
    if request.regions:
        things = {item: box for item, box in tracked.items() if not is_person(item.label)}
        regions, embeddings = _regions(still.ranger, things, people, nouns, threshold)
        peaks = np.abs(embeddings).max(axis=1, keepdims=True, initial=1e-9)
        rows = np.rint(embeddings * 127 / peaks).astype(np.int8)
    pose = shot.frame.fixed_from_camera
    hiding = _apart(people.bodies, people.scores)[:_MOST_PEOPLE]
    return Keyframe(
        id='-',
        agent=world.agent,
        start_ns=world.stamp_ns,
        end_ns=world.stamp_ns,
        text=f'View from {request.camera}.',
        position=pose.position,
        camera=request.camera,
        orientation=pose.orientation,
        lens=shot.frame.intrinsics,
        turns=shot.turns,
        detector=detector,
        threshold=threshold,
        regions=tuple(regions),
        people=tuple(_rounded(box) for box in people.bodies[hiding]),
        dimensions=rows.shape[1],
        embeddings=rows.tobytes(),
        jpeg=_picture(shot, people, request.picture_px) if request.picture_px > 0 else b'',
    )


def _picture(shot: Shot, people: People, longest_px: int) -> bytes:
    height, width = shot.image.shape[:2]
    scale = min(min(longest_px, _LARGEST_PX) / max(width, height), 1.0)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.resize(shot.image, size, interpolation=cv2.INTER_AREA)
    picture = Image.fromarray(np.rot90(small, shot.turns).copy())
    blur_heads(picture, people.heads)
    encoded = io.BytesIO()
    picture.save(encoded, 'JPEG', quality=_JPEG_QUALITY, optimize=True)
    return encoded.getvalue()


def _regions(
    ranger: Ranger,
    things: Mapping[MapObject, Floats],
    people: People,
    nouns: Sequence[str],
    threshold: float,
) -> tuple[list[Region], Floats]:
    """Return the salient boxes, and the embedding of each."""
    size = np.tile(ranger.shot.bounds[2:], 2)
    found = ranger.shot.survey(nouns, _FAINTEST * threshold)
    if found is None:  # The map's own objects still tell when the view has changed.
        own = [
            _of_object(Region(box=_rounded(box / size), label=item.label, score=item.score), item)
            for item, box in list(things.items())[:_MOST_REGIONS]
        ]
        return own, np.zeros((len(own), 0))

    scores, columns = found.scores.max(axis=1), found.scores.argmax(axis=1)
    kept = _apart(found.boxes, scores)
    kept = kept[~people.are_in(found.boxes[kept] / size)]
    owners: dict[int, MapObject] = {}
    for item, overlaps in zip(things, iou(list(things.values()), found.boxes[kept]), strict=True):
        if overlaps.max(initial=0) > _SAME_THING_IOU:
            owners.setdefault(int(kept[overlaps.argmax()]), item)
    repeats = np.tril(columns[kept, None] == columns[kept], -1).sum(axis=1)
    worth = scores[kept] * _REPEAT**repeats + np.isin(kept, list(owners))
    kept = kept[np.argsort(-worth, kind='stable')[:_MOST_REGIONS]]

    regions = {
        index: Region(
            box=_rounded(found.boxes[index] / size),
            label=nouns[columns[index]],
            score=round(float(scores[index]), 3),
            shift=round(float(found.features[index, -2]), 4),
            scale=round(float(found.features[index, -1]), 2),
        )
        for index in kept.tolist()
    }
    owners = {
        index: item
        for index, item in owners.items()
        if index in regions and not _is_misnamed(item, regions[index], ranger.priors, threshold)
    }
    untracked = {index: each for index, each in regions.items() if index not in owners}
    regions |= zip(untracked, _ranged(ranger, list(untracked.values()), threshold), strict=True)
    regions |= {index: _of_object(regions[index], item) for index, item in owners.items()}
    return list(regions.values()), found.features[kept, :-2]


def _is_misnamed(item: MapObject, region: Region, priors: Priors, threshold: float) -> bool:
    """Whether the vocabulary lacks a thing's own name, so that the map gave it another's size."""
    is_unlisted = region.label not in priors.vocabulary and priors[region.label].size is not None
    return is_unlisted and region.score > max(item.score, threshold)


def _apart(boxes: Floats, scores: Floats) -> Indices:
    """Return the best box of each thing, best first."""
    order = np.argsort(-scores, kind='stable')
    same = iou(boxes[order], boxes[order]) > _SAME_THING_IOU
    kept = np.ones(len(order), dtype=bool)
    for rank in range(len(order)):
        if kept[rank]:
            kept[rank + 1 :] &= ~same[rank, rank + 1 :]
    return order[kept]


def _of_object(region: Region, item: MapObject) -> Region:
    variances = np.linalg.eigvalsh(np.reshape(item.covariance, (3, 3))) if item.covariance else None
    return replace(
        region,
        position=item.position,
        stddev_m=None if variances is None else round(math.sqrt(max(variances[-1], 0)), 2),
        colour=item.colour,
        object_id=item.id,
        moving=item.motion == 'moving',
    )


def _ranged(ranger: Ranger, regions: Sequence[Region], threshold: float) -> list[Region]:
    """Give a position to those that some cue can range. A doubtful noun lends no usual size."""
    size = np.tile(ranger.shot.bounds[2:], 2)
    detections = [
        Detection(
            label=each.label if each.score >= threshold else '',
            box=as_box(size * each.box),
            confidence=each.score,
            scores={},
        )
        for each in regions
    ]
    seen = sight([ranger], [detections])
    fix, rows = seen.fix, {detection: row for row, detection in enumerate(seen.detection)}
    heights_m = seen.outline.fixed_origin[:, 2] + fix.rise * fix.range_m
    positions = np.column_stack([fix.place.real, fix.place.imag, heights_m])
    stddevs_m = (fix.range_m * np.sqrt(fix.log_range_variance)).tolist()
    middles = np.reshape([each.box for each in regions], (-1, 4)) @ _TO_MIDDLE
    ranged = []
    for region, detection, shares in zip(
        regions, detections, colour_shares(ranger.shot.upright, middles), strict=True
    ):
        ranged.append(replace(region, colour=name_colour(shares)))
        if (row := rows.get(detection)) is not None:
            ranged[-1] = replace(
                ranged[-1],
                position=as_vector(positions[row]),
                stddev_m=round(stddevs_m[row], 2),
            )
    return ranged


def _rounded(box: Floats) -> Box:
    return as_box(box.clip(0, 1).round(4))
