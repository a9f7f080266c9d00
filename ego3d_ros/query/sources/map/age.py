"""When a map is old enough to say so, when it is too old to use, and for which questions."""

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.nouns import ANYTHING, canonical
from ego3d_ros.core.scene import LiveMap
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.query import ir
from ego3d_ros.query.subjects import (
    EGO,
    Bound,
    Closing,
    InPath,
    InSector,
    Near,
    Selector,
    Towards,
    is_here_and_now,
    parts_of,
)
from ego3d_ros.query.units import spoken

_PATIENCE = 3  # The next map is due when this one is twice as old as the pace.
_NEVER_FRESH_S = 120.0


class OldMapError(UnavailableError):
    """The map is too old for what was asked. `notice` says how old."""

    def __init__(self, notice: Notice, reason: str) -> None:
        super().__init__(f'{notice.text} {reason}')
        self.notice = notice


def age_warnings(
    world: CognitiveMap, now_ns: int | None, settings: ReasonerSettings, *, fresh: bool = False
) -> tuple[Notice, ...]:
    """Return a warning if the map is stale or from the future, or raise `OldMapError`.

    Args:
        world: The map.
        now_ns: `None` for the map's own stamp.
        settings: The limits.
        fresh: The map must not be stale, unless this machine makes none that are fresher.
    """
    age_s = to_seconds((world.stamp_ns if now_ns is None else now_ns) - world.observed_at_ns)
    if age_s < -settings.stale_map_s:
        text = f'The map is stamped {spoken(-age_s, "s")} after now; check the clocks.'
        notice = Notice(NoticeCode.CLOCK_SKEW, text)
        if fresh:
            raise OldMapError(notice, 'This needs a map that is known to be fresh.')
        return (notice,)
    notice = Notice(NoticeCode.STALE_MAP, f'The map is {spoken(age_s, "s")} old.')
    if age_s > settings.max_map_age_s:
        raise OldMapError(notice, 'That is too old to answer from.')
    pace_s = world.pace_s if isinstance(world, LiveMap) else 0.0
    fresh_s = max(settings.stale_map_s, min(_PATIENCE * pace_s, _NEVER_FRESH_S))
    if fresh and age_s > fresh_s:
        raise OldMapError(notice, f'This needs one that is at most {spoken(fresh_s, "s")} old.')
    return (notice,) if age_s > settings.stale_map_s else ()


def needs_fresh_map(query: ir.Query) -> bool:
    """Whether a query is about clearance, contact or proximity, on which a robot may act."""
    match query:
        case ir.Clear() | ir.Contact() | ir.Fits() | ir.Distance(gap=True):
            return True
        case ir.Attribute(name='closing'):
            return True
    present = (each for each in parts_of(query, Selector) if is_here_and_now(each))
    return any(_is_about_proximity(each, query) for each in present)


def _is_about_proximity(thing: Selector, query: ir.Query) -> bool:
    # In "how tall is the car near the gate", nearness only says which car is meant.
    is_tested = isinstance(query, ir.Exists | ir.Count | ir.Outnumber | ir.Check)
    # "The nearest obstacle" and "who is behind me" ask how much room there is.
    is_hazard = canonical(thing.noun) in (ANYTHING, 'person')
    for each in thing.relations:
        of_robot = getattr(each, 'origin', None) in (None, EGO)
        match each:
            case Near() | Bound(measure='distance') | Closing() | InPath():
                if of_robot or is_tested:
                    return True
            case Towards() | InSector():
                if of_robot and (is_hazard or isinstance(query, ir.Exists)):
                    return True
    rank = thing.rank
    is_nearest = rank is not None and rank.measure in ('distance', None) and not rank.more
    return thing.motion in ('approaching', 'receding') or (is_hazard and is_nearest)
