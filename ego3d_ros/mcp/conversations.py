"""Keeps each client's follow-ups apart."""

import secrets

from ego3d_ros.core.errors import InputError
from ego3d_ros.pipeline.conversation import Conversation

_MOST_KEPT = 1000


class Conversations:
    """The most recently used ones. For the event loop's thread."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], Conversation] = {}

    def of_session(self, session: str) -> Conversation:
        """Return that of a client which the transport tells apart."""
        return self._use(('session', session))

    def of_handle(self, handle: object) -> tuple[Conversation, str]:
        """Return that of a handle, or with none a new one; and its handle."""
        if not handle:
            handle = secrets.token_hex(6)
        elif ('handle', str(handle)) not in self._kept:
            raise InputError("leave out 'conversation', which is not known, and ask in full")
        return self._use(('handle', str(handle))), str(handle)

    def _use(self, key: tuple[str, str]) -> Conversation:
        self._kept[key] = found = self._kept.pop(key, None) or Conversation()
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
        return found
