"""Renders a section template, and works out its inputs."""

from collections.abc import Iterable, Mapping
from typing import Any

from prompeter.errors import Field, Problem, RenderError, TemplateError
from prompeter.limits import Limits
from prompeter.render.conditions import ALWAYS, Fact, Needs, add_need, given
from prompeter.render.inputs import Declaration, Declared, InputSpec, missing_inputs
from prompeter.render.items import as_list, item_text
from prompeter.render.lazy import lazy
from prompeter.render.renderer import Interface, Renderer, RenderMessages, RenderText
from prompeter.render.section_compiler import SectionCompiler
from prompeter.render.sections import Sections, Snippet
from prompeter.render.transcript import transcript
from prompeter.render.values import Values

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


class SectionRenderer(Renderer):
    def __init__(
        self,
        template: Sections,
        snippets: list[tuple[Field, Snippet]],
        inputs: Mapping[str, Declaration],
        limits: Limits,
    ) -> None:
        self._limits = limits
        self._template = template
        self._snippets = snippets
        self._declared = Declared(inputs)
        self._variables = dict.fromkeys(name for _, snippet in snippets for name in snippet.variables)
        used = {*self._variables, *LISTS, "user_prompt"}
        stray = dict.fromkeys(name for _, snippet in snippets for name in snippet.undeclared)
        self._undeclared = tuple(name for name in stray if name not in used)

    def _make_text(self) -> RenderText:
        compiler, call = self._start()
        return compiler.as_text(self._template, *call)

    def _make_messages(self) -> RenderMessages:
        compiler, call = self._start()
        return compiler.as_messages(self._template, *call)

    def _start(self) -> tuple[SectionCompiler, list[str]]:
        """Compile the checks of a call. Return the names of its examples, its pieces and its question."""
        compiler = SectionCompiler(self._declared, self._limits, self.used_inputs)
        code, call = compiler.code, []
        for name in (*LISTS, "user_prompt"):
            key = code.constant(name)
            call.append(value := code.store(f"values.get({key})"))
            if name == "user_prompt":
                unusual = f"{value} is None"
            else:
                unusual = (
                    f"type({value}) is not list" if getattr(self._template, LISTS[name]) else f"{value} is not None"
                )
            code.line(f"if {unusual}: {value} = {code.constant(self._input)}({key}, values)")
        if self._undeclared or self._declared.types:
            code.line(f"{code.constant(self._check)}(values)")
        return compiler, call

    def _input(self, name: str, values: Values) -> Any:
        """Return the question or a list when it is missing, has a default or is not a plain list."""
        if (value := values.get(name)) is None and (value := self._declared.defaults.get(name)) is None:
            inputs = self.interface.inputs
            required = (name for name, spec in inputs.items() if spec.required and values.get(name) is None)
            raise missing_inputs({name: "pass [] for none" * (name in LISTS) for name in required}, values, inputs)
        if name in LISTS and (value := as_list(value, name)) and not getattr(self._template, LISTS[name]):
            raise RenderError(
                f"{name} was passed, but the template has no '{LISTS[name]}' section to show it in. "
                "Add the section, or leave the list out."
            )
        return value

    def _check(self, values: Values) -> None:
        for name in self._undeclared:
            if values.get(name) is not None:
                raise RenderError(
                    f"{name!r} was passed, but {{{name}}} would reach the model as it stands. "
                    f"Write it in single braces, and declare it with 'meta_data_vars: [{name}]' beside that text."
                )
        self._declared.check_types(values, self.used_inputs)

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
                code = error.code if error.code == "limit_exceeded" else TemplateError.code
                raise TemplateError(Problem(str(error), ("inputs", name, "default"), code=code)) from None

    def _verify_default(self, name: str, default: Any) -> None:
        if name == "user_prompt":
            item_text(default, name)
            return
        # The placeholders are given as defaults, since a passed value would hide the items' own metadata.
        blanks = {variable: Declaration(default=f"{{{variable}}}") for variable in self._variables}
        values = {key: value for key, value in self._placeholders().items() if key not in blanks}
        self._declaring(blanks).text({**values, name: default})

    def preview(self) -> str:
        bare = self._declaring({})  # a placeholder would not have the declared type
        if self._template.style == "continuation":
            return bare.text(self._placeholders())
        return transcript(bare.messages(self._placeholders()))

    def _declaring(self, inputs: Mapping[str, Declaration]) -> "SectionRenderer":
        return SectionRenderer(self._template, self._snippets, inputs, self._limits)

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
