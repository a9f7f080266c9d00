"""The command groups of `ego3d`."""

from typing import Annotated

import typer

from ego3d_ros.cli.printing import say
from ego3d_ros.version import VERSION


def make_group(description: str) -> typer.Typer:
    """Make a group that prints its help when given no command."""
    return typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )


app = make_group('Ask a robot, or a recording, about its surroundings and its past.')
convert_app = make_group('Convert a data set to a rosbag2.')
memory_app = make_group('Record, import, export, copy and erase the records of a memory.')
site_app = make_group('List what is on the site, and what has changed there.')
models_app = make_group('Manage model downloads.')


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f'ego3d {VERSION}')
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option('--version', callback=_print_version, help='Print the version.')
    ] = False,
) -> None:
    pass


app.add_typer(convert_app, name='convert')
app.add_typer(memory_app, name='memory')
app.add_typer(models_app, name='models')
app.add_typer(site_app, name='site')
