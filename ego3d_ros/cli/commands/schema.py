"""`ego3d schema`."""

import json

from ego3d_ros.cli.groups import app
from ego3d_ros.cli.printing import say


@app.command('schema')
def schema() -> None:
    """Print the JSON schema of a query, as `ask --query` and ego3d/run_query take it."""
    from ego3d_ros.query.ir_json import query_schema

    say(json.dumps(query_schema(), indent=2))
