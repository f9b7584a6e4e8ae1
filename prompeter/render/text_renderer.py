"""Renders text templates, and holds what they share with chats."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from prompeter.errors import Field, RenderError, TemplateError
from prompeter.limits import Limits
from prompeter.render.body import Body, PlainBody
from prompeter.render.budget import Budget
from prompeter.render.code import Code
from prompeter.render.conditions import ALWAYS, EACH, Needs, add_need, spelt
from prompeter.render.explanations import NOT_INPUTS
from prompeter.render.inputs import Declaration, Declared, missing_inputs
from prompeter.render.lazy import lazy
from prompeter.render.renderer import Interface, Renderer, RenderMessages, RenderText
from prompeter.render.values import Filters, Values


class Wording(NamedTuple):
    """The parsed texts of a text or chat template."""

    texts: Mapping[Field, Any]
    """Jinja sources or, in the other syntaxes, literals and names in turn."""
    is_jinja: bool
    inputs: Mapping[str, Declaration]
    links: Mapping[str, "TextRenderer"]
    """The renderer of each template that the texts name."""


class WrittenRenderer(Renderer):
    placeholders: tuple[str, ...] = ()

    def __init__(self, wording: Wording, filters: Filters, limits: Limits) -> None:
        self._limits = limits
        self._jinja, linked = wording.is_jinja, wording.links
        self.declared: Declared = Declared(wording.inputs, [other.declared for other in linked.values()])
        self.bodies: dict[Field, Body]
        if self._jinja:
            from prompeter.render.jinja.program import JinjaBody

            bodies = {target: other.body for target, other in linked.items()}
            self.bodies = {f: JinjaBody(s, bodies, self.declared, filters, limits) for f, s in wording.texts.items()}
        else:
            self.bodies = {field: PlainBody(pieces, self.declared) for field, pieces in wording.texts.items()}

    def _compile(self, body: Body, field: Field = (), *, check_types: bool = False) -> Callable[..., str]:
        code = Code(self._limits)
        if check_types:
            code.line(f"{code.constant(self._check_types)}(values)")
        return code.finish(body.lower(code), self._missing, field)

    def _check_types(self, values: Values) -> None:
        self.declared.check_types(values, self.used_inputs, none_is_a_value=self._jinja)

    def _missing(self, first: str, values: Values) -> RenderError:
        if values.get(first) is not None:
            return RenderError(f"an import or include hides the input {first!r}. End that tag with 'with context'.")
        inputs = self.interface.inputs
        missing = {name: "" for name, spec in inputs.items() if spec.required and not self._passed(name, values)}
        error = missing_inputs(missing | {first: ""}, values, inputs)
        error.hint = NOT_INPUTS.get(first) if self._jinja else None
        return error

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


class TextRenderer(WrittenRenderer):
    def __init__(self, wording: Wording, role: str, filters: Filters, limits: Limits) -> None:
        super().__init__(wording, filters, limits)
        self.body = self.bodies["template",]
        self._role = role

    def _make_text(self) -> RenderText:
        return self._compile(self.body, check_types=bool(self.declared.types))

    def _make_messages(self) -> RenderMessages:
        role, text = self._role, self.text
        return lambda values: [{"role": role, "content": text(values)}]

    def preview(self) -> str:
        return self.body.preview(Budget(self._limits))
