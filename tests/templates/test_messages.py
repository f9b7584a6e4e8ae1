"""Stored messages with parts, names, tool calls and cache marks, through each feature."""

import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompeter import Limits, LockFile, Registry, RenderError, TemplateError, json_schema, load_lock
from tests.helpers import draft, write

FILE = """\
messages:
  - role: system
    content: "{% block rules %}Help {{ company }}.{% endblock %}"
    cache_control: {type: ephemeral, ttl: 1h}
  - role: assistant
    tool_calls:
      - id: 1
        function:
          name: find
          arguments: {query: "overdue {{ kind }}", limit: 5, exact: true, code: "007", tag: no, since: null, v: 1.10}
  - {role: tool, tool_call_id: 1, content: Nothing.}
  - role: user
    name: ada
    content:
      - {type: text, text: "{% block ask %}What is this?{% endblock %}"}
      - {type: image_url, image_url: "{{ photo }}"}
      - {type: file, file: {filename: a.pdf, file_data: "data:application/pdf;base64,{{ pdf }}"}}
      - {type: input_audio, input_audio: {data: QUJD, format: wav}}
"""
INPUTS = {"company": "Acme", "kind": '"big"', "photo": "https://example.com/a.png", "pdf": "UERG"}
ARGUMENTS = {"limit": 5, "exact": True, "code": "007", "tag": "no", "since": None, "v": "1.10"}


@pytest.fixture
def prompt(local):
    local.import_files(write({"prompts/a.yaml": FILE}) / "prompts")
    return local.get("a")


def calling(arguments, syntax="jinja2", **fields):
    call = {"id": "1", "function": {"name": "find", "arguments": arguments}}
    return {"messages": [{"role": "assistant", "tool_calls": [call]}], "syntax": syntax, **fields}


def arguments_of(prompt, **inputs):
    return json.loads(prompt.render_messages(**inputs)[0]["tool_calls"][0]["function"]["arguments"])


def test_texts_urls_and_arguments_are_templates(prompt):
    function = {"name": "find", "arguments": json.dumps({"query": 'overdue "big"', **ARGUMENTS})}
    assert list(prompt.inputs) == list(INPUTS)
    assert prompt.render_messages(**INPUTS) == [
        {"role": "system", "content": "Help Acme.", "cache_control": {"type": "ephemeral", "ttl": "1h"}},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "type": "function", "function": function}]},
        {"role": "tool", "content": "Nothing.", "tool_call_id": "1"},
        {
            "role": "user",
            "name": "ada",
            "content": [
                {"type": "text", "text": "What is this?"},
                {"type": "image_url", "image_url": {"url": INPUTS["photo"]}},
                {"type": "file", "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,UERG"}},
                {"type": "input_audio", "input_audio": {"data": "QUJD", "format": "wav"}},
            ],
        },
    ]
    with pytest.raises(RenderError, match="missing inputs 'kind', 'photo', 'pdf'"):
        prompt.render(company="Acme")


def test_the_text_and_the_preview_have_a_line_for_each_part(prompt):
    assert '<assistant>\n[call 1: find {"query": "overdue {kind}", "limit": 5' in prompt.preview()
    assert "<tool>\n[result of 1]\nNothing.\n</tool>\n<user>\nWhat is this?\n[image_url: {photo}]\n" in prompt.preview()
    rendered = prompt.render(**INPUTS | {"pdf": "A" * 9972})
    assert "[file: data:application/pdf;base64,AAAAAAAAAAAA... (10000 characters), a.pdf]" in rendered


def test_a_change_to_rendered_messages_does_not_reach_the_prompt(prompt):
    prompt.render_messages(**INPUTS)[0]["cache_control"].clear()
    assert prompt.render_messages(**INPUTS)[0]["cache_control"] == {"type": "ephemeral", "ttl": "1h"}


def test_an_override_reaches_into_a_part(prompt):
    expected = prompt.render_messages(**INPUTS)
    expected[3]["content"][0]["text"] = "What is this? Why?"
    assert prompt.override(ask="{{ super() }} Why?").render_messages(**INPUTS) == expected


def test_parts_are_searched_and_compared(prompt, local):
    assert [len(local.search(text=phrase)) for phrase in ("what is this", "overdue", "QUJD")] == [1, 1, 0]
    write({"prompts/a.yaml": FILE.replace("1h", "5m")})
    local.import_files("prompts")
    assert [change.field for change in local.diff("a@1", "a@2").changes] == ["messages.0.cache_control.ttl"]
    assert [change.field for change in local.diff("a@1", "a@2", inputs=INPUTS).changes] == ["messages"]


def test_an_export_and_a_lock_file_keep_the_digest(prompt, local):
    local.export("out")
    with Registry(":memory:") as other:
        other.import_files("out")
        assert other.get("a").digest == prompt.digest
    LockFile().add(local, "a@1")
    assert load_lock()["a"].render_messages(**INPUTS) == prompt.render_messages(**INPUTS)


def test_the_json_schema_takes_parts_and_calls(prompt):
    validator = jsonschema.Draft202012Validator(json_schema())
    part = {"type": "image_url", "image_url": "x"}
    for valid in (prompt.template.model_dump(exclude_defaults=True), calling("{}")):
        validator.validate(valid)
    assert validator.is_valid({"messages": [{"role": "user", "content": [part]}]})
    assert not validator.is_valid({"messages": [{"role": "user", "content": [part | {"type": "video"}]}]})


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("{{ photo }}", "{{ photo }", r":16: messages.3.content.1.image_url.url: Jinja syntax error"),
        ("{{ kind }}", "{{ kind|nope }}", r":10: messages.1.tool_calls.0.function.arguments.query: unknown filter"),
        ("filename", "file_name", r":17: messages.3.content.2.file: unknown field 'file_name'. Did you mean 'filen"),
        ("type: text", "type: file", r":15: messages.3.content.0: a part of type 'file' needs the field 'file'"),
        ("role: assistant", "role: user", r":6: messages.1.tool_calls: only a message of the role 'assistant'"),
        ("role: tool", "role: user", r":11: messages.2.tool_call_id: only a message of the role 'tool'"),
        ("content: Nothing.", "content: [Hi]", r":11: messages.2.content.0: must be a mapping, not 'Hi'. Parts are"),
    ],
)
def test_a_fault_is_named_with_its_line(local, old, new, problem):
    Path("a.yaml").write_text(FILE.replace(old, new))
    with pytest.raises(TemplateError, match=problem):
        local.draft("a.yaml")


FORMS = [
    draft(calling('{"in": "<\\"{{ text }}>", "bare": {{ value }}}')),
    draft(calling('{"in": "<\\"{{ text }}>", "bare": {{ value|tojson }}}')),
    draft(calling('{"in": {% if text %}"<\\"{{ text }}{% else %}"<\\"{% endif %}>", "bare": {{ value }}}')),
    draft(calling('{"in": "<\\"{{text}}>", "bare": {{value}}}', "variables")),
    draft(calling('{{"in": "<\\"{text}>", "bare": {value}}}', "format")),
]
awkward = st.text('"\\\n\t\x00{},: aæ', max_size=6)


@settings(max_examples=40)
@given(awkward, st.recursive(awkward | st.integers() | st.booleans(), lambda inner: st.dictionaries(awkward, inner)))
def test_any_value_comes_back_from_the_arguments_in_every_syntax(text, value):
    for prompt in FORMS:
        assert arguments_of(prompt, text=text, value=value) == {"in": f'<"{text}>', "bare": value}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (calling("{{ args|tojson }}"), {"a": None}),
        (calling("{{ args }}", "variables"), {"a": None}),
        (calling("{{ encoded }}"), {"b": 1}),
        (calling('{"a": {{ args.a }}, "b": "{{ xs|length }}"}'), {"a": None, "b": "2"}),
        (calling('{"xs": [{% for x in xs %}{{ x }}{{ "," if not loop.last }}{% endfor %}]}'), {"xs": ['"', 2]}),
        (calling('{"a": "{{ x|default(xs[0]) }}{{ "!" if not xs }}"}'), {"a": '"'}),
        (calling('{"n": {{ n }}}', "variables", inputs={"n": {"default": 3}}), {"n": 3}),
        (calling('{"a": "{{ x }}"}', "literal"), {"a": "{{ x }}"}),
        (calling({"a": [{"b": "{encoded}"}]}, "format"), {"a": [{"b": '{"b": 1}'}]}),
        (calling(None), {}),
    ],
)
def test_arguments_may_be_written_in_several_ways(template, expected):
    assert arguments_of(draft(template), args={"a": None}, encoded='{"b": 1}', xs=['"', 2]) == expected


@pytest.mark.parametrize("syntax", ["jinja2", "variables"])
def test_arguments_that_lack_an_input_or_are_no_json_object_are_an_error(syntax):
    for arguments, inputs, code in [
        ("{{ x }}", {"x": [1]}, "invalid_tool_arguments"),
        ('{"x": {{ x }}}', {"x": float("nan")}, "invalid_tool_arguments"),
        ('{"x": {{ x }}}', {}, "missing_input"),
        ('{"x": "{{ x }}"}', {}, "missing_input"),
    ]:
        with pytest.raises(RenderError) as raised:
            draft(calling(arguments, syntax)).render(**inputs)
        assert raised.value.code == code


def test_a_tag_whose_values_could_not_be_escaped_is_refused():
    with pytest.raises(TemplateError, match="cannot be escaped for JSON"):
        draft(calling('{"a": "{% include "part" %}"}'), part="{{ x }}")


def test_parts_share_the_limit_on_output():
    with Registry(":memory:", limits=Limits(output=15)) as registry:
        parts = [{"type": "text", "text": "{{ x }}"}] * 2
        prompt = registry.publish("a", {"messages": [{"role": "user", "content": parts}]})
    with pytest.raises(RenderError, match="limit of 15 characters"):
        prompt.render_messages(x="a" * 10)
