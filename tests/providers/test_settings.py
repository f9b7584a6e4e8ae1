"""A config in any API's words goes to each of the three."""

import datetime
import enum
import inspect
from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from prompeter import RenderError, TemplateError
from prompeter.providers.apis import APIS, KEYWORDS, is_anthropic_block, is_responses_item
from prompeter.providers.checks import config_problems
from prompeter.providers.requests import RequestBuilder
from tests.helpers import draft, text, write
from tests.providers.model_server import fields_of

SCHEMA = {"type": "object", "properties": {"why": {"type": "string"}, "answer": {"type": "string"}}}
CLOSED = SCHEMA | {"additionalProperties": False}
FIND = {"name": "find", "description": "Finds."}
WORDS = {
    "openai": {
        "max_completion_tokens": 50,
        "tools": [{"type": "function", "function": FIND | {"parameters": SCHEMA, "strict": False}}],
        "tool_choice": {"type": "function", "function": {"name": "find"}},
        "parallel_tool_calls": False,
        "response_format": {"type": "json_schema", "json_schema": {"name": "response", "schema": CLOSED}},
    },
    "openai-responses": {
        "max_output_tokens": 50,
        "tools": [{"type": "function", **FIND, "parameters": SCHEMA, "strict": False}],
        "tool_choice": {"type": "function", "name": "find"},
        "parallel_tool_calls": False,
        "text": {"format": {"type": "json_schema", "name": "response", "schema": CLOSED}},
    },
    "anthropic": {
        "max_tokens": 50,
        "tools": [FIND | {"input_schema": SCHEMA, "strict": False}],
        "tool_choice": {"type": "tool", "name": "find", "disable_parallel_tool_use": True},
        "output_config": {"format": {"type": "json_schema", "schema": CLOSED}},
    },
}
USER = {"role": "user", "content": "Why?"}
TOOLS = {"tools": [FIND]}
LIMIT = {"max_tokens": 4096}


def configured(**config):
    return draft(text("Why?", config={"model": "m", **config}))


def settings_in(request):
    return {key: value for key, value in request.items() if key not in ("model", "messages", "input")}


@pytest.mark.parametrize("api", APIS)
def test_our_keywords_are_those_of_the_installed_sdk(creators, api):
    assert KEYWORDS[api] == set(inspect.signature(creators[api]).parameters)


def types_in(union):
    fields = [fields_of(member) for member in get_args(union) if issubclass(member, dict)]
    literals = [get_args(each["type"])[0] if get_args(each["type"]) else None for each in fields if "type" in each]
    return {word for literal in literals for word in get_args(literal) or [literal]}


def test_we_know_each_kind_of_item_and_block_of_the_installed_sdks():
    from anthropic.types import ContentBlockParam
    from openai.types.responses import ResponseInputItemParam

    translated = {"text", "image", "document", "tool_use", "tool_result"}
    assert {kind for kind in types_in(ResponseInputItemParam) if not is_responses_item(kind)} == {"message"}
    assert {kind for kind in types_in(ContentBlockParam) if not is_anthropic_block(kind)} == translated


@pytest.mark.parametrize("source", APIS)
def test_a_config_in_any_apis_words_is_sent_in_each_ones_own(send, caplog, source):
    for target in APIS:
        assert settings_in(send(configured(**WORDS[source]), target)) == WORDS[target]
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"max_tokens": 9}, [{"max_completion_tokens": 9}, {"max_output_tokens": 9}, {"max_tokens": 9}]),
        (
            {"max_tokens": 9, "openai": {"max_tokens": 8}, "anthropic": {"max_tokens": 7}},
            [{"max_tokens": 8}, {"max_output_tokens": 8}, {"max_tokens": 7}],
        ),
        ({"stop": "END"}, [{"stop": "END"}, {}, LIMIT | {"stop_sequences": ["END"]}]),
        ({"prompt_cache_key": "k"}, [{"prompt_cache_key": "k"}, {"prompt_cache_key": "k"}, LIMIT]),
        (
            {
                "reasoning_effort": "low",
                "text": {"verbosity": "low"},
                "openai-responses": {"reasoning": {"mode": "pro"}},
            },
            [
                {"reasoning_effort": "low", "verbosity": "low"},
                {"reasoning": {"effort": "low", "mode": "pro"}, "text": {"verbosity": "low"}},
                LIMIT,
            ],
        ),
        (
            {"metadata": {"user_id": "u", "team": "t"}, "service_tier": "flex", "openai": {"metadata": None}},
            [{"service_tier": "flex"}, {"service_tier": "flex"}, LIMIT | {"metadata": {"user_id": "u"}}],
        ),
        (
            {"thinking": {"type": "enabled", "budget_tokens": 5000}},
            [{}, {}, {"thinking": {"type": "enabled", "budget_tokens": 5000}, "max_tokens": 9096}],
        ),
        (
            {"response_format": {"type": "json_object"}},
            [{"response_format": {"type": "json_object"}}, {"text": {"format": {"type": "json_object"}}}, LIMIT],
        ),
        ({"tools": []}, [{}, {}, LIMIT]),
    ],
)
def test_a_setting_is_translated_or_left_out(send, config, expected):
    assert [settings_in(send(configured(**config), api)) for api in APIS] == expected


def test_what_is_left_out_is_logged_once(caplog):
    prompt = configured(top_k=3, thinking={"type": "adaptive"})
    for each in (prompt, prompt, prompt.partial(x=1), prompt.with_config(model="other")):
        assert settings_in(each.request("openai")) == {}
    assert caplog.messages == ["main: openai has no counterpart to top_k, thinking, so that is not sent."]


def test_a_setting_that_the_sdk_has_no_keyword_for_travels_in_the_extra_body():
    prompt = configured(temperature=0.2, min_p=0.1, messages=[], extra_body={"a": 1}, openai={"top_k": 3})
    for api in APIS[:2]:
        extra = {"min_p": 0.1, "a": 1, "top_k": 3}
        assert settings_in(prompt.request(api)) == {"temperature": 0.2, "extra_body": extra}
    assert prompt.request("anthropic")["extra_body"] == {"temperature": 0.2, "min_p": 0.1, "a": 1}


@pytest.mark.parametrize("setting", [{"system": "Be brief."}, {"instructions": "Be brief."}])
def test_a_system_text_in_the_config_reaches_each_api(send, setting):
    assert [send(configured(**setting), api) for api in APIS] == [
        {"model": "m", "messages": [{"role": "system", "content": "Be brief."}, USER]},
        {"model": "m", "instructions": "Be brief.", "input": [USER]},
        {"model": "m", "system": "Be brief.", "messages": [USER], **LIMIT},
    ]


def test_a_schema_and_an_effort_are_both_sent_to_anthropic(send):
    body = send(configured(response_format=SCHEMA, anthropic={"output_config": {"effort": "low"}}), "anthropic")
    assert body["output_config"] == WORDS["anthropic"]["output_config"] | {"effort": "low"}
    assert list(body["output_config"]["format"]["schema"]["properties"]) == ["why", "answer"]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (None, {"type": "auto", "disable_parallel_tool_use": True}),
        ("required", {"type": "any", "disable_parallel_tool_use": True}),
        ("none", {"type": "none"}),
    ],
)
def test_one_call_at_a_time_is_part_of_anthropics_tool_choice(send, choice, expected):
    prompt = configured(**TOOLS, parallel_tool_calls=False, tool_choice=choice)
    assert send(prompt, "anthropic")["tool_choice"] == expected


def test_a_strict_tool_takes_the_other_providers_strict_form(send):
    theirs = configured(tools=[FIND | {"strict": True, "input_schema": CLOSED}])
    assert send(theirs, "openai")["tools"][0]["function"]["parameters"] == CLOSED | {"required": ["why", "answer"]}
    ours = configured(tools=[FIND | {"strict": True, "parameters": CLOSED | {"maxProperties": 2}}])
    assert send(ours, "anthropic")["tools"][0]["input_schema"] == CLOSED | {"description": "{maxProperties: 2}"}


GRAMMAR = {"type": "grammar", "syntax": "regex", "definition": "a+"}
ALLOWED = {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "find"}]}


@pytest.mark.parametrize(
    ("config", "takers"),
    [
        ({"tools": [{"type": "web_search"}], "tool_choice": "auto"}, ["openai-responses"]),
        ({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}, ["anthropic"]),
        ({"tools": [{"type": "custom", "name": "sql", "format": GRAMMAR}]}, APIS[:2]),
        (TOOLS | {"tool_choice": ALLOWED}, APIS[:2]),
        ({"previous_response_id": "resp_1"}, ["openai-responses"]),
        ({"functions": [FIND], "function_call": {"name": "find"}}, APIS),
    ],
)
def test_a_tool_or_a_stored_conversation_is_never_left_out(send, config, takers):
    for api in APIS:
        if api in takers:
            assert len(settings_in(send(configured(**config), api)).keys() - LIMIT.keys()) == len(config)
        else:
            with pytest.raises(RenderError, match=f"cannot be sent to {api}"):
                configured(**config).request(api)


class Size(enum.Enum):
    SMALL = "s"


class Cat(BaseModel):
    kind: Literal["cat"]
    born: datetime.date | None = None


class Dog(BaseModel):
    """A dog."""

    kind: Literal["dog"]
    tricks: list[str] = Field(min_length=2, max_length=5)


class Home(BaseModel):
    size: Size = Field(description="How large.")
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]
    rooms: int = Field(3, ge=1, description="How many.")
    format: str = Field(pattern="^a")


class Tree(BaseModel):
    children: list["Tree"] = Field(min_length=1)


class Scores(BaseModel):
    pair: tuple[int, str]
    secret: bytes = Field(max_length=3)


@pytest.mark.parametrize("model", [Home, Tree, Scores])
def test_a_pydantic_class_goes_to_each_provider_as_its_sdk_would_send_it(local, send, model):
    import anthropic
    import openai

    published = local.publish("a", text("Why?", config={"model": "m", "response_format": model}))
    assert published.config == configured().with_config(response_format=model).config
    for prompt in (published, configured(response_format=model.model_json_schema())):
        assert send(prompt, "anthropic")["output_config"]["format"]["schema"] == anthropic.transform_schema(model)
    strict = {"schema": openai.pydantic_function_tool(model)["function"]["parameters"], "strict": True}
    expected = {"name": model.__name__} | ({"schema": model.model_json_schema()} if model is Scores else strict)
    assert send(published, "openai")["response_format"]["json_schema"] == expected
    assert send(published, "openai-responses")["text"]["format"] == expected | {"type": "json_schema"}


@pytest.mark.parametrize(
    "field",
    [
        {"type": "object"},
        {"type": "object", "additionalProperties": {"type": "integer"}},
        {"anyOf": [{"type": "object", "additionalProperties": True}, {"type": "null"}]},
        {"type": "object", "patternProperties": {"^a": {"type": "string"}}, "additionalProperties": False},
    ],
)
def test_an_object_with_free_keys_is_an_error_for_anthropic_alone(field):
    schema = {"type": "object", "properties": {"by_name": field}}
    prompt = configured(response_format=schema)
    assert prompt.request("openai")["response_format"]["json_schema"]["schema"] == schema
    with pytest.raises(RenderError, match="could only come back empty") as raised:
        prompt.request("anthropic")
    assert raised.value.code == "invalid_request"


@pytest.mark.parametrize("schema", [{"type": "object"}, {"type": "object", "properties": {}}])
def test_a_strict_tool_may_have_no_parameters(schema):
    (tool,) = configured(tools=[{"name": "now", "strict": True, "parameters": schema}]).request("anthropic")["tools"]
    assert tool["input_schema"] == {"type": "object", "properties": {}, "additionalProperties": False}


def test_a_field_of_any_type_is_not_strict_and_is_an_error_for_anthropic():
    class Loose(BaseModel):
        value: Any

    prompt = configured(response_format=Loose)
    assert "strict" not in prompt.request("openai")["response_format"]["json_schema"]
    with pytest.raises(RenderError, match="'response_format' cannot be sent to anthropic: every value"):
        prompt.request("anthropic")


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ({"temperature": "0.2"}, "config.temperature: 'temperature' must be a number"),
        ({"anthropic": {"max_tokens": 0}}, "config.anthropic.max_tokens: 'max_tokens' must be a whole number"),
        ({"response_format": {"type": "json_schema"}}, "config.response_format: .* needs a 'schema'"),
        ({"response_format": {"type": "json"}}, "config.response_format: .* neither a format"),
        ({"tools": [{"description": "Finds."}]}, "config.tools: .* has no name"),
        ({"tools": [FIND, FIND]}, "two tools are named 'find'"),
        (TOOLS | {"tool_choice": {"type": "tool", "name": "fnd"}}, "config.tool_choice: .* Did you mean 'find'"),
        ({"tools": [{"type": "web_search"}], "anthropic": {"model": "m"}}, "cannot be sent to anthropic"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_publish(local, config, problem):
    with pytest.raises(TemplateError, match=problem) as raised:
        local.publish("a", text("x", config=config))
    assert raised.value.code == "invalid_config"


KEYS = "tools tool_choice response_format text output_config extra_body reasoning reasoning_effort system thinking"
KEYS += " functions function_call openai anthropic type function name format schema json_schema properties strict $ref"
junk = st.recursive(
    st.sampled_from([None, 1, True, "function", "tool", "custom", "json_schema", "object", "#/$defs/a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=80)
@given(st.dictionaries(st.sampled_from(KEYS.split()), junk, max_size=3))
def test_a_config_that_publishes_makes_a_request_and_any_other_raises_only_our_error(config):
    requests = []
    for api in APIS:
        with suppress(RenderError):
            requests.append(RequestBuilder(api, config).build([USER]))
    assert config_problems(config) or requests


def test_check_reports_a_variable_in_a_setting_or_a_name(local):
    file = """\
config:
  tools:
    - name: find
      description: Searches {{ company }}.
  anthropic: {max_token: 5}
messages:
  - {role: user, name: "{user}", content: "{{ user }}"}
"""
    warnings = local.check(write({"prompts/a.yaml": file}) / "prompts").warnings
    assert [(warning.line, warning.message[:27]) for warning in warnings] == [
        (5, "no SDK knows 'max_token'. D"),
        (4, "{{ company }} is sent as it"),
        (7, "{user} is sent as it stands"),
    ]
