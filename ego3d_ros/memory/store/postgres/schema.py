"""Connects to a database, and makes or checks the memory in it."""

import os
from importlib.resources import files
from typing import Any

import psycopg
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict

from ego3d_ros.core.errors import NoMemoryError, StoreError
from ego3d_ros.memory.store.location import Database
from ego3d_ros.memory.store.postgres.dialect import adapters
from ego3d_ros.memory.store.schema import MIGRATIONS

Connection = psycopg.Connection[Any]

_OLDEST_SERVER = 15
_OLDEST_PGVECTOR = 0, 7
WRITE_LOCK = f'SELECT pg_advisory_xact_lock({int.from_bytes(b"Eg3D", "big")})'
"""Held by whoever writes, so that sequence numbers commit in their order."""
# Without these, a server that has gone silent is waited for during a quarter of an hour.
_CONNECTION = {
    'connect_timeout': '5',
    'keepalives_idle': '10',
    'keepalives_interval': '2',
    'tcp_user_timeout': '20000',
    'fallback_application_name': 'ego3d',
}
_SESSION = {
    'lock_timeout': '30s',
    'default_transaction_isolation': 'read committed',
    'standard_conforming_strings': 'on',
    # The queries are short, and go by indexes also while the statistics are those of a new table.
    'jit': 'off',
    'enable_seqscan': 'off',
    'random_page_cost': '1.1',
    'work_mem': '32MB',
}
# A node that freezes, or whose machine vanishes, must not keep the others from writing.
_WRITER = {
    'idle_in_transaction_session_timeout': '120s',
    'tcp_keepalives_idle': '10',
    'tcp_keepalives_interval': '2',
    'tcp_user_timeout': '20000',
}
# A plan for any values can be far slower than one for a question's own.
_READER = {'default_transaction_read_only': 'on', 'plan_cache_mode': 'force_custom_plan'}
_VECTOR = """SELECT extversion, extnamespace::regnamespace::text
    FROM pg_extension WHERE extname = 'vector'"""
_TABLES = """SELECT relname FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
    WHERE nspname = 'ego3d'"""
_HINTS = {
    'password': 'check its line in ~/.pgpass or PGPASSFILE, which must have mode 600',
    'permission denied for': 'its user must own it',
    'No such file': 'no server has its socket there',
    'Connection refused': 'no server is running there',
}


def failure(database: Database, error: psycopg.Error) -> StoreError:
    """Return an error of one line. It leaves out the server's details, which may quote a record."""
    reason = error.diag.message_primary or str(error).strip().partition('\n')[0]
    reason = ' '.join(reason.rpartition('failed: ')[2].split()).removeprefix('FATAL: ')
    hint = next((f'; {hint}' for part, hint in _HINTS.items() if part in reason), '')
    return StoreError(f'the database {database} cannot be used: {reason.rstrip(".")}{hint}')


def connect(database: Database, *, writing: bool, creating: bool) -> Connection:
    """Return a connection that is in no transaction. A memory that is refused is left as it was."""
    try:
        given = conninfo_to_dict(database.url).keys()
        if 'PGCONNECT_TIMEOUT' in os.environ:
            given = given | {'connect_timeout'}  # type: ignore[assignment]
        options: dict[str, Any] = {k: v for k, v in _CONNECTION.items() if k not in given}
        connection = psycopg.connect(
            database.url,
            autocommit=True,
            context=adapters(),
            cursor_factory=psycopg.RawCursor,
            client_encoding='UTF8',
            **options,
        )
        try:
            _prepare(connection, database, writing=writing, creating=creating)
        except BaseException:
            connection.close()
            raise
    except psycopg.Error as error:
        raise failure(database, error) from None
    return connection


def check_creatable(database: Database) -> None:
    """Say why a memory could not be made in a database that has none, by making and undoing it."""
    try:
        with (
            psycopg.connect(database.url, autocommit=True, connect_timeout=5) as connection,
            connection.transaction(force_rollback=True),
        ):
            _create(connection, database)
    except psycopg.Error as error:
        raise failure(database, error) from None


def _prepare(connection: Connection, database: Database, *, writing: bool, creating: bool) -> None:
    settings = _SESSION | (_WRITER if writing else _READER)
    connection.execute(
        'SELECT set_config(name, value, false) FROM unnest($1, $2) AS given(name, value)',
        [list(settings), list(settings.values())],
    )
    tables = {name for (name,) in connection.execute(_TABLES)}
    if not tables:
        if not creating:
            raise NoMemoryError(f'there is no memory in the database {database}')
        with connection.transaction():
            connection.execute(WRITE_LOCK)
            if not connection.execute(_TABLES).fetchone():  # Another may have got here first.
                _create(connection, database)
    elif not {'format', 'records'} <= tables:
        raise StoreError(f"the schema ego3d of {database} is another program's, not a memory")
    for (version,) in connection.execute('SELECT number FROM ego3d.format').fetchall():
        if version > len(MIGRATIONS):
            raise StoreError(
                f'the database {database} has format {version}, which is newer than this release '
                f'reads ({len(MIGRATIONS)}); upgrade ego3d_ros'
            )
    _find_names(connection, database)


def _create(connection: Connection, database: Database) -> None:
    if (server := connection.info.server_version // 10000) < _OLDEST_SERVER:
        raise StoreError(f'{database} is PostgreSQL {server}; {_OLDEST_SERVER} or later is needed')
    if (encoding := connection.info.parameter_status('server_encoding')) != 'UTF8':
        raise StoreError(f'the database {database} has the encoding {encoding}; UTF8 is needed')
    try:
        connection.execute('CREATE EXTENSION IF NOT EXISTS vector')
    except errors.InsufficientPrivilege:
        raise StoreError(
            f'the database {database} lacks the extension pgvector; '
            'have a superuser run CREATE EXTENSION vector in it'
        ) from None
    except (errors.FeatureNotSupported, errors.UndefinedFile):
        raise StoreError(
            f'the server of {database} lacks the extension pgvector; install it there'
        ) from None
    # Even with IF NOT EXISTS, this takes a right that the owner of a ready-made schema may lack.
    if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'ego3d'").fetchone():
        connection.execute('CREATE SCHEMA ego3d')
    _find_names(connection, database)
    connection.execute(files(__package__).joinpath('schema.sql').read_bytes())


def _find_names(connection: Connection, database: Database) -> None:
    version, holder = connection.execute(_VECTOR).fetchone() or ('0', '')
    if tuple(map(int, version.split('.')[:2])) < _OLDEST_PGVECTOR:
        raise StoreError(f'the database {database} needs the extension pgvector, 0.7 or later')
    connection.execute(sql.SQL('SET search_path = ego3d, {}').format(sql.SQL(holder)))
