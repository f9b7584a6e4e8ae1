"""Templates that lie near the border of what Langfuse's SDKs can compile, with inputs for them."""

from contextlib import suppress

from hypothesis import strategies as st

from prompeter import InvalidArgumentError, TemplateError
from prompeter.prompt.prompt import unwrap
from prompeter.registry.langfuse_form import langfuse_form
from tests.helpers import draft

HISTORY = [{"role": "user", "content": "Hi"}]
NAMES = ("a", "b", "नाम", "user_prompt", "constructor", "hasOwnProperty")

_TEXT = ["x", " ", "\n", "\r\n", "æ", "&<", "$&", "{", "}", "}}", "{a}", "{{a}}", "{{ b }}", "{{constructor}}"]
_ODD = ["{{", "{{नाम}}", "{नाम}", "{{\na}}", "{{#a}}", "{{hasOwnProperty}}", '{{"k": 1}}']
_JINJA = ["{{- a -}}", "{# c #}", "{{ '{' }}", "{% raw %}{{a}}{% endraw %}", "{{ a|trim }}", "{% if a %}y{% endif %}"]


def _texts(*more):
    return st.lists(st.sampled_from([*_TEXT * 3, *_ODD, *more]), max_size=5).map("".join)


_syntaxes = st.sampled_from(["variables", "format", "literal", "jinja2"])
_declared = st.sampled_from([{}, {}, {}, {"a": {"default": "D"}}, {"b": {"type": "string"}}])
_jinja = _texts(*_JINJA, *['{% include "part" %}', '{% include "base" %}'] * 4)
_message = st.fixed_dictionaries({"role": st.sampled_from(["system", "user"]), "content": _texts()})
_simple = st.fixed_dictionaries({"syntax": _syntaxes, "template": _texts(), "inputs": _declared})
_child = _jinja.map(lambda text: f'{{% extends "base" %}}{{% block one %}}{{{{ super() }}}}{text}{{% endblock %}}')
_templates = st.one_of(
    _simple,
    st.fixed_dictionaries({"template": _jinja | _child, "trim_blocks": st.booleans()}),
    st.fixed_dictionaries(
        {"syntax": _syntaxes, "messages": st.lists(_message | st.just({"placeholder": "past"}), min_size=1, max_size=3)}
    ),
    _texts().map(lambda text: {"system": {"text": f"{text}{{a}}", "meta_data_vars": ["a"]}}),
)


@st.composite
def served(draw):
    """Draw Langfuse's form of a template, string inputs and our output; or None if it is not served."""
    template, part, before, after = draw(_templates), draw(_simple), draw(_texts()), draw(_texts())
    bases = {"part": part, "base": f"{before}{{% block one %}}1{{% endblock %}}{after}"}
    used = {name: base for name, base in bases.items() if f'"{name}"' in template.get("template", "")}
    values = st.sampled_from(["", " v ", "{{b}}", "<&>$&\n"])
    with suppress(TemplateError, InvalidArgumentError):
        form = langfuse_form(unwrap(prompt := draft(template, **used)))
        inputs = {name: draw(values) for name in NAMES if name in prompt.inputs}
        render = prompt.render_messages if form.type == "chat" else prompt.render
        return form, inputs, render(past=HISTORY, **inputs)
    return None
