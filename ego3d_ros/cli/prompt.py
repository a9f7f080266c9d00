"""Asks questions one after another, at a prompt or from a pipe."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import tzinfo

from rich.text import Text

from ego3d_ros.cli.answers import print_answer
from ego3d_ros.cli.printing import PrintableConsole, say
from ego3d_ros.core.answer import Answer
from ego3d_ros.query.progress import OnProgress

Ask = Callable[[str, OnProgress | None], Answer]

_GREETING = 'Ask away. "It" is what the last answer was about. Ctrl-C cancels, and Ctrl-D leaves.'
_GOODBYES = ('exit', 'quit')


def converse(ask: Ask, zone: tzinfo) -> None:
    """Answer each line of stdin, until it ends."""
    console = PrintableConsole()
    for question in _lines():
        if not sys.stdin.isatty():
            console.print(Text(f'> {question}', 'dim'))
        try:
            answer = ask_showing_progress(ask, question)
        except KeyboardInterrupt:
            if not sys.stdin.isatty():
                raise
            console.print('Cancelled.')
            continue
        print_answer(answer, (), zone)


def ask_showing_progress(ask: Ask, question: str) -> Answer:
    """Ask, and on a terminal show the stage and the VLM's draft until the answer comes."""
    with _spinner() as on_progress:
        return ask(question, on_progress)


@contextmanager
def _spinner() -> Iterator[OnProgress | None]:
    console = PrintableConsole(stderr=True, soft_wrap=False)
    if not console.is_terminal:
        yield None
        return
    with console.status('asking') as status:
        yield lambda progress: status.update(Text(progress.text or progress.stage, 'dim'))


def _lines() -> Iterator[str]:
    at_terminal = sys.stdin.isatty()
    if at_terminal:
        with suppress(ImportError):
            import readline  # noqa: F401  Importing it gives `input` editing and a history.
        say(_GREETING)
    while True:
        try:
            line = input('> ' * at_terminal).strip().lstrip('\ufeff')
        except EOFError:
            if at_terminal:
                say('')
            return
        if line.lower() in _GOODBYES:
            return
        if line:
            yield line
