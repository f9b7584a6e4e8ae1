from hashlib import sha256

import jsonschema
import pytest
import yaml
from hypothesis import given

from prompeter import PromptTemplate, PromptTextSnippet, TemplateError, TextTemplate, json_schema
from prompeter.prompt.prompt import unwrap
from tests import strategies
from tests.helpers import PROMPTS, draft, text


def test_the_document_leaves_out_the_name_and_all_defaults():
    prompt = draft({"template": "Æ", "name": "x", "role": "user", "config": {"b": 1, "a": 0.5}, "description": None})
    assert unwrap(prompt).document == '{"config":{"b":1,"a":0.5},"template":"Æ"}'
    assert prompt.digest == sha256(unwrap(prompt).document.encode()).hexdigest()


def test_the_digest_covers_the_digests_of_dependencies():
    prompt = draft("{% include 'b' %}{% include 'a' %}", a="A", b="B")
    a, b = (prompt.dependencies[name].digest for name in "ab")
    assert prompt.digest == sha256(f'{unwrap(prompt).document}\n"a" {a}\n"b" {b}'.encode()).hexdigest()


def test_the_order_of_a_users_mapping_matters_and_that_of_fields_does_not():
    first = draft({"template": "x", "config": {"a": 1, "b": 2}})
    assert first.digest == draft({"config": {"a": 1, "b": 2}, "template": "x"}).digest
    assert first.digest != draft({"template": "x", "config": {"b": 2, "a": 1}}).digest


@given(strategies.templates)
def test_a_template_keeps_its_digest_through_its_model_and_its_document(template):
    prompt = draft(template)
    assert {draft(form).digest for form in (prompt.template, prompt.template.model_dump(), unwrap(prompt).data())} == {
        prompt.digest
    }


@pytest.mark.parametrize(
    "model",
    [
        TextTemplate.model_construct(template=5),
        TextTemplate.model_construct(),
        PromptTemplate.model_construct(system=PromptTextSnippet.model_construct(text="a", meta_data_vars=["b"])),
        TextTemplate(template="x").model_copy(update={"keywords": ["a" * 101]}),
    ],
)
def test_a_model_that_skipped_validation_is_validated(model):
    with pytest.raises(TemplateError):
        draft(model)


def holding_itself():
    data = {}
    data["self"] = data
    return data


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (
            {"examples": {"answer_text": {"text_befor": "x"}}},
            "examples.answer_text: unknown field 'text_befor'. Did you mean 'text_before'",
        ),
        ({"templat": "x"}, "Did you mean 'template'"),
        (text("x", inputs={"a": {"defualt": 1}}), "inputs.a: unknown field 'defualt'. Did you mean 'default'"),
        (text("x", system="y"), "another kind of template"),
        (text(None), "template: this field is required"),
        (text("a\0b"), "NUL"),
        (text("\ud800"), "surrogate"),
        (text("x", config={"a": ["\ud800"]}), "surrogate"),
        (text("x", config={"t": float("nan")}), "not a number"),
        (text("x", config={"t": object()}), "not JSON"),
        (text("x", metadata=holding_itself()), "nested deeper"),
        (text("x", keywords={"a", "b"}), "no fixed order"),
        ({"system": {"text": "{a}{b}", "meta_data_vars": {"a", "b"}}}, "no fixed order"),
        (
            {"keywords": "qa, instruct, chat, en", "category": {"task": "qa", "style": "instruct", "language": "en"}},
            "one style",
        ),
        (text("x", temperature=0), "Put it under 'config'"),
        ({"examples": [{"question": "q"}]}, "example_texts"),
        (text("x", keywords=["a\nb"]), "line break"),
        (text("x", syntax="mustache"), "must be 'jinja2'"),
        (text("x", inputs={"n": {"type": "integer", "default": "3"}}), "not of type integer"),
        ({"messages": []}, "at least 1"),
        ({"messages": [{"role": "user"}]}, "messages.0: a message has either"),
        (["x"], "a model or a mapping"),
    ],
)
def test_an_invalid_template_is_explained(template, message):
    with pytest.raises(TemplateError, match=message):
        draft(template)


@pytest.fixture(scope="module")
def schema():
    jsonschema.Draft202012Validator.check_schema(json_schema())
    return jsonschema.Draft202012Validator(json_schema())


SHORTHANDS = {
    "keywords": "rag, billing",
    "category": {"task": "QNA", "style": "Chat", "language": "en", "methods": ["few-shot"]},
    "system": "Hi",
    "examples": {"text_before_set": "x", "inner_separator": "\n", "text_after": {"text": None}},
    "context": None,
    "inputs": {"x": None},
}


def test_the_schema_accepts_shorthands_and_the_starter_templates(schema):
    for data in (
        SHORTHANDS,
        *(yaml.safe_load(path.read_text()) for path in PROMPTS.rglob("*.yaml") if ".cases" not in path.name),
    ):
        schema.validate(data)
        draft(data)


@given(strategies.templates)
def test_the_schema_accepts_what_we_accept(schema, template):
    schema.validate(template)


@pytest.mark.parametrize("data", [{"sytem": "x"}, text("x", system="y"), {"question": {"prompt_text_markup": "big"}}])
def test_the_schema_refuses_slips(schema, data):
    assert not schema.is_valid(data)
