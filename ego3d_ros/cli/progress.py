"""Progress bars, on stderr so that stdout stays a result."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.progress import MofNCompleteColumn, Progress, TextColumn

from ego3d_ros.cli.printing import PrintableConsole

_T = TypeVar('_T')


def track(items: Iterable[_T], description: str, total: int | None = None) -> Iterator[_T]:
    """Yield `items` under a bar. `total` may be an estimate."""
    title = TextColumn('{task.description}', markup=False)  # It may be a file's name.
    columns = (title, *Progress.get_default_columns()[1:], MofNCompleteColumn())
    console = PrintableConsole(stderr=True, soft_wrap=False)
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=description)
        (task,) = bar.tasks
        bar.update(task.id, total=task.completed)
