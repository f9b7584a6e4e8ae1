"""The parts of a section template in the order in which they are printed, and what the page calls each."""

from typing import Any, Literal, NamedTuple

from prompeter.errors import Field
from prompeter.server.web.forms import value_at


class Part(NamedTuple):
    kind: Literal["text", "value", "separator"]
    """A text of the template, the place of a value that the application sends, or what stands between two items."""
    path: Field
    title: str


class Section(NamedTuple):
    key: str
    title: str
    about: str
    parts: list[Part]
    is_optional: bool = False


def _around(path: Field, what: str, *inner: Part) -> list[Part]:
    return [
        Part("text", (*path, "text_before"), f"Before {what}"),
        *inner,
        Part("text", (*path, "text_after"), f"After {what}"),
    ]


def _value(path: Field, what: str, title: str) -> list[Part]:
    return _around(path, what, Part("value", (*path, "prompt_text_markup"), title))


STORED_EXAMPLES = ("inputs", "example_texts", "default")
EXAMPLE_CONTEXT = ("examples", "context_text")
_ONE_EXAMPLE = [
    Part("text", ("examples", "text_before_set"), "Before each example"),
    *_around(
        EXAMPLE_CONTEXT,
        "an example's context",
        *_value(
            (*EXAMPLE_CONTEXT, "main_text"), "each piece of an example's context", "A piece of the example's context"
        ),
    ),
    *_value(("examples", "question_text"), "an example's question", "The example's question"),
    *_value(("examples", "answer_text"), "an example's answer", "The example's answer"),
    Part("text", ("examples", "text_after_set"), "After each example"),
]

SECTIONS = [
    Section("system", "Instructions", "These come first.", [Part("text", ("system",), "Instructions")]),
    Section(
        "examples",
        "Examples",
        "These texts stand around each example.",
        [
            *_around(("examples",), "the examples", *_ONE_EXAMPLE),
            Part("separator", ("examples", "inner_seperator"), "Between the parts of an example"),
            Part("separator", ("examples", "outer_seperator"), "Between examples"),
        ],
        is_optional=True,
    ),
    Section(
        "context",
        "Context",
        "Repeated for each piece in the input context_texts, such as passages that a search has found.",
        [
            *_around(
                ("context",),
                "the context",
                *_value(("context", "main_text"), "each piece of context", "A piece of context"),
            ),
            Part("separator", ("context", "seperator"), "Between pieces of context"),
        ],
        is_optional=True,
    ),
    Section(
        "question",
        "Question",
        "The text around the input user_prompt.",
        [*_value(("question",), "the question", "The question"), Part("separator", ("seperator",), "Between sections")],
    ),
]

TITLES = {part.path: part.title for section in SECTIONS for part in section.parts}

SEPARATORS = {
    " ": "a space",
    "\n": "a new line",
    "\n\n": "an empty line",
    "\n\n---\n\n": "a line of dashes",
    "": "nothing",
}
DEFAULT_SEPARATORS: dict[Field, str] = {
    ("seperator",): "\n\n",
    ("examples", "inner_seperator"): "\n\n",
    ("examples", "outer_seperator"): "\n\n---\n\n",
}


def parts_in(section: Section, data: dict[str, Any]) -> list[Part]:
    """Return the parts of a section, less those of an example's own context if the template has none."""
    has_context = isinstance(value_at(data, EXAMPLE_CONTEXT), dict)
    return [part for part in section.parts if has_context or part.path[:2] != EXAMPLE_CONTEXT]


def separator_choices(path: Field) -> list[tuple[str | None, str]]:
    """Return each separator with its title. The field's default comes first, as None, since it is not stored."""
    default = DEFAULT_SEPARATORS.get(path, "\n")
    return [(None, SEPARATORS[default]), *(choice for choice in SEPARATORS.items() if choice[0] != default)]
