import json
import os
import pty
import subprocess
from pathlib import Path

import click
import pytest

from prompeter.cli import main
from tests.helpers import BASE, CLI, PROMPTS, ROOT, plain, text, write


def commands(group=main, path=()):
    for name, command in group.commands.items():
        yield " ".join((*path, name))
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


@pytest.mark.parametrize("command", list(commands()))
def test_every_command_has_an_example_and_is_in_the_manual(cli, command):
    shown = cli(f"{command} --help").stdout
    assert "Example:\n    prompeter " in shown
    assert max(map(len, shown.splitlines())) <= 80
    assert f"`{command}" in (ROOT / "docs/cli.md").read_text()


def test_every_command_works_on_a_name_with_a_slash(cli, db, monkeypatch):
    def as_json(command, exit_code=0):
        return json.loads(cli(f"{command} --json", exit_code).stdout)

    monkeypatch.setenv("PROMPETER_DB", db)
    write({"base.j2": BASE, "team/faq.j2": "---\ntags: rag\n---\n{% extends 'base' %}", "README.md": "x"}, "prompts")
    imported = cli("import prompts -m first --label production")
    assert imported.stdout.endswith("2 new, 0 changed, 0 unchanged, 1 skipped; production moved on 2 prompts\n")
    assert "README.md" in imported.stderr
    write({"base.j2": BASE.replace("helpful", "{{ tone }}")}, "prompts")
    assert "changed    base\n             affects team/faq" in cli("status prompts", 1).stdout
    assert "breaking: new required input 'tone'" in cli("diff team/faq prompts/team/faq.j2", 1).stdout
    assert (
        as_json("import prompts --dry-run")["changed"] == as_json("import prompts")["changed"] == ["base", "team/faq"]
    )
    assert as_json("status prompts")["unchanged"] == as_json("check prompts")["valid"] == ["base", "team/faq"]

    assert cli("list -k RAG").stdout == "team/faq@2\t\trag\t\n"
    assert [record["version"] for record in as_json("search FAQ --all-versions")] == [1, 2]
    assert as_json("keywords") == [{"keyword": "rag", "count": 1}]
    assert as_json("show team/faq")["inputs"]["tone"]["required"] is True
    assert "tone (required)" in cli("show team/faq").stdout
    assert cli("dependents base").stdout == "team/faq@1\tbase@1\tproduction\toutdated\nteam/faq@2\tbase@2\t\t\n"
    assert (cli("render team/faq@1").stdout, cli("preview team/faq").stdout) == ("Be helpful.", "Be {tone}.")
    assert "+Be kind." in cli("diff team/faq@1 team/faq@2 --var tone=kind", 1).stdout
    cli("diff team/faq@1 team/faq@2 --var tone=helpful")

    cli("lock add team/faq@production")
    assert "new required input 'tone'" in cli("label set production team/faq", 1).stderr
    assert cli("label set production team/faq --force -m why").stdout == "team/faq  production: 1 -> 2 (forced)\n"
    assert "has moved" in cli("lock check", 1).stdout
    cli("lock update", 1)
    assert cli("lock update --force").stdout == "team/faq  1 -> 2\n"
    assert "def team_faq(" in cli("lock types -o -").stdout
    cli("lock remove team/faq")
    cli("rollback production team/faq")
    assert as_json("label list team/faq") == [{"name": "team/faq", "label": "production", "version": 1}]
    cli("label remove production team/faq")

    cli("archive team/faq")
    assert [record["name"] for record in as_json("list --archived")] == ["team/faq"]
    cli("restore team/faq")
    cli("purge team/faq@1", 1, input="n\n")
    assert "--yes" in cli("purge team/faq@1", 1).stderr
    cli("purge team/faq@1", input="y\n")
    actions = [entry["action"] for entry in as_json("log team/faq")]
    assert actions == ["set", "publish", "set", "rollback", "remove", "archive", "restore", "purge"]
    assert "why; new required input 'tone'" in cli("log team/faq").stdout

    monkeypatch.setenv("EDITOR", "sed -i s/rag/faq/")
    monkeypatch.delenv("VISUAL", raising=False)
    assert cli("edit team/faq").stdout == "changed    team/faq@3\n"
    assert cli("export out").stdout.endswith("2 written, 0 unchanged\n")
    assert cli("--db copy.db db load -", input=cli("db dump").stdout).stdout == "Loaded 4 versions.\n"
    assert cli("--db copy.db db verify").stdout == "4 versions, 0 problems\n"
    assert cli("db upgrade").stdout == "The schema is up to date.\n"


def test_inputs_come_from_json_yaml_stdin_arguments_and_files(cli, local):
    local.publish("a", plain("{{a}}|{{b}}|{{n}}", inputs={"n": {"type": "integer", "default": 0}}))
    write(
        {"in.json": '\ufeff{"a": "\\ud83d\\ude00", "b": [1]}', "in.yaml": "a: no\r\nb: 2\r\n", "v.txt": "from\r\nfile"}
    )
    assert cli("render a --inputs in.json").stdout == "😀|[1]|0"
    assert cli("render a --inputs in.yaml --var b=x=y --var n=7").stdout == "no|x=y|7"
    assert cli("render a --inputs - --var b=@v.txt", input='{"a": 1}').stdout == "1|from\nfile|0"
    assert cli("render a --var a=@- --var b=@@me", input="piped").stdout == "piped|@me|0"
    assert "must be of type integer" in cli("render a --inputs in.yaml --var n=many", 1).stderr
    assert "write '@@'" in cli("render a --var a=@gone", 1).stderr
    assert "must be a mapping" in cli("render a --inputs -", 1, input="[1]").stderr
    cli("render a --var novalue", 2)
    local.publish("b", text("{{ l|join('+') if on }}", inputs={"on": {"default": False}}))
    assert [cli(f"render b --var l=[1,2] --var on={on}").stdout for on in ("true", "false")] == ["1+2", ""]


def test_a_draft_renders_in_every_format_with_no_database(cli):
    call = f"render {PROMPTS}/extraction.yaml --var invoice=I --format"
    assert json.loads(cli(f"{call} messages").stdout)[1] == {"role": "user", "content": "I"}
    assert json.loads(cli(f"{call} openai").stdout)["response_format"]["type"] == "json_schema"
    assert json.loads(cli(f"{call} anthropic").stdout)["system"].startswith("Read the invoice")
    assert "$defs" in json.loads(cli("schema").stdout)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("start", ["a.yaml", "a.yaml --kind text", "a.yml --kind chat", "a.json", "d/a.md", "a.jinja2"])
def test_a_new_file_is_valid_and_is_never_replaced(cli, start):
    cli(f"new {start}")
    cli(f"check --strict {start.split()[0]}")
    assert "exists" in cli(f"new {start}", 1).stderr


def run(*arguments, **options):
    return subprocess.run([*CLI, *arguments], capture_output=True, timeout=60, **options)


def test_text_is_exact_through_a_pipe_under_any_locale():
    content = "Spørgsmål ”ja” 日本 \x1b[31m[bold]x[/bold]\n"
    write({"p/a.md": content})
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for command in ("import p", "export out"):
        assert run(*command.split(), env=ascii_only).returncode == 0
    rendered = run("--log-level", "DEBUG", "render", "a", env=ascii_only)
    assert rendered.stdout == Path("out/a.md").read_bytes() == content.encode()
    assert rendered.stderr.startswith(b"rendered a@1:\nSp")


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    with subprocess.Popen([*CLI, *arguments], stdout=theirs, stderr=theirs, env=os.environ | {"COLUMNS": "80"}):
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):  # the end of a terminal's output
            while True:
                shown += terminal.read(4096)
    return shown.decode()


@pytest.mark.parametrize(
    "command", ["list", "log a", "show a", "show a --json", "diff a@1 a@2", "render a", "--log-level DEBUG render a"]
)
def test_stored_text_cannot_steer_a_terminal(local, command):
    hostile = "[red]x[/red]\x1b]0;title\x07\x9b2J\u202e"
    local.publish("a", text("plain"))
    local.publish("a", text(hostile, description=hostile), message=hostile, author="\x1b[2J")
    shown = on_a_terminal(*command.split())
    assert "[red]x[/red]" in shown
    assert not any(sequence in shown for sequence in ("\x1b]", "\x1b[2J", "\x07", "\x9b", "\u202e"))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("show te", ["team/faq"]),
        ("show team/faq@p", ["team/faq@production"]),
        ("rollback p", ["production"]),
        ("list -k r", ["rag"]),
        ("--db gone.db show t", []),
    ],
)
def test_the_shell_completes_names_labels_and_keywords(local, typed, offered):
    local.set_label("production", local.publish("team/faq", text("x", keywords=["rag"])).ref)
    words = {
        "_PROMPETER_COMPLETE": "bash_complete",
        "COMP_WORDS": f"prompeter {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    done = run(env=os.environ | words, text=True)
    assert (done.stdout.split(), done.stderr) == ([f"plain,{word}" for word in offered], "")
