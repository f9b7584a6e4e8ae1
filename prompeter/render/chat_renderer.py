"""Renders chat templates."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel

from prompeter.errors import Field, RenderError
from prompeter.limits import Limits
from prompeter.render.arguments import ArgumentsBody, checked_arguments, is_arguments
from prompeter.render.budget import Budget
from prompeter.render.items import as_list
from prompeter.render.lazy import lazy
from prompeter.render.renderer import RenderMessages, RenderText
from prompeter.render.text_renderer import Wording, WrittenRenderer
from prompeter.render.transcript import flattened, transcript
from prompeter.render.values import Filters, Message, Values, copy_containers, readable_json

ReadHistory = Callable[[str, list[Any]], list[Any]]
"""Given a placeholder's name and its items, returns what takes its place among the messages."""


def not_a_message(place: str) -> RenderError:
    message = f"{place} must be a message such as {{'role': 'user', 'content': 'Hi'}}."
    return RenderError(message, code="invalid_message", details={"place": place})


def _refuse(messages: list[Message], item: Any, place: str) -> None:
    raise not_a_message(place)


class ChatRenderer(WrittenRenderer):
    add_translated: Callable[[list[Message], Any, str], None] = staticmethod(_refuse)
    """Adds a history item that has no role. A linked template sets a function that knows the providers."""

    def __init__(self, wording: Wording, stored: Mapping[int, Message], filters: Filters, limits: Limits) -> None:
        """`stored` has the messages as written, by their index. Each field in `wording` leads to a text in them."""
        super().__init__(wording, filters, limits)
        self._wording, self._stored, self._filters = wording, stored, filters
        self.placeholders = tuple(message["placeholder"] for message in stored.values() if "placeholder" in message)
        for field in () if wording.is_jinja else filter(is_arguments, wording.texts):
            self.bodies[field] = ArgumentsBody(wording.texts[field], self.declared)

    def only(self, role: str) -> "ChatRenderer":
        """Return a renderer of the stored messages of one role."""
        stored = {index: message for index, message in self._stored.items() if message.get("role") == role}
        texts = {field: text for field, text in self._wording.texts.items() if field[1] in stored}
        return ChatRenderer(self._wording._replace(texts=texts), stored, self._filters, self._limits)

    def _make_text(self) -> RenderText:
        messages = self.messages_with(self.read_history, flattened)
        return lambda values: transcript(messages(values))

    def _make_messages(self) -> RenderMessages:
        return self.messages_with(self.read_history)

    @lazy
    def _texts(self) -> dict[Field, Callable[..., str]]:
        return {field: self._compile(body, field) for field, body in self.bodies.items()}

    def messages_with(self, read_history: ReadHistory, finish: Callable[[Message], Message] = dict) -> RenderMessages:
        """Return a function like `messages`. Each stored message that is more than a text goes through `finish`."""
        texts = self._texts
        turns = [
            (index, message.get("role"), texts.get(("messages", index, "content")) if len(message) == 2 else None)
            for index, message in self._stored.items()
        ]

        def render(values: Values) -> list[Message]:
            if self.declared.types:
                self._check_types(values)
            messages, room, budget = [], self._limits.output, Budget(self._limits) if self._jinja else None
            for index, role, render_text in turns:
                if render_text:
                    messages.append({"role": role, "content": (text := render_text(values, room, budget))})
                    room -= len(text)
                elif role:
                    message, room = self._render_parts(index, values, room, budget)
                    messages.append(finish(message))
                else:
                    name = self._stored[index]["placeholder"]
                    messages += read_history(name, self._history(name, values))
            return messages

        return render

    def _render_parts(self, index: int, values: Values, room: int, budget: Budget | None) -> tuple[Message, int]:
        """Return a message, and the room that is left after it."""

        def text_at(field: Field) -> str:
            nonlocal room
            room -= len(text := self._texts[field](values, room, budget))
            return checked_arguments(text, field) if is_arguments(field) else text

        return self._filled(self._stored[index], ("messages", index), text_at), room

    def _filled(self, value: Any, field: Field, text_at: Callable[[Field], str]) -> Any:
        if isinstance(value, list):
            return [self._filled(member, (*field, index), text_at) for index, member in enumerate(value)]
        if isinstance(value, dict):
            filled = {key: self._filled(member, (*field, key), text_at) for key, member in value.items()}
            return readable_json(filled) if is_arguments(field) else filled
        return text_at(field) if field in self.bodies else value

    def _history(self, name: str, values: Values) -> list[Any]:
        history = values.get(name)
        if history is None and (history := copy_containers(self.declared.defaults.get(name))) is None:
            raise self._missing(name, values)
        return history if type(history) is list else as_list(history, name)

    def read_history(self, name: str, items: list[Any]) -> list[Message]:
        """Pass on whole each item that has a role, and translate the others."""
        messages: list[Message] = []
        for index, item in enumerate(items):
            if type(item) is not dict and isinstance(item, BaseModel) and hasattr(item, "role"):
                item = item.model_dump(exclude_none=True)
            if (type(item) is dict or isinstance(item, Mapping)) and isinstance(item.get("role"), str):
                messages.append(dict(item))
            else:
                self.add_translated(messages, item, f"{name}[{index}]")
        return messages

    def preview(self) -> str:
        budget = Budget(self._limits)

        def shown(index: int, message: Message) -> str:
            filled = self._filled(message, ("messages", index), lambda field: self.bodies[field].preview(budget))
            return transcript([flattened(filled)]) if "role" in message else f"{{{message['placeholder']}}}"

        return "\n".join(shown(*each) for each in self._stored.items())
