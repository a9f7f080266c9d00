"""Carries out a person's requests to name, rename, list and remove places."""

import math
import secrets
from dataclasses import dataclass, replace

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError, NotFoundError, UnavailableError
from ego3d_ros.core.place_names import name_key, plain_name
from ego3d_ros.core.records import MAX_NAME_CHARS, Place, Space, record_id
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.boundary import Boundary, Corners
from ego3d_ros.memory.place_store import (
    last_by_slot,
    lasting,
    place_records,
    ranked_after,
    revision_at,
    site_of,
    slot_of,
    stored_places,
)
from ego3d_ros.memory.places import holds_in
from ego3d_ros.memory.sentences import listed
from ego3d_ros.memory.store.writer import MemoryStore

MAX_NAMED = 1000
MAX_CORNERS = 256
RADIUS_M = 3.0
_LEAST_RADIUS_M, _MOST_RADIUS_M = 0.1, 1000.0
_FARTHEST_M = 1e8
_LEAST_AREA_M2 = 0.01
_OLDEST_MAP_S = 10.0
_CORNERS_OF_A_SPOT = 16
_NAMES_LISTED = 20
_BASE = 'base-station'
"""What the base's own records are filed under. No ROS name has a hyphen."""


@dataclass(frozen=True)
class PlaceReport:
    """A sentence for a person, and the places that it is about."""

    text: str
    places: tuple[Place, ...]


@dataclass(frozen=True)
class PlaceEditor:
    """A store's places, at one moment. What is refused raises an `Ego3dError`.

    Attributes:
        robot: Whose store it is; empty for the base.
        world: That robot's newest map, if it has had one.
    """

    store: MemoryStore
    now_ns: int
    robot: str = ''
    world: CognitiveMap | None = None

    def name_spot(self, name: str, radius_m: float = 0.0, *, only_new: bool = False) -> PlaceReport:
        """Name the ground around the robot. It replaces a place of that name, unless `only_new`."""
        name, radius_m = _checked_name(name), radius_m or RADIUS_M
        if not _LEAST_RADIUS_M <= radius_m <= _MOST_RADIUS_M:
            raise InputError(f'radius_m must be from {_LEAST_RADIUS_M:g} to {_MOST_RADIUS_M:g}')
        if not self.robot:
            raise InputError('the base stands nowhere: give an outline, or ask a robot to name it')
        world = self._present()
        space, space_from_fixed = Space.of(world)
        ego = space_from_fixed @ world.ego
        x, y, _ = ego.position
        turns = (math.tau * i / _CORNERS_OF_A_SPOT for i in range(_CORNERS_OF_A_SPOT))
        outline = tuple(
            (round(x + radius_m * math.cos(turn), 3), round(y + radius_m * math.sin(turn), 3))
            for turn in turns
        )
        place = replace(
            self._record(name, space), outline=outline, position=ego.position, yaw_rad=ego.yaw_rad
        )
        text = f"Named this place '{name}', out to {radius_m:g} m from here."
        return self._add(place, text, only_new)

    def name_outline(
        self,
        name: str,
        corners: Corners,
        frame_id: str = '',
        map_id: str = '',
        *,
        only_new: bool = False,
    ) -> PlaceReport:
        """Likewise a polygon, by default on the robot's site or the only one the base knows."""
        name, outline = _checked_name(name), _checked_outline(corners)
        space = self._space_of_outline(frame_id.strip().lstrip('/'), map_id.strip())
        text = (
            f"Named '{name}': {Boundary(outline).area_m2:.4g} square metres in '{space.frame_id}'"
        )
        text += f" of site '{space.map_id}'." if space.map_id else '.'
        return self._add(replace(self._record(name, space), outline=outline), text, only_new)

    def remove(self, name: str, map_id: str = '') -> PlaceReport:
        """Take a name away, here and from the fleet."""
        name = _checked_name(name)
        with self.store.transaction():
            named = self._editable(name, map_id)
            for place in named:
                self._write(replace(self._record(place.place, place.space), removed=True))
            text = f"Removed '{named[0].place}'."
            if any(name_key(place.place) == name_key(name) for place in self._places(map_id)):
                text += ' The one in a places_file holds again.'
        return PlaceReport(text, tuple(named))

    def rename(self, name: str, new_name: str, map_id: str = '') -> PlaceReport:
        """Give a place another name, which no other has. It keeps its outline and its goal."""
        name, new_name = _checked_name(name), _checked_name(new_name)
        with self.store.transaction():
            held, renamed = stored_places(self.store), []
            for place in self._editable(name, map_id):
                if name_key(name) != name_key(new_name):
                    if held.called(new_name, place.space):
                        raise InputError(f"another place is called '{new_name}'")
                    self._write(replace(self._record(place.place, place.space), removed=True))
                shape = replace(self._record(new_name, place.space), outline=place.outline)
                shape = replace(shape, position=place.position, yaw_rad=place.yaw_rad)
                renamed.append(self._write(shape))
        return PlaceReport(f"Renamed '{name}' to '{new_name}'.", tuple(renamed))

    def list_places(self, map_id: str = '') -> PlaceReport:
        """List those of a site; by default of the robot's, or at the base of all."""
        places = self._places(map_id)
        return PlaceReport(_inventory(places), places)

    def _editable(self, name: str, map_id: str) -> list[Place]:
        known = self._places(map_id)
        found = [place for place in known if name_key(place.place) == name_key(name)]
        if not found:
            raise NotFoundError(f"no place is called '{name}'. {_inventory(known)}")
        if not (named := [place for place in found if not place.from_file]):
            raise InputError(
                f"'{found[0].place}' is drawn in the places_file of {found[0].agent}; "
                'take it out of that file, and restart the robot'
            )
        if len(sites := sorted({place.space.map_id for place in named} - {''})) > 1:
            raise InputError(f"there is a '{name}' on {listed(sites)}; give map_id")
        return named

    def _places(self, map_id: str) -> tuple[Place, ...]:
        places = sorted(stored_places(self.store).records, key=lambda p: name_key(p.place))
        if map_id := map_id.strip():
            return tuple(place for place in places if place.space.map_id == map_id)
        if self.world is None:
            return tuple(places)
        here = self._shared_space() or Space.of(self.world)[0]
        return tuple(place for place in places if place.from_file or holds_in(place, here))

    def _shared_space(self) -> Space | None:
        world = self.world
        has_one = world and world.shared_frame and world.map_id
        return Space(world.shared_frame, '', world.map_id) if world and has_one else None

    def _present(self) -> CognitiveMap:
        """Return the newest map, if it says where the robot is now."""
        if (world := self.world) is None:
            raise UnavailableError('no map has come yet, so the robot does not know where it is')
        if (age_s := abs(to_seconds(self.now_ns - world.stamp_ns))) > _OLDEST_MAP_S:
            raise UnavailableError(
                f'the last map is {age_s:.0f} s old, so the robot does not know where it is now'
            )
        space, _ = Space.of(world)
        if self._shared_space() and not space.map_id:
            raise UnavailableError(f"the robot is not localised in '{world.shared_frame}'")
        if not (space.map_id or space.epoch):
            raise UnavailableError(
                f"there is no odometry above '{world.base_frame}', so a place would move with "
                'the robot; publish it, or set fixed_frame'
            )
        return world

    def _space_of_outline(self, frame_id: str, map_id: str) -> Space:
        if max(len(frame_id), len(map_id)) > MAX_NAME_CHARS:
            raise InputError(f'frame_id and map_id have at most {MAX_NAME_CHARS} characters')
        if self.robot and not map_id:
            spaces = {self._shared_space() or Space.of(self._present())[0]}
        else:
            known = self._known_sites()
            spaces = {each for each in known if map_id in ('', each.map_id)}
            if not (spaces or map_id):
                raise InputError("no robot has reported a site yet; give the site's map_id")
            if not spaces and known and not frame_id:
                names = listed(sorted({f"'{each.map_id}'" for each in known}))
                raise InputError(f"no robot has reported the site '{map_id}', only {names}")
            spaces = spaces or {Space(frame_id or 'map', '', map_id)}
        if len(sites := sorted({space.map_id for space in spaces})) > 1:
            raise InputError(f'the fleet is on several sites; give map_id: {listed(sites)}')
        fitting = [space for space in spaces if frame_id in ('', space.frame_id)]
        if len(fitting) != 1:
            frames = ' or '.join(sorted(f"'{space.frame_id}'" for space in spaces))
            raise InputError(f'give the corners, and frame_id, in {frames}')
        return fitting[0]

    def _known_sites(self) -> set[Space]:
        known = {self._shared_space(), *(site_of(self.store, a) for a in self.store.agents())}
        known |= {lasting(place.space) for place in stored_places(self.store).records}
        return {each for each in known if each and each.map_id}

    def _record(self, name: str, space: Space) -> Place:
        return Place(
            id=record_id('place', secrets.token_hex()),
            agent=self.robot or _BASE,
            start_ns=self.now_ns,
            end_ns=self.now_ns,
            text=name,
            place=name,
            space=lasting(space),
            named_by=self.robot,
            revision=0 if self.robot else revision_at(self.now_ns),
        )

    def _add(self, place: Place, text: str, only_new: bool) -> PlaceReport:
        with self.store.transaction():
            held = stored_places(self.store)
            if earlier := held.called(place.place, place.space):
                if only_new:
                    raise InputError(
                        f"a place is already called '{earlier[0].place}': give another name"
                    )
                is_drawn = earlier[0].from_file
                text += f' It replaces the {"one in places_file" if is_drawn else "earlier one"}.'
            elif sum(not each.from_file for each in held.records) >= MAX_NAMED:
                raise InputError(f'there are {MAX_NAMED} named places, the limit; remove some')
            place = self._write(place)
        if not place.space.map_id:
            text += (
                ' It lasts only until the robot restarts, and other robots will not know it, '
                'because shared_frame is not set.'
            )
        return PlaceReport(text, (place,))

    def _write(self, place: Place) -> Place:
        place = ranked_after(place, last_by_slot(place_records(self.store)).get(slot_of(place)))
        self.store.add([place], keep_out=())
        return place


def _checked_name(name: str) -> str:
    name = plain_name(name[: 4 * MAX_NAME_CHARS])
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise InputError(f"a place's name must have 1 to {MAX_NAME_CHARS} characters")
    if not name.isprintable() or not any(map(str.isalnum, name)) or name_key(name) == 'the':
        raise InputError("a place's name needs a word or a number, and no control characters")
    return name


def _checked_outline(corners: Corners) -> tuple[tuple[float, float], ...]:
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise InputError(f'an outline needs 3 to {MAX_CORNERS} corners, not {len(corners)}')
    if not all(abs(value) < _FARTHEST_M for corner in corners for value in corner):
        raise InputError(f'corners must be numbers, within {_FARTHEST_M:g} m of the origin')
    outline = Boundary(corners)
    if outline.crosses_itself():
        raise InputError("the outline's edges cross; list its corners in order around it")
    if outline.area_m2 < _LEAST_AREA_M2:
        raise InputError('the outline has no area; list its corners in order around it')
    return tuple((float(x), float(y)) for x, y in corners)


def _inventory(places: tuple[Place, ...]) -> str:
    names = [f"'{place.place}'" for place in places[:_NAMES_LISTED]]
    if len(places) > _NAMES_LISTED:
        names.append(f'{len(places) - _NAMES_LISTED} more')
    return f'The places are {listed(names)}.' if names else 'No place has been named.'
