"""`ego3d eval base` and `ego3d eval database`."""

from typing import Annotated

import typer

from ego3d_benchmarks.eval_group import eval_app
from ego3d_ros.cli import options
from ego3d_ros.cli.targets import require_extra
from ego3d_ros.core.errors import InputError


@eval_app.command('base')
def eval_base(
    robots: Annotated[int, typer.Option(min=2, max=10_000, help='How many to simulate.')] = 1000,
    nodes: Annotated[
        int, typer.Option(min=0, max=16, help='Fleet nodes on PostgreSQL; 0 for one on SQLite.')
    ] = 1,
    seconds: Annotated[int, typer.Option(min=30, help='How long the robots work.')] = 300,
    kills: Annotated[
        int, typer.Option(min=0, help='How often to kill a node and crash the database.')
    ] = 0,
    as_json: options.JsonOption = False,
    params_file: options.ParamsOption = None,
    overrides: options.SetOption = None,
) -> None:
    """Measure how far fleet nodes lag behind many robots, and whether anything is lost."""
    require_extra('postgres', 'psycopg')
    from ego3d_benchmarks.figures import print_figures
    from ego3d_benchmarks.speed.fleet_load import measure_fleet
    from ego3d_ros.pipeline.parameters import load_parameters

    if kills and not nodes:
        raise InputError('--kills needs a database: give --nodes 1 or more')
    values = load_parameters(params_file, overrides)
    figures = measure_fleet(values, robots=robots, nodes=nodes, live_s=seconds, kills=kills)
    print_figures(figures, as_json=as_json)


@eval_app.command('database')
def eval_database(
    records: Annotated[int, typer.Option(min=1, help='A million take 1 GB of disk.')] = 5_000_000,
    rounds: Annotated[int, typer.Option(min=1, help='How often each question is asked.')] = 20,
    memory: Annotated[
        str | None,
        typer.Option(metavar='URL', help='Use this database, and fill it only if it is empty.'),
    ] = None,
    as_json: options.JsonOption = False,
) -> None:
    """Time questions to a fleet's memory in PostgreSQL."""
    require_extra('postgres', 'psycopg')
    from contextlib import ExitStack

    from ego3d_benchmarks.figures import print_figures
    from ego3d_benchmarks.postgres_server import running_server
    from ego3d_benchmarks.speed.database_scale import measure_database, write_depots
    from ego3d_ros.core.errors import NoMemoryError
    from ego3d_ros.memory.store.location import Database, locate
    from ego3d_ros.memory.store.reader import MemoryReader

    with ExitStack() as stack:
        if memory is None:
            server = running_server(shared_buffers='2GB', max_wal_size='8GB')
            memory = stack.enter_context(server).new_database().url
        if not isinstance(database := locate(memory), Database):
            raise InputError('--memory must be postgresql://...; for a file, see `eval scale`')
        try:
            MemoryReader(database).close()
        except NoMemoryError:
            write_depots(database, records)
        print_figures(measure_database(database, rounds), as_json=as_json)
