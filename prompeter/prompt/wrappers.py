"""Renderers that wrap another, to log its results, supply inputs or read its history differently."""

import logging
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from prompeter.errors import escape_controls
from prompeter.render.chat_renderer import ChatRenderer, ReadHistory
from prompeter.render.lazy import lazy
from prompeter.render.renderer import Interface, Renderer, RenderMessages, RenderText
from prompeter.render.transcript import transcript
from prompeter.render.values import Values, copy_containers

T = TypeVar("T")


class View(Renderer):
    """Behaves like the renderer that it wraps. Each subclass changes one thing."""

    def __init__(self, inner: Renderer) -> None:
        self._inner = inner

    def _make_text(self) -> RenderText:
        return self._inner.text

    def _make_messages(self) -> RenderMessages:
        return self._inner.messages

    def preview(self) -> str:
        return self._inner.preview()

    @property
    def interface(self) -> Interface:
        return self._inner.interface


class Logged(View):
    """Logs each result. Prompts hold user data, so no logger's level can switch this on."""

    def __init__(self, inner: Renderer, ref: str) -> None:
        super().__init__(inner)
        self._ref = ref
        self._logger = logging.getLogger("prompeter.render")
        self._logger.setLevel(logging.DEBUG)

    def _make_text(self) -> RenderText:
        return lambda values: self._logged(self._inner.text(values), str)

    def _make_messages(self) -> RenderMessages:
        return lambda values: self._logged(self._inner.messages(values), transcript)

    def _logged(self, result: T, as_text: Callable[[T], str]) -> T:
        text = escape_controls(as_text(result))
        if self._logger.hasHandlers():
            self._logger.debug("rendered %s:\n%s", self._ref, text)
        else:  # Python's last-resort handler shows only warnings
            print(f"rendered {self._ref}:\n{text}", file=sys.stderr)
        return result


class Bound(View):
    """Supplies the inputs that `Prompt.partial` was given."""

    def __init__(self, inner: Renderer, values: Values) -> None:
        super().__init__(inner)
        self._values = values

    def _make_text(self) -> RenderText:
        return lambda values: self._inner.text(self._with(values))

    def _make_messages(self) -> RenderMessages:
        return lambda values: self._inner.messages(self._with(values))

    def _with(self, values: Values) -> dict[str, Any]:
        bound = {name: copy_containers(value) for name, value in self._values.items() if values.get(name) is None}
        return {**values, **bound}

    @lazy
    def interface(self) -> Interface:
        inner = self._inner.interface
        inputs = {
            name: spec._replace(required=False, conditional=False, default=self._values[name])
            if name in self._values
            else spec
            for name, spec in inner.inputs.items()
        }
        return inner._replace(inputs=inputs)


class _WithHistory(View):
    def __init__(self, inner: ChatRenderer, read_history: ReadHistory) -> None:
        super().__init__(inner)
        self.messages = inner.messages_with(read_history)


def with_history(renderer: Renderer, read_history: ReadHistory) -> Renderer:
    """Return a renderer whose messages hold what `read_history` makes of each placeholder's items."""
    return _WithHistory(renderer, read_history) if isinstance(renderer, ChatRenderer) else renderer
