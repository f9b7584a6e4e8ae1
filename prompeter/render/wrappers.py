"""Renderers around another: one that logs, and one that supplies inputs."""

import logging
import sys
from typing import Any

from prompeter.errors import escape_controls
from prompeter.render.lazy import lazy
from prompeter.render.renderer import Interface, Renderer, transcript
from prompeter.render.values import Message, Values, copy_containers


class _Wrapper(Renderer):
    def __init__(self, inner: Renderer) -> None:
        self._inner = inner

    def preview(self) -> str:
        return self._inner.preview()

    @property
    def interface(self) -> Interface:
        return self._inner.interface


class Logged(_Wrapper):
    """Logs each result. Prompts hold user data, so no logger's level can switch this on."""

    def __init__(self, inner: Renderer, ref: str) -> None:
        super().__init__(inner)
        self._ref = ref
        self._logger = logging.getLogger("prompeter.render")
        self._logger.setLevel(logging.DEBUG)

    def text(self, values: Values) -> str:
        text = self._inner.text(values)
        self._log(escape_controls(text))
        return text

    def messages(self, values: Values) -> list[Message]:
        messages = self._inner.messages(values)
        self._log(escape_controls(transcript(messages)))
        return messages

    def _log(self, text: str) -> None:
        if self._logger.hasHandlers():
            self._logger.debug("rendered %s:\n%s", self._ref, text)
        else:  # Python's last-resort handler shows only warnings
            print(f"rendered {self._ref}:\n{text}", file=sys.stderr)


class Bound(_Wrapper):
    """Supplies the inputs that `Prompt.partial` was given."""

    def __init__(self, inner: Renderer, values: Values) -> None:
        super().__init__(inner)
        self._values = values

    def text(self, values: Values) -> str:
        return self._inner.text(self._with(values))

    def messages(self, values: Values) -> list[Message]:
        return self._inner.messages(self._with(values))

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
