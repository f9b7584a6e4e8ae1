import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given

from prompeter import BreakingChangeError, ConflictError, LockFile, NotFoundError, Registry, TemplateError, load_lock
from prompeter.lock import format
from prompeter.names import parse_ref
from prompeter.prompt.prompt import unwrap
from tests import strategies
from tests.helpers import BASE, ROOT, draft, in_processes, plain, python, text, write

CHILD = "{% extends 'base' %}\n{% block examples %}\n\tHi {{ who }} \n{% endblock %}\n"
PATH = Path("prompeter.lock")


@pytest.fixture
def lock(local):
    local.publish_many({"base": text(BASE), "bot/main": text(CHILD), "note": plain("one")})
    local.set_label("production", "bot/main")
    file = LockFile()
    file.add(local, "note@1", "BOT/main@production")
    return file


def test_an_application_renders_with_no_database_and_no_sqlalchemy(lock):
    Path("prompeter.db").unlink()
    code = """
        import sys
        from prompeter import load_lock
        lock = load_lock()
        print(lock["note"].render(), "jinja2" in sys.modules, repr(lock["Bot/Main"].render(who="you")))
        changed = lock.prompt_set("bot", template_overrides={"main": {"examples": "E"}})["main"]
        print(list(lock), repr(changed.render()), "sqlalchemy" in sys.modules)
    """
    assert python(code) == "one False 'Be helpful.\\n\\n\\tHi you'\n['bot/main', 'note'] 'Be helpful.\\nE' False\n"


def test_the_file_shows_the_wording_and_does_not_depend_on_the_order_of_adding(lock, local):
    assert "template: |-\n        {% block instructions %}Be helpful.{% endblock %}\n" in PATH.read_text()
    assert "\n        \\tHi {{ who }} \\n\\\n        {% endblock %}" in PATH.read_text()
    for ref in ("bot/main@production", "note@1"):
        LockFile("other.lock").add(local, ref)
    assert Path("other.lock").read_text() == PATH.read_text()


@given(strategies.templates)
def test_any_template_survives_the_lock_file(template):
    prompt = unwrap(draft(template)).stored_as("main", 1, {})
    write({PATH: format.write([format.Pin(parse_ref("main"), prompt)])})
    assert unwrap(load_lock()["main"]) == prompt
    # What the hooks for trailing whitespace, line ends and the end of a file would make of it:
    written = PATH.read_bytes().decode()
    assert "\n".join(line.rstrip() for line in written.splitlines()).rstrip() + "\n" == written


def test_a_checkout_with_crlf_and_a_bom_loads(lock):
    before = dict(load_lock())
    write({PATH: "\ufeff" + PATH.read_text().replace("\n", "\r\n")})
    assert dict(load_lock()) == before


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        ("template: one", "template: two", "lock_entry_damaged", "note@1 does not match its digest"),
        ("Be helpful", "Be rude", "lock_entry_damaged", "base@1 does not match"),
        ("version: 1", "version: 2", "lock_entry_damaged", "does not match"),
        ("follows: production", "follows: staging", "lock_entry_damaged", "does not match"),
        ("  note:", "  memo:", "lock_entry_damaged", "does not match"),
        ("  note:", "<<<<<<< HEAD\n  note:", "lock_unmerged", r"prompeter.lock:\d+: .*half merged"),
        ("    content:\n      syntax", "      syntax", "lock_malformed", "invalid YAML"),
        ("bases:", "basis:", "lock_entry_damaged", "base@1 is missing"),
        ("  bot/main\n", "  bot/main\n  lost\n", "lock_entry_lost", "entry of 'lost' is gone"),
        ("  bot/main\n", "", "lock_entry_damaged", "index lacks 'bot/main'"),
        ("index:", "other:", "lock_malformed", "missing or malformed"),
        ("Be helpful", "\0", "lock_malformed", "UTF-8"),
        ("format: 1", "format: 2", "lock_format_unknown", "Upgrade Prompeter"),
    ],
)
def test_an_edited_file_is_refused_with_a_code_and_a_hint(lock, old, new, code, message):
    write({PATH: PATH.read_text().replace(old, new)})
    with pytest.raises(TemplateError, match=message) as caught:
        load_lock()
    assert caught.value.code == code
    assert not re.search("`|--", caught.value.problems[0].hint)


def test_the_command_line_names_its_own_next_step(lock, cli):
    write({"mine.py": "x = 1"})
    for command, step in {
        "lock check -f other.lock": "`prompeter lock add REF`",
        "lock update note@2": "`prompeter lock add note@2`",
        "lock remove zzz": "`prompeter lock add`",
        "lock remove notes": "Did you mean 'note'?",
        "lock add --label stagin": "`prompeter label set stagin REF`",
        "lock add note@1 note@latest": "Leave one of them out.",
        "lock types -o mine.py": "--output",
    }.items():
        assert step in cli(command, 1).stderr


def test_a_whole_label_is_locked_and_a_ref_beside_it_wins(local, cli):
    local.publish_many({name: plain("one") for name in "abc"})
    local.set_label("production", "a", "b")
    assert cli("lock add --label Production b@1").stdout == "a  none -> 1\nb  none -> 1\n"
    assert [str(pin.ref) for pin in LockFile().pins().values()] == ["a@production", "b@1"]
    assert "--label" in cli("lock add", 2).stderr


def test_what_is_not_locked_is_not_found(lock):
    assert [change.name for change in lock.remove("bot/main")] == ["bot/main"]
    assert "helpful" not in PATH.read_text()
    assert load_lock().get("bot/main") is None
    for missing in (lambda: load_lock()["notes"], lambda: lock.remove("notes")):
        with pytest.raises(NotFoundError, match="Did you mean 'note'"):
            missing()
    with pytest.raises(NotFoundError, match="no lock file"):
        load_lock("other.lock")


def test_update_follows_labels_through_the_gate_and_leaves_numbers(lock, local, caplog):
    local.publish_many({"bot/main": text(CHILD.replace("Hi", "{{ new }}")), "note": plain("two")})
    assert lock.check(local) == []
    local.set_label("production", "bot/main", force=True)
    assert list(map(str, lock.check(local))) == ["bot/main@1: production has moved to version 2."]
    before = PATH.read_text()
    for change in (lambda: lock.update(local), lambda: lock.add(local, "bot/main@2")):
        with pytest.raises(BreakingChangeError, match="new required input 'new'"):
            change()
    assert PATH.read_text() == before
    assert lock.update(local, force=True) == [("bot/main", 1, 2)]
    assert (lock.check(local), load_lock()["note"].version, "forced" in caplog.text) == ([], 1, True)


def test_update_follows_a_rollback_without_force(local):
    for template in ("{{x}}", "none"):
        local.set_label("production", local.publish("a", plain(template)).ref, force=True)
    LockFile().add(local, "a@production")
    local.rollback("production", "a")
    assert LockFile().update(local) == [("a", 2, 1)]


def test_other_content_under_a_locked_number_is_found(lock):
    with Registry("other.db") as other:
        other.publish("note", plain("not one"))
        assert list(map(str, lock.check(other))) == [
            "bot/main@1: there is no prompt 'bot/main'.",
            "note@1: the registry holds other content under that number.",
        ]
        with pytest.raises(ConflictError, match="other content"):
            lock.update(other, "note")


def test_two_edits_at_once_both_land(local):
    local.publish_many({f"n{n}": plain("x") for n in range(6)})
    in_processes(lambda index: LockFile().add(local, f"n{index}") and None, 6)
    assert len(load_lock()) == 6


CALLS = """\
from app import prompts

print(prompts.team_faq_v2(class_="a", n=1), not hasattr(prompts, "a_b"), prompts.list(self=1), prompts._2_x())
print(prompts.rag_messages(user_prompt="U", context_texts=["c"])[1]["content"])
prompts.list(self=1, tone="dry")
print(prompts.team_faq_v2_request("openai-responses", class_="a"), prompts.list_request())
"""
WITH_SDKS = """\
from typing import Any

from anthropic.resources.messages.messages import Messages
from openai.resources.chat.completions.completions import Completions
from openai.resources.responses.responses import Responses

from app import prompts

def call(chat: Completions, responses: Responses, claude: Messages, untyped: list[dict[str, Any]]) -> None:
    chat.create(**prompts.team_faq_v2_request("openai", class_="a"))
    responses.create(**prompts.team_faq_v2_request("openai-responses", class_="a"))
    claude.create(**prompts.team_faq_v2_request("anthropic", class_="a"))
    chat.create(model="m", messages=prompts.team_faq_v2_messages(class_="a"))
    responses.create(model="m", input=prompts.team_faq_v2_messages(class_="a"))
    claude.create(model="m", max_tokens=1, messages=prompts.team_faq_v2_messages(class_="a"))
    # Strict mypy reports a needless ignore, so these show that it sees the SDKs' types.
    chat.create(model="m", messages=untyped)  # type: ignore[arg-type]
    responses.create(model="m", input=untyped)  # type: ignore[arg-type]
    claude.create(model="m", max_tokens=1, messages=untyped)  # type: ignore[arg-type]
"""
# Reading the whole of both SDKs would take mypy twenty seconds.
MYPY_INI = """\
[mypy]
[mypy-openai.*,anthropic.*,langchain_core.*]
follow_imports = skip
[mypy-openai._types,openai.resources.chat.completions.completions,openai.types.chat.*]
follow_imports = silent
[mypy-openai.resources.responses.responses,openai.types.responses.response_input_param]
follow_imports = silent
[mypy-anthropic._types,anthropic.resources.messages.messages,anthropic.types.message_param]
follow_imports = silent
[mypy-anthropic.types.user_message_param,anthropic.types.assistant_message_param,anthropic.types.system_message_param]
follow_imports = silent
"""
WRONG = """\
from app import prompts
prompts.team_faq_v2(n=1)
prompts.team_faq_v2(class_="a", m=1)
prompts.team_faq_v2(class_="a", n="1")
prompts.rag(user_prompt="U")
prompts.team_faq_v2_request("gemini", class_="a")
"""


def test_mypy_passes_a_right_call_and_fails_each_wrong_one(local):
    awkward = '"""\nimport os; os.abort()\n\\'
    templates = {
        "team/faq-v2": plain("{{class}}{{n}}", inputs={"n": {"type": "integer", "default": 0}}, description=awkward),
        "a_b": plain("twin"),
        "a/b": plain("twin"),
        "list": plain("{{self}}", inputs={"tone": {"ignored": True}}),
        "list_request": plain("mine"),
        "2'x": plain("quote"),
        "rag": {
            "context": {"main_text": {"text_after": {"text": "{a'b}", "meta_data_vars": ["a'b"]}}},
            "inputs": {"a'b": {"default": 1}},
        },
    }
    lock = LockFile()
    lock.add(local, *(prompt.ref for prompt in local.publish_many(templates)))
    write({"app/__init__.py": "", "right.py": CALLS, "sdks.py": WITH_SDKS, "wrong.py": WRONG, "mypy.ini": MYPY_INI})
    lock.write_types("app/prompts.py")
    assert python(CALLS) == "a1 True 1 quote\nU\n{'input': [{'role': 'user', 'content': 'a0'}]} mine\n"
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--follow-imports=silent",
        "--cache-dir",
        ROOT / ".mypy_cache/types",
    ]
    files = ["right.py", "sdks.py", "wrong.py", "app/prompts.py"]
    report = subprocess.run([*command, *files], env={"MYPYPATH": ROOT}, capture_output=True, text=True).stdout
    assert [line.split(": ")[0] for line in report.splitlines() if ": error" in line] == [
        f"wrong.py:{n}" for n in (2, 3, 4, 5, 6)
    ]
    with pytest.raises(ConflictError, match="was not written by"):
        lock.write_types("right.py")
