"""Opens a memory file for questions about the past."""

from pathlib import Path

from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.memory.search.recall import StoredRecall
from ego3d_ros.query.history import History


def open_history(path: Path, settings: HistorySettings, *, agent: str = '') -> History:
    """Open the file read-only, or raise `StoreError`. `agent` is whose it is, if that is known."""
    return History(StoredRecall(path, settings), settings, agent=agent)
