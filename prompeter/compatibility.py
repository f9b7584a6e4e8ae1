"""The release gate: whether a call that works with one version could fail with another."""

from collections.abc import Iterator

from prompeter.prompt import Prompt
from prompeter.templates.inputs import InputSpec
from prompeter.templates.renderer import Interface
from prompeter.templates.values import accepts


def breaking_changes(old: Prompt, new: Prompt) -> list[str]:
    """Name each way in which moving callers from `old` to `new` could make a call fail."""
    return [] if old.digest == new.digest else list(_changes(old.interface, new.interface))


def release_blockers(old: Prompt, new: Prompt) -> list[str]:
    """Return the breaking changes as lines that name the two versions."""
    return [f"{old.ref} -> {new.version}: {change}" for change in breaking_changes(old, new)]


def _changes(old: Interface, new: Interface) -> Iterator[str]:
    for name, spec in new.inputs.items():
        if name in old.inputs:
            yield from _input_changes(old.inputs[name], spec, old)
        elif spec.required:
            yield f"new required input {name!r}"
    yield from (f"section {name!r} was removed" for name in old.sections if name not in new.sections)
    yield from (f"block {name!r} was removed" for name in old.blocks if name not in new.blocks)
    yield from (f"filter {name!r} is newly needed" for name in new.filters if name not in old.filters)
    for name in new.undeclared:
        if name in old.inputs:
            yield f"input {name!r} is no longer declared, so passing it is an error"


def _input_changes(old: InputSpec, new: InputSpec, before: Interface) -> Iterator[str]:
    name = new.name
    if new.required and not old.required:
        yield (f"input {name!r} lost its default" if old.default is not None else f"input {name!r} is now required")
    elif new.required and old.conditional and not new.conditional:
        yield f"input {name!r} is now needed in every call"
    if not accepts(new.type, old.type):
        yield f"input {name!r} changed type from {old.type or 'any'} to {new.type}"
    for key in new.keys:
        # The call's own value for a variable serves every item.
        variable = before.inputs.get(key.partition(".metadata.")[2]) if before.sections else None
        if key not in old.keys and not (variable and variable.required):
            lost = " (it lost its default)" if variable and variable.default is not None else ""
            yield f"new required key {name}{key}{lost}"
