"""Maps one bag into a memory file of its own."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ego3d_ros.batch.cue_sheet import CueSheet
from ego3d_ros.batch.task import BagTask, MappedBag, Recipe
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.memory.followed_places import FollowedPlaces
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.memory import OfflineRecorder
from ego3d_ros.pipeline.playback import Tracker, play


class BagMapping:
    """One bag on its way into a file of its own.

    Attributes:
        frames: How many frame sets have been recorded.
    """

    def __init__(self, task: BagTask, recipe: Recipe, recording: BagRecording) -> None:
        self.frames = 0
        self._task, self._recipe, self._recording = task, recipe, recording
        self._sheet = CueSheet(task, recording)
        self._memory = b''

    @property
    def result(self) -> MappedBag:
        """What has been recorded, once `run` has ended, even if it raised."""
        return MappedBag(memory=self._memory, cues=self._sheet.cues)

    def run(
        self,
        new_perceiver: Callable[..., Perceiver],
        *,
        track: Tracker | None = None,
        on_map: Callable[[CognitiveMap], object] | None = None,
    ) -> None:
        """Map the bag with a perceiver of its own."""

        def follow(sets: Iterable[FrameSet], name: str, count: int | None) -> Iterable[FrameSet]:
            noted = self._sheet.follow(sets)
            return track(noted, name, count) if track else noted

        recipe = self._recipe
        perceiver = new_perceiver(agent=self._task.agent, seed=self._task.seed)
        with self._recorder(perceiver) as recorder:
            for _, built in play(
                self._recording,
                perceiver,
                recipe.values,
                frames=recipe.frames,
                every_s=recipe.every_s,
                track=follow,
            ):
                recorder.add(built)
                self.frames += 1
                if on_map:
                    on_map(built)

    @contextmanager
    def _recorder(self, scene: Perceiver) -> Iterator[OfflineRecorder]:
        recipe = self._recipe
        settings, places = MemorySettings.pick(recipe.values), FollowedPlaces(recipe.drawn)
        with tempfile.TemporaryDirectory(prefix='ego3d-map-') as folder:
            file = Path(folder, 'bag.db')
            store = MemoryStore(file)
            recorder = OfflineRecorder(store, settings, places, scene=scene, seed=self._task.seed)
            try:
                store.add(recipe.named)
                yield recorder
            finally:
                with store:
                    recorder.flush()
                self._memory = file.read_bytes()
