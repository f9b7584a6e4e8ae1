"""Renders only the messages of one role, for `Prompt.only`."""

import re
from typing import Any

from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.wrappers import View
from prompeter.render.chat_renderer import ChatRenderer
from prompeter.render.renderer import Interface, Renderer, RenderMessages, RenderText
from prompeter.render.transcript import flattened
from prompeter.templates.text import TextTemplate


class _OneRole(View):
    """Its text has no role tags, since there is nothing to tell apart."""

    def __init__(self, inner: Renderer, role: str, hidden: tuple[str, ...] = ()) -> None:
        super().__init__(inner)
        self._role, self._hidden = role, hidden

    def _make_text(self) -> RenderText:
        return lambda values: "\n\n".join(flattened(message)["content"] for message in self.messages(values))

    def _make_messages(self) -> RenderMessages:
        return lambda values: [message for message in self._inner.messages(values) if message["role"] == self._role]

    def preview(self) -> str:
        whole = self._inner.preview()  # The preview of a continuation has no role tags.
        return "\n\n".join(re.findall(rf"(?ms)^<{self._role}>\n(.*?)\n</{self._role}>$", whole)) or whole

    @property
    def interface(self) -> Interface:
        inner = self._inner.interface
        return inner._replace(inputs={name: spec for name, spec in inner.inputs.items() if name not in self._hidden})


class _Empty(Renderer):
    interface = Interface({}, {})

    def _make_text(self) -> RenderText:
        return lambda values: ""

    def _make_messages(self) -> RenderMessages:
        return lambda values: []

    def preview(self) -> str:
        return ""


def only_role(linked: LinkedTemplate, role: str) -> Renderer:
    """Return a renderer of the messages of one role, which needs only their inputs."""
    model, renderer = linked.model, linked.renderer
    if isinstance(renderer, ChatRenderer):
        return _OneRole(renderer.only(role), role)
    if isinstance(model, TextTemplate):
        return renderer if model.role == role else _Empty()
    if model.facets.style == "dialog":
        shown = {"system": ["system"], "user": ["examples", "context", "question"], "assistant": ["examples"]}
    else:
        shown = {"system": ["system", "examples", "context"], "user": ["question"]}
    if role not in shown:
        return _Empty()
    inputs = {"system": None, "examples": "example_texts", "context": "context_texts", "question": "user_prompt"}
    hidden = {section: name for section, name in inputs.items() if section not in shown[role]}
    emptied = {section: type(model).model_fields[section].get_default(call_default_factory=True) for section in hidden}
    inner = model.model_copy(update=emptied).build({}, linked.options.filters, linked.options.limits)
    blanks: dict[str, Any] = {name: "" if name == "user_prompt" else [] for name in hidden.values() if name}
    return _OneRole(_Blanked(inner, blanks), role, tuple(blanks))


class _Blanked(View):
    """Replaces the inputs of the sections that were taken out, so that a caller may still pass them."""

    def __init__(self, inner: Renderer, blanks: dict[str, Any]) -> None:
        super().__init__(inner)
        self.messages = lambda values: inner.messages({**values, **blanks})
