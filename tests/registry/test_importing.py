import json
import os
from pathlib import Path

import pytest

from prompeter import BreakingChangeError, ConflictError, InvalidArgumentError, TemplateError
from prompeter.prompt.prompt import unwrap
from tests.helpers import BASE, PROMPTS, names, refs, text, write

FILES = {"z/base.jinja2": BASE, "a/child.jinja2": "{% extends 'z/base.jinja2' %}", "note.md": "Hi {{ who }}"}


def test_importing_again_adds_nothing_and_a_changed_base_renews_its_children(registry):
    folder = write(FILES, "p")
    assert registry.import_files(folder).new == ["a/child", "note", "z/base"]
    assert registry.import_files(folder)[:3] == ([], [], ["a/child", "note", "z/base"])
    write({"z/base.jinja2": BASE + "!"}, "p")
    assert registry.import_files(folder)[:3] == ([], ["a/child", "z/base"], ["note"])
    old, new = registry.get("a/child@1"), registry.get("a/child@2")
    assert (old.render(), new.render(), old.digest != new.digest) == ("Be helpful.", "Be helpful.\n!", True)


def test_every_starter_template_renders_its_sample_inputs(local, cli):
    for name in local.import_files(PROMPTS).new:
        assert cli(f"render {name}@1 --inputs {PROMPTS / name}.inputs.json").stdout.strip()
    assert local.test(PROMPTS).passed and local.check(PROMPTS).warnings == []


@pytest.mark.parametrize(
    ("path", "options", "name"),
    [
        ("prompts", {}, "team/qa"),
        ("prompts/team", {}, "team/qa"),
        ("prompts/team/qa.v2/../qa.md", {}, "team/qa"),
        ("prompts/team", {"root": "."}, "prompts/team/qa"),
        ("other", {}, "team/x.html"),
        ("other/team/x.html.jinja2", {}, "x.html"),
        ("named.yaml", {}, "Given/Name"),
    ],
)
def test_a_name_is_the_path_below_the_root(local, path, options, name):
    write({"prompts/team/qa.md": "x", "other/team/x.html.jinja2": "x", "named.yaml": "name: Given/Name\nsystem: x"})
    Path("prompts/team/qa.v2").mkdir()
    assert local.import_files(path, **options).new == [name]


def test_one_bad_file_stops_all_and_every_one_is_listed(registry):
    registry.publish("broken", text("stored"))
    bad = {
        "broken.yaml": "sytem: x",
        "j.j2": "\n{% if %}",
        "uses.j2": "{% include 'broken' %}",
        "note.txt": "x",
        "a@b.md": "x",
    }
    with pytest.raises(TemplateError) as caught:
        registry.import_files(write(FILES | bad, "p"))
    assert [(Path(p.source).name, p.line) for p in caught.value.problems] == [
        ("a@b.md", None),
        ("broken.yaml", 1),
        ("j.j2", 2),
        ("note.txt", None),
        ("uses.j2", 1),
    ]
    assert refs(registry.search()) == ["broken@1"]
    report = registry.import_files("p", skip_invalid=True)
    assert (report.new, len(report.invalid)) == (["a/child", "z/base"], 5)


NOT_TEMPLATES = {
    "README.md": "x",
    ".draft.md": "x",
    "data.json": '[{"question": "q"}]',
    "package.json": '{"name": "x", "version": "1", "keywords": [], "main": "i.js"}',
    "scores.csv": "a,b\n1,2",
    "logo.png": b"\x89PNG",
    "empty.txt": "",
}


def test_what_is_plainly_no_template_is_skipped_in_a_folder_and_an_error_alone(local):
    folder = write(NOT_TEMPLATES | {"note.md": "x", ".git/a.md": "x", "old/a.md": "x", "b.draft.md": "x"}, "p")
    (folder / "leak.txt").symlink_to(write({"secret.txt": "x"}).absolute() / "secret.txt")
    os.mkfifo(folder / "pipe.md")
    report = local.import_files(folder, exclude=["old/", "*.draft.md"])
    assert report.new == ["note"]
    others = {".git", "old", "b.draft.md", "leak.txt", "pipe.md"}
    assert {Path(skipped.path).name for skipped in report.skipped} == {*NOT_TEMPLATES, *others}
    for name in (*NOT_TEMPLATES, "missing.md"):
        with pytest.raises(TemplateError, match=name):
            local.import_files(folder / name)


@pytest.mark.parametrize(
    "template",
    [
        text("{{ q|truncate(lenght=9) }}"),
        text("{{ xs|map('upper') }}"),
        text("{{ n + 1 }}", inputs={"n": {"type": "string"}}),
        text("x", config={"tools": 3}),
    ],
)
@pytest.mark.direct
def test_what_must_fail_is_refused_at_publish_unless_it_is_stored_already(local, template, monkeypatch):
    write({"bad.json": json.dumps(template), "child.j2": "{% include 'bad' %}", "good.md": "x"}, "p")
    pytest.raises(TemplateError, local.publish, "bad", template)
    pytest.raises(TemplateError, local.import_files, "p").match(r"bad\.json:1")
    assert local.import_files("p", skip_invalid=True, dry_run=True).new == local.check("p").valid == ["good"]
    with monkeypatch.context() as lenient:
        for module in ("files.folder", "registry.planning.publishing"):
            lenient.setattr(f"prompeter.{module}.certain_failures", lambda _: [])
        local.import_files("p/bad.json")
    assert local.import_files("p/bad.json", "p/good.md").unchanged == [local.publish("bad", template).name]


def test_a_setting_that_only_one_provider_takes_is_reported_and_released(local):
    local.set_label("production", local.publish("a", text("x", config={"model": "m"})).ref)
    report = local.set_label("production", local.publish("a", text("x", config={"model": "m", "seed": 1})).ref)
    assert (len(report), report.notes) == (1, ["a@2: only openai gets 'seed'."])


def test_options_add_keywords_and_name_filters(local):
    write({"a.j2": "---\ntags: [QnA]\n---\n{{ x|money }}"})
    prompt = local.import_files("a.j2", keywords=["qa", "team"], filters=["money"]).prompts["a"]
    assert (prompt.template.keywords, unwrap(prompt).interface.filters) == (["QnA", "team"], ("money",))


@pytest.mark.direct
def test_a_dry_run_a_status_and_a_failed_import_create_no_database(local):
    assert local.import_files(write(FILES, "p"), dry_run=True, label="staging").labelled == [
        "z/base",
        "note",
        "a/child",
    ]
    assert local.status("p").new == ["a/child", "note", "z/base"]
    with pytest.raises(TemplateError, match="cannot find 'z/base"):
        local.import_files("p/a")
    assert not Path("prompeter.db").exists()


def test_an_import_with_a_label_is_one_gated_transaction(registry):
    registry.import_files(write(FILES, "p"), label="production")
    write({"note.md": "Hi {{ who }} {{ new }}", "more.md": "x"}, "p")
    for dry_run in (True, False):
        with pytest.raises(BreakingChangeError, match="'new'"):
            registry.import_files("p", label="production", dry_run=dry_run)
    assert refs(registry.search()) == refs(registry.search(label="production")) == ["a/child@1", "note@1", "z/base@1"]
    assert sorted(registry.import_files("p", label="production", force=True).labelled) == ["more", "note"]


def test_status_names_every_difference_and_what_a_base_affects(registry):
    registry.import_files(write(FILES, "prompts"))
    assert not registry.status("prompts").differs
    registry.publish("unfiled", text("{% include 'a/child' %}"))
    found = registry.status(write({"z/base.jinja2": BASE + "!", "new.md": "x"}, "prompts"))
    assert found[:4] == (["new"], ["a/child", "z/base"], ["note"], ["unfiled"])
    assert found.affected["z/base"] == ["a/child", "unfiled"]
    assert registry.status("prompts/a").only_in_registry == registry.status("prompts/note.md").only_in_registry == []


def test_a_draft_finds_its_bases_among_the_files_then_in_the_registry(local):
    local.publish("stored", text("S"))
    local.publish("named", text("old"))
    both = "{% include 'a/child' %}{% include 'stored' %}{% include 'named' %}"
    write(FILES | {"a/both.j2": both, "other.yaml": "name: named\ntemplate: N"}, "prompts")
    assert local.draft("prompts/a/both.j2").render() == "Be helpful.\nSN"
    assert names(local.search()) == ["named", "stored"]


def test_a_text_that_is_both_a_stored_name_and_a_file_is_refused(local):
    write({"notes.md": "the file"})
    assert local.open("notes.md").render() == "the file"
    local.publish("notes.md", text("the prompt"))
    with pytest.raises(
        InvalidArgumentError, match=r"'notes\.md@latest' for the prompt, or '\./notes\.md' for the file"
    ):
        local.open("notes.md")
    opened = [local.open(each).render() for each in ("notes.md@latest", "./notes.md", Path("notes.md"))]
    assert opened == ["the prompt", "the file", "the file"]


def editing(old, new, meanwhile=lambda: None):
    def editor(path):
        meanwhile()
        path.write_text(path.read_text().replace(old, new))

    return editor


def kept_file(caught):
    return Path(str(caught.value).split("kept in ")[1].split(";")[0])


def test_an_edit_publishes_only_a_change(registry):
    registry.publish("team/a", text("old", keywords=["k"]))
    assert registry.edit("team/a", editing("nothing", "")) is None
    edited = registry.edit("team/a", editing("old", "new"))
    assert (edited.ref, edited.render(), edited.template.keywords) == ("team/a@2", "new", ["k"])


def test_an_invalid_edit_is_kept(local):
    local.publish("a", text("old"))
    with pytest.raises(TemplateError, match="syntax error") as caught:
        local.edit("a", editing("old", "{% my work"))
    assert local.edit("a", editing("{% my", "My"), resume=kept_file(caught)).render() == "My work"
    assert local.status(write({"a.j2": "Another's work"}, "p")).conflict == ["a"]


def test_an_edit_never_buries_a_version_published_meanwhile(registry):
    registry.publish("team/a", text("old"))
    with pytest.raises(ConflictError) as caught:
        registry.edit("team/a", editing("old", "mine", lambda: registry.publish("team/a", text("theirs"))))
    assert registry.get("team/a").render() == "theirs"
    assert "published version 2 at" in str(caught.value) and "set its 'based_on' to 2" in str(caught.value)
    pytest.raises(ConflictError, registry.import_files, kept := kept_file(caught))
    pytest.raises(ConflictError, registry.edit, "team/a", editing("", ""), resume=kept)
    kept.write_text(kept.read_text().replace("based_on: 1", "based_on: 2"))
    assert registry.edit("team/a", editing("", ""), resume=kept).render() == "mine"
