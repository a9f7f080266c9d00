"""What only a database has: a URL, a server that may be down, and several writers."""

import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from ego3d_benchmarks.postgres_server import running_server
from ego3d_ros.api import Ego3d
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, InputError, NoMemoryError, StoreError
from ego3d_ros.core.records import Tombstone
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.doctor import machine
from ego3d_ros.memory.store import backup
from ego3d_ros.memory.store.location import Database, locate
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.retention import prune
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync import peers, replication
from test.memory.samples import (
    LATER_NS,
    OPEN,
    at,
    catch_up,
    episode,
    keyframe,
    note,
    raw_bytes,
    texts,
)


@pytest.fixture
def database(postgres):
    return postgres.new_database()


@pytest.fixture(scope='module')
def own_server(postgres):
    """One that can be crashed, and that asks all but its superuser for a password."""
    with running_server() as server:
        rules = 'local all ego3d trust\nlocal all all scram-sha-256\n'
        (server.data / 'pg_hba.conf').write_text(rules)
        server.run('SELECT pg_reload_conf()')
        yield server


def eventually(attempt):
    patience = Deadline(20)
    while True:
        try:
            return attempt()
        except StoreError:
            patience.check()
            time.sleep(0.1)


@pytest.mark.parametrize(
    'url',
    [
        'postgresql://me:hunter2@base/fleet',
        'postgres://me:hunter2/x#y@base/fleet',
        'postgresql://me:hunter2?@base/fleet',
        'postgresql://base/fleet?password=hunter2',
        'postgresql://base/fleet?sslmode=require&pass%77ord=hunter2',
        'postgresql+psycopg://me:hunter2@base/fleet',
        'postgresql:/me:hunter2@base/fleet',
        'mysql://me:hunter2@base/fleet',
        'host=base password=hunter2',
        'port=5432 password=hunter2',
        'jdbc:postgresql://me:hunter2@base/fleet',
        '"postgresql://me:hunter2@base/fleet"',
    ],
)
def test_a_password_or_another_kind_of_url_is_refused_and_not_repeated(url):
    for read in (locate, lambda text: StoreSettings.parse({'memory_file': text})):
        with pytest.raises(InputError, match=r'pgpass|such as postgresql') as refusal:
            read(url)
        assert 'hunter2' not in str(refusal.value)


def test_urls_and_files_are_told_apart():
    for url in (
        'postgresql:///fleet',
        'postgresql://base:5432/fleet?user=me@corp',
        'postgres://me@[::1]:5433/fleet?sslmode=require',
    ):
        assert locate(url) == Database(url)
    for name in ('postgres.db', 'a:b@c.db', 'runs/password=1.db'):
        assert locate(name) == Path(name)


def test_the_password_comes_from_libpqs_file_and_needs_no_superuser(
    own_server, tmp_path, monkeypatch
):
    own_server.run("CREATE USER base PASSWORD 'hunter2'")
    own_server.run('CREATE DATABASE fleet OWNER base')
    database, file = own_server.database('fleet', 'base'), tmp_path / 'pgpass'
    monkeypatch.setenv('PGPASSFILE', str(file))
    file.touch(0o600)
    file.write_text('*:*:*:base:hunter3\n')
    with pytest.raises(StoreError, match='password authentication failed') as refusal:
        MemoryStore(database)
    assert 'hunter' not in str(refusal.value)
    file.write_text('*:*:*:base:hunter2\n')
    with pytest.raises(StoreError, match='have a superuser run CREATE EXTENSION vector'):
        MemoryStore(database)
    own_server.run('CREATE EXTENSION vector', database)
    with MemoryStore(database) as store:
        store.add([note('kept'), note('erased', 5)])
        forget(store, [Tombstone('', at(5), at(6))])
        assert texts(store) == ['kept']


@pytest.mark.parametrize(
    ('spoiling', 'reason'),
    [
        ('UPDATE ego3d.format SET number = 99', 'format 99, which is newer'),
        ('DROP TABLE ego3d.format', "another program's"),
        ('DROP EXTENSION vector CASCADE', 'needs the extension pgvector'),
    ],
)
def test_a_database_that_cannot_be_used_gets_one_line(postgres, database, spoiling, reason):
    MemoryStore(database).close()
    postgres.run(spoiling, database)
    for opening in (MemoryStore, MemoryReader):
        with pytest.raises(StoreError, match=reason):
            opening(database)


def test_a_wrong_url_gets_one_line(postgres, tmp_path):
    for url, reason in (
        (postgres.database('absent').url, 'database "absent" does not exist'),
        (f'postgresql:///fleet?host={tmp_path}', 'No such file'),
        (f'{postgres.database("postgres")}?colour=red', 'colour'),
    ):
        with pytest.raises(StoreError, match=reason) as refusal:
            MemoryStore(Database(url))
        assert '\n' not in str(refusal.value)


def test_a_reader_makes_and_changes_nothing(database):
    with pytest.raises(NoMemoryError):
        MemoryReader(database)
    MemoryStore(database).close()
    with MemoryReader(database) as reader, pytest.raises(StoreError, match='read-only'):
        reader.query('DELETE FROM records')


def test_both_engines_have_the_same_tables_and_a_copy_takes_them_all(database, tmp_path):
    with MemoryStore(tmp_path / 'a.db') as file, MemoryStore(database) as shared:
        names = file.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        tables = {name for (name,) in names if not name.startswith(('search', 'sqlite_'))}
        assert tables == {*backup.TABLES, 'removals'}
        for table in tables:
            assert file.engine.columns(table) == shared.engine.columns(table)


def test_writers_that_start_together_share_one_log_without_gaps(database):
    def write(agent):
        with MemoryStore(database) as store:
            for number in range(25):
                store.add([note(str(number), number, agent)])
            return store.uuid

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(write, 'abcd'))) == 1
    with MemoryReader(database) as reader:
        assert sorted(record.seq for record in reader.records()) == [*range(1, 101)]


def test_two_nodes_that_got_the_same_reply_store_it_once(database, tmp_path):
    with MemoryStore(database) as one, MemoryStore(database) as two:
        with MemoryStore(tmp_path / 'a.db') as robot:
            robot.add([note('first')])
            pull = replication.ask(one, 'a', LATER_NS, 10_000, OPEN)
            late = replication.answer(robot, pull.request, LATER_NS, OPEN)
            robot.add([note('second', 1)])
            catch_up(two, 'a', robot)
            replication.receive(one, pull, late, LATER_NS, OPEN)
            catch_up(one, 'a', robot)
        assert (texts(one), one.head, len(peers.peers(two))) == (['first', 'second'], 2, 1)


def test_a_failed_statement_cannot_leave_half_a_transaction(database):
    with MemoryStore(database) as store:

        def write():
            with store.transaction():
                store.add([note('half')])
                with pytest.raises(StoreError, match='division by zero'):
                    store.query('SELECT 1 / 0')

        with pytest.raises(StoreError, match='whole write'):
            write()
        store.add([note('whole')])
        assert texts(store) == ['whole']


def test_a_deadline_stops_a_statement_in_the_server(database):
    with MemoryStore(database) as store:
        cancelled = Deadline()
        threading.Timer(0.1, cancelled.cancel).start()
        for deadline in (cancelled, Deadline(0.2)):
            with pytest.raises(DeadlineError), store.snapshot():
                store.query('SELECT pg_sleep(1000)', (), deadline)
        assert store.records() == []


def test_a_deadline_does_not_wait_for_a_server_that_has_frozen(database):
    with MemoryStore(database) as store:
        ((pid,),) = store.query('SELECT pg_backend_pid()')
        os.kill(pid, signal.SIGSTOP)
        try:
            with pytest.raises(DeadlineError):
                store.records(deadline=Deadline(0.1))
        finally:
            os.kill(pid, signal.SIGCONT)
        assert store.records() == []


def test_a_reply_from_before_a_robot_was_reflashed_makes_no_namesake(database, tmp_path):
    with MemoryStore(database) as base, MemoryStore(tmp_path / 'old.db') as old:
        catch_up(base, 'a', old, now_ns=at(0))
        pull = replication.ask(base, 'a', at(1), 10_000, OPEN)
        late = replication.answer(old, pull.request, at(1), OPEN)
        with MemoryStore(tmp_path / 'new.db') as new:
            catch_up(base, 'a', new, now_ns=at(2))
            replication.receive(base, pull, late, at(3), OPEN)
            catch_up(base, 'a', new, now_ns=at(4))
        assert [peer.name for peer in peers.peers(base)] == ['a']


def test_a_crash_takes_the_records_and_their_cursor_together(own_server, tmp_path):
    with MemoryStore(own_server.new_database()) as base, MemoryStore(tmp_path / 'a.db') as robot:
        robot.add([note('first')])
        catch_up(base, 'a', robot)
        robot.add([note('second', 1)])

        def interrupted():
            with base.transaction():
                catch_up(base, 'a', robot)
                own_server.crash()
                own_server.start()
                with pytest.raises(StoreError):
                    base.add([note('stray')])
                base.add([note('stray')])  # It must not go on outside the transaction.

        with pytest.raises(StoreError):
            interrupted()
        assert (texts(base), peers.peers(base)[0].cursor) == (['first'], 1)
        catch_up(base, 'a', robot)
        assert texts(base) == ['first', 'second']


def test_answers_say_that_the_database_is_down_and_come_back_with_it(own_server):
    database = own_server.new_database()
    with (
        MemoryStore(database) as store,
        closing(Ego3d({'embedding_model': 'none'}, memory=database.url, use_vlm=False)) as base,
    ):
        store.add([note('I saw a forklift.')])
        assert base.ask('Who saw a forklift?').status == 'ok'
        own_server.crash()
        answer = base.ask('Who saw a forklift?')
        own_server.start()
        assert (answer.status, 'cannot be used' in answer.text) == ('no_data', True), answer
        eventually(lambda: store.add([note('I saw a ladder.', 5, 'b')]))
        time.sleep(1)  # For so long, a connection that has failed is not tried again.
        assert base.ask('Who saw a ladder?').text.startswith('b')


def test_erased_text_leaves_sql_at_once_and_the_tables_files_on_vacuum_full(postgres, database):
    with MemoryStore(database) as store:
        store.add(note(f'xylophone {n}' if n % 2 else f'kept {n}', n % 2 * 500) for n in range(400))
        store.query('ANALYZE')
        assert b'lophon' in raw_bytes(database)
        forget(store, [Tombstone('', at(500), at(501))])
        assert b'lophon' not in raw_bytes(database)
        ((number,),) = store.query('SELECT oid FROM pg_database WHERE datname = current_database()')
    for statement in ('VACUUM FULL', 'CHECKPOINT'):
        postgres.run(statement, database)
    stored = b''.join(each.read_bytes() for each in (postgres.data / f'base/{number}').iterdir())
    assert (b'kept' in stored, b'lophon' in stored) == (True, False)


def test_a_dump_is_restored_as_a_memory_that_answers_and_erases(postgres, database, tmp_path):
    with MemoryStore(database) as store:
        store.add([note('I saw a forklift.'), keyframe(5, detector='owl')])
    dump, restored = tmp_path / 'fleet.dump', postgres.new_database()
    postgres.run('CREATE EXTENSION vector', restored)
    for program, *arguments in (
        ('pg_dump', '--format=custom', '--schema=ego3d', f'--file={dump}', database.url),
        ('pg_restore', '--single-transaction', '--no-owner', f'--dbname={restored}', dump),
    ):
        subprocess.run([postgres.programs / program, *arguments], check=True)
    with closing(Ego3d({'embedding_model': 'none'}, memory=restored.url, use_vlm=False)) as base:
        assert base.ask('Who saw a forklift?').status == 'ok'
    with MemoryStore(restored) as store:
        assert forget(store, [Tombstone('', at(0), at(9))]) == 2
    assert b'forklift' not in raw_bytes(restored)


def test_the_doctor_tries_making_the_memory_and_leaves_none(postgres, database):
    postgres.run("CREATE DATABASE narrow ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    for location, level in ((database, 'ok'), (postgres.database('narrow'), 'fail')):
        assert machine._database(location).level == level
    with pytest.raises(NoMemoryError):
        MemoryReader(database)


def test_the_limit_on_a_files_size_takes_nothing_from_a_database(database):
    with MemoryStore(database) as store:
        store.add(episode(f'{n} ' * 200, 30 * n) for n in range(2000))
        assert store.used_bytes() > 1e6
        assert prune(store, StoreSettings(max_disk_mb=1), at(10**5)) == 0
