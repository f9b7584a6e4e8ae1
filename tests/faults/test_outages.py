"""What was answered before is answered within a second, whatever the database is doing."""

import asyncio
import gc
import io
import os
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from prompeter import DatabaseError, NotFoundError, Registry, UnavailableError
from prompeter.registry import outage
from prompeter.storage import database, postgresql
from tests.faults.reading import live, live_set, release
from tests.helpers import in_processes, need, plain, python, statements, text
from tests.proxy import Proxy
from tests.servers import PASSWORD, Postgres, postgres_programs, wait_until

REFS = ["f/a", "f/a@1", "f/a@production"]


@pytest.fixture(autouse=True)
def _without_collections():
    """Collecting the garbage of earlier tests stops every thread, for time that is not the registry's."""
    gc.disable()
    yield
    gc.enable()


def in_time(read, *arguments):
    start = time.monotonic()
    answer = read(*arguments)
    assert time.monotonic() - start < 1
    return answer


def at_once(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def levels(caplog):
    return [record.levelname for record in caplog.records if record.name == "prompeter"]


@contextmanager
def locked(db):
    """Keep every reader waiting."""
    if "://" in db:
        with psycopg.connect(db) as connection:
            connection.execute("LOCK TABLE prompeter_versions")
            yield
    else:
        with closing(sqlite3.connect(db, isolation_level=None)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield


@pytest.fixture
def short_timeout(monkeypatch):
    for module in (database, postgresql):
        monkeypatch.setattr(module, "LOOKUP_SECONDS", 0.3)


def test_a_reader_rides_out_a_restart_and_then_sees_a_label_move(caplog):
    need(postgres_programs(), "the PostgreSQL server")
    with Postgres() as server, Registry(url := server.new_database()) as reader, Registry(url) as writer:
        release(url, "1")
        writer.set_label("staging", "f/a")
        known = [reader.get(ref) for ref in (*REFS, "f/a@staging")][:3]
        writer.remove_label("staging", "f/a")
        pytest.raises(NotFoundError, reader.get, "f/a@staging")

        server.stop("immediate")
        assert [reader.get(ref) for ref in REFS * 100] == known * 100
        assert in_processes(lambda _: live(reader), 1) == ["1"]
        for unknown in ("b", "f/a@staging"):
            pytest.raises(UnavailableError, reader.get, unknown)
        assert levels(caplog) == ["WARNING"]

        server.start()
        release(url, "2")
        assert wait_until(lambda: live(reader) == "2", seconds=5)

        server.stop()
        server.start()
        writer.rollback("production")
        assert live(reader) == "1"


def test_a_locked_database_delays_no_known_ref_or_set(db, registry):
    release(db, "1")
    assert (live(registry), live_set(registry)) == ("1", "11")
    with locked(db):
        assert set(at_once(32, lambda n: in_time((live, live_set)[n % 2], registry))) == {"1", "11"}
    release(db, "2")
    assert wait_until(lambda: (live(registry), live_set(registry)) == ("2", "22"), seconds=5)


def test_vacuum_full_behind_a_transaction_leaves_no_backends_waiting(postgres, url, short_timeout):
    def backends(condition="true"):
        ours = f"datname = '{url.rpartition('/')[2]}' AND application_name = 'reader'"
        return postgres.sql(f"SELECT count(*) FROM pg_stat_activity WHERE {ours} AND {condition}")[0][0]

    def read(number):
        while time.monotonic() < end:
            assert in_time(live, reader) == "1"
            pytest.raises(UnavailableError, reader.get, f"unknown{number}")

    with Registry(f"{url}?application_name=reader") as reader, ThreadPoolExecutor(16) as pool:
        live(reader)
        with psycopg.connect(url) as blocker:
            blocker.execute("SELECT * FROM prompeter_versions")
            vacuum = pool.submit(postgres.sql, "VACUUM FULL prompeter_versions", url.rpartition("/")[2])
            wait_until(lambda: postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
            end, waiting = time.monotonic() + 3, []
            readers = [pool.submit(read, number) for number in range(15)]
            while not all(each.done() for each in readers):
                waiting.append(backends("wait_event_type = 'Lock'"))
                time.sleep(0.05)  # Each look starts a process, and without a pause those take a whole core.
            assert [each.result() for each in readers] == [None] * 15
            assert 0 < max(waiting) <= 15
            assert wait_until(lambda: backends("wait_event_type = 'Lock'") == 0, seconds=3)
        vacuum.result()
        assert backends() <= 15


def test_a_silent_server_delays_none_of_64_threads(url):
    with Proxy(url) as proxy, Registry(proxy.url) as reader:
        known = [reader.get(ref) for ref in REFS]
        proxy.go_silent()
        assert at_once(64, lambda n: [in_time(reader.get, ref) for ref in REFS]) == [known] * 64
        release(url, "2")
        proxy.resume()
        assert wait_until(lambda: live(reader) == "2", seconds=5)


def test_aget_of_a_known_ref_does_not_queue_behind_unknown_ones(url):
    async def read():
        unknown = [asyncio.ensure_future(reader.aget(f"unknown{n}")) for n in range(24)]
        await asyncio.sleep(0.1)
        known = await asyncio.wait_for(reader.aget("f/a@production"), 1)
        assert await asyncio.wait_for(asyncio.to_thread(int), 1) == 0, "the application's own threads are used up"
        proxy.resume()
        return known.render(), {type(error) for error in await asyncio.gather(*unknown, return_exceptions=True)}

    with Proxy(url) as proxy, Registry(proxy.url) as reader:
        live(reader)
        proxy.go_silent()
        assert asyncio.run(read()) == ("1", {NotFoundError})


def test_concurrent_lookups_of_one_ref_share_the_query_that_follows_the_first(url):
    with Registry(url) as reader, ThreadPoolExecutor(20) as pool:
        reader.get("f/b")
        with statements() as seen:
            with locked(url):
                asking = [pool.submit(live, reader) for _ in range(20)]
                time.sleep(0.5)
            assert {each.result() for each in asking} == {"1"}
        assert len(seen) == 2


def test_a_get_that_starts_after_a_rollback_does_not_take_the_answer_of_a_slow_lookup(url, monkeypatch):
    has_read = threading.Event()

    def slow_at_first(*arguments):
        found = lookup(*arguments)
        if not has_read.is_set():
            has_read.set()
            rolled_back.wait(10)
            time.sleep(0.15)
        return found

    release(url, "2")
    with Registry(url) as reader, Registry(url) as writer, ThreadPoolExecutor(1) as pool:
        lookup, rolled_back = reader._backend.lookup, threading.Event()
        monkeypatch.setattr(reader._backend, "lookup", slow_at_first)
        earlier = pool.submit(live, reader)
        assert has_read.wait(10)
        writer.rollback("production")
        rolled_back.set()
        assert live(reader) == "1"
        earlier.result()


def test_a_get_that_starts_after_a_release_sees_it_while_other_threads_ask(db, registry):
    done = threading.Event()

    def keep_asking():
        while not done.wait(0.0005):
            live(registry)

    release(db, "0")
    with ThreadPoolExecutor(3) as pool, Registry(db) as writer:
        askers = [pool.submit(keep_asking) for _ in range(3)]
        try:
            for number in map(str, range(1, 40)):
                writer.set_label("production", writer.publish("f/a", plain(number)).ref)
                assert live(registry) == number
        finally:
            done.set()
        assert [each.result() for each in askers] == [None] * 3


@pytest.mark.parametrize("copied", [0, 1000, 4096, 20_000])
def test_copying_a_backup_over_the_file_gives_the_last_answer_and_then_the_backups(copied):
    for path, word in (("live.db", "1"), ("backup.db", "B")):
        release(path, word)
    backup = Path("backup.db").read_bytes()
    with Registry("live.db") as reader:
        assert live(reader) == "1"
        with Path("live.db").open("wb", buffering=0) as file:
            file.write(backup[:copied])
            assert live(reader) == "1"
            file.write(backup[copied:])
        assert wait_until(lambda: live(reader) == "B", seconds=5)
        assert reader.publish("f/a", plain("next")).version == 2


def test_every_step_of_a_restore_gives_the_last_answer(postgres, url, monkeypatch):
    monkeypatch.setattr(outage, "FIRST_DELAY_SECONDS", 0)
    name = url.rpartition("/")[2]
    with Registry(url) as reader:
        reader.set_label("production", reader.publish("child", text("{% include 'f/a' %}")).ref)
        postgres.client("pg_dump", "--format=custom", "--rows-per-insert=1000", "--file=backup", name)
        script = postgres.client("pg_restore", "--clean", "--file=-", "backup")
        commands = "\n".join(line for line in script.splitlines() if not line.startswith(("--", "\\")))
        steps = [step for step in commands.split(";\n") if "prompeter_" in step]
        assert len(steps) > 40
        for step in ["SELECT 1", *steps]:
            postgres.sql(step, name)
            assert (live(reader), live_set(reader), reader.get("child@production").render()) == ("1", "11", "1"), step
            with Registry(url) as newcomer:
                try:
                    assert live(newcomer) == "1"
                except (DatabaseError, NotFoundError) as error:
                    assert "Did you mean 'production'" not in str(error) and "Did you mean 'f/a'" not in str(error)
        release(url, "2")
        assert live(reader) == "2"


def test_a_changed_password_is_tried_ever_less_often_and_logged_again_and_again(postgres, url, caplog, monkeypatch):
    monkeypatch.setattr(outage, "REMINDER_SECONDS", 1)
    name = url.rpartition("/")[2]
    postgres.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
    with Proxy(postgres.url(name, f"{name}:{PASSWORD}")) as proxy, Registry(proxy.url) as reader:
        live(reader)
        postgres.sql(f"ALTER ROLE {name} PASSWORD 'changed'")
        postgres.sql(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = '{name}'")
        end = time.monotonic() + 3.5
        while time.monotonic() < end:
            assert live(reader) == "1"
            time.sleep(0.005)
        assert proxy.connections <= 6
        assert levels(caplog) == ["ERROR"] * 4
        assert "password authentication failed" in caplog.records[-1].message


def test_long_operations_that_use_up_the_pool_are_no_outage(url, caplog):
    may_go_on = threading.Event()

    class SlowFile(io.StringIO):
        def write(self, line):
            may_go_on.wait(30)
            return super().write(line)

    with Registry(url) as reader, ThreadPoolExecutor(20) as pool:
        live(reader)
        try:
            dumps = [pool.submit(reader.dump, SlowFile()) for _ in range(20)]
            time.sleep(0.5)
            release(url, "2")
            assert (in_time(live, reader), in_time(reader.get, "f/b").version, levels(caplog)) == ("2", 2, [])
        finally:
            may_go_on.set()
        assert {each.result() for each in dumps} <= {2, 4}


def test_a_connection_that_a_nat_has_dropped_is_replaced(url, short_timeout):
    with Proxy(url) as proxy, Registry(proxy.url) as reader:
        live(reader)
        proxy.forget_connections()
        assert reader.get("f/b").render() == "1"
        proxy.forget_connections()
        release(url, "2")
        assert wait_until(lambda: live(reader) == "2", seconds=5)


def test_a_server_that_goes_silent_is_given_up(url, short_timeout, monkeypatch):
    monkeypatch.setitem(postgresql._SETTINGS, "connect_timeout", 2)
    with Proxy(url) as proxy, Registry(proxy.url) as reader:
        live(reader)
        proxy.go_silent()
        start = time.monotonic()
        pytest.raises(UnavailableError, reader.get, "f/b").match("timeout")
        assert time.monotonic() - start < 6


def test_a_server_that_accepts_and_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(UnavailableError, match="timeout"):
        Registry(f"postgresql://me@127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=2").get("a")


def test_a_fork_does_not_wait_for_a_thread_that_waits_for_the_write_lock(db, registry):
    release(db, "1")
    live(registry)
    holder = psycopg.connect(db) if "://" in db else sqlite3.connect(db, isolation_level=None)
    with ThreadPoolExecutor(1) as pool, closing(holder):
        holder.execute(postgresql.PostgreSQL.begin_write.rpartition(";")[2] if "://" in db else "BEGIN IMMEDIATE")
        waiting = pool.submit(registry.publish, "new", plain("x"))
        time.sleep(0.3)
        if (child := in_time(os.fork)) == 0:
            with suppress(BaseException):
                os._exit(int(registry.get("f/b").version != 1))
            os._exit(2)
        assert (in_time(registry.get, "f/b").version, os.waitpid(child, 0)[1], waiting.done()) == (1, 0, False)
        holder.rollback()
        assert waiting.result().version == 1


def test_a_process_exits_at_once_while_a_lookup_hangs_and_reads_while_it_exits(url):
    code = """
        import atexit, sys, psycopg
        from prompeter import Registry
        registry, blocker = Registry(sys.argv[1]), psycopg.connect(sys.argv[1])
        registry.get("f/a@production")
        blocker.execute("LOCK TABLE prompeter_labels")
        registry.get("f/a@production")
        atexit.register(lambda: print(registry.get("f/b").version, registry.get("f/b").version))
    """
    assert python(code, url, seconds=4.5) == "1 1\n"
