"""Maps one bag after another, wherever it runs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ego3d_ros.batch.bag_mapping import BagMapping
from ego3d_ros.batch.task import BagTask, Failure, Outcome, Recipe
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.perceiver import perceiver_factory


class BagWorker:
    """Loads the models for its first sound bag, and keeps them. Nothing else outlasts a bag."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._new_perceiver: Callable[..., Perceiver] | None = None

    def map(self, task: BagTask) -> Outcome:
        """Return a bag's memory with what was logged meanwhile, or why there is none."""
        recipe = self._recipe
        try:
            with _collected_warnings() as warnings:
                recording = open_recording(
                    task.bag.path,
                    lidar=recipe.lidar,
                    settings=InputSettings.pick(recipe.values),
                    files=task.bag.files,
                )
                assert isinstance(recording, BagRecording)
                if self._new_perceiver is None:
                    try:
                        settings = PerceptionSettings.pick(recipe.values)
                        self._new_perceiver = perceiver_factory(settings)
                    except Ego3dError as error:
                        return Failure(str(error), is_general=True)
                mapping = BagMapping(task, recipe, recording)
                mapping.run(self._new_perceiver)
            return replace(mapping.result, warnings=tuple(dict.fromkeys(warnings)))
        except (Ego3dError, OSError) as error:
            return Failure(str(error))
        except Exception as error:  # Whatever one bag brings out, the others are still mapped.
            return Failure(f'{type(error).__name__}: {error}')


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.texts.append(record.getMessage())


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    collector, logger = _Collector(), logging.getLogger('ego3d_ros')
    logger.addHandler(collector)
    try:
        yield collector.texts
    finally:
        logger.removeHandler(collector)
