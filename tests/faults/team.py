"""What the tests of killed and of racing writers share: approvals without a server, and a registry of format 1."""

import json
import sqlite3
from contextlib import closing

from prompeter import Registry
from prompeter.prompt.options import RenderOptions
from prompeter.registry.changes import Approve
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.storage.records import Attribution
from prompeter.storage.team_records import User
from tests.helpers import ROOT, sql

FORMAT_1 = ROOT / "tests/stored/format1"


def approve(db, number, name):
    """Approve a proposal as a server does for the releaser `name`, and return it."""
    with closing(DatabaseBackend(db, RenderOptions())) as backend:
        return backend.write(Approve(number), Attribution(name, ""), user=User(name, "releaser")).proposal


def fill_with_format_1(db):
    if "://" in db:
        sql(db, (FORMAT_1 / "postgresql.sql").read_text().replace("%", "%%"))
    else:
        with closing(sqlite3.connect(db)) as connection:
            connection.executescript((FORMAT_1 / "sqlite.sql").read_text())
    return db


def check_upgraded_once(db):
    """Check that the versions of format 1 are unchanged, and that its four releases were derived exactly once."""
    assert sql(db, "SELECT * FROM prompeter_alembic_version") == [("0002",)]
    expected = json.loads((FORMAT_1 / "expected.json").read_text())
    with Registry(db) as registry:
        assert {ref: registry.get(ref).digest for ref in expected} == {r: e["digest"] for r, e in expected.items()}
        releases = [(r.number, r.is_rollback, r.undone) for r in registry.releases("production")]
        assert releases == [(4, True, False), (3, False, True), (2, False, False), (1, False, False)]
        assert registry.verify().ok
