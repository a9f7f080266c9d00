"""Turns runs of maps into the site map that a base would have."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.site import SiteChange, SiteObject
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.pipeline.memory import remembering, sync_fleet


class SiteContents(NamedTuple):
    """A site map's objects, present or gone, and its changes."""

    objects: list[SiteObject]
    changes: list[SiteChange]


def record_runs(
    runs: Iterable[Iterable[CognitiveMap]], folder: Path, values: Mapping[str, object]
) -> SiteContents:
    """Record each run in its robot's file, and after each copy that file to `base.db`."""
    settings, base = MemorySettings.pick(values), folder / 'base.db'
    for run in map(iter, runs):
        first = next(run)
        file = folder / f'{first.agent}.db'
        with remembering(file, settings) as recorder:
            for world in chain([first], run):
                recorder.add(world)
        sync_fleet(base, {first.agent: file})
    with MemoryReader(base) as reader:
        site = SiteReader(reader, is_patient=True).latest()
        return SiteContents(site.objects(), site.changes())
