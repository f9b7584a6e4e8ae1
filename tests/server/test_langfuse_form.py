"""Which versions translate for Langfuse's SDKs, and how the gate keeps it so."""

import re

import pytest
from hypothesis import given

from prompeter import BreakingChangeError, InvalidArgumentError
from prompeter.importers.langfuse_prompt import to_template
from prompeter.prompt.prompt import unwrap
from prompeter.registry.langfuse_form import langfuse_form
from tests.helpers import BASE, draft, plain, text
from tests.server.langfuse_samples import HISTORY, served

USER = {"role": "user", "content": "{{ q }}"}
BASES = {"base": BASE, "tone": plain("Be {{tone}}.\n"), "loop": "{% for x in xs %}{{ x }}{% endfor %}"}


def form_of(template):
    return langfuse_form(unwrap(draft(template, **BASES)))


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (plain('{"a": {"b": {{ x }}}}\n'), '{"a": {"b": {{ x }}}}\n'),
        (text("Hi {{ name -}} {# note #}!\n"), "Hi {{name}}!"),
        (text("{{a}} {b}", syntax="format"), "{a} {{b}}"),
        (text('{% include "tone" %}{{ q }}'), "Be {{tone}}.\n{{q}}"),
        (text('{% extends "base" %}{% block examples %}{{ q }}?\n{% endblock %}'), "Be helpful.\n{{q}}?"),
        ({"system": "Be kind."}, "Be kind.\n\n{{user_prompt}}"),
        (
            {"messages": [{"placeholder": "past"}, USER]},
            [{"type": "placeholder", "name": "past"}, {"role": "user", "content": "{{q}}"}],
        ),
    ],
)
def test_text_and_names_translate_in_every_syntax(template, expected):
    assert form_of(template).prompt == expected


@pytest.mark.parametrize(
    ("template", "path", "reason"),
    [
        (text("a\n{{ q|trim }}"), "template", "line 2 has more Jinja"),
        (text("{{ user.name }}"), "template", "more Jinja"),
        (text('{% include "loop" %}'), "dependencies.loop", "line 1 of loop"),
        (plain("{{q}}", inputs={"q": {"default": ""}}), "inputs.q", "no defaults"),
        (plain("{{q}}", inputs={"q": {"type": "boolean"}}), "inputs.q", "only strings"),
        (plain("{{self}}"), "inputs.self", "do not agree"),
        (plain('{{"k": 1}}'), "template", "for a variable"),
        (text("{{q}}", syntax="literal"), "template", "for a variable"),
        (text("{{{q}}}", syntax="format"), "template", "right before a variable"),
        (text('{% extends "base" %}{% block examples %}{{ q }}{% endblock %}'), "template", "is stripped"),
        ({"context": {}}, "context", "cannot repeat"),
        ({"question": {"prompt_text_markup": "bold"}}, "question.prompt_text_markup", "markup"),
        ({"messages": [USER | {"name": "ann"}]}, "messages.0.name", "drop"),
        ({"messages": [USER | {"content": [{"type": "text", "text": "x"}]}]}, "messages.0.content", "parts"),
        ({"messages": [{"placeholder": "q"}, USER]}, "inputs.q", "both a placeholder and a variable"),
    ],
)
def test_anything_else_is_refused_with_its_reason(template, path, reason):
    with pytest.raises(InvalidArgumentError, match=reason) as refusal:
        form_of(template)
    assert (refusal.value.code, refusal.value.details["path"]) == ("not_translatable", path)


def compiled(wording, inputs):
    """Compile as both SDKs do, and fail wherever they differ: in any tag that is not just a name that was passed."""
    return re.sub(r"\{\{(.*?)(?:\}\}|\Z)", lambda tag: inputs[tag[1].strip()], wording, flags=re.DOTALL)


@given(served().filter(bool))
def test_whatever_is_served_compiles_to_our_text(sample):
    form, inputs, ours = sample
    if form.type == "text":
        assert compiled(form.prompt, inputs) == ours
    else:
        turns = ([m | {"content": compiled(m["content"], inputs)}] if "role" in m else HISTORY for m in form.prompt)
        assert [message for turn in turns for message in turn] == ours


def test_the_gate_keeps_a_tagged_name_translatable(registry):
    registry.set_label("production", registry.publish("faq", text("{{ q }}")).ref)
    registry.set_label("staging", registry.publish("faq", text("{{ q|trim }}")).ref)
    registry.tag("langfuse", "faq")
    with pytest.raises(BreakingChangeError) as refusal:
        registry.promote("staging", "production")
    assert [(each.kind, each.path) for each in refusal.value.changes] == [("not_translatable", "template")]
    with pytest.raises(BreakingChangeError, match="faq@2: Langfuse's SDKs"):
        registry.set_label("canary", "faq@2")
    assert registry.set_label("production", "faq@2", force=True)[0].forced


def test_the_gate_keeps_the_names_that_langfuses_callers_pass(local):
    local.set_label("production", local.publish("faq", to_template({"prompt": "Hi {{first-name}}"})[0]).ref)
    local.tag("langfuse", "faq")
    with pytest.raises(BreakingChangeError, match="pass 'first-name', which would be served as 'first_name'"):
        local.set_label("production", local.publish("faq", plain("Hello {{first_name}}")).ref)
