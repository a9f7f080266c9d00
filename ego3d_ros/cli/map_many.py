"""`ego3d map` of many bags: on workers, with a memory and a report as the result."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import typer

from ego3d_ros.batch.archive import Archive
from ego3d_ros.batch.driver import BatchReport, Workers, map_bags
from ego3d_ros.batch.processes import map_in_processes
from ego3d_ros.batch.ray_actors import map_on_ray
from ego3d_ros.batch.ray_connection import connected
from ego3d_ros.batch.task import Recipe, agent_name
from ego3d_ros.cli.printing import say
from ego3d_ros.cli.progress import track
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.datasets.bag_search import find_bags
from ego3d_ros.memory.store.location import Location
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.pipeline.perceiver import require_a_detector

_SOME_FAILED, _INTERRUPTED = 1, 130


def map_many(
    sources: Sequence[Path],
    recipe: Recipe,
    agent: str | None,
    memory: Location | None,
    *,
    jobs: int,
    ray: str | None,
    as_json: bool,
) -> None:
    """Remember the bags at and under some paths, and say what became of them."""
    bags = find_bags(sources)
    if memory is None:
        raise InputError('several bags, a folder of them, --jobs and --ray need --memory')
    agent_name(agent, Path('folder', 'bag'))
    require_a_detector(PerceptionSettings.pick(recipe.values), InputSettings.pick(recipe.values))
    with ExitStack() as stack:
        workers: Workers = partial(map_in_processes, jobs)
        if ray is not None:
            stack.enter_context(connected(ray))
            workers = map_on_ray
        archive = Archive(stack.enter_context(MemoryStore(memory)), recipe)
        try:
            report = map_bags(archive, bags, agent, workers, track)
        except KeyboardInterrupt:
            say('Stopped. The finished bags are kept, and the same command goes on.', stderr=True)
            raise typer.Exit(_INTERRUPTED) from None
    _print(report, as_json=as_json)
    if report.failed:
        raise typer.Exit(_SOME_FAILED)


def _print(report: BatchReport, *, as_json: bool) -> None:
    warnings = [(path, text) for path, texts in sorted(report.warnings.items()) for text in texts]
    failed, records = sorted(report.failed.items()), sum(report.mapped.values())
    if as_json:
        document = {
            'mapped': sorted(map(str, report.mapped)),
            'skipped': sorted(map(str, report.skipped)),
            'failed': [{'bag': str(path), 'reason': reason} for path, reason in failed],
            'warnings': [{'bag': str(path), 'text': text} for path, text in warnings],
            'records': records,
        }
        say(json.dumps(document, indent=2), flush=True)
    else:
        say(
            f'Bags: {len(report.mapped)} mapped, {len(report.skipped)} held already or copies, '
            f'{len(failed)} failed. Records added: {records}.',
            flush=True,
        )
    for kind, lines in (('warning', warnings), ('failed', failed)):
        for path, text in lines:
            say(' '.join(f'{kind}: {path}: {text}'.splitlines()), stderr=True)
