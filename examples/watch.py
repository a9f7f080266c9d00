"""Print each change of a standing question, until Ctrl-C.

python examples/watch.py 'Tell me when a person is within 3 m' [NAMESPACE]
"""

import signal
import sys
import uuid
from contextlib import suppress

from ego3d_ros.client import Alert, Client

condition = sys.argv[1]
namespace = sys.argv[2] if len(sys.argv) > 2 else ''

with Client(namespace) as robot:
    # An id of its own, since the topic also holds the alerts of earlier runs.
    watch_id = robot.watch(condition, watch_id=f'example_{uuid.uuid4().hex}').id

    def show(alert: Alert) -> None:
        """Print an alert, if it is ours."""
        if alert.id == watch_id:
            print(f'{alert.state}: {alert.answer.text!r}', flush=True)

    robot.on_alert(show)
    with suppress(KeyboardInterrupt):
        signal.pause()
    robot.unwatch(watch_id)
