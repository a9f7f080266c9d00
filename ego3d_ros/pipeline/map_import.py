"""Records a file of maps into a memory."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.map_json import read_maps
from ego3d_ros.core.records import MAX_NAME_CHARS, Space
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.settings.nodes import PerceptionNodeSettings
from ego3d_ros.core.site import site_of
from ego3d_ros.core.text_file import LineError, reading
from ego3d_ros.memory.followed_places import FollowedPlaces
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.pipeline.memory import OfflineRecorder, places_of, shared

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class RecordedMaps:
    """How many maps were read, how many of them were of known times, and what was stored."""

    agents: tuple[str, ...]
    maps: int
    skipped: int
    episodes: int
    sightings: int


class MapImporter:
    """Gives maps to a recorder, under the name and in the frame that the user has asked for."""

    def __init__(self, values: Mapping[str, object], agent: str | None = None) -> None:
        """Refuse wrong parameters, before any memory is opened."""
        self._settings = MemorySettings.pick(values)
        self._site = PerceptionNodeSettings.pick(values)
        self._places = places_of(self._settings) if self._settings.places_file else None
        self._agent = agent and agent.strip()
        if self._agent is not None and not 0 < len(self._agent) <= MAX_NAME_CHARS:
            raise InputError(f'--agent must have from 1 to {MAX_NAME_CHARS} characters')

    def record(self, store: MemoryStore, path: Path, name: str) -> RecordedMaps:
        """Store a file's maps, all or none, then bring the site map and summaries up to date.

        Raises:
            InputError: With `name` and the first line that is wrong.
        """
        with store.transaction(), reading(path) as chunks:
            before = store.head
            recorder = OfflineRecorder(store, self._settings, FollowedPlaces(self._places))
            try:
                maps = self._add_all(read_maps(chunks), recorder)
            except LineError as error:
                raise InputError(f'{name}, {error}') from None
            if not maps:
                raise InputError(f'{name}: it holds no map')
            recorder.flush()
            added = dict(
                store.query('SELECT kind, count(*) FROM records WHERE seq > ? GROUP BY 1', [before])
            )
        consolidate(store)
        return RecordedMaps(
            agents=(self._agent,) if self._agent else tuple(maps),
            maps=maps.total(),
            skipped=recorder.skipped,
            episodes=added.get('episode', 0),
            sightings=added.get('sighting', 0),
        )

    def _add_all(
        self, lines: Iterable[tuple[int, CognitiveMap]], recorder: Recorder
    ) -> Counter[str]:
        maps: Counter[str] = Counter()
        unplaced = 0
        for number, given in lines:
            maps[given.agent] += 1
            try:
                if self._agent and len(maps) > 1:
                    raise InputError(f'--agent would make one robot of {" and ".join(maps)}')
                world = self._in_shared_frame(_with_sighting_times(given))
                recorder.add(replace(world, agent=self._agent or world.agent))
            except InputError as error:
                raise LineError(number, error) from None
            unplaced += not site_of(Space.of(world)[0], world.agent)
        if unplaced:
            _log.warning(
                '%d maps add nothing to the site map: it needs a shared frame '
                '(-p shared_frame:=... -p map_id:=...), or odometry and an epoch',
                unplaced,
            )
        return maps

    def _in_shared_frame(self, world: CognitiveMap) -> CognitiveMap:
        frame, map_id = world.shared_frame, world.map_id
        if frame and map_id:
            is_implied = frame == world.frame_id and world.shared_from_fixed is None
            return shared(world, map_id) if is_implied else world
        if not self._site.shared_frame:
            return world
        if world.frame_id == world.base_frame:
            raise InputError(f"'{world.frame_id}' moves with the robot, so it cannot be shared")
        if world.frame_id != self._site.shared_frame:
            raise InputError(
                f"this map is in '{world.frame_id}', not '{self._site.shared_frame}'; if that is "
                f'the same frame in every run, pass -p shared_frame:={world.frame_id}'
            )
        return shared(world, self._site.map_id)


def _with_sighting_times(world: CognitiveMap) -> CognitiveMap:
    """Another program's map may only list its objects. The recorder would take none as seen."""
    objects = tuple(
        replace(each, last_seen_ns=world.observed_at_ns)
        if each.last_seen_ns is None and not each.views
        else each
        for each in world.objects
    )
    return replace(world, objects=objects)
