"""The templates and inputs that every side gets. Only the standard library: peers import this too."""

import random
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

Call = dict[str, Any]

PROMPTS = 1000
FEW = range(2000, 2400)
"""The prompts of a second, smaller registry."""

_WORDS = ("account", "billing", "Kunde", "refund", "the", "within", "days", "order", "policy", "støtte", "a", "of")


def prose(dice: random.Random, length: int) -> str:
    return " ".join(dice.choices(_WORDS, k=length // 3))[:length].strip()


def _counting(text: str, separator: str = "\n") -> dict[str, Any]:
    return {"text": text, "numbered": True, "counted": "{tot}" in text, "seperator": separator}


def _using(text: str, name: str, separator: str = "\n") -> dict[str, Any]:
    return {"text": text, "meta_data_vars": [name], "seperator": separator}


SECTIONS = {
    "keywords": ["qa", "instruct", "en"],
    "system": _using("You are {name}. Answer colleagues from the sources, and link to the ones you use.", "name"),
    "examples": {
        "text_before": "Some good answers:",
        "text_before_set": _counting("Example {#} of {tot}"),
        "question_text": {"text_before": _counting("Question {#} of {tot}:", " ")},
        "answer_text": {"text_before": _using("{name}:", "name", " ")},
        "text_after": "That was the last example.",
        "inner_seperator": "\n",
        "outer_seperator": "\n\n",
    },
    "context": {
        "text_before": "Sources",
        "main_text": {"text_before": _counting("Source {#}:"), "text_after": _using("link: {url}", "url")},
        "seperator": "\n\n",
    },
    "question": {"text_before": {"text": "Question:", "seperator": " "}},
}
SECTIONS_IN_JINJA = """\
You are {{ name }}. Answer colleagues from the sources, and link to the ones you use.

Some good answers:
{% for e in example_texts %}{% if not loop.first %}

{% endif %}Example {{ loop.index }} of {{ loop.length }}
Question {{ loop.index }} of {{ loop.length }}: {{ e['question'] }}
{{ name }}: {{ e['answer'] }}{% endfor %}
That was the last example.

Sources
{% for c in context_texts %}Source {{ loop.index }}:
{{ c['text'] }}
link: {{ c['metadata']['url'] }}

{% endfor %}Question: {{ user_prompt }}"""


def section_calls(seed: int, examples: int, pieces: int, varying: bool = False) -> list[Call]:
    """With `varying`, each call has from one up to the given numbers of examples and pieces."""
    dice = random.Random(seed)

    def some(most: int) -> range:
        return range(dice.randint(1, most) if varying else most)

    return [
        {
            "name": prose(dice, 9),
            "user_prompt": prose(dice, 60),
            "example_texts": [{"question": prose(dice, 50), "answer": prose(dice, 90)} for _ in some(examples)],
            "context_texts": [
                {"text": prose(dice, 200), "metadata": {"url": f"https://example.com/{dice.random()}"}}
                for _ in some(pieces)
            ],
        }
        for _ in range(max(4, 400 // (examples + pieces)) * (1 + 2 * varying))
    ]


def text(seed: int) -> str:
    """Three variables in 500 characters."""
    dice = random.Random(seed)
    return f"{seed} " + "".join(f"{prose(dice, 155)} {{{{ {name} }}}}." for name in ("who", "topic", "tone"))


def text_calls(seed: int, count: int = 200) -> list[Call]:
    dice = random.Random(seed)
    return [{"who": prose(dice, 10), "topic": prose(dice, 30), "tone": prose(dice, 8)} for _ in range(count)]


BLOCKS = {
    "base": (
        "{% block instructions %}Help with the data.{% endblock %}\n{% block context %}{% endblock %}\n"
        "{% block tools %}{% if 'notes' in memory %}{{ memory['notes'] }}{% endif %}{% endblock %}"
        "{% block examples %}{% endblock %}"
    ),
    "child": (
        "{% extends 'base' %}{% block instructions %}{{ super() }} Write {{ dialect }}.{% endblock %}"
        "{% block context %}Tables:\n{% for t in tables %}- {{ t.name }} ({{ t.rows }} rows): {{ t.about }}\n"
        "{% endfor %}{% endblock %}"
    ),
}


def block_calls(seed: int) -> list[Call]:
    dice = random.Random(seed)
    return [
        {
            "dialect": prose(dice, 8),
            "memory": {"notes": prose(dice, 80)},
            "tables": [
                {"name": prose(dice, 12), "rows": dice.randrange(9999), "about": prose(dice, 50)}
                for _ in range(dice.randint(10, 30))
            ],
        }
        for _ in range(50)
    ]


RAG = {
    "rag": """\
You are {{ assistant }}. Answer from the sources{% if language is defined %}, in {{ language }}{% endif %}.
{% for doc in documents %}{% if doc.score > 0.2 %}
[{{ loop.index }}] {{ doc.title }}{% if doc.url %} ({{ doc.url }}){% endif %}
{{ doc.text }}
{% endif %}{% else %}There are no sources.{% endfor %}
{% for turn in history %}{% if turn.role == 'user' %}User{% else %}You{% endif %}: {{ turn.content }}
{% endfor %}Question: {{ question }}"""
}


def rag_calls(seed: int) -> list[Call]:
    dice = random.Random(seed)
    return [
        {
            "assistant": prose(dice, 9),
            "question": prose(dice, 60),
            "documents": [
                {
                    "title": prose(dice, 20),
                    "url": dice.choice((None, f"https://example.com/{dice.random()}")),
                    "score": dice.random(),
                    "text": prose(dice, 300),
                }
                for _ in range(dice.randint(0, 20))
            ],
            "history": [
                {"role": ("user", "assistant")[n % 2], "content": prose(dice, 80)} for n in range(dice.randint(0, 6))
            ],
        }
        | dice.choice(({}, {"language": "Danish"}))
        for _ in range(50)
    ]


MACROS = {
    "macros": """\
{% macro parameter(p, indent='  ') %}{{ indent }}{{ p.name|lower }} ({{ p.type|default('string') }}): \
{{ p.about|trim }}{% endmacro %}\
{% macro tool(t) %}## {{ t.name|upper }}
{{ t.about|trim|replace('\\n', ' ') }}
Tags: {{ t.tags|join(', ') }}; {{ t.parameters|length }} parameters
{% for p in t.parameters %}{{ parameter(p) }}
{% endfor %}{% endmacro %}""",
    "tools": """\
{% from 'macros' import tool %}{{ task|capitalize }}
{% for t in tools %}{{ tool(t) }}
{% endfor %}""",
}


def macro_calls(seed: int) -> list[Call]:
    dice = random.Random(seed)
    return [
        {
            "task": prose(dice, 60),
            "tools": [
                {
                    "name": prose(dice, 12),
                    "about": f" {prose(dice, 50)}\n{prose(dice, 50)} ",
                    "tags": dice.sample(_WORDS, dice.randint(1, 4)),
                    "parameters": [
                        {"name": prose(dice, 8), "about": prose(dice, 40)} | dice.choice(({}, {"type": "integer"}))
                        for _ in range(dice.randint(0, 4))
                    ],
                }
                for _ in range(dice.randint(2, 10))
            ],
        }
        for _ in range(50)
    ]


JINJA = {"blocks": (BLOCKS, block_calls), "rag": (RAG, rag_calls), "macros": (MACROS, macro_calls)}
"""The templates of each workload, of which the last is rendered, and what makes its calls."""


def lumen_templates(folder: str) -> dict[str, str]:
    """Read the templates of an installed Lumen, by the names that they use for each other."""
    (prompts,) = Path(folder).glob("lib/*/site-packages/lumen/ai/prompts")
    return {path.relative_to(prompts).as_posix(): path.read_text() for path in sorted(prompts.rglob("*.jinja2"))}


def lumen_calls(seed: int) -> list[Call]:
    """Inputs that suit every one of Lumen 0.8.0's templates."""
    dice = random.Random(seed)

    def some(make: Callable[[], Any]) -> list[Any]:
        return [make() for _ in range(dice.randint(1, 6))]

    def actor() -> SimpleNamespace:
        words = {"provides": some(lambda: prose(dice, 6)), "requires": some(lambda: prose(dice, 6))}
        return SimpleNamespace(name=f"{prose(dice, 9)}00123", purpose=f"\n    {prose(dice, 150)}\n", **words)

    def call() -> Call:
        texts = (
            "comments dialect doc language schema separator spec table table_info tables_schema_str tool_context view"
        )
        schemas = dict(some(lambda: (prose(dice, 20), {"schema": prose(dice, 200), "sql": prose(dice, 50)})))
        memory = {key: prose(dice, 60) for key in ("table", "sql", "data", "reasoning", "tool_context")}
        sources = some(lambda: {"text": prose(dice, 300), "metadata": prose(dice, 20)})
        return {name: prose(dice, 40) for name in texts.split()} | {
            **{name: dice.random() < 0.5 for name in ("has_errors", "join_required", "primary")},
            **{name: some(actor) for name in ("agents", "candidates", "tools")},
            "analyses": dict(some(lambda: (prose(dice, 9), type("Analysis", (), {"__doc__": prose(dice, 80)})))),
            "data": {"stats": dict.fromkeys(some(lambda: prose(dice, 9)))},
            "memory": memory | {"tables_sql_schemas": schemas, "document_sources": sources},
            "previous_plans": some(lambda: prose(dice, 80)),
            "tables_schemas": [(table, details["schema"]) for table, details in schemas.items()],
            "tables_sql_schemas": schemas,
            "unmet_dependencies": prose(dice, 20),
        }

    return [call() for _ in range(20)]


def name(number: int) -> str:
    return f"prompt-{number:04}"


def keywords(number: int) -> list[str]:
    """Of the 1,000 prompts, 50 have both `team0` and `topic0`. Of the 400, `half0` has half and `third0` a third."""
    if number in FEW:
        return [f"half{number % 2}", f"third{number % 3}"]
    return [f"team{number % 4}", f"topic{number % 5}", f"owner{number % 97}"]


CHAT = {
    "system": "You are {{ name }}, who answers the customers of {{ company }}. " + prose(random.Random(0), 400),
    "user": "{{ question }}",
}
CHAT_CONFIG = {"model": "m", "max_tokens": 500}


def chat_calls(turn: int, with_tools: bool) -> list[Call]:
    """Return calls that each have another history of 20 messages. With tools, two of them are calls and two results."""
    dice = random.Random(turn)

    def history() -> list[Call]:
        roles = ["user", "assistant"] * 10
        messages: list[Call] = [{"role": role, "content": prose(dice, dice.randint(40, 400))} for role in roles]
        for index in (5, 13) if with_tools else ():
            function = {"name": "find", "arguments": f'{{"order": {dice.randint(1, 999)}}}'}
            messages[index]["tool_calls"] = [{"type": "function", "id": f"call_{index}", "function": function}]
            messages[index + 1] |= {"role": "tool", "tool_call_id": f"call_{index}"}
        return messages

    return [
        {"name": "Ada", "company": prose(dice, 12), "question": prose(dice, 80), "history": history()}
        for _ in range(20)
    ]
