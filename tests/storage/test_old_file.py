"""A SQLite file with an older schema is changed only by a write or an upgrade."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from prompeter import Registry
from prompeter.storage.tables import REVISION, REVISION_TABLE
from tests.helpers import ROOT, plain, sql, write


@pytest.fixture(autouse=True)
def old_file(in_an_empty_folder):
    with closing(sqlite3.connect("prompeter.db")) as connection:
        connection.executescript((ROOT / "tests/stored/format1/sqlite.sql").read_text())


def test_reads_and_dry_runs_leave_it_as_it_is(cli, caplog):
    write({"child.j2": "{% include 'plain' %}"}, "p")
    before = Path("prompeter.db").read_bytes()
    for command in ("import p --dry-run", "rollback production plain --dry-run", "log plain", "db verify"):
        cli(command)
    assert Path("prompeter.db").read_bytes() == before
    assert "upgraded copy in memory" in caplog.text


@pytest.mark.parametrize("upgraded_elsewhere", [False, True])
def test_the_first_write_upgrades_it(local, upgraded_elsewhere):
    assert local.search()
    if upgraded_elsewhere:
        with Registry() as other:
            other.upgrade()
    assert local.publish("new", plain("x")) == local.get("new")
    assert (sql("prompeter.db", f"SELECT * FROM {REVISION_TABLE}"), local.verify().ok) == ([(REVISION,)], True)


def test_threads_may_read_and_write_it_at_once(local):
    def work(number):
        return local.publish(f"n{number}", plain("x")).version if number % 2 else local.get("plain@1").version

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(16))) == [1] * 16


def test_it_can_be_written_after_an_upgrade_that_came_just_before_the_copy(local, monkeypatch):
    dialect = local._backend.database.dialect
    use_upgraded_copy = dialect.use_upgraded_copy

    def upgrade_first(upgrade):
        with Registry() as other:
            other.upgrade()
        use_upgraded_copy(upgrade)

    monkeypatch.setattr(dialect, "use_upgraded_copy", upgrade_first)
    assert local.publish("new", plain("x")).version == 1


def test_an_upgrade_after_a_read_returns_the_revision_of_the_file(local):
    local.search()
    assert (local.upgrade(), local.upgrade()) == ("0001", REVISION)


def test_the_command_says_whether_it_upgraded(cli):
    said = [cli("db upgrade").stdout for _ in range(2)]
    assert said == ["Upgraded the schema from revision 0001.\n", "The schema is up to date.\n"]
