"""A slider and a field that choose an earlier time."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable

import numpy as np
from nicegui import ui

from ego3d_ros.console.browser_tab import BrowserTab
from ego3d_ros.console.site_canvas import SiteCanvas
from ego3d_ros.console.widgets import box, button, field
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.stamps import to_ns, to_seconds
from ego3d_ros.memory.times import parse_time

_EVEN_STOPS, _EVENT_STOPS = 60, 400
_TIME_OF_DAY = re.compile(r'\d\d?(:\d\d){1,2}')


class TimeControl:
    """The slider stops wherever something happened, so a short patrol in a long day is not lost.

    Attributes:
        at_ns: `None` for now.
    """

    def __init__(
        self, tab: BrowserTab, canvas: SiteCanvas, on_change: Callable[[], object]
    ) -> None:
        self.at_ns: int | None = None
        self._tab = tab
        self._canvas = canvas
        self._on_change = on_change
        self._stops_ns: list[int] = []
        self._is_setting = False
        with box('bar time'):
            self._slider = ui.slider(min=0, max=1, value=1, on_change=self._on_slide)
            self._slider.classes('grow').props('aria-label=Time')
            canvas.follow(self._slider)
            self._typed = field('Date and time', 64).classes('when')
            self._typed.on('keydown.enter', self._on_typed, [])
            self._now = button('Latest', lambda: self.go_to(None))
        self._now.disable()

    def set_events(self, times_s: Iterable[float]) -> None:
        """Take the times at which things came and went. The stops stand still in the past."""
        span = self._tab.contents.span_ns if self._tab.contents else None
        if span and self.at_ns is None:
            events = np.unique(np.fromiter(times_s, float))
            kept = events[:: len(events) // _EVENT_STOPS + 1]
            even = np.linspace(
                to_seconds(span[0]), to_seconds(span[1]), _EVEN_STOPS, endpoint=False
            )
            stops_s = np.union1d(kept, even).tolist()
            self._stops_ns = [to_ns(each) for each in stops_s]
            self._canvas.set_stops(stops_s)
            self._place_slider()

    def go_to(self, at_ns: int | None) -> None:
        """Choose a time, or now."""
        self.at_ns = at_ns
        self._canvas.show_time(None if at_ns is None else to_seconds(at_ns))
        self._place_slider()
        self._on_move()

    def _on_move(self) -> None:
        self._typed.value = '' if self.at_ns is None else self._tab.time(self.at_ns)
        self._now.enabled = self.at_ns is not None
        self._on_change()

    def _on_slide(self) -> None:
        if not self._is_setting:
            index = int(self._slider.value or 0)
            self.at_ns = self._stops_ns[index] if index < len(self._stops_ns) else None
            self._on_move()

    def _on_typed(self) -> None:
        typed = self._typed.value.strip().removesuffix(' s')
        span = self._tab.contents.span_ns if self._tab.contents else None
        end_ns = span[1] if span else 0
        example = self._tab.time(self.at_ns or end_ns)
        if _TIME_OF_DAY.fullmatch(typed):
            typed = f'{example[:10]} {typed}'
        try:
            at_ns = parse_time(typed, self._tab.zone) if typed else end_ns
        except InputError:
            self._tab.notify(f'Write a time like {example}, or just its hours and minutes.', 'warn')
        else:
            self.go_to(at_ns if at_ns < end_ns else None)

    def _place_slider(self) -> None:
        at_ns, stops = self.at_ns, self._stops_ns
        self._is_setting = True
        self._slider.props['max'] = max(len(stops), 1)
        self._slider.value = len(stops) if at_ns is None else max(bisect_right(stops, at_ns) - 1, 0)
        self._is_setting = False
