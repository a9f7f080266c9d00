"""The command group `ego3d eval`."""

from ego3d_ros.cli.groups import app, make_group

eval_app = make_group('Measure accuracy on a data set.')
app.add_typer(eval_app, name='eval')
