import asyncio
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest
import sqlalchemy
from alembic.script import ScriptDirectory

from prompeter import DatabaseError, Registry
from prompeter.registry import cache
from prompeter.storage.tables import REVISION, REVISION_TABLE
from tests.helpers import PROMPTS, ROOT, in_processes, names, plain, python, sql, text


def alembic(db, *arguments):
    command = [sys.executable, "-m", "alembic", *arguments]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"PROMPETER_DB": db}, check=True)


def test_the_alembic_command_migrates_to_exactly_the_tables_that_we_use(db, registry):
    sql(db, "CREATE TABLE alembic_version (version_num TEXT)", "INSERT INTO alembic_version VALUES ('theirs')")
    alembic(db, "upgrade", "head")
    alembic(db, "check")
    assert registry.search() == []
    assert sql(db, "SELECT * FROM alembic_version") == [("theirs",)]
    assert ScriptDirectory(str(ROOT / "migrations")).get_current_head() == REVISION


def test_a_read_creates_nothing(db, registry):
    for read in (
        lambda: registry.get("a"),
        registry.search,
        registry.keywords,
        registry.verify,
        lambda: registry.archive("a"),
    ):
        with pytest.raises(DatabaseError, match="there is no registry at"):
            read()
    assert list(Path().iterdir()) == []
    assert (registry.upgrade(), registry.upgrade()) == (None, REVISION)


def test_a_newer_schema_is_read_only_if_it_says_so_and_is_never_written_or_dumped(db, registry):
    registry.publish("a", text("x"))
    sql(db, f"UPDATE {REVISION_TABLE} SET version_num = '9999'")
    with Registry(db) as other:
        assert (other.get("a").version, names(other.search())) == (1, ["a"])
        for use in (other.upgrade, lambda: other.dump("dump.jsonl"), lambda: registry.publish("a", text("y"))):
            pytest.raises(DatabaseError, use).match("upgrade Prompeter")
    sql(db, "UPDATE prompeter_compatibility SET oldest_reader = '9999'")
    with Registry(db) as other:
        pytest.raises(DatabaseError, other.get, "a").match("upgrade Prompeter")


def test_several_hosts_and_a_socket_path_are_read_as_libpq_reads_them(postgres):
    name = postgres.new_database().rpartition("/")[2]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hosts = f"127.0.0.1:{closed.getsockname()[1]},127.0.0.1:{postgres.port}"
        socket_path = f"{quote(str(postgres.folder), safe='')}:{postgres.port}"
        for version, host in enumerate((hosts, socket_path), 1):
            with Registry(f"postgresql://admin@{host}/{name}?target_session_attrs=read-write") as registry:
                assert (registry.publish("a", text(host)).version, host in repr(registry)) == (version, True)


def test_a_latin1_database_works_and_names_the_text_that_it_cannot_hold(postgres):
    postgres.sql("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    with Registry(postgres.url("latin")) as registry:
        registry.import_files(PROMPTS / "SQLAgent", PROMPTS / "Actor", root=PROMPTS, label="production")
        registry.publish("støtte/ÿ", plain("Spørgsmål", keywords=["æble"]))
        assert names(registry.search(["Æble"], text="SPØRG", prefix="støtte/ÿ")) == ["støtte/ÿ"]
        assert (len(registry.prompt_set("SQLAgent", label="production")), registry.status(PROMPTS / "Actor").new) == (
            4,
            ["main"],
        )
        with pytest.raises(DatabaseError, match="encoding is UTF8"):
            registry.publish("a", plain("日本"))
        assert registry.verify().versions == registry.dump("dump.jsonl") == 6


@pytest.mark.parametrize("path", ["a%20b?c#d.db", "ø x.db"])
def test_a_path_is_taken_as_typed(path):
    with Registry(path) as registry:
        registry.publish("a", text("x"))
    assert [found.name for found in Path().iterdir()] == [path]


def test_the_default_and_the_forms_of_a_url(monkeypatch, postgres, tmp_path):
    for url in (
        "sqlite:///a.db",
        tmp_path / "b.db",
        "sqlite://",
        postgres.new_database().replace("postgresql", "postgres"),
    ):
        monkeypatch.setenv("PROMPETER_DB", str(url))
        with Registry() as registry, ThreadPoolExecutor(1) as other_thread:
            registry.publish("a", text("x"))
            assert other_thread.submit(registry.get, "a").result().version == 1
    assert sorted(path.name for path in Path().iterdir()) == ["a.db", "b.db"]


def test_a_replaced_file_is_seen_by_a_running_reader(local):
    with Registry() as other:
        other.publish("a", text("old"))
    local.upgrade()
    with Registry("new.db") as restored:
        restored.publish("a", text("new"))
    Path("new.db").replace("prompeter.db")
    assert local.get("a").render() == "new"
    assert local.publish("a", text("newer")).version == 2


def test_threads_share_one_registry_from_its_first_write(registry):
    def work(n):
        return registry.get(registry.publish("a", plain(str(n))).ref).render()

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(work, range(48))) == list(map(str, range(48)))


def use_inherited(index, registry):
    return registry.get(registry.publish(f"child{index}", plain("x")).name).version


def test_a_registry_survives_forks_while_its_threads_are_busy(registry):
    registry.publish("a", plain("x"))
    done = threading.Event()

    def keep_busy(n):
        while not done.is_set():
            registry.publish(
                f"busy{n}", plain(str(registry.get("a").version + len(registry.search(all_versions=True))))
            )
            done.wait(0.002)

    with ThreadPoolExecutor(2) as pool:
        busy = [pool.submit(keep_busy, n) for n in range(2)]
        try:
            assert in_processes(use_inherited, 6, registry) == [1] * 6
        finally:
            done.set()
        assert [thread.result() for thread in busy] == [None, None]


def test_aget_and_asearch_leave_the_event_loop_free(local):
    local.publish("a", text("x"))
    threads = set()

    def note(*_):
        threads.add(threading.current_thread())

    async def read():
        return [(await local.aget("a")).version for _ in range(2)], len(await local.asearch())

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", note)
    try:
        assert asyncio.run(read()) == ([1, 1], 1)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", note)
    assert threads and threading.current_thread() not in threads


@pytest.mark.parametrize(("limit", "value"), [("MAX_ENTRIES", 10), ("MAX_CHARACTERS", 400)])
def test_the_cache_is_bounded_and_keeps_the_refs_in_use(local, monkeypatch, limit, value):
    monkeypatch.setattr(cache, limit, value)
    for prompt in local.publish_many({f"N{n}": plain(str(n)) for n in range(50)}):
        assert (local.get(prompt.ref), local.get("n0").render()) == (prompt, "0")
    Path("prompeter.db").unlink()
    assert (local.get("n0").render(), local.get("n49@1").render()) == ("0", "49")
    pytest.raises(DatabaseError, local.get, "n30@1")


def test_threads_may_all_make_the_first_read_of_a_process(local):
    local.import_files(PROMPTS)
    code = """
        import sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from prompeter import Registry

        registry = Registry()
        names = [record.name for record in registry.search()] * 2
        barrier = threading.Barrier(len(names))
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(len(names)) as pool:
            print(len(set(pool.map(lambda name: (barrier.wait(), registry.get(name).preview())[1], names))))
    """
    assert python(code) == "15\n"
