"""The embeddings of a keyframe's regions, as vectors and as the site map keeps them."""

import base64
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.geometry.boxes import areas
from ego3d_ros.core.records import Keyframe, Record


def unit_rows(packed: bytes, dimensions: int) -> NDArray[np.float32]:
    """Return rows of signed bytes as unit vectors."""
    rows = np.frombuffer(packed, np.int8).reshape(-1, dimensions).astype(np.float32)
    rows /= np.sqrt(np.einsum('ij,ij->i', rows, rows)).clip(min=1)[:, None]
    return rows


def appearances_of(records: Iterable[Record]) -> dict[str, str]:
    """Return how each track looks in the keyframe that shows it best, as "MODEL base64"."""
    best: dict[str, tuple[float, str]] = {}
    for frame in (each for each in records if isinstance(each, Keyframe) and each.dimensions):
        for index, region in enumerate(frame.regions):
            worth = region.score * float(areas(region.box)[0]) ** 0.5
            if region.object_id and worth > best.get(region.object_id, (0.0, ''))[0]:
                row = frame.embeddings[index * frame.dimensions : (index + 1) * frame.dimensions]
                best[region.object_id] = worth, f'{frame.detector} {base64.b64encode(row).decode()}'
    return {track: appearance for track, (_, appearance) in best.items()}
