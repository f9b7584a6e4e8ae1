from contextlib import suppress
from pathlib import Path

import pytest

from prompeter import BreakingChangeError, ConflictError, NotFoundError, PrompeterError, Registry
from tests.helpers import in_processes, names, plain, python, refs, sql, text, write


@pytest.fixture
def four(registry):
    for version in "1234":
        registry.publish_many({"f/a": plain(f"a{version}"), "f/b": plain(f"b{version}")})
    return registry


def test_a_label_is_on_one_version_and_every_move_is_logged(four, db):
    with Registry(db) as other:
        four.set_label("Production", "f/a@1")
        assert other.get("f/a@production").version == 1
        four.set_label("production", "f/a@2", message="why", author="ann")
        assert four.set_label("production", "f/a@2") == []
        assert other.get("f/a@PRODUCTION").version == 2
        assert [record.labels for record in other.versions("f/a")] == [[], ["production"], [], []]
        four.remove_label("production", "f/a")
        with pytest.raises(NotFoundError):
            other.get("f/a@production")
    assert [(e.action, e.previous, e.version, e.author, e.message) for e in four.history("f/a")] == [
        ("set", None, 1, "tester", ""),
        ("set", 1, 2, "ann", "why"),
        ("remove", 2, None, "tester", ""),
    ]


@pytest.mark.parametrize("label", ["2", "latest", "LATEST", "", "a b", "sha256:1", "_a", "a" * 65, None])
def test_an_invalid_label_is_refused(local, label):
    with pytest.raises(PrompeterError, match="invalid label"):
        local.set_label(label, "a")


def test_a_release_with_one_breaking_or_missing_template_moves_none(four):
    four.set_label("production", "f/a@1", "f/b@1")
    four.publish("f/b", plain("{{ x }}{{ y }}"))
    with pytest.raises(BreakingChangeError) as caught:
        four.set_label("production", "f/a", "f/b")
    assert caught.value.changes == [f"f/b@1 -> 5: new required input {name!r}" for name in "xy"]
    with pytest.raises(NotFoundError):
        four.set_label("production", "f/a", "f/c")
    with pytest.raises(ConflictError, match="both"):
        four.set_label("production", "f/a@2", "f/a@3")
    assert (
        refs(four.search(label="production"))
        == refs(four.prompt_set("f", label="production").values())
        == ["f/a@1", "f/b@1"]
    )


def test_force_is_logged_and_a_rollback_is_never_blocked(registry):
    for template in ("{{ x }}", "{{ x }}!", "{{ x }}{{ y }}"):
        registry.set_label("production", registry.publish("a", text(template)).ref, force=True)
    assert [(event.forced, event.breaking) for event in registry.history("a")][1:] == [
        (False, []),
        (True, ["new required input 'y'"]),
    ]
    registry.rollback("production", "a")
    assert registry.rollback("production", "a")[0].version == 1


def test_rollback_walks_back_through_the_releases_and_another_process_sees_it(four, db):
    def back():
        return four.rollback("production", "f/a")[0].version

    for version in (1, 3, 2):
        four.set_label("production", f"f/a@{version}")
    assert four.get("f/a@production").version == 2
    python("import sys, prompeter; prompeter.Registry(sys.argv[1]).rollback('production', 'f/a')", db)
    assert four.get("f/a@production").version == 3
    four.set_label("production", "f/a@4")
    four.remove_label("production", "f/a")
    assert [back(), back(), back()] == [4, 3, 1]
    with pytest.raises(ConflictError, match="no earlier"):
        back()


def test_rollback_passes_over_a_purged_release(four):
    for version in "123":
        four.set_label("production", f"f/a@{version}")
    four.purge("f/a@2")
    assert four.rollback("production", "f/a")[0].version == 1


def test_label_ttl_spares_the_database_but_shows_ones_own_moves(four, db):
    four.set_label("production", "f/a@1")
    with Registry(db, label_ttl=3600) as lazy:
        lazy.get("f/a@production")
        four.set_label("production", "f/a@2")
        assert lazy.get("f/a@production").version == 1
        lazy.set_label("production", "f/a@3")
        assert lazy.get("f/a@production").version == 3


def test_an_archived_name_is_hidden_and_its_pins_keep_working(four):
    four.set_label("production", "f/a@1")
    four.archive("f/a")
    assert [names(four.search(archived=choice)) for choice in (False, True, None)] == [["f/b"], ["f/a"], ["f/a", "f/b"]]
    assert [four.get(ref).render() for ref in ("f/a@2", "f/a@production", "f/a")] == ["a2", "a1", "a4"]
    for change in (lambda: four.publish("f/a", text("x")), lambda: four.set_label("staging", "f/a")):
        with pytest.raises(ConflictError, match="restore"):
            change()
    four.restore("f/a")
    assert names(four.search()) == ["f/a", "f/b"]
    assert [event.action for event in four.history("f/a")] == ["set", "archive", "restore"]


def test_purge_is_refused_while_a_label_or_a_child_uses_the_version(four):
    four.set_label("production", "f/a@1")
    four.publish("child", text("{% include 'f/a@1' %}"))
    with pytest.raises(ConflictError, match="used by the label 'production', child@1"):
        four.purge("f/a@1")


def test_a_purged_number_is_never_reused(registry, db):
    registry.publish("a", plain("1", keywords=["first"]))
    registry.publish("a", plain("2"))
    with Registry(db) as other:
        other.get("a@2")
        assert registry.purge("a", confirm=lambda ref: ref != "a@2") == []
        registry.purge("a@2", message="leak")
        with pytest.raises(NotFoundError):
            other.get("a@2")
    assert refs(registry.search(["first"])) == ["a@1"]
    registry.purge("a@1")
    assert registry.search() == registry.versions("a") == []
    assert registry.publish("a", plain("2")).version == 3
    assert [(e.action, e.version, e.message) for e in registry.history("a")] == [("purge", 2, "leak"), ("purge", 1, "")]
    assert registry.verify().ok


@pytest.mark.parametrize("shared", [False, True])
def test_purge_erases_a_secret_from_the_files_bytes(local, shared):
    if shared:
        sql("prompeter.db", "CREATE TABLE app (x)", "INSERT INTO app VALUES (1), (2)", "DELETE FROM app WHERE x = 1")
    for n in range(40):
        secret = "sk-leaked" * (n == 20)
        local.publish("a", plain(f"{n}{secret}" * 900, keywords=["k", secret], description=secret), message=secret)
        local.set_label("production", "a", message=secret)
    assert b"sk-leaked" in Path("prompeter.db").read_bytes()
    local.purge("a@21")
    assert [path.name for path in Path().iterdir() if b"sk-leaked" not in path.read_bytes()] == ["prompeter.db"]
    assert not shared or sql("prompeter.db", "SELECT rowid FROM app") == [(2,)]


@pytest.mark.direct
def test_purge_erases_what_the_gate_a_reviewer_and_a_waiting_webhook_repeat(registry):
    registry.admin.add_webhook("https://example.invalid")
    registry.import_files(write({"a.md": "fine", "b.md": "b"}, "p"), label="staging", message="kept")
    write({"a.md": "sk-text", "a.cases.yaml": "[{name: c, prompt: {equals: fine}}]"}, "p")
    registry.import_files("p", label="dev", message="sk-message")
    registry.reject(registry.propose("staging", "a@2", force=True).number, message="It holds sk-text")
    registry.set_label("staging", "a@2", force=True)
    registry.rollback("staging")
    registry.remove_label("dev", "a")
    registry.rename("a", "renamed")
    waiting = registry.admin.webhooks()[0].pending

    registry.purge("renamed@2")
    registry.dump("dump.jsonl")
    assert [line for line in Path("dump.jsonl").read_text().splitlines() if "sk-" in line] == []
    assert [event.version for event in registry.history("renamed") if event.forced] == [2]
    assert (registry.releases()[-1].message, registry.admin.webhooks()[0].pending) == ("kept", waiting)
    assert registry.verify().ok


def test_a_digest_that_two_versions_share_is_not_purged_by_half(local):
    digest = [local.publish("a", plain(word)) for word in "xyx"][-1].digest
    with pytest.raises(ConflictError, match=r"versions \[1, 3\]"):
        local.purge(f"a@sha256:{digest}")


def race(index, db):
    with Registry(db) as registry:
        for n in range(12):
            with suppress(ConflictError, NotFoundError):
                (registry.purge, registry.archive, lambda name: registry.set_label("production", name))[index](f"n{n}")


def test_labelling_that_races_with_retiring_leaves_no_label_on_nothing(registry, db):
    registry.publish_many({f"n{n}": plain("x") for n in range(12)})
    in_processes(race, 3, db)
    assert all(registry.get(f"{record.name}@production").render() == "x" for record in registry.labels())
    assert registry.verify().ok
