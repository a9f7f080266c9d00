"""A PostgreSQL server of one's own, on a private socket, for benchmarks and tests."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psycopg

from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.memory.store.location import Database

_START_S = 300.0


def find_programs() -> Path:
    """Return the folder of a server that has pgvector: the project's own, or the system's."""
    on_path = shutil.which('initdb')
    for folder in (
        Path(__file__).resolve().parents[1] / '.venv-postgres' / 'bin',
        *([Path(on_path).resolve().parent] if on_path else []),
        *sorted(Path('/usr/lib/postgresql').glob('*/bin'), reverse=True),
    ):
        if (folder / 'pg_config').exists():
            share = subprocess.check_output([folder / 'pg_config', '--sharedir'], text=True)
            if Path(share.strip(), 'extension', 'vector.control').exists():
                return folder
    raise UnavailableError('no PostgreSQL server with pgvector is installed; see docs/postgres.md')


class PostgresServer:
    """Trusts whoever can enter its folder. It runs as `nobody` for root, whom PostgreSQL refuses.

    Attributes:
        data: The folder of its files, and `programs` that of `pg_dump` and the like.
    """

    def __init__(self, folder: Path, settings: Mapping[str, str]) -> None:
        """Make its files in an empty folder. It is not started."""
        self.data = folder / 'data'
        self._folder = folder
        self.programs = find_programs()
        self._settings = {
            'listen_addresses': '',
            'unix_socket_directories': str(folder),
            **settings,
        }
        self._numbers = itertools.count()
        self._process: subprocess.Popen[bytes] | None = None
        self._as_owner: dict[str, Any] = {'cwd': folder}
        if os.geteuid() == 0:
            shutil.chown(folder, 'nobody')
            self._as_owner['user'] = 'nobody'
        arguments = '-U', 'ego3d', '-A', 'trust', '-E', 'UTF8', '--locale=C.UTF-8', '--no-sync'
        subprocess.run(
            [self.programs / 'initdb', *arguments, self.data],
            stdout=subprocess.DEVNULL,
            check=True,
            **self._as_owner,
        )

    def database(self, name: str, user: str = 'ego3d') -> Database:
        """Return where a database of this name is, or would be."""
        return Database(f'postgresql://{user}@{quote(str(self._folder), safe="")}/{name}')

    def run(self, sql: str, database: Database | None = None) -> list[Any]:
        """Run a statement as the superuser, and return its rows."""
        url = (database or self.database('postgres')).url
        with psycopg.connect(url, user='ego3d', autocommit=True) as connection:
            cursor = connection.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

    def new_database(self) -> Database:
        """Make an empty database."""
        name = f'memory_{next(self._numbers)}'
        self.run(f'CREATE DATABASE {name} STRATEGY FILE_COPY')
        return self.database(name)

    def start(self) -> None:
        """Return once it takes connections."""
        options = [f'--{name}={value}' for name, value in self._settings.items()]
        with (log := self._folder / 'log').open('ab') as output:
            self._process = subprocess.Popen(
                [self.programs / 'postgres', '-D', self.data, *options],
                stdout=output,
                stderr=output,
                **self._as_owner,
            )
        until_s = time.monotonic() + _START_S
        while self._process.poll() is None and time.monotonic() < until_s:
            try:
                self.run('SELECT 1')
                return
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise UnavailableError(f'PostgreSQL did not start: {log.read_text()[-300:]}')

    def crash(self) -> None:
        """Stop it with nothing saved, so that it starts by recovering from its log."""
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()


@contextmanager
def running_server(**settings: str) -> Iterator[PostgresServer]:
    """Yield a server, which is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix='ego3d-') as folder:
        server = PostgresServer(Path(folder), settings)
        try:
            server.start()
            yield server
        finally:
            server.crash()
