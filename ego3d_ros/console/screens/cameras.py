"""Chooses the robot and the moment on show: live, or as it was stored."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from ego3d_ros.backend.evidence import seen_at_ns
from ego3d_ros.console.browser_tab import BrowserTab, Follower
from ego3d_ros.console.feed import Outcome
from ego3d_ros.console.moment_view import MomentView
from ego3d_ros.console.widgets import box, button, chooser, offer, restyle, text
from ego3d_ros.core.answer import Evidence
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.query.calendar import say_duration
from ego3d_ros.viz.moment import Moment

_ROUNDED_S, _QUIET_S, _OLD_S = 5.0, 15.0, 30.0


class CamerasScreen:
    """Shows the robot's last stored episode for as long as it has no map.

    Attributes:
        world: The newest live map of the robot on show.
    """

    def __init__(self, tab: BrowserTab, on_change: Callable[[], object]) -> None:
        """`on_change` is told of each live map."""
        self.world: CognitiveMap | None = None
        self._tab = tab
        self._on_change = on_change
        self._above = Follower(tab, self._on_above)
        self._cameras = Follower(tab, self._on_cameras)
        self._is_open = self._is_pinned = self._has_no_map = False
        self._stored_for: object = None
        self._mapped_s = 0.0
        with box('bar'):
            self._robot = chooser('Robot', self._on_robot)
            self._badge = text('', 'badge', 'span')
            self._time = text('', 'grow stamp')
            if tab.backend.player:
                self._pause = button('Pause', self._toggle_pause, icon='pause')
            button('', partial(self._step, -1), icon='chevron_left', label='Earlier')
            button('', partial(self._step, 1), icon='chevron_right', label='Later')
            self._newest = button('Newest', self._restart)
        self._newest.visible = False
        self._view = MomentView()

    @property
    def robot(self) -> str:
        """The one on show."""
        return str(self._robot.value or '')

    def open(self, is_open: bool) -> None:
        """Be shown or hidden."""
        self._is_open = is_open
        is_following = is_open and self.robot and not self._is_pinned
        self._above.follow(self._tab.feeds.above(self.robot) if is_following else None)
        self._cameras.follow(self._tab.feeds.cameras(self.robot) if is_following else None)
        self._mapped_s = time.monotonic()  # Nothing was being waited for.

    def update(self) -> None:
        """Follow the robots and the clock."""
        tab, player = self._tab, self._tab.backend.player
        own = tab.backend.own_robot()
        live_first = sorted(tab.robots, key=lambda each: (each.name != own, not each.is_live))
        offer(self._robot, {each.name: each.name for each in live_first if not each.is_base})
        if not self.robot:
            self._view.say('No robot yet', 'Its cameras appear here when it starts.')
        if player:
            self._pause.visible = not player.ended.is_set()
            self._pause.text, self._pause.icon = (
                ('Play', 'play_arrow') if player.paused else ('Pause', 'pause')
            )
        heard = next((e.stored.heard_ns for e in tab.robots if e.name == self.robot), None)
        if (
            self._is_open
            and self._has_no_map
            and not self._is_pinned
            and self._stored_for != [heard]
        ):
            self._stored_for = [heard]
            tab.start(self._recall(None, 0))
        self._show_badge()

    def light(self, evidence: Sequence[Evidence], *, is_picked: bool) -> None:
        """Mark some evidence. Go to it if it is in view now, or was picked."""
        if evidence and (is_picked or evidence[0].kind == 'object'):
            first = evidence[0]
            if first.agent in self._robot.options:
                self._robot.value = first.agent
            is_tracked = self.world and any(each.id == first.id for each in self.world.objects)
            if is_picked and not is_tracked:
                self._pin()
                self._tab.start(self._recall(seen_at_ns(first), 0))
            elif self._is_pinned:
                self._restart()
        self._view.light(evidence)
        self._show_badge()

    def _on_robot(self, _: object) -> None:
        self.world, self._has_no_map = None, False
        self._view.say('Loading', busy=True)
        self._view.show_cameras(None)
        self._restart()
        self._on_change()

    def _restart(self) -> None:
        self._is_pinned, self._stored_for = False, None
        self.open(self._is_open)
        self.update()

    def _pin(self) -> None:
        self._is_pinned = True
        self.open(self._is_open)

    def _toggle_pause(self) -> None:
        if player := self._tab.backend.player:
            player.paused = not player.paused
        self.update()

    async def _step(self, step: Literal[-1, 1]) -> None:
        if shown := self._view.mapped:
            await self._recall(shown.start_ns, step)

    async def _recall(self, at_ns: int | None, step: Literal[-1, 0, 1]) -> None:
        robot = self.robot
        outcome = await self._tab.attempt(self._tab.backend.memory.moment, robot, at_ns, step)
        is_newest = at_ns is None
        if robot != self.robot or (is_newest and (self._is_pinned or not self._has_no_map)):
            return
        if outcome.value:
            if not is_newest:
                self._pin()
            self._view.show_map(outcome.value)
            self._view.show_cameras(outcome.value)
            self._show_badge()
        elif is_newest:
            advice = outcome.problem or 'The Robots tab says why, if something is wrong.'
            self._view.say(f'Nothing from the cameras of {robot} yet', advice)
        else:
            side = {-1: 'earlier', 0: 'of that time', 1: 'later'}[step]
            self._tab.notify(outcome.problem or f'Nothing {side} is stored.', 'warn')
            if not step:
                self._restart()

    def _on_above(self, outcome: Outcome[Moment]) -> None:
        self._has_no_map = outcome.value is None
        self.world = outcome.value.world if outcome.value else None
        if outcome.value:
            if self._view.pictured and self._view.pictured.record:
                self._view.show_cameras(None)
            self._mapped_s, self._stored_for = time.monotonic(), None
            self._view.show_map(outcome.value)
        self.update()
        self._on_change()

    def _on_cameras(self, outcome: Outcome[Moment]) -> None:
        if outcome.value or outcome.problem:
            self._view.show_cameras(outcome.value, outcome.problem)

    def _show_badge(self) -> None:
        moment = self._view.mapped
        self._newest.visible = self._is_pinned
        self._badge.text, level = self._currency(moment) if moment else ('', '')
        restyle(self._badge, f'badge {level}')
        self._time.text = self._tab.span(moment.start_ns, moment.end_ns) if moment else ''

    def _currency(self, moment: Moment) -> tuple[str, str]:
        """Say how current a moment is. Its robot's clock tells even of one that has just come."""
        clock_ns = next((e.clock_ns for e in self._tab.robots if e.name == self.robot), None)
        if moment.record or moment.world is None:
            return 'Stored', ''
        if clock_ns is None:
            return 'Recorded' if self._tab.backend.is_recorded else 'Robot not heard', ''
        age_s = to_seconds(clock_ns - moment.world.observed_at_ns)
        quiet_s = time.monotonic() - self._mapped_s
        said = say_duration(_ROUNDED_S * round(max(age_s, quiet_s) / _ROUNDED_S))
        if age_s > _OLD_S or quiet_s > _QUIET_S:
            return f'Not current: {said} old', 'warn'
        return 'Live' + f', {said} behind' * (age_s > _ROUNDED_S), 'ok'
