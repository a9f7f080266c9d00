"""Each robot's health, with the cause and the fix of whatever is wrong."""

from collections.abc import Sequence

from ego3d_ros.backend.health import Fault, RobotHealth
from ego3d_ros.console.browser_tab import BrowserTab
from ego3d_ros.console.widgets import Placeholder, box, restyle, text
from ego3d_ros.query.phrases import capitalised

_ORDER = ('error', 'warn', 'ok')


class RobotsScreen:
    """Those that need attention come first."""

    def __init__(self, tab: BrowserTab) -> None:
        self._tab = tab
        self._cards: dict[str, _Card] = {}
        self._placeholder = Placeholder()
        self._grid = box('robots')

    def update(self, problem: str) -> None:
        """Follow the robots, or say why they cannot be read."""
        robots = sorted(self._tab.robots, key=lambda each: _ORDER.index(each.level))
        self._placeholder.say('' if robots else 'No robot has been heard of', problem)
        if list(self._cards) != [each.name for each in robots]:
            with self._grid.clear():
                self._cards = {each.name: _Card(each) for each in robots}
        for each in robots:
            self._cards[each.name].show(each, self._tab)


class _Card:
    def __init__(self, robot: RobotHealth) -> None:
        self._shown: Sequence[Fault] = ()
        with box('card robot', 'article'):
            with box('bar'):
                text(f'{robot.name} (the base)' if robot.is_base else robot.name, 'grow', 'h2')
                self._badge = text('', 'badge', 'span')
            self._facts = text('', 'faint')
            self._faults = box()
            with box(tag='details') as self._details:
                text('What is working', 'faint', 'summary')
                self._working = text('', 'faint sentence')

    def show(self, robot: RobotHealth, tab: BrowserTab) -> None:
        is_known, stored = robot.is_live or robot.faults, robot.stored
        words = {'ok': 'Working', 'warn': 'Needs attention', 'error': 'Fault'}[robot.level]
        self._badge.text = words if is_known else 'No fault on record'
        restyle(self._badge, f'badge {robot.level if is_known else ""}')
        facts = (
            stored.heard_ns is not None and f'Last record {tab.time(stored.heard_ns)}',
            stored.place and f'at {stored.place}',
            stored.battery is not None and f'battery {stored.battery:.0%}',
        )
        self._facts.text = ', '.join(each for each in facts if each)
        self._working.text, self._details.visible = '\n'.join(robot.working), bool(robot.working)
        if list(robot.faults) != list(self._shown):
            self._shown = robot.faults
            with self._faults.clear():
                for fault in robot.faults:
                    with box(f'fault {fault.level}'):
                        text(capitalised(fault.cause), 'cause')
                        text(fault.fix, 'fix')
