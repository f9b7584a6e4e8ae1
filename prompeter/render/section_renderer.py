"""Checks a call to a section template, and fills the layout that suits it."""

from collections.abc import Iterable, Mapping
from typing import Any

from prompeter import limits
from prompeter.errors import Field, Problem, RenderError, TemplateError
from prompeter.render.conditions import ALWAYS, Fact, Needs, add_need, given
from prompeter.render.inputs import Declaration, Declared, InputSpec, MissingInputError, missing_inputs
from prompeter.render.items import Shape, as_list, flatten_examples, item_metadata, item_text
from prompeter.render.layout import Layout
from prompeter.render.lazy import lazy
from prompeter.render.renderer import Interface, Renderer, transcript
from prompeter.render.section_layout import SectionLayout
from prompeter.render.sections import Sections, Snippet
from prompeter.render.values import Message, Values

LISTS = {"example_texts": "examples", "context_texts": "context"}
"""The list inputs, with the section that shows each."""

# The frames whose variables an item's metadata may fill, with the input and the path to that item.
_ITEM_FRAMES: dict[Field, tuple[str, str]] = {
    ("examples", "context_text", "main_text"): ("example_texts", "[].context[]"),
    ("examples", "question_text"): ("example_texts", "[].question"),
    ("examples", "answer_text"): ("example_texts", "[].answer"),
    ("context", "main_text"): ("context_texts", "[]"),
    ("question",): ("user_prompt", ""),
}
_CACHED_PARTS = 100_000


class SectionRenderer(Renderer):
    def __init__(
        self, template: Sections, snippets: list[tuple[Field, Snippet]], inputs: Mapping[str, Declaration]
    ) -> None:
        self._template = template
        self._snippets = snippets
        self._declared = Declared(inputs)
        self._variables = dict.fromkeys(name for _, snippet in snippets for name in snippet.variables)
        used = {*self._variables, *LISTS, "user_prompt"}
        stray = dict.fromkeys(name for _, snippet in snippets for name in snippet.undeclared)
        self._undeclared = tuple(name for name in stray if name not in used)
        self._guarded = bool(self._undeclared or self._declared.types)
        # What stands for a list that is not passed; None where that is an error.
        self._absent: dict[str, Any] = {
            name: self._declared.defaults.get(name) if getattr(template, section) else []
            for name, section in LISTS.items()
        }
        self._layouts: dict[tuple[int | Shape, int, bool], Layout] = {}
        self._cached_parts = 0

    def text(self, values: Values) -> str:
        return "".join(self._fill(values, False)[0])

    def messages(self, values: Values) -> list[Message]:
        parts, layout = self._fill(values, True)
        messages = []
        for role, span in layout.messages:
            messages.append({"role": role, "content": "".join(parts[span])})
        return messages

    def _fill(self, values: Values, as_messages: bool) -> tuple[list[str], Layout]:
        """This runs on each request: measure any change."""
        examples = values.get("example_texts")
        if type(examples) is not list:
            examples = self._list("example_texts", values)
        pieces = values.get("context_texts")
        if type(pieces) is not list:
            pieces = self._list("context_texts", values)
        question = values.get("user_prompt")
        if question is None and (question := self._declared.defaults.get("user_prompt")) is None:
            raise self._missing(values)

        items: list[Any] = []
        shape: int | Shape = len(examples)
        try:
            for example in examples:
                if type(example) is not dict or "context" in example:
                    raise KeyError
                items.append(example["question"])
                items.append(example["answer"])
        except KeyError:  # some example is more, or less, than a question and an answer
            items, shape = flatten_examples(examples, "example_texts")
        items += pieces
        items.append(question)

        key = shape, len(pieces), as_messages
        layout = self._layouts.get(key) or self._lay_out(*key)
        if self._guarded:
            self._guard(values, layout, items)
        try:
            return layout.fill(values, items), layout
        except MissingInputError:
            raise self._missing(values, layout.missing(values, items)) from None

    def _list(self, name: str, values: Values) -> list[Any]:
        if values.get(name) is not None:
            return as_list(values[name], name)
        if (absent := self._absent[name]) is None:
            raise self._missing(values)
        return absent if type(absent) is list else as_list(absent, name)

    def _lay_out(self, examples: int | Shape, pieces: int, as_messages: bool) -> Layout:
        for (name, section), passed in zip(LISTS.items(), (examples, pieces), strict=True):
            if passed and getattr(self._template, section) is None:
                raise RenderError(
                    f"{name} was passed, but the template has no '{section}' section to show it in. "
                    "Add the section, or leave the list out."
                )
        layout = SectionLayout(self._declared)
        shape = (0,) * examples if isinstance(examples, int) else examples
        (layout.as_messages if as_messages else layout.as_text)(self._template, shape, pieces)
        if self._cached_parts > _CACHED_PARTS:
            self._layouts, self._cached_parts = {}, 0
        self._cached_parts += len(layout.parts) + sum(map(len, layout.parts)) // 100
        self._layouts[examples, pieces, as_messages] = layout
        return layout

    def _guard(self, values: Values, layout: Layout, items: list[Any]) -> None:
        for name in self._undeclared:
            if values.get(name) is not None:
                raise RenderError(
                    f"{name!r} was passed, but {{{name}}} would reach the model as it stands. "
                    f"Write it in single braces, and declare it with 'meta_data_vars: [{name}]' beside that text."
                )
        types = self._declared.types
        self._declared.check_types(values, self.used_inputs)
        for _, name, index in layout.item_holes if types else ():
            if name in types and values.get(name) is None:
                self._declared.check_types({name: item_metadata(items[index]).get(name)}, self.used_inputs)

    def _missing(self, values: Values, variables: dict[str, str] | None = None) -> RenderError:
        inputs = self.interface.inputs
        if variables is None:
            variables = {
                name: "pass [] for none" if name in LISTS else ""
                for name, spec in inputs.items()
                if spec.required and values.get(name) is None
            }
        return missing_inputs(variables, values, inputs)

    @lazy
    def interface(self) -> Interface:
        template, declared = self._template, self._declared
        sections = {name: section for name, section in LISTS.items() if getattr(template, section)}
        needs: Needs = {(name,): ALWAYS for name in ("user_prompt", *sections)}
        called: set[str] = set()  # the variables that no list's items can supply
        keys: dict[str, list[tuple[str, str]]] = {name: [] for name in LISTS}
        for field, snippet in self._snippets:
            holder, item = _ITEM_FRAMES.get(field[:-1], (None, ""))
            for name in snippet.variables:
                facts = [Fact("true", (listed,)) for listed, section in LISTS.items() if section == field[0]]
                facts += [Fact("other", ("an example has context",))] * ("context_text" in field)
                facts += [Fact("other", (f"{holder}{item} lacks {name}",))] * bool(holder)
                add_need(needs, (name,), given(*facts))
                if holder in keys:
                    keys[holder].append((name, f"{item}.metadata.{name}"))
                else:
                    called.add(name)
        inputs: dict[str, InputSpec] = {"user_prompt": declared.spec("user_prompt")}
        for name in sections:
            own = (key for variable, key in keys[name] if variable not in called and variable not in declared.defaults)
            inputs[name] = declared.spec(name, implied="list", keys=dict.fromkeys(own))
        for name in self._variables:
            inputs.setdefault(name, declared.spec(name, required=name in called, conditional=needs[name,] != ALWAYS))
        nested = ["examples.context_text"] * bool(template.examples and template.examples.context)
        return Interface(inputs, needs, (*sections.values(), *nested), undeclared=self._undeclared)

    def verify(self, filters: Iterable[str]) -> None:
        for name in self._declared.defaults.keys() & {*LISTS, "user_prompt"}:
            try:
                self._verify_default(name, self._declared.defaults[name])
            except RenderError as error:
                raise TemplateError(Problem(str(error), ("inputs", name, "default"))) from None

    def _verify_default(self, name: str, default: Any) -> None:
        if name == "user_prompt":
            item_text(default, name)
            return
        # As defaults, the placeholders leave the items' own metadata in place.
        blanks = {variable: Declaration(default=f"{{{variable}}}") for variable in self._variables}
        values = {key: value for key, value in self._placeholders().items() if key not in blanks}
        parts, _ = self._declaring(blanks)._fill({**values, name: default}, False)
        if sum(map(len, parts)) > limits.RENDER_SIZE:
            raise RenderError(f"{limits.RENDER_TOO_LARGE}.")

    def preview(self) -> str:
        bare = self._declaring({})  # a placeholder would not have the declared type
        if self._template.style == "continuation":
            return bare.text(self._placeholders())
        return transcript(bare.messages(self._placeholders()))

    def _declaring(self, inputs: Mapping[str, Declaration]) -> "SectionRenderer":
        return SectionRenderer(self._template, self._snippets, inputs)

    def _placeholders(self) -> dict[str, Any]:
        examples = self._template.examples
        pieces = ["<context>"] * 2
        example = {"question": "<example_question>", "answer": "<example_answer>"}
        own = {"context": pieces} if examples and examples.context else {}
        return {name: f"{{{name}}}" for name in self._variables} | {
            "user_prompt": "<user_question>",
            "example_texts": [{**example, **own}] * 2 if examples else [],
            "context_texts": pieces if self._template.context else [],
        }


def render_part(layout: Layout, values: Values, items: list[Any]) -> str:
    """Render a snippet or a section that was laid out alone."""
    if missing := layout.missing(values, items):
        raise missing_inputs(missing, values, ())
    return "".join(layout.fill(values, items))
