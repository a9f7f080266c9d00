"""`ego3d eval scale`."""

from pathlib import Path
from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options


@eval_app.command('scale')
def eval_scale(
    memory: Annotated[
        Path | None, typer.Option(help='A memory to ask, which is only read; else one is made.')
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=100, help='Of the memory that is made.')] = 10,
    robots: Annotated[
        int, typer.Option(min=0, max=200, help='The most that share events; 0 to skip that.')
    ] = 50,
    rounds: Annotated[int, typer.Option(min=1, help='How often each question is asked.')] = 2,
    as_json: options.JsonOption = False,
) -> None:
    """Time questions to one busy day and to many, and shared events. A day takes 150 MB of disk."""
    import tempfile

    from ego3d_benchmarks.figures import print_figures
    from ego3d_benchmarks.simulators.busy_site import write_busy_memory
    from ego3d_benchmarks.speed.memory_scale import measure_questions, measure_shared_events

    figures: dict[str, object] = {}
    if memory:
        figures['memory'] = measure_questions(memory, rounds)
    for count in () if memory else sorted({1, days}):
        with tempfile.TemporaryDirectory() as folder:
            write_busy_memory(path := Path(folder) / 'busy.db', 24 * count)
            figures[f'days_{count}'] = measure_questions(path, rounds)
    if sizes := sorted({robots // 5, robots} - {0}):
        figures['shared_events'] = {f'robots_{n}': measure_shared_events(n) for n in sizes}
    print_figures(figures, as_json=as_json)
