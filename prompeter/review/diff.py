"""What differs between two prompts."""

from collections.abc import Iterator, Sequence
from difflib import unified_diff
from typing import Any, NamedTuple

from prompeter.errors import NotFoundError, RenderError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.render.values import Values, readable_json
from prompeter.review.cases import case_regressions, render_case
from prompeter.review.gate import breaking_changes
from prompeter.review.words import common_length
from prompeter.templates.cases import CaseData


class Change(NamedTuple):
    field: str
    before: Any
    after: Any
    """None where one side lacks the field."""
    base: str | None = None
    """The extended or included template that the change comes from."""

    def lines(self) -> list[str]:
        before, after = (_lines(value) for value in (self.before, self.after))
        # Matching lines is quadratic on long texts, and most edits leave both ends alone.
        start = max(common_length(before, after) - 2, 0)
        end = max(min(common_length(before[::-1], after[::-1]), len(before) - start, len(after) - start) - 2, 0)
        hunks = unified_diff(before[start : len(before) - end], after[start : len(after) - end], n=2, lineterm="")
        body = ["..." if line.startswith("@@") else line for line in list(hunks)[3:]]
        return [f"@@ {self.field}{f' (from {self.base})' if self.base else ''} @@", *body]


class Diff(NamedTuple):
    """True when there is a difference; `str` gives a unified diff."""

    a: str
    b: str
    changes: list[Change]
    breaking: list[str]
    """The ways in which a call that works with `a` could break with `b`. Each is a `Reason`."""

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __str__(self) -> str:
        if not self:
            return ""
        verdict = [f"breaking: {change}" for change in self.breaking] or ["no breaking change found"]
        lines = (line for change in self.changes for line in change.lines())
        return "\n".join([f"--- {self.a}", f"+++ {self.b}", *lines, *verdict])


def compare(a: Prompt | None, b: Prompt, inputs: Values | None = None, *, has_passed_gate: bool = False) -> Diff:
    """Compare what two prompts hold or, given `inputs`, what they send to a model.

    Without `a`, as in a first release, all of `b` is new and nothing can break.
    """
    changes = stored_changes(a, b) if inputs is None else [*_render_changes(a, b, inputs), *_setting_changes(a, b)]
    if a is None:
        return Diff("none", b.ref, changes, [])
    return Diff(a.ref, b.ref, changes, [] if has_passed_gate else list(breaking_changes(unwrap(a), unwrap(b))))


def stored_changes(a: Prompt | None, b: Prompt) -> list[Change]:
    """Return each field that differs, in the two prompts and in what they build on."""
    changes, used = list(_changes(unwrap(a) if a else None, unwrap(b), None, set())), a.inputs if a else {}
    if used.keys() != b.inputs.keys():
        changes.append(Change("inputs in use", ", ".join(used) if a else None, ", ".join(b.inputs)))
    return changes


def compare_cases(a: Prompt, b: Prompt, cases: Sequence[CaseData]) -> Diff:
    """Compare what two prompts send to a model for each case. A render that fails is shown as its error."""
    if not cases:
        raise NotFoundError(f"{b.name} has no cases.", code="no_cases", hint="Compare with inputs, or add a case.")
    changes: list[Change] = []
    for case in cases:
        try:
            found = list(_render_changes(a, b, case.get("inputs", {})))
        except RenderError:
            before, after = (render_case(unwrap(side).renderer.text, case) for side in (a, b))
            shown = [f"error: {failures[0]}" if text is None else text for text, failures in (before, after)]
            found = [Change("rendered", shown[0], shown[1])] * (shown[0] != shown[1])
        changes += (change._replace(field=f"case {case['name']}: {change.field}") for change in found)
    old, new = unwrap(a), unwrap(b)
    breaking = [*breaking_changes(old, new), *case_regressions(old, new, cases)]
    return Diff(a.ref, b.ref, [*changes, *_setting_changes(a, b)], list(breaking))


def _setting_changes(a: Prompt | None, b: Prompt) -> list[Change]:
    settings = field_changes({"config": a.config} if a else {}, {"config": b.config}, None)
    # An empty config is a field of its own, but says nothing beside the settings of the other side.
    return [change for change in settings if change.field != "config"]


def _render_changes(a: Prompt | None, b: Prompt, inputs: Values) -> Iterator[Change]:
    b = b.partial(**inputs)
    if a is None:
        yield Change("rendered", None, b.render())
        return
    a = a.partial(**inputs)
    texts, messages = (a.render(), b.render()), (a.render_messages(), b.render_messages())
    roles = [", ".join(message["role"] for message in side) for side in messages]
    if texts[0] != texts[1]:
        yield Change("rendered", *texts)
    if roles[0] != roles[1]:
        yield Change("roles", roles[0], roles[1])
    elif texts[0] == texts[1] and messages[0] != messages[1]:
        yield Change("messages", readable_json(messages[0], 2), readable_json(messages[1], 2))


def _changes(
    a: LinkedTemplate | None, b: LinkedTemplate, base: str | None, seen: set[tuple[str, str]]
) -> Iterator[Change]:
    if (pair := (a.digest if a else "", b.digest)) in seen or pair[0] == pair[1]:
        return
    seen.add(pair)
    differing = field_changes(a.data() if a else {}, b.data(), base)
    yield from differing
    if a and a.document != b.document and not differing:
        before, after = ("\n".join(dict(_fields(side.data()))) for side in (a, b))
        yield Change("order of keys", before, after, base)
    old_bases = a.dependencies if a else {}
    for target in {**old_bases, **b.dependencies}:
        old, new = old_bases.get(target), b.dependencies.get(target)
        if not (old and new):
            yield Change(f"dependency {target}", old and old.ref, new and new.ref, base)
        if new:  # A base that the text names in a new way is compared with the one before, or else is all new.
            old = old or next((each for each in old_bases.values() if each.key == new.key), None)
            yield from _changes(old, new, f"{old.ref} -> {new.version or 'draft'}" if old else new.ref, seen)


def field_changes(a: dict[str, Any], b: dict[str, Any], base: str | None) -> list[Change]:
    before, after = dict(_fields(a)), dict(_fields(b))
    differing = [f for f in before | after if (f in before, repr(before.get(f))) != (f in after, repr(after.get(f)))]
    return [Change(field, before.get(field), after.get(field), base) for field in differing]


def _fields(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and (value or not path):
        for key, member in value.items():
            yield from _fields(member, (*path, repr(key) if "." in key else key))
    elif isinstance(value, list) and any(isinstance(member, dict) for member in value):
        for index, member in enumerate(value):
            yield from _fields(member, (*path, str(index)))
    else:
        yield ".".join(path), value


def _lines(value: Any) -> list[str]:
    if value is None:
        return []
    return value.split("\n") if isinstance(value, str) and value.strip() else [readable_json(value)]
