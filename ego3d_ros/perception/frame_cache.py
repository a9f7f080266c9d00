"""The last few maps with their images, so that a question can look again at the same moment."""

import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ego3d_ros.core.arrays import Box
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.perception.ranging.ranger import Ranger

_RECENT = 4
_IN_USE = 8
_PREDICTIONS = 32


@dataclass(frozen=True, eq=False)
class Still:
    """A camera's latest detected image, and the box in it of each object, by id.

    Attributes:
        map: The one that it went into.
    """

    ranger: Ranger
    map: CognitiveMap
    boxes: Mapping[str, Box]


@dataclass(frozen=True, eq=False)
class Entry:
    """One frame set's map, its stills by camera, and the latest maps predicted from it.

    Attributes:
        earlier: For each camera whose still has yet to be searched, its latest that was.
    """

    map: CognitiveMap
    stills: Mapping[str, Still]
    earlier: Mapping[str, Still]
    predictions: deque[CognitiveMap] = field(default_factory=lambda: deque(maxlen=_PREDICTIONS))

    @property
    def searchable(self) -> dict[str, Still]:
        """Each camera's latest still that can be asked about a phrase at once, if it has one."""
        return {
            name: still if still.ranger.shot.looks.ready else self.earlier.get(name, still)
            for name, still in self.stills.items()
        }


class FrameCache:
    """Thread-safe. An entry that a question has used outlives the rest, since a VLM is slow."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: deque[Entry] = deque(maxlen=_RECENT)
        self._in_use: deque[tuple[CognitiveMap, Entry]] = deque(maxlen=_IN_USE)

    @property
    def latest(self) -> Entry | None:
        """The newest entry."""
        with self._lock:
            return self._recent[-1] if self._recent else None

    def add(self, built: CognitiveMap, rangers: Mapping[str, Ranger]) -> None:
        """Keep a map. A camera that was skipped keeps its still from the map before."""
        before = self.latest
        before = before if before and before.map.epoch == built.epoch else Entry(built, {}, {})
        skipped = {camera.name for camera in built.cameras if camera.state == 'skipped'}
        stills = {name: still for name, still in before.stills.items() if name in skipped}
        for name, ranger in rangers.items():
            views = ((item.id, view) for item in built.objects for view in item.views)
            boxes = {key: view.box for key, view in views if view.camera == name}
            stills[name] = Still(ranger, built, boxes)
        earlier = {
            name: still
            for name, still in before.searchable.items()
            if still.ranger.shot.looks.ready
            and name in stills
            and not stills[name].ranger.shot.looks.ready
        }
        if rangers:  # A search asks every camera about one vocabulary, which may have changed.
            priors = next(iter(rangers.values())).priors
            for kept in (stills, earlier):
                for name, still in kept.items():
                    if still.ranger.priors is not priors:
                        kept[name] = replace(still, ranger=replace(still.ranger, priors=priors))
        with self._lock:
            self._recent.append(Entry(built, stills, earlier))

    def add_prediction(self, observed: CognitiveMap, predicted: CognitiveMap) -> None:
        """Keep a map that was predicted from an entry's."""
        with self._lock:
            for entry in self._recent:
                if entry.map is observed:
                    entry.predictions.append(predicted)

    def find(self, epoch: str, stamp_ns: int, *, pin: bool = True) -> tuple[CognitiveMap, Entry]:
        """Return a map and its entry, or raise `UnavailableError`. `pin` counts it as in use."""
        with self._lock:
            recent = [(each, e) for e in reversed(self._recent) for each in (e.map, *e.predictions)]
            for kept, entry in (*recent, *self._in_use):
                if (kept.epoch, kept.stamp_ns) == (epoch, stamp_ns):
                    if pin:
                        others = [each for each in self._in_use if each[0] is not kept]
                        self._in_use = deque([*others, (kept, entry)], maxlen=_IN_USE)
                    return kept, entry
        raise UnavailableError('the images of that map are no longer kept')
