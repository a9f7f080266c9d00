"""Opens a memory for questions about the past."""

from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.memory.search.recall import StoredRecall
from ego3d_ros.memory.store.location import Location
from ego3d_ros.query.history import History


def open_history(location: Location, settings: HistorySettings, *, agent: str = '') -> History:
    """Open it read-only, or raise `StoreError`. `agent` is whose it is, if that is known."""
    return History(StoredRecall(location, settings), settings, agent=agent)
