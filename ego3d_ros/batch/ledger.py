"""Which bags a memory holds. Their episodes say so, and so it commits and is erased with them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ego3d_ros.core.records import BagLink, Episode, Record
from ego3d_ros.memory.store.reader import MemoryReader

_PAGE = 200


def paged(reader: MemoryReader, clauses: str) -> Iterator[Record]:
    """Yield the records that meet some SQL clauses, in the order in which they were stored."""
    after = 0
    while page := reader.select(f'{clauses} AND seq > ? ORDER BY seq LIMIT ?', [after, _PAGE]):
        yield from page
        after = page[-1].seq


def includes(whole: BagLink, part: BagLink) -> bool:
    """Whether one mapping of a bag has all of another: every file of it, and as many frames."""
    is_as_long = (whole.frames or math.inf) >= (part.frames or math.inf)
    return is_as_long and set(whole.digests) >= set(part.digests)


@dataclass(eq=False)
class HeldBag:
    """A bag under one robot's name, and the ids of its episodes. Its `link` has no cues."""

    agent: str
    link: BagLink
    episodes: list[str] = field(default_factory=list)


class Ledger:
    """Bags, by their files. Where an `agent` is `None`, any robot's will do."""

    def __init__(self) -> None:
        self._by_file: dict[str, list[HeldBag]] = defaultdict(list)

    @classmethod
    def read(cls, reader: MemoryReader) -> 'Ledger':
        """Return a memory's."""
        ledger = cls()
        for episode in paged(reader, "kind = 'episode' AND imported"):
            if isinstance(episode, Episode) and episode.bag and episode.bag.digests:
                ledger.enter(episode.agent, episode.bag).episodes.append(episode.id)
        return ledger

    def enter(self, agent: str, link: BagLink) -> HeldBag:
        """Return a bag's entry, which is made if there is none."""
        for held in self._sharing(agent, link.digests[:1]):
            if (held.link.digests, held.link.frames) == (link.digests, link.frames):
                return held
        held = HeldBag(agent, replace(link, cues=()))
        for digest in set(link.digests):
            self._by_file[digest].append(held)
        return held

    def strike(self, held: HeldBag) -> None:
        """Remove an entry."""
        for digest in set(held.link.digests):
            self._by_file[digest].remove(held)

    def holder(self, agent: str | None, link: BagLink) -> HeldBag | None:
        """Return the bag that has all of this one, if any does."""
        sharing = self._sharing(agent, link.digests[:1])
        return next((held for held in sharing if includes(held.link, link)), None)

    def parts(self, agent: str | None, link: BagLink) -> list[HeldBag]:
        """Return the bags of which this one has all."""
        return [held for held in self._sharing(agent, link.digests) if includes(link, held.link)]

    def _sharing(self, agent: str | None, digests: Sequence[str]) -> list[HeldBag]:
        found = dict.fromkeys(held for digest in digests for held in self._by_file[digest])
        return [held for held in found if agent in (None, held.agent)]
