import itertools
import operator
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import jinja2
import pytest

from prompeter import PromptInput, RenderError, TemplateError
from prompeter.render import code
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
    "grow": "{% if l|length < 4 %}{% set _ = l.append(9) %}{% endif %}",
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
        "{% for r in rows %}{% block a scoped %}{{ loop.index }}{{ r.n }}{% endblock %}{% endfor %}",
        "{% set t %}a{% include 'base' without context %}b{% endset %}{{ t }}",
        "{% set ns = namespace(n=3) %}{% block a %}{% set ns.n = ns.n - 1 %}{{ ns.n and self.a() }}.{% endblock %}",
        "{% macro m(a, b=2) %}{{ a }}{{ b }}{% endmacro %}{{ m }}{{ m.arguments }}{{ [m][0](b=1, a=0) }}",
        *(
            f"{{% set l = [1, 2, 3] %}}{before}{{% for x in l %}}{change}{{{{ x }}}}{{{{ loop.last }}}}{{% endfor %}}"
            for before, change in (
                ("", "{% include 'grow' %}"),
                ("{% set drop = l['pop'] %}", "{{ drop() }}"),
                ("{% macro add() %}{{ l.append(9) }}{% endmacro %}", "{{ add() if loop.first }}"),
            )
        ),
        "{% set o = {} %}{% for x in [1, 1, 2]|reject('in', o) %}{{ o.update({x: 0}) }}{{ loop.last }}{% endfor %}",
        "{% for x in range(3) %}{% for y, _ in loop %}{{ y }}{% endfor %}{{ loop.index }}{% endfor %}",
        "{% for x in d %}{{ loop.index }}{% macro loop() %}m{% endmacro %}{{ loop() }}{% endfor %}",
        "{{ d|urlencode }} {{ d|xmlattr }} {{ 'see a.com'|urlize }} {{ [[1], [2]]|sum(start=[]) }} {{ 'e' is filter }}",
        "{% set t %}{{ s|e|trim }}{% endset %}{{ t + '<' }} {{ (s|e) + '<' }} {{ s|e|replace('l', '<') }}",
        "a\n  {%- if n %} b {% endif -%}\n c {# no #}{% raw %}{{ d }}{% endraw %}\n",
    ],
)
def test_a_template_renders_as_plain_jinja_does(source):
    environment = jinja2.Environment(loader=jinja2.DictLoader(OTHERS), undefined=jinja2.StrictUndefined)
    assert draft(source, **OTHERS).render(**VALUES) == environment.from_string(source).render(VALUES)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ docs|selectattr('id', 'in', cited|map(attribute='id'))|map(attribute='id')|join }}", "12"),
        ("{{ docs|rejectattr('id', 'in', cited|map(attribute='id'))|map(attribute='id')|join }}", "3"),
        ("{{ xs|select('in', xs|reverse|unique)|join }}", "bac"),
        ("{{ xs|map('upper')|string }} {{ '%s'|format(xs|select) }}", "['B', 'A', 'C'] ['b', 'a', 'c']"),
        ("{{ xs|select is eq(xs) }} {{ [xs].count(xs|select) }}", "True 1"),
        ("{% set rest = xs|select %}{{ rest|first }} {{ rest|join }}", "b ac"),
        ("{% set tags = nothing|unique %}{% if nothing %}{{ tags|join }}{% endif %}.", "."),
        ("{{ dict(row) }} {{ namespace(row).name }}", "{'name': 'Ann'} Ann"),
    ],
)
def test_generators_and_rows_render_as_in_the_first_release(source, expected):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        row = connection.execute("SELECT 'Ann' AS name").fetchone()
    docs = [{"id": 3}, {"id": 1}, {"id": 2}]
    assert draft(source).render(docs=docs, cited=docs[1:], xs=list("bac"), nothing=None, row=row) == expected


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


def test_an_application_filter_may_replace_one_of_jinjas_or_ask_for_the_context():
    filters = {"upper": len, "look_up": jinja2.pass_context(lambda context, name: context[name])}
    source = "{% set own = 1 %}{{ x|upper }}{{ 'own'|look_up }}{{ ['x']|map('look_up')|join }}{{ f('own') }}"
    assert draft(source, filters=filters).render(x="ab", f=filters["look_up"]) == "21ab1"


def test_loops_can_break_and_continue_and_do_prints_nothing():
    source = (
        "{% set seen = [] %}{% for n in numbers %}{% if n is odd %}{% continue %}{% endif %}"
        "{% if n > 4 %}{% break %}{% endif %}{% do seen.append(n) %}{% endfor %}{{ seen }}"
    )
    assert draft(source).render(numbers=itertools.count()) == "[0, 2, 4]"


def test_a_loop_that_breaks_leaves_the_rest_of_a_generator():
    source = "{% set g = xs|map('string') %}{% for x in g %}{{ loop.last }}{% break %}{% endfor %} {{ g|join }}"
    assert draft(source).render(xs=[1, 2, 3, 4]) == "False 34"


def test_trim_blocks_and_lstrip_blocks_apply_to_their_own_template():
    source = "  {% if true %}\nx\n  {% endif %}\n."
    assert draft(source).render() == "  \nx\n  \n."
    assert draft(text(source, trim_blocks=True)).render() == "  x\n  ."
    assert draft(text(source, lstrip_blocks=True)).render() == "\nx\n\n."
    both = {"trim_blocks": True, "lstrip_blocks": True}
    assert draft(text(source + "{% include 'part' %}", **both), part=source).render() == "x\n.  \nx\n  \n."
    chat = draft({"messages": [{"role": "user", "content": source + "{% block a %}{% endblock %}"}], **both})
    assert chat.override(a="!").render_messages()[0]["content"] == "x\n.!"
    with pytest.raises(TemplateError, match="trim_blocks: this is an option of the jinja2 syntax"):
        draft(plain("x", trim_blocks=True))


def test_a_templates_text_never_becomes_python_source(monkeypatch):
    code._assemble.cache_clear()
    sources, compile_source = [], code._compile
    monkeypatch.setattr(code, "_compile", lambda source: sources.append(source) or compile_source(source))
    jinja = (
        "zq{% macro zq_m(zq_a='zq') %}{{ zq_a }}{% endmacro %}{% block zq_b %}{% for zq_i in zq_l %}{{ zq_i.zq_k }}"
        "{{ zq_m(zq_a=zq_i['zq_k']) }}{{ dict(zq=98765)|length }}{{ zq_i.zq_k|replace('zq', 'z') }}{% endfor %}"
        "{% endblock %}"
    )
    assert draft(jinja).render(zq_l=[{"zq_k": "'#0'"}]) == "zq'#0''#0'1'#0'"
    assert draft(plain("zq'{{ zq }}#0{")).render(zq="a") == "zq'a#0{"
    assert draft({"system": {"text": "zq{zq}", "meta_data_vars": ["zq"]}}).render(zq=1, user_prompt="") == "zq1\n\n"
    assert len(sources) >= 3
    assert [source for source in sources if "zq" in source or "98765" in source] == []


def test_deep_and_wide_templates_render():
    loops = "{% for i in [1] %}" * 30 + "{{ i }}" + "{% endfor %}" * 30
    assert draft(loops).render() == "1"
    leaving = "{% for i in [1] %}" * 13 + "{% else %}{% break %}" + "{% endfor %}" * 13
    pytest.raises(TemplateError, draft, leaving).match("nested too deeply")
    assert draft("{{ x" + "|replace('a', 'b')" * 150 + " }}").render(x="a") == "b"
    links = {f"n{n}": f"{{% for i in [i + 1] %}}{{% include 'n{n + 1}' %}}{{% endfor %}}" for n in range(30)}
    assert draft("{% include 'n0' %}", **links, n30="{{ i }}").render(i=0) == "30"
    assert draft("{% include 'part' %}" * 300, part="{{ x }}" * 300).render(x="a") == "a" * 90_000
    assert draft(plain("".join(f"{{{{v{n}}}}}," for n in range(5000)))).render(**{f"v{n}": n for n in range(5000)}) == (
        "".join(f"{n}," for n in range(5000))
    )


def test_a_failure_names_the_line_and_the_template():
    with pytest.raises(RenderError, match=r"main: line 2 of 'part': a mapping has no key 'b'"):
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
        "apply('{0._key}'.format, tool)",
        "'{t._key}'.format_map({'t': tool})",
    ],
)
def test_a_template_cannot_reach_private_attributes_or_files(expression):
    values = VALUES | {"path": Path(__file__), "module": os, "piece": PromptInput(text=""), "apply": operator.call}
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
        ("{% break %}", "'break' must stand in the body of a loop"),
        ("{% for i in l %}{% block a %}{% continue %}{% endblock %}{% endfor %}", "'continue' must stand in"),
        ("{% for i in l %}{% set loop = 1 %}{% endfor %}", "'loop' cannot be set"),
        ("{% macro m(a, a) %}{% endmacro %}", "'a' is named twice"),
        ("{{ x|indent(width=1, width=2) }}", "'width' is named twice"),
        ("{% macro m(caller) %}{{ caller() }}{% endmacro %}", "'caller' needs a default"),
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
    assert draft("{% for r in rows %}{{ r }}{{ '.' if loop.last else ',' }}{% endfor %}").preview() == (
        "{rows[0]},{rows[1]}."
    )
    assert draft("{{ a|wordwrap }} {{ b|replace('x', 'y') }}").preview() == "{a} {b}"
    assert draft("{{ range(n)|list }}").preview() == "{{ range(n)|list }}"
