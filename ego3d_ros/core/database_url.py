"""Tells a database's URL from a file's name, and keeps passwords out of both."""

import re
from urllib.parse import unquote

from ego3d_ros.core.errors import InputError

_SCHEMES = ('postgresql://', 'postgres://')
_MEANT_AS_URL = re.compile(r'^\W*postgres[\w+]*:|://|(^|[\s\'"])(host|dbname|password)\s*=', re.I)
# Wider than libpq's reading, which takes a password with a slash in it for a port, and prints it.
_PASSWORD = re.compile(r'://[^?]*:(?!\d+/[^@]*\?[^@]*=).*@|password\s*=', re.I | re.S)


def is_url(name: str) -> bool:
    """Whether a memory's name is a PostgreSQL URL."""
    return name.startswith(_SCHEMES)


def checked_memory_name(name: str) -> str:
    """Return a file's name or a URL as it is. A refusal never repeats it."""
    if not _MEANT_AS_URL.search(name):
        return name
    if not is_url(name):
        raise InputError("a memory is a file's name, or a URL such as postgresql://user@host/fleet")
    if _PASSWORD.search(name) or 'password=' in unquote(name).lower():
        raise InputError(
            'the database URL holds a password, which process lists and logs would show; '
            'put it in ~/.pgpass, or in the file that PGPASSFILE names'
        )
    return name
