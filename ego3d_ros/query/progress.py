"""Tells whoever asked how their question is coming along.

The listener belongs to the thread that answers, since the VLM is shared by every question.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ego3d_ros.core.answer import Progress
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.vlm import Prompt, Reply, Vlm

OnProgress = Callable[[Progress], None]

_listener: ContextVar[OnProgress | None] = ContextVar('listener', default=None)


@contextmanager
def reporting(on_progress: OnProgress | None) -> Iterator[None]:
    """Pass on the progress of the question that this thread answers meanwhile."""
    token = _listener.set(on_progress)
    try:
        report(Progress('reasoning'))
        yield
    finally:
        _listener.reset(token)


def report(progress: Progress) -> None:
    """Tell the listener, if there is one."""
    if listener := _listener.get():
        listener(progress)


def drafting(shown_of: Callable[[str], str]) -> Callable[[str], None] | None:
    """Return an `on_text` that tells the listener what may be shown of a reply so far."""
    listener = _listener.get()
    if listener is None:
        return None
    written = shown = ''

    def add(piece: str) -> None:
        nonlocal written, shown
        written += piece
        if (draft := shown_of(written)) != shown:
            shown = draft
            listener(Progress('generating', draft))

    return add


class ReportingVlm:
    """A `Vlm` that reports when it is used."""

    def __init__(self, vlm: Vlm) -> None:
        self._vlm = vlm

    def generate(
        self, prompt: Prompt, deadline: Deadline, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        """See `Vlm`."""
        report(Progress('generating'))
        return self._vlm.generate(prompt, deadline, on_text)
