"""Where a memory is: in a file, or in a PostgreSQL database."""

import re
from dataclasses import dataclass
from pathlib import Path

from ego3d_ros.core.database_url import checked_memory_name, is_url


@dataclass(frozen=True)
class Database:
    """A PostgreSQL database. Its URL has no password, so it may be shown."""

    url: str

    def __str__(self) -> str:
        return self.url

    @property
    def name(self) -> str:
        """Like a file's: the URL without its options."""
        return re.sub(r'(?<=\w)\?.*', '', self.url)


Location = Path | Database


def locate(given: Location | str) -> Location:
    """Return the memory that a user's text names, or raise `InputError`."""
    if isinstance(given, Database):
        return given
    text = checked_memory_name(str(given))
    return Database(text) if is_url(text) else Path(text).expanduser()


def describe(location: Location) -> str:
    """Return what messages call a memory."""
    return f'the {"database" if isinstance(location, Database) else "memory file"} {location}'
