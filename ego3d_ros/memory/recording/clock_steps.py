"""Moves what a live robot recorded under a wrong clock, once that clock has been set."""

from dataclasses import replace

from ego3d_ros.core.records import Episode, Record
from ego3d_ros.core.stamps import NS_PER_S, is_dated
from ego3d_ros.memory.store.writer import MemoryStore

_STEP_NS = 60 * NS_PER_S
_OWN = "origin = '' AND NOT imported AND kind != 'event'"


class ClockSteps:
    """Compares the wall clock with one that cannot be set."""

    def __init__(self, store: MemoryStore, now_ns: int, uptime_ns: int) -> None:
        """Answer for what is stored from now on."""
        self._store = store
        self._boot_ns = self._earlier_boot_ns = now_ns - uptime_ns
        self._after, self._since_ns = store.head, now_ns

    def has_stepped(self, now_ns: int, uptime_ns: int) -> bool:
        """Whether the clock was set since the last `restamp`."""
        return abs(now_ns - uptime_ns - self._boot_ns) > _STEP_NS

    def restamp(self, now_ns: int, uptime_ns: int) -> int:
        """Move the records since the last step, if their clock was wrong; return how many.

        It was if it had no date, or if it has now gone back to the time that it kept before. Any
        other jump says nothing of which side is right.
        """
        boot_ns = now_ns - uptime_ns
        step_ns = boot_ns - self._boot_ns
        has_returned = abs(boot_ns - self._earlier_boot_ns) <= _STEP_NS
        wrong = []
        with self._store.transaction():
            if is_dated(now_ns) and (has_returned or not is_dated(now_ns - step_ns)):
                # By the old clock, to leave out what was stamped before the step was noticed.
                wrong = self._store.select(
                    f'seq > ? AND {_OWN} AND start_ns BETWEEN ? AND ? ORDER BY seq',
                    [self._after, self._since_ns - _STEP_NS, now_ns - step_ns + _STEP_NS],
                )
                self._store.add((_moved(record, step_ns) for record in wrong), keep_out=())
            self._after = self._store.head
        # A time that has been found wrong is not one to return to.
        self._earlier_boot_ns = boot_ns if wrong else self._boot_ns
        self._boot_ns, self._since_ns = boot_ns, now_ns
        return len(wrong)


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
