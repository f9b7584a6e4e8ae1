"""What a publish and the gate make of messages with parts and tool calls."""

from unittest.mock import patch

import pytest

from prompeter import BreakingChangeError, Registry, TemplateError
from prompeter.prompt.prompt import unwrap
from prompeter.review.failures import certain_failures
from prompeter.review.gate import breaking_changes
from tests.helpers import draft, text, write

USER = {"role": "user", "content": "Why?"}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "Found."}
HISTORY = {"placeholder": "history"}
IMAGE = {"type": "image_url", "image_url": "https://example.com/{{ name }}.png"}
AUDIO = {"type": "input_audio", "input_audio": {"data": "QUJD", "format": "wav"}}


def chat(*messages, **fields):
    return {"messages": list(messages), **fields}


def calling(arguments="{}"):
    return {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "find", "arguments": arguments}}]}


@pytest.mark.parametrize(
    ("template", "fields"),
    [
        (chat(USER, calling(), RESULT, USER), []),
        (chat(HISTORY, RESULT, calling(), HISTORY, calling()), []),
        (chat(calling('{ {{ key }}: {{ a }}.{{ b }}, "c": "{{ c }}"}'), RESULT), []),
        (chat(calling("{{ all }}"), RESULT, calling("{% if a %}{}{% endif %}")), []),
        (text("x", role="tool"), ["role"]),
        (chat({"role": "tool", "content": "x"}), ["messages.0"]),
        (chat(USER, RESULT), ["messages.1.tool_call_id"]),
        (chat(calling(), USER), ["messages.0.tool_calls.0"]),
        (chat({"role": "assistant", "content": [IMAGE]}), ["messages.0.content.0"]),
        (chat(calling("{'q': {{ q }} }")), ["messages.0.tool_calls.0.function.arguments"]),
        (chat(calling("[{{q}}]"), syntax="variables"), ["messages.0.tool_calls.0.function.arguments"]),
        (chat(calling({"q": "{{ q|truncate(lenght=9) }}"})), ["messages.0.tool_calls.0.function.arguments.q"]),
    ],
)
def test_messages_that_no_api_takes_must_fail(template, fields):
    assert [".".join(map(str, problem.field)) for problem in certain_failures(unwrap(draft(template)))] == fields


def test_a_version_from_before_these_refusals_loads_and_imports_unchanged(local):
    file = "config: {temperature: hot}\nmessages:\n  - {role: tool, content: Found.}\n"
    folder = write({"prompts/a.yaml": file}) / "prompts"
    with pytest.raises(TemplateError, match=r"a.yaml:3: messages.0: a message of the role 'tool' needs"):
        local.import_files(folder)
    with (
        patch("prompeter.review.failures.message_failures", return_value=[]),
        patch("prompeter.review.failures.config_problems", return_value=[]),
    ):
        local.import_files(folder)
    with Registry() as later:
        assert len(later.import_files(folder).unchanged) == 1
        prompt = later.get("a")
    assert unwrap(prompt).document == '{"config":{"temperature":"hot"},"messages":[{"role":"tool","content":"Found."}]}'
    assert prompt.render() == "<tool>\nFound.\n</tool>"
    assert prompt.with_config(model="m").render_messages() == [{"role": "tool", "content": "Found."}]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (chat(USER), chat(USER, calling(), RESULT), []),
        (chat(USER), chat(USER | {"content": [IMAGE]}), [("input_required", "inputs.name")]),
        (chat(calling({"q": "{{ q }}"})), chat(calling({"q": "{q}"})), [("input_unread", "inputs.q")]),
        (chat(calling({"q": "{{ q }}"})), chat(calling('{"q": "{{ q }}"}')), []),
        (chat(USER), chat(USER | {"content": ""}), [("provider_lost", "messages")]),
        (chat(USER), chat(USER, config={"tools": [{"type": "web_search"}]}), [("provider_lost", "config")] * 2),
        (chat(USER), chat(USER, config={"openai-responses": {"tools": [{"type": "web_search"}]}}), []),
    ],
)
def test_the_gate_looks_into_parts_and_calls(old, new, expected):
    reasons = breaking_changes(unwrap(draft(old)), unwrap(draft(new)))
    assert [(reason.kind, reason.path) for reason in reasons] == expected


def test_a_new_part_that_one_provider_cannot_take_is_reported_once_and_released(local):
    def release(*messages):
        return local.set_label("production", local.publish("a", chat(*messages)).ref).notes

    release(USER)
    spoken = USER | {"content": [AUDIO]}
    assert list(release(spoken)) == ["a@2: anthropic cannot take the part of type 'input_audio' in a user message."]
    assert list(release(USER, spoken)) == []
    with pytest.raises(BreakingChangeError, match="no longer takes the messages"):
        release(USER | {"role": "system"})


def test_the_gate_refuses_a_fifth_cache_mark():
    mark = {"cache_control": {"type": "ephemeral"}}
    marked = {"role": "user", "content": [{"type": "text", "text": "Hi"} | mark] * 2} | mark
    old, tool = unwrap(draft(chat(marked, marked))), {"name": "find", "input_schema": {}} | mark
    for new in (chat(marked, marked, USER | mark), chat(marked, marked, config={"tools": [tool]})):
        (reason,) = breaking_changes(old, unwrap(draft(new)))
        assert reason == "anthropic no longer takes the messages (5 cache marks, and the limit is 4)"
