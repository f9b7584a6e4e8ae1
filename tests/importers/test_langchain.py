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
    assert prompt.render(q="2") == "P\n\n1=no\n\n2?"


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
