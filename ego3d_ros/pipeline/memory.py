"""Recording maps into a memory, and copying memories into a fleet's, without ROS."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.scene import KeyframeSource
from ego3d_ros.core.settings.memory import MemorySettings, StoreSettings
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.memory.followed_places import FollowedPlaces
from ego3d_ros.memory.place_store import place_records
from ego3d_ros.memory.places import Places, load_places
from ego3d_ros.memory.recording.captions import Captioner
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.location import Location, locate
from ego3d_ros.memory.store.schema import require_file
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate
from ego3d_ros.memory.sync import replication
from ego3d_ros.memory.sync.wire import MAX_BATCH_BYTES

_log = logging.getLogger(__name__)


def memory_location(settings: StoreSettings, agent: str, *, sim_time: bool = False) -> Location:
    """Return where an agent's memory is."""
    if settings.memory_file:
        return locate(settings.memory_file)
    return default_file(agent, sim_time=sim_time)


def default_file(agent: str, *, sim_time: bool = False) -> Path:
    """Return an agent's file if none is named. Simulated time gets one apart from the real."""
    home = Path(os.environ.get('XDG_DATA_HOME') or Path.home() / '.local' / 'share') / 'ego3d'
    return (home / 'replays' if sim_time else home) / f'{agent.replace("/", ".")}.db'


def places_of(settings: MemorySettings) -> Places:
    """Return the places that the settings name, if any."""
    return (
        load_places(Path(settings.places_file).expanduser()) if settings.places_file else Places({})
    )


def shared(world: CognitiveMap, map_id: str) -> CognitiveMap:
    """Declare a map's own fixed frame to be the one that every agent on a site shares."""
    return replace(world, shared_frame=world.frame_id, map_id=map_id, shared_from_fixed=Pose())


class OfflineRecorder(Recorder):
    """With no clock and no name of its own, it keeps up with the places at each map."""

    def add(self, world: CognitiveMap) -> None:
        """Take the next map."""
        if isinstance(self._places, FollowedPlaces):
            self._places.follow(self._store, world.agent, world.stamp_ns, world.map_id)
        super().add(world)


@contextmanager
def remembering(
    path: Location,
    settings: MemorySettings | None = None,
    *,
    scene: KeyframeSource | None = None,
    vlm: Vlm | None = None,
    places: Places | None = None,
) -> Iterator[Recorder]:
    """Record into a memory. Leaving flushes it, waits for captions, and builds the summaries."""
    settings = settings or MemorySettings()
    places = FollowedPlaces(places or (places_of(settings) if settings.places_file else None))
    with MemoryStore(path) as store:
        captioner = Captioner(store, vlm) if vlm and settings.captions else None
        recorder = OfflineRecorder(store, settings, places, scene=scene, captioner=captioner)
        finished = False
        try:
            yield recorder
            finished = True
        finally:
            try:
                recorder.flush()
            finally:
                if captioner:
                    captioner.close(wait=finished)
            consolidate(store)
    if recorder.skipped:
        _log.info(
            '%d maps were of times that %s already holds or has forgotten', recorder.skipped, path
        )


def sync_fleet(fleet: Location, agents: Mapping[str, Path], *, vlm: Vlm | None = None) -> None:
    """Bring a fleet's memory up to date with its agents' files, as the fleet node would."""
    for path in agents.values():
        require_file(path)
    terms = replication.Terms(allow_forget=True)
    with ExitStack() as stack:
        base = stack.enter_context(MemoryStore(fleet))
        stores = {agent: stack.enter_context(MemoryStore(path)) for agent, path in agents.items()}
        ends_ns = [span[1] for store in stores.values() if (span := store.span())]
        ends_ns += [place.end_ns for store in stores.values() for place in place_records(store)]
        now_ns = max(ends_ns, default=0)
        # The second round fetches the summaries that forgetting made the agents rebuild, and
        # brings each the places of those that came after it.
        for agent, store in [*stores.items()] * 2:
            more = True
            while more:
                pull = replication.ask(base, agent, now_ns, MAX_BATCH_BYTES, terms)
                reply = replication.answer(store, pull.request, now_ns, terms)
                more = replication.receive(base, pull, reply, now_ns, terms)
            consolidate(store)
        consolidate(base, vlm)
