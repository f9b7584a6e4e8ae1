import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import jinja2
import pytest

from prompeter import PromptInput, RenderError, TemplateError
from tests.helpers import BASE, draft, plain, text


@dataclass
class Tool:
    """Finds things."""

    name: str
    _key: str = "secret"


OTHERS = {
    "base": "{% set top = 'T' %}[{% block a %}A{{ top }}{% endblock %}|{% block b %}B{% endblock %}]",
    "middle": "{% extends 'base' %}{% block a %}m{{ super() }}{% endblock %}",
    "macros": "{% macro row(x, mark='-') %}{{ mark }}{{ x }}{% endmacro %}{% set version = 2 %}",
    "part": "<{{ item }}>",
}
VALUES = {
    "rows": [{"n": 2, "s": "b c", "items": 1}, {"n": 1, "s": "A"}],
    "s": " Hello, <World> ",
    "d": {"k": "v", "z": [1, 2]},
    "tool": Tool("find"),
    "cls": Tool,
    "n": 7,
    "day": date(2027, 3, 9),
    "hits": [{"t": "x", "embedding": [0.5] * 3072}] * 700,
}


@pytest.mark.parametrize(
    "source",
    [
        "{% extends 'middle' %}{% block a %}{{ super() }}+{{ super.super() }}{{ self.b() }}{% endblock %}",
        "{% extends 'base' %}{% set own = n %}{% block b %}{{ own }}{% block c %}i{% endblock %}{% endblock %}",
        "{% import 'macros' as m %}{% from 'macros' import row as r %}{{ m.row(1) }}{{ r(2,mark='*') }}{{ m.version }}",
        "{% for item in d.z %}{% include 'part' %}{% endfor %}",
        "{% for r in rows if r.n > 1 %}{{ loop.length }}{{ r['s'] }}{% else %}none{% endfor %}",
        "{% for x in [[1, [2]], 3] recursive %}{{ loop(x) if x is iterable else x }}{% endfor %}",
        "{% for k, v in d.items() %}{{ k }}={{ v }}{{ loop.cycle(';', '.') }}{% endfor %}{{ rows[0]['items'] }}",
        "{% set l = [] %}{% for r in rows %}{% set _ = l.append(r.n) %}{% endfor %}{{ l.extend([3]) or l }}",
        "{% set ns = namespace(t=0) %}{% for i in range(1, 9, 2) %}{% set ns.t = ns.t + i %}{% endfor %}{{ ns.t }}",
        "{% macro box() %}({{ caller(1) }}){% endmacro %}{% call(x) box() %}{{ x }}{% endcall %}",
        "{% filter upper %}a{{ n }}{% endfilter %}{% set t|trim %} b{% endset %}{% with u = t %}{{ u }}{% endwith %}",
        "{{ n + 1 }} {{ n - 1.5 }} {{ n * 2 }} {{ n / 2 }} {{ n // 2 }} {{ n % 4 }} {{ n ** 2 }} {{ -n }}",
        "{{ '-' * n }} {{ s ~ n }} {{ d.z + [3] }} {{ '%05.1f%%' % n }} {{ '%(k)s' % d }} {{ (1,) }} {{ {'a': n} }}",
        "{{ 1 < n < 9 }} {{ 'k' in d }} {{ 3 not in d.z }} {{ d.z == [1, 2] }} {{ n is odd }} {{ n is in [7] }}",
        "{{ s.strip().lower().split(',') }} {{ s[1:3] }} {{ '{:>5}|{k}'.format(n, k=d.k) }} {{ '-'.join(d) }}",
        "{{ s|trim|title|replace('l', 'L', 1)|center }} {{ s|e }} {{ s|truncate(9) }} {{ s|wordwrap(5)|indent(2) }}",
        "{{ rows|map(attribute='s')|map('upper')|join(', ') }} {{ rows|sort(attribute='n')|first }} {{ d|dictsort }}",
        "{{ rows|selectattr('n', 'gt', 1)|list|length }} {{ rows|sum(attribute='n') }} {{ rows|groupby('n')|list }}",
        "{{ d.z|batch(3, 0)|list }} {{ d.z|slice(2)|list }} {{ d.z|reverse|list }} {{ 2.567|round(1) }}",
        "{{ d.nope|default('x') }} {{ d.get('nope', 1) }} {{ nope is defined }} {{ 'a' if false }} {{ s|striptags }}",
        "{{tool.name}} {{ cls.__name__ }} {{ tool.__doc__ }} {{ dict(a=1) }} {{ '%s-%s'|format(*d.z) }} {{ d|pprint }}",
        "{% set c = cycler('a', 'b') %}{% set j = joiner('|') %}{{ j() }}{{ c.next() }}{{ j() }}{{ c.next() }}",
        "{% set joiner = joiner('-') %}{{ joiner() }}{{ joiner() }}{{ dict.fromkeys(d.z)|list }} {{ d.keys()|list }}",
        "{{ day.replace(day=1) }} {{ '{:%Y 20240101120000}'.format(day) }} {{ '(5) 123456789 %d%% 99999999' % n }}",
        "{{ ('<b>{}</b>'|safe).format(s) }} {{ 2.5|round(none) }} {{ (s * 900).encode('unicode_escape')|length }}",
        "{% block a %}x{% endblock %}{% for r in rows %}{{ loop|string }}{{ self['a']() }}{% endfor %}",
        "{% set ns = namespace(s='') %}{% for i in range(3000) %}{% set ns.s = ns.s ~ s * 20 %}{% endfor %}{{ ns.s }}",
        "{{ hits|map(attribute='t')|join }}{{ hits|sort(attribute='t')|join('', 't') }}",
        "a\n  {%- if n %} b {% endif -%}\n c {# no #}{% raw %}{{ d }}{% endraw %}\n",
    ],
)
def test_a_template_renders_as_plain_jinja_does(source):
    environment = jinja2.Environment(loader=jinja2.DictLoader(OTHERS), undefined=jinja2.StrictUndefined)
    assert draft(source, **OTHERS).render(**VALUES) == environment.from_string(source).render(VALUES)


def test_only_the_output_of_a_template_with_blocks_is_stripped():
    assert draft(" \n{% block a %} x {% endblock %}\n\n").render() == "x"
    assert draft("{% include 'b' %}\n", b="\n{% block a %}x{% endblock %}\n\n").render() == "x"
    assert draft(" x \n\n").render() == " x \n"


def test_a_template_in_another_syntax_can_be_included():
    prompt = draft("{% include 'notes.md' %}!", notes=plain("{% {{ x }}\n", inputs={"x": {"default": ["æ"]}}))
    assert prompt.render() == prompt.render(x=None) == '{% ["æ"]\n!'


def test_declarations_are_inherited_and_the_nearest_wins():
    base = text("{% block a %}{{ x }}{{ y }}{% endblock %}", inputs={"x": {"default": 1}, "y": {"default": 1}})
    assert draft(text("{% extends 'base' %}", inputs={"y": {"default": 2}}), base=base).render() == "12"


def test_tojson_is_readable_and_keeps_its_order():
    assert draft("{{ x|tojson }}").render(x={"b": "<æ'>", "a": 1}) == '{"b": "<æ\'>", "a": 1}'
    assert draft("{{ x|tojson(indent=1) }}").render(x=[1]) == "[\n 1\n]"


def test_no_render_leaves_a_trace_for_the_next():
    source = "{% import 'state' as s %}{{ s.seen.append(1) or s.seen }}{{ l.append(1) or l }}{{ p.append(1) or p }}"
    prompt = draft(text(source, inputs={"l": {"default": []}}), state="{% set seen = [] %}").partial(p=[])
    assert prompt.render() == prompt.render() == "[1][1][1]"


def test_an_application_supplies_its_own_filters():
    assert draft("{{ x|shout }}{{ [x]|map('shout')|first }}", filters={"shout": str.upper}).render(x="a") == "AA"


def test_nothing_prints_differently_in_another_process():
    assert (
        draft("{{ (d.keys() - ['x'])|join }}{{ d.values()|tojson }}").render(d=dict.fromkeys("cxab", 1))
        == "cab[1, 1, 1, 1]"
    )
    for source, hint in (("{{ d.items }}", r"\['items'\] for a key"), ("{{ d|map('upper') }}", r"Add \|list")):
        with pytest.raises(RenderError, match=hint):
            draft(source).render(d={"items": 1})


def test_a_failure_names_the_line_and_the_template():
    with pytest.raises(RenderError, match=r"main: line 2 of 'part': 'dict object' has no attribute 'b'"):
        draft("{% include 'part' %}", part="\n{{ a.b }}").render(a={})
    with pytest.raises(RenderError, match="line 1: division by zero"):
        draft("{{ 1 / n }}").render(n=0)
    with pytest.raises(RenderError, match="missing input 'x'"):
        draft("{{ [x] }}").render()


@pytest.mark.parametrize(
    "expression",
    [
        "tool._key",
        "tool.__class__",
        "tool['__dict__']",
        "tool|attr('_key')",
        "'{0._key}'.format(tool)",
        "('{0._key}'|attr('format'))(tool)",
        "[tool]|map(attribute='_key')|join",
        "cls.mro()",
        "cls.__init__.__globals__",
        "(d.z|map('string')).gi_frame",
        "path.read_text()",
        "(path.parent / 'x').exists()",
        "module.getcwd()",
        "piece.parse_file(path)",
    ],
)
def test_a_template_cannot_reach_private_attributes_or_files(expression):
    values = VALUES | {"path": Path(__file__), "module": os, "piece": PromptInput(text="")}
    with pytest.raises(RenderError, match="unsafe"):
        draft(f"{{{{ {expression} }}}}").render(**values)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n{% if x %}", "main:2: template: Jinja syntax error"),
        ("\n{% extends 'bse' %}", "main:2: template: cannot find 'bse'.*Did you mean 'base'"),
        ("{% include name %}", "computed template name"),
        ("{% include ['base'] %}", "computed template name"),
        ("{% include '../base' %}", "invalid ref"),
        ("{% include 'sections' %}", "not a text template"),
        ("{% if x %}{% extends 'base' %}{% endif %}", "extends one base"),
        (
            "{% extends 'base' %}\n{% block instruction %}{% endblock %}",
            "main:2: .*The blocks are 'instructions', 'examples'",
        ),
        ("{% extends 'base' %}{% block examples %}{{ super }}{% endblock %}", r"Write \{\{ super\(\) \}\}"),
        ("{% block a %}{{ super() }}{% endblock %}", "a block that a base has too"),
        ("{% block a %}{% endblock %}{% block a %}{% endblock %}", "defined twice"),
        ("{% if x %}\n{{ x|uper }}{% endif %}", "main:2: template: unknown filter 'uper'. Did you mean 'upper'"),
        ("{{ x|map('nope') }}", "unknown filter 'nope'"),
        ("{{ x is defind }}", "unknown test 'defind'"),
        ("{% from 'macros' import ho %}", "'macros' defines no 'ho'"),
        ("{% from 'macros' import hi %}{{ hi() }}", "reads 'city', which it cannot see.*with context"),
        ("{% for i in l %}{{ a }}{% endfor %}{% set a = 1 %}", "'a' is set further down"),
        ("{{ x|random }}", "always render alike"),
        ("{{ lipsum() }}", "always render alike"),
        ("{% autoescape true %}{% endautoescape %}", "not HTML"),
        ("{% include 'main' %}", "cycle: main -> main"),
    ],
)
def test_a_faulty_template_is_refused_at_publish(source, message):
    with pytest.raises(TemplateError, match=message):
        draft(source, base=BASE, sections={"system": "x"}, macros="{% macro hi() %}{{ city }}{% endmacro %}")


def test_a_cycle_shows_its_path():
    with pytest.raises(TemplateError, match="main -> b -> c -> main"):
        draft("{% include 'b' %}", b="{% include 'c' %}", c="{% include 'main' %}")


def test_preview_puts_placeholders_through_loops_and_filters():
    source = "{{ who.name|upper }}{% for r in rows %} {{ r.title.strip() }}{% endfor %}{% if n > 1 %}!{% endif %}"
    assert draft(source).preview() == "{who.name} {rows[0].title} {rows[1].title}!"
    assert draft("{{ range(n)|list }}").preview() == "{{ range(n)|list }}"
