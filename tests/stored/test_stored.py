"""What a release wrote, every later release opens whole. Add a folder per format; never change one."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from prompeter import LockFile, Registry, load_lock
from prompeter.storage.records import as_data
from tests.helpers import sql

RELEASES = sorted(Path(__file__).parent.glob("format*"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def check(prompt, expected):
    assert prompt.digest == expected["digest"]
    assert prompt.render(**expected["inputs"]) == expected["text"]
    assert prompt.render_messages(**expected["inputs"]) == expected["messages"]


def pins(release):
    return json.loads((release / "expected.json").read_text())


def records(registry):
    """Return all that a registry holds beside its versions."""
    admin = registry.admin
    lists = {"releases": registry.releases(), "proposals": registry.proposals(closed=True), "log": admin.log()}
    lists |= {"users": admin.users(), "tokens": admin.tokens(), "protections": admin.protections()}
    lists |= {"webhooks": admin.webhooks(), "greeting": registry.log("greeting")}
    return as_data(lists | {"cases": [case.data() for case in registry.cases("whole/chat")]})


def as_far_as(expected, found):
    """Drop the fields that later releases have added to a record."""
    if isinstance(expected, list) and len(expected) == len(found):
        return list(map(as_far_as, expected, found))
    return {key: as_far_as(expected[key], found[key]) for key in expected} if isinstance(expected, dict) else found


def check_registry(registry, release):
    for ref, expected in pins(release).items():
        check(registry.get(ref), expected)
        if not registry.get(ref).dependencies:
            with Registry(":memory:") as scratch:
                assert scratch.publish("again", registry.get(ref).template).digest == expected["digest"]
    assert registry.verify().ok
    assert LockFile(release / "prompeter.lock").check(registry) == []
    assert [record.ref for record in registry.search(["billing"], task="qa")] == ["Støtte/sections@1"]
    assert [event.action for event in registry.history("plain")] == ["set", "set", "set", "rollback", "purge"]
    if (release / "records.json").exists():
        for kind, expected in json.loads((release / "records.json").read_text()).items():
            assert as_far_as(expected, records(registry)[kind]) == expected, kind
        assert registry.get("greeting@1").name == "whole/greeting"
        assert registry.promote("staging", "live").held == ["whole/greeting"]
    assert registry.rollback("production", "plain")[0].version == 1
    assert registry.publish("plain", {"template": "next"}).version == 4


def test_its_database_opens(release, db, registry):
    if "://" in db:
        sql(db, (release / "postgresql.sql").read_text().replace("%", "%%"))
    else:
        with closing(sqlite3.connect(db)) as connection:
            connection.executescript((release / "sqlite.sql").read_text())
    registry.upgrade()
    check_registry(registry, release)


def test_its_dump_loads(release, registry):
    registry.load(io.StringIO((release / "dump.jsonl").read_text()))
    check_registry(registry, release)


def test_its_lock_file_loads(release):
    lock, expected = load_lock(release / "prompeter.lock"), pins(release)
    assert len(lock) == {"format1": 6, "format2": 9}[release.name]
    for prompt in lock.values():
        check(prompt, expected[prompt.ref])
