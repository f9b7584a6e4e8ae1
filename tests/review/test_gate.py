from contextlib import suppress
from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompeter import RenderError, TemplateError
from prompeter.prompt.prompt import unwrap
from prompeter.review.diff import compare
from prompeter.review.gate import breaking_changes
from tests.helpers import BASE, draft, text


def typed(kind=None, default=None):
    return text("{{ x }}", inputs={"x": {"type": kind, "default": default}})


def opt_in(default):
    return text("{% if f %}{{ y }}{% endif %}", inputs={"f": {"default": default}})


def keyed(default):
    return text("{{ u.a }}", inputs={"u": {"default": default}})


USING_V = {"text": "{v}", "meta_data_vars": ["v"]}


def sections(*, system=None, piece=None, **fields):
    snippets = [{"text": f"{{{name}}}", "meta_data_vars": [name]} if name else None for name in (system, piece)]
    return {"system": snippets[0], "context": {"main_text": {"text_after": snippets[1]}, "separator": "\n"}, **fields}


def changes(old, new):
    return breaking_changes(*(unwrap(draft(template, filters={"shout": str.upper})) for template in (old, new)))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("{{ a }}", "{{ a }}{{ b }}", "new required input 'b'"),
        ("{{ a }}", "{% if a %}{{ b }}{% endif %}", "new required input 'b'"),
        ("{{ a|default(1) }}", "{{ a }}", "input 'a' is now required"),
        ("{% if a %}{{ b }}{% endif %}", "{{ b }}", "input 'b' is now needed in every call"),
        ("{% if a %}{{ b }}{% endif %}", "{% if not a %}{{ b }}{% endif %}", "input 'b' is now needed in other cases"),
        (opt_in(False), opt_in(True), "input 'y' is now needed in other cases"),
        ("x", opt_in(True), "new required input 'y'"),
        ("{% if c %}{{ u.e }}{% endif %}{{ u.t }}", "{{ u.t }}{{ u.e }}", "new required key u.e"),
        ("{{ x|map(attribute='t')|join }}", "{{ x|sort(attribute='u') }}", "new required key x[].u"),
        ("{{ x }}", "{% for i in x %}{% endfor %}", "x must now be a list or mapping"),
        (keyed({"a": 1}), keyed({}), "the default of 'u' lacks u.a"),
        ("x", keyed(""), "the default of 'u' lacks u.a"),
        (text("x", config={"model": "m"}), "x", "config lost its 'model', without which a request is refused"),
        (
            {"context": {}, "question": {"text_before": USING_V}},
            {"context": {"text_before": USING_V}},
            "input 'v' is now needed in other cases",
        ),
        (typed(default=1), typed(), "input 'x' lost its default"),
        (typed("string"), typed("integer"), "input 'x' changed type from string to integer"),
        (typed(), typed("list"), "input 'x' changed type from any to list"),
        ("{{ a }}", "{{ a|shout }}", "filter 'shout' is newly needed"),
        (BASE, "{% block instructions %}{% endblock %}", "block 'examples' was removed"),
        ("{{ u.name }}", "{{ u.email }}", "new required key u.email"),
        (sections(), sections(piece="url"), "new required key context_texts[].metadata.url"),
        (sections(piece="url"), sections(system="url"), "input 'url' is now required"),
        (
            sections(piece="url", inputs={"url": {"default": ""}}),
            sections(piece="url"),
            "new required key context_texts[].metadata.url (it lost its default)",
        ),
        (sections(), {"system": "x"}, "section 'context' was removed"),
        (sections(), sections(examples={}), "new required input 'example_texts'"),
        (
            sections(system="a"),
            sections() | {"system": "{a}"},
            "input 'a' is no longer declared, so passing it is an error",
        ),
        ("x", {"messages": [{"placeholder": "history"}]}, "new required input 'history'"),
    ],
)
def test_a_change_that_could_fail_a_call_is_named(old, new, expected):
    assert changes(old, new) == [expected]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{{ a }}{{ b }}", "Reworded {{ a|upper }}"),
        ("x", "{{ a|default(1) }}{% if b is defined %}{{ b.c }}{% endif %}"),
        ("x", typed("integer", 1)),
        (typed("integer"), typed("number")),
        (typed("string"), typed()),
        ("x", BASE),
        ("x", opt_in(False)),
        ("x", keyed({"a": 1})),
        ("{% if a or b %}{{ x }}{% endif %}", "{% if a %}Now: {{ x }}{% endif %}"),
        ("{% if a %}{{ q }}{% else %}-{{ q }}{% endif %}", "{{ q }}{{ a }}"),
        ("{{ x|map(attribute='a')|join }}", "{% for d in x %}{{ d.a }}{% endfor %}"),
        ("{% for d in x if d.n > 1 %}{{ d.a }}{% endfor %}", "{% for e in x %}{{ e.a if e.n > 1 }}{% endfor %}"),
        ("{% macro m(p) %}{{ p.a }}{% endmacro %}{{ m(u) }}", "{{ u.a }}"),
        (sections(system="url"), sections(piece="url")),
        (sections(), sections(examples={}, inputs={"example_texts": {"default": []}})),
    ],
)
def test_a_change_that_every_call_survives_passes(old, new):
    assert changes(old, new) == []


def test_a_diff_shows_wording_keywords_config_inputs_and_bases():
    child = "{% extends 'base' %}{% block examples %}\nsame\nWORD\n{% endblock %}"
    old = draft(text(child, keywords=["a"], config={"temperature": 0, "model": "m"}), base=BASE)
    new_child = text(child.replace("WORD", "{{ x }}"), keywords=["b"], config={"temperature": 1, "model": "m"})
    diff = compare(old, draft(new_child, base=BASE.replace("helpful", "kind")))
    assert [(change.field, change.base) for change in diff.changes] == [
        ("keywords", None),
        ("config.temperature", None),
        ("template", None),
        ("template", "base -> draft"),
        ("inputs in use", None),
    ]
    assert "\n same\n-WORD\n+{{ x }}\n" in str(diff)
    assert str(diff).endswith("breaking: new required input 'x'")


def test_a_diff_is_true_exactly_when_the_digests_differ():
    one, other = (draft(text("x", config=config)) for config in ({"a": 1, "b": 1}, {"b": 1, "a": 1}))
    assert not compare(one, one)
    assert compare(one, other).changes[0].field == "order of keys"
    assert compare(one, draft(text("x", config={"a": True, "b": 1})))


def test_with_inputs_a_diff_compares_what_is_rendered():
    assert not compare(draft("{{ x }}"), draft("{{ x|lower }}"), {"x": "a"})
    assert "-A\n+a" in str(compare(draft("{{ x }}"), draft("{{ x|lower }}"), {"x": "A"}))


NAMES = st.sampled_from("ab")
TESTS = st.recursive(
    st.builds(
        str.format, st.sampled_from(["{}", "{} is defined", "{}|default('')", "'k' in {}", "{}.k is defined"]), NAMES
    ),
    lambda inner: st.builds(str.format, st.sampled_from(["not ({})", "({}) and ({})", "({}) or ({})"]), inner, inner),
    max_leaves=3,
)
PRINTS = [
    "{{ X }}",
    "{{ X.k }}",
    "{{ X|default(1) }}",
    "{% set X = {'k': 1} %}",
    "{% for i in l %}{{ i.k }}{{ X }}{% endfor %}",
    "",
]
TEXTS = st.recursive(
    st.builds(lambda shape, name: shape.replace("X", name), st.sampled_from(PRINTS), NAMES),
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("{{% if {} %}}{}{{% else %}}{}{{% endif %}}".format, TESTS, inner, inner)
    ),
    max_leaves=4,
)
DEFAULTS = st.dictionaries(NAMES, st.sampled_from([{"default": {}}, {"default": {"k": 1}}]))
VALUES = {"a": [{}, {"k": 1}, {"j": 1}], "b": [{}, {"k": 1}, {"j": 1}], "l": [[], [{}], [{"k": 1}]]}


def works(prompt, call):
    with suppress(RenderError):
        return prompt.render(**call) is not None
    return False


@given(st.lists(st.builds(lambda source, inputs: text(source, inputs=inputs), TEXTS, DEFAULTS), min_size=3, max_size=5))
def test_whatever_passes_the_gate_breaks_no_call(templates):
    prompts = []
    for template in templates:
        with suppress(TemplateError):
            prompts.append(draft(template))
    for old, new in permutations(prompts, 2):
        if not breaking_changes(unwrap(old), unwrap(new)):
            for values in product(*([None, *VALUES[name]] for name in old.inputs)):
                call = {name: value for name, value in zip(old.inputs, values, strict=True) if value is not None}
                assert works(new, call) or not works(old, call), (unwrap(old).document, unwrap(new).document, call)
