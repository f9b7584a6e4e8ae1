"""What an application chooses about all its renders, and the wrappers that apply a choice."""

import logging
import sys
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from prompeter.errors import PrompeterError, brief, harmless
from prompeter.templates.renderer import Interface, Renderer, transcript
from prompeter.templates.values import Filters, Message, Values, fresh


class Options(NamedTuple):
    filters: Filters = MappingProxyType({})
    log_renders: bool = False

    @classmethod
    def of(cls, filters: Filters | None, log_level: int | str | None) -> "Options":
        if not isinstance(filters or {}, Mapping) or not all(map(callable, (filters or {}).values())):
            raise PrompeterError("filters must map names to functions, as in filters={'shout': str.upper}.")
        level = logging.getLevelNamesMapping().get(log_level.upper()) if isinstance(log_level, str) else log_level
        if log_level is not None and not isinstance(level, int):
            raise PrompeterError(f"unknown log_level {brief(log_level)}. Use 'DEBUG' to log rendered prompts.")
        return cls(dict(filters or {}), level is not None and logging.NOTSET < level <= logging.DEBUG)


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
        self._log(harmless(text))
        return text

    def messages(self, values: Values) -> list[Message]:
        messages = self._inner.messages(values)
        self._log(harmless(transcript(messages)))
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
        bound = {name: fresh(value) for name, value in self._values.items() if values.get(name) is None}
        return {**values, **bound}

    @cached_property
    def interface(self) -> Interface:
        inner = self._inner.interface
        inputs = {
            name: spec._replace(required=False, conditional=False, default=self._values[name])
            if name in self._values
            else spec
            for name, spec in inner.inputs.items()
        }
        return inner._replace(inputs=inputs)
