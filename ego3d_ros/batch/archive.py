"""The memory that bags are merged into, each in one transaction."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ego3d_ros.batch.cue_sheet import cues_of
from ego3d_ros.batch.digests import file_digest
from ego3d_ros.batch.ledger import HeldBag, Ledger, paged
from ego3d_ros.batch.overlaps import Overlaps, find_overlaps
from ego3d_ros.batch.site_order import queue_in_order, unlearn_episodes
from ego3d_ros.batch.task import BagTask, MappedBag, Recipe
from ego3d_ros.core.records import WINDOW_NS, BagLink, Episode, Keyframe, Record, Summary, record_id
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.datasets.bag import storage_files
from ego3d_ros.memory.followed_places import FollowedPlaces
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate

_IMAGE_AGE_NS = 60 * NS_PER_S
"""A keyframe's image may be older than its episode, by less than this."""
_PLACES_STAMP_NS = NS_PER_S
"""Of the records of `places_file`, which are to be the same whichever bag comes first."""


@dataclass(frozen=True)
class Merged:
    """How many records a bag added, and what its owner should know."""

    records: int
    warnings: tuple[str, ...]


class Archive:
    """Keeps each bag once, whatever it is called and however often it comes.

    Attributes:
        recipe: The one that was given, with the memory's named places.
    """

    def __init__(self, store: MemoryStore, recipe: Recipe) -> None:
        self._store = store
        self._ledger = Ledger.read(store)
        self._places = FollowedPlaces(recipe.drawn, repeatable=True)
        named = (place for place in stored_places(store).records if not place.from_file)
        self.recipe = replace(recipe, named=tuple(named))

    def recognise(self, task: BagTask) -> bool:
        """Return whether a bag is held. If it has been moved, its evidence follows it."""
        held = self._ledger.holder(task.given_agent, task.link)
        if held and held.link.digests == task.link.digests and not _is_at(held.link, task):
            self._relocate(held, task)
        return held is not None

    def merge(self, task: BagTask, mapped: MappedBag) -> Merged:
        """Store a bag's memory, all or none, in place of any part of the bag that was held."""
        store, parts = self._store, self._ledger.parts(task.given_agent, task.link)
        with tempfile.TemporaryDirectory(prefix='ego3d-merge-') as folder:
            file = Path(folder, 'bag.db')
            file.write_bytes(mapped.memory)
            with MemoryReader(file) as own, store.transaction():
                episodes = own.records(Episode)
                replaced = {key for held in parts for key in held.episodes}
                overlaps = find_overlaps(store, own, task, episodes, replaced)
                kept = [each for each in episodes if each.id not in overlaps.known]
                new = [each for each in kept if not store.has_all([each.id])]
                self._erase(replaced | overlaps.outgrown)
                added = store.add(_records(own, task, mapped, overlaps.known), imported=True)
                self._drop_summaries([each for each in new if store.has_all([each.id])])
                for site in sorted({each.space.map_id for each in kept}):
                    self._places.follow(store, task.agent, _PLACES_STAMP_NS, site)
        for held in parts:
            self._ledger.strike(held)
        self._ledger.enter(task.agent, task.link).episodes += [each.id for each in kept]
        return Merged(added.stored, tuple(_warnings(task, overlaps, added.forgotten)))

    def settle(self) -> None:
        """Bring the site map and the summaries up to date, also after a run that was cut off."""
        queue_in_order(self._store)
        consolidate(self._store)

    def _relocate(self, held: HeldBag, task: BagTask) -> None:
        path = str(task.bag.path)
        paths = dict(zip(task.digests, map(str, task.bag.files), strict=True))
        with self._store.transaction():
            moved = []
            for each in self._store.by_id(held.episodes):
                if isinstance(each, Episode) and each.bag:
                    cues = tuple(replace(c, path=paths.get(c.digest, path)) for c in each.bag.cues)
                    link = replace(each.bag, path=path, cues=cues)
                    moved.append(replace(each, bag=link, revision=each.revision + 1))
            self._store.add(moved, imported=True, keep_out=())
        held.link = replace(held.link, path=path)

    def _erase(self, keys: Collection[str]) -> None:
        """Remove some episodes, with their details and all that was made from them."""
        store = self._store
        episodes = [each for each in store.by_id(keys) if isinstance(each, Episode)]
        self._drop_summaries(episodes)
        for episode in episodes:
            start_ns, end_ns = episode.start_ns - _IMAGE_AGE_NS, episode.end_ns
            nearby: list[Record] = store.records(
                agents=[episode.agent], start_ns=start_ns, end_ns=end_ns
            )
            for record in nearby:
                if episode.id in (record.id, record.episode):
                    store.erase('id = ?', [record.id])
        unlearn_episodes(store, episodes)

    def _drop_summaries(self, episodes: Sequence[Episode]) -> None:
        """Have these windows summarised afresh: a revised summary's id tells what came first."""
        store = self._store
        for agent, window in sorted({(e.agent, e.start_ns // WINDOW_NS) for e in episodes}):
            start_ns, end_ns = window * WINDOW_NS, (window + 1) * WINDOW_NS - 1
            for summary in store.records(Summary, agents=[agent], start_ns=start_ns, end_ns=end_ns):
                sources = store.by_id(summary.sources)
                of_bags = sum(isinstance(each, Episode) and bool(each.bag) for each in sources)
                if summary.start_ns >= start_ns and of_bags == len(summary.sources):
                    store.erase('id = ?', [summary.id])
                    store.erase_events(start_ns)
                    store.advance(store.head, [start_ns])


def _is_at(link: BagLink, task: BagTask) -> bool:
    """Whether a bag is still where it was, which another may have taken since."""
    if link.path == str(task.bag.path):
        return True
    try:
        return not {*link.digests}.isdisjoint(map(file_digest, storage_files(Path(link.path))))
    except OSError:
        return False


def _records(
    own: MemoryReader, task: BagTask, mapped: MappedBag, known: Collection[str]
) -> Iterator[Record]:
    """A keyframe's id is of its picture, which two bags of a simulator may share."""
    for record in paged(own, "kind != 'place'"):
        if (record.episode or record.id) in known:
            continue
        if isinstance(record, Episode):
            link = replace(task.link, cues=cues_of(record, mapped.cues))
            revisited = tuple(record_id(task.seed, key) for key in record.revisited)
            yield replace(record, bag=link, revisited=revisited)
        elif isinstance(record, Keyframe):
            yield replace(record, id=record_id(task.seed, record.id))
        else:
            yield record


def _warnings(task: BagTask, overlaps: Overlaps, forgotten: int) -> Iterator[str]:
    if forgotten:
        yield f'{forgotten} of its records are of a forgotten time, and stay out'
    if overlaps.known:
        yield f'{len(overlaps.known)} of its episodes had been stored already'
    if overlaps.outgrown:
        yield 'it has changed, and what was held of it is replaced'
    if overlaps.rivals:
        yield (
            f'it overlaps {min(overlaps.rivals)} in time, and both are kept under the name '
            f"'{task.agent}'; if they are two robots', map them into a new memory with "
            "--agent '{folder}' or '{bag}'"
        )
