"""Whether the thing that a question means has gone, so that nothing leads to an empty spot."""

from collections.abc import Callable
from dataclasses import replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, wanders
from ego3d_ros.core.records import Sighting
from ego3d_ros.core.site import SiteObject
from ego3d_ros.query import ir
from ego3d_ros.query.phrases import capitalised, name_of
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.poses import NO_FRAME
from ego3d_ros.query.sources.records.site_objects import is_current
from ego3d_ros.query.sources.records.stays import departure, stays_of
from ego3d_ros.query.sources.records.stored_views import lacking_since
from ego3d_ros.query.sources.rows import Happening, Piece, SiteSighting, ViewSighting
from ego3d_ros.query.subjects import Events, Selector, Subject, is_robots


class Departures:
    """Holds a record against what the site map has learnt since."""

    def __init__(
        self, memory: Memory, stays: Callable[[Selector], list[SiteSighting]], query: ir.Query
    ) -> None:
        """`stays` gives the site objects that fit a selector."""
        self._memory = memory
        self._stays = stays
        self._is_goal = isinstance(query, ir.Goal)
        self._leads_there = isinstance(query, ir.Goal | ir.Distance | ir.Direction | ir.TravelTime)

    def last_gone(self, thing: Subject) -> SiteSighting | None:
        """Return the last of a kind of thing to have gone."""
        if not isinstance(thing, Selector) or is_robots(thing) or thing.noun == ANYTHING:
            return None
        with self._memory.aside():
            gone = [each for each in self._stays(thing) if each.item.found_gone]
        return max(gone, key=lambda each: each.end_ns, default=None)

    def gone(self, happening: Happening) -> SiteObject | None:
        """Return its site object if it has gone, unless the question is of how things were."""
        thing, piece = happening.subject, happening.piece
        if not isinstance(thing, Selector) or (thing.time and not self._is_goal):
            return None
        if piece.quote:
            last = self.last_gone(replace(thing, agents=()))
            return last.item if last and last.item.gone_ns > piece.record.start_ns else None
        stays = stays_of(self._memory, [piece])
        return stays[0].item if stays and stays[0].gone else None

    def require_there(self, happening: Happening) -> None:
        """Refuse the way to what has gone, and a goal where a thing may well not be."""
        memory, piece = self._memory, happening.piece
        if gone := self.gone(happening):
            text = f'{capitalised(name_of(happening.subject))} is gone. '
            text += departure(memory.calendar, gone)
            if self._leads_there:
                raise Refusal('not_found', text, memory.cite([piece.record]))
            memory.notices.warn(NoticeCode.UNVERIFIED, f'{text} This is as it was then.')
        if (
            self._is_goal
            and isinstance(happening.subject, Selector)
            and (text := self._doubt(piece))
        ):
            raise Refusal('no_data', text, memory.cite([piece.record]))

    def require_one_frame(self, events: Events) -> None:
        """Refuse to say that a thing never left, if later runs could not have missed it."""
        if events.object and events.event == 'presence' and events.edge in ('end', 'again'):
            with self._memory.aside():
                stays = self._stays(events.object)
            if any(
                not (e.space.map_id or is_current(self._memory, e.space, e.agent)) for e in stays
            ):
                raise Refusal('no_data', f'It was seen on an earlier run, and {NO_FRAME}.')

    def _doubt(self, piece: Piece) -> str:
        memory, seen = self._memory, piece.record
        if isinstance(seen, ViewSighting):
            return lacking_since(memory, seen) if seen.hit.missed_ns else ''
        is_old = isinstance(seen, Sighting) and seen.end_ns < memory.lately.start_ns
        if not is_old or wanders(seen.label) or not memory.site.is_whole:
            return ''
        if stays_of(memory, [piece])[0].item:
            return ''
        how = 'on the move' if getattr(seen, 'motion', '') == 'moving' else 'only glimpsed'
        return f'I do not know where it is: it was {how} at {memory.calendar.say(seen.end_ns)}.'
