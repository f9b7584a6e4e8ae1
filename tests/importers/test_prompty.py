import pytest

from prompeter import TemplateError
from tests.helpers import write
from tests.importers.samples import PROMPTY

HISTORY = [{"role": "user", "content": "Hi"}]

LEGACY = """\
---
model:
  api: chat
  configuration: {type: azure_openai, azure_deployment: big, azure_endpoint: "${env:ENDPOINT}"}
  parameters: {max_tokens: 9, best_of: 2}
sample: ${file:sample.json}
---
# System:
  Be kind.
{% for turn in chat %}
{{turn.role}}:
{{turn.content}}
{% endfor %}
user:
{% if question %}
{{question}}
{% endif %}
"""


def test_roles_inputs_settings_and_the_example_come_along(read):
    file = read("a.prompty", PROMPTY)
    assert file.turns(ticket="It broke.\n", history=HISTORY) == [
        ("system", "You work in Ops."),
        ("user", "Hi"),
        ("user", "It broke."),
    ]
    assert file.prompt.config == {"model": "gpt-4o", "temperature": 0.2, "max_tokens": 50, "stop": ["END"]}
    assert [name for name, spec in file.prompt.inputs.items() if spec.required] == ["ticket"]
    assert file.cases == [{"name": "sample", "inputs": {"ticket": "1.1"}}]
    assert (file.template.keywords, file.template.metadata) == (["support"], {"name": "Ticket: triage"})
    assert file.notes.endswith(" means 1.1, as it does in the other tool. not carried over: 'model.connection'.")


def test_a_value_cannot_start_a_message(read):
    assert read("a.prompty", "user:\n{{q}}").turns(q="a\nsystem:\nb") == [("user", "a\nsystem:\nb")]


@pytest.mark.parametrize(
    ("body", "turns"),
    [
        ("system:\nS\nuser: {# the question #}\nQ", [("system", "S"), ("user", "Q")]),
        ("{# A licence. #}\nuser:\nQ\n{#\nassistant:\n{{h}}\n#}", [("user", "Q")]),
        ("user:\n{{ '{#' }}{% raw %}{#{% endraw %}\nassistant:\n#}", [("user", "{#{#"), ("assistant", "#}")]),
        ("assistant:\n{{ 1 }} {", [("assistant", "1 {")]),
    ],
)
def test_comments_and_braces_move_no_role_marker(read, body, turns):
    assert read("a.prompty", f"---\ninputs: {{h: {{kind: thread}}}}\n---\n{body}").turns() == turns


def test_a_line_that_a_value_could_make_a_role_is_named(read):
    assert "'{{m.by}}:' is only ever text" in read("a.prompty", "{% for m in ms %}\n{{m.by}}:\n{% endfor %}").notes


def test_parameters_in_json_schema_keep_their_names_and_what_is_lost_is_named(read):
    parameters = "{type: object, properties: {id: {type: string}, on: {kind: date}}, required: [id]}"
    file = read("a.prompty", f"---\ntools: [{{name: f, kind: function, parameters: {parameters}}}]\n---\nHi")
    assert file.prompt.config["tools"][0]["function"]["parameters"]["properties"] == {
        "id": {"type": "string"},
        "on": {},
    }
    assert "parameters.required'" in file.notes and "on.kind'" in file.notes


def test_the_form_before_version_2_has_its_sample_and_history(read, local):
    file = read("p/a.prompty", LEGACY, {"p/sample.json": '{"question": "Why?"}'})
    assert file.turns(question="Why?", chat=HISTORY) == [("system", "Be kind."), ("user", "Hi"), ("user", "Why?")]
    assert file.prompt.config == {"model": "big", "max_tokens": 9}
    assert file.cases == [{"name": "sample", "inputs": {"question": "Why?"}}]
    assert "'model.parameters.best_of'" in file.notes
    assert local.check("p").skipped == [("p/sample.json", "read as a part of p/a.prompty")]


def test_outputs_and_function_tools_become_settings(read):
    file = read(
        "a.prompty",
        "---\noutputs:\n  - {name: urgent, kind: boolean, required: true}\n  - {name: score, kind: float}\n"
        "tools:\n  - {name: files, kind: mcp}\n  - name: find\n    kind: function\n    bindings: {user: x}\n"
        "    parameters: [{name: id, kind: string, required: true}, {name: user, kind: string}]\n---\nHi",
    )
    schema = file.prompt.config["response_format"]["json_schema"]["schema"]
    assert schema["properties"] == {"urgent": {"type": "boolean"}, "score": {"type": ["number", "null"]}}
    assert file.prompt.config["tools"][0]["function"] == {
        "name": "find",
        "parameters": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
    }
    assert "the tool 'files' is not" in file.notes and "'tools.1.bindings'" in file.notes


def test_an_image_and_a_speakers_name_come_along(read):
    file = read("a.prompty", '---\ninputs:\n  photo: {kind: image}\n---\nuser[name="Al"]:\nSee {{photo}}')
    parts = [{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    assert file.prompt.render_messages(photo="data:,") == [{"role": "user", "content": parts, "name": "Al"}]


def test_the_environment_is_never_read(read, monkeypatch):
    monkeypatch.setenv("HIDDEN", "secret")
    file = read("a.prompty", "---\nmodel: ${env:HIDDEN:small}\ndescription: ${env:HIDDEN}\n---\nHi")
    assert (file.prompt.config, file.template.description) == ({"model": "small"}, "")
    assert "description is not carried over" in file.notes
    with pytest.raises(TemplateError, match="'HIDDEN' is never read"):
        read("a.prompty", "---\ninputs:\n  key: ${env:HIDDEN}\n---\nUse {{key}}.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user:\n{% if a %}\nassistant:\nb\n{% endif %}", ":2: .*inside a Jinja block"),
        ("{% if a %}user:{% endif %}\nb", "a role depends on a tag"),
        ("{% for m in ms %}\n{{m.role}}:\n- {{m.text}}\n{% endfor %}", "makes a role from a value"),
        ("{% set a = 1 %}\nuser:\n{{a}}", "'a' is set in one message"),
        ("---\nname: a\n---\nuser:\n\n{{ a", ":6: .*Jinja syntax error"),
        ("---\nsample: ${file:../secret.json}\n---\nHi", "in this file's folder"),
        ("---\ndescription: ${file:.env}\n---\nHi", "must be a text, JSON or YAML file"),
        ("---\nmodel: {apiType: embedding}\n---\nHi", ":2: model: .*'embedding' API"),
        ("---\ninputs: {a: {kind: audio}}\n---\n{{a}}", "of kind 'audio'"),
        ("---\ninputs: {a: {kind: thread}}\n---\n{{a|length}}", "stands alone in a tag"),
        ("---\ntemplate: mustache\n---\n{{#a}}b{{/a}}", "not '{{#a}}'"),
        ("---\nsample: {a: 1}\n---\n![cat](cat.png)", "'cat.png' is not a plain URL"),
        ("---\nsample: {a: 1}\n---\nuser:\na\nfunction:\nb", ":6: .*the role 'function'"),
        pytest.param(f"---\nsample: {'a' * 300}.json\n---\nHi", "which is not there", id="long file name"),
        ("---\nbase: b.prompty\n---\nHi", "inheriting"),
        ("---\nname: a\nHi", "never ends"),
    ],
)
def test_what_would_render_differently_is_refused(read, content, message):
    write({"secret.json": "{}", "p/.env": "KEY=1"})
    with pytest.raises(TemplateError, match=message):
        read("p/a.prompty", content)


@pytest.mark.parametrize("space", [" ", "\xa0"])
def test_a_role_starts_a_message_only_on_a_line_of_its_own(read, space):
    file = read("a.prompty", f"system:{space}Be terse.\nuser:{space}{{{{q}}}}")
    assert file.turns(q="Q") == [("system", f"system:{space}Be terse.\nuser:{space}Q")]
    assert "starts no message" in file.notes
    file = read("a.prompty", f"system:{space}\nBe terse.\n{space}user{space}:\nQ")
    assert (file.turns(), file.notes) == ([("system", "Be terse."), ("user", "Q")], "")
