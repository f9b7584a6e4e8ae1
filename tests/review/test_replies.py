from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from prompeter.review.replies import reply_changes
from tests import strategies

STRING, INTEGER, NUMBER, NULL = ({"type": name} for name in ("string", "integer", "number", "null"))


def record(*optional, **fields):
    return {"type": "object", "properties": fields, "required": [name for name in fields if name not in optional]}


def array(items):
    return {"type": "array", "items": items}


def output(schema):
    return {"format": {"type": "json_schema", "schema": schema}}


RESPONSE_FORMS = [
    lambda schema: {"response_format": schema},
    lambda schema: {"response_format": {"type": "json_schema", "json_schema": {"name": "r", "schema": schema}}},
    lambda schema: {"output_config": output(schema), "openai": {"response_format": schema}},
    lambda schema: {"anthropic": {"output_config": output(schema)}, "openai": {"response_format": schema}},
]
TOOL_FORMS = [
    lambda schema: {"tools": [{"type": "function", "function": {"name": "get_order", "parameters": schema}}]},
    lambda schema: {"tools": [{"name": "new", "input_schema": {}}, {"name": "get_order", "input_schema": schema}]},
]


def paths(old, new):
    return list(dict.fromkeys((reason.kind, reason.path) for reason in reply_changes(old, new)))


def tree(leaf):
    node = record(value=leaf, children=array({"$ref": "#/$defs/node"}))
    return {"$ref": "#/$defs/node", "$defs": {"node": node}}


@pytest.mark.parametrize(
    ("old", "new", "kind", "path"),
    [
        (record(urgent=STRING), record(priority=STRING), "removed", ".urgent"),
        (record(a=STRING), record(a=INTEGER), "retyped", ".a"),
        (record(a=INTEGER), record(a=NUMBER), "retyped", ".a"),
        (record(a=STRING), record(a={}), "retyped", ".a"),
        (record(a=STRING), record(a={"anyOf": [STRING, NULL]}), "retyped", ".a"),
        (record("a", a={"oneOf": [STRING]}), record("a", a={"oneOf": [STRING, NULL]}), "retyped", ".a"),
        (record(a=STRING), record("a", a=STRING), "removed", ".a"),
        (record("a", a=STRING), record(), "removed", ".a"),
        (record(a=array(record(b=STRING))), record(a=array(record(c=STRING))), "removed", ".a[].b"),
        (record(a=array(STRING)), record(a={"type": "array"}), "retyped", ".a[]"),
        (record(a={"additionalProperties": STRING}), record(a={"additionalProperties": INTEGER}), "retyped", ".a.*"),
        (record(a={"enum": ["low", "high"]}), record(a={"enum": ["low", "urgent"]}), "retyped", ".a"),
        (record(a={"enum": ["low", "high"]}), record(a=STRING), "retyped", ".a"),
        (tree(STRING), tree(INTEGER), "retyped", ".value"),
    ],
)
def test_a_lost_or_retyped_field_is_refused_in_every_form(old, new, kind, path):
    for form in RESPONSE_FORMS:
        assert paths(RESPONSE_FORMS[0](old), form(new)) == [(f"response_field_{kind}", f"response{path}")]
    for form in TOOL_FORMS:
        assert paths(TOOL_FORMS[0](old), form(new)) == [(f"tool_parameter_{kind}", f"tools.get_order{path}")]


class Line(BaseModel):
    sku: str
    note: str | None = None


class Order(BaseModel):
    """An order."""

    status: Literal["open", "paid"]
    lines: list[Line]


BY_HAND = record(lines=array(record(note={"type": ["string", "null"]}, sku=STRING)), status={"enum": ["paid", "open"]})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (record(a=STRING), record("b", b=INTEGER, a=STRING | {"description": "New"})),
        (record(a=STRING), record(a=STRING, b=STRING) | {"additionalProperties": False}),
        (record(a=NUMBER), record(a=INTEGER)),
        (record("a", a=NUMBER), record("a", a=INTEGER)),
        (record(a={"enum": ["x"]}), record(a={"enum": ["x", "y"]})),
        (record(a={"enum": ["x", "y"]}), record(a={"oneOf": [{"const": "y"}, {"const": "x"}]})),
        (record("a", a=STRING), record(a={"type": ["string", None]})),
        (record(a=STRING, b=STRING), {"allOf": [record(b=STRING), record(a=STRING)]}),
        (Order.model_json_schema(), BY_HAND),
        (BY_HAND, Order.model_json_schema()),
        (tree(STRING), record(value=STRING, children=array({"$ref": "#"}))),
    ],
)
def test_a_respelling_or_an_addition_passes_in_every_form(old, new):
    for forms in (RESPONSE_FORMS, TOOL_FORMS):
        for form in forms:
            assert paths(forms[0](old), form(new)) == []


def test_a_tool_or_a_response_format_that_goes_is_refused():
    tools = TOOL_FORMS[0](record())
    assert paths(tools, {"tools": [{"name": "find_order"}]}) == [("tool_removed", "tools.get_order")]
    assert paths(tools, tools | {"openai": {"tools": [{"name": "other"}]}}) == [("tool_removed", "tools.get_order")]
    assert paths({"response_format": {"type": "json_object"}}, {}) == [("response_removed", "response")]
    assert paths({"response_format": {"type": "json_object"}}, {"response_format": record(a=STRING)}) == []


TOOLS, FORMAT = TOOL_FORMS[0](record()), RESPONSE_FORMS[1](record(a=STRING))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (TOOLS, {"anthropic": TOOL_FORMS[1](record())}, "tool 'get_order' was removed for openai"),
        (TOOLS, TOOLS | {"openai": {"tools": []}}, "tool 'get_order' was removed for openai"),
        ({"openai": TOOLS}, {"anthropic": TOOLS}, "tool 'get_order' was removed for openai"),
        (TOOLS, {}, "tool 'get_order' was removed"),
        (FORMAT, {"openai": FORMAT}, "the response format was removed for anthropic"),
        (TOOLS, TOOLS | {"openai-responses": {"tools": []}}, "tool 'get_order' was removed for openai-responses"),
        (
            FORMAT,
            FORMAT | {"openai": {"response_format": {"type": "text"}}},
            "the response format was removed for openai",
        ),
    ],
)
def test_what_one_provider_loses_is_refused_and_the_provider_is_named(old, new, expected):
    assert set(reply_changes(old, new)) == {expected}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"openai": TOOLS}, TOOLS),
        ({"openai": TOOLS}, {"openai": TOOLS, "anthropic": {"tools": [{"name": "other"}]}}),
        ({"output_config": output(record(a=STRING))}, FORMAT),
        (FORMAT, {"output_config": output(record(a=STRING))}),
        (FORMAT, FORMAT | {"anthropic": {"output_config": {"effort": "low"}}}),
        ({"response_format": {"type": "json_object"}}, {"openai": {"response_format": {"type": "json_object"}}}),
    ],
)
def test_a_move_within_the_config_passes_if_each_provider_keeps_what_it_got(old, new):
    assert paths(old, new) == []


def test_a_schema_with_exponentially_many_forms_ends_in_a_verdict():
    def doubling(leaf):
        levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
        return {"response_format": {"$ref": "#/$defs/d0", "$defs": levels | {"d40": leaf}}}

    assert "too intricate" in next(reply_changes(doubling(STRING), doubling(INTEGER)))


KEYS = "type properties items required enum const anyOf allOf $ref name function format schema parameters"
junk = st.recursive(
    strategies.data | st.sampled_from(["#", "#/items", "object", "json_schema"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(["tools", "response_format", "output_config", "openai"]), junk))
def test_any_config_passes_against_itself_with_another_setting(config):
    assert paths(config, config | {"temperature": 1}) == []
