"""Releases as numbered objects: listing, promoting and undoing them, and the hold after a rollback."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest
import sqlalchemy

from prompeter import BreakingChangeError, ConflictError, InvalidArgumentError, NotFoundError, Registry
from prompeter.review.gate import breaking_changes
from tests.helpers import STRESS, live, plain, statements, text, write
from tests.proxy import Proxy


def ship(registry, label="production", **files):
    folder = write({f"{name}.j2": content for name, content in files.items()}, "p")
    return registry.import_files(folder, label=label)


def moves(events):
    return [(event.name, event.previous, event.version) for event in events]


@pytest.fixture
def twice(registry):
    """Release 1 has a and b. Release 2 changes both, and is the first of c."""
    ship(registry, a="a1", b="b1")
    ship(registry, a="a2", b="b2", c="c1")
    return registry


def test_the_moves_of_one_change_are_one_numbered_release(twice):
    assert twice.set_label("staging", "a", "b", author="ann", message="Try").number == 3
    newest, second, first = twice.releases()
    assert (newest.number, newest.label, newest.author, newest.message) == (3, "staging", "ann", "Try")
    assert moves(second.moves) == [("a", 1, 2), ("b", 1, 2), ("c", None, 1)]
    assert first.created_at < second.created_at == second.moves[0].created_at
    assert twice.releases("Production", limit=1) + twice.releases(before=2) == [second, first]


def test_a_rollback_undoes_one_release_after_another_and_never_a_rollback(twice):
    assert moves(twice.rollback("production")) == [("a", 2, 1), ("b", 2, 1), ("c", 1, None)]
    assert live(twice) == {"a": "a1", "b": "b1"}
    listed = [(each.number, each.is_rollback, each.undoes, each.undone) for each in twice.releases()]
    assert listed == [(3, True, 2, False), (2, False, None, True), (1, False, None, False)]
    for number, reason in ((3, "is a rollback"), (2, "rolled back already")):
        pytest.raises(ConflictError, twice.rollback, "production", release=number).match(reason)
    twice.rollback("production")
    assert live(twice) == {}
    pytest.raises(ConflictError, twice.rollback, "production").match("has been undone")
    assert twice.verify().ok


def test_undoing_an_older_release_leaves_and_reports_what_has_moved_since(twice):
    ship(twice, a="a3")
    report = twice.rollback("production", release=2)
    assert (moves(report), report.skipped) == ([("b", 2, 1), ("c", 1, None)], ["a"])
    stays, loses = report.notes
    assert stays == "a stays where it is: release 3 has moved it since." and loses.startswith("c loses the label")


def test_undoing_a_removal_and_a_release_whose_predecessor_is_purged(twice):
    twice.remove_label("production", "c")
    assert moves(twice.rollback("production")) == [("c", None, 1)]
    twice.purge("a@1")
    report = twice.rollback("production")
    assert (report.skipped, live(twice)) == (["a"], {"a": "a2", "b": "b1"})


@pytest.mark.parametrize(
    ("arguments", "release", "code"),
    [
        (["prod"], None, "label_unused"),
        (["production"], 9, "release_not_found"),
        (["staging"], 1, "release_not_found"),
        (["production", "c"], 1, "release_not_found"),
        (["production", "c"], None, "nothing_to_roll_back"),
        (["production"], 0, "invalid_argument"),
    ],
)
def test_a_rollback_that_cannot_be_done_says_why(twice, arguments, release, code):
    with pytest.raises((NotFoundError, ConflictError, InvalidArgumentError)) as caught:
        twice.rollback(*arguments, release=release)
    assert (caught.value.code, len(twice.releases())) == (code, 2)


def test_a_dry_run_names_each_move_and_makes_none(twice):
    twice.set_label("staging", "a@1")
    tries = [
        twice.set_label("production", "a@1", dry_run=True),
        twice.promote("staging", "production", dry_run=True),
        twice.rollback("production", "a", dry_run=True),
        twice.remove_label("production", "a", dry_run=True),
    ]
    assert [(moves(each), each.number) for each in tries] == [([("a", 2, n)], None) for n in (1, 1, 1, None)]
    assert (len(twice.releases()), twice.get("a@production").version) == (3, 2)


def test_a_rolled_back_prompt_is_held_while_the_rest_is_released(twice):
    twice.rollback("production", "a")
    report = ship(twice, b="b3")
    assert (report.held, report.labelled, live(twice)) == (["a"], ["b"], {"a": "a1", "b": "b3", "c": "c1"})
    assert "a@2 is held: release 3 rolled this text back" in report.notes[0]
    assert twice.import_files("p", label="production", overwrite=True, force=True).held == ["a"]
    assert ship(twice, "staging").held == []
    assert twice.promote("staging", "production").held == ["a"]
    assert ship(twice, a="a3").labelled == ["a"]


def test_a_hold_stops_the_text_under_a_new_number_and_outlives_a_purge(twice):
    twice.rollback("production", "a")
    twice.purge("a@2")
    report = twice.import_files("p", label="production", overwrite=True)
    assert (report.changed, report.held, twice.get("a@production").version) == (["a"], ["a"], 1)


@pytest.mark.parametrize("way_on", ["label set", "a later version", "a rename"])
def test_an_import_does_not_bring_back_a_purged_version(registry, way_on):
    for content in ("fine", "secret", *["cleaned"] * (way_on == "a later version")):
        ship(registry, a=content)
    registry.set_label("production", "a@1")
    registry.purge("a@2")
    if way_on == "a rename":
        registry.rename("a", "b")
    with pytest.raises(ConflictError, match="holds the text of version 2, which was purged") as refused:
        ship(registry, a="---\nbased_on: 1\n---\nsecret")
    assert (refused.value.code, len(registry.status("p").conflict)) == ("file_purged", 1)
    assert registry.search(text="secret", all_versions=True) == []
    assert len(ship(registry, a="new").labelled) == 1


def test_a_purged_text_is_refused_on_a_newer_base_too(registry):
    ship(registry, label=None, base="one", child="{% include 'base' %} secret")
    registry.purge("child@1")
    pytest.raises(ConflictError, ship, registry, base="two").match("the file of child holds the text of version 1")


def test_a_child_that_was_purged_with_its_base_imports_once_the_base_is_cleaned(registry):
    ship(registry, label=None, base="secret", child="{% include 'base' %}!")
    for ref in ("child@1", "base@1"):
        registry.purge(ref)
    pytest.raises(ConflictError, ship, registry).match("the file of base holds the text of version 1")
    assert ship(registry, base="clean").new == ["base", "child"]


@pytest.mark.parametrize("how", ["publish", "a file", "rename and back"])
def test_a_new_name_at_the_root_does_not_take_the_place_of_an_included_neighbour(registry, how):
    ship(registry, other="other", **{"bot/rules": "rules", "bot/main": "{% include 'rules' %}!"})
    if how == "publish":
        registry.publish("rules", text("other"))
    elif how == "a file":
        write({"rules.j2": "other"}, "p")
    else:
        registry.rename("other", "rules")
        registry.rename("rules", "other")
    pytest.raises(ConflictError, ship, registry).match("'rules' has meant 'bot/rules'.* write 'bot/rules'")
    assert registry.status("p").conflict == ["bot/main"]
    ship(registry, **{"bot/main": "{% include 'bot/rules' %}!"})
    assert registry.get("bot/main@production").render() == "rules!"


def test_a_copy_of_an_included_neighbour_at_the_root_changes_nothing(registry):
    ship(registry, **{"bot/rules": "rules", "bot/main": "{% include 'rules' %}!"})
    assert ship(registry, rules="rules").unchanged == ["bot/main", "bot/rules"]


@pytest.mark.parametrize(
    "lift", [lambda r: r.set_label("production", "a@2"), lambda r: r.promote("staging", "production", "a")]
)
def test_naming_a_held_version_lifts_its_hold(twice, lift):
    twice.set_label("staging", "a")
    twice.rollback("production", "a")
    twice.set_label("production", "a@1")
    assert ship(twice).held == ["a"]
    assert moves(lift(twice)) == [("a", 1, 2)]
    twice.set_label("production", "a@1")
    assert ship(twice).labelled == ["a"]


def test_rolling_back_a_base_takes_its_users_along_and_holds_them(registry):
    ship(registry, part="good", user="<{% include 'part' %}>", outer="[{% include 'user' %}]", other="o1")
    ship(registry, part="bad", other="o2", newcomer="{% include 'part' %}")
    report = registry.rollback("production", "part")
    assert (moves(report), report.skipped) == ([("part", 2, 1), ("outer", 2, 1), ("user", 2, 1)], ["newcomer"])
    assert live(registry) == {"part": "good", "user": "<good>", "outer": "[<good>]", "other": "o2", "newcomer": "bad"}
    assert sorted(ship(registry, user="({% include 'part' %})").held) == ["outer", "part", "user"]
    ship(registry, part="fixed")
    assert live(registry)["outer"] == "[(fixed)]"


def test_undoing_a_new_user_of_a_base_does_not_hold_the_base_for_others(registry):
    ship(registry, part="p", old="1{% include 'part' %}")
    ship(registry, new="{% include 'part' %}")
    registry.rollback("production")
    report = ship(registry, old="2{% include 'part' %}")
    assert (report.held, report.labelled) == (["new"], ["old"])


def test_a_promotion_is_one_release_and_leaves_a_hotfix_unless_it_is_named(twice):
    ship(twice, "staging", a="a3", b="b3", d="d1")
    twice.set_label("production", twice.publish("b", text("hotfix")).ref)
    diffs = twice.diff_labels("production", "staging")
    assert (list(diffs), "-a2\n+a3" in str(diffs["a"]), "+d1" in str(diffs["d"])) == (["a", "d"], True, True)
    report = twice.promote("staging", "production", message="May")
    assert (moves(report), report.skipped) == ([("a", 2, 3), ("d", None, 1)], ["b"])
    assert twice.releases(limit=1)[0].moves == report
    assert twice.promote("staging", "production") == []
    assert moves(twice.promote("staging", "production", "b")) == [("b", 4, 3)]
    assert twice.diff_labels("production", "staging") == {}


def test_a_promotion_passes_the_gate_and_needs_its_source(twice):
    ship(twice, "staging", a="{{ new }}", b="b3")
    pytest.raises(BreakingChangeError, twice.promote, "staging", "production").match("'new'")
    assert twice.diff_labels("production", "staging")["a"].breaking == ["new required input 'new'"]
    assert [event.forced for event in twice.promote("staging", "production", force=True)] == [True, False]
    pytest.raises(NotFoundError, twice.promote, "stage", "production").match("nothing has the label 'stage'")
    pytest.raises(NotFoundError, twice.promote, "stage", "production", "a").match("Did you mean 'staging'")
    pytest.raises(InvalidArgumentError, twice.promote, "staging", "Staging")


def test_a_label_that_is_set_again_is_compared_with_where_it_last_stood(twice):
    twice.publish("a", text("{{ new }}"))
    twice.remove_label("production", "a")
    pytest.raises(BreakingChangeError, twice.set_label, "production", "a").match("a@2 -> 3: new required input 'new'")
    twice.purge("a@2")
    pytest.raises(BreakingChangeError, twice.set_label, "production", "a").match("a@1 -> 3")


def test_a_label_can_be_read_as_it_was_at_any_time(twice):
    twice.remove_label("production", "a")
    first, second, removal = (event.created_at for event in twice.history("a"))
    just_before = second - timedelta(microseconds=1)
    elsewhere = second.astimezone(timezone(timedelta(hours=-7)))
    times = [first, just_before, just_before.replace(tzinfo=None).isoformat(), second, elsewhere, elsewhere.isoformat()]
    assert [twice.get("a@production", at=time).version for time in times] == [1, 1, 1, 2, 2, 2]
    assert (twice.get("a", at=just_before).version, twice.get("a@2", at=first).version) == (1, 2)
    for time in ("2001-01-01", removal, datetime.now(UTC)):
        pytest.raises(NotFoundError, twice.get, "a@production", at=time).match("had no label 'production' at")
    pytest.raises(InvalidArgumentError, twice.get, "a@production", at="yesterday")


@pytest.mark.direct
def test_a_change_is_planned_again_when_its_names_move_before_it_gets_the_lock(twice, db):
    def move_first(_connection, _cursor, statement, *_):
        if statement.startswith("BEGIN") and not interrupted:
            interrupted.append(statement)
            with Registry(db) as other:
                other.set_label("production", other.publish("a", text("{{ x }}")).ref, force=True)

    interrupted = []
    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", move_first)
    try:
        assert moves(twice.set_label("production", "a@1", force=True)) == [("a", 3, 1)]
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", move_first)
    assert twice.verify().ok


def test_the_statements_of_a_release_do_not_grow_with_its_names():
    counts = []
    for size in (3, 60):
        files = {f"s{size}n{n}": f"{{% include 'base{size}' %}}" for n in range(size)}
        with Registry(":memory:") as fresh, statements() as seen:
            for word in "12":
                write({f"{name}.j2": content for name, content in (files | {f"base{size}": word}).items()}, f"p{size}")
                fresh.import_files(f"p{size}", label="staging")
                fresh.promote("staging", "production")
            fresh.rollback("production", f"base{size}")
            fresh.rollback("staging")
        counts.append(len(seen))
    assert counts[1] - counts[0] < 10  # A version that is still in memory saves one.


def test_a_rollback_goes_through_during_a_huge_import_over_a_slow_link(postgres):
    def files(word):
        return write({f"n{n}.md": f"{word} {n}" for n in range(20_000 if STRESS else 2000)}, "p")

    def note_the_lock(_connection, _cursor, statement, *_):
        if "pg_advisory_xact_lock" in statement:
            has_lock.set()

    has_lock = threading.Event()
    with Registry(url := postgres.new_database()) as near, Proxy(url, 0.00065) as link, Registry(link.url) as far:
        near.import_files(files("one"), label="production")
        for word in "12":
            near.set_label("production", near.publish("faq", plain(word)).ref)
        sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", note_the_lock)
        try:
            with ThreadPoolExecutor(1) as pool, statements() as seen:
                importing = pool.submit(far.import_files, files("two"), label="production")
                assert has_lock.wait(100)
                assert moves(near.rollback("production", "faq")) == [("faq", 2, 1)]
                assert len(importing.result().labelled) == len(importing.result().changed) > 1000
        finally:
            sqlalchemy.event.remove(sqlalchemy.Engine, "after_cursor_execute", note_the_lock)
    assert len(seen) < 200


def test_comparing_labels_gates_again_only_the_moves_that_need_their_reasons(registry, monkeypatch):
    registry.publish_many({"fine": text("a"), "broken": text("a")})
    registry.set_label("production", "fine", "broken")
    registry.publish_many({"fine": text("b"), "broken": text("{{ b }}")})
    registry.set_label("staging", "fine", "broken")
    gated = []
    monkeypatch.setattr(
        "prompeter.review.diff.breaking_changes", lambda old, new: gated.append(new.name) or breaking_changes(old, new)
    )
    diffs = registry.diff_labels("production", "staging")
    kinds = {name: [reason.kind for reason in diff.breaking] for name, diff in diffs.items()}
    assert (kinds, gated) == ({"broken": ["input_required"], "fine": []}, ["broken"])


def test_comparing_labels_names_a_case_that_would_stop_the_promotion(registry):
    for label, word in (("production", "Old"), ("staging", "New")):
        registry.set_label(label, registry.publish("faq", plain(word)).ref)
    registry.set_cases("faq", [{"name": "old", "prompt": {"contains": "Old"}}])
    assert registry.diff_labels("production", "staging")["faq"].breaking == [
        "case 'old' now fails: the prompt lacks 'Old'"
    ]
