"""The one page: a header, five screens, and the questions beside them."""

import asyncio
from collections.abc import Sequence
from functools import partial

from nicegui import ui

from ego3d_ros.backend.evidence import spots_by_site
from ego3d_ros.backend.health import RobotHealth
from ego3d_ros.backend.memory_browser import Contents
from ego3d_ros.backend.protocol import Connection
from ego3d_ros.console.ask_panel import AskPanel
from ego3d_ros.console.browser_tab import BrowserTab, Follower
from ego3d_ros.console.feed import Outcome
from ego3d_ros.console.screens.alerts import AlertsScreen
from ego3d_ros.console.screens.cameras import CamerasScreen
from ego3d_ros.console.screens.changes import ChangesScreen
from ego3d_ros.console.screens.robots import RobotsScreen
from ego3d_ros.console.screens.site import SiteScreen
from ego3d_ros.console.widgets import box, restyle, text
from ego3d_ros.core.answer import Evidence
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.memory.site.entries import ChangeEntry

_SCREENS = ('Cameras', 'Site', 'Changes', 'Alerts', 'Robots')
_SLASH_ASKS = """addEventListener('keydown', (event) => {
  if (event.key === '/' && !event.target.matches('input')) {
    event.preventDefault();
    document.querySelector('.ask-form input').focus();
  }
})"""


class ConsolePage:
    """Only the screen that is open reads anything of its own."""

    def __init__(self, tab: BrowserTab, screen: str) -> None:
        """Open on a screen, if there is one of that name."""
        self._tab = tab
        self._counts: dict[str, ui.badge] = {}
        self._panels: dict[str, ui.element] = {}
        self._addressed = ''
        self._lighting: asyncio.Task[None] | None = None
        self._robots_problem: str | None = None
        with box('top', 'header'):
            text('ego3d', tag='h1')
            text(tab.backend.title, 'faint clamped source')
            with ui.tabs() as self._tabs:
                for name in _SCREENS:
                    with ui.tab(name).props('no-caps'):
                        self._counts[name] = ui.badge(color='negative').classes('count')
                    self._count(name, 0)
            self._tabs.props('dense inline-label indicator-color=primary')
            self._status = text('Connecting', 'badge', 'span').props('role=status')
        self._advice = text('', 'banner').props('role=alert')
        with box('workspace'):
            with box(tag='main'):
                with self._panel('Cameras'):
                    self._cameras = CamerasScreen(tab, self._on_map)
                with self._panel('Site'):
                    self._site = SiteScreen(tab)
                with self._panel('Changes'):
                    self._changes = ChangesScreen(tab, self._show_change)
                with self._panel('Alerts'):
                    self._alerts = AlertsScreen(tab, partial(self._count, 'Alerts'))
                with self._panel('Robots'):
                    self._robots = RobotsScreen(tab)
            self._ask = AskPanel(tab, self._light, self._alerts.watch)
        ui.add_body_html(f'<script>{_SLASH_ASKS}</script>')
        self._tabs.on_value_change(self._switch).value = (
            screen if screen in _SCREENS else _SCREENS[0]
        )
        Follower(tab, self._on_connection).follow(tab.feeds.connection)
        Follower(tab, self._on_robots).follow(tab.feeds.robots)
        Follower(tab, self._on_contents).follow(tab.feeds.contents)
        tab.start(self._tick())

    def _panel(self, name: str) -> ui.element:
        self._panels[name] = box('screen', 'section', role='tabpanel', aria_label=name)
        return self._panels[name]

    def _count(self, name: str, count: int) -> None:
        self._counts[name].text, self._counts[name].visible = str(count), count > 0

    def _switch(self) -> None:
        for name, panel in self._panels.items():
            panel.visible = name == self._tabs.value
        self._cameras.open(self._tabs.value == 'Cameras')
        self._site.open(self._tabs.value == 'Site')
        self._changes.open(self._tabs.value == 'Changes')
        self._alerts.open(self._tabs.value == 'Alerts')
        self._show_robots()
        self._on_map()
        ui.navigate.history.replace(f'?screen={self._tabs.value}')  # For a reload.

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(1.0)
            await self._tab.in_view()
            if self._cameras.robot:
                self._tab.draw(self._cameras.update)

    def _on_connection(self, outcome: Outcome[Connection]) -> None:
        connection = outcome.value or Connection('error', 'Not connected', outcome.problem)
        self._status.text, self._advice.text = connection.text, connection.advice
        restyle(self._status, f'badge {connection.level}')

    def _on_robots(self, outcome: Outcome[Sequence[RobotHealth]]) -> None:
        self._tab.robots = outcome.value or ()
        self._count('Robots', sum(each.level != 'ok' for each in self._tab.robots))
        self._robots_problem = outcome.problem
        self._show_robots()
        self._cameras.update()
        self._alerts.update()
        self._on_map()

    def _show_robots(self) -> None:
        if self._tabs.value == 'Robots' and self._robots_problem is not None:
            self._robots.update(self._robots_problem)

    def _on_contents(self, outcome: Outcome[Contents]) -> None:
        if outcome.value:
            self._tab.contents = outcome.value
            self._tab.zone = HistorySettings(time_zone=outcome.value.time_zone).zone
        self._site.update(outcome.problem)
        self._on_map()

    def _on_map(self) -> None:
        """The base has no surroundings, so there a question is put to the robot being watched."""
        world, has_base = self._cameras.world, any(each.is_base for each in self._tab.robots)
        is_watching = self._tabs.value == 'Cameras'
        self._ask.update(world if is_watching or not has_base else None)
        robot = self._cameras.robot if world and has_base and is_watching else ''
        if robot != self._addressed:
            self._addressed = robot
            self._ask.address(robot)

    def _light(self, evidence: Sequence[Evidence], is_picked: bool) -> None:
        """Go to the pictures for what was picked, and from them to the site for what they lack."""
        is_in_view = bool(evidence) and evidence[0].kind == 'object'
        self._cameras.light(evidence, is_picked=is_picked)
        if is_picked and evidence[0].pose:
            self._tabs.value = 'Cameras'
        if self._lighting:  # An answer's must not arrive after what was picked from it.
            self._lighting.cancel()
        go_there = not (is_in_view or is_picked)
        self._lighting = self._tab.start(self._light_site(evidence, go_there=go_there))

    async def _light_site(self, evidence: Sequence[Evidence], *, go_there: bool) -> None:
        spots = (await self._tab.attempt(spots_by_site, self._tab.backend, evidence)).value or {}
        self._site.light(*next(iter(spots.items()), (None, ())))
        if spots and go_there and self._tabs.value == 'Cameras':
            self._tabs.value = 'Site'

    def _show_change(self, change: ChangeEntry) -> None:
        spots = [each[:2] for each in (change.position, change.from_position) if each]
        self._site.light(change.site, spots, change.earliest_ns if change.kind == 'gone' else None)
        self._tabs.value = 'Site'
