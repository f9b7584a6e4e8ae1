"""Import, status, check, edit and export."""

from pathlib import Path

import pytest

from tests.helpers import BASE, write


@pytest.fixture
def editor(monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "sed -i s/helpful/kind/")


def test_an_import_names_each_version_and_move_and_what_it_skipped(imported):
    assert imported.stdout.splitlines() == [
        "new        base@1",
        "new        team/faq@1",
        "base  production: none -> 1",
        "team/faq  production: none -> 1",
        "2 new, 0 changed, 0 unchanged, 1 skipped; production moved on 2 prompts",
    ]
    assert "README.md" in imported.stderr


def test_status_and_a_dry_run_foretell_an_import(cli, as_json, imported):
    write({"base.j2": BASE + "!"}, "prompts")
    assert "changed    base\n             affects team/faq" in cli("status prompts", 1).stdout
    assert (
        as_json("import prompts --dry-run")["changed"] == as_json("import prompts")["changed"] == ["base", "team/faq"]
    )
    assert as_json("status prompts")["unchanged"] == as_json("check prompts")["valid"] == ["base", "team/faq"]


def test_an_edit_names_the_users_of_the_old_base_and_relink_renews_them(cli, imported, editor):
    edited = cli("edit base")
    assert (edited.stdout, "still used by team/faq" in edited.stderr) == ("changed    base@2\n", True)
    assert cli("relink base --dry-run").stdout == cli("relink base").stdout == "changed    team/faq@2\n"
    assert cli("render team/faq").stdout == "Be kind."


def test_a_file_that_is_behind_is_reported_and_export_renews_it(cli, imported, editor):
    cli("edit base --author ann")
    done = cli("import prompts --label production")
    assert ("behind     base@1" in done.stdout, "ann published version 2" in done.stderr) == (True, True)
    assert "behind     base" in cli("status prompts", 1).stdout
    assert cli("export prompts").stdout == "wrote      prompts/base.j2\n1 written, 1 unchanged\n"
    assert Path("prompts/base.j2").read_text().startswith("---\nbased_on: 2\n---\n")


def test_a_conflict_names_the_command_that_shows_it_and_both_ways_out(cli, imported, editor):
    cli("edit base")
    write({"base.j2": BASE + "mine"}, "prompts")
    assert "conflict   base" in cli("status prompts", 1).stdout
    message = cli("import prompts", 1).stderr
    assert all(part in message for part in ("`prompeter diff base prompts/base.j2`", "'based_on: 2'", "--overwrite"))
    assert "+{% block examples %}{% endblock %}mine" in cli("diff base prompts/base.j2", 1).stdout
    assert "changed    base@3" in cli("import prompts --overwrite").stdout


def test_status_names_the_rename_for_a_moved_file(cli, imported):
    Path("prompts/team/faq.j2").rename("prompts/my faq.j2")
    assert "prompeter rename team/faq 'my faq'" in cli("status prompts", 1).stdout
    assert cli("rename team/faq 'my faq'").stdout == "my faq  renamed from team/faq\n"
    cli("status prompts")


@pytest.mark.parametrize(
    ("name", "content", "flag"),
    [
        ("a.md", b"\xe6", "--encoding"),
        ("a.md", "{% if x %}", "--syntax jinja2"),
        ("a.j2", "{{ x|money }}", "--filter"),
        ("a.csv", "title,text\na,b", "--name-column"),
    ],
)
def test_a_problem_in_a_file_names_the_flag_that_helps(cli, name, content, flag):
    write({name: content})
    assert [flag in cli(f"{command} {name}", 1).stderr for command in ("import", "check")] == [True, True]


@pytest.mark.direct
def test_a_dump_goes_through_a_pipe_into_another_registry(cli, imported):
    assert cli("--db copy.db db load -", input=cli("db dump").stdout).stdout == "Loaded 2 versions.\n"
    assert cli("--db copy.db db verify").stdout == "2 versions, 0 problems\n"
    assert cli("db upgrade").stdout == "The schema is up to date.\n"
