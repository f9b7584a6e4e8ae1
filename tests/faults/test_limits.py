"""Each limit, at the limit and one above, under a cap on memory and time."""

import pytest

from tests.helpers import ROOT, python

ATTEMPT = """
    import json, sys
    from prompeter import PrompeterError, Registry
    from tests.helpers import plain, text, write

    registry = Registry(":memory:")

    def imported(name, content):
        return registry.import_files(write({name: content}, sys.argv[3]) / name)

    def rendered(source, **inputs):
        return registry.publish("a", text(source)).render(**inputs)

    def chain(depth):
        links = {f"n{n}": text(f"{{% include 'n{n + 1}' %}}") for n in range(depth)}
        registry.publish_many(links | {f"n{depth}": text("x")})
        return registry.get("n0").render()

    attempt, limit = eval(f"lambda n: {sys.argv[1]}"), int(sys.argv[2])
    attempt(limit)
    try:
        attempt(limit + 1)
    except PrompeterError as error:
        print(error)
"""
SIZE = 4 * 2**20
KEY = len("template") + 1


@pytest.mark.parametrize(
    ("attempt", "limit", "message"),
    [
        ("registry.publish('a', text('\\n' * n)).render()", SIZE - KEY, "4 MiB"),
        ("imported('a.yaml', 'template: ' + 'æ' * n)", (SIZE - KEY) // 2, "4 MiB"),
        ("imported('a.yaml', f'description: &a {\"x\" * n}\\ntemplate: *a')", (SIZE - KEY - 12) // 2, "4 MiB"),
        ("imported('a.yaml', 'template: x\\nconfig: ' + '{a: ' * (n - 1) + '1' + '}' * (n - 1))", 64, "64 levels"),
        (
            "imported('a.json', '{\"template\": \"x\", \"config\": ' + '{\"a\": ' * (n - 1) + '1' + '}' * n)",
            64,
            "64 levels",
        ),
        ("chain(n)", 32, "limit of 32"),
        ("registry.publish('語' * n, text('x'))", 255, "255 characters"),
        ("registry.set_label('l' * n, registry.publish('a', text('x')).ref)", 64, "64 characters"),
        ("registry.publish('a', text('x', keywords=['k' * n]))", 100, "100 characters"),
        ("registry.publish('a', text('x', keywords=list(range(n))))", 200, "limit is 200"),
        ("rendered('{{ \"a\" * n }}', n=n)", 64 * 2**20, "64 MiB"),
        ("rendered('{% block b %}{{ x }}{% endblock %}.', x='æ' * (n - 1))", 64 * 2**20, "64 MiB"),
        ("rendered('{% for i in range(n) %}{{ i }},{% endfor %}', n=n)", 10**6, "1,000,000 loop steps"),
        (
            "rendered('{% for row in rows %}{{ row.a }}{% endfor %}', rows=[{'a': 'x'}] * n)",
            10**6,
            "1,000,000 loop steps",
        ),
        ("rendered('{{x}}' * n, x=1)", 33_333, "100,000 Jinja tokens"),
    ],
)
def test_a_limit_holds_exactly(attempt, limit, message, tmp_path):
    assert message in python(ATTEMPT, attempt, limit, tmp_path, memory=2**30, seconds=30, cwd=ROOT)


def test_the_longest_keys_fit_both_databases(registry):
    name, keyword = ("".join(chr(0x20000 + 97 * n % 40_000) for n in range(length)) for length in (255, 100))
    digest = registry.publish(name, {"template": "x", "keywords": [keyword]}).digest
    child = registry.publish(name[::-1], {"template": f"{{% include '{name}@sha256:{digest}' %}}"})
    registry.set_label(keyword[:64], child.ref)
    assert registry.search([keyword])[0].name == name
