import pytest

from tests.helpers import draft

OTHERS = {
    "base": "{{ head }}{% block a %}{{ in_a }}{% endblock %}{% block b %}{{ in_b }}{% endblock %}",
    "city": "{{ city }}",
    "macros": "{% macro m(p) %}{{ p }}{{ outer }}{% endmacro %}{% macro plain(p) %}{{ p.k }}{% endmacro %}",
}


def described(source):
    """Required inputs as they are, with ~ if only some branch needs them; optional ones with ?."""
    inputs = draft(source, **OTHERS).inputs.values()
    return " ".join(sorted(spec.name + "~" * spec.conditional + "?" * (not spec.required) for spec in inputs))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{% if c %}{% set x = 1 %}{% else %}{% set x = 2 %}{% endif %}{{ x }}", "c"),
        ("{% if c %}{% set x = 1 %}{% endif %}{{ x }}", "c x~"),
        ("{% if c %}{% set x = 1 %}{% endif %}{% if c %}{{ x }}{% endif %}", "c"),
        ("{% if c %}{{ x }}{% elif d %}{{ y }}{% endif %}", "c d~ x~ y~"),
        ("{{ x }}{% set x = 1 %}{% set y = z %}{{ y }}", "x z"),
        ("{% for i in items %}{{ i }}{{ loop.index }}{% set y = 1 %}{% endfor %}{{ y }}", "items y"),
        ("{% if x is defined %}{{ x }}{% endif %}", "x?"),
        ("{% if x is not defined %}{{ y }}{% else %}{{ x }}{% endif %}", "x? y~"),
        ("{% if x is defined and y is defined and x %}{{ x }}{{ y }}{% endif %}", "x? y?"),
        ("{% if x is defined or y is defined %}{{ x }}{% endif %}", "x~ y?"),
        ("{% if x is undefined %}{% set x = 1 %}{% endif %}{{ x }}", "x?"),
        ("{{ x if x is defined else 0 }}{{ y|default(1) }}{{ z.k|default(1) }}", "x? y? z"),
        ("{% if x|default(false) %}{{ x }}{% endif %}", "x?"),
        ("{% if x is defined %}{% endif %}{{ x }}", "x"),
        ("{% if x|default([]) %}{{ x }}{% endif %}{% if y|default('', true)|trim %}{{ y }}{% endif %}", "x? y?"),
        ("{% if x|default(none) is not none %}{{ x }}{% endif %}", "x?"),
        ("{% if c %}{{ x }}{% elif d %}{{ x }}{% else %}{{ x }}{% endif %}", "c d~ x"),
        ("{% macro m() %}{{ x }}{% endmacro %}{% block a %}{{ m() if x is defined }}{% endblock %}", "x?"),
        ("{% from 'macros' import plain with context %}{{ plain(x) }}", "x"),
        ("{{ x }}{% extends 'base' %}", "head in_a in_b x"),
        ("{% include 'city' %}", "city"),
        ("{% for city in cities %}{% include 'city' %}{% endfor %}", "cities"),
        ("{% if city is defined %}{% include 'city' %}{% endif %}", "city?"),
        ("{% extends 'base' %}{{ unprinted }}{% block a %}{{ own }}{% endblock %}", "head in_b own"),
        ("{% extends 'base' %}{% block a %}{{ super() }}{% endblock %}", "head in_a in_b"),
        ("{% extends 'base' %}{% set head = 1 %}{% set in_a = 2 %}", "in_b"),
        ("{% for i in l %}{% block a %}{{ i }}{% endblock %}{% endfor %}", "i~ l"),
        ("{% for i in l %}{% block a scoped %}{{ i }}{% endblock %}{% endfor %}", "l"),
        ("{% block a %}{% set x = 1 %}{% block b %}{{ x }}{% endblock %}{% endblock %}", "x"),
        ("{% macro unused() %}{{ u }}{% endmacro %}{% macro m(p) %}{{ p }}{{ q }}{% endmacro %}{{ m(1) }}", "q"),
        ("{% macro m() %}{{ m() }}{{ q }}{% endmacro %}{% block a %}{{ m() }}{% endblock %}", "q"),
        ("{% from 'macros' import m with context %}{{ m(x) }}", "outer x"),
        ("{% import 'macros' as lib %}{{ lib.plain(x) }}", "x"),
        ("{% do l.append(x) %}", "l x"),
        ("{% for i in l %}{% if x is undefined %}{% break %}{% endif %}{{ x }}{{ y }}{% endfor %}", "l x? y~"),
        ("{{ range(n)|list }}{% set ns = namespace(a=1) %}{% set ns.a = 2 %}{{ ns.a }}", "n"),
    ],
)
def test_inputs_are_what_a_render_can_reach(source, expected):
    assert described(source) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ x.a.b }}{{ x['c'].strip() }}{{ x.get('d') }}", (".a", ".a.b", ".c")),
        ("{% for row in x|sort %}{{ row.url }}{{ row.title|default('') }}{% endfor %}", ("[].url",)),
        ("{% if 'a' in x %}{{ x['a'] }}{% endif %}{% if x.get('b') %}{{ x.b }}{% endif %}", ()),
        (
            "{% for d in x|default([]) %}{{ d.a }}{% endfor %}{% for d in x or [] %}{{ d.b }}{% endfor %}",
            ("[].a", "[].b"),
        ),
        ("{% for k, d in x.items() %}{{ d.a }}{% endfor %}{{ x[0].b }}{{ (x|first).c }}", ("[].a", "[].b", "[].c")),
        ("{{ x|map(attribute='a.b')|join }}{% for two in x|batch(2) %}{{ two[0].c }}{% endfor %}", ("[].a.b", "[].c")),
        ("{% for d in x|selectattr('a', 'defined') %}{{ d.a }}{% endfor %}", ("[]",)),
        ("{% import 'macros' as lib %}{% block a %}{{ lib.plain(p=x.u) }}{% endblock %}", (".u", ".u.k")),
        ("{% for d in x %}{% if d.a is undefined %}{% continue %}{% endif %}{{ d.a }}{{ d.b }}{% endfor %}", ("[].b",)),
        ("{% set y = x.a %}{{ y.b }}", (".a", ".a.b")),
    ],
)
def test_the_keys_that_an_input_must_hold_are_known(source, expected):
    assert draft(source, **OTHERS).inputs["x"].keys == expected


def test_an_input_of_a_branch_that_is_not_taken_may_be_left_out():
    assert draft("{% if c %}{{ x }}{% endif %}ok").render(c=False) == "ok"
