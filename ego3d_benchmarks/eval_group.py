"""The command group `ego3d eval`."""

from typing import Annotated

import typer

from ego3d_ros.cli.groups import app, make_group

eval_app = make_group('Measure accuracy on a data set.')
app.add_typer(eval_app, name='eval')

SeedOption = Annotated[int, typer.Option(help='Seeds the generated questions.')]
QuestionsOption = Annotated[
    bool, typer.Option(help='Ask generated questions. Without them the run is quicker.')
]
