"""Finds what must fail, so that a publish can refuse it before a caller runs into it."""

import json
from collections.abc import Iterator

from prompeter.errors import Problem
from prompeter.prompt.linked import LinkedTemplate
from prompeter.providers.checks import config_problems
from prompeter.review.inputs import SECTION_LISTS, is_jinja
from prompeter.review.message_failures import message_failures
from prompeter.review.samples import EMPTY
from prompeter.templates.text import ChatTemplate


def certain_failures(template: LinkedTemplate) -> list[Problem]:
    """Return what makes every render fail, or every request."""
    model = template.model
    of_requests = [*config_problems(model.config), *message_failures(model)]
    return [*of_requests, *_list_failures(template), *_jinja_failures(template, True)]


def branch_failures(template: LinkedTemplate) -> list[Problem]:
    """Return what makes only some calls fail, such as a fault in a branch, loop or macro. These are warnings."""
    return [*_null_defaults(template), *_jinja_failures(template, False)]


def _null_defaults(template: LinkedTemplate) -> Iterator[Problem]:
    """Find an input that ``default: null`` was meant to make optional."""
    for name, declared in template.model.inputs.items():
        spec = template.interface.inputs.get(name)
        if spec and spec.required and "default" in declared.model_fields_set:
            empty = json.dumps(EMPTY.get(spec.type or "", ""))
            guard = f", or read it only behind '{name} is defined'" if is_jinja(template) else ""
            message = f"a null default counts as no default, so {name!r} is still required."
            yield Problem(f"{message} Write 'default: {empty}'{guard}.", ("inputs", name, "default"))


def _jinja_failures(template: LinkedTemplate, on_every_call: bool) -> list[Problem]:
    if not is_jinja(template):
        return []
    from prompeter.review.jinja_failures import find_failures

    return [problem for problem, certain in find_failures(template).items() if certain == on_every_call]


def _list_failures(template: LinkedTemplate) -> Iterator[Problem]:
    """Find a placeholder, or the input of a section, that is declared to be anything but a list."""
    model = template.model
    if isinstance(model, ChatTemplate):
        lists = {message.placeholder for message in model.messages}
    else:
        lists = set(SECTION_LISTS if model.kind == "sections" else ())
    for name, declared in model.inputs.items():
        if name in lists and declared.type not in (None, "list", "object") and name in template.interface.inputs:
            message = f"{name!r} takes a list, so no value of type {declared.type} can be rendered."
            yield Problem(message, ("inputs", name, "type"), code="always_fails", hint="Declare it as a list.")
