"""When something held, without the records that say so: what totals are worked out from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.stamps import NS_PER_S

RunKind = Literal['episode', 'sighting', 'visit', 'activity', 'leg']
"""A kind of record, or a straight part of a robot's path."""
RUN = np.dtype([('trait', '<u4'), ('start_ns', '<i8'), ('end_ns', '<i8'), ('metres', '<f4')])
"""As it is stored. Only a leg has `metres`."""
BLINK_NS = 5 * NS_PER_S
"""A track blinks for this long. The pieces of a robot's own state meet exactly."""
STATES = ('moving', 'stopped', 'charging')
"""The activities that last."""
NESTED = 'nested'


class Trait(NamedTuple):
    """What holds in a run. `state` is a sighting's motion, or `NESTED` if a visit has `within`."""

    agent: str
    label: str = ''
    place: str = ''
    colour: str = ''
    state: str = ''


@dataclass(frozen=True, eq=False)
class Runs:
    """Stretches of one kind, each with an index into `traits`."""

    kind: RunKind
    traits: Sequence[Trait]
    table: NDArray[np.void]

    def __len__(self) -> int:
        return len(self.table)

    @classmethod
    def of(cls, kind: RunKind, parts: Sequence[tuple[Sequence[Trait], bytes]]) -> Runs:
        """Put tables together that each have traits of their own."""
        table = np.frombuffer(bytearray().join(packed for _, packed in parts), RUN)
        known: dict[Trait, int] = {}
        numbers = [known.setdefault(each, len(known)) for traits, _ in parts for each in traits]
        if numbers:
            firsts = np.cumsum([0, *(len(traits) for traits, _ in parts[:-1])])
            sizes = [len(packed) // RUN.itemsize for _, packed in parts]
            table['trait'] = np.take(numbers, table['trait'] + np.repeat(firsts, sizes))
        return cls(kind, tuple(known), table)

    def present(self) -> list[Trait]:
        """Return the traits that have a run, in order of their first."""
        numbers, firsts = np.unique(self.table['trait'], return_index=True)
        return [self.traits[number] for number in numbers[np.argsort(firsts)]]

    def where(self, is_kept: Callable[[Trait], bool]) -> Runs:
        """Return the runs of some traits."""
        kept = np.array([is_kept(each) for each in self.traits], dtype=bool)
        return Runs(self.kind, self.traits, self.table[kept[self.table['trait']]])

    def touching(self, start_ns: int, end_ns: int) -> Runs:
        """Return the runs that reach `start_ns` and start before `end_ns`."""
        kept = (self.table['end_ns'] >= start_ns) & (self.table['start_ns'] < end_ns)
        return Runs(self.kind, self.traits, self.table[kept])

    def joined(self, coarser: Callable[[Trait], Trait] = lambda trait: trait) -> Runs:
        """Join the runs of one trait that meet, in order of start. What is there twice is once."""
        if not len(self):
            return self
        known: dict[Trait, int] = {}
        numbers = [known.setdefault(coarser(each), len(known)) for each in self.traits]
        trait = np.take(numbers, self.table['trait'])
        order = np.lexsort((self.table['start_ns'], trait))
        trait, start_ns, end_ns = trait[order], *(self.table[n][order] for n in RUN.names[1:3])  # type: ignore[index]
        is_first = np.diff(trait, prepend=-1) != 0
        if self.kind == 'leg':
            is_first[1:] |= (np.diff(start_ns) != 0) | (np.diff(end_ns) != 0)
        else:
            for own in np.split(end_ns, np.flatnonzero(is_first)[1:]):
                np.maximum.accumulate(own, out=own)
            is_first[1:] |= start_ns[1:] > end_ns[:-1] + BLINK_NS * (self.kind == 'sighting')
        firsts = np.flatnonzero(is_first)
        table = self.table[order[firsts]]
        table['trait'], table['end_ns'] = trait[firsts], np.maximum.reduceat(end_ns, firsts)
        return Runs(self.kind, tuple(known), table[np.argsort(table['start_ns'], kind='stable')])

    def amount_in(self, spans_ns: Sequence[tuple[int, int]]) -> Floats:
        """Return, for each span, the metres of legs or the seconds of any other kind in it."""
        table = self.table[self.table['end_ns'] > self.table['start_ns']]
        if not len(table) or not spans_ns:
            return np.zeros(len(spans_ns))
        edges_ns = np.concatenate([table['start_ns'], table['end_ns']])
        lasted_s = (table['end_ns'] - table['start_ns']) / NS_PER_S
        rates = table['metres'] / lasted_s if self.kind == 'leg' else np.ones(len(table))
        order, first_ns = np.argsort(edges_ns), edges_ns.min()
        times_s = (edges_ns[order] - first_ns) / NS_PER_S
        rate = np.cumsum(np.concatenate([rates, -rates])[order])[:-1]
        reached = np.concatenate([[0.0], np.cumsum(rate * np.diff(times_s))])
        ends = np.interp((np.array(spans_ns) - first_ns) / NS_PER_S, times_s, reached)
        return np.asarray(ends[:, 1] - ends[:, 0])
