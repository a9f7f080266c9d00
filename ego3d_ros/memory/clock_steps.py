"""Moves what a live robot recorded under a wrong clock, once that clock has been set."""

from dataclasses import replace

from ego3d_ros.core.records import Episode, Record
from ego3d_ros.core.stamps import NS_PER_S, is_dated
from ego3d_ros.memory.store import MemoryStore

_STEP_NS = 60 * NS_PER_S
_OWN = "origin = '' AND NOT imported AND kind != 'event'"


class ClockSteps:
    """Compares the wall clock with one that cannot be set."""

    def __init__(self, store: MemoryStore, now_ns: int, uptime_ns: int) -> None:
        """Answer for what is stored from now on."""
        self._store = store
        self._boot_ns = now_ns - uptime_ns
        self._after, self._since_ns = store.head, now_ns

    def has_stepped(self, now_ns: int, uptime_ns: int) -> bool:
        """Whether the clock was set since the last `restamp`."""
        return abs(now_ns - uptime_ns - self._boot_ns) > _STEP_NS

    def restamp(self, now_ns: int, uptime_ns: int) -> int:
        """Move the records since the last step, if their stamps cannot be right; return how many.

        That is so of stamps with no date, and of ones that are now in the future. A jump from one
        date to a later one says nothing of which is right.
        """
        step_ns = now_ns - uptime_ns - self._boot_ns
        with self._store.transaction():
            wrong = self._wrong(now_ns, step_ns) if is_dated(now_ns) else []
            self._store.add((_moved(record, step_ns) for record in wrong), keep_out=())
            head = self._store.head
        self._boot_ns, self._after, self._since_ns = now_ns - uptime_ns, head, now_ns
        return len(wrong)

    def _wrong(self, now_ns: int, step_ns: int) -> list[Record]:
        if step_ns > 0 and is_dated(now_ns - step_ns):
            return []
        # By the old clock. That leaves out what was stamped between the step and its discovery.
        first_ns, last_ns = self._since_ns - _STEP_NS, now_ns - step_ns + _STEP_NS
        if step_ns < 0:
            first_ns = max(first_ns, now_ns + 1)
            ((earlier_ns,),) = self._store.query(
                f'SELECT max(start_ns) FROM records WHERE seq <= ? AND {_OWN} AND start_ns < ?',
                [self._after, first_ns],
            )
            if first_ns + step_ns + 2 * _STEP_NS < (earlier_ns or 0):
                return []  # They would come before older records, so the new time is wrong.
        return self._store.select(
            f'seq > ? AND {_OWN} AND start_ns BETWEEN ? AND ? ORDER BY seq',
            [self._after, first_ns, last_ns],
        )


def _moved(record: Record, step_ns: int) -> Record:
    if isinstance(record, Episode):
        coverage = tuple(
            replace(each, start_ns=each.start_ns + step_ns, end_ns=each.end_ns + step_ns)
            for each in record.coverage
        )
        record = replace(record, coverage=coverage)
    return replace(
        record,
        start_ns=record.start_ns + step_ns,
        end_ns=record.end_ns + step_ns,
        revision=record.revision + 1,
    )
