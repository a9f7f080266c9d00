"""The library: maps and answers in one process, with no ROS.

The names in `__all__` are public, and stay compatible.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ego3d_ros.core.answer import Answer, Evidence, Progress, Question
from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.cognitive_map import CognitiveMap, FreeSpace, MapCamera, MapObject, View
from ego3d_ros.core.errors import Ego3dError, InputError
from ego3d_ros.core.frames import CameraFrame, FrameSet, Intrinsics
from ego3d_ros.core.map_json import read_last_map
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose, StampedPose
from ego3d_ros.core.scene import Found, Scene
from ego3d_ros.core.settings.inputs import MAX_CAMERAS, InputSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.memory.site.catalogue import SiteCatalogue
from ego3d_ros.memory.site.entries import ChangeEntry, ObjectEntry
from ego3d_ros.memory.store.location import locate
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.pipeline.conversation import Conversation
from ego3d_ros.pipeline.parameters import checked_parameters, load_parameters
from ego3d_ros.pipeline.query_text import query_to_text
from ego3d_ros.pipeline.reasoner import MapScene, build_reasoner, local_vlm
from ego3d_ros.query.progress import reporting

if TYPE_CHECKING:
    from ego3d_ros.perception.perceiver import Perceiver

__all__ = [
    'BODY_FROM_OPTICAL',
    'Answer',
    'CameraImage',
    'ChangeEntry',
    'CognitiveMap',
    'Ego3d',
    'Ego3dError',
    'Evidence',
    'Found',
    'FreeSpace',
    'Intrinsics',
    'MapCamera',
    'MapObject',
    'Notice',
    'ObjectEntry',
    'Pose',
    'Progress',
    'StampedPose',
    'View',
]


@dataclass(frozen=True, eq=False)
class CameraImage:
    """One camera's picture.

    Attributes:
        rgb: Height x width x 3 bytes, of the size in `intrinsics`.
        base_from_camera: Where its optical frame (z forward, y down) is on the robot.
    """

    name: str
    rgb: Rgb
    intrinsics: Intrinsics
    base_from_camera: Pose


class Ego3d:
    """Questions are about the newest map, and the memory. A model is loaded when first needed.

    Anything that cannot be used raises an `Ego3dError`, except a question: its answer says so.

    Args:
        parameters: As the nodes take them, by name. They beat those in `params_file`.
        params_file: A ROS parameter file.
        memory: A robot's or a fleet's memory, which is only read: a file, or `postgresql://...`.
        agent: Who "I" is in the memory, and the name in the maps that are made.
        use_vlm: Whether a question may load the VLM.
    """

    def __init__(
        self,
        parameters: Mapping[str, object] | None = None,
        *,
        params_file: Path | str | None = None,
        memory: Path | str | None = None,
        agent: str = '',
        use_vlm: bool = True,
    ) -> None:
        from_file = load_parameters(Path(params_file).expanduser() if params_file else None)
        self._values = checked_parameters({**from_file, **(parameters or {})})
        self._agent = agent or 'ego'
        self._scene: Scene | None = None
        self._conversation = Conversation()
        self._memory = locate(memory) if memory else None
        self._reasoner = build_reasoner(
            self._values,
            scene=None,
            memory=self._memory,
            vlm=local_vlm(self._values) if use_vlm else None,
            agent=agent,
        )

    def play(
        self, source: Path | str, *, scene: str | None = None, frames: int | None = None
    ) -> Iterator[CognitiveMap]:
        """Map a rosbag2 or a nuScenes scene. Each frame set is perceived when its map is taken."""
        from ego3d_ros.datasets.source import open_recording
        from ego3d_ros.pipeline.playback import play

        if frames is not None and frames < 1:
            raise InputError(f'frames must be at least 1, not {frames}')
        recording = open_recording(source, scene=scene, settings=InputSettings.pick(self._values))
        self._perceiver.reset()
        self._scene, self._conversation = self._perceiver, Conversation()
        played = play(recording, self._perceiver, self._values, frames=frames, ahead=False)
        return (built for _, built in played)

    def observe(
        self, images: Sequence[CameraImage], stamp_ns: int, odom_from_base: Pose | None = None
    ) -> CognitiveMap:
        """Map the images of one moment. With no pose, objects are tracked in the base frame."""
        names = [image.name for image in images]
        if not 0 < len(set(names)) == len(names) <= MAX_CAMERAS:
            raise InputError(f'give 1 to {MAX_CAMERAS} images, each with its own name, not {names}')
        ego = odom_from_base or Pose()
        frame_set = FrameSet(
            stamp_ns=stamp_ns,
            frame_id='odom' if odom_from_base else 'base_link',
            base_frame='base_link',
            fixed_from_base=ego,
            frames=tuple(_frame(image, stamp_ns, ego) for image in images),
        )
        if self._scene is not self._perceiver:
            self._scene, self._conversation = self._perceiver, Conversation()
        return self._perceiver.process(frame_set)

    def load_map(self, file: Path | str) -> CognitiveMap:
        """Take the last map of a JSONL file. It has no images to search or to show the VLM."""
        world = read_last_map(Path(file).expanduser())
        self._scene, self._conversation = MapScene(world), Conversation()
        return world

    def ask(
        self,
        question: str,
        *,
        options: Sequence[str] = (),
        agents: Sequence[str] = (),
        start_ns: int | None = None,
        end_ns: int | None = None,
        reference_frame: str = '',
        mode: str = 'auto',
        timeout_s: float | None = None,
        now_ns: int | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Answer:
        """Answer as `ego3d/ask` does. Without `now_ns`, now is the data's last stamp.

        A follow-up, such as "how far is it?", goes on from this object's last answer.
        """
        asked = Question(
            text=question,
            options=options,
            agents=agents,
            start_ns=start_ns,
            end_ns=end_ns,
            reference_frame=reference_frame,
            mode=mode,
            timeout_s=timeout_s,
            now_ns=now_ns,
        )
        return self._answer(asked, on_progress)

    def run(
        self,
        query: Mapping[str, object] | str,
        *,
        timeout_s: float | None = None,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> Answer:
        """Answer a query, as a dict or as JSON. `ego3d schema` prints what it may be."""
        try:
            asked = Question(query=query_to_text(query), timeout_s=timeout_s)
        except InputError as error:
            return Answer(status=error.status, text=error.sentence)
        return self._answer(asked, on_progress)

    def locate(self, phrase: str) -> Found:
        """Return the objects that fit a phrase."""
        return self._reasoner.about(self._scene).locate(phrase)

    def site_objects(self, at_ns: int | None = None) -> list[ObjectEntry]:
        """Return each thing of the memory's site map once, as it stands now or stood at a time."""
        with self._open_memory() as reader:
            return SiteCatalogue(reader).objects(at_ns)

    def site_changes(self, since_ns: int | None = None) -> list[ChangeEntry]:
        """Return what was found to have appeared, gone or moved after a time, in that order."""
        with self._open_memory() as reader:
            return [entry for entry, _ in SiteCatalogue(reader).changes(since_ns)]

    def close(self) -> None:
        """Release the memory."""
        self._reasoner.close()

    def __enter__(self) -> 'Ego3d':
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open_memory(self) -> MemoryReader:
        if self._memory is None:
            raise InputError('the site map is part of a memory; give one as `memory`')
        return MemoryReader(self._memory)

    def _answer(self, asked: Question, on_progress: Callable[[Progress], None] | None) -> Answer:
        reasoner, conversation = self._reasoner.about(self._scene), self._conversation
        with reporting(on_progress):
            return conversation.note(reasoner.ask(conversation.in_context(asked)))

    @cached_property
    def _perceiver(self) -> 'Perceiver':
        from ego3d_ros.pipeline.perceiver import build_perceiver

        return build_perceiver(PerceptionSettings.pick(self._values), agent=self._agent)


def _frame(image: CameraImage, stamp_ns: int, fixed_from_base: Pose) -> CameraFrame:
    lens, rgb = image.intrinsics, np.array(image.rgb)  # A copy, since the last few are kept.
    if rgb.shape != (lens.height, lens.width, 3) or rgb.dtype != np.uint8:
        raise InputError(
            f"the image of '{image.name}' is {rgb.shape} {rgb.dtype}, and its intrinsics call "
            f'for ({lens.height}, {lens.width}, 3) uint8'
        )
    if not (np.isfinite([lens.fx, lens.fy, lens.cx, lens.cy]).all() and min(lens.fx, lens.fy) > 0):
        raise InputError(f"the intrinsics of '{image.name}' need finite, positive focal lengths")
    return CameraFrame(
        camera=image.name,
        frame_id=image.name,
        stamp_ns=stamp_ns,
        intrinsics=lens,
        fixed_from_camera=fixed_from_base @ image.base_from_camera,
        decode=lambda: rgb,
    )
