"""Every feed of a backend. The paces leave a robot nearly all of its time."""

import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar

from ego3d_ros.backend.memory_browser import Page
from ego3d_ros.backend.patrols import Patrols
from ego3d_ros.backend.protocol import Backend
from ego3d_ros.backend.site_index import SitePlan
from ego3d_ros.console.feed import Feed, Read
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.memory.site.entries import ChangeEntry, SiteKey
from ego3d_ros.viz.moment import Moment, empty_moment

_T = TypeVar('_T')
CHANGES_A_PAGE = 50
_RESTS = 20.0
_FRAME_S = 0.2
_MAP_WAIT_S = 0.5


class Feeds:
    """For the event loop's thread."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._feeds: dict[Hashable, Feed[Any]] = {}
        self.connection = self._feed('connection', lambda _: backend.connection(), 0.5)
        self.robots = self._feed('robots', lambda _: backend.robots(), 1.5, 1.0)
        self.alerts = self._feed('alerts', lambda _: backend.alerts(), 0.2)
        self.watches = self._feed('watches', lambda _: backend.watches(), 5.0)
        self.contents = self._feed('contents', lambda _: backend.memory.contents(), 3.0, _RESTS)
        self.notes = self._feed('notes', lambda _: backend.memory.notes(), 5.0, _RESTS)

    def above(self, robot: str) -> Feed[Moment]:
        """Return that of a robot's map from above. Its value is `None` while there is no map."""

        def draw(world: CognitiveMap, _: Moment | None) -> Moment:
            return empty_moment(world).with_map(world)

        return self._per_map('above', robot, draw)

    def cameras(self, robot: str) -> Feed[Moment]:
        """Return that of a robot's pictures, which are asked for when it has a new frame set."""

        def draw(world: CognitiveMap, last: Moment | None) -> Moment:
            is_same = last and last.world and last.world.observed_at_ns == world.observed_at_ns
            return replace(last if last and is_same else self._backend.cameras(robot), world=world)

        return self._per_map('cameras', robot, draw)

    def plan(self, site: SiteKey) -> Feed[SitePlan]:
        """Return that of a site's things and places, which travel only when they differ."""

        def read(last: SitePlan | None) -> SitePlan | None:
            return self._backend.memory.plan(site, last.version if last else '') or last

        return self._feed(('plan', site), read, 2.0, _RESTS)

    def patrols(self, site: SiteKey) -> Feed[Patrols]:
        """Return that of where a site's robots are now."""
        memory = self._backend.memory
        return self._feed(('patrols', site), lambda _: memory.patrols(site), 2.0, _RESTS)

    def changes(self, page: int) -> Feed[Page[ChangeEntry]]:
        """Return that of a page of changes, from 0."""

        def read(_: object) -> Page[ChangeEntry]:
            return self._backend.memory.changes(offset=page * CHANGES_A_PAGE, limit=CHANGES_A_PAGE)

        return self._feed(('changes', page), read, 3.0, _RESTS)

    def refresh(self) -> None:
        """Read again whatever is shown, as after an edit."""
        for feed in self._feeds.values():
            feed.refresh()

    def close(self) -> None:
        """Stop them all."""
        for feed in self._feeds.values():
            feed.close()

    def _per_map(
        self, kind: str, robot: str, draw: Callable[[CognitiveMap, Moment | None], Moment]
    ) -> Feed[Moment]:
        """Return a feed that draws as soon as there is a new map, but not too often."""
        rest = Deadline(0)

        def read(last: Moment | None) -> Moment | None:
            nonlocal rest
            time.sleep(rest.remaining_s)
            world = self._backend.next_map(robot, last.world if last else None, _MAP_WAIT_S)
            if world is None or (last and last.world is world):
                return last if world else None
            rest = Deadline(_FRAME_S)
            return draw(world, last)

        return self._feed((kind, robot), read, 0.0)

    def _feed(self, key: Hashable, read: Read[_T], period_s: float, rests: float = 0.0) -> Feed[_T]:
        if key not in self._feeds:
            self._feeds[key] = Feed(read, period_s, rests)
        return self._feeds[key]
