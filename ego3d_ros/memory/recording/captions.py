"""Captions episodes after they are stored, on a thread of its own."""

import logging
import threading
from collections import deque
from dataclasses import replace

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.records import Episode
from ego3d_ros.core.vlm import Picture, Prompt, Vlm
from ego3d_ros.memory.store.writer import MemoryStore

_log = logging.getLogger(__name__)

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
        self.problem = ''
        self._store = store
        self._vlm = vlm
        self._waiting: deque[tuple[Episode, tuple[Picture, ...]]] = deque(maxlen=_BACKLOG)
        self._changed = threading.Condition()
        self._closing = False
        self._deadline = Deadline()
        self._thread = threading.Thread(target=self._run, name='captions', daemon=True)
        self._thread.start()

    def submit(self, episode: Episode, pictures: tuple[Picture, ...]) -> None:
        """Queue an episode, and return at once."""
        with self._changed:
            self._waiting.append((episode, pictures))
            self._changed.notify()

    def close(self, *, wait: bool) -> None:
        """Stop, after the queue is done or at once."""
        with self._changed:
            self._closing = True
            if not wait:
                self._waiting.clear()
                self._deadline.cancel()
            self._changed.notify()
        self._thread.join(None if wait else 2.0)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closing)
                if not self._waiting:
                    return
                episode, pictures = self._waiting.popleft()
                self._deadline = Deadline(_TIMEOUT_S)
            try:
                self._caption(episode, pictures)
                self.problem = ''
            except Ego3dError as error:
                if not self.problem and not (self._closing and self._deadline.expired):
                    _log.warning('episodes get no caption: %s', error)
                self.problem = str(error)

    def _caption(self, episode: Episode, pictures: tuple[Picture, ...]) -> None:
        if not self._store.has_all([episode.id]):
            return
        prompt = Prompt(
            text=_TASK, pictures=pictures, max_tokens=64, priority='background', agent=episode.agent
        )
        caption = ' '.join(self._vlm.generate(prompt, self._deadline).split())[:_MAX_CHARS]
        with self._store.transaction():
            # Read again: meanwhile it may have been forgotten, or moved to the right time.
            for held in self._store.by_id([episode.id]):
                if caption and isinstance(held, Episode):
                    text, revision = f'{held.text} {caption}', held.revision + 1
                    captioned = replace(held, caption=caption, text=text, revision=revision)
                    self._store.add([captioned], keep_out=())
