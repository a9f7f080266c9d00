"""Captions episodes after they are stored, on a thread of its own."""

import threading
from collections import deque
from dataclasses import replace

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.records import Episode
from ego3d_ros.core.vlm import Picture, Prompt, Vlm
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.store.writer import MemoryStore

_BACKLOG = 32
_TIMEOUT_S = 300.0
_MAX_CHARS = 1000
_TASK = (
    "These pictures are from a robot's cameras. In one or two sentences, describe the place and "
    'what is happening there.'
)


class Captioner:
    """A VLM that is slow, busy or absent costs captions, oldest first, and nothing else."""

    def __init__(self, store: MemoryStore, vlm: Vlm) -> None:
        """Start the thread."""
        self._store = store
        self._vlm = vlm
        self._waiting: deque[tuple[Episode, tuple[Picture, ...]]] = deque(maxlen=_BACKLOG)
        self._lock = threading.Lock()
        self._deadline = Deadline()
        self._worker = BackgroundWorker(
            'captioning', self._caption_next, warning='episodes get no caption'
        )
        self._worker.start()

    @property
    def problem(self) -> str:
        """Why the last episode got no caption, or empty."""
        return self._worker.problem

    def submit(self, episode: Episode, pictures: tuple[Picture, ...]) -> None:
        """Queue an episode, and return at once."""
        with self._lock:
            self._waiting.append((episode, pictures))
        self._worker.wake()

    def close(self, *, wait: bool) -> None:
        """Stop, after the queue is done or at once."""
        if wait:
            self._worker.finish()
            return
        self._worker.stop(wait_s=0)  # First, so that the cancellation is not logged as a fault.
        with self._lock:
            self._waiting.clear()
            self._deadline.cancel()
        self._worker.stop(wait_s=2.0)

    def _caption_next(self) -> float | None:
        with self._lock:
            if not self._waiting:
                return None
            episode, pictures = self._waiting.popleft()
            self._deadline = Deadline(_TIMEOUT_S)
        self._caption(episode, pictures)
        return 0.0

    def _caption(self, episode: Episode, pictures: tuple[Picture, ...]) -> None:
        if not self._store.has_all([episode.id]):
            return
        prompt = Prompt(
            text=_TASK, pictures=pictures, max_tokens=64, priority='background', agent=episode.agent
        )
        reply = self._vlm.generate(prompt, self._deadline)
        caption = ' '.join(reply.finished.split())[:_MAX_CHARS]
        with self._store.transaction():
            # Read again: meanwhile it may have been forgotten, or moved to the right time.
            for held in self._store.by_id([episode.id]):
                if caption and isinstance(held, Episode):
                    text, revision = f'{held.text} {caption}', held.revision + 1
                    captioned = replace(held, caption=caption, text=text, revision=revision)
                    self._store.add([captioned], keep_out=())
