"""Writers are killed with SIGKILL at random moments of their work."""

import io
import os
import random
import signal
import time
from itertools import count
from pathlib import Path

import sqlalchemy

from prompeter import ConflictError, LockFile, Registry, load_lock
from tests.helpers import STRESS, plain, sql, tables_children_first, write

ROUNDS = 200 if STRESS else 4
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


def tables(db):
    listed = "pg_tables WHERE tablename" if "://" in db else "sqlite_master WHERE type = 'table' AND name"
    return sql(db, f"SELECT count(*) FROM {listed} LIKE 'prompeter%%'")[0][0]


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
        assert tables(db) in {acknowledged, TABLES}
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
