import tempfile
from pathlib import Path

import pytest
from hypothesis import given

from prompeter import ConflictError, Registry, check_files
from prompeter.files.export import RegistryFacts, export
from prompeter.files.folder import Folder, ReadOptions
from prompeter.prompt.linking import nothing_stored
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import unwrap
from prompeter.registry.rolled_back import restored_version
from tests import strategies
from tests.helpers import BASE, PROMPTS, draft, plain, text, write


def digests(registry):
    return {record.name: record.digest for record in registry.search()}


def reimported(folder):
    with Registry(":memory:") as other:
        other.import_files(folder)
        return digests(other)


def test_the_starter_templates_come_back_with_equal_digests(registry):
    registry.import_files(PROMPTS)
    assert registry.export("out").stale == []
    assert reimported("out") == digests(registry)
    assert Path("out/Actor/main.jinja2").read_text().startswith("---\ndescription: The base")


@given(strategies.templates)
def test_any_template_comes_back_with_an_equal_digest(template):
    prompt = unwrap(draft(template))
    with tempfile.TemporaryDirectory() as out:
        export([prompt], Path(out), ReadOptions(), RegistryFacts())
        folder = Folder([out], ReadOptions())
        assert (folder.link(nothing_stored, RenderOptions()), folder.problems) == ({"main": prompt}, [])


def test_names_that_a_folder_could_not_show_come_back_too(local):
    odd = ["README", ".hidden", "a/.b/c", "x", "x.md/y", "s.inputs", "語" * 255, "~$z", "-rf", "Spørg/日本"]
    local.publish_many({name: {"system": name} if name == "s.inputs" else plain(name) for name in odd})
    local.export("out")
    assert reimported("out") == digests(local)
    assert sorted(path.name for path in Path().iterdir()) == ["out", "prompeter.db"]
    assert local.export("out").written == []


def test_a_child_on_an_older_base_is_named(local):
    local.publish_many({"base": text(BASE), "child": text("{% extends 'base' %}")})
    local.publish("base", text(BASE + "!"))
    assert local.export("out").stale == ["child@1 is pinned to base@1, but the export holds base@2."]


def test_a_differing_file_is_replaced_only_when_asked(local):
    files = {"same.yml": "# a comment\ntemplate: same\n", "other.yml": "template: mine\n"}
    local.publish_many({"same": text("same"), "other": text("theirs"), "new": text("new")})
    with pytest.raises(ConflictError, match=r"other\.yml"):
        local.export(write(files, "out"))
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == files
    local.export("out", force=True)
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == files | {
        "other.yml": "based_on: 1\ntemplate: theirs\n",
        "new.jinja2": "---\nbased_on: 1\n---\nnew",
    }


def test_a_file_that_holds_another_name_is_never_replaced(local):
    local.import_files(write({"a.jinja2": "---\nname: b\n---\nB"}, "out"))
    local.publish("a", text("A"))
    local.export("out", force=True)
    assert reimported("out") == digests(local)


def test_a_folder_below_the_root_keeps_its_names(local):
    local.publish_many({"team/a": text("A"), "b": text("B")})
    assert "prompts/team/a.jinja2" in local.export("prompts/team").written
    assert reimported("prompts/team") == digests(local)


@pytest.mark.parametrize("obstacle", ["a.yaml", "z"])
def test_nothing_is_written_when_something_is_in_the_way(local, obstacle):
    local.publish_many({"a": text("A"), "z/b": text("B")})
    with pytest.raises(ConflictError, match="Nothing was written"):
        local.export(write({obstacle: "sytem: x"}, "out"), force=True)
    assert [path.name for path in Path("out").iterdir()] == [obstacle]


@pytest.mark.parametrize("link", ["team", "team/a.jinja2"])
def test_a_link_never_leads_an_export_out_of_its_folder(local, link):
    local.publish("team/a", text("x"))
    target = write({"a.jinja2": "mine"}, "elsewhere").absolute()
    Path("out", link).parent.mkdir(parents=True)
    Path("out", link).symlink_to(target / "a.jinja2" if "." in link else target)
    with pytest.raises(ConflictError, match="link"):
        local.export("out", force=True)
    assert (target / "a.jinja2").read_text() == "mine"


def test_check_needs_no_database_and_points_out_slips():
    files = {
        "base.j2": BASE,
        "child.j2": "{% extends 'base' %}\nLost words",
        "hello.yaml": "keywords: a\nsystem: Hi {name}\n",
        "note.md": "---\nkeyword: a\ninputs: {tpoic: }\n---\nOn {{ topic }}\nfor {reader} {{ a.b }}",
        "wrong.j2": "{{ x|nope }}",
    }
    report = check_files(write(files, "p"))
    assert [(problem.source, problem.line) for problem in report.errors] == [("p/wrong.j2", 1)]
    assert sorted((problem.source, problem.line, problem.message[:24]) for problem in report.warnings) == [
        ("p/child.j2", 2, "text outside the blocks "),
        ("p/hello.yaml", 2, "{name} is not declared, "),
        ("p/note.md", 2, "'keyword' is kept as met"),
        ("p/note.md", 3, "'tpoic' is declared but "),
        ("p/note.md", 6, "{reader} is sent as it s"),
        ("p/note.md", 6, "{{ a.b }} is sent as it "),
    ]
    assert check_files(PROMPTS)[1:3] == ([], [])
    assert not Path("prompeter.db").exists()


def release(registry, wording, name="faq"):
    registry.set_label("production", registry.publish(name, text(wording)).ref)


@pytest.fixture
def rolled_back(registry):
    """The file holds version 1. Versions 2 and 3 are edits in the registry, and 3 was rolled back."""
    registry.import_files(write({"faq.j2": "one"}, "p"), label="production")
    release(registry, "good")
    release(registry, "bad")
    registry.set_label("staging", "faq")
    registry.rollback("production")
    return registry


def test_a_file_that_is_behind_gets_the_text_that_a_rollback_returned_to(rolled_back):
    assert "faq@3 was rolled back, so p/faq.j2 holds version 2" in rolled_back.export("p").notes[0]
    assert Path("p/faq.j2").read_text() == "---\nbased_on: 2\n---\ngood"
    assert (rolled_back.export("p").written, rolled_back.import_files("p").behind) == ([], ["faq"])
    write({"faq.j2": "---\nbased_on: 3\n---\ngood"}, "p")
    assert rolled_back.import_files("p").changed == ["faq"]


@pytest.mark.parametrize("choice", [{"force": True}, {"label": "staging"}])
def test_a_rolled_back_text_is_exported_when_it_is_asked_for(rolled_back, choice):
    assert rolled_back.export("p", **choice).notes == []
    assert Path("p/faq.j2").read_text().endswith("bad")


def test_a_text_that_was_released_again_is_exported(rolled_back):
    rolled_back.set_label("production", "faq")
    rolled_back.export("p")
    assert Path("p/faq.j2").read_text().endswith("bad")


def test_a_rollback_to_a_version_before_the_files_leaves_the_file_alone(registry):
    registry.import_files(write({"faq.j2": "one"}, "p"), label="production")
    registry.import_files(write({"faq.j2": "two"}, "p"))
    release(registry, "bad")
    registry.rollback("production")
    assert registry.export("p").unchanged == ["p/faq.j2"]


def test_a_base_with_no_label_counts_as_rolled_back_within_its_child(registry):
    for wording in ("good", "bad"):
        registry.publish("base", text(wording))
        registry.publish("middle", text("{% include 'base' %}"))
        release(registry, "{% include 'middle' %}")
    registry.rollback("production")
    for name in ("base", "middle"):
        assert restored_version(registry._backend, unwrap(registry.get(name)), "faq").ref == f"{name}@1"


@pytest.mark.parametrize(
    ("name", "file", "lost"),
    [
        (
            "a.yaml",
            "# Æblé 🚲\ndescription: 'no # 1'  # two\ntemplate: | # three\n  # Task\n# four",
            "Æblé 🚲|two|three|four",
        ),
        ("a.md", "---\nhint: [a] [b]\n# Ask Ann\n---\n# Task\n", "Ask Ann"),
        ("a.yaml", "template: |\n  # Task\n", ""),
        ("a.md", "# Task\n", ""),
    ],
)
def test_the_comments_of_a_rewritten_file_are_quoted_in_the_report(local, name, file, lost):
    local.import_files(write({name: file}, "p"))
    assert local.export("p").notes == []
    local.publish("a", plain("Edited"))
    quoted = "".join(f"\n  # {comment}" for comment in lost.split("|"))
    note = f"p/{name} has lost these comments; put back those that still apply:{quoted}"
    assert local.export("p").notes == ([note] if lost else [])


def test_the_comments_of_a_rewritten_file_of_cases_are_quoted_too(local):
    local.import_files(write({"a.md": "x", "a.cases.yaml": "- name: one  # From a complaint\n"}, "p"))
    local.set_cases("a", [{"name": "one"}, {"name": "two"}])
    (note,) = local.export("p").notes
    assert note.startswith("p/a.cases.yaml has lost") and note.endswith("# From a complaint")


def test_status_and_import_say_that_an_export_leaves_out_a_rolled_back_text(rolled_back):
    note = "faq@3 was rolled back, so an export leaves that text out unless it is forced."
    assert rolled_back.status("p").notes[-1] == rolled_back.import_files("p").notes[-1] == note
    rolled_back.publish("faq", text("Better"))
    assert not any("rolled back" in note for note in rolled_back.status("p").notes)
