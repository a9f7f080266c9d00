"""The memory file's format, and how to open one without ever harming it."""

import fcntl
import os
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ego3d_ros.core.errors import NoMemoryError, StoreError
from ego3d_ros.memory.store import rollup_tables, site_tables

APPLICATION_ID = int.from_bytes(b'Eg3D', 'big')
_BUSY_TIMEOUT_S = 30.0
_CHECK_S = 2.0
_WAL_BYTES = 16 * 2**20
PAGE_BYTES = 1024
"""A commit writes a whole page of each index that it touches, so small ones spare an SD card."""

# Step i takes a file from version i to i + 1. A released step is never edited: add another.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE store (
            uuid TEXT NOT NULL,
            head INTEGER NOT NULL DEFAULT 0,        -- The last sequence number given out.
            longest_ns INTEGER NOT NULL DEFAULT 0,  -- No record lasts longer.
            unscrubbed INTEGER NOT NULL DEFAULT 0   -- 1 after pruning, 2 after forgetting.
        )""",
        """CREATE TABLE records (
            seq INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            revision INTEGER NOT NULL,
            origin TEXT NOT NULL,         -- The store that it was copied from, empty, or 'draft'.
            kind TEXT NOT NULL,
            agent TEXT NOT NULL,
            start_ns INTEGER NOT NULL,
            end_ns INTEGER NOT NULL,
            place TEXT NOT NULL,
            label TEXT NOT NULL,
            searchable INTEGER NOT NULL,
            text TEXT NOT NULL,
            detail TEXT NOT NULL,         -- The other fields, as JSON.
            jpeg BLOB
        )""",
        'CREATE INDEX records_by_time ON records (kind, start_ns, end_ns)',
        'CREATE INDEX records_by_agent ON records (agent, kind, start_ns)',
        "CREATE INDEX records_by_label ON records (label, start_ns) WHERE label != ''",
        "CREATE INDEX drafts ON records (seq) WHERE origin = 'draft'",
        'CREATE VIEW searchable AS SELECT seq, text FROM records WHERE searchable',
        """CREATE VIRTUAL TABLE search USING fts5(
            text, content=searchable, content_rowid=seq,
            tokenize='porter unicode61 remove_diacritics 2'
        )""",
        """CREATE TABLE embeddings (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            seq INTEGER NOT NULL,
            model TEXT NOT NULL,
            vector BLOB NOT NULL,
            UNIQUE (seq, model)
        )""",
        'CREATE TABLE removals (number INTEGER PRIMARY KEY AUTOINCREMENT, seq INTEGER NOT NULL)',
        """CREATE TRIGGER record_removed AFTER DELETE ON records BEGIN
            INSERT INTO search (search, rowid, text)
                SELECT 'delete', old.seq, old.text WHERE old.searchable;
            DELETE FROM embeddings WHERE seq = old.seq;
            INSERT INTO removals (seq) SELECT old.seq WHERE old.searchable;
        END""",
        """CREATE TABLE tombstones (
            seq INTEGER PRIMARY KEY,
            agent TEXT NOT NULL,
            start_ns INTEGER NOT NULL,
            end_ns INTEGER NOT NULL,
            UNIQUE (agent, start_ns, end_ns)
        )""",
        # Each writer marks where it took up the log, which exposes a file restored from a backup.
        'CREATE TABLE runs (first_seq INTEGER PRIMARY KEY, token TEXT NOT NULL)',
        # Windows whose summaries and events are behind, and the last change to each.
        'CREATE TABLE stale_windows (start_ns INTEGER PRIMARY KEY, seq INTEGER NOT NULL)',
        """CREATE TABLE peers (
            number INTEGER PRIMARY KEY AUTOINCREMENT,  -- Higher for whoever answered later.
            agent TEXT NOT NULL,
            store TEXT NOT NULL,
            cursor INTEGER NOT NULL,
            run TEXT NOT NULL,
            told INTEGER NOT NULL,
            contact_ns INTEGER,
            synced_ns INTEGER,
            skew_ns INTEGER NOT NULL,
            clash_ns INTEGER,
            rejected INTEGER NOT NULL,
            UNIQUE (agent, store)
        )""",
    ),
    (
        # Drafts leave the indexed table, and those that a crash left there count as finished.
        "CREATE TABLE drafts_left AS SELECT * FROM records WHERE origin = 'draft'",
        "DELETE FROM records WHERE origin = 'draft'",
        "UPDATE drafts_left SET origin = '', seq = rowid + (SELECT head FROM store)",
        'INSERT INTO records SELECT * FROM drafts_left',
        'INSERT INTO search (rowid, text) SELECT seq, text FROM drafts_left WHERE searchable',
        'REPLACE INTO stale_windows SELECT start_ns - start_ns % 600000000000, seq '
        'FROM drafts_left',
        'UPDATE store SET head = head + (SELECT count(*) FROM drafts_left)',
        'DROP TABLE drafts_left',
        'DROP INDEX drafts',
        'CREATE TABLE drafts (number INTEGER PRIMARY KEY, packed BLOB NOT NULL)',
        'ALTER TABLE records ADD COLUMN imported INTEGER NOT NULL DEFAULT 0',
        'ALTER TABLE tombstones RENAME TO undated_tombstones',
        """CREATE TABLE tombstones (
            seq INTEGER PRIMARY KEY,
            agent TEXT NOT NULL,
            start_ns INTEGER NOT NULL,
            end_ns INTEGER NOT NULL,
            made_ns INTEGER NOT NULL,
            id TEXT NOT NULL,
            origin TEXT NOT NULL  -- At the base, the robot's store that it came from; else empty.
        )""",
        # When they were made is not known, but it was no later than now, if the clock is set.
        """INSERT INTO tombstones SELECT *,
            CASE WHEN date() < '2001' THEN 1 << 62 ELSE strftime('%s') * 1000000000 END,
            printf('%x-%x', start_ns, end_ns), '' FROM undated_tombstones""",
        'DROP TABLE undated_tombstones',
        "ALTER TABLE peers ADD COLUMN alias TEXT NOT NULL DEFAULT ''",
        'ALTER TABLE peers ADD COLUMN heard INTEGER NOT NULL DEFAULT 0',
        "ALTER TABLE peers ADD COLUMN heard_run TEXT NOT NULL DEFAULT ''",
        'ALTER TABLE peers ADD COLUMN unerased_there INTEGER NOT NULL DEFAULT 0',
        'ALTER TABLE peers ADD COLUMN unerased_here INTEGER NOT NULL DEFAULT 0',
        'UPDATE peers SET heard = cursor, heard_run = run',
    ),
    (
        *site_tables.CREATE,
        *rollup_tables.CREATE,
        # At the base: what each robot's store last said of its copies of places.
        """CREATE TABLE place_copies (
            store TEXT PRIMARY KEY,
            digest TEXT NOT NULL,
            lacking TEXT NOT NULL,  -- JSON.
            agreed INTEGER NOT NULL
        )""",
        # The other ends whose replication format differs.
        """CREATE TABLE other_formats (
            agent TEXT PRIMARY KEY,
            format INTEGER NOT NULL,
            seen_ns INTEGER NOT NULL
        )""",
    ),
)


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    """Turn whatever SQLite raises into a `StoreError` that names the file."""
    try:
        yield
    except sqlite3.Error as error:
        raise StoreError(f'the memory file {path} cannot be used: {error}') from error


def is_memory(path: Path) -> bool:
    """Whether a file is meant as a memory: by its name, or by the id in its SQLite header."""
    if path.suffix == '.db' or not path.is_file():
        return path.suffix == '.db' and not path.is_dir()
    with path.open('rb') as file:
        return int.from_bytes(file.read(72)[68:], 'big') == APPLICATION_ID


def require_file(path: Path) -> None:
    """Refuse a memory file that is not there."""
    if not path.is_file():
        raise NoMemoryError(f'there is no memory file at {path}')


def open_reading(path: Path) -> sqlite3.Connection:
    """Open a memory file, of any format so far, in a way that cannot change it."""
    require_file(path)
    with named_errors(path), _closed_on_error(connect_reading(path)) as connection:
        if _version(connection, path) == 0:
            raise StoreError(f'the memory file {path} is empty')
        return connection


def open_writing(path: Path) -> sqlite3.Connection:
    """Open a memory file, creating or upgrading it. One that is refused is left as it was."""
    _create_private(path)
    with named_errors(path):
        with closing(connect_reading(path)) as probe:
            version = _version(probe, path)
            _check(probe, path)
        with _closed_on_error(_connect(path, 'mode=rw')) as connection:
            if version == 0 or connection.execute('PRAGMA journal_mode').fetchone() != ('wal',):
                # It is new, or a copy. A kill must leave no rollback journal: no reader could
                # recover the file from it.
                connection.execute('PRAGMA journal_mode = MEMORY')
            if version == 0:
                path.chmod(0o600)
                connection.execute(f'PRAGMA page_size = {PAGE_BYTES}')
                connection.execute('PRAGMA auto_vacuum = INCREMENTAL')
            (page_bytes,) = connection.execute('PRAGMA page_size').fetchone()
            for pragma in (
                'journal_mode = WAL',
                'synchronous = FULL',
                'secure_delete = FAST',
                f'wal_autocheckpoint = {_WAL_BYTES // page_bytes}',
                f'journal_size_limit = {_WAL_BYTES}',
                'cache_size = -16384',
            ):
                connection.execute(f'PRAGMA {pragma}')
            if version < len(MIGRATIONS):
                _migrate(connection, path)
            return connection


def _check(probe: sqlite3.Connection, path: Path) -> None:
    """Refuse a damaged file. In a large one, what there is no time to check shows when read."""
    is_late = threading.Event()

    def give_up() -> None:
        is_late.set()
        probe.interrupt()

    alarm = threading.Timer(_CHECK_S, give_up)
    alarm.start()
    try:
        (verdict,) = probe.execute('PRAGMA quick_check(1)').fetchone()
    except sqlite3.OperationalError:
        if not is_late.is_set():
            raise
    finally:
        alarm.cancel()
        alarm.join()
    if not is_late.is_set() and verdict != 'ok':
        raise StoreError(f'the memory file {path} is damaged: {" ".join(verdict.split())}')


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Keep other nodes off a file. Connect only inside: leaving drops SQLite's own locks on it."""
    _create_private(path)
    try:
        file = path.open('rb')
    except OSError as error:
        raise StoreError(f'the memory file {path} cannot be opened: {error.strerror}') from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise StoreError(
                f'another node is using the memory file {path}; '
                'give each its own namespace or memory_file'
            ) from None
        yield


def _create_private(path: Path) -> None:
    journal = Path(f'{path}-wal')
    try:
        if _size(path) == 0 and _size(journal) > 0:
            raise StoreError(f'the memory file {path} is missing or empty, but {journal} is not')
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StoreError(f'the memory file {path} cannot be created: {error.strerror}') from error
    if not path.is_file():
        raise StoreError(f'the memory file {path} is not a regular file')


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _connect(path: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f'{path.absolute().as_uri()}?{options}',
        uri=True,
        timeout=_BUSY_TIMEOUT_S,
        isolation_level=None,
        check_same_thread=False,
    )


def connect_reading(path: Path) -> sqlite3.Connection:
    """Open any database read-only, whatever its format."""
    # A WAL reader must create a file beside the database, which read-only media do not allow.
    frozen = not os.access(path.parent, os.W_OK) and not Path(f'{path}-wal').exists()
    return _connect(path, 'immutable=1' if frozen else 'mode=ro')


@contextmanager
def _closed_on_error(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    try:
        yield connection
    except BaseException:
        connection.close()
        raise


def _version(connection: sqlite3.Connection, path: Path) -> int:
    owner, version, tables = connection.execute(
        'SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) '
        'FROM pragma_application_id, pragma_user_version'
    ).fetchone()
    if owner != APPLICATION_ID and (owner or version or tables):
        raise StoreError(f"{path} is another program's database, not an ego3d memory")
    if version > len(MIGRATIONS):
        raise StoreError(
            f'the memory file {path} has format {version}, which is newer than this release '
            f'reads ({len(MIGRATIONS)}); upgrade ego3d_ros'
        )
    return int(version)


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    connection.execute('BEGIN IMMEDIATE')
    version = _version(connection, path)  # Again: another process may have got here first.
    for step in MIGRATIONS[version:]:
        for statement in step:
            connection.execute(statement)
    if version == 0:
        connection.execute('INSERT INTO store (uuid) VALUES (?)', (str(uuid.uuid4()),))
    connection.execute(f'PRAGMA application_id = {APPLICATION_ID}')
    connection.execute(f'PRAGMA user_version = {len(MIGRATIONS)}')
    connection.execute('COMMIT')
