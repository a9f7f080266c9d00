"""Compares how two objects look, by the detector's embeddings."""

import base64
from functools import lru_cache

import numpy as np

from ego3d_ros.core.arrays import Floats

SAME = 0.9
"""Most views of one object are more alike than this, and most of two of one label less."""
_COST_PER_COSINE = 20.0
_MOST_COST = 3.0


def likeness(one: str, other: str) -> float | None:
    """Return the cosine of two embeddings, or `None` unless one model made both."""
    (model, _, packed), (other_model, _, other_packed) = one.rpartition(' '), other.rpartition(' ')
    if not packed or model != other_model or len(packed) != len(other_packed):
        return None
    return float(_unit(packed) @ _unit(other_packed))


def unlikeness(one: str, other: str) -> float:
    """Return what it adds to a squared distance that two things look different."""
    cosine = likeness(one, other)
    return 0.0 if cosine is None else min(_COST_PER_COSINE * max(SAME - cosine, 0.0), _MOST_COST)


@lru_cache(maxsize=4096)
def _unit(packed: str) -> Floats:
    vector = np.frombuffer(base64.b64decode(packed), dtype=np.int8).astype(float)
    unit: Floats = vector / (np.linalg.norm(vector) or 1.0)
    return unit
