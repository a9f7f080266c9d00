"""What has appeared, gone or moved, with a picture from before and after."""

import asyncio
import math
from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from ego3d_ros.backend.memory_browser import Page
from ego3d_ros.console.browser_tab import BrowserTab, Follower
from ego3d_ros.console.downloads import download_button
from ego3d_ros.console.feed import Outcome
from ego3d_ros.console.feeds import CHANGES_A_PAGE
from ego3d_ros.console.history_dialog import happened, name_of, open_history, where
from ego3d_ros.console.widgets import Placeholder, box, button, picture, row_button, text
from ego3d_ros.memory.exchange.site_csv import changes_csv
from ego3d_ros.memory.site.entries import ChangeEntry


class ChangesScreen:
    """The latest first, a page at a time."""

    def __init__(self, tab: BrowserTab, on_map: Callable[[ChangeEntry], object]) -> None:
        """`on_map` shows a change's spot."""
        self._tab = tab
        self._on_map = on_map
        self._changes = Follower(tab, self._show)
        self._page = 0
        self._rows: dict[ChangeEntry, ui.element] = {}
        self._chosen: ChangeEntry | None = None
        self._loading: asyncio.Task[None] | None = None
        self._placeholder = Placeholder()
        with box('changes') as self._body:
            with box('side'):
                with box('bar'):
                    self._count = text('', 'grow', 'h2')
                    download_button(tab, 'CSV', 'changes.csv', self._table)
                self._list = box('list')
                with box('bar') as self._pager:
                    self._newer = button('Newer', partial(self._turn, -1))
                    self._pages = text('', 'grow faint centred')
                    self._older = button('Older', partial(self._turn, 1))
            self._detail = box('detail')
        self._body.visible = False

    def open(self, is_open: bool) -> None:
        """Be shown or hidden."""
        self._changes.follow(self._tab.feeds.changes(self._page) if is_open else None)

    def _table(self) -> bytes:
        return changes_csv(self._tab.backend.memory.changes().whole(), self._tab.zone)

    def _turn(self, pages: int) -> None:
        self._page = max(self._page + pages, 0)
        self.open(True)

    def _show(self, outcome: Outcome[Page[ChangeEntry]]) -> None:
        page = outcome.value or Page((), 0)
        if page.total and not page.items:
            self._turn(-self._page)
            return
        self._body.visible = bool(page.items)
        if outcome.problem:
            self._placeholder.say('The changes cannot be read', outcome.problem)
        else:
            advice = 'One shows only where a robot has looked twice.'
            advice = advice if page.is_whole else 'Older records are still being taken in.'
            self._placeholder.say('' if page.items else 'No change has been found', advice)
        pages = math.ceil(page.total / CHANGES_A_PAGE)
        self._count.text = f'{page.total:,} change{"s" * (page.total != 1)}'
        self._count.text += '' if page.is_whole else ' so far'
        self._pager.visible, self._pages.text = pages > 1, f'{self._page + 1} of {pages}'
        self._newer.enabled, self._older.enabled = self._page > 0, self._page + 1 < pages
        if list(self._rows) != list(page.items):
            self._list_changes(page.items)

    def _list_changes(self, changes: Sequence[ChangeEntry]) -> None:
        self._rows = {}
        with self._list.clear():
            for change in changes:
                with row_button(partial(self._choose, change)) as self._rows[change]:
                    with box('grow'):
                        text(f'{name_of(change)}, {where(change)}', 'clamped')
                        text(self._tab.time(change.latest_ns), 'faint')
                    text(change.kind, f'badge {change.kind}', 'span')
        if changes:
            self._choose(self._chosen if self._chosen in self._rows else changes[0])

    def _choose(self, change: ChangeEntry | None) -> None:
        for each, row in self._rows.items():
            if row.props.get('aria-pressed') != (each == change):
                row.props['aria-pressed'] = each == change
        if change is None or change == self._chosen:
            return
        self._chosen = change
        if self._loading:
            self._loading.cancel()
        with self._detail.clear():
            with box('bar'):
                text(name_of(change), 'grow', 'h2')
                button('On the map', partial(self._on_map, change), icon='place')
                button('History', partial(open_history, self._tab, change.id), icon='history')
            text(happened(self._tab, change), 'sentence', 'p')
            placeholder, pair = Placeholder(), box('pair')
        self._loading = self._tab.start(self._load(change, placeholder, pair))

    async def _load(self, change: ChangeEntry, placeholder: Placeholder, pair: ui.element) -> None:
        read = self._tab.backend.memory.change_pictures
        outcome = await self._tab.attempt(read, change.id, change.kind, change.latest_ns)
        placeholder.say('The pictures cannot be read' * bool(outcome.problem), outcome.problem)
        with pair:
            for side, jpeg in zip(('Before', 'After'), outcome.value or (), strict=False):
                with box(tag='figure'):
                    text(side, 'faint', 'figcaption')
                    picture(jpeg, side)
