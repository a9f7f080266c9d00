"""Every feed of a backend. The paces leave a robot nearly all of its time."""

import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from ego3d_ros.backend.memory_browser import Page
from ego3d_ros.backend.patrols import Patrols
from ego3d_ros.backend.protocol import Backend
from ego3d_ros.backend.site_index import SitePlan
from ego3d_ros.console.feed import Feed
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
        self.connection = self._feed('connection', backend.connection, 0.5)
        self.robots = self._feed('robots', backend.robots, 1.5, 1.0)
        self.alerts = self._feed('alerts', backend.alerts, 0.2)
        self.watches = self._feed('watches', backend.watches, 5.0)
        self.contents = self._feed('contents', backend.memory.contents, 3.0, _RESTS)
        self.notes = self._feed('notes', backend.memory.notes, 5.0, _RESTS)

    def above(self, robot: str) -> Feed[Moment]:
        """Return that of a robot's map from above. Its value is `None` while there is no map."""
        return self._per_map(
            ('above', robot), robot, lambda world: world, lambda e: empty_moment(e).with_map(e)
        )

    def cameras(self, robot: str) -> Feed[Moment]:
        """Return that of a robot's pictures, which are asked for when it has a new frame set."""
        return self._per_map(
            ('cameras', robot),
            robot,
            lambda world: (world.epoch, world.observed_at_ns),
            lambda _: self._backend.cameras(robot),
        )

    def plan(self, site: SiteKey) -> Feed[SitePlan]:
        """Return that of a site's things and places, which travel only when they differ."""
        plan: SitePlan | None = None

        def read() -> SitePlan | None:
            nonlocal plan
            plan = self._backend.memory.plan(site, plan.version if plan else '') or plan
            return plan

        return self._feed(('plan', site), read, 2.0, _RESTS)

    def patrols(self, site: SiteKey) -> Feed[Patrols]:
        """Return that of where a site's robots are now."""
        return self._feed(
            ('patrols', site), partial(self._backend.memory.patrols, site), 2.0, _RESTS
        )

    def changes(self, page: int) -> Feed[Page[ChangeEntry]]:
        """Return that of a page of changes, from 0."""
        read = partial(
            self._backend.memory.changes, offset=page * CHANGES_A_PAGE, limit=CHANGES_A_PAGE
        )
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
        self,
        key: Hashable,
        robot: str,
        version_of: Callable[[CognitiveMap], object],
        draw: Callable[[CognitiveMap], Moment],
    ) -> Feed[Moment]:
        """Return a feed that draws as soon as a map's version differs, but not too often."""
        world, version, drawn, rest = None, None, None, Deadline(0)

        def read() -> Moment | None:
            nonlocal world, version, drawn, rest
            time.sleep(rest.remaining_s)
            before, world = world, self._backend.next_map(robot, world, _MAP_WAIT_S)
            if world is not before:
                rest = Deadline(_FRAME_S)
            if world is None:
                version = drawn = None
            elif version != version_of(world):
                drawn, version = draw(world), version_of(world)
            return drawn

        return self._feed(key, read, 0.0)

    def _feed(
        self, key: Hashable, read: Callable[[], _T | None], period_s: float, rests: float = 0.0
    ) -> Feed[_T]:
        if key not in self._feeds:
            self._feeds[key] = Feed(read, period_s, rests)
        return self._feeds[key]
