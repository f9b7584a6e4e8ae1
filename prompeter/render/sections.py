"""The parts of a section template as plain data, which the models hand to the renderer."""

from collections.abc import Callable
from typing import NamedTuple


class Snippet(NamedTuple):
    """A text in which only the declared variables are substituted."""

    pieces: list[str]
    """Literals at the even places, and what stands in braces at the odd ones."""
    variables: list[str]
    number_variable: str | None
    total_variable: str | None
    separator: str
    undeclared: list[str]
    """Names that look like variables and are none."""


class Frame(NamedTuple):
    """The text and markup around an input."""

    before: Snippet | None
    after: Snippet | None
    markup: Callable[[str], str] | None


class Repeated(NamedTuple):
    """The frame `item` for each item of a list, all within `frame`."""

    frame: Frame
    item: Frame
    separator: str


class Examples(NamedTuple):
    """The context, question and answer of each example, all within `frame`."""

    frame: Frame
    before_each: Snippet | None
    context: Repeated | None
    question: Frame
    answer: Frame
    after_each: Snippet | None
    inner_separator: str
    outer_separator: str


class Sections(NamedTuple):
    system: Snippet | None
    examples: Examples | None
    context: Repeated | None
    question: Frame
    separator: str
    style: str | None
