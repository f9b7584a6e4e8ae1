"""What differs between two versions, in the groups and the words that the page uses."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt
from prompeter.render.values import readable_json
from prompeter.review.cases import render_version
from prompeter.review.diff import Change, field_changes, stored_changes
from prompeter.review.words import Piece, in_context, word_diff
from prompeter.server.web.forms import value_at
from prompeter.server.web.plain_words import sentence
from prompeter.server.web.sections import STORED_EXAMPLES
from prompeter.server.web.wording import title_of
from prompeter.templates.cases import CaseData
from prompeter.templates.document import BODY_FIELDS, canonical

_CASES_SHOWN = 10
_FIELDS_SHOWN = 200

_GROUPS = {
    **dict.fromkeys((*BODY_FIELDS, "role", "syntax", "seperator", "trim_blocks", "lstrip_blocks"), "Wording"),
    **dict.fromkeys(("inputs", "inputs in use"), "Inputs"),
    "config": "Model settings",
}
_ORDER = ("Wording", "Inputs", "Model settings", "Other details")


class Difference(NamedTuple):
    title: str
    pieces: list[Piece]
    base: str | None = None
    """The prompt that it is in, if that is one which the version builds on."""
    remark: str = ""


class Comparison(NamedTuple):
    groups: dict[str, list[Difference]]
    left_out: int
    """How many more fields differ than are shown."""
    rendered: list[Difference]
    """How the text for the first few cases changes."""
    changed_cases: int
    cases: int
    """How many cases at least one of the two versions can render."""


def compare_versions(old: LinkedTemplate | None, new: LinkedTemplate, cases: Sequence[CaseData]) -> Comparison:
    changes = sorted(_changes(old, new), key=lambda change: _ORDER.index(_group_of(change)))
    groups: dict[str, list[Difference]] = {}
    for change in changes[:_FIELDS_SHOWN]:
        whole = difference(change, new if change.after is not None else old)
        groups.setdefault(_group_of(change), []).append(whole._replace(pieces=in_context(whole.pieces)))
    results = [(str(case["name"]), render_version(old, case), render_version(new, case)) for case in cases if old]
    changed = [(name, before, after) for name, before, after in results if before[0] != after[0]]
    usable = sum(before[0] is not None or after[0] is not None for _, before, after in results)
    rendered = [_case_difference(*each) for each in changed[:_CASES_SHOWN]]
    return Comparison(groups, len(changes[_FIELDS_SHOWN:]), rendered, len(changed), usable)


def whole_differences(old: LinkedTemplate, new: LinkedTemplate) -> list[Difference]:
    """Return the fields in which two versions differ, each with all its text."""
    return [
        difference(change, new if change.after is not None else old) for change in _changes(old, new)[:_FIELDS_SHOWN]
    ]


def _case_difference(name: str, old: tuple[str | None, list[str]], new: tuple[str | None, list[str]]) -> Difference:
    (before, old_failures), (after, failures) = old, new
    if after is None:
        return Difference(name, [], remark=sentence(f"it can no longer be filled in: {failures[0]}"))
    remark = sentence(f"it could not be filled in before: {old_failures[0]}") if before is None else ""
    return Difference(name, in_context(word_diff(before or "", after)), remark=remark)


def _changes(old: LinkedTemplate | None, new: LinkedTemplate) -> list[Change]:
    changes = stored_changes(Prompt(old) if old else None, Prompt(new))
    old_data, new_data = old.data() if old else {}, new.data()
    for path in (STORED_EXAMPLES, ("messages",)):
        before, after, prefix = value_at(old_data, path) or [], value_at(new_data, path) or [], ".".join(path)
        if all(
            isinstance(side, list) and all(item and isinstance(item, dict) for item in side) for side in (before, after)
        ):
            others = (change for change in changes if change.base or not change.field.startswith(f"{prefix}."))
            changes = [*_item_changes(prefix, before, after), *others]
    return changes


def _item_changes(prefix: str, old: list[dict[str, Any]], new: list[dict[str, Any]]) -> Iterator[Change]:
    """A message or an example that is added or moved shifts all later ones, so equal ones are matched up first."""
    for tag, i, j, k, m in SequenceMatcher(None, [*map(canonical, old)], [*map(canonical, new)]).get_opcodes():
        for was, now in zip_longest(range(i, j), range(k, m)) if tag != "equal" else ():
            before, after = ({} if at is None else side[at] for side, at in ((old, was), (new, now)))
            if prefix == "messages" and not (before and after):  # The title of a whole message names its role.
                before, after = ({key: side[key] for key in side if key != "role"} for side in (before, after))
            for change in field_changes(before, after, None):
                yield change._replace(
                    field=f"{prefix}.{was if change.after is None and was is not None else now}.{change.field}"
                )


def _group_of(change: Change) -> str:
    if change.field.startswith("dependency "):
        return "Wording"
    return _GROUPS.get(change.field.partition(".")[0], _ORDER[-1])


def difference(change: Change, version: LinkedTemplate | None = None) -> Difference:
    """`version` is the one that has the field, for the role of its message."""
    field = tuple(int(key) if key.isascii() and key.isdigit() else key for key in change.field.split("."))
    title = (
        "Builds on" if change.field.startswith("dependency ") else title_of(field, version.model if version else None)
    )
    before, after = _text(change.before), _text(change.after)
    if before == after:  # Such as the number 1 and the text "1", or an empty text and none.
        before, after = ("not set" if side is None else readable_json(side) for side in (change.before, change.after))
    return Difference(title, word_diff(before, after), change.base)


def _text(value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(word, str) and "," not in word for word in value):
        return ", ".join(value)
    if value in ({}, []):
        return "empty"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else value if isinstance(value, str) else readable_json(value)
