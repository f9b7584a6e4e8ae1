"""Renders text and chat templates from their bodies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from prompeter.errors import Field, Problem, RenderError, TemplateError
from prompeter.templates.body import Body, PlainBody
from prompeter.templates.conditions import ALWAYS, EACH, Needs, add_need, spelt
from prompeter.templates.inputs import Declared, MissingInputError, missing_inputs
from prompeter.templates.items import as_list
from prompeter.templates.lazy import lazy
from prompeter.templates.renderer import Interface, Renderer, transcript
from prompeter.templates.values import Filters, Message, Values, fresh

if TYPE_CHECKING:
    from prompeter.templates.text import ChatTemplate, TextTemplate, WrittenTemplate


class _WrittenRenderer(Renderer):
    placeholders: tuple[str, ...] = ()

    def __init__(self, template: WrittenTemplate, links: Mapping[str, Renderer], filters: Filters) -> None:
        self._jinja = template.syntax == "jinja2"
        linked = _text_renderers(template, links) if self._jinja else {}
        self.declared: Declared = Declared(template.inputs, [other.declared for other in linked.values()])
        self.bodies: dict[Field, Body]
        if self._jinja:
            from prompeter.templates.jinja.program import JinjaBody

            bodies = {target: other.body for target, other in linked.items()}
            self.bodies = {f: JinjaBody(s, bodies, self.declared, filters) for f, s in template.parsed().items()}
        else:
            self.bodies = {field: PlainBody(pieces, self.declared) for field, pieces in template.parsed().items()}

    def _missing(self, first: MissingInputError, values: Values) -> RenderError:
        if self._passed(first.name, values) and values[first.name] is not None:
            return RenderError(
                f"an import or include hides the input {first.name!r}. End that tag with 'with context'."
            )
        inputs = self.interface.inputs
        missing = {name: "" for name, spec in inputs.items() if spec.required and not self._passed(name, values)}
        return missing_inputs(missing | {first.name: ""}, values, inputs)

    def _passed(self, name: str, values: Values) -> bool:
        return name in values if self._jinja else values.get(name) is not None

    @lazy
    def interface(self) -> Interface:
        needs: Needs = {}
        for body in self.bodies.values():
            for path, condition in body.needs.items():
                add_need(needs, path, condition)
        needs.update({(name,): ALWAYS for name in self.placeholders})
        keys: dict[str, list[str]] = {}
        for path, condition in needs.items():
            if path[1:] and condition:
                keys.setdefault(path[0], []).append(spelt(path[1:]))
        inputs = {
            name: self.declared.spec(
                name,
                required=bool(condition),
                conditional=condition != ALWAYS,
                implied="list" if name in self.placeholders else None,
                keys=_deepest(keys.get(name, [])),
            )
            for (name, *below), condition in needs.items()
            if not below
        }
        return Interface(
            inputs,
            needs,
            blocks=tuple(dict.fromkeys(block for body in self.bodies.values() for block in body.blocks)),
            filters=tuple(dict.fromkeys(name for body in self.bodies.values() for name in body.filters)),
        )

    def verify(self, filters: Iterable[str]) -> None:
        for field, body in self.bodies.items():
            try:
                body.verify(filters)
            except TemplateError as error:
                raise error.within(field=field) from None


def _deepest(keys: list[str]) -> list[str]:
    """Leave out ``[]`` where ``[].url`` says as much."""
    owners = {key[: at + len(EACH)] for key in keys for at in range(len(key) - len(EACH)) if key.startswith(EACH, at)}
    return [key for key in keys if key not in owners]


def _text_renderers(template: WrittenTemplate, links: Mapping[str, Renderer]) -> dict[str, TextRenderer]:
    """Return the renderer of each template that this one names, in the order of its text."""
    linked = {}
    for target, line, field in template.references():
        if not isinstance(other := links.get(target), TextRenderer):
            message = (
                f"{target!r} is not a text template, so it cannot be extended, included or imported."
                if other
                else f"this needs {target!r}. Publish both, and render the prompt that the registry returns."
            )
            raise TemplateError(Problem(message, field, line))
        linked[target] = other
    return linked


class TextRenderer(_WrittenRenderer):
    def __init__(self, template: TextTemplate, links: Mapping[str, Renderer], filters: Filters) -> None:
        super().__init__(template, links, filters)
        self.body = self.bodies["template",]
        self._role = template.role

    def text(self, values: Values) -> str:
        if self.declared.types:
            self.declared.check_types(values, self, none_is_a_value=self._jinja)
        try:
            return self.body.render(values)
        except MissingInputError as error:
            raise self._missing(error, values) from None

    def messages(self, values: Values) -> list[Message]:
        return [{"role": self._role, "content": self.text(values)}]

    def preview(self) -> str:
        return self.body.preview()


class ChatRenderer(_WrittenRenderer):
    def __init__(self, template: ChatTemplate, links: Mapping[str, Renderer], filters: Filters) -> None:
        super().__init__(template, links, filters)
        self.placeholders = tuple(message.placeholder for message in template.messages if message.placeholder)
        self._turns: list[tuple[str, Body | None]] = [
            (message.placeholder or str(message.role), self.bodies.get(("messages", index, "content")))
            for index, message in enumerate(template.messages)
        ]
        """A role and its body, or a placeholder's name and None."""

    @lazy
    def _in_one_budget(self) -> Callable[..., Any] | None:
        if not self._jinja:
            return None
        from prompeter.templates.jinja.budget import within_budget

        for body in self.bodies.values():
            body.prepare()  # or the first render would be charged for compiling
        return within_budget

    def text(self, values: Values) -> str:
        return transcript(self.messages(values))

    def messages(self, values: Values) -> list[Message]:
        if self.declared.types:
            self.declared.check_types(values, self, none_is_a_value=self._jinja)
        try:
            return self._in_one_budget(self._messages, values) if self._in_one_budget else self._messages(values)
        except MissingInputError as error:
            raise self._missing(error, values) from None

    def _messages(self, values: Values) -> list[Message]:
        messages = []
        for name, body in self._turns:
            if body:
                messages.append({"role": name, "content": body.render(values)})
            else:
                messages += self._history(name, values)
        return messages

    def _history(self, name: str, values: Values) -> list[Message]:
        history = values.get(name)
        if history is None and (history := fresh(self.declared.defaults.get(name))) is None:
            raise MissingInputError(name)
        return [_message(item, f"{name}[{index}]") for index, item in enumerate(as_list(history, name))]

    def preview(self) -> str:
        def lines() -> str:
            return "\n".join(
                transcript([{"role": name, "content": body.preview()}]) if body else f"{{{name}}}"
                for name, body in self._turns
            )

        return str(self._in_one_budget(lines)) if self._in_one_budget else lines()


def _message(item: Any, place: str) -> Message:
    # An SDK's reply object is what applications usually append to their history.
    message = item.model_dump(exclude_none=True) if isinstance(item, BaseModel) else item
    if not isinstance(message, Mapping) or not isinstance(message.get("role"), str):
        raise RenderError(f"{place} must be a message such as {{'role': 'user', 'content': 'Hi'}}.")
    return dict(message)
