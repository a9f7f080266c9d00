"""Turns texts into the bytes that a memory file keeps for them, and back."""

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.memory.search.passages import passages
from ego3d_ros.models.embedder import Embedder

SCALE = 400.0
"""The elements of a unit vector of a few hundred rarely pass 0.3, so this fills a byte."""


def encode(embedder: Embedder, text: str) -> bytes:
    """Return one row of signed bytes for each passage of `text`."""
    scaled = np.rint(embedder.embed(passages(text)) * SCALE)
    return bytes(np.clip(scaled, -127, 127).astype(np.int8).tobytes())


def decode(blob: bytes, width: int) -> NDArray[np.int8]:
    """Return the rows that `encode` made."""
    return np.frombuffer(blob, dtype=np.int8).reshape(-1, width)
