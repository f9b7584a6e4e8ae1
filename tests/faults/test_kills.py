"""Writers are killed with SIGKILL: at random moments of their work, and after each statement that writes."""

import io
import os
import random
import signal
import sqlite3
import time
from itertools import count
from pathlib import Path

import pytest
import sqlalchemy

from prompeter import ConflictError, LockFile, Registry, load_lock
from tests.faults.team import approve, check_upgraded_once, fill_with_format_1
from tests.helpers import STRESS, live, plain, sql, tables_children_first, text, write

ROUNDS = 80 if STRESS else 4
TABLES = len(tables_children_first()) + 1
NAMES = [f"set/n{number}" for number in range(30)]


def killed(work, seed):
    """Run `work(acknowledge)` in a child, kill it soon after it first acknowledges, and return the last word."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            work(lambda word: os.write(writing, f"{word}\n".encode()))
            signal.pause()
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as acknowledged:
        first = acknowledged.readline()
        time.sleep(random.Random(seed).uniform(0, 0.06))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the writer failed by itself"
        return int([first, *acknowledged][-1])


def generation(number):
    return {name: plain(f"{number} " * 200, keywords=["k"]) for name in NAMES}


def the_one(values):
    (value,) = set(values)
    return value


def test_an_import_is_whole_or_absent(registry):
    def work(acknowledge):
        for number in count(registry.get(NAMES[0]).version + 1):
            acknowledge(number - 1)
            registry.import_files(write({f"{name}.md": str(number) for name in NAMES}, "files"), overwrite=True)

    registry.publish_many(generation(1))
    for seed in range(ROUNDS):
        acknowledged = killed(work, seed)
        assert the_one(record.version for record in registry.search()) - acknowledged in (0, 1)
    assert registry.verify().ok


def test_a_release_is_whole_or_absent(registry):
    def work(acknowledge):
        for moves in count(len(registry.history(NAMES[0]))):
            acknowledge(moves)
            registry.set_label("production", *(f"{name}@{moves % 2 + 1}" for name in NAMES))

    for number in (1, 2):
        registry.publish_many(generation(number))
    registry.set_label("production", *(f"{name}@1" for name in NAMES))
    for seed in range(ROUNDS):
        acknowledged = killed(work, seed)
        moves = the_one(len(registry.history(name)) for name in (NAMES[0], NAMES[-1]))
        assert moves - acknowledged in (0, 1)
        assert the_one(record.version for record in registry.search(label="production")) == 2 - moves % 2
    assert registry.verify().ok


def contents(db):
    """Return the rows of every table, read without Prompeter."""
    listed = "tablename FROM pg_tables" if "://" in db else "name FROM sqlite_master WHERE type = 'table'"
    url = db.replace("postgresql:", "postgresql+psycopg:") if "://" in db else f"sqlite:///{db}"
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        run = connection.exec_driver_sql
        tables = [name for (name,) in run(f"SELECT {listed}") if name.startswith("prompeter_")]
        return {table: set(run(f"SELECT * FROM {table}")) for table in tables}


def drop_all(db):
    sql(db, *(f"DROP TABLE {table}" for table in (*tables_children_first(), "prompeter_alembic_version")))


def test_a_migration_that_is_killed_rolls_back_and_then_completes(db):
    def work(acknowledge):
        def slowly(_connection, _cursor, statement, *_):
            if "CREATE" in statement:
                acknowledge(0)
                time.sleep(0.005)

        sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", slowly)
        Registry(db).upgrade()
        acknowledge(TABLES)

    for seed in range(ROUNDS):
        acknowledged = killed(work, seed)
        assert len(contents(db)) in {acknowledged, TABLES}
        with Registry(db) as registry:
            assert registry.publish("a", plain("x")).version == 1
            assert registry.verify().ok
        drop_all(db)


def test_a_load_is_whole_or_absent(db, local):
    def work(acknowledge):
        acknowledge(0)
        acknowledge(Registry(db).load("dump.jsonl"))

    for number in range(8):
        local.publish_many(generation(number))
    total = local.dump("dump.jsonl")
    for seed in range(ROUNDS):
        with Registry(db) as registry:
            registry.upgrade()
            acknowledged = killed(work, seed)
            try:
                registry.load("dump.jsonl")
                assert acknowledged == 0
            except ConflictError:
                pass
            assert registry.verify() == (total, [])
            registry.dump(copy := io.StringIO())
        assert copy.getvalue() == Path("dump.jsonl").read_text()
        drop_all(db)


def test_a_lock_update_is_whole_or_absent(registry):
    def work(acknowledge):
        while True:
            acknowledge(load_lock()[NAMES[0]].version)
            registry.publish_many(generation(registry.get(NAMES[0]).version + 1))
            LockFile().update(registry)

    registry.publish_many(generation(1))
    LockFile().add(registry, *NAMES)
    for seed in range(ROUNDS):
        acknowledged = killed(work, seed)
        assert the_one(prompt.version for prompt in load_lock().values()) >= acknowledged
    LockFile().update(registry)
    assert (LockFile().check(registry), registry.verify().ok) == ([], True)


def kill_after_statement(number, work):
    """Run `work` in a child that is killed after its `number`th write, or else right after its commit.

    Return whether it got as far as the commit.
    """

    def spill_to_the_file(connection, _record):
        if isinstance(connection, sqlite3.Connection):  # A small transaction would otherwise stay in memory.
            connection.execute("PRAGMA cache_size = 1")

    def count_down(_connection, _cursor, statement, *_):
        nonlocal number
        number -= statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP"))
        if statement == "COMMIT":
            os.write(writing, b"committed")
        if statement == "COMMIT" or not number:
            os.kill(os.getpid(), signal.SIGKILL)

    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            sqlalchemy.event.listen(sqlalchemy.Engine, "connect", spill_to_the_file)
            sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", count_down)
            work()
        finally:
            os._exit(1)
    os.close(writing)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the writer failed by itself"
    with os.fdopen(reading) as said:
        return bool(said.read())


def kill_until_it_commits(db, work, step):
    """Kill `work` ever later. Until it commits, no row of any table may change."""
    before, kills = contents(db), 0
    while not kill_after_statement((kills + 1) * step, work):
        assert contents(db) == before
        kills += 1
    assert kills > 0


@pytest.fixture
def team(registry):
    """A base and its child, whose first versions are in production and whose second wait in staging."""
    registry.admin.add_user("ann", "releaser")
    registry.admin.add_webhook("https://example.invalid")  # No server runs, so its messages stay in the queue.
    for word, label in (("1", "production"), ("2", "staging")):
        prompts = registry.publish_many({"base": text(word), "child": text("<{% include 'base' %}>")})
        registry.set_label(label, *(prompt.ref for prompt in prompts))
    registry.tag("k", "base")
    registry.set_cases("base", [{"name": "empty"}])
    return registry


FIRST, SECOND = {"base": "1", "child": "<1>"}, {"base": "2", "child": "<2>"}
STEP = 1 if STRESS else 3


def queued(registry):
    return registry.admin.webhooks()[0].pending


def test_a_promotion_is_whole_or_absent(team, db):
    before = queued(team)
    kill_until_it_commits(db, lambda: team.promote("staging", "production"), STEP)
    assert (live(team), len(team.releases()), queued(team) - before) == (SECOND, 3, 1)
    assert team.verify().ok


def test_an_undo_is_whole_with_its_holds_or_absent(team, db):
    team.promote("staging", "production")
    kill_until_it_commits(db, lambda: team.rollback("production"), STEP)
    undo, promotion = team.releases(limit=2)
    assert (live(team), undo.undoes, promotion.undone) == (FIRST, 3, True)
    assert (team.promote("staging", "production").held, team.verify().ok) == (["base", "child"], True)


def test_a_rename_takes_everything_along_or_nothing(team, db):
    team.promote("staging", "production")
    team.rollback("production")
    team.propose("production", "base@2")
    kill_until_it_commits(db, lambda: team.rename("base", "part"), STEP)
    assert (live(team), team.get("base@1").name) == ({"child": "<1>", "part": "1"}, "part")
    assert team.promote("staging", "production").held == ["child", "part"]
    assert (team.record("part").tags, len(team.cases("part")), team.proposal(1).moves[0].name) == (["k"], 1, "part")
    assert team.verify().ok


def test_the_last_approval_and_its_release_are_written_together(team, db):
    team.admin.protect("production", 1)
    team.propose("production", "base@2", "child@2")
    before = queued(team)
    kill_until_it_commits(db, lambda: approve(db, 1, "ann"), STEP)
    proposal = team.proposal(1)
    assert (proposal.status, proposal.approvals, proposal.release) == ("released", ["ann"], 3)
    assert (live(team), len(team.releases()), queued(team) - before) == (SECOND, 3, 2)
    assert team.verify().ok


def test_an_upgrade_of_format_1_leaves_the_old_rows_or_is_complete(db):
    fill_with_format_1(db)
    kill_until_it_commits(db, Registry(db).upgrade, 1 if STRESS else 12)
    check_upgraded_once(db)


def test_no_acknowledged_promotion_undo_rename_or_approval_is_lost(team, db):
    steps = [
        lambda: team.promote("staging", "production", "base", "child"),
        lambda: team.rollback("production"),
        lambda: team.rename("base", f"part{len(team.history('base'))}"),
        lambda: approve(db, team.propose("production", "base@2", "child@2").number, "ann"),
        lambda: team.rollback("production"),
    ]
    logged_before = len(team.history("base"))

    def steps_done():
        return len(team.history("base")) - logged_before  # Each step logs one event for the base.

    def work(acknowledge):
        for done in count(steps_done() + 1):
            steps[(done - 1) % len(steps)]()
            acknowledge(done)

    for seed in range(100 if STRESS else 5):
        acknowledged = killed(work, seed)
        team.admin.unprotect(team.admin.protect("other").label)  # A write waits for a commit that is under way.
        assert (done := steps_done()) - acknowledged in (0, 1)
        assert set(live(team).values()) == set((SECOND if done % len(steps) in (1, 4) else FIRST).values())
        assert len(team.releases()) == 2 + done - (done + 2) // len(steps)
    assert team.verify().ok
