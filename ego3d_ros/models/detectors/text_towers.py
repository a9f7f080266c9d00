"""Encodes a phrase for the embeddings that a detector gave earlier. Imports no torch until then."""

import threading
from collections.abc import Callable
from concurrent import futures

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError
from ego3d_ros.models.hub import fetch, is_fetched, is_path, read_config

_Encode = Callable[[str], NDArray[np.float32]]

_MOST_LOADED = 3
_POLL_S = 0.05


class TextTowers:
    """Loads each detector's on first use, on the CPU. Thread-safe.

    The names come from records, which another machine may have written, so none is downloaded.
    """

    def __init__(self) -> None:
        self._towers: dict[str, futures.Future[_Encode]] = {}
        self._lock = threading.Lock()

    def __call__(self, detector: str, phrase: str, deadline: Deadline) -> NDArray[np.float32]:
        """Return a unit vector, or raise `ModelError`. Loading goes on past the deadline."""
        with self._lock:
            tower = self._towers.get(detector)
            if tower is None or (tower.done() and tower.exception()):
                self._towers[detector] = tower = futures.Future()
                threading.Thread(target=_load_into, args=(tower, detector), daemon=True).start()
            if len(self._towers) > _MOST_LOADED:
                del self._towers[next(iter(self._towers))]
        while not futures.wait([tower], _POLL_S).done:
            deadline.check()
        return tower.result()(phrase)


def _load_into(tower: 'futures.Future[_Encode]', detector: str) -> None:
    try:
        tower.set_result(_load(detector))
    except Exception as error:  # Such as torch not being installed; whoever waits must hear of it.
        text = f'searching what was seen needs the detector {detector[:200]!r}: {error}'
        tower.set_exception(ModelError(text))


def _load(detector: str) -> _Encode:
    if not is_fetched(detector):
        pull = '`ego3d models pull --no-vlm -p detector_model:=NAME`'
        remedy = 'copy it to that path' if is_path(detector) else f'fetch it with {pull}'
        raise ModelError(f'it is not on this machine; {remedy}')
    import transformers

    from ego3d_ros.models.detectors.owl_text import PhraseEncoder
    from ego3d_ros.models.torch_runtime import load_network, load_part, running

    folder = fetch(detector)
    if (kind := read_config(folder).get('model_type')) not in ('owlvit', 'owlv2'):
        raise ModelError('it is neither OWL-ViT nor OWLv2')
    module = load_network(transformers.AutoModelForZeroShotObjectDetection, folder, 'cpu')
    towers = getattr(module, kind)
    del towers.vision_model
    encoder = PhraseEncoder(towers, load_part(transformers.AutoTokenizer, folder))

    def encode(phrase: str) -> NDArray[np.float32]:
        with running('encoding the phrase'):
            return np.asarray(encoder([phrase])[:, 0].numpy(), dtype=np.float32)

    return encode
