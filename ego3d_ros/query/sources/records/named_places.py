"""Places whose outlines are stored: where to stand at one, and whether anyone has looked at it."""

import math
from dataclasses import replace

from ego3d_ros.core.recall import Scope, Span
from ego3d_ros.core.records import Episode, Imported, Place, Space, Visit
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.boundary import Boundary
from ego3d_ros.memory.places import goal_of, holds_in
from ego3d_ros.memory.site.sightlines import IN_SIGHT_M
from ego3d_ros.query.directions import wrapped
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.poses import NO_FRAME, camera_facing
from ego3d_ros.query.subjects import HERE, Events, Subject

_PATH_M = 60.0
_STEP_NS = 3 * NS_PER_S
_EPISODES_ASKED = 300
_VISITS_ASKED = 20


def require_place(memory: Memory, name: str) -> None:
    """Refuse a name that no place has."""
    if name not in ('', HERE) and not memory.places_called(name):
        raise Refusal('no_data', f"No place is called '{name}'.")


def named_place(memory: Memory, subject: Subject) -> Place | None:
    """Return the place that a subject is no more than the name of, with its goal as position."""
    name = subject.place if isinstance(subject, Events) else ''
    called = memory.places_called(name) if name else ()
    if len(called) != 1 or replace(subject, time=None) != Events(event='visit', place=name):
        return None
    space = Space.of(memory.current)[0] if memory.current else None
    places = memory.places.called(called[0], space) or memory.places.called(called[0])
    if not places and any(each.place == called[0] for each in memory.places.lapsed):
        raise Refusal('no_data', f'{called[0]} was named before a restart: {NO_FRAME}.')
    if not places and memory.recall.records(Place, scope=Scope(places=called), limit=1):
        raise Refusal('not_found', f"The place '{called[0]}' has been removed.")
    if not places:
        return None
    place = max(places, key=lambda each: each.start_ns)
    own = space if space and holds_in(place, space) else place.space
    return replace(place, position=goal_of(place).position, space=own)


def has_looked_at(memory: Memory, name: str, span: Span) -> bool:
    """Whether a camera has faced a place from near by, which need not be from inside."""
    places = [e for called in memory.places_called(name) for e in memory.places.called(called)]
    if name == HERE or _was_inside(memory, memory.scope(span, (), name)):
        return True
    scope, world = memory.scope(span), memory.fresh_map
    most = _EPISODES_ASKED * bool(places)
    episodes = memory.recall.records(Episode, scope=scope, newest_first=True, limit=most)
    for place in places:
        x, y = Boundary(place.outline).inner_point()
        if world and holds_in(place, (own := Space.of(world))[0]):
            dx, dy, _ = own[1].inverse.apply((x, y, 0.0)) - world.ego.translation
            facing = (
                abs(wrapped(math.atan2(dy, dx) - camera.yaw_rad)) <= camera.horizontal_fov_rad / 2
                for camera in world.cameras
                if camera.state != 'missing' and camera.yaw_rad is not None
            )
            if math.hypot(dx, dy) <= IN_SIGHT_M and (not world.cameras or any(facing)):
                return True
        for episode in memory.in_time(e for e in episodes if holds_in(place, e.space) and e.path):
            if min(math.dist(each[1:3], (x, y)) for each in episode.path) > _PATH_M:
                continue
            for stamp_ns in range(episode.start_ns, episode.end_ns + 1, _STEP_NS):
                range_m, camera = camera_facing(episode, (x, y, episode.path[0][3]), stamp_ns)
                if range_m <= IN_SIGHT_M and camera is not None:
                    return True
    return False


def _was_inside(memory: Memory, scope: Scope) -> bool:
    """Whether a robot was in some places, unless all of its cameras were down then."""
    recall = memory.recall
    visits = recall.records(Visit, Imported, scope=scope, newest_first=True, limit=_VISITS_ASKED)
    episodes = (memory.newest(e.agent, Span(e.start_ns, e.start_ns + 1), Episode) for e in visits)
    is_seen = any(not isinstance(each, Episode) or not _is_blind(each) for each in episodes)
    return is_seen or bool(recall.rolled_up_only('visit', scope) and recall.runs('visit', scope))


def _is_blind(episode: Episode) -> bool:
    return not episode.coverage and bool(episode.down)
