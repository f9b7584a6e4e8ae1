"""Files and the registry in step: behind, conflict, based_on, overwrite, export, and moved files."""

from pathlib import Path

import pytest

from prompeter import ConflictError, TemplateError, get_prompt_template
from tests.helpers import live, plain, refs, text, write

CHILD = "<{% include 'base' %}>"


def faq(content, based_on=None, folder="p"):
    return write({"faq.md": f"---\nbased_on: {based_on}\n---\n" * bool(based_on) + content}, folder)


@pytest.fixture
def edited(registry):
    """Version 1 came from the file, and Ann has published version 2 in the registry."""
    registry.import_files(faq("file"), label="production")
    registry.publish("faq", plain("edit"), author="ann")
    return registry


def test_an_old_file_is_behind_and_leaves_a_released_edit_in_place(edited):
    edited.set_label("production", "faq@2")
    report = edited.import_files("p", label="production")
    assert (report.behind, report.changed, report.unchanged, live(edited)) == (["faq"], [], [], {"faq": "edit"})
    assert "faq is behind: ann published version 2 at 20" in report.notes[0]
    found = edited.status("p")
    assert (found.behind, found.differs) == (["faq"], True)


def test_a_file_that_is_behind_releases_its_own_version_and_never_the_draft(edited):
    edited.import_files("p", label="staging")
    assert (live(edited, "staging"), edited.get("faq").version) == ({"faq": "file"}, 2)


def test_a_conflict_changes_nothing_and_names_who_when_and_the_way_out(edited):
    edited.import_files(write({"two.md": "1"}, "p"))
    edited.publish("two", plain("theirs"), author="bob")
    write({"faq.md": "mine", "two.md": "mine", "new.md": "x"}, "p")
    assert edited.status("p").conflict == ["faq", "two"]
    with pytest.raises(ConflictError) as caught:
        edited.import_files("p", label="production", force=True)
    _, first, second, hint = str(caught.value).splitlines()
    assert "faq (p/faq.md)" in first and "ann published version 2 at 20" in first and "'based_on: 2'" in first
    assert "bob published" in second and "overwrite=True" in hint
    assert (refs(edited.search()), live(edited)) == (["faq@2", "two@2"], {"faq": "file"})


def test_based_on_settles_a_conflict_only_if_no_edit_came_after_it(edited):
    for unsettled in (1, 3):
        pytest.raises(ConflictError, edited.import_files, faq("mine", unsettled))
    assert edited.import_files(faq("mine", 2)).changed == ["faq"]
    assert edited.import_files(faq("more", 2)).changed == ["faq"]
    edited.publish("faq", plain("another edit"))
    pytest.raises(ConflictError, edited.import_files, faq("yet more", 2))


def test_a_second_branch_does_not_revert_the_first(registry):
    registry.import_files(faq("one", folder="old"))
    registry.import_files(faq("fixed"), author="ann")
    pytest.raises(ConflictError, registry.import_files, "old").match("text of version 1, and ann published version 2")
    pytest.raises(ConflictError, registry.import_files, faq("one", 1))
    assert registry.import_files(faq("one", 2)).prompts["faq"].ref == "faq@3"


BRIEFLY = "Answer briefly.\n\n{{ question }}"
POLITELY = "Answer politely.\n\n{{ question }}"


def take_over(registry, *edits):
    """Let Ann edit the prompt in the registry, and bring her edits back through an export and an import."""
    registry.import_files(faq(BRIEFLY))
    for edit in edits:
        registry.publish("faq", plain(edit), author="ann")
    registry.export("p")
    assert registry.import_files("p").unchanged == ["faq"]


@pytest.mark.parametrize(
    ("edits", "branch"),
    [
        ([POLITELY], BRIEFLY + "\n\nUse Danish."),
        ([POLITELY], BRIEFLY.replace("briefly", "briefly in Danish")),
        ([BRIEFLY + " Never promise a refund."], "Hello! " + BRIEFLY),
        (["{{ question }}"], BRIEFLY + " Use Danish."),
        ([POLITELY.replace("politely", "politly"), POLITELY], BRIEFLY + " Use Danish."),
    ],
)
def test_a_branch_from_before_an_edit_that_was_exported_and_imported_is_a_conflict(local, edits, branch):
    take_over(local, *edits)
    with pytest.raises(ConflictError, match="wording of version 1 and no 'based_on', but ann published version 2"):
        local.import_files(faq(branch, folder="branch"))
    assert local.get("faq").template.template == edits[-1]
    assert local.import_files(faq(branch, len(edits) + 1, "branch")).changed == ["faq"]


@pytest.mark.parametrize(
    "later", [POLITELY + " Use Danish.", POLITELY.replace("politely", "warmly"), "Reply to {{ question }} at once."]
)
def test_based_on_may_be_dropped_from_a_file_that_goes_on_from_the_edit(local, later):
    take_over(local, POLITELY)
    assert local.import_files(faq(later)).changed == ["faq"]


def test_a_revert_that_follows_a_rollback_is_accepted_until_there_is_a_newer_text(registry):
    for word in ("good", "bad"):
        registry.import_files(faq(word), label="production")
    registry.rollback("production")
    assert registry.import_files(faq("good"), label="production").labelled == ["faq"]
    registry.import_files(faq("better"))
    pytest.raises(ConflictError, registry.import_files, faq("good"))


def test_overwrite_lets_a_file_win_even_if_it_is_behind(edited):
    assert edited.import_files("p", overwrite=True).changed == ["faq"]
    assert (edited.get("faq").render(), edited.status("p").differs) == ("file", False)


def test_a_file_does_not_replace_a_prompt_that_was_never_imported(registry):
    registry.publish("faq", plain("from the library"))
    pytest.raises(ConflictError, registry.import_files, faq("mine")).match("no file was ever imported")
    assert registry.import_files(faq("from the library")).unchanged == registry.import_files(faq("mine")).changed


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "based_on: 7\ntemplate: x"),
        ("a.json", '{"based_on": 7, "template": "x"}'),
        ("a.j2", "---\nbased_on: 7\n---\nx"),
    ],
)
def test_based_on_is_outside_the_digest_and_is_ignored_for_a_new_name(local, name, content):
    prompt = local.import_files(write({name: content}) / name).prompts["a"]
    assert (prompt.version, prompt.digest) == (1, local.publish("b", text("x")).digest)


def test_based_on_that_is_no_number_is_metadata_in_front_matter_and_an_error_in_yaml():
    write({"a.md": "---\nbased_on: a paper\n---\nx", "a.yaml": "based_on: a paper\ntemplate: x"})
    assert get_prompt_template("a.md").metadata == {"based_on": "a paper"}
    pytest.raises(TemplateError, get_prompt_template, "a.yaml").match("a.yaml:1: based_on")


def test_export_brings_a_file_up_to_date_and_the_file_can_then_be_changed(edited):
    assert edited.export("p").written == ["p/faq.md"]
    assert Path("p/faq.md").read_text() == "---\nbased_on: 2\n---\nedit"
    assert edited.import_files(faq("mine", 2)).changed == ["faq"]


def test_an_exported_file_falls_behind_again_and_one_with_changes_needs_force(edited):
    edited.export("p")
    edited.publish("faq", plain("second edit"))
    assert edited.import_files("p").behind == ["faq"]
    pytest.raises(ConflictError, edited.export, "p", label="production")
    assert edited.export("p").written == ["p/faq.md"]
    pytest.raises(ConflictError, edited.export, faq("mine", 3))


@pytest.fixture
def family(registry):
    registry.import_files(write({"base.j2": "file", "child.j2": CHILD}, "p"), label="production")
    registry.publish("base", text("draft"))
    return registry


@pytest.mark.parametrize("path", ["p", "p/child.j2"])
def test_a_child_is_released_on_the_labelled_base_and_never_on_a_draft(family, path):
    write({"child.j2": CHILD + "!"}, "p")
    family.import_files(path, label="production")
    assert live(family)["child"] == "<file>!"
    family.set_label("production", "base@2")
    family.import_files(path, label="production")
    assert live(family) == {"base": "draft", "child": "<draft>!"}


def test_a_relinked_version_is_no_edit_and_an_import_neither_undoes_nor_releases_it(family):
    assert refs(family.relink("base")) == ["child@2"]
    assert family.import_files("p", label="production")[:3] == ([], [], ["child"])
    assert (family.get("child").render(), live(family)["child"]) == ("<draft>", "<file>")
    assert family.import_files(write({"child.j2": CHILD + "!"}, "p")).changed == ["child"]


def test_importing_a_base_alone_names_the_prompts_that_still_use_the_old_one(registry):
    registry.import_files(write({"base.j2": "1", "child.j2": CHILD, "outer.j2": "{% include 'child' %}"}, "p"))
    (note,) = registry.import_files(write({"base.j2": "2"}, "p") / "base.j2").notes
    assert "still used by child, outer" in note and "relink base" in note
    assert registry.import_files(write({"base.j2": "3"}, "p")).notes == []


def test_status_notices_a_moved_file_even_if_it_was_edited(registry):
    long = " ".join(f"word{n}" for n in range(30))
    registry.import_files(write({"a.md": "same", "b.md": long, "c.md": "gone"}, "old"))
    found = registry.status(write({"x/a.md": "same", "y.md": long + " more", "z.md": "unrelated"}, "p"))
    assert found.moved == {"a": "x/a", "b": "y"}
    assert "x/a has the text of a" in registry.import_files("p", dry_run=True).notes[0]
    for old, new in found.moved.items():
        registry.rename(old, new)
    assert registry.status("p")[:4] == (["z"], ["y"], ["x/a"], ["c"])


def sheet(*texts, title="Reply"):
    return write({"s.csv": "name,prompt\n" + "".join(f"{title},{each}\n" for each in texts)}) / "s.csv"


@pytest.mark.parametrize("title", ["Reply", "Reply?"])
def test_a_name_never_passes_to_another_row_of_a_sheet(registry, title):
    def ship(*texts):
        registry.import_files(sheet(*texts, title=title), label="production")
        return list(live(registry).values())

    assert ship("A", "B") == ["A", "B"]
    assert ship("A", "inserted", "B") == ["A", "B", "inserted"]
    assert ship("B", "inserted", "A") == ["A", "B", "inserted"]
    assert ship("A", "inserted", "B edited") == ["A", "B edited", "inserted"]
    assert ship("inserted") == ["A", "B edited", "inserted"]
    assert len(registry.search(all_versions=True)) == 4


def test_rows_that_cannot_be_told_apart_are_refused_until_they_have_titles(registry):
    registry.import_files(sheet("A", "B"))
    for texts in (["new", "A", "B edited"], ["A edited", "B edited"], ["B edited"]):
        pytest.raises(ConflictError, registry.import_files, sheet(*texts)).match(
            "unclear which of them are .*'Reply-2'"
        )
    write({"s.csv": "name,prompt\nReply-2,B edited\nReply,A edited\n"})
    assert registry.import_files("s.csv").changed == ["Reply", "Reply-2"]
    registry.archive("Reply-2")
    assert registry.import_files(sheet("A again")).changed == ["Reply"]
