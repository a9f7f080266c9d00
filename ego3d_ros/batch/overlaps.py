"""Compares a bag's episodes with what a memory has of the same robot at the same time."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from ego3d_ros.batch.task import BagTask
from ego3d_ros.core.records import BagLink, Episode, Sighting
from ego3d_ros.core.stamps import is_dated
from ego3d_ros.memory.recording.duplicates import is_repeat
from ego3d_ros.memory.store.reader import MemoryReader


@dataclass
class Overlaps:
    """What a bag has in common with a memory.

    Attributes:
        known: The ids of its episodes that the memory has from the robot itself, or from a copy
            of the bag in another format.
        outgrown: The ids of the episodes that were made from it when it had other bytes, as while
            it was still being copied.
        rivals: The paths of other bags of that time.
    """

    known: set[str] = field(default_factory=set)
    outgrown: set[str] = field(default_factory=set)
    rivals: set[str] = field(default_factory=set)


def find_overlaps(
    memory: MemoryReader,
    own: MemoryReader,
    task: BagTask,
    episodes: Sequence[Episode],
    replaced: Collection[str],
) -> Overlaps:
    """Compare the episodes of a bag's `own` memory with all but those that it replaces."""
    found, link, repeats = Overlaps(), task.link, set()
    last_ns = max((each.end_ns for each in episodes), default=0)
    for episode in episodes:
        start_ns, end_ns = episode.start_ns, episode.end_ns
        held = memory.records(Episode, agents=[task.agent], start_ns=start_ns, end_ns=end_ns)
        others = [each for each in held if each.id not in replaced and each.id != episode.id]
        # A date comes once, but every run of a simulator has the same stamps.
        if is_dated(start_ns):
            before = [e for e in others if e.start_ns == start_ns and _is_of(e, link)]
            if before and not _goes_on(memory, task, last_ns):
                found.outgrown.update(each.id for each in before)
                others = [each for each in others if each not in before]
            elif before:
                found.known.add(episode.id)
                continue
            unlinked = [each for each in others if not each.bag]
            if unlinked and 2 * sum(_shared_ns(episode, e) for e in unlinked) >= end_ns - start_ns:
                found.known.add(episode.id)
        # Its first splits may have been deleted since, and more added.
        same = [e for e in others if e.bag and _share_a_file(e.bag, link)]
        if any(each.start_ns <= start_ns and end_ns <= each.end_ns for each in same):
            found.known.add(episode.id)
        if others := [each for each in others if each not in same]:
            seen = own.records(Sighting, start_ns=start_ns, end_ns=end_ns)
            if is_repeat(memory, episode, (each for each in seen if each.episode == episode.id)):
                repeats.add(episode.id)
            found.rivals.update(e.bag.path for e in others if e.bag and _shared_ns(episode, e))
    if len(repeats) == len(episodes):
        return Overlaps(known=repeats)
    return found


def _goes_on(memory: MemoryReader, task: BagTask, after_ns: int) -> bool:
    """Whether more is held of the bag than is now there, as when it has been damaged."""
    later = memory.records(Episode, agents=[task.agent], start_ns=after_ns + 1, limit=8)
    return any(_is_of(each, task.link) for each in later)


def _is_of(episode: Episode, link: BagLink) -> bool:
    own = episode.bag
    return own is not None and (own.path == link.path or _share_a_file(own, link))


def _share_a_file(one: BagLink, other: BagLink) -> bool:
    return not set(one.digests).isdisjoint(other.digests)


def _shared_ns(one: Episode, other: Episode) -> int:
    return max(min(one.end_ns, other.end_ns) - max(one.start_ns, other.start_ns), 0)
