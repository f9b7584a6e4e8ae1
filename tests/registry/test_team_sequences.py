"""Sequences of a team's routine work in which an edit could be lost, or a rolled-back text could return."""

import pytest

from prompeter import ConflictError, NotFoundError
from tests.helpers import text, write

INCLUDE = "{% include 'base' %} "


def ship(registry, label="production", **files):
    contents = {f"{name}.j2": content if name == "base" else INCLUDE + content for name, content in files.items()}
    return registry.import_files(write(contents, "p"), label=label)


def ship_faq(registry, content, label="production"):
    return registry.import_files(write({"faq.j2": content}, "p"), label=label)


def served(registry, *names):
    return [registry.get(f"{name}@production").render() for name in names]


@pytest.fixture
def bad_base(registry):
    ship(registry, base="good", a="a1", b="b1")
    ship(registry, base="bad")
    return registry


def test_a_child_that_returns_to_a_held_base_lifts_no_hold(bad_base):
    ship(bad_base, a="a2")
    bad_base.rollback("production", "base")
    assert "still builds on" not in "".join(bad_base.rollback("production", "a").notes)
    assert sorted(ship(bad_base).held) == ["a", "b", "base"]
    assert served(bad_base, "base", "b") == ["good", "good b1"]


def test_naming_one_child_frees_its_held_base_for_no_other(bad_base):
    bad_base.rollback("production")
    (note,) = bad_base.set_label("production", "a@2").notes
    assert "a@2 brings back a rolled-back text: release 3 rolled the text of its base 'base' back" in note
    assert sorted(ship(bad_base, a="a2", b="b2").held) == ["b", "base"]
    assert served(bad_base, "base", "a", "b") == ["good", "bad a2", "good b1"]


def test_a_hold_does_not_stop_a_prompt_that_already_serves_the_text(bad_base):
    bad_base.rollback("production", "a")
    assert ship(bad_base, b="b2").held == ["a"]
    assert served(bad_base, "a", "b") == ["good a1", "bad b2"]


@pytest.mark.parametrize("field", ["description: New", "keywords: [billing]", "metadata: {owner: ann}"])
def test_a_new_description_does_not_get_a_text_past_its_hold(registry, field):
    ship_faq(registry, "good")
    ship_faq(registry, "bad")
    registry.rollback("production")
    assert ship_faq(registry, f"---\n{field}\n---\nbad").held == ["faq"]


def test_a_rolled_back_description_is_held_and_its_wording_is_not(registry):
    ship_faq(registry, "text")
    ship_faq(registry, "---\ndescription: Wrong\n---\ntext")
    registry.rollback("production")
    assert ship_faq(registry, "---\ndescription: Wrong\n---\ntext").held == ["faq"]
    assert ship_faq(registry, "---\ndescription: Right\n---\ntext").labelled == ["faq"]


@pytest.mark.parametrize("hotfix", [("base@2", "a@2"), ("a@2",)])
def test_a_changed_child_never_undoes_the_hotfix_of_its_base(registry, hotfix):
    ship(registry, "staging", base="old", a="a1")
    registry.promote("staging", "production")
    registry.publish("base", text("fixed"))
    registry.relink("base")
    registry.set_label("production", *hotfix)
    ship(registry, "staging", a="a2")
    assert "a" in registry.promote("staging", "production").skipped
    ship(registry)
    assert served(registry, "a")[0].startswith("fixed")
    registry.export("p", "base")
    ship(registry, "staging")
    registry.promote("staging", "production")
    assert served(registry, "a") == ["fixed a2"]


def test_a_child_may_name_an_older_base_by_its_number(bad_base):
    bad_base.import_files(write({"a.j2": "{% include 'base@1' %} a2"}, "p"), label="production")
    assert served(bad_base, "a") == ["good a2"]


def test_a_rollback_of_staging_is_no_reason_to_replace_a_hotfix(registry):
    for content in ("one", "two"):
        ship_faq(registry, content, "staging")
    registry.set_label("production", registry.publish("faq", text("hotfix")).ref)
    registry.rollback("staging")
    assert registry.promote("staging", "production").skipped == ["faq"]


def test_a_hotfix_that_was_rolled_back_stops_no_promotion(registry):
    ship_faq(registry, "one")
    ship_faq(registry, "two", "staging")
    registry.set_label("production", registry.publish("faq", text("hotfix")).ref)
    registry.rollback("production")
    registry.promote("staging", "production")
    assert served(registry, "faq") == ["two"]


@pytest.mark.parametrize("is_labelled", [True, False])
def test_an_import_releases_no_draft_of_a_base_that_has_no_file(registry, is_labelled):
    registry.publish("base", text("released"))
    ship(registry, a="a1")
    if is_labelled:
        registry.set_label("production", "base")
    registry.publish("base", text("draft"))
    ship(registry, a="a2")
    assert served(registry, "a") == ["released a2"]


def test_a_plain_import_does_not_republish_a_child_on_an_older_base(registry):
    ship(registry, base="old", a="a1")
    registry.set_label("production", registry.publish("base", text("fixed")).ref)
    ship(registry, a="a2")
    assert ship(registry, None).changed == []
    assert registry.get("a").render() == "fixed a2"


def test_a_checkout_that_is_based_on_an_earlier_export_is_a_conflict(registry):
    ship_faq(registry, "one")
    for content in ("two", "three"):
        registry.publish("faq", text(content))
        registry.export("p")
        registry.import_files("p")
    with pytest.raises(ConflictError, match=r"is based on version 2, but .* published version 3"):
        ship_faq(registry, "---\nbased_on: 2\n---\ntwo, changed")
    for content in ("four", "five"):
        assert ship_faq(registry, f"---\nbased_on: 3\n---\n{content}").changed == ["faq"]


def test_a_renamed_row_keeps_its_name_when_another_is_inserted(registry):
    def import_rows(*texts):
        write({"rows.csv": "name,prompt\n" + "".join(f"Reply,{each}\n" for each in texts)})
        registry.import_files("rows.csv", label="production")

    import_rows("first", "second")
    registry.rename("Reply-2", "refund")
    import_rows("first", "inserted", "second")
    assert served(registry, "refund", "Reply-3") == ["second", "inserted"]


def test_a_moved_file_that_was_imported_can_go_back_to_its_history(registry, tmp_path):
    ship_faq(registry, "one")
    (tmp_path / "p/faq.j2").rename(tmp_path / "p/help.j2")
    assert "add the line 'name: faq' to the file, and archive help" in registry.import_files("p").notes[0]
    registry.archive("help")
    registry.import_files(write({"help.j2": "---\nname: faq\n---\ntwo"}, "p"), label="production")
    assert served(registry, "faq") == ["two"]


@pytest.mark.parametrize("number", [2**31 - 1, 2**31, 10**30])
def test_a_huge_release_number_is_not_found(registry, number):
    ship_faq(registry, "one")
    pytest.raises(NotFoundError, registry.rollback, "production", release=number)


def test_the_printed_time_of_a_release_includes_it(registry):
    ship_faq(registry, "one")
    assert registry.get("faq@production", at=f"{registry.releases()[0].created_at:%Y-%m-%d %H:%M:%S}").version == 1


def test_an_edit_of_a_child_does_not_bring_back_its_rolled_back_base(bad_base):
    def edit(old, new):
        return bad_base.edit("a", lambda path: path.write_text(path.read_text().replace(old, new))).render()

    bad_base.rollback("production")
    assert edit("a1", "a2") == "good a2"
    bad_base.set_label("production", "base@2")
    assert edit("a2", "a3") == "bad a3"
