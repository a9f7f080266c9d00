"""The way from `ego3d` to a terminal: what goes through here is shown, and never obeyed."""

import logging
import sys
from collections.abc import Iterable

import rich.console
from rich.segment import Segment

from ego3d_ros.core.terminal import printable


def say(text: str, *, stderr: bool = False, flush: bool = False) -> None:
    """Print a line. What `json.dumps` made passes unchanged, since it is printable ASCII."""
    print(printable(text), file=sys.stderr if stderr else sys.stdout, flush=flush)


class PrintableConsole(rich.console.Console):
    """A console whose only escapes are those of its own styles, and that reads no markup."""

    def __init__(self, *, stderr: bool = False, soft_wrap: bool = True) -> None:
        super().__init__(
            stderr=stderr, soft_wrap=soft_wrap, markup=False, emoji=False, highlight=False
        )

    def render(
        self,
        renderable: rich.console.RenderableType,
        options: rich.console.ConsoleOptions | None = None,
    ) -> Iterable[Segment]:
        """Yield the pieces of anything that is printed, spinners and bars included."""
        for piece in super().render(renderable, options):
            yield piece if piece.control else Segment(printable(piece.text), piece.style)


class PrintableFormatter(logging.Formatter):
    """Formats a log record, with its traceback."""

    def format(self, record: logging.LogRecord) -> str:
        """Return the text to show."""
        return printable(super().format(record))
