"""Files in LangChain's formats. `tests/peers` checks the same against the real package."""

import json

import pytest

from prompeter import TemplateError
from tests.helpers import write


def imported(registry, data, **beside):
    write({"lc/p.json": json.dumps(data), **beside})
    report = registry.import_files("lc/p.json")
    return report.prompts["p"], report.notes


def made(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", kind], "kwargs": fields}


def test_a_prompt_keeps_its_tags_and_partials_and_names_its_parser(local):
    saved = {"_type": "prompt", "template": "{a} {{b}} {c}", "tags": ["t"], "partial_variables": {"c": "C"}}
    prompt, notes = imported(local, saved | {"output_parser": {"_type": "default"}})
    assert (prompt.render(a="A"), prompt.template.keywords) == ("A {b} C", ["t"])
    assert notes == ["lc/p.json: its output_parser is not carried over."]


def test_only_a_key_that_is_stricter_here_is_named(local):
    loops = "{% for a in xs %}{{ a }}{% endfor %}{% for b in ys %}{{ b.k }}{% endfor %}"
    prompt, notes = imported(local, {"_type": "prompt", "template": loops, "template_format": "jinja2"})
    assert prompt.render() == ""
    assert notes[1].startswith("lc/p.json: a missing 'ys[].k' is an error")


def test_few_shot_examples_are_written_out(local):
    saved = {"_type": "few_shot", "prefix": "P", "suffix": "{q}?", "examples": "e.yaml"}
    saved["example_prompt"] = {"template_path": "t.txt"}
    prompt, _ = imported(local, saved, **{"lc/e.yaml": "- {q: 1, a: no}", "lc/t.txt": "{q}={a}"})
    assert prompt.render(q="2") == "P\n\n1=False\n\n2?"


def test_a_chat_prompt_keeps_its_messages_in_one_syntax(local):
    jinja = made("PromptTemplate", template="{% if b %}{{ b }}{% endif %}", template_format="jinja2")
    messages = [
        made("SystemMessagePromptTemplate", prompt=made("PromptTemplate", template="{{{a}}}\n")),
        made("MessagesPlaceholder", variable_name="h", optional=True),
        made("AIMessage", content="{{ as is }}"),
        made("HumanMessagePromptTemplate", prompt=jinja),
    ]
    prompt, _ = imported(local, made("ChatPromptTemplate", messages=messages))
    assert [tuple(m.values()) for m in prompt.render_messages(a="A")] == [
        ("system", "{A}\n"),
        ("assistant", "{{ as is }}"),
        ("user", ""),
    ]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"_type": "prompt", "template_path": "../secret.txt"}, "in this file's folder"),
        ({"_type": "prompt", "template": "{{#a}}{{/a}}", "template_format": "mustache"}, "only plain"),
        ({"_type": "prompt", "template": "{x:.2f}"}, "not a plain"),
        ({"_type": "few_shot", "example_selector": {"k": 1}}, "selector is code"),
        ({"_type": "prompt"}, "incomplete"),
        ({"lc": 1, "type": "not_implemented", "id": ["FewShotPromptTemplate"]}, "did not serialise"),
    ],
)
def test_what_cannot_be_carried_over_is_refused(local, saved, message):
    with pytest.raises(TemplateError, match=message):
        imported(local, saved, **{"secret.txt": "x"})


def says(role, template, **fields):
    return made(f"{role}MessagePromptTemplate", prompt=made("PromptTemplate", template=template, **fields))


def test_a_prompt_piped_into_a_model_has_its_settings(local):
    key = {"lc": 1, "type": "secret", "id": ["OPENAI_API_KEY"]}
    model = made(
        "RunnableBinding", bound=made("ChatOpenAI", model_name="m", openai_api_key=key), kwargs={"stop": ["x"]}
    )
    first = made("ChatPromptTemplate", messages=[says("Human", "{q}")])
    prompt, notes = imported(local, made("RunnableSequence", first=first, middle=[model], last=made("StrOutputParser")))
    assert (prompt.render_messages(q="Q")[0]["content"], prompt.config) == ("Q", {"model": "m", "stop": ["x"]})
    assert "'openai_api_key'" in notes[0] and "'StrOutputParser'" in notes[1]


def test_a_structured_prompt_has_its_schema(local):
    schema = {"title": "An answer", "type": "object"}
    prompt, _ = imported(local, made("StructuredPrompt", messages=[says("Human", "{q}")], schema_=schema))
    assert prompt.config["response_format"]["json_schema"] == {"name": "An_answer", "schema": schema}


def test_mustache_reads_below_an_input(local):
    prompt, _ = imported(local, made("PromptTemplate", template="{{crew.name}} {{{a}}}\n", template_format="mustache"))
    assert prompt.render(crew={"name": "Ann"}, a="<") == "Ann <\n"


def test_parts_and_tool_calls_come_along(local):
    image = made("ImagePromptTemplate", template={"url": "{url}", "detail": "low"})
    messages = [
        made("SystemMessagePromptTemplate", prompt=[made("PromptTemplate", template="Be {a}")]),
        made("HumanMessagePromptTemplate", prompt=[image]),
        made("AIMessage", content="", tool_calls=[{"name": "f", "args": {"k": "{a}"}, "id": "1"}]),
        made("ToolMessage", content="done", tool_call_id="1"),
    ]
    prompt, _ = imported(local, made("ChatPromptTemplate", messages=messages))
    system, user, call, result = prompt.render_messages(a="A", url="data:,")
    assert (system["content"], user["content"][0]["image_url"]) == ("Be A", {"url": "data:,", "detail": "low"})
    assert call["tool_calls"][0]["function"] == {"name": "f", "arguments": '{"k": "{a}"}'}
    assert result == {"role": "tool", "content": "done", "tool_call_id": "1"}


@pytest.mark.parametrize("second", [{"template": "{t}"}, {"template": "{{ t }}", "template_format": "jinja2"}])
def test_each_message_keeps_its_own_partial_unless_the_chat_or_the_call_has_one(local, second):
    messages = [says("System", "{t}", partial_variables={"t": "A"}), says("AI", partial_variables={"t": "B"}, **second)]
    prompt, _ = imported(local, made("ChatPromptTemplate", messages=messages))
    shared, _ = imported(local, made("ChatPromptTemplate", messages=messages, partial_variables={"t": "C"}))
    renders = prompt.render_messages(), prompt.render_messages(t="Z"), shared.render_messages()
    assert ["".join(message["content"] for message in rendered) for rendered in renders] == ["AB", "ZZ", "CC"]


def test_an_example_that_looks_like_a_number_stays_as_langchain_reads_it(read):
    saved = "_type: few_shot\nexample_prompt: {template: '{q}'}\nexamples: [{q: 1e3}, {q: 1.0e+3}]\nsuffix: ''"
    assert read("a.yaml", saved).prompt.render() == "1e3\n\n1000.0"
