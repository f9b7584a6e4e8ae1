"""The cache follows rollbacks, renames and purges, so an outage serves no withdrawn text."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
import sqlalchemy

from prompeter import NotFoundError, Registry
from prompeter.registry import cache
from tests.faults.reading import live, live_set, release, roll_back
from tests.helpers import plain, sql


def take_away(db):
    sql(db, "ALTER TABLE prompeter_labels RENAME TO away")


def test_a_set_is_whole_in_an_outage_after_a_get_has_seen_a_rollback(db, registry):
    for word in "12":
        release(db, word)
    assert live_set(registry) == "22"
    roll_back(db)
    assert live(registry) == "1"
    take_away(db)
    assert (live_set(registry), registry.get("F/B@Production").render()) == ("11", "1")


@pytest.mark.parametrize("whose", ["own", "another's"])
@pytest.mark.parametrize("read", [live, live_set])
def test_a_read_that_races_with_a_rollback_never_brings_it_back_in_an_outage(url, whose, read):
    has_read, may_go_on = threading.Event(), threading.Event()
    other = live_set if read is live else live

    def pause(_connection, _cursor, statement, *_):
        if "prompeter_labels" in statement and not has_read.is_set():
            has_read.set()
            may_go_on.wait(10)

    release(url, "2")
    with Registry(url) as registry, ThreadPoolExecutor(1) as pool:
        sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", pause)
        try:
            racing = pool.submit(read, registry)
            assert has_read.wait(10)
            if whose == "own":
                registry.rollback("production")
            else:
                roll_back(url)
            assert set(other(registry)) == {"1"}
        finally:
            may_go_on.set()
            racing.result()
            sqlalchemy.event.remove(sqlalchemy.Engine, "after_cursor_execute", pause)
        take_away(url)
        assert (live(registry), live_set(registry)) == ("1", "11")


def test_an_outage_serves_this_registrys_own_rollback_under_any_spelling_and_former_name(db, registry):
    for word in "12":
        release(db, word)
    assert live_set(registry) == "22"
    registry.rename("f/a", "g/a")
    registry.rollback("production")
    take_away(db)
    assert (live_set(registry), registry.get("F/A@Production").render()) == ("11", "1")


def rename_elsewhere(db, old, new):
    with Registry(db) as other:
        other.rename(old, new)


@pytest.mark.parametrize("names", [(), ("f/a", "f/b"), ("h/a", "f/b")])
def test_this_registrys_own_rollback_reaches_a_name_that_another_has_renamed(db, names):
    for word in "12":
        release(db, word)
    with Registry(db, label_ttl=60) as registry:
        assert (live(registry), live_set(registry)) == ("2", "22")
        rename_elsewhere(db, "f/a", "g/a")
        rename_elsewhere(db, "g/a", "h/a")
        registry.rollback("production", *names)
        take_away(db)
        assert (live(registry), live_set(registry)) == ("1", "11")


def test_this_registrys_own_purge_reaches_a_name_that_another_has_renamed(db, registry):
    for word in "12":
        registry.publish("f/a", plain(word))
    assert registry.get("f/a@2").render() == "2"
    rename_elsewhere(db, "f/a", "g/a")
    registry.purge("g/a@2")
    pytest.raises(NotFoundError, registry.get, "f/a@2")


@pytest.mark.parametrize("ref", ["a", "a@2"])
@pytest.mark.parametrize(("change", "after"), [(("purge", "a@2"), "a@1"), (("rename", "a", "b"), "b@2")])
def test_this_registrys_own_purge_or_rename_reaches_a_first_lookup_that_is_running(db, monkeypatch, ref, change, after):
    with Registry(db) as other:
        for word in "12":
            other.publish("a", plain(word))
    with Registry(db, label_ttl=60) as registry:
        lookup = registry._backend.lookup

        def change_after_reading(*arguments):
            monkeypatch.setattr(registry._backend, "lookup", lookup)
            found = lookup(*arguments)
            getattr(registry, change[0])(*change[1:])
            return found

        monkeypatch.setattr(registry._backend, "lookup", change_after_reading)
        with suppress(NotFoundError):
            registry.get(ref)
        if (ref, after) == ("a@2", "a@1"):
            pytest.raises(NotFoundError, registry.get, ref)
        else:
            assert registry.get(ref).ref == after


def test_setting_a_label_that_another_registry_has_already_moved_updates_the_cache(db):
    release(db, "1")
    with Registry(db, label_ttl=60) as registry:
        assert live(registry) == "1"
        release(db, "2")
        assert registry.set_label("production", "f/a@2") == []
        assert live(registry) == "2"


def test_a_known_ref_takes_the_name_that_another_registry_has_given_it(db, registry):
    release(db, "1")
    live(registry)
    rename_elsewhere(db, "f/a", "g/a")
    assert registry.get("f/a@production").name == "g/a"


@pytest.mark.parametrize("read", [live, live_set])
def test_this_registrys_own_release_does_not_replace_a_later_rollback_that_it_has_seen(db, registry, monkeypatch, read):
    def late(*arguments):
        roll_back(db)
        assert set(read(registry)) == {"1"}
        wrote(*arguments)

    release(db, "1")
    live_set(registry)
    registry.publish_many({"f/a": plain("2"), "f/b": plain("2")})
    wrote = registry._cached.wrote
    monkeypatch.setattr(registry._cached, "wrote", late)
    registry.set_label("production", "f/a", "f/b")
    take_away(db)
    assert (live(registry), live_set(registry)) == ("1", "11")


@pytest.mark.parametrize("fails_at_once", [False, True])
def test_this_registrys_own_rollback_replaces_what_it_read_before_the_commit(db, registry, monkeypatch, fails_at_once):
    def read_first(*arguments, **options):
        assert live(registry) == "2"
        outcome = write(*arguments, **options)
        if fails_at_once:
            take_away(db)
        return outcome

    for word in "12":
        release(db, word)
    write = registry._backend.write
    monkeypatch.setattr(registry._backend, "write", read_first)
    registry.rollback("production")
    if not fails_at_once:
        take_away(db)
    assert live(registry) == "1"


@pytest.mark.parametrize(("limit", "value"), [("MAX_ENTRIES", 10), ("MAX_CHARACTERS", 2000), ("MAX_CHARACTERS", 500)])
@pytest.mark.parametrize("label_ttl", [0, 60])
def test_a_large_set_or_import_pushes_out_no_ref_that_was_asked_for(monkeypatch, limit, value, label_ttl):
    monkeypatch.setattr(cache, limit, value)
    release("live.db", "1")
    with Registry("live.db", label_ttl=label_ttl) as registry:
        assert (live_set(registry), live(registry)) == ("11", "1")
        for word in "xy":
            registry.publish_many({f"many/{n}": plain(word) for n in range(30)})
            assert len(registry.prompt_set("many")) == 30
        Path("live.db").unlink()
        assert (live_set(registry), live(registry)) == ("11", "1")


def test_a_removal_and_a_purge_reach_the_members_of_a_set_that_is_larger_than_the_cache(local, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 3)
    local.set_label("production", *(p.ref for p in local.publish_many({f"f/n{n}": plain("x") for n in range(9)})))
    assert (len(local.prompt_set("f")), len(local.prompt_set("f", label="production"))) == (9, 9)
    local.remove_label("production", "f/n0")
    local.purge("f/n0@1")
    Path("prompeter.db").unlink()
    assert (len(local.prompt_set("f")), len(local.prompt_set("f", label="production"))) == (8, 8)
