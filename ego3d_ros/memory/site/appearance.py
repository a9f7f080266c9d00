"""Compares how two objects look, by the detector's embeddings."""

import base64
from functools import lru_cache

import numpy as np

from ego3d_ros.core.arrays import Floats

SAME = 0.93
"""One pair in a hundred of two objects of one label is more alike than this.

So is one pair in six of views of one object from the same side, and hardly any from opposite
sides: an embedding says what a thing is, and little of which one. `ego3d eval search` measures it.
"""
# A low cosine is at most twice as common for two things as for one, which is worth 2 ln 2.
_COST_PER_COSINE = 6.0
_MOST_COST = 1.4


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
