"""Renders chat templates."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from prompeter.errors import Field, RenderError
from prompeter.limits import Limits
from prompeter.render.budget import Budget
from prompeter.render.items import as_list
from prompeter.render.renderer import RenderMessages, RenderText
from prompeter.render.text_renderer import Wording, WrittenRenderer
from prompeter.render.transcript import transcript
from prompeter.render.values import Filters, Message, Values, copy_containers


class Turn(NamedTuple):
    """A message of a chat: a role and the field of its text, or a placeholder's name and None."""

    name: str
    field: Field | None


class ChatRenderer(WrittenRenderer):
    def __init__(self, wording: Wording, turns: Sequence[Turn], filters: Filters, limits: Limits) -> None:
        super().__init__(wording, filters, limits)
        self.placeholders = tuple(name for name, field in turns if field is None)
        self._turns = [(name, None if field is None else self.bodies[field]) for name, field in turns]

    def _make_text(self) -> RenderText:
        return lambda values: transcript(self.messages(values))

    def _make_messages(self) -> RenderMessages:
        turns = [(name, body and self._compile(body)) for name, body in self._turns]

        def render(values: Values) -> list[Message]:
            if self.declared.types:
                self._check_types(values)
            messages, room, budget = [], self._limits.output, Budget(self._limits) if self._jinja else None
            for name, render_text in turns:
                if render_text:
                    messages.append({"role": name, "content": (text := render_text(values, room, budget))})
                    room -= len(text)
                else:
                    messages += self._history(name, values)
            return messages

        return render

    def _history(self, name: str, values: Values) -> list[Message]:
        history = values.get(name)
        if history is None and (history := copy_containers(self.declared.defaults.get(name))) is None:
            raise self._missing(name, values)
        return [_message(item, f"{name}[{index}]") for index, item in enumerate(as_list(history, name))]

    def preview(self) -> str:
        budget = Budget(self._limits)
        return "\n".join(
            transcript([{"role": name, "content": body.preview(budget)}]) if body else f"{{{name}}}"
            for name, body in self._turns
        )


def _message(item: Any, place: str) -> Message:
    # An SDK's reply object is what applications usually append to their history.
    message = item.model_dump(exclude_none=True) if isinstance(item, BaseModel) else item
    if not isinstance(message, Mapping) or not isinstance(message.get("role"), str):
        raise RenderError(f"{place} must be a message such as {{'role': 'user', 'content': 'Hi'}}.")
    return dict(message)
