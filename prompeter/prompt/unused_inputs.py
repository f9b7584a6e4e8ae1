"""Warns of an input that a prompt ignores, where the caller seems to have meant something else."""

import re
from collections.abc import Callable, Container
from itertools import chain, cycle, repeat
from typing import TypeVar

from prompeter.errors import nearest
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.wrappers import View
from prompeter.render.renderer import Renderer, RenderMessages, RenderText
from prompeter.render.values import Values

T = TypeVar("T")

_MOST_NAMES = 1000  # Callers choose the names, so only this many are remembered and looked at.
_FIRST_CALLS, _ONE_CALL_IN = 100, 17  # Looking at every call would add a twentieth to the time of a render.
_SHORT_DEFAULT = re.compile(r"\|(?:\s|\\[nrt])*d\b")


def may_have_optional_inputs(linked: LinkedTemplate) -> bool:
    """Tell from the documents alone, since finding a template's inputs takes longer than its first render.

    A misspelt input that is required is an error anyway, so a prompt with no optional one is never watched.
    """
    for member in linked.lineage() if linked.dependencies else (linked,):
        document = member.document
        if "default" in document or "defined" in document or ("|" in document and _SHORT_DEFAULT.search(document)):
            return True
    return False


class Watched(View):
    """Looks at the names in the first calls, and then in a sample. `settings` are names that belong in the config."""

    def __init__(self, inner: Renderer, linked: LinkedTemplate, settings: Container[str] = ()) -> None:
        super().__init__(inner)
        self._linked, self._settings = linked, settings
        self._seen: set[str] = linked.memo.setdefault(("inputs seen", bool(settings)), set())

    def _make_text(self) -> RenderText:
        return self._watching(self._inner.text)

    def _make_messages(self) -> RenderMessages:
        return self._watching(self._inner.messages)

    def _watching(self, render: Callable[[Values], T]) -> Callable[[Values], T]:
        has_seen = self._seen.issuperset
        is_looked_at = chain(repeat(True, _FIRST_CALLS), cycle([True, *[False] * (_ONE_CALL_IN - 1)]))

        def watched(values: Values) -> T:
            result = render(values)
            if next(is_looked_at) and not has_seen(values):
                self._look_at(values)
            return result

        return watched

    def _look_at(self, values: Values) -> None:
        linked = self._linked
        if len(self._seen) > _MOST_NAMES:
            return
        inputs = linked.interface.inputs
        declared = {name for template in linked.lineage() for name in template.model.inputs}
        omitted = [name for name, spec in inputs.items() if not spec.required and name not in values]
        for name in values.keys() - self._seen - inputs.keys() - declared:
            if meant := nearest(name, omitted, cutoff=0.75):
                linked.warn_once(f"{name!r} is no input, so it is ignored. Did you mean {meant!r}?")
            elif name in self._settings:
                linked.warn_once(f"{name!r} is no input, so it is ignored. For a setting, use with_config({name}=...).")
        self._seen.update(values)
