"""Release 0.1.0, taken from this repository's history, writes a registry and keeps running through the upgrade."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import textwrap
from pathlib import Path

import pytest
import sqlalchemy

from prompeter import DatabaseError, LockFile, Registry, load_lock
from prompeter.storage.tables import REVISION_TABLE
from tests.helpers import ROOT, in_processes, live, names, need, plain, python, sql, write
from tests.servers import PASSWORD

RELEASE = "38662c6"
HISTORY = """
    import sys, pathlib, prompeter
    registry = prompeter.Registry(sys.argv[1])
    registry.import_files("prompts", label="staging")
    for word in ("good", "bad"):
        pathlib.Path("p/part.j2").write_text(word)
        registry.import_files("p", label="production", message=word)
    registry.rollback("production", "part", "user")
    prompeter.LockFile().add(registry, "user@production", "summary@1")
    registry.dump("dump.jsonl")
"""
READER = """
    import logging, sys, threading, prompeter
    logging.basicConfig(stream=sys.stdout)
    registry, done = prompeter.Registry(sys.argv[1]), threading.Event()
    threading.Thread(target=lambda: (sys.stdin.read(), done.set())).start()
    last = None
    while not done.wait(0.002):
        if (text := registry.get("user@production").render()) != last:
            print(last := text, flush=True)
"""
FILES = {
    "user.j2": "<{% include 'part' %}>",
    "tooled.yaml": "template: x\nconfig: {tools: [{name: a, description: Full refund}]}",
}
OLD_TABLES = "names versions keywords dependencies labels events"


@pytest.fixture(scope="module")
def old_code(tmp_path_factory):
    """The environment in which Python imports release 0.1.0."""
    archive = subprocess.run(
        ["git", "archive", RELEASE, "prompeter", "migrations", "prompts"], cwd=ROOT, capture_output=True
    )
    need(archive.returncode == 0, f"the commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    (folder / "migrations").rename(folder / "prompeter/migrations")
    return os.environ | {"PYTHONPATH": str(folder)}


def write_history(db, old_code):
    shutil.copytree(Path(old_code["PYTHONPATH"], "prompts"), "prompts")
    write(FILES, "p")
    python(HISTORY, db, env=old_code)
    assert sql(db, f"SELECT * FROM {REVISION_TABLE}") == [("0001",)]


@pytest.fixture
def old(db, old_code):
    write_history(db, old_code)
    return db


def is_whole(registry):
    assert registry.verify() == (18, [])
    listed = [(r.number, r.label, len(r.moves), r.message, r.is_rollback, r.undone) for r in registry.releases()]
    assert listed == [
        (4, "production", 2, "", True, False),
        (3, "production", 2, "bad", False, True),
        (2, "production", 3, "good", False, False),
        (1, "staging", 13, "", False, False),
    ]
    assert names(registry.search(text="full refund")) == ["tooled"]
    assert (LockFile().check(registry), load_lock()["user"]) == ([], registry.get("user@production"))
    report = registry.import_files("prompts", "p", label="production", dry_run=True)
    assert (report.new, report.changed, report.behind, sorted(report.held)) == ([], [], [], ["part", "user"])
    return True


def test_its_database_and_its_dump_open_whole_with_releases_and_holds(old, new_db):
    with Registry(old) as upgraded, Registry(new_db()) as loaded:
        assert (upgraded.upgrade(), loaded.load("dump.jsonl")) == ("0001", 18)
        for name, registry in (("upgraded", upgraded), ("loaded", loaded)):
            assert is_whole(registry)
            registry.dump(f"{name}.jsonl")
        assert Path("upgraded.jsonl").read_text() == Path("loaded.jsonl").read_text()
        assert upgraded.import_files(write({"part.j2": "fixed"}, "p"), label="production").labelled == ["part", "user"]
        assert [len(upgraded.rollback("production")) for _ in range(2)] == [2, 3]


def test_only_sqlite_is_read_without_an_upgrade(old, registry):
    if "://" in old:
        assert pytest.raises(DatabaseError, registry.search).value.code == "schema_too_old"
    else:
        assert is_whole(registry)


def test_a_running_process_keeps_answering_through_the_upgrade_and_sees_new_releases(old, old_code, registry):
    command, pipe = [sys.executable, "-c", textwrap.dedent(READER), old], subprocess.PIPE
    with subprocess.Popen(command, env=old_code, stdin=pipe, stdout=pipe, text=True) as reader:
        assert reader.stdout.readline() == "<good>\n"
        registry.upgrade()
        registry.import_files(write({"part.j2": "fixed"}, "p"), label="production")
        assert reader.stdout.readline() == "<fixed>\n"
        assert (reader.communicate()[0], reader.returncode) == ("", 0)


def test_an_upgrade_that_is_interrupted_at_any_statement_rolls_back(old, old_code, registry):
    class StopError(Exception):
        pass

    def interrupt(_connection, _cursor, statement, *_):
        if statement.lstrip().startswith(("CREATE", "ALTER", "INSERT", "UPDATE")):
            seen.append(statement)
            if len(seen) == stop_at:
                raise StopError

    sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", interrupt)
    try:
        seen, stop_at = [""], 0
        while not seen[-1].startswith(f"UPDATE {REVISION_TABLE}"):
            seen, stop_at = [], stop_at + 1
            pytest.raises(StopError, registry.upgrade)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "after_cursor_execute", interrupt)
    assert stop_at > 15
    python("import sys, prompeter; prompeter.Registry(sys.argv[1]).dump('again.jsonl')", old, env=old_code)
    assert Path("again.jsonl").read_text() == Path("dump.jsonl").read_text()
    registry.upgrade()
    assert is_whole(registry)


def test_the_roles_of_its_manual_keep_working(postgres, old_code):
    write_history(url := postgres.new_database(), old_code)
    database, tables = url.rpartition("/")[2], ", ".join(f"prompeter_{table}" for table in OLD_TABLES.split())
    for role, rights in (("App:1", "SELECT"), ("publisher", "SELECT, INSERT, UPDATE, DELETE")):
        postgres.sql(f"""CREATE ROLE "{role}" LOGIN PASSWORD '{PASSWORD}'""")
        postgres.sql(f'GRANT {rights} ON {tables} TO "{role}"; GRANT SELECT ON {REVISION_TABLE} TO "{role}"', database)
    with Registry(url) as owner:
        owner.upgrade()
        owner.admin.add_user("ann", "admin")
        secret = owner.admin.add_webhook("https://example.invalid")[1]
    reading, writing = (postgres.url(database, f"{role}:{PASSWORD}") for role in ("App%3A1", "publisher"))
    with Registry(reading) as application, Registry(writing) as publisher:
        assert is_whole(application) and application.dump("new.jsonl") == 18
        assert secret not in Path("new.jsonl").read_text() and Registry("new.db").load("new.jsonl") == 18
        pytest.raises(DatabaseError, publisher.admin.users).match("permission denied")
        assert publisher.admin.protect("reviewed", 1) and publisher.propose("reviewed", "user@2").number == 1
        pytest.raises(DatabaseError, application.rollback, "production").match("permission denied")
        publisher.set_label("production", "user@2")
        publisher.rename("user", "member")
        publisher.tag("k", "member")
        assert len(publisher.rollback("production")) == len(publisher.purge("member@2")) == 1
        assert publisher.purge(publisher.publish("a", plain("x"), message="waits for the webhook").ref)


def test_its_file_is_read_whole_from_a_read_only_folder(old_code, local):
    def as_nobody(_):
        if os.geteuid() == 0:
            os.setuid(65534)
        with Registry(folder / "old.db") as registry:
            refusal = pytest.raises(DatabaseError, registry.publish, "a", plain("x")).value.code
            return live(registry)["user"], len(registry.releases()), registry.verify().ok, refusal

    folder = Path(tempfile.mkdtemp())
    write_history(str(folder / "old.db"), old_code)
    before = (folder / "old.db").read_bytes()
    # The other user may be unable to read this checkout, so everything is imported first.
    Path("prompeter.db").write_bytes(before)
    assert is_whole(local) and live(local) and local.publish("a", plain("x"))
    (folder / "old.db").chmod(0o444)
    folder.chmod(0o555)
    try:
        assert in_processes(as_nobody, 1) == [("<good>", 4, True, "database_read_only")]
        assert (folder / "old.db").read_bytes() == before
    finally:
        folder.chmod(0o755)
        shutil.rmtree(folder)
