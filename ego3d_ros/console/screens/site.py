"""The whole site from above, at any time, with its things and places in lists."""

import asyncio
from collections.abc import Sequence
from functools import partial

from ego3d_ros.backend.patrols import Patrols
from ego3d_ros.backend.site_index import Mark, SitePlan
from ego3d_ros.console.browser_tab import BrowserTab, Follower
from ego3d_ros.console.downloads import download_button
from ego3d_ros.console.feed import Outcome
from ego3d_ros.console.history_dialog import open_history
from ego3d_ros.console.place_list import PlaceList
from ego3d_ros.console.site_canvas import SiteCanvas
from ego3d_ros.console.time_control import TimeControl
from ego3d_ros.console.widgets import (
    Placeholder,
    box,
    button,
    chooser,
    field,
    offer,
    row_button,
    text,
)
from ego3d_ros.core.nouns import is_a
from ego3d_ros.core.stamps import MAX_STAMP_NS, to_seconds
from ego3d_ros.core.text_labels import Point
from ego3d_ros.memory.exchange.site_csv import objects_csv
from ego3d_ros.memory.site.entries import SiteKey
from ego3d_ros.viz.overlays import css_colour

_MOST_LISTED = 40
_SETTLE_S = 0.25


class SiteScreen:
    """Things follow the slider at once, and the robots and the lists when it rests."""

    def __init__(self, tab: BrowserTab) -> None:
        self._tab = tab
        self._plans = Follower(tab, self._on_plan)
        self._patrols = Follower(tab, self._on_patrols)
        self._is_open = False
        self._plan: SitePlan | None = None
        self._listed: object = None
        self._lit: tuple[SiteKey | None, Sequence[Point]] = None, ()
        self._settling: asyncio.Task[None] | None = None
        self._placeholder = Placeholder()
        with box('site') as self._body:
            with box('map'):
                with box('canvas-frame'):
                    self._canvas = canvas = SiteCanvas()
                    canvas.on('pick', lambda event: open_history(tab, str(event.args)))
                    with box('zoom'):
                        zoom = partial(canvas.run_method, 'zoom')
                        button('', lambda: zoom(1.5), icon='add', label='Zoom in')
                        button('', lambda: zoom(1 / 1.5), icon='remove', label='Zoom out')
                        fit = 'Show the whole site'
                        button('', lambda: canvas.run_method('fit'), icon='crop_free', label=fit)
                self._legend = text('', 'faint legend')
                self._time = TimeControl(tab, canvas, self._on_time)
            with box('side'):
                self._site = chooser('Site', self._on_site)
                self._places = PlaceList(tab, canvas)
                with box('bar'):
                    self._count = text('Objects', 'grow', 'h2')
                    download_button(tab, 'CSV', 'inventory.csv', self._inventory)
                self._search = field('Find an object', 200).props('debounce=200')
                self._search.on_value_change(self._list_things)
                self._things = box('list things')
        self._body.visible = False

    def open(self, is_open: bool) -> None:
        """Be shown or hidden."""
        self._is_open = is_open
        feeds, site = self._tab.feeds, self._site.value if is_open else None
        self._plans.follow(feeds.plan(site) if site else None)
        self._patrols.follow(feeds.patrols(site) if site and self._time.at_ns is None else None)

    def update(self, problem: str) -> None:
        """Follow the memory's contents, or say why they cannot be read."""
        sites = self._tab.contents.sites if self._tab.contents else ()
        offer(
            self._site, {each: f'Site {each[1]}' if each[1] else f'Run {each[2]}' for each in sites}
        )
        if not sites:
            self._body.visible = False
            advice = 'It grows as a robot with odometry drives about.'
            title = 'The site map cannot be read' if problem else 'There is no site map yet'
            self._placeholder.say(title, problem or advice)

    def light(self, site: SiteKey | None, spots: Sequence[Point], at_ns: int | None = None) -> None:
        """Ring some spots of a site, as it stands now or stood at a time."""
        self._lit = site, spots
        if site in self._site.options:
            self._site.value = site
            if at_ns != self._time.at_ns:
                self._time.go_to(at_ns)
        self._canvas.light(spots if site == self._site.value else ())

    def _inventory(self) -> bytes:
        found = self._tab.backend.memory.objects(at_ns=self._time.at_ns)
        return objects_csv(found.whole(), self._tab.zone)

    def _on_site(self, site: SiteKey | None) -> None:
        self._plan, self._body.visible = None, False
        self._placeholder.say('Loading', busy=True)
        self._canvas.show_patrols(None)
        self._canvas.light(self._lit[1] if site == self._lit[0] else ())
        self._on_time()

    def _on_plan(self, outcome: Outcome[SitePlan]) -> None:
        self._body.visible = outcome.value is not None
        self._placeholder.say(
            'The site map cannot be read' * bool(outcome.problem), outcome.problem
        )
        if (plan := outcome.value) and plan is not self._plan:
            self._canvas.show_plan(plan, is_new=self._plan is None)
            self._plan = plan
            self._places.show(self._site.value, plan.places)
            self._time.set_events(t for e in plan.marks for t in e[-3:] if t is not None)
            self._list_things()

    def _on_patrols(self, outcome: Outcome[Patrols]) -> None:
        self._canvas.show_patrols(patrols := outcome.value)
        self._legend.text = outcome.problem
        if patrols:
            lately = self._tab.span(patrols.start_ns, patrols.end_ns)
            self._legend.text = f'Dark ground and hollow marks: not looked at from {lately}.'
        if self._tab.contents and not self._tab.contents.is_whole:
            self._legend.text += (
                ' Older records are still being taken in, so things may be missing.'
            )

    def _on_time(self) -> None:
        self.open(self._is_open)
        if self._settling is None or self._settling.done():
            self._settling = self._tab.start(self._settle())

    async def _settle(self) -> None:
        """Read once at a time, however fast the slider moves."""

        def chosen() -> tuple[SiteKey | None, int | None]:
            return self._site.value, self._time.at_ns

        wanted = None
        while wanted != chosen():
            site, at_ns = wanted = chosen()
            await asyncio.sleep(_SETTLE_S)
            if wanted == chosen():
                self._list_things()
            if wanted == chosen() and site and at_ns is not None:
                self._legend.text = 'Looking up where the robots were'
                outcome = await self._tab.attempt(self._tab.backend.memory.patrols, site, at_ns)
                if wanted == chosen():
                    self._on_patrols(outcome)

    def _list_things(self) -> None:
        at_ns, words = self._time.at_ns, (self._search.value or '').casefold().split()
        at_s = to_seconds(MAX_STAMP_NS if at_ns is None else at_ns)
        marks = self._plan.marks if self._plan else ()
        there = [each for each in marks if each.is_there_at(at_s)]
        # A search also finds what has gone, or there would be no way to its history.
        among = {e.id: e for e in marks if e.since_s <= at_s}.values() if words else there
        labels = {each.label for each in marks}
        kinds = {word: {label for label in labels if is_a(label, word)} for word in words}
        found = [e for e in among if all(e.label in kinds[w] or w in _searched(e) for w in words)]
        found.sort(key=lambda each: (not each.place, each.place, each.label))
        self._count.text = f'{len(there):,} object{"s" * (len(there) != 1)}'
        shown = [(*each[:6], each.is_there_at(at_s)) for each in found[:_MOST_LISTED]]
        if self._listed == (shown, len(found)):
            return
        self._listed = shown, len(found)
        with self._things.clear():
            for mark in found[:_MOST_LISTED]:
                with row_button(partial(self._pick, mark)):
                    box('dot').style(f'background: {css_colour(mark.label)}')
                    text(f'{mark.colour} {mark.label}', 'grow clamped')
                    text(mark.place if mark.is_there_at(at_s) else 'gone', 'faint clamped aside')
            if more := len(found[_MOST_LISTED:]):
                text(f'{more:,} more. Search to find one.', 'faint')
            elif not found:
                text(
                    'Nothing fits.' if words else 'Nothing had been seen for long enough.', 'faint'
                )

    async def _pick(self, mark: Mark) -> None:
        self._canvas.light([(mark.x, mark.y)])
        await open_history(self._tab, mark.id)


def _searched(mark: Mark) -> str:
    return f'{mark.colour} {mark.label} {mark.place} {mark.id}'.casefold()
