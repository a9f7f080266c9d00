"""Builds the reasoner, the same way for the command line, the library and the nodes."""

from collections.abc import Mapping, Sequence

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.scene import Located, Mentions, Scene, ViewRequest
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.nodes import VlmClientSettings
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Picture, Vlm
from ego3d_ros.memory.store.location import Location
from ego3d_ros.models.vlm.loader import LazyVlm
from ego3d_ros.pipeline.history import open_history
from ego3d_ros.query.progress import ReportingVlm
from ego3d_ros.query.reasoner import Reasoner

_NO_IMAGES = 'this map comes without its images'


class MapScene:
    """The `Scene` of a map alone, such as one read from a file."""

    def __init__(self, world: CognitiveMap) -> None:
        self._world = world

    def latest_map(self) -> CognitiveMap:
        """See `Scene`."""
        return self._world

    def locate(self, pinned: CognitiveMap, phrase: str, deadline: Deadline) -> Located:
        """See `Scene`."""
        raise UnavailableError(_NO_IMAGES)

    def locate_as_published(
        self, pinned: CognitiveMap, mentions: Mentions, deadline: Deadline
    ) -> Located:
        """See `Scene`."""
        raise UnavailableError(_NO_IMAGES)

    def views(
        self, pinned: CognitiveMap, requests: Sequence[ViewRequest], deadline: Deadline
    ) -> tuple[Picture, ...]:
        """See `Scene`."""
        raise UnavailableError(_NO_IMAGES)

    def frame_pose(self, pinned: CognitiveMap, frame: str) -> Pose | None:
        """See `Scene`."""
        return None


def local_vlm(values: Mapping[str, object]) -> Vlm | None:
    """Return a VLM in this process, loaded when a question first needs it, unless `vlm` is none."""
    if VlmClientSettings.pick(values).vlm == 'none':
        return None
    return LazyVlm(VlmSettings.pick(values))


def build_reasoner(
    values: Mapping[str, object],
    *,
    scene: Scene | None,
    memory: Location | None = None,
    vlm: Vlm | None = None,
    agent: str = '',
) -> Reasoner:
    """Return a reasoner.

    Args:
        values: Parameters, of which it takes its own and the memory's.
        scene: Where maps come from.
        memory: A memory, which is opened read-only.
        vlm: For open questions.
        agent: Whom "I" means in the memory; empty at the base and offline.
    """
    settings = HistorySettings.pick(values)
    return Reasoner(
        ReasonerSettings.pick(values),
        scene=scene,
        history=open_history(memory, settings, agent=agent) if memory else None,
        vlm=ReportingVlm(vlm) if vlm else None,
        zone=settings.zone,
    )
