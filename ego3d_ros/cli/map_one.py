"""`ego3d map` of one recording: in this process, with its maps as the result."""

import logging
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ego3d_ros.batch.archive import Archive
from ego3d_ros.batch.bag_mapping import BagMapping
from ego3d_ros.batch.task import BagTask, MappedBag, Recipe, agent_name
from ego3d_ros.cli.outputs import is_stdout, make_stdout_private, open_output
from ego3d_ros.cli.printing import say
from ego3d_ros.cli.progress import track
from ego3d_ros.cli.sources import check_source
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.map_json import map_to_line
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.text_map import text_map
from ego3d_ros.datasets.bag import storage_files
from ego3d_ros.datasets.bag_recording import BagRecording
from ego3d_ros.datasets.bag_search import FoundBag, find_bags, real_path
from ego3d_ros.datasets.nuscenes import version_folders
from ego3d_ros.datasets.recording import Recording
from ego3d_ros.memory.store.location import Location
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.memory import remembering
from ego3d_ros.pipeline.perceiver import build_perceiver, perceiver_factory
from ego3d_ros.pipeline.playback import play

_log = logging.getLogger(__name__)

_OnMap = Callable[[CognitiveMap], None]


def is_one_recording(source: Path, *, may_divide: bool) -> bool:
    """Whether a source is no folder of bags. Its own files are one, unless it `may_divide`."""
    path = real_path(source)
    if not path.is_dir() or version_folders(path):
        return True
    return bool(storage_files(path)) and not (may_divide and find_bags([path])[1:])


def map_one(
    source: Path,
    recipe: Recipe,
    agent: str | None,
    memory: Location | None,
    *,
    scene: str | None,
    jsonl: Path | None,
    as_json: bool,
) -> None:
    """Print a recording's last map, having written and remembered them all if that is asked."""
    latest: deque[CognitiveMap] = deque(maxlen=1)
    make_stdout_private()
    with ExitStack() as stack:
        lines = stack.enter_context(open_output(jsonl)) if jsonl else None

        def on_map(built: CognitiveMap) -> None:
            latest.append(built)
            if lines:
                lines.write(f'{map_to_line(built)}\n')
                lines.flush()

        path = real_path(source)
        recording, settings = check_source(source, recipe.values, scene, recipe.lidar)
        if memory and isinstance(recording, BagRecording):
            files = tuple(storage_files(path))
            found = (each for each in find_bags([path]) if each.files == files)
            task = BagTask.of(next(found, FoundBag(path, files)), agent, recipe.frames)
            _archive(task, recording, settings, recipe, memory, on_map)
        else:
            _play(agent_name(agent, path), recording, settings, recipe, memory, on_map)
    (last,) = latest
    for warning in last.warnings:
        say(f'warning: {warning.text}', stderr=True)
    if not (jsonl and is_stdout(jsonl)):
        say(map_to_line(last) if as_json else text_map(last))


def _archive(
    task: BagTask,
    recording: BagRecording,
    settings: PerceptionSettings,
    recipe: Recipe,
    memory: Location,
    on_map: _OnMap,
) -> None:
    new_perceiver = perceiver_factory(settings)
    with MemoryStore(memory) as store:
        archive = Archive(store, recipe)
        mapping = BagMapping(task, archive.recipe, recording)
        try:
            mapping.run(new_perceiver, track=track, on_map=on_map)
        except BaseException:
            # What came before the damage or Ctrl-C is kept, until a whole run takes its place.
            if mapping.frames and mapping.result.memory:
                _keep(archive, replace(task, frames=mapping.frames), mapping.result)
            raise
        _keep(archive, task, mapping.result)


def _keep(archive: Archive, task: BagTask, mapped: MappedBag) -> None:
    if archive.recognise(task):
        _log.info('The memory holds this bag already')
    else:
        for warning in archive.merge(task, mapped).warnings:
            say(f'warning: {task.bag.path}: {warning}', stderr=True)
    archive.settle()


def _play(
    agent: str,
    recording: Recording,
    settings: PerceptionSettings,
    recipe: Recipe,
    memory: Location | None,
    on_map: _OnMap,
) -> None:
    values, perceiver = recipe.values, build_perceiver(settings, agent=agent)
    with ExitStack() as stack:
        recorder = None
        if memory:
            kept = MemorySettings.pick(values)
            recorder = stack.enter_context(remembering(memory, kept, scene=perceiver))
        for _, built in play(
            recording, perceiver, values, frames=recipe.frames, every_s=recipe.every_s, track=track
        ):
            if recorder:
                recorder.add(built)
            on_map(built)
