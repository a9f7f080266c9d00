"""Everything that a person or an agent may see and do. Nothing here erases or drives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ego3d_ros.backend.health import RobotHealth
from ego3d_ros.backend.memory_browser import MemoryBrowser
from ego3d_ros.backend.player import Player
from ego3d_ros.core.alert import Alert
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.health import Level
from ego3d_ros.core.scene import Found
from ego3d_ros.memory.boundary import Corners
from ego3d_ros.memory.site.entries import SiteKey
from ego3d_ros.query.progress import OnProgress
from ego3d_ros.viz.moment import Moment


@dataclass(frozen=True)
class Connection:
    """Whether the data can be had, in a few words, and what to do if not."""

    level: Level
    text: str
    advice: str = ''


class Backend(Protocol):
    """Each call blocks, is safe from any thread, and raises an `Ego3dError` if it is refused.

    An edit returns a sentence for a person. A `robot` is one of `robots` that is not the base.
    """

    @property
    def title(self) -> str:
        """What it is of: a namespace, a recording or a file."""

    @property
    def memory(self) -> MemoryBrowser:
        """The site map, and the rest of the past."""

    @property
    def player(self) -> Player | None:
        """What plays the recording, if it is of one."""

    @property
    def is_recorded(self) -> bool:
        """Whether it is of files."""

    def connection(self) -> Connection:
        """Say how things stand."""

    def own_robot(self) -> str:
        """Return the robot whose maps it has itself; empty at the base, or with a memory alone."""

    def robots(self) -> Sequence[RobotHealth]:
        """Return each robot by name, after the base if there is one."""

    def ask(self, question: Question, on_progress: OnProgress | None = None) -> Answer:
        """Answer a question or a query. Whoever asks keeps their own `Conversation`."""

    def locate(self, phrase: str, robot: str) -> Found:
        """Return the objects around a robot that fit a phrase."""

    def next_map(
        self, robot: str, shown: CognitiveMap | None, wait_s: float
    ) -> CognitiveMap | None:
        """Return a robot's newest map, if it has one. While that is `shown`, wait for another."""

    def cameras(self, robot: str) -> Moment:
        """Draw a robot's newest frame set."""

    def note(self, text: str, robot: str) -> str:
        """Add to a robot's memory. Go through `edits.add_note`."""

    def name_place(self, name: str, outline: Corners, site: SiteKey) -> str:
        """Give a free name to an outline, or the robot's spot. Go through `edits.add_place`."""

    def rename_place(self, name: str, new_name: str, map_id: str = '') -> str:
        """Give a place another name."""

    def remove_place(self, name: str, map_id: str = '') -> str:
        """Take a place's name away."""

    def watch(self, question: str) -> Alert:
        """Add a standing question, and return its state."""

    def unwatch(self, watch_id: str) -> None:
        """Remove a standing question."""

    def watches(self) -> Sequence[Alert]:
        """Return the state of each standing question."""

    def alerts(self) -> Sequence[Alert]:
        """Return the last hundred alerts, oldest first."""

    def close(self) -> None:
        """Release everything."""
