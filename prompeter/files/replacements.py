"""The prompts of one folder, with an application's overrides and replacements."""

import os
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from prompeter.errors import TemplateError, nearest, quoted
from prompeter.files.drafts import link_entry
from prompeter.files.entry import ReadOptions
from prompeter.files.template_file import read_one
from prompeter.names import TEMPLATE_SUFFIXES, Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import Draft, Fetch, link_one
from prompeter.prompt.prompt import Prompt, unwrap, with_content
from prompeter.prompt.prompt_set import Overrides, PromptSet, Replacements, folder_key
from prompeter.render.syntaxes import has_jinja_statement
from prompeter.templates.document import validate


def make_prompt_set(
    folder: str,
    members: Mapping[str, Prompt],
    fetch: Fetch,
    options: ReadOptions,
    overrides: Overrides | None,
    replacements: Replacements | None,
) -> PromptSet:
    """Make a set of `members`, given by the keys of their full names. `options` and `fetch` serve replacements."""
    start = folder_key(folder)
    prompts, unlisted = {}, set()
    for key, prompt in members.items():
        is_former_name = fold(prompt.name) != key
        name = (key if is_former_name else prompt.name).split("/", start.count("/"))[-1]
        prompts[name] = prompt
        if is_former_name and fold(prompt.name) in members:  # It can be asked for, but the prompt is listed once.
            unlisted.add(name)
    stored = PromptSet(repr(folder), prompts)
    spelling = {fold(name): name for name in prompts}
    for name, replacement in (replacements or {}).items():
        replaced = _replaced(stored[name], _settings("prompts", name, replacement), fetch, options)
        prompts[spelling[fold(name)]] = replaced
    for name, blocks in (overrides or {}).items():
        overridden = PromptSet(repr(folder), prompts)[name].override(**_settings("template_overrides", name, blocks))
        prompts[spelling[fold(name)]] = overridden
    return PromptSet(repr(folder), prompts, unlisted)


def _settings(argument: str, name: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        example = "{'template': ...}" if argument == "prompts" else "{'instructions': ...}"
        raise TemplateError(f"{argument}[{name!r}] must be a mapping such as {example}.")
    return value


def _replaced(stored: Prompt, settings: Mapping[str, Any], fetch: Fetch, options: ReadOptions) -> Prompt:
    # Other keys are allowed, since an application may keep its own settings, such as response_model, beside these.
    for key in settings.keys() - {"template", "syntax"}:
        if meant := nearest(key, ("template", "syntax"), cutoff=0.8):
            raise TemplateError(f"replacement of {stored.ref}: unknown key {key!r}. Did you mean {meant!r}?")
    template, syntax = settings.get("template"), settings.get("syntax")
    if template is None:
        return stored

    def pinned_first(ref: Ref) -> LinkedTemplate:
        with suppress(StopIteration):
            return next(p for p in unwrap(stored).lineage() if fold(p.name) == ref.key and ref.selector == "latest")
        return fetch(ref)

    kept = {key: value for key, value in unwrap(stored).data().items() if key in ("config", "inputs", "role")}
    name = f"replacement of {stored.name}"
    if _is_path(template):
        options = options._replace(syntax=syntax)
        entry = read_one(Path(template.strip() if isinstance(template, str) else template), options)
        own = entry.template.model_dump(exclude_unset=True, exclude={"name", "based_on"})
        merged = validate({key: value for key, value in kept.items() if key in type(entry.template).model_fields} | own)
        draft = link_entry(entry._replace(template=merged), name, pinned_first, unwrap(stored).options, options)
    else:
        try:
            inline = validate(kept | {"template": template, "syntax": syntax or _inline_syntax(template)})
            draft = link_one(Draft(name, inline), pinned_first, unwrap(stored).options)
        except TemplateError as error:
            raise error.within(name) from None
    if dropped := [name for name in stored.inputs if name not in draft.interface.inputs]:
        warnings.warn(f"the replacement of {stored.ref} does not use the inputs {quoted(dropped)}.", stacklevel=4)
    return with_content(stored, draft)


def _is_path(template: Any) -> bool:
    if not isinstance(template, str):
        return isinstance(template, os.PathLike)
    return "\n" not in template.strip() and template.strip().lower().endswith(TEMPLATE_SUFFIXES)


def _inline_syntax(text: Any) -> str:
    if isinstance(text, str) and (has_jinja_statement(text) or re.search(r"\{\{-?\s*[^\W\d]", text)):
        raise TemplateError(
            "this looks like Jinja, but inline text fills in {name}. "
            "Put 'syntax': 'jinja2' beside it, or 'syntax': 'format' if the braces are meant as text."
        )
    return "format"
