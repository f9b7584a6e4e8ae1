"""What differs between two versions, in the groups and the words that the page uses."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt
from prompeter.render.values import readable_json
from prompeter.review.cases import case_regressions, render_case
from prompeter.review.diff import Change, compare
from prompeter.review.words import Piece, in_context, word_diff
from prompeter.server.web.plain_words import sentence
from prompeter.server.web.wording import message_text, title_of
from prompeter.templates.cases import CaseData
from prompeter.templates.document import BODY_FIELDS

CASES_SHOWN = 10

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
    rendered: list[Difference]
    """How the text for the first few cases changes."""
    changed_cases: int
    cases: int
    breaking: list[str]


def compare_versions(old: LinkedTemplate | None, new: LinkedTemplate, cases: Sequence[CaseData]) -> Comparison:
    diff = compare(Prompt(old) if old else None, Prompt(new))
    changes = _with_messages_aligned(diff.changes, old.data() if old else {}, new.data())
    differences = sorted(
        ((_group_of(change), _difference(change)) for change in changes), key=lambda each: _ORDER.index(each[0])
    )
    groups = {group: [each for _, each in members] for group, members in groupby(differences, lambda each: each[0])}
    if old is None or not cases:
        return Comparison(groups, [], 0, 0, diff.breaking)
    rendered = list(filter(None, (_rendered(old, new, case) for case in cases)))
    breaking = [*diff.breaking, *case_regressions(old, new, cases)]
    shown = [each._replace(pieces=_in_words(*texts)) for each, texts in rendered[:CASES_SHOWN]]
    return Comparison(groups, shown, len(rendered), len(cases), breaking)


def _rendered(old: LinkedTemplate, new: LinkedTemplate, case: CaseData) -> tuple[Difference, tuple[str, str]] | None:
    """Return a case's two texts if they differ. If only one version can render it, the remark says why."""
    (before, old_failures), (after, failures) = (render_case(side.renderer.text, case) for side in (old, new))
    if before == after:
        return None
    if after is None:
        return Difference(case["name"], [], remark=sentence(f"it can no longer be filled in: {failures[0]}")), ("", "")
    remark = sentence(f"it could not be filled in before: {old_failures[0]}") if before is None else ""
    return Difference(case["name"], [], remark=remark), (before or "", after)


def both_texts(theirs: dict[str, Any], mine: dict[str, Any], changes: list[Change]) -> list[Difference]:
    """Return the fields in which two documents differ, each with all its text."""
    return [
        Difference(_title(change), word_diff(_text(change.before), _text(change.after)))
        for change in _with_messages_aligned(changes, theirs, mine)
    ]


def _with_messages_aligned(changes: list[Change], old: dict[str, Any], new: dict[str, Any]) -> Iterator[Change]:
    """A message that is added or moved shifts all later ones, so then the conversation is compared as one text."""
    before, after = old.get("messages", []), new.get("messages", [])
    if [message.get("role") for message in before] == [message.get("role") for message in after]:
        yield from changes
    else:
        yield Change("messages", _conversation(before), _conversation(after))
        yield from (change for change in changes if not change.field.startswith("messages."))


def _conversation(messages: list[dict[str, Any]]) -> str:
    def written(message: dict[str, Any]) -> str:
        if "placeholder" in message:
            return f"[The messages in the input {message['placeholder']}]"
        others = {
            key: value
            for key, value in message.items()
            if key != "role" and not (key == "content" and isinstance(value, str))
        }
        text = message_text(message) if isinstance(message.get("content"), str) else ""
        return "\n".join(
            filter(None, [f"[{message['role'].capitalize()}]", text, readable_json(others) if others else ""])
        )

    return "\n\n".join(map(written, messages))


def _group_of(change: Change) -> str:
    return (
        "Wording" if change.field.startswith("dependency ") else _GROUPS.get(change.field.partition(".")[0], _ORDER[-1])
    )


def _title(change: Change) -> str:
    if change.field.startswith("dependency "):
        return "Builds on"
    return title_of(tuple(int(key) if key.isascii() and key.isdigit() else key for key in change.field.split(".")))


def _difference(change: Change) -> Difference:
    return Difference(_title(change), _pieces(change), change.base)


def _pieces(change: Change) -> list[Piece]:
    before, after = _text(change.before), _text(change.after)
    if before == after:  # Such as the number 1 and the text "1", or an empty text and none.
        before, after = ("not set" if side is None else readable_json(side) for side in (change.before, change.after))
    return _in_words(before, after)


def _in_words(before: str, after: str) -> list[Piece]:
    return in_context(word_diff(before, after))


def _text(value: Any) -> str:
    if isinstance(value, list) and value and all(isinstance(word, str) and "," not in word for word in value):
        return ", ".join(value)
    return "" if value is None else value if isinstance(value, str) else readable_json(value)
