"""The tools that say how the robots and the standing questions are."""

from dataclasses import asdict

from ego3d_ros.backend.health import RobotHealth
from ego3d_ros.core.alert import Alert
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.mcp.reply import Reply, Row, page
from ego3d_ros.mcp.tool import PAGE_ROWS, Call, Offset, Tool, spot


class GetRobotStatus(Tool):
    """Check the robots' own health now: online or not, battery, position, faults and fixes."""

    offset: Offset = 0

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        robots, link = call.backend.robots(), call.backend.connection()
        rows = (_robot(each, call) for each in robots[self.offset :][:PAGE_ROWS])
        count = sum(not each.is_base for each in robots)
        heading = f'Robots: {count}. Source: {call.backend.title} ({link.text}). {link.advice}'
        return page('robots', rows, self.offset, len(robots), heading.strip())


class GetWatches(Tool):
    """List the watches (rules that raise alerts) and their states, or the alerts that fired."""

    alerts: bool = False
    """True for the last alerts, the latest first."""
    offset: Offset = 0

    def run(self, call: Call) -> Reply:
        """See `Tool`."""
        name = 'alerts' if self.alerts else 'watches'
        found = list(call.backend.alerts())[::-1] if self.alerts else list(call.backend.watches())
        rows = (alert_row(each, call) for each in found[self.offset :][:PAGE_ROWS])
        return page(name, rows, self.offset, len(found), f'{name.capitalize()}: {len(found)}.')


def alert_row(alert: Alert, call: Call) -> Row:
    """Return the state of a standing question, with its reason."""
    fields = {
        name: getattr(alert, name) for name in ('id', 'agent', 'question', 'state', 'previous')
    }
    return Row(
        f'{alert.id}: {alert.state} at {call.when(alert.time_ns)}: "{alert.question}" '
        + alert.answer.text,
        fields | {'time': to_seconds(alert.time_ns), 'text': alert.answer.text},
    )


def _robot(robot: RobotHealth, call: Call) -> Row:
    last = robot.stored
    frame, map_id, _ = last.site or ('', '', '')
    said = [
        'the base' * robot.is_base,
        'reporting' if robot.is_live else 'known only from memory',
        f'last record {call.when(last.heard_ns)}' if last.heard_ns else '',
        f'at {spot(last.position, frame, last.place)}' if last.position else '',
        '' if last.battery is None else f'battery {last.battery:.0%}',
        *(f'{each.level}: {each.cause} Fix: {each.fix}' for each in robot.faults[:1]),
        *(f'{each.level}: {each.cause}' for each in robot.faults[1:]),
    ]
    fields = {
        'name': robot.name,
        'is_base': robot.is_base,
        'is_live': robot.is_live,
        'level': robot.level,
        'last_record': last.heard_ns and to_seconds(last.heard_ns),
        'position': last.position,
        'frame': frame,
        'map_id': map_id,
        'place': last.place,
        'battery': last.battery,
        'faults': [asdict(each) for each in robot.faults],
    }
    return Row(f'{robot.name}: {"; ".join(filter(None, said))}', fields)
