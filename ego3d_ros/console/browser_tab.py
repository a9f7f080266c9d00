"""One open page: what its parts share, and how they wait for the backend and the browser."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import partial
from itertools import count
from typing import Any, Generic, ParamSpec, TypeVar

import anyio
from nicegui import background_tasks, ui

from ego3d_ros.backend.health import RobotHealth
from ego3d_ros.backend.memory_browser import Contents
from ego3d_ros.backend.protocol import Backend
from ego3d_ros.console.feed import Feed, Outcome, sentence_of
from ego3d_ros.console.feeds import Feeds
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.stamps import NS_PER_S, is_dated, to_seconds

_log = logging.getLogger(__name__)

_T = TypeVar('_T')
_P = ParamSpec('_P')
_PAINT_S = 2.0
_IN_VIEW_S = 3.0
_PAINTED = 'new Promise((done) => requestAnimationFrame(() => done(true)))'
_MOST_THREADS = 32


class BrowserTab:
    """Its tasks end when the page is closed.

    Attributes:
        robots: With the base, if there is one. `contents` is `None` until it has been read.
    """

    def __init__(self, backend: Backend, feeds: Feeds) -> None:
        self.backend, self.feeds = backend, feeds
        self.robots: Sequence[RobotHealth] = ()
        self.contents: Contents | None = None
        self.zone: tzinfo = HistorySettings().zone
        self._client = ui.context.client
        self._tasks: set[asyncio.Task[None]] = set()
        self._threads = anyio.CapacityLimiter(_MOST_THREADS)
        self._in_view, self._asking = Deadline(0), asyncio.Lock()
        self._client.on_delete(self._end)

    @property
    def robot_names(self) -> list[str]:
        """Without the base."""
        return [each.name for each in self.robots if not each.is_base]

    def time(self, stamp_ns: int) -> str:
        """Return a stamp as the site's clocks show it."""
        if not is_dated(stamp_ns):
            return f'{to_seconds(stamp_ns):.1f} s'
        return f'{datetime.fromtimestamp(stamp_ns // NS_PER_S, self.zone):%Y-%m-%d %H:%M:%S}'

    def span(self, start_ns: int, end_ns: int, word: str = 'to') -> str:
        """Return two stamps, with the day only once if they share it."""
        start, end = self.time(start_ns), self.time(end_ns)
        return start if start == end else f'{start} {word} {end.removeprefix(start[:11])}'

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run something beside the page, with the right to change it."""

        async def in_page() -> None:
            with self._client:
                await work

        task = background_tasks.create(in_page(), name='console')
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # It may never have begun.
        return task

    async def call(self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
        """Do something that blocks on another thread, which a cancelled task does not wait for."""
        return await anyio.to_thread.run_sync(
            partial(work, *args, **kwargs), abandon_on_cancel=True, limiter=self._threads
        )

    async def attempt(
        self, work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs
    ) -> Outcome[_T]:
        """Like `call`, with any failure as a sentence."""
        try:
            return Outcome(await self.call(work, *args, **kwargs))
        except Exception as error:
            if not isinstance(error, Ego3dError):
                _log.exception('A request of the console failed')
            return Outcome(problem=sentence_of(error))

    async def edit(self, work: Callable[[], str]) -> str:
        """Carry out an edit and say so, or else return why it was refused."""
        outcome = await self.attempt(work)
        if not outcome.problem:
            self.feeds.refresh()
            self.notify(outcome.value or '', 'ok')
        return outcome.problem

    def draw(self, work: Callable[[], object]) -> None:
        """Change the page. A fault must not end the loop that keeps it current."""
        try:
            work()
        except Exception as error:
            _log.exception('Drawing the console failed')
            self.notify(sentence_of(error), 'error')

    def notify(self, text: str, level: str) -> None:
        """Show a sentence for a few seconds."""
        with self._client:
            lasts_ms = 5000 if level == 'ok' else 12_000
            ui.notify(text, position='bottom-left', timeout=lasts_ms, classes=f'toast {level}')

    async def painted(self) -> None:
        """Wait until the browser has shown all that was sent. A hidden page shows nothing."""
        await self._client.connected()
        for tries in count(1):  # A reply is lost if the link breaks just then.
            with suppress(TimeoutError, asyncio.TimeoutError):
                await self._client.run_javascript(_PAINTED, timeout=tries * _PAINT_S)
                self._in_view = Deadline(_IN_VIEW_S)
                return

    async def in_view(self) -> None:
        """Wait until the page is known to be on somebody's screen."""
        async with self._asking:
            if self._in_view.expired:
                await self.painted()

    def _end(self) -> None:
        for task in list(self._tasks):
            task.cancel()


class Follower(Generic[_T]):
    """Shows a feed. It takes the newest value when the browser has painted the one before."""

    def __init__(self, tab: BrowserTab, show: Callable[[Outcome[_T]], object]) -> None:
        self._tab = tab
        self._show = show
        self._feed: Feed[_T] | None = None
        self._task: asyncio.Task[None] | None = None

    def follow(self, feed: Feed[_T] | None) -> None:
        """Change to a feed, or with `None` stop."""
        if feed is not self._feed:
            if self._task:
                self._task.cancel()
            self._feed, self._task = feed, self._tab.start(self._run(feed)) if feed else None

    async def _run(self, feed: Feed[_T]) -> None:
        shown = None
        while True:
            await self._tab.in_view()
            outcome = await self._tab.call(feed.after, shown)
            if outcome is not None and outcome is not shown:
                self._tab.draw(partial(self._show, outcome))
                await self._tab.painted()
            shown = outcome
