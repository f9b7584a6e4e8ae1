"""A database that goes away, or never answers."""

import os
import signal
import socket
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from prompeter import DatabaseError, NotFoundError, Registry
from prompeter.registry import postgresql
from prompeter.registry.patience import patience
from tests.helpers import in_processes, need, plain, sql, statements
from tests.servers import Postgres, postgres_programs, wait_until

REFS = ["a", "a@1", "a@production"]


def test_a_reader_rides_out_a_restart_and_then_sees_a_label_move(caplog):
    need(postgres_programs(), "the PostgreSQL server")
    with Postgres() as server, Registry(url := server.new_database()) as reader, Registry(url) as writer:
        writer.set_label("staging", writer.publish("a", plain("one")).ref)
        writer.set_label("production", "a")
        known = [reader.get(ref) for ref in (*REFS, "a@staging")][:3]
        writer.remove_label("staging", "a")
        pytest.raises(NotFoundError, reader.get, "a@staging")

        server.stop("immediate")
        assert [reader.get(ref) for ref in REFS] == known
        with statements() as seen:
            assert [reader.get(ref) for ref in REFS * 100] == known * 100
        assert seen == []
        assert in_processes(lambda _: reader.get("a@production").version, 1) == [1]
        for unknown in ("b", "a@staging"):
            pytest.raises(DatabaseError, reader.get, unknown)
        assert [record.levelname for record in caplog.records if record.name == "prompeter"] == ["WARNING"]

        server.start()
        writer.set_label("production", writer.publish("a", plain("two")).ref)
        assert wait_until(lambda: reader.get("a@production").render() == "two")

        server.stop()
        server.start()
        writer.rollback("production", "a")
        assert reader.get("a@production").version == 1


def test_an_outage_serves_this_registrys_own_rollback_in_any_spelling(local):
    for word in "12":
        local.set_label("production", local.publish("f/a", plain(word)).ref)
    assert local.prompt_set("f", label="production")["a"].version == 2
    local.rollback("production", "f/a")
    Path("prompeter.db").rename("away.db")
    assert local.get("F/A@Production").version == 1

    sql("away.db", "UPDATE prompeter_alembic_version SET version_num = '9999'")
    Path("away.db").rename("prompeter.db")
    with pytest.raises(DatabaseError, match="upgrade Prompeter"):
        wait_until(lambda: not local.get("f/a@production"))


def test_a_refusal_is_no_outage(db, registry):
    registry.set_label("production", registry.publish("a", plain("x")).ref)
    registry.get("a@production")
    sql(db, "DROP TABLE prompeter_labels")
    pytest.raises(DatabaseError, registry.get, "a@production")


@contextmanager
def frozen(postgres, url):
    """Stop the server processes of our own test database in their tracks."""
    backends = postgres.sql(f"SELECT pid FROM pg_stat_activity WHERE datname = '{url.rpartition('/')[2]}'")
    for (pid,) in backends:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for (pid,) in backends:
            os.kill(pid, signal.SIGCONT)


def test_a_connection_that_goes_silent_is_given_up(postgres):
    with Registry(url := postgres.new_database()) as registry:
        registry.publish("a", plain("one"))
        with frozen(postgres, url), patience(0.3), pytest.raises(DatabaseError, match=r"no answer for 0\.3 seconds"):
            registry.get("a")
        known = registry.get("a")
        with frozen(postgres, url), patience(0.3):
            assert registry.get("a") == known


def test_a_server_that_accepts_and_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(postgresql, "QUICK_SECONDS", 2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(DatabaseError, match="timeout"):
        Registry(f"postgresql://me@127.0.0.1:{silent.getsockname()[1]}/db").get("a")


def test_a_lookup_that_is_given_up_leaves_no_backend_waiting(postgres):
    with Registry(url := postgres.new_database()) as registry, psycopg.connect(url) as blocker:
        registry.publish("a", plain("one"))
        blocker.execute("LOCK TABLE prompeter_versions")
        for _ in range(3):
            with patience(0.2):
                pytest.raises(DatabaseError, registry.get, "a")
        assert wait_until(lambda: not postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
