"""Keeps the standing questions that were added while running, for the next start."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from ego3d_ros.core.private_file import replacing


class SavedWatch(BaseModel):
    """What was asked for, and when."""

    question: str
    reference_frame: str = ''
    hold_s: float = 0.0
    since_ns: int | None = None


_BY_ID = TypeAdapter(dict[str, SavedWatch])


class WatchFile:
    """One that cannot be read is never written over.

    Attributes:
        watches: By id.
        problem: Why they would not outlast a restart, or empty.
    """

    def __init__(self, path: Path) -> None:
        self.watches: dict[str, SavedWatch] = {}
        self.problem = ''
        self._path = path
        self._unreadable = False
        try:
            if path.exists():
                self.watches = _BY_ID.validate_json(path.read_bytes())
        except (OSError, ValidationError):
            self._unreadable = True
            self.problem = f'{path} cannot be read; move it aside'

    def put(self, watch_id: str, watch: SavedWatch | None) -> None:
        """Save one, or with `None` remove it."""
        if watch:
            self.watches[watch_id] = watch
        elif not self.watches.pop(watch_id, None):
            return
        try:
            if self._unreadable and self._path.exists():
                return
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._path) as partial:
                partial.write_bytes(_BY_ID.dump_json(self.watches, indent=2))
            self._unreadable, self.problem = False, ''
        except OSError as error:
            self.problem = f'{self._path} cannot be written: {error.strerror}'
