"""Hands out the bags that a memory lacks, and merges what comes back."""

import logging
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from ego3d_ros.batch.archive import Archive
from ego3d_ros.batch.ledger import Ledger
from ego3d_ros.batch.task import BagTask, Failure, Outcome, Recipe
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.datasets.bag_search import FoundBag

_log = logging.getLogger(__name__)

_T = TypeVar('_T')
Workers = Callable[[Recipe, Sequence[BagTask]], Generator[tuple[BagTask, Outcome], None, None]]
"""Maps bags, and yields each one's outcome as it comes. Closing the generator stops the work."""


class ProgressBar(Protocol):
    """Passes items through, given what is being done and their number."""

    def __call__(self, items: Iterable[_T], description: str, total: int, /) -> Iterable[_T]:
        """Return the same items."""


@dataclass
class BatchReport:
    """What became of each bag.

    Attributes:
        mapped: How many records each has added.
        skipped: Those that the memory held, or that are a copy or a part of another.
        failed: With the reason.
    """

    mapped: dict[Path, int] = field(default_factory=dict)
    skipped: list[Path] = field(default_factory=list)
    failed: dict[Path, str] = field(default_factory=dict)
    warnings: dict[Path, tuple[str, ...]] = field(default_factory=dict)


def map_bags(
    archive: Archive,
    bags: Sequence[FoundBag],
    agent: str | None,
    workers: Workers,
    track: ProgressBar,
) -> BatchReport:
    """Remember some bags. However this ends, those that were finished are kept."""
    report = BatchReport()
    tasks = _plan(archive, track(bags, 'Checking bags', len(bags)), agent, report)
    if tasks:
        with closing(workers(archive.recipe, tasks)) as outcomes:
            for number, (task, outcome) in enumerate(track(outcomes, 'Mapping', len(tasks)), 1):
                _take(archive, task, outcome, report)
                state = 'failed' if task.bag.path in report.failed else 'done'
                _log.info('[%d/%d] %s: %s', number, len(tasks), task.bag.path, state)
    archive.settle()
    return report


def _plan(
    archive: Archive, bags: Iterable[FoundBag], agent: str | None, report: BatchReport
) -> list[BagTask]:
    """Return the work, the largest first: no long bag is left to the end, and a part is seen."""
    found = []
    for bag in bags:
        try:
            found.append(BagTask.of(bag, agent, archive.recipe.frames))
        except InputError as error:
            report.failed[bag.path] = str(error)
    tasks, planned = [], Ledger()
    for task in sorted(found, key=lambda each: (-each.size_bytes, each.bag)):
        # Under any name, since a copy in another folder is not another robot's.
        if planned.holder(None, task.link):
            report.skipped.append(task.bag.path)
            continue
        planned.enter('', task.link)
        if archive.recognise(task):
            report.skipped.append(task.bag.path)
        else:
            tasks.append(task)
    return tasks


def _take(archive: Archive, task: BagTask, outcome: Outcome, report: BatchReport) -> None:
    path = task.bag.path
    if isinstance(outcome, Failure):
        if outcome.is_general:
            raise ModelError(outcome.reason)
        report.failed[path] = outcome.reason
        return
    try:
        merged = archive.merge(task, outcome)
    except InputError as error:
        report.failed[path] = str(error)
        return
    report.mapped[path] = merged.records
    if warnings := (*outcome.warnings, *merged.warnings):
        report.warnings[path] = warnings
