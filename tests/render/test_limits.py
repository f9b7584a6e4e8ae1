"""Ordinary work is never refused, and an error names the limit that was hit. `test_runaways` has the other side."""

import cProfile
import pickle
import sys

import jinja2
import pytest

from prompeter import InvalidArgumentError, Limits, LockFile, Prompt, Registry, RenderError, load_lock
from prompeter.prompt.linking import link_templates, nothing_stored
from prompeter.prompt.options import RenderOptions
from tests.helpers import draft, plain, text


def limited(template, limits, **others):
    named = [
        (name, text(each) if isinstance(each, str) else each) for name, each in {"main": template, **others}.items()
    ]
    return Prompt(link_templates(named, nothing_stored, RenderOptions.of(None, None, limits))["main"])


def rows(count):
    return [{"id": n, "name": f"row {n}", "tags": ["a", "b"]} for n in range(count)]


TABLE = "{% for row in table %}{% for cell in row %}{{ cell|string|trim }}|{% endfor %}\n{% endfor %}"
ORDINARY = {
    "{{ page|striptags }}": lambda: {"page": "<p>Some <b>bold</b> text.</p>\n" * 7000},
    "{{ rows|tojson(indent=2) }}": lambda: {"rows": rows(10_000)},
    "{{ book|wordwrap }}": lambda: {"book": ("Some words of a long book. " * 40 + "\n") * 2000},
    "{{ book|title|urlize|wordcount }} {{ book|list|length }}": lambda: {"book": "see a.com or not " * 20_000},
    "{{ blob|title|length }} {{ blob|wordcount }} {{ blob|striptags|length }}": lambda: {"blob": "Ab" * 31_000_000},
    "{{ data|urlize|length }}": lambda: {"data": "[" + "(1.5,2)," * 20_000 + "]"},
    "{{ rows|selectattr('id', 'in', ids)|list|length }}": lambda: {"rows": rows(10_000), "ids": [*range(0, 2000, 2)]},
    "{% for m in h %}{% if h != [] and m != h[-1] %}{{ m.id }}{% endif %}{% endfor %}": lambda: {"h": rows(2000)},
    TABLE: lambda: {"table": [list(range(30))] * 10_000},
    "{{ rows|pprint|length }} {{ rows|sort(attribute='name')|groupby('id')|length }}": lambda: {"rows": rows(5000)},
    "{{ huge|lower|truncate(9) }} {{ [huge]|length }} {{ huge in [1] }}": lambda: {"huge": "A" * 70_000_000},
    "{% for a in range(3000) %}{% for b in xs %}{% break %}{% endfor %}{% endfor %}.": lambda: {"xs": [0] * 1000},
    "{% for i in range(150000) %}{% set t = (s ~ i)|center(5000) %}{% endfor %}.": lambda: {"s": "x"},
    "{% set l = [] %}{% for r in rows %}{% do l.append(r) %}{{ l|length }}{% endfor %}": lambda: {"rows": rows(30_000)},
}


@pytest.mark.parametrize("source", ORDINARY)
def test_ordinary_work_renders_as_in_plain_jinja(source):
    values = ORDINARY[source]()
    environment = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
    environment.policies["json.dumps_kwargs"] = {}
    is_same = draft(source).render(**values) == environment.from_string(source).render(values)
    assert is_same  # A diff of such long texts would take minutes.


def test_a_profiler_does_not_make_a_render_fail():
    prompt, table = limited(TABLE, Limits(seconds=0.5)), [list(range(30))] * 10_000
    assert cProfile.Profile().runcall(prompt.render, table=table).count("|") == 300_000


@pytest.mark.parametrize(
    "source",
    [
        "{{ rows|selectattr('id', 'in', ids)|list|length }}",
        "{% set l = [1] %}{% for r in rows %}{% if rows != [] and rows != l and r.id in ids %}.{% endif %}{% endfor %}",
        "{% set l = [] %}{% for r in rows %}{% do l.append(r) %}{% if r not in l %}{{ l|last }}{% endif %}{% endfor %}",
    ],
)
def test_our_own_work_grows_in_line_with_the_input(source):
    def calls(count):
        events, values = [], {"rows": rows(count), "ids": list(range(count))}
        sys.setprofile(lambda *_: events.append(None))
        try:
            prompt.render(**values)
        finally:
            sys.setprofile(None)
        return len(events)

    prompt = draft(source)
    calls(1)
    assert calls(1000) < 12 * calls(100)


@pytest.mark.parametrize("start", ["", "{% set l = [] %}{% do l.append(a) %}{% set ns = namespace(l=l) %}"])
def test_the_callers_values_are_not_measured(start):
    class Untouchable(list):
        def __iter__(self):
            raise AssertionError

    deep = []
    for _ in range(5000):
        deep = [deep]
    source = start + "{{ a == b }} {{ a in pair }} {{ pair|list|length }} {{ deep|length }} {{ deep != [] }}"
    a = Untouchable([1])
    assert limited(source, Limits(memory=1000)).render(a=a, b=a, pair=[a, a], deep=deep) == "True True 2 1 True"


def test_the_callers_values_are_not_measured_within_what_a_template_builds():
    source = (
        "{{ [a] == [b] }} {{ {'k': a} != {'k': b} }} {{ [a] in [1, [b]] }} {{ [1, a].index(b) }} {{ [a, b]|max == a }}"
    )
    a, b = rows(1000), rows(1000)
    assert limited(source, Limits(memory=2000)).render(a=a, b=b) == "True False True 1 True"


@pytest.mark.parametrize(
    ("source", "limits", "message"),
    [
        ("{{ 'a' * 101 }}", {"output": 100}, "100 characters of text"),
        ("{% for i in range(6) %}{% for j in 'ab' %}{% endfor %}{% endfor %}", {"steps": 17}, "17 loop steps"),
        ("{{ ('a' * 2**21)|length }}", {"memory": 2**20}, "1 MiB of values in memory"),
        (
            "{% macro m(n) %}{{ n and m(n - 1) ~ m(n - 1) and '' }}{% endmacro %}{{ m(50) }}",
            {"seconds": 0.05},
            "0.05 seconds of processor time",
        ),
    ],
)
def test_an_error_names_the_limit_and_the_line(source, limits, message):
    prompt = limited("{% include 'part' %}", Limits(**limits), part=f"\n{source}")
    with pytest.raises(
        RenderError, match=f"main: line 2 of 'part': the render passes the limit of {message}"
    ) as raised:
        pickle.loads(pickle.dumps(prompt)).render()
    ((limit, value),) = limits.items()
    assert raised.value.code == "limit_exceeded"
    assert raised.value.details == {"limit": limit, "value": value, "line": 2, "template": "part"}


def test_a_value_that_is_replaced_no_longer_counts():
    source = "{% set text = text|replace('a', 'a.', 1) %}" * 50 + "{{ text|length }}"
    assert limited(source, Limits(memory=2**20)).render(text="a" * 200_000) == "200050"


def test_a_limit_can_be_raised():
    source = "{% for i in range(1000001) %}{% endfor %}."
    assert limited(source, Limits(steps=1_000_001)).render() == "."


@pytest.mark.parametrize(
    "template",
    [
        plain("{{user_prompt}}{{user_prompt}}"),
        text("{% set t %}{% for c in user_prompt %}{{ c }}{% endfor %}{% endset %}{{ t }}{{ t }}"),
        {"messages": [{"role": "user", "content": "{{ user_prompt }}"}] * 2},
        {"system": {"text": "{user_prompt}", "meta_data_vars": ["user_prompt"]}},
    ],
)
def test_the_limit_on_output_is_exact_for_every_kind_and_shared_by_messages(template):
    prompt = limited(template, Limits(output=10))
    assert "".join(message["content"] for message in prompt.render_messages(user_prompt="abcde")) == "abcde" * 2
    with pytest.raises(RenderError, match="limit of 10 characters"):
        prompt.render_messages(user_prompt="abcdef")


def test_the_messages_of_a_chat_share_their_loop_steps():
    chat = {"messages": [{"role": "user", "content": "{% for i in xs %}.{% endfor %}"}] * 2}
    assert len(limited(chat, Limits(steps=6)).render_messages(xs=[1, 2, 3])) == 2
    with pytest.raises(RenderError, match="5 loop steps"):
        limited(chat, Limits(steps=5)).render_messages(xs=[1, 2, 3])


@pytest.mark.parametrize("limits", [{"steps": 5}, Limits(steps=0), Limits(output=1.5), Limits(seconds="1")])
def test_limits_must_be_positive_numbers(limits):
    with pytest.raises(InvalidArgumentError, match="must be a"):
        RenderOptions.of(None, None, limits)


def test_a_registry_and_a_lock_file_take_limits(local):
    LockFile().add(local, local.publish("a", text("{% for i in range(n) %}.{% endfor %}")).ref)
    with Registry(limits=Limits(steps=5)) as strict:
        for prompt in (strict.get("a"), load_lock(limits=Limits(steps=5))["a"]):
            assert prompt.render(n=5) == "....."
            assert pytest.raises(RenderError, prompt.render, n=6).value.details["limit"] == "steps"
