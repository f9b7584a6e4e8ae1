import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory

from prompeter import DatabaseError, Registry
from prompeter.registry import database, loading
from prompeter.registry.tables import REVISION, REVISION_TABLE
from tests.helpers import PROMPTS, ROOT, in_processes, plain, python, sql, text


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


def test_a_newer_schema_is_refused_even_by_a_running_writer(db, registry):
    registry.publish("a", text("x"))
    sql(db, f"UPDATE {REVISION_TABLE} SET version_num = '9999'")
    with Registry(db) as other:
        for use in (other.search, other.upgrade, lambda: registry.publish("a", text("y"))):
            with pytest.raises(DatabaseError, match="upgrade Prompeter"):
                use()


def test_an_older_schema_upgrades_itself_only_on_sqlite(db, registry, monkeypatch):
    registry.publish("a", text("x"))
    upgrades = []
    monkeypatch.setattr(database, "REVISION", "9999")
    monkeypatch.setattr("alembic.command.upgrade", lambda _, revision: upgrades.append(revision))
    with Registry(db) as later:
        if "://" in db:
            with pytest.raises(DatabaseError, match="prompeter db upgrade"):
                later.search()
        else:
            assert (len(later.search()), upgrades) == (1, ["9999"])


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


def test_aget_and_asearch_leave_the_event_loop_free(local, monkeypatch):
    local.publish("a", text("x"))
    threads, rows = [], database.Database.rows
    monkeypatch.setattr(
        database.Database, "rows", lambda *given: threads.append(threading.current_thread()) or rows(*given)
    )

    async def read():
        return (await local.aget("a")).version, len(await local.asearch())

    assert asyncio.run(read()) == (1, 1)
    assert len(threads) == 2
    assert threading.current_thread() not in threads


def test_the_cache_is_bounded(local, monkeypatch):
    monkeypatch.setattr(loading, "CACHED_ENTRIES", 10)
    for prompt in local.publish_many({f"n{n}": plain(str(n)) for n in range(50)}):
        assert local.get(prompt.ref) == prompt
    assert max(len(local._answers), len(local._store.loader.cache.entries)) <= 10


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
    assert python(code) == "13\n"
