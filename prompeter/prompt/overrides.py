"""An override is a child template that extends the prompt and is never stored."""

from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

from prompeter import limits
from prompeter.errors import Problem, TemplateError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import draft_prompt
from prompeter.render.jinja.checks import unknown_block
from prompeter.render.jinja.source import parse
from prompeter.templates.document import validate
from prompeter.templates.text import WHITESPACE_OPTIONS


def overridden(prompt: LinkedTemplate, blocks: Mapping[str, str]) -> LinkedTemplate:
    """Return a draft that renders like `prompt` with new text in `blocks`."""
    try:
        data, dependencies = prompt.data(), _check(prompt, blocks)
        if "template" in data:
            data["template"] = _child(prompt, blocks, dependencies)
        else:
            for (*path, key), text in prompt.model.wording():
                owner: Any = reduce(getitem, path, data)  # type: ignore[arg-type]
                owner[key] = _overridden_text(prompt, text, blocks, dependencies)
        return draft_prompt(prompt.name, validate(data), dependencies, prompt.options, prompt.interface.filters)
    except TemplateError as error:
        problems = (Problem(problem.message) if problem.field else problem for problem in error.problems)
        raise TemplateError(*problems).within(f"override of {prompt.ref}") from None


def _check(prompt: LinkedTemplate, blocks: Mapping[str, str]) -> dict[str, LinkedTemplate]:
    """Check each text alone, so that none can close its block. Return the templates that they name."""
    if prompt.depth >= 2 * limits.INHERITANCE_DEPTH:
        raise TemplateError("overrides are stacked too deeply. Override the stored prompt, not the last override.")
    pinned = {target: other for member in prompt.lineage() for target, other in member.dependencies.items()}
    used = {}
    for name, text in blocks.items():
        if name not in prompt.interface.blocks:
            raise TemplateError(unknown_block(name, prompt.interface.blocks))
        if not isinstance(text, str):
            raise TemplateError(f"the block {name!r} must be text, not {type(text).__name__}.")
        try:
            references = parse(text).references
        except TemplateError as error:
            raise TemplateError(f"block {name!r}, {error}") from None
        for target in references:
            if target not in pinned:
                raise TemplateError(f"{target!r} is not pinned by this prompt. Publish a child that names it.")
            used[target] = pinned[target]
    return used


def _child(base: LinkedTemplate, blocks: Mapping[str, str], dependencies: dict[str, LinkedTemplate]) -> str:
    while included := base.model.parsed()["template",].sole_include():  # type: ignore[attr-defined]
        base = base.dependencies[included]
    target = f"{base.name}@sha256:{base.digest}"
    dependencies[target] = base
    # A brace at the end of a text would run into the closing tag.
    texts = {name: text[:-1] + "{{ '{' }}" if text.endswith("{") else text for name, text in blocks.items()}
    return f'{{% extends "{target}" %}}' + "".join(
        f"{{% block {name} %}}{text}{{% endblock %}}" for name, text in texts.items()
    )


def _overridden_text(
    prompt: LinkedTemplate, text: str, blocks: Mapping[str, str], dependencies: dict[str, LinkedTemplate]
) -> str:
    """Return one text of a chat with the blocks that it has replaced."""
    alone = validate({"template": text} | {name: getattr(prompt.model, name) for name in WHITESPACE_OPTIONS})
    own = {reference.target: prompt.dependencies[reference.target] for reference in alone.references()}
    base = draft_prompt(prompt.name, alone, own, prompt.options, prompt.interface.filters)
    if mine := {name: block for name, block in blocks.items() if name in base.interface.blocks}:
        return _child(base, mine, dependencies)
    dependencies.update(own)
    return text
