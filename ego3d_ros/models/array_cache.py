"""Keeps a network's outputs on disk, so that an evaluation can be repeated quickly."""

import hashlib
import os
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.models.hub import cache_folder

Arrays = Mapping[str, NDArray[Any]]


def weights_digest(model_folder: Path, variant: str = '') -> str:
    """Return a name that changes with a model's weight files, without reading them."""
    weights = sorted(model_folder.glob('*.safetensors'))
    identity = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in weights]
    return hashlib.sha256(f'{identity!r}{variant}'.encode()).hexdigest()[:16]


class ArrayCache:
    """Entries are keyed by the model's weight files, how it is run, and the pixels that went in."""

    def __init__(self, model_folder: Path, variant: str = '') -> None:
        self._folder = cache_folder() / 'outputs' / weights_digest(model_folder, variant)

    def recall(self, image: Rgb, compute: Callable[[], Arrays]) -> Arrays:
        """Return the stored outputs for an image, computing them if absent or damaged."""
        digest = hashlib.sha256(repr(image.shape).encode())
        digest.update(np.ascontiguousarray(image).data)
        entry = self._folder / f'{digest.hexdigest()[:32]}.npz'
        try:
            with np.load(entry, allow_pickle=False) as stored:
                return dict(stored)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            outputs: dict[str, Any] = dict(compute())
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = entry.with_suffix(f'.{os.getpid()}.npz')
        np.savez(partial, **outputs)
        partial.replace(entry)
        return outputs
