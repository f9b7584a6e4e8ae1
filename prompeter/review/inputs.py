"""The gate's rules about inputs: what a call must now pass, and what it passes in vain."""

from collections.abc import Iterator
from typing import Any

from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.conditions import ALWAYS, EACH, NEVER, Case, Condition, Fact, Path, spelt
from prompeter.render.renderer import Interface
from prompeter.render.values import accepts
from prompeter.review.reasons import Reason
from prompeter.review.samples import MOST_INPUTS_TRIED, Trial, sample_calls
from prompeter.templates.text import ChatTemplate, WrittenTemplate

SECTION_LISTS = ("context_texts", "example_texts")
"""The inputs that a section template takes only if it has a section for them."""

LOST = "no longer reaches the model"
IF_MEANT = "(if that is meant, declare it with 'ignored: true')"


def is_jinja(template: LinkedTemplate) -> bool:
    return isinstance(template.model, WrittenTemplate) and template.model.syntax == "jinja2"


def ignored_inputs(template: LinkedTemplate) -> list[str]:
    """Return the inputs that a template, or one that it builds on, declares as ignored."""
    declared = (item for each in template.lineage() for item in each.model.inputs.items())
    return list(dict.fromkeys(name for name, declaration in declared if declaration.ignored))


def input_changes(old: LinkedTemplate, new: LinkedTemplate) -> list[Reason]:
    """Compare what two versions read from a call."""
    comparison = _Comparison(old.interface, new.interface)
    reasons = [*comparison.new_demands(), *comparison.lost_inputs(new), *_placeholder_changes(old, new)]
    return [*reasons, *_value_changes(old, new, reasons)] if is_jinja(new) else reasons


def _value_changes(old: LinkedTemplate, new: LinkedTemplate, reported: list[Reason]) -> Iterator[Reason]:
    """Name what only renders can show. These rules import Jinja, which the other syntaxes do without."""
    from prompeter.review.number_inputs import newly_numbers
    from prompeter.review.shown_values import ShownValues

    for path in newly_numbers(old, new):
        subject = f"key {path[0]}{spelt(path[1:])}" if path[1:] else f"input {path[0]!r}"
        message = f"{subject} must now be a number (to take a text too, add |int or |float to it)"
        yield input_reason("input_retyped", path, message)
    shown, ignored = ShownValues(old, new), ignored_inputs(new)
    known = {reason.path for reason in reported}
    for name in list(old.interface.inputs)[:MOST_INPUTS_TRIED]:
        if name not in ignored and f"inputs.{name}" not in known and (how := shown.loss(name)) is not None:
            message = f"the value of input {name!r} {LOST}{how} {IF_MEANT}"
            yield input_reason("input_unread", (name,), message)


def _placeholder_changes(old: LinkedTemplate, new: LinkedTemplate) -> Iterator[Reason]:
    """Name each input that both versions read, and that only one of them sends as messages."""
    before, after = _placeholders(old), _placeholders(new)
    for name, spec in old.interface.inputs.items():
        if name in before and name not in after and name in new.interface.inputs:
            message = f"input {name!r} is no longer a placeholder, so its turns are not sent as messages"
            yield input_reason("placeholder_removed", (name,), message)
        elif name in after and name not in before and spec.type == "list" and f"{EACH}.role" not in spec.keys:
            # Any other type is reported as a change of type.
            yield input_reason("input_retyped", (name,), f"input {name!r} must now be a list of messages")


def _placeholders(template: LinkedTemplate) -> set[str]:
    messages = template.model.messages if isinstance(template.model, ChatTemplate) else []
    return {message.placeholder for message in messages if message.placeholder}


def input_reason(kind: str, path: Path, message: str) -> Reason:
    return Reason(kind, f"inputs.{path[0]}{spelt(path[1:])}", message)


class _Comparison:
    def __init__(self, old: Interface, new: Interface) -> None:
        self._old, self._new = old, new

    def new_demands(self) -> Iterator[Reason]:
        old, new = self._old, self._new
        for path, condition in new.needs.items():
            yield from self._key_changes(path, condition) if path[1:] else self._input_changes(path[0], condition)
        for name, spec in new.inputs.items():
            if name in old.inputs and not accepts(spec.type, old.inputs[name].type):
                message = f"input {name!r} changed type from {old.inputs[name].type or 'any'} to {spec.type}"
                yield input_reason("input_retyped", (name,), message)

    def lost_inputs(self, new: LinkedTemplate) -> Iterator[Reason]:
        ignored = ignored_inputs(new)
        for name in self._old.inputs:
            if name in self._new.undeclared:
                message = f"input {name!r} is no longer declared, so passing it is an error"
                yield input_reason("input_undeclared", (name,), message)
            elif name in ignored or (new.model.kind == "sections" and name in SECTION_LISTS):
                continue  # A list that has lost its section is reported with that section.
            elif name not in self._new.inputs or self._is_out_of_reach(name, new):
                message = f"input {name!r} is no longer read {IF_MEANT}"
                yield input_reason("input_unread", (name,), message)

    def _is_out_of_reach(self, name: str, new: LinkedTemplate) -> bool:
        """Whether an input is now read only in branches that a new input switches on."""
        condition = self._new.needs.get((name,), NEVER)
        if not condition or any(map(self._is_possible, condition)):
            return False
        # A condition leaves out the reads that cannot fail, such as `x|default(1)`, so a render has the last word.
        trial = Trial(new)
        return not any(trial.depends_on(name, call) for call in sample_calls(self._old, self._new, name))

    def _input_changes(self, name: str, condition: Condition) -> Iterator[Reason]:
        before, had_default = self._old.needs.get((name,), NEVER), _default(self._old, name) is not None
        if _default(self._new, name) is not None or not self._reaches_further(
            condition, NEVER if had_default else before
        ):
            return
        kind = "input_required"
        if not self._new.inputs[name].required:  # a variable that each item's metadata may supply
            keys = (
                s.name + key for s in self._new.inputs.values() for key in s.keys if key.endswith(f".metadata.{name}")
            )
            kind = "key_required"
            message = f"new required key {' and '.join(keys)}{' (it lost its default)' * had_default}"
        elif name not in self._old.inputs:
            message = f"new required input {name!r}"
        elif had_default:
            message = f"input {name!r} lost its default"
        elif not self._old.inputs[name].required:
            message = f"input {name!r} is now required"
        else:
            message = f"input {name!r} is now needed in {'every call' if condition == ALWAYS else 'other cases'}"
        yield input_reason(kind, (name,), message)

    def _key_changes(self, path: Path, condition: Condition) -> Iterator[Reason]:
        name, keys = path[0], path[1:]
        old_spec, before = self._old.inputs.get(name), self._old.needs.get(path, NEVER)
        if not self._reaches_further(condition, NEVER):
            return
        if old_spec and keys[-1] == EACH:
            known = any(other[: len(path)] == path for other in self._old.needs)
            # Filters such as `length` also go through a value, and they work on a text.
            stays_text = old_spec.type == self._new.inputs[name].type == "string"
            if not known and not (len(keys) == 1 and (stays_text or old_spec.type in ("list", "object"))):
                message = f"{name}{spelt(keys[:-1])} must now be a list or mapping"
                yield input_reason("input_retyped", path[:-1], message)
        elif old_spec and self._reaches_further(condition, before):
            yield input_reason("key_required", path, f"new required key {name}{spelt(keys)}")
        elif not _holds(_default(self._new, name), keys):
            old_default = _default(self._old, name)
            could_be_left_out = not old_spec or not old_spec.required or old_spec.conditional
            if could_be_left_out and _holds(old_default, keys):
                yield input_reason("key_required", path, f"the default of {name!r} lacks {name}{spelt(keys)}")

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
