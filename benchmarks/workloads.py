"""The templates and inputs that every side gets. Only the standard library: peers import this too."""

import random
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


def section_calls(seed: int, examples: int, pieces: int) -> list[Call]:
    dice = random.Random(seed)
    return [
        {
            "name": prose(dice, 9),
            "user_prompt": prose(dice, 60),
            "example_texts": [{"question": prose(dice, 50), "answer": prose(dice, 90)} for _ in range(examples)],
            "context_texts": [
                {"text": prose(dice, 200), "metadata": {"url": f"https://example.com/{dice.random()}"}}
                for _ in range(pieces)
            ],
        }
        for _ in range(max(4, 400 // (examples + pieces)))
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
                {"name": prose(dice, 12), "rows": dice.randrange(9999), "about": prose(dice, 50)} for _ in range(20)
            ],
        }
        for _ in range(50)
    ]


def name(number: int) -> str:
    return f"prompt-{number:04}"


def keywords(number: int) -> list[str]:
    """Of the 1,000 prompts, 50 have both `team0` and `topic0`. Of the 400, `half0` has half and `third0` a third."""
    if number in FEW:
        return [f"half{number % 2}", f"third{number % 3}"]
    return [f"team{number % 4}", f"topic{number % 5}", f"owner{number % 97}"]
