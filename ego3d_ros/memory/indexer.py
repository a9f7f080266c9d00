"""Embeds a running store's records as they arrive."""

from collections.abc import Callable

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.search.embedding import NO_MODEL, embed_records, unembedded
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.models.embedder import Embedder

_IDLE_S = 5.0
_MODEL_RETRY_S = 600.0


class Indexer:
    """Works in the background, so that no question has to wait for it."""

    def __init__(
        self, store: MemoryStore, model: str, is_on_duty: Callable[[], bool] = lambda: True
    ) -> None:
        """`model` is a hub name, a folder or `none`. Nothing is loaded before the first record."""
        self._store = store
        self._model = model
        self._is_on_duty = is_on_duty
        self._embedder: Embedder | None = None
        self._last_seq = 0
        self._worker = BackgroundWorker(
            'embedding', self._embed_new, warning='New records are searched by their words alone'
        )

    @property
    def problem(self) -> str:
        """Why it is not getting on, or empty."""
        return self._worker.problem

    def start(self) -> None:
        """Begin, unless the model is `none`."""
        if self._model != NO_MODEL:
            self._worker.start()

    def close(self) -> None:
        """Stop. A download in progress is not waited for."""
        self._worker.stop(wait_s=2.0)

    def _embed_new(self) -> float:
        self._worker.retry_s = _IDLE_S
        if self._store.head < self._last_seq:  # A database has been restored.
            self._last_seq = 0
        if self._is_on_duty() and (seqs := unembedded(self._store, self._model, self._last_seq)):
            try:
                self._embedder = self._embedder or Embedder(self._model)
                for _ in embed_records(self._store, self._model, self._embedder, seqs):
                    if self._worker.stopping:
                        return 0.0
            except ModelError:
                self._worker.retry_s = _MODEL_RETRY_S  # Each try may be a download.
                raise
            self._last_seq = max(seqs)
        return _IDLE_S
