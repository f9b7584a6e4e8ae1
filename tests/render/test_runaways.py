"""Each runaway is stopped by a limit of ours, in a process that is capped at 1 GiB and timed by the kernel."""

import json

import pytest

from tests.helpers import ROOT, python

BIG = "{% set big = 'a' * 30000000 %}"
DOUBLING = "{% set ns = namespace(v=START) %}{% for i in range(60) %}{% set ns.v = STEP %}{% endfor %}"
TREE = DOUBLING.replace("START", "[1]").replace("STEP", "[ns.v, ns.v]")
TUPLES = DOUBLING.replace("START", "(1,)").replace("STEP", "(ns.v, ns.v)")
EXPRESSIONS = [
    "'a' * 10**10",
    "10**10 * [1]",
    "10**(10**10)",
    "'a'|center(10**10)",
    "['a']|map('center', 10**10)|list",
    "'a'.center(10**10)",
    "'a'.zfill(10**10)",
    "('a'|safe).ljust(10**10)",
    "'\\t'.expandtabs(10**9)",
    "'%9999999999d' % 1",
    "'%*d' % (10**9, 1)",
    "'%999999999s'|format(1)",
    "'%999999999d' is odd",
    "'{:9999999999}'.format(1)",
    "'{:{}}'.format(1, 10**10)",
    "'a\\nb'|indent(10**10)",
    "('a' * 10**5)|replace('a', 'b' * 10**5)",
    "('a' * 10**5).replace('', 'b' * 10**5)",
    "('a' * 10**5).translate({97: 'b' * 10**5})",
    "range(10**5)|join('b' * 10**5)",
    "('b' * 10**5).join('a' * 10**5)",
    "('a' * 10**6)|wordwrap(1)",
    "[1]|batch(10**10, 0)|list",
    "[1]|slice(10**10)|list",
    "[1]|tojson(indent=10**10)",
    "1|round(-(10**9))",
    "(1).to_bytes(10**10, 'big')",
    "range(10**10)|list",
    "[1]|sort(attribute=',' * 30000000)",
    "('{0' ~ '.real' * 12000000 ~ '}').format(1)",
    "([[1]] * 500000)|sum(start=[])",
    "('f' * 10**7)|int(base=16) // 3",
    "('<' * 10**8)|e",
    "('<b>' * 10**6)|striptags",
    "('(' * 10**6 ~ 'a' ~ ')' * 10**6 ~ 'x')|urlize",
    "('a b ' * 10**7)|title",
    "('ab ' * 5 * 10**7)|wordcount",
    "('ab ' * 5 * 10**7)|wordwrap",
    "('a.com ' * 10**7)|urlize",
    "('&lt;' * 4 * 10**7)|striptags",
    "('é' * 10**8)|urlencode",
    "('ab ' * 5 * 10**7).split()|length",
    "('a' * 10**7).rfind('a' * 10**6 ~ 'b' ~ 'a' * 10**6)",
    "('a' * 10**7).strip('b' * 10**7 ~ 'a')",
    "range(10**6)|map('center', 4000)|list|length",
    "('%(a)s' * 10**4) % {'a': 'b' * 10**6}",
    "('{0}' * 10**4).format('b' * 10**6)",
    "(['a' * 10**7] * 1000)|sort|length",
    "([range(10**6)] * 1000)|tojson",
]


def variable(times):
    return {"text": "{v}" * times, "meta_data_vars": ["v"]}


def stored(examples):
    return {"example_texts": {"default": examples}}


def given(source):
    """A template that brings its own input `d`."""
    numbers = [0.5] * 50_000
    default = {"l": [], "ls": [[]] * 61, "a": numbers, "b": numbers, "c": [*numbers[1:], 1]}
    return {"template": source, "inputs": {"d": {"default": default}}}


RUNAWAYS = [
    *(f"{{{{ {expression} }}}}" for expression in EXPRESSIONS),
    *(f"{BIG}{{{{ {e} }}}}" for e in ("big|list", "big.split('a')", "[big] * 9", "cycler(*big)", "{}.fromkeys(big)")),
    *(f"{TREE}{{{{ {e} }}}}" for e in ("ns.v", "ns", "ns.v|tojson", "ns.v == ns.v[:]", "'%s' % [ns.v]", "{}[ns.v]")),
    *(
        f"{TUPLES}{{{{ {e} }}}}"
        for e in (
            "{ns.v: 1}|length",
            "ns.v in {}",
            "{}.get(ns.v)",
            "[ns.v]|unique|list|length",
            "dict([(ns.v, 1)])|length",
        )
    ),
    *(DOUBLING.replace("START", "'ab'").replace("STEP", step) for step in ("ns.v ~ ns.v", "ns.v + ns.v", "ns.v * 2")),
    TUPLES + "{{ 1|attr(ns.v) }}",
    TREE + "{% set a = ns.v %}" + TREE + "{% for x in [a, ns.v] %}{{ loop.changed(x) }}{% endfor %}",
    {"messages": [{"role": "user", "content": "{{a.b}}" * 15000}] * 35},
    {"examples": {"text_before_set": variable(20000)}, "inputs": stored([{"question": "", "answer": ""}] * 5000)},
    {
        "examples": {"answer_text": {"text_before": variable(10000)}},
        "inputs": stored([{"question": "", "answer": {"text": "", "metadata": {"v": "x" * 10**6}}}]),
    },
    DOUBLING.replace("START", "3").replace("STEP", "ns.v * ns.v"),
    "{% set l = [1] %}{% for i in range(60) %}{{ l.extend(l) }}{% endfor %}",
    "{% set l = [1] %}{% for i in l %}{% set _ = l.append(i) %}{% endfor %}",
    "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    "{% for a in range(99999) %}{% for b in range(99999) if false %}{% endfor %}{% endfor %}",
    "{% for a in range(99999) %}" + "x" * 100_000 + "{% endfor %}",
    BIG + "{% set l = [] %}{% for i in range(999) %}{{ l.append(big ~ i) }}{% endfor %}",
    BIG + "{% for i in range(99999) %}{{ 'ab' in big }}{% endfor %}",
    "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(50) }}",
    "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    *(given(f"{TREE}{{% do d.l.append(ns.v) %}}{{{{ {e} }}}}") for e in ("d", "d|tojson", "[d]|join")),
    given(TREE + "{% set d.k|default(ns.v, true) %}{% endset %}{{ d }}"),
    given("{% for i in range(60) %}{% do d.ls[i].extend([d.ls[i + 1]] * 2) %}{% endfor %}{{ d.ls|first }}"),
    *(
        given(f"{{{{ {e} }}}}")
        for e in ("[[d.a]] * 10**6", "[d.a] * 10**6 == [d.b] * 10**6", "('%s' * 9999) % ((d,) * 9999)")
    ),
    given("{{ ([d.a] * 10**6).count(d.b) }}"),
    given("{{ d.c in [d.a] * 10**6 }}"),
    *(f"{TREE}{{{{ {e} }}}}" for e in ("{'k': ns.v}|dictsort", "{'k': ns.v}.values()", "[{'k': ns.v}]|groupby('k')")),
    "{% include 'wide' %}" * 1000,
    BIG + "{{ big }}😀" * 40,
    BIG + "".join(f"{{% set a{n} = big|upper %}}{{{{ a{n}|length }}}}" for n in range(99)),
    BIG + "".join(f"{{% set a{n} %}}{{{{ big }}}}.{{% endset %}}" for n in range(99)),
    BIG + "{% macro m() %}{% if 1 %}{{ big }}.{% endif %}{{ m() }}{% endmacro %}{{ m() }}",
    BIG + "{% set l = [] %}{% for i in range(999) %}{% do l.append((big ~ ',').split(',')[0]) %}{% endfor %}",
    "{% set s = 'a' * 4000 %}{% set l = [] %}{% for i in range(999999) %}{% do l.append(s.upper()) %}{% endfor %}",
    "{% macro m(n) %}{{ m(n - 1, varargs, varargs) if n else varargs }}{% endmacro %}{{ m(60) }}",
    "{% set l = [] %}{% set ns = namespace(v=l) %}{% for i in range(60) %}{% set n = [] %}{% do ns.v.extend((n, n)) %}"
    "{% set ns.v = n %}{% endfor %}{{ l }}",
    "{% for a in range(999999) %}"
    + "{% with %}{{ a }}{% endwith %}{% filter trim %}{% endfilter %}" * 20
    + "{% endfor %}",
    "{% block a %}{{ self.a() }}{% endblock %}",
    "{% include 'fan0' %}",
    "".join(f"{{% set a{n} = 1 %}}" for n in range(1500)) + "{% include 'fan0' %}" * 1500,
    "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
    "{% if x %}" * 500 + "{% endif %}" * 500,
    "{{ x" + ".a" * 5000 + " }}",
    "{{x}}" * 500_000,
    "".join(f"{{% if a{n} %}}{{{{ b{n} }}}}{{% endif %}}" for n in range(8000)),
    "".join(f"{{% set a{n} = 1 %}}" for n in range(7000)) + "{% if x %}{% endif %}" * 7000,
    "{% macro m() %}" + "".join(f"{{{{a{n}}}}}" for n in range(9000)) + "{% endmacro %}" + "{{m()}}" * 9000,
]

ATTEMPT = """
    import json, signal, sys
    from prompeter import PrompeterError
    from tests.helpers import draft

    fan = {f"fan{n}": f"{{% include 'fan{n + 1}' %}}" * 4 for n in range(25)} | {"fan25": ""}
    for source in json.load(sys.stdin):
        print(str(source)[:150], file=sys.stderr, flush=True)
        signal.setitimer(signal.ITIMER_PROF, 10)
        try:
            others = fan if "fan0" in source else {"wide": "x" * 4_000_000} if "'wide'" in source else {}
            print(json.dumps(draft(source, **others).render()[:20]))
        except PrompeterError as error:
            print(json.dumps(str(error)))
"""


def attempt(sources):
    output = python(ATTEMPT, memory=2**30, seconds=300, input=json.dumps(sources), cwd=ROOT)
    return dict(zip(map(str, sources), map(json.loads, output.splitlines()), strict=True))


@pytest.mark.parametrize("part", range(3))
def test_every_runaway_is_stopped_by_a_stated_limit(part):
    outcomes = attempt(RUNAWAYS[part::3])
    stopped = ("limit of", "too deeply")
    assert {s[:200]: o for s, o in outcomes.items() if not any(w in o for w in stopped) or "process's" in o} == {}


def test_nothing_runs_at_publish_or_in_a_dead_branch():
    sources = [f"{{% if false %}}{{{{ {expression} }}}}{{% endif %}}ok" for expression in EXPRESSIONS]
    assert set(attempt(sources).values()) == {"ok"}
