"""The release gate: whether a call that works with one version could fail with another."""

from collections.abc import Iterator
from typing import Any

from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.conditions import ALWAYS, EACH, NEVER, Case, Condition, Fact, Path, spelt
from prompeter.render.renderer import Interface
from prompeter.render.values import accepts


def breaking_changes(old: LinkedTemplate, new: LinkedTemplate) -> list[str]:
    """Name each way in which moving callers from `old` to `new` could make a call fail."""
    if old.digest == new.digest:
        return []
    return [*_Comparison(old.interface, new.interface).changes(), *_config_changes(old.model.config, new.model.config)]


def as_blockers(name: str, old: int | None, new: int | None, changes: list[str]) -> list[str]:
    """Return breaking changes as lines that name the two versions."""
    return [f"{name}@{old} -> {new}: {change}" for change in changes]


def _config_changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    def has_model(config: dict[str, Any], provider: str) -> bool:
        return any(isinstance(part, dict) and part.get("model") for part in (config, config.get(provider)))

    if any(has_model(old, provider) and not has_model(new, provider) for provider in ("openai", "anthropic")):
        yield "config lost its 'model', without which a request is refused"


class _Comparison:
    def __init__(self, old: Interface, new: Interface) -> None:
        self._old, self._new = old, new

    def changes(self) -> Iterator[str]:
        old, new = self._old, self._new
        for path, condition in new.needs.items():
            yield from self._key_changes(path, condition) if path[1:] else self._input_changes(path[0], condition)
        for name, spec in new.inputs.items():
            if name in old.inputs and not accepts(spec.type, old.inputs[name].type):
                yield f"input {name!r} changed type from {old.inputs[name].type or 'any'} to {spec.type}"
        yield from (f"section {name!r} was removed" for name in old.sections if name not in new.sections)
        yield from (f"block {name!r} was removed" for name in old.blocks if name not in new.blocks)
        yield from (f"filter {name!r} is newly needed" for name in new.filters if name not in old.filters)
        for name in new.undeclared:
            if name in old.inputs:
                yield f"input {name!r} is no longer declared, so passing it is an error"

    def _input_changes(self, name: str, condition: Condition) -> Iterator[str]:
        before, had_default = self._old.needs.get((name,), NEVER), _default(self._old, name) is not None
        if _default(self._new, name) is not None or not self._reaches_further(
            condition, NEVER if had_default else before
        ):
            return
        if not self._new.inputs[name].required:  # a variable that each item's metadata may supply
            keys = (
                s.name + key for s in self._new.inputs.values() for key in s.keys if key.endswith(f".metadata.{name}")
            )
            yield f"new required key {' and '.join(keys)}{' (it lost its default)' * had_default}"
        elif name not in self._old.inputs:
            yield f"new required input {name!r}"
        elif had_default:
            yield f"input {name!r} lost its default"
        elif not self._old.inputs[name].required:
            yield f"input {name!r} is now required"
        else:
            yield f"input {name!r} is now needed in {'every call' if condition == ALWAYS else 'other cases'}"

    def _key_changes(self, path: Path, condition: Condition) -> Iterator[str]:
        name, keys = path[0], path[1:]
        old_spec, before = self._old.inputs.get(name), self._old.needs.get(path, NEVER)
        if not self._reaches_further(condition, NEVER):
            return
        if old_spec and keys[-1] == EACH:
            known = any(other[: len(path)] == path for other in self._old.needs)
            if not known and not (len(keys) == 1 and old_spec.type in ("list", "object")):
                yield f"{name}{spelt(keys[:-1])} must now be a list or mapping"
        elif old_spec and self._reaches_further(condition, before):
            yield f"new required key {name}{spelt(keys)}"
        elif not _holds(_default(self._new, name), keys):
            old_default = _default(self._old, name)
            could_be_left_out = not old_spec or not old_spec.required or old_spec.conditional
            if could_be_left_out and _holds(old_default, keys):
                yield f"the default of {name!r} lacks {name}{spelt(keys)}"

    def _reaches_further(self, condition: Condition, before: Condition) -> bool:
        """Whether a call can meet `condition` in the new version without meeting `before` in the old."""
        comparable = [case for case in before if not any(map(self._means_something_else, case))]
        return any(self._is_possible(case) and not any(old <= case for old in comparable) for case in condition)

    def _means_something_else(self, fact: Fact) -> bool:
        """Whether a changed default can turn a fact around for the calls that rely on it."""
        defaults = [(_default(self._old, name), _default(self._new, name)) for name in fact.inputs]
        if fact.kind == "true" and len(fact.subject) == 1:
            return any(old is not None and bool(old) != bool(new) for old, new in defaults)
        return any(old != new for old, new in defaults)

    def _is_possible(self, case: Case) -> bool:
        """Whether today's calls can meet a case, given that they pass no input that is new."""
        for fact in case:
            name = fact.subject[0]
            if fact.kind != "other" and len(fact.subject) == 1 and name not in self._old.inputs:
                spec = self._new.inputs.get(name)
                if spec and not spec.required:
                    value = spec.default is not None if fact.kind == "defined" else bool(spec.default)
                    if value != fact.holds:
                        return False
        return True


def _default(interface: Interface, name: str) -> Any:
    return interface.inputs[name].default if name in interface.inputs else None


def _holds(default: Any, keys: Path) -> bool:
    """Whether a default has these keys. Where there is none, there is nothing to lack them."""
    if default is None or not keys:
        return True
    if keys[0] != EACH:
        return isinstance(default, dict) and keys[0] in default and _holds(default[keys[0]], keys[1:])
    items = default.values() if isinstance(default, dict) else default
    return not isinstance(items, int | float) and all(_holds(item, keys[1:]) for item in items)
