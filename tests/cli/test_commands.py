import json
import os
import subprocess
from pathlib import Path

import click
import pytest

from prompeter.cli import main
from tests.helpers import CLI, PROMPTS, ROOT, on_a_terminal, plain, text, write


def commands(group=main, path=()):
    for name, command in group.commands.items():
        yield " ".join((*path, name))
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


@pytest.mark.parametrize("command", list(commands()))
@pytest.mark.direct
def test_every_command_has_an_example_and_is_in_the_manual(cli, command):
    shown = cli(f"{command} --help").stdout
    assert "Example:\n    prompeter " in shown
    assert max(map(len, shown.splitlines())) <= 80
    assert f"`{command}" in (ROOT / "docs/cli.md").read_text()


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


@pytest.mark.direct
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


@pytest.mark.parametrize(
    "command", ["list", "log a", "show a", "show a --json", "diff a@1 a@2", "render a", "--log-level DEBUG render a"]
)
@pytest.mark.direct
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
