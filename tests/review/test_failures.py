import inspect
from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2.filters import FILTERS

from prompeter import RenderError, check_files
from prompeter.prompt.prompt import unwrap
from prompeter.review.failures import branch_failures, certain_failures
from tests.helpers import PROMPTS, draft, python, text, write

TYPES = {"s": "string", "n": "integer", "x": "number", "b": "boolean", "l": "list"}
VALUES = {"s": ["", "%s"], "n": [0, 2], "x": [2, 0.5], "b": [True], "l": [[], ["a"], (1,)], "q": ["a", 1, [1]]}


def typed(source, **others):
    return draft(text(source, inputs={name: {"type": kind} for name, kind in TYPES.items()}), **others)


def some_call_works(prompt):
    for values in product(*(VALUES[name] for name in prompt.inputs)):
        with suppress(RenderError):
            return prompt.render(**dict(zip(prompt.inputs, values, strict=True))) is not None
    return False


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "\n{{ q|truncate(lenght=9) }}",
            "line 2: template: the filter 'truncate' has no argument 'lenght'. Did you mean 'length'?",
        ),
        ("{{ q|replace('a') }}", "missing a required argument: 'new'"),
        ("{{ q|upper(1) }}", "It takes no arguments."),
        ("{{ q|tojson(sort_keys=true) }}", "It takes 'indent'."),
        ("{% filter indent(wide=2) %}a{% endfilter %}", "no argument 'wide'"),
        ("{{ q is divisibleby }}", "the test 'divisibleby'"),
        ("{{ q|map('upper') }}", "the result of 'map' cannot be printed. Add |join"),
        ("{{ 'a' ~ q|select }}", "the result of 'select' cannot be printed"),
        ("{{ s + 1 }}", "'+' cannot combine the types string and integer"),
        ("{{ 'Total: ' + (n + 1) }}", "string and number"),
        ("{{ 'Total: ' + q|length }}", "string and integer"),
        ("{% if s > 3 %}{% endif %}", "'>' cannot combine"),
        ("{% set y = s - s %}", "'-' cannot combine"),
        ("{% for i in n %}{% endfor %}", "range()"),
        ("{{ n|length }}", "cannot take a value of type integer"),
        ("{{ l|select|length }}", "Add |list before it."),
        ("{{ s.upper }}", "printed, not called"),
        ("{{ q / 0 }}", "divides by zero"),
        ("{% block a %}{{ s + 1 }}{% endblock %}", "'+' cannot combine"),
    ],
)
def test_what_fails_on_every_call_is_found(source, expected):
    prompt = typed(source)
    (problem,) = certain_failures(unwrap(prompt))
    assert expected in str(problem)
    assert (problem.code, some_call_works(prompt)) == ("always_fails", False)


@pytest.mark.parametrize(
    "source",
    [
        "{{ q + 1 }}{{ s * n }}{{ s * x }}{{ '%s' % n }}{{ s|int + 1 }}{{ s ~ 1 }}{{ s == 1 }}",
        "{{ l|map('upper')|join }}{{ l|select|list }}{{ l|map('upper')|list|length }}",
        "{% set s = 1 %}{{ s + 1 }}",
        "{% with n = 'a' %}{{ n + 'b' }}{% endwith %}",
        "{% macro m(s) %}{{ s + 1 }}{% endmacro %}{{ m(1) }}",
        "{{ s|truncate(*[9]) }}{{ s|truncate(**{'length': 9}) }}",
    ],
)
def test_what_can_work_is_not_found(source):
    prompt = typed(source)
    assert (certain_failures(unwrap(prompt)), branch_failures(unwrap(prompt)), some_call_works(prompt)) == (
        [],
        [],
        True,
    )


@pytest.mark.parametrize(
    "source",
    [
        "{% if n %}{{ s + 1 }}{% endif %}",
        "{% for i in l %}{{ i|truncate(lenght=9) }}{% endfor %}",
        "{{ n and s + 1 }}",
        "{{ s + 1 if n else 0 }}",
        "{% macro unused() %}{{ 1 + 'a' }}{% endmacro %}",
    ],
)
def test_what_fails_only_in_a_branch_is_a_warning(source):
    prompt = typed(source)
    assert (certain_failures(unwrap(prompt)), len(branch_failures(unwrap(prompt)))) == ([], 1)
    assert some_call_works(prompt)


@pytest.mark.parametrize(
    ("source", "fails"),
    [
        ("{% extends 'base' %}", True),
        ("{% include 'base' %}", True),
        ("{% extends 'base' %}{% block a %}{{ super() }}{% endblock %}", True),
        ("{% extends 'base' %}{% block a %}{% endblock %}", False),
        ("{% extends 'base' %}{{ s + 1 }}{% block a %}{% endblock %}{% block b %}{{ s + 1 }}{% endblock %}", False),
    ],
)
def test_a_base_is_followed_as_a_render_follows_it(source, fails):
    prompt = typed(
        source, base="{% block a %}{{ s + 1 }}{% endblock %}{% if n %}{% block b %}{% endblock %}{% endif %}"
    )
    assert ["line 1 of 'base'" in problem.message for problem in certain_failures(unwrap(prompt))] == [True] * fails
    assert some_call_works(prompt) != fails


def test_a_filter_that_the_application_replaces_is_left_alone():
    prompt = draft("{{ q|truncate(words=2) }}", {"truncate": lambda value, words: value})
    assert certain_failures(unwrap(prompt)) == []


@pytest.mark.parametrize("name", sorted(FILTERS.keys() - {"random", "tojson"}))
def test_every_filter_may_be_given_all_its_arguments(name):
    parameters = list(inspect.signature(FILTERS[name]).parameters.values())
    own = parameters[2 if parameters[0].name in ("environment", "env", "eval_ctx", "context") else 1 :]
    arguments = ", ".join(f"{each.name}=q" for each in own if each.kind == each.POSITIONAL_OR_KEYWORD)
    assert certain_failures(unwrap(draft(f"{{% set y = q|{name}({arguments}) %}}"))) == []


@pytest.mark.parametrize(
    ("template", "fields"),
    [
        (text("x", config={"tools": 3}), [("config", "tools")]),
        (text("x", config={"tools": {"name": "a"}}), [("config", "tools")]),
        (text("x", config={"tools": [3]}), [("config", "tools")]),
        (
            text("x", config={"openai": {"tools": "a"}, "anthropic": 3}),
            [("config", "openai", "tools"), ("config", "anthropic")],
        ),
        (text("x", config={"tools": [], "seed": 1, "openai": {}, "own": [3]}), []),
        (text("x", config={"response_format": "json"}), [("config", "response_format")]),
        ({"messages": [{"placeholder": "h"}], "inputs": {"h": {"type": "string"}}}, [("inputs", "h", "type")]),
        ({"context": {}, "inputs": {"context_texts": {"type": "string"}}}, [("inputs", "context_texts", "type")]),
    ],
)
def test_settings_and_declarations_that_cannot_work_are_found(template, fields):
    assert [problem.field for problem in certain_failures(unwrap(draft(template)))] == fields


OPERATORS = st.sampled_from(["+", "-", "*", "/", "//", "%", "<", "in", "==", "~", "and", "or"])
APPLIED = st.sampled_from(
    ["length", "upper", "list", "select", "join", "first", "sum", "sort", "int", "default(1)", "trim"]
)
EXPRESSIONS = st.recursive(
    st.sampled_from([*VALUES, "1", "0", "'a'", "[1]", "true", "none"]),
    lambda inner: st.builds("({} {} {})".format, inner, OPERATORS, inner) | st.builds("({}|{})".format, inner, APPLIED),
    max_leaves=3,
)


@given(st.lists(EXPRESSIONS, min_size=5, max_size=5))
def test_nothing_that_can_be_rendered_is_refused(expressions):
    for expression in expressions:
        prompt = typed(f"{{{{ {expression} }}}}")
        assert not certain_failures(unwrap(prompt)) or not some_call_works(prompt), expression


def test_no_sample_prompt_is_refused(local):
    prompts = local.import_files(PROMPTS).prompts
    assert len(prompts) == len(check_files(PROMPTS).valid) > 10
    assert [problem for prompt in prompts.values() for problem in certain_failures(unwrap(prompt))] == []


def test_the_other_syntaxes_do_not_import_jinja():
    code = """
        import sys
        from prompeter import Registry
        from prompeter.prompt.prompt import unwrap
        from prompeter.review.failures import certain_failures
        prompt = Registry().publish("a", {"template": "{{ x }}", "syntax": "variables", "config": {"seed": 3}})
        print(len(certain_failures(unwrap(prompt))), "jinja2" in sys.modules)
    """
    assert python(code) == "0 False\n"


@pytest.mark.parametrize(
    ("declared", "body", "advice"),
    [
        (
            "{default: null}",
            "template: '{% if user %}{{ user }}{% endif %}'",
            """'default: ""', or read it only behind 'user is defined'.""",
        ),
        ("{default: null}", "messages: [{placeholder: user}]\nsyntax: variables", "'default: []'."),
        ("{default: null}", "template: '{% if user is defined %}{{ user }}{% endif %}'", None),
        ("{type: string}", "template: '{{ user }}'", None),
        ("", "template: '{{ user }}'", None),
    ],
)
def test_check_says_what_to_write_in_place_of_a_null_default(declared, body, advice):
    write({"a.yaml": f"inputs:\n  user: {declared}\n{body}"})
    expected = f"a null default counts as no default, so 'user' is still required. Write {advice}"
    assert [warning.message for warning in check_files("a.yaml").warnings] == ([expected] if advice else [])


def test_a_null_default_is_no_part_of_a_version():
    null, bare = (draft(text("{{ user }}", inputs={"user": declared})) for declared in ({"default": None}, {}))
    assert (unwrap(null).document, null.template) == ('{"inputs":{"user":{}},"template":"{{ user }}"}', bare.template)
