"""A question about what there is goes by the map. The site map adds what is out of view."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.nouns import ANYTHING, labels_for, wanders
from ego3d_ros.memory.sentences import things
from ego3d_ros.query import ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.refusal import Refusal, is_absence
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.rows import SiteSighting
from ego3d_ros.query.subjects import Selector, is_from_robot, is_robots

_Q = TypeVar('_Q', ir.Exists, ir.Count, ir.Listing)


def beyond_view(operator: Callable[[Context, _Q], Result]) -> Callable[[Context, _Q], Result]:
    """Return an operator that turns to the site for a landmark, and tells of any more there."""

    def run(context: Context, query: _Q) -> Result:
        thing, world = query.subject, context.world
        if not (
            world
            and context.open_memory
            and context.is_on_map(thing)
            and isinstance(thing, Selector)
        ):
            return operator(context, query)
        if (
            is_from_robot(thing)
            or is_robots(thing)
            or wanders(thing.noun)
            or thing.id
            or thing.motion
        ):
            return operator(context, query)
        wide = replace(thing, site=True)
        try:
            result = operator(context, query)
        except Refusal as refusal:
            is_lacking = bool(thing.relations) and is_absence(refusal.answer)
            if is_lacking and context.peek(lambda source: bool(source.rows(wide))):
                return operator(context, replace(query, subject=wide))
            raise
        is_open = isinstance(query, ir.Count) or not result.bodies
        if is_open and thing.noun != ANYTHING and labels_for(thing.noun, world.vocabulary)[0]:
            rows = context.peek(lambda source: source.rows(wide)) or []
            known = [e for row in rows if isinstance(e := row.latest.record, SiteSighting)]
            if len(known) > len(result.bodies):
                text = f'That is around the robot; the whole site has {things(known)}.'
                context.notices.warn(NoticeCode.NOT_IN_VIEW, text)
        return result

    return run
