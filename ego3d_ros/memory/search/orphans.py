"""Until when a memory has orphans: summaries whose records were pruned, or never got here.

Only they count as evidence. Telling one takes a look at its sources, so without this bound each
question to a fleet would look at the sources of every summary.
"""

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.records import WINDOW_NS
from ego3d_ros.core.runs import STATES
from ego3d_ros.core.stamps import MAX_STAMP_NS
from ego3d_ros.memory.search.catalog import LOSSES
from ego3d_ros.memory.store import runs
from ego3d_ros.memory.store.reader import MemoryReader

_LAST_SEALED = 'SELECT ' + ', '.join(
    f"(SELECT max(window_ns) FROM rollups WHERE sealed AND kind = 'activity' AND label = '{state}')"
    for state in STATES
)


class Orphans:
    """Looks at each summary once, and again after a loss. Safe from any thread."""

    def __init__(self) -> None:
        self._known: tuple[object, int, int] = None, 0, -1

    def until_ns(self, reader: MemoryReader, deadline: Deadline | None) -> int:
        """Return a time after which none starts, or -1. Call it inside a `snapshot`."""
        if not runs.has_rollups(reader):
            return MAX_STAMP_NS
        losses, head = reader.query(LOSSES), reader.head
        known_losses, after, until_ns = self._known
        if losses != known_losses:
            after, until_ns = 0, -1
        if head > after:
            new = "+kind = 'summary' AND seq > ?" if after else "kind = 'summary' AND +seq > ?"
            rows = reader.query(
                f'SELECT start_ns FROM records AS summary WHERE {new} AND start_ns > ? '
                f'AND ({runs.LACKS_FIRST_SOURCE} OR ({runs.LACKS_EPISODES} '
                f'AND {runs.HAS_LOST_SOURCES})) ORDER BY start_ns DESC LIMIT 1',
                [after, until_ns],
                deadline,
            )
            until_ns = rows[0][0] if rows else until_ns
            self._known = losses, head, until_ns
        # Pruning need not show in `LOSSES`, if older records were imported.
        sealed = (each + WINDOW_NS for each in reader.query(_LAST_SEALED)[0] if each is not None)
        return max([until_ns, *sealed])
