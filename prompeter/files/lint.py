"""Checks template files without storing them, and points out likely mistakes."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from prompeter.errors import Field, Problem, did_you_mean, nearest
from prompeter.files.folder import Folder, Skipped
from prompeter.files.folder_cases import folder_cases
from prompeter.files.plain_text import with_all_names
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import Fetch, candidates, neighbour
from prompeter.prompt.options import RenderOptions
from prompeter.providers.apis import APIS, SETTINGS
from prompeter.render.syntaxes import has_jinja_statement
from prompeter.review.failures import branch_failures
from prompeter.templates.base import Template
from prompeter.templates.model import texts_in
from prompeter.templates.sections import snippets
from prompeter.templates.text import ChatTemplate, TextTemplate, WrittenTemplate

_WARNINGS_PER_FILE = 20
# Front matter often has keys of these names that were never meant as settings.
_LIKELY_SETTINGS = SETTINGS - {"background", "conversation", "image", "include", "input", "prompt", "speed", "text"}
_VARIABLE = re.compile(r"\{\{ *[^\W\d][\w.]* *(?:\|[^{}]*)?\}\}")
_SINGLE_BRACES = re.compile(r"(?<![{$\\\w}])\{([a-z_][a-z0-9_]+)\}(?!\})"), r"For an input, write {{ \1 }}."
_EXPRESSION = (
    re.compile(r"\{\{ *\w+(?:[-.| ]+\w+){1,3} *\}\}"),
    "Only a plain name is filled in, unless the syntax is jinja2.",
)
_HYPHENATED = re.compile(r"\{\{ *[^\W\d]\w*(?:-[^\W\d]\w*)+ *\}\}")
_LOOKALIKES = {"jinja2": [_SINGLE_BRACES], "variables": [_SINGLE_BRACES, _EXPRESSION]}


class CheckReport(NamedTuple):
    valid: list[str]
    errors: list[Problem]
    warnings: list[Problem]
    """Likely mistakes; an import accepts them."""
    skipped: list[Skipped]


def check(folder: Folder, fetch: Fetch, options: RenderOptions) -> CheckReport:
    prompts = folder.link(fetch, options)
    valid = [prompt.name for prompt in prompts.values()]
    warnings = [folder.entries[key].origin.place(warning) for key, warning in find_warnings(prompts, prompts)]
    for cases in folder_cases(folder, prompts, fetch, options).values():
        folder.problems += cases.failures()
        warnings += cases.warnings()
    return CheckReport(valid, folder.problems, warnings, folder.skipped)


def find_warnings(keys: Iterable[str], prompts: dict[str, LinkedTemplate]) -> list[tuple[str, Problem]]:
    """Return the warnings in some of a folder's prompts, each with its prompt's key."""
    bases = {base.digest for prompt in prompts.values() for base in prompt.dependencies.values()}
    return [
        (key, warning)
        for key in keys
        for warning in islice(
            chain(_warnings(prompts[key], prompts[key].digest in bases), _hidden_neighbours(prompts[key], prompts)),
            _WARNINGS_PER_FILE,
        )
    ]


def _hidden_neighbours(prompt: LinkedTemplate, prompts: dict[str, LinkedTemplate]) -> Iterator[Problem]:
    for target, line, field in prompt.model.references():
        beside, used = neighbour(target, prompt.name), prompt.dependencies[target]
        hidden = [prompts[ref.key] for ref in candidates(beside) if ref.key in prompts] if beside else []
        if hidden and used.key not in (other.key for other in hidden):
            message = f"{target!r} means {used.name!r} at the root, not its neighbour {hidden[0].name!r}."
            yield Problem(f"{message} To use the neighbour, write {beside!r}.", field, line)


def _warnings(prompt: LinkedTemplate, is_base: bool) -> Iterator[Problem]:
    template = prompt.model
    yield from _warnings_in_text(template) if isinstance(template, WrittenTemplate) else _warnings_in_sections(template)
    yield from branch_failures(prompt)
    for name, declared in template.inputs.items():
        if not is_base and not declared.ignored and name not in prompt.interface.inputs:
            hint = did_you_mean(name, prompt.interface.inputs)
            yield Problem(f"{name!r} is declared but never used.{hint}", ("inputs", name))
    for key in template.metadata:
        if key in _LIKELY_SETTINGS:
            yield Problem(f"{key!r} is kept as metadata, and never reaches the model.", key=key)
        elif key not in TextTemplate.model_fields and (meant := nearest(key, TextTemplate.model_fields, cutoff=0.85)):
            yield Problem(f"{key!r} is kept as metadata. Did you mean the field {meant!r}?", key=key)
    yield from _misspelt_settings(template.config, ("config",))
    yield from _unfilled_variables(template, prompt.interface.inputs)


def _misspelt_settings(settings: dict[str, Any], field: Field) -> Iterator[Problem]:
    known = {*SETTINGS, *APIS}
    for key, value in settings.items():
        if key in APIS and isinstance(value, dict):
            yield from _misspelt_settings(value, (*field, key))
        elif key not in known and (meant := nearest(key, known, cutoff=0.85)):
            yield Problem(f"no SDK knows {key!r}. Did you mean {meant!r}?", (*field, key))


def _unfilled_variables(template: Template, inputs: Iterable[str]) -> Iterator[Problem]:
    """Find what looks like an input in a text that is no template: a setting, a name or an id."""
    texts = list(texts_in(template.config, ("config",)))
    if isinstance(template, ChatTemplate):
        messages = texts_in([message.data() for message in template.messages], ("messages",))
        texts += [(field, text) for field, text in messages if field not in template.parsed()]
    for field, text in texts:
        in_single_braces = (f"{{{name}}}" for name in inputs if f"{{{name}}}" in text)
        if found := next(chain(_VARIABLE.findall(text), in_single_braces), None):
            yield Problem(f"{found} is sent as it stands, since this text is no template. Write the value.", field)


def _warnings_in_sections(template: Template) -> Iterator[Problem]:
    for field, snippet in snippets(template):
        for name in snippet.undeclared():
            hint = "Set 'numbered: true'." if name == "#" else "Add it to meta_data_vars."
            if f"{{{name}}}" in snippet.text:
                message, code = f"{{{name}}} is not declared, so it is sent as it stands.", "undeclared_variable"
            else:
                message = f"sections use single braces, so {{{{ {name} }}}} is sent as it stands. Write {{{name}}}."
                code = "double_braces"
            yield Problem(message, field, code=code, hint=hint)
        if has_jinja_statement(snippet.text):
            message = "{% … %} is sent as it stands, since only a text or a chat has conditions, loops and includes."
            yield Problem(message, field)
        if doubled := next((name for name in snippet.meta_data_vars if f"{{{{{name}}}}}" in snippet.text), None):
            yield Problem(f"sections use single braces, so the value of {doubled!r} is sent within a pair.", field)


def _warnings_in_text(template: WrittenTemplate) -> Iterator[Problem]:
    for field, text in template.wording():
        for pattern, hint in _LOOKALIKES.get(template.syntax, ()):
            first = {match[0]: match for match in reversed(list(islice(pattern.finditer(text), 100)))}
            for match in reversed(first.values()):
                line = text.count("\n", 0, match.start()) + 1
                yield Problem(f"{match[0]} is sent as it stands. {match.expand(hint)}", field, line)
        if template.syntax == "jinja2" and (found := _HYPHENATED.search(text)):
            message = f"{found[0]} is read as a subtraction. For one input, write {found[0].replace('-', '_')}."
            yield Problem(message, field, text.count("\n", 0, found.start()) + 1)
        if template.syntax == "variables" and with_all_names(text)[0] != "variables":
            message = "a name with combining marks is sent as it stands. Use the syntax 'format', and write {name}."
            yield Problem(message, field)
        if template.syntax == "jinja2" and (unprinted := template.parsed()[field].unprinted_line()):
            yield Problem("text outside the blocks of a child is never printed. Move it into one.", field, unprinted)
