"""Checks template files without storing them, and points out likely slips."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from prompeter.errors import Problem, did_you_mean, nearest
from prompeter.files.entry import Reading
from prompeter.files.folder import Folder, Paths, Skipped
from prompeter.linking import Fetch, nothing_stored
from prompeter.options import Options
from prompeter.prompt import Prompt
from prompeter.templates.base import Template
from prompeter.templates.section_renderer import SectionRenderer
from prompeter.templates.text import TextTemplate, WrittenTemplate

_SINGLE_BRACES = re.compile(r"(?<![{$\\\w}])\{([a-z_][a-z0-9_]+)\}(?!\})")


class CheckReport(NamedTuple):
    valid: list[str]
    errors: list[Problem]
    warnings: list[Problem]
    """Likely slips; an import accepts them."""
    skipped: list[Skipped]


def check_files(*paths: Paths, **reading: Any) -> CheckReport:
    """Check files as an import would, with no database. `Registry.check` also sees stored bases."""
    return check(Folder(paths, Reading.of(**reading)), nothing_stored, Options())


def check(folder: Folder, fetch: Fetch, options: Options) -> CheckReport:
    prompts = folder.link(fetch, options)
    used_by_children = {base.digest for prompt in prompts.values() for base in prompt.dependencies.values()}
    warnings = [
        folder.entries[key].origin.place(problem)
        for key, prompt in prompts.items()
        for problem in _slips(folder.entries[key].template, prompt, is_base=prompt.digest in used_by_children)
    ]
    return CheckReport([prompt.name for prompt in prompts.values()], folder.problems, warnings, folder.skipped)


def _slips(template: Template, prompt: Prompt, *, is_base: bool) -> Iterator[Problem]:
    if isinstance(renderer := prompt.renderer, SectionRenderer):
        for field, name in renderer.undeclared():
            yield Problem(f"{{{name}}} is not declared, so it is sent as it stands. Add it to meta_data_vars.", field)
        for field, text in template.wording():
            if "{#}" in text and "{#}" in prompt.preview():
                yield Problem("{#} is sent as it stands unless the text has 'numbered: true'.", field)
    if isinstance(template, WrittenTemplate):
        yield from _slips_in_text(template)
    for name in template.inputs:
        if name not in prompt.inputs and not is_base:
            yield Problem(f"{name!r} is declared but never used.{did_you_mean(name, prompt.inputs)}", ("inputs", name))
    for key in template.metadata:
        if key not in TextTemplate.model_fields and (meant := nearest(key, TextTemplate.model_fields, cutoff=0.85)):
            yield Problem(f"{key!r} is kept as metadata. Did you mean the field {meant!r}?", key=key)


def _slips_in_text(template: WrittenTemplate) -> Iterator[Problem]:
    for field, text in template.wording():
        if template.syntax in ("jinja2", "variables"):
            for name, at in {match[1]: match.start() for match in list(_SINGLE_BRACES.finditer(text))[19::-1]}.items():
                message = f"{{{name}}} is sent as it stands. For an input, write {{{{ {name} }}}}."
                yield Problem(message, field, text.count("\n", 0, at) + 1)
        if template.syntax == "jinja2" and (line := template.parsed()[field].unprinted_line()):
            yield Problem("text outside the blocks of a child is never printed. Move it into one.", field, line)
