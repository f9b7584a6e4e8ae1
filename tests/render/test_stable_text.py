"""A pin renders the same text in every process and on every Python."""

import json
import os
import random
import sys
from dataclasses import dataclass
from enum import Enum

import pytest

from prompeter import RenderError
from tests.helpers import ROOT, draft, plain, python

WORDS = "{'ant', 'bee', 'cat', 'dog', 'eel'}"
JSON = '["ant", "bee", "cat", "dog", "eel"]'
SETS = {
    "{{ s }}": WORDS,
    "{% for x in s %}{{ x[0] }}{{ '.' if loop.last }}{% endfor %}": "abcde.",
    "{% for x in s if x %}{{ x[0] }}{{ loop.cycle('') }}{% endfor %}": "abcde",
    "{{ s|join(' ') }}|{{ ' '.join(s) }}": "ant bee cat dog eel|ant bee cat dog eel",
    "{{ s|first }} {{ s|last }} {{ s|reverse|first }} {{ (s|list)[1] }} {{ s.copy().pop() }}": "ant eel eel bee ant",
    "{{ s|map('first')|join }} {{ s|select|first }} {{ s|batch(2)|first }}": "abcde ant ['ant', 'bee']",
    "{{ s|unique|first }} {{ dict.fromkeys(s)|first }} {{ cycler(*s).next() }}": "ant ant ant",
    "{% set a, b, c, d, e = s %}{% set l = [] %}{% do l.extend(s) %}{{ b }} {{ l[2] }}": "bee cat",
    "{{ [s] }} {{ {'k': s}.values() }} {{ frozen }}": f"[{WORDS}] dict_values([{WORDS}]) frozenset({WORDS})",
    "{{ s|string }} {{ s ~ '' }} {{ '%s' % [s] }} {{ '{}'.format(s) }}": f"{WORDS} {WORDS} [{WORDS}] {WORDS}",
    "{{ record }} {{ model }}": f"Record(tags={WORDS}) tags={WORDS}",
    "{{ s|tojson }} {{ model|tojson }} {{ record|tojson }}": f'{JSON} {{"tags": {JSON}}} {{"tags": {JSON}}}',
    "{{ (s - s.intersection(['bee']))|join }} {{ (dict.fromkeys('cxab').keys() - ['x'])|join }}": "antcatdogeel cab",
}
RENDER = """
    import json, sys
    from dataclasses import dataclass
    from pydantic import BaseModel
    from tests.helpers import draft, plain

    @dataclass
    class Record:
        tags: set

    class Model(BaseModel):
        tags: set[str]

    s = set("ant bee cat dog eel".split())
    values = {"s": s, "frozen": frozenset(s), "record": Record(s), "model": Model(tags=s)}
    texts = [draft(source).render(**values) for source in json.load(sys.stdin)]
    texts.append(draft(plain("{{s}} {{record}}")).render(**values))
    texts.append(draft({"context": {}}).render(user_prompt=s, context_texts=frozenset(s)))
    print(json.dumps([list(s), texts]))
"""


def test_nothing_prints_differently_in_another_process():
    runs = [
        json.loads(python(RENDER, input=json.dumps(list(SETS)), cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}))
        for seed in "123"
    ]
    assert len({tuple(order) for order, _ in runs}) == 3
    for _, texts in runs:
        assert texts == [*SETS.values(), f"{JSON} Record(tags={WORDS})", f"ant\nbee\ncat\ndog\neel\n\n{JSON}"]


@dataclass
class Holder:
    held: object


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("xs|reverse", r"Add \|list"),
        ("xs|map('upper')", r"Add \|list"),
        ("[xs|map('upper')]", r"Add \|list"),
        ("'' ~ xs|select", r"Add \|list"),
        ("joiner()", "a Joiner as its address"),
        ("cycler(1)", "a Cycler as its address"),
        ("d.items", r"\['items'\] for a key"),
        ("[d.items]", "address"),
        ("''.format", "address"),
        *((use, "add a __str__") for use in ("thing", "[thing]", "holder", "[thing]|join", "thing|upper", "thing|e")),
        *((use, "add a __str__") for use in ("'%s' % thing", "'{}'.format(thing)", "thing|tojson", "thing|pprint")),
        *((use, "add a __str__") for use in ("{'k': thing}|urlencode", "'a'|replace('a', thing)")),
    ],
)
def test_a_memory_address_is_never_printed(expression, advice):
    thing = object()
    with pytest.raises(RenderError, match=f"line 1: .*{advice}"):
        draft(f"{{{{ {expression} }}}}").render(xs=["a"], d={"items": 1}, thing=thing, holder=Holder(thing))


@pytest.mark.parametrize("template", [plain("{{user_prompt}}"), {"question": {}}])
@pytest.mark.parametrize("value", [object(), [object()]], ids=["alone", "in a list"])
def test_no_kind_of_template_prints_an_address(template, value):
    with pytest.raises(RenderError, match=r"'user_prompt': this prints .* address") as raised:
        draft(template).render(user_prompt=value)
    assert raised.value.code == "unprintable"


def test_a_text_that_only_mentions_an_address_is_printed():
    log = "<Job object at 0x7f3a2c1d0e50> failed"
    assert draft("{{ [log] }} {{ holder }}").render(log=log, holder=Holder(log)) == f"{[log]} {Holder(log)}"


def test_a_subclass_of_str_prints_as_its_syntax_says():
    class Tone(str, Enum):  # noqa: UP042
        warm = "cosy"

    assert draft("{{ t }} {{ [t]|join }}").render(t=Tone.warm) == "Tone.warm Tone.warm"
    assert draft(plain("{{t}}.")).render(t=Tone.warm) == "cosy."


def test_a_sum_of_floats_has_the_exact_result_on_every_python():
    prompt = draft("{{ prices|sum }} {{ rows|sum(attribute='p', start=1) }}")
    assert prompt.render(prices=[0.1] * 10, rows=[{"p": p} for p in (1e100, 1.0, -1e100)]) == "1.0 1.0"


@pytest.mark.skipif(sys.version_info[:2] not in ((3, 12), (3, 13)), reason="needs the `sum` that ours follows")
def test_a_sum_equals_that_of_newer_pythons():
    dice, prompt = random.Random(0), draft("{{ numbers|sum }}")
    for _ in range(3000):
        kinds = (dice.random(), dice.uniform(-1e17, 1e17), 0.1, dice.randrange(99), True, -0.0)
        rare = (2**70, float("inf"), 1e308) * (dice.random() < 0.2)
        numbers = dice.choices(kinds + rare, k=dice.randrange(9))
        assert prompt.render(numbers=numbers) == str(sum(numbers)), numbers
