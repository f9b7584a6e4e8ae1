"""Another registry acts at the worst moment, and neither a read nor a change goes wrong."""

import pytest
import sqlalchemy

from prompeter import ConflictError, Registry
from prompeter.registry.planning import plan
from prompeter.registry.planning.plan import Plan
from prompeter.storage import loading
from tests.helpers import live, text


@pytest.fixture
def other(db):
    with Registry(db) as opened:
        yield opened


@pytest.mark.parametrize(
    "read",
    [
        lambda registry: registry.get("f/child").render(),
        lambda registry: registry.prompt_set("f")["child"].render(),
        lambda registry: registry.set_label("production", "f/child") and registry.get("f/child@production").render(),
    ],
)
def test_a_base_that_is_renamed_while_its_child_loads_is_no_damage(registry, other, monkeypatch, read):
    other.publish_many({"base": text("b"), "f/child": text("{% include 'base' %}c")})
    rows_for = loading.rows_for

    def rename_after_the_links(reader, statement, *arguments, **parameters):
        rows = list(rows_for(reader, statement, *arguments, **parameters))
        if statement is loading._DEPENDENCIES:
            monkeypatch.setattr(loading, "rows_for", rows_for)
            other.rename("base", "partial")
        return rows

    monkeypatch.setattr(loading, "rows_for", rename_after_the_links)
    assert read(registry) == "bc"
    assert other.get("base").name == "partial"


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize("renames", [1, 3])
def test_a_refusal_that_rests_on_an_outdated_plan_is_planned_again(registry, other, monkeypatch, dry_run, renames):
    other.publish_many({"a": text("x"), "child": text("{% include 'a' %}")})
    other.publish("a", text("y"))
    look_at, left = Plan.look_at, list(range(renames))

    def rename_after_looking(self, keys):
        is_first = not self.changes.planned_on
        look_at(self, keys)
        if is_first and left and self.loader is registry._backend.loader:
            other.rename("a", f"b{left.pop()}")

    monkeypatch.setattr(Plan, "look_at", rename_after_looking)
    assert [prompt.render() for prompt in registry.relink("a", dry_run=dry_run)] == ["y"]
    assert not left


@pytest.mark.parametrize(("again", "published"), [("a", "a@2"), ("c", "c@2")])
def test_a_name_that_is_renamed_again_while_it_is_followed_can_be_published(
    registry, other, monkeypatch, again, published
):
    other.publish("a", text("x"))
    other.rename("a", "b")
    name_states = plan.name_states

    def rename_after_reading(*arguments):
        monkeypatch.setattr(plan, "name_states", name_states)
        found = name_states(*arguments)
        other.rename("b", again)
        return found

    monkeypatch.setattr(plan, "name_states", rename_after_reading)
    assert registry.publish("a", text("y")).ref == published


def test_a_purge_names_a_child_that_is_published_just_before_its_turn(registry, other, monkeypatch):
    other.publish("base", text("b"))
    writing = registry._backend.database.writing

    def publish_first():
        other.publish("child", text("{% include 'base' %}"))
        return writing()

    monkeypatch.setattr(registry._backend.database, "writing", publish_first)
    pytest.raises(ConflictError, registry.purge, "base@1").match("is used by child@1")


def test_a_base_that_is_purged_while_its_child_is_linked_is_a_conflict(registry, other, monkeypatch):
    other.publish("base", text("one"))
    other.publish("base", text("two"))
    look_at = Plan.look_at

    def purge_first(self, keys):
        monkeypatch.setattr(Plan, "look_at", look_at)
        other.purge("base@2")
        look_at(self, keys)

    monkeypatch.setattr(Plan, "look_at", purge_first)
    with pytest.raises(ConflictError, match="base@2 was purged meanwhile"):
        registry.publish("child", text("{% include 'base' %}"))


def test_a_rollback_that_a_release_overtakes_undoes_that_release(registry, other, monkeypatch):
    for content in ("one", "two"):
        other.set_label("production", other.publish("a", text(content)).ref)
    look_at = Plan.look_at

    def release_first(self, keys):
        if keys := list(keys):
            monkeypatch.setattr(Plan, "look_at", look_at)
            other.set_label("production", other.publish("a", text("three")).ref)
        look_at(self, keys)

    monkeypatch.setattr(Plan, "look_at", release_first)
    assert [(move.previous, move.version) for move in registry.rollback("production")] == [(3, 2)]


def just_before_looking_at(key, act, monkeypatch):
    """Let another registry act after a planner has found a name in some list, and before it reads that name."""
    look_at = Plan.look_at

    def act_first(self, keys):
        if key in (keys := list(keys)):
            monkeypatch.setattr(Plan, "look_at", look_at)
            act()
        look_at(self, keys)

    monkeypatch.setattr(Plan, "look_at", act_first)


def release_family(registry, label, word):
    family = {"base": text(word), "child": text("<{% include 'base' %}>"), "outer": text("{% include 'child' %}!")}
    registry.set_label(label, *(prompt.ref for prompt in registry.publish_many(family)))


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda registry: registry.rollback("production"), "1"),
        (lambda registry: registry.rollback("production", release=2), "1"),
        (lambda registry: registry.rollback("production", "base"), "1"),
        (lambda registry: registry.promote("staging", "production"), "3"),
    ],
    ids=["undo", "undo by number", "rollback of a base", "promote"],
)
def test_a_name_that_is_renamed_while_a_release_is_planned_is_not_left_out(registry, other, monkeypatch, change, word):
    for label, each in (("production", "1"), ("production", "2"), ("staging", "3")):
        release_family(other, label, each)
    just_before_looking_at("child", lambda: other.rename("child", "kid"), monkeypatch)
    change(registry)
    assert live(registry) == {"base": word, "kid": f"<{word}>", "outer": f"<{word}>!"}


def test_a_dependent_that_is_renamed_during_a_relink_is_not_left_out(registry, other, monkeypatch):
    release_family(other, "production", "1")
    other.publish("base", text("2"))
    just_before_looking_at("child", lambda: other.rename("child", "kid"), monkeypatch)
    assert [(prompt.name, prompt.render()) for prompt in registry.relink("base")] == [("kid", "<2>"), ("outer", "<2>!")]


def test_a_promotion_never_takes_half_of_a_release_that_overtakes_it(registry, other, monkeypatch):
    def stage(**words):
        prompts = other.publish_many({name: text(word) for name, word in words.items()})
        other.set_label("staging", *(prompt.ref for prompt in prompts))

    stage(a="1", b="1")
    other.promote("staging", "production")
    stage(a="2")
    just_before_looking_at("a", lambda: stage(a="3", b="3"), monkeypatch)
    registry.promote("staging", "production")
    assert live(registry) == {"a": "3", "b": "3"}


@pytest.mark.parametrize("statements_before", [1, 2])
@pytest.mark.parametrize(
    "read",
    [
        lambda registry: registry.get("first@production"),
        lambda registry: registry.get("first@production", at="2999-01-01"),
        lambda registry: registry.versions("first"),
        lambda registry: registry.labels("first"),
        lambda registry: registry.history("first"),
        lambda registry: registry.dependents("first"),
        lambda registry: registry.cases("first"),
    ],
    ids=["get", "get at", "versions", "labels", "history", "dependents", "cases"],
)
@pytest.mark.parametrize("new_db", ["postgresql"], indirect=True)  # On SQLite a writer waits for a snapshot to end.
def test_a_read_by_a_former_name_finds_a_prompt_that_is_renamed_again_meanwhile(
    registry, other, read, statements_before
):
    def rename_in_between(_connection, _cursor, statement, *_):
        nonlocal statements_before
        if "prompeter_" in statement and "alembic" not in statement:
            statements_before -= 1
            if statements_before == 0:
                other.rename("second", "third")

    other.publish_many({"first": text("x"), "child": text("{% include 'first' %}")})
    other.set_label("production", "first")
    other.set_cases("first", [{"name": "empty"}])
    other.rename("first", "second")
    sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", rename_in_between)
    try:
        assert read(registry)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "after_cursor_execute", rename_in_between)
