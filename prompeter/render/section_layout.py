"""Where each literal, variable and item of a section template goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from prompeter.errors import RenderError
from prompeter.render.inputs import Declared
from prompeter.render.items import Shape, as_list, flatten_examples
from prompeter.render.layout import Layout
from prompeter.render.sections import Examples, Frame, Repeated, Sections, Snippet

Step = Callable[[], None]

_PIECE = 8  # what laying out a piece of a snippet counts as, beside its text


class SectionLayout(Layout):
    """A layout for one number of examples and pieces. Its slots are in reading order."""

    __slots__ = ()

    def __init__(self, declared: Declared | None = None) -> None:
        super().__init__(declared or Declared({}))

    def as_text(self, template: Sections, shape: Shape, pieces: int) -> None:
        self._joined(template.separator, *self._sections(template, shape, pieces))

    def as_messages(self, template: Sections, shape: Shape, pieces: int) -> None:
        system, examples, context, question = self._sections(template, shape, pieces)
        dialog = template.style == "dialog"
        with self.message("system"):
            self._joined(template.separator, *([system] if dialog else [system, examples, context]))
        if dialog and template.examples:
            for index in range(len(shape)):
                *asking, answer = self._example(template.examples, shape, index, "example_texts")
                with self.message("user"):
                    self._joined(template.examples.inner_separator, *asking)
                with self.message("assistant"):
                    self._joined("", answer)
        with self.message("user"):
            self._joined(template.separator, context if dialog else None, question)

    def pieces_of(self, section: Repeated, pieces: Any) -> list[Any]:
        """Lay out a repeated section alone, and return its items."""
        items = as_list(pieces, "prompt_texts")
        if items:
            self._repeated(section, "prompt_texts", len(items), None, len(items))
        return items

    def examples_of(self, section: Examples, examples: Any) -> list[Any]:
        """Lay out an examples section alone, and return its items."""
        items, shape = flatten_examples(as_list(examples, "prompt_texts"), "prompt_texts")
        if shape:
            self._examples(section, shape, "prompt_texts")
        return items

    def snippet(self, snippet: Snippet, number: int | None, total: int | None, item: int | None = None) -> None:
        named = ((snippet.number_variable, number), (snippet.total_variable, total))
        counters = {name: value for name, value in named if name is not None}
        variables = set(snippet.variables)
        run: list[str] = []
        for index, piece in enumerate(snippet.pieces):
            if index % 2 == 0:
                run.append(piece)
            elif piece in variables:
                self.literal("".join(run))
                self.hole(piece, item)
                run = []
            elif piece not in counters:
                run.append(f"{{{piece}}}")
            elif counters[piece] is None:
                raise RenderError(f"{{{piece}}} needs a value. Pass number= and total_count=.")
            else:
                run.append(str(counters[piece]))
            self.grow(_PIECE)
        self.literal("".join(run))

    def section(self, section: Frame, place: str, number: int | None, total: int | None) -> None:
        with self._framed(section, number, total, len(self.slots)):
            self.slot(place)

    def _sections(self, template: Sections, shape: Shape, pieces: int) -> list[Step | None]:
        system, examples, context = template.system, template.examples, template.context
        return [
            partial(self.snippet, system, None, None) if system else None,
            partial(self._examples, examples, shape, "example_texts") if examples and shape else None,
            partial(self._repeated, context, "context_texts", pieces, None, pieces) if context and pieces else None,
            partial(self.section, template.question, "user_prompt", None, None),
        ]

    def _repeated(self, section: Repeated, place: str, count: int, number: int | None, total: int) -> None:
        with self._framed(section.frame, number, total):
            for index in range(count):
                self.literal(section.separator if index else "")
                self.section(section.item, f"{place}[{index}]", index + 1, count)

    def _examples(self, section: Examples, shape: Shape, place: str) -> None:
        with self._framed(section.frame, None, len(shape)):
            for index in range(len(shape)):
                before, after = (
                    partial(self.snippet, snippet, index + 1, len(shape)) if snippet else None
                    for snippet in (section.before_each, section.after_each)
                )
                self.literal(section.outer_separator if index else "")
                self._joined(section.inner_separator, before, *self._example(section, shape, index, place), after)

    def _example(self, section: Examples, shape: Shape, index: int, examples: str) -> list[Step | None]:
        place, count = f"{examples}[{index}]", (index + 1, len(shape))
        context = None
        if pieces := shape[index]:
            if section.context is None:
                raise RenderError(
                    f"{place} has context, but the template has no place for it. "
                    "Add 'context_text' to its examples, or leave the context out."
                )
            context = partial(self._repeated, section.context, f"{place}.context", pieces, *count)
        return [
            context,
            partial(self.section, section.question, f"{place}.question", *count),
            partial(self.section, section.answer, f"{place}.answer", *count),
        ]

    @contextmanager
    def _framed(self, frame: Frame, number: int | None, total: int | None, item: int | None = None) -> Iterator[None]:
        if frame.before:
            self.snippet(frame.before, number, total, item)
            self.literal(frame.before.separator)
        with self.marked(frame.markup):
            yield
        if frame.after:
            self.literal(frame.after.separator)
            self.snippet(frame.after, number, total, item)

    def _joined(self, separator: str, *steps: Step | None) -> None:
        for index, step in enumerate(filter(None, steps)):
            self.literal(separator if index else "")
            step()
