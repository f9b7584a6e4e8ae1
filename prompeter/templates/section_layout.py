"""Where each literal, variable and item of a section template goes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from prompeter.errors import RenderError
from prompeter.templates.category import PromptStyle
from prompeter.templates.inputs import Declared
from prompeter.templates.items import Shape, as_list, flatten_examples
from prompeter.templates.layout import Layout

if TYPE_CHECKING:
    from prompeter.templates.sections import (
        Frame,
        PromptSection,
        PromptTemplate,
        PromptTextSnippet,
        QnAFewShotPromptSection,
        RepeatablePromptSection,
    )

Step = Callable[[], None]

_PIECE = 8  # what laying out a piece of a snippet counts as, beside its text


class SectionLayout(Layout):
    """A layout for one number of examples and pieces. Its slots are in reading order."""

    __slots__ = ()

    def __init__(self, declared: Declared | None = None) -> None:
        super().__init__(declared or Declared({}))

    def as_text(self, template: PromptTemplate, shape: Shape, pieces: int) -> None:
        self._joined(template.seperator, *self._sections(template, shape, pieces))

    def as_messages(self, template: PromptTemplate, shape: Shape, pieces: int) -> None:
        system, examples, context, question = self._sections(template, shape, pieces)
        dialog = template.facets.style is PromptStyle.dialog
        with self.message("system"):
            self._joined(template.seperator, *([system] if dialog else [system, examples, context]))
        if dialog and template.examples:
            for index in range(len(shape)):
                *asking, answer = self._example(template.examples, shape, index, "example_texts")
                with self.message("user"):
                    self._joined(template.examples.inner_seperator, *asking)
                with self.message("assistant"):
                    self._joined("", answer)
        with self.message("user"):
            self._joined(template.seperator, context if dialog else None, question)

    def pieces_of(self, section: RepeatablePromptSection, pieces: Any) -> list[Any]:
        """Lay out a repeated section alone, and return its items."""
        items = as_list(pieces, "prompt_texts")
        if items:
            self._repeated(section, "prompt_texts", len(items), None, len(items))
        return items

    def examples_of(self, section: QnAFewShotPromptSection, examples: Any) -> list[Any]:
        """Lay out an examples section alone, and return its items."""
        items, shape = flatten_examples(as_list(examples, "prompt_texts"), "prompt_texts")
        if shape:
            self._examples(section, shape, "prompt_texts")
        return items

    def snippet(
        self, snippet: PromptTextSnippet, number: int | None, total: int | None, item: int | None = None
    ) -> None:
        counters = {snippet.num_var: number} if snippet.numbered else {}
        if snippet.counted:
            counters[snippet.count_var] = total
        variables = set(snippet.meta_data_vars)
        run: list[str] = []
        for index, piece in enumerate(snippet.split_at_braces()):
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

    def section(self, section: PromptSection, place: str, number: int | None, total: int | None) -> None:
        with self._framed(section, number, total, len(self.slots)):
            self.slot(place)

    def _sections(self, template: PromptTemplate, shape: Shape, pieces: int) -> list[Step | None]:
        system, examples, context = template.system, template.examples, template.context
        return [
            partial(self.snippet, system, None, None) if system.text else None,
            partial(self._examples, examples, shape, "example_texts") if examples and shape else None,
            partial(self._repeated, context, "context_texts", pieces, None, pieces) if context and pieces else None,
            partial(self.section, template.question, "user_prompt", None, None),
        ]

    def _repeated(
        self, section: RepeatablePromptSection, place: str, count: int, number: int | None, total: int
    ) -> None:
        with self._framed(section, number, total):
            for index in range(count):
                self.literal(section.seperator if index else "")
                self.section(section.main_text, f"{place}[{index}]", index + 1, count)

    def _examples(self, section: QnAFewShotPromptSection, shape: Shape, place: str) -> None:
        with self._framed(section, None, len(shape)):
            for index in range(len(shape)):
                before, after = (
                    partial(self.snippet, snippet, index + 1, len(shape)) if snippet else None
                    for snippet in (section.text_before_set, section.text_after_set)
                )
                self.literal(section.outer_seperator if index else "")
                self._joined(section.inner_seperator, before, *self._example(section, shape, index, place), after)

    def _example(self, section: QnAFewShotPromptSection, shape: Shape, index: int, examples: str) -> list[Step | None]:
        place, count = f"{examples}[{index}]", (index + 1, len(shape))
        context = None
        if pieces := shape[index]:
            if section.context_text is None:
                raise RenderError(
                    f"{place} has context, but the template has no place for it. "
                    "Add 'context_text' to its examples, or leave the context out."
                )
            context = partial(self._repeated, section.context_text, f"{place}.context", pieces, *count)
        return [
            context,
            partial(self.section, section.question_text, f"{place}.question", *count),
            partial(self.section, section.answer_text, f"{place}.answer", *count),
        ]

    @contextmanager
    def _framed(self, frame: Frame, number: int | None, total: int | None, item: int | None = None) -> Iterator[None]:
        if frame.text_before:
            self.snippet(frame.text_before, number, total, item)
            self.literal(frame.text_before.seperator)
        with self.marked(frame.prompt_text_markup.apply if frame.prompt_text_markup else None):
            yield
        if frame.text_after:
            self.literal(frame.text_after.seperator)
            self.snippet(frame.text_after, number, total, item)

    def _joined(self, separator: str, *steps: Step | None) -> None:
        for index, step in enumerate(filter(None, steps)):
            self.literal(separator if index else "")
            step()
