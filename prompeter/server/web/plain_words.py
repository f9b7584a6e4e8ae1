"""Puts the library's errors and the gate's reasons into words for someone who writes no code."""

import re

from prompeter.errors import Problem, PrompeterError
from prompeter.review.reasons import Reason

ROLES = {
    "viewer": "read, search and preview prompts",
    "editor": "write prompts and cases, run a model, release to labels that are not protected, and propose",
    "releaser": "do all that an editor may, and approve, move protected labels, overrule the gate, rename and archive",
    "admin": "do everything, and manage users, tokens, protected labels and webhooks",
}
ACTIONS = {
    "archive": "Archived",
    "restore": "Restored",
    "purge": "Erased version",
    "rename": "Renamed from",
    "tag": "Tagged",
    "untag": "Removed the tag",
    "cases": "Cases:",
}

_LOOK_AGAIN = "Reload this page to see how things stand now."
_NEXT_STEPS = {
    "not_signed_in": "",
    "breaking_change": _LOOK_AGAIN,
    "review_outdated": _LOOK_AGAIN,
    "approval_required": _LOOK_AGAIN,
    "name_archived": "A releaser can restore it, under Manage on its page.",
    "nothing_to_roll_back": "To choose a version yourself, open the prompt and release one from its history.",
    "unknown_filter": "",
    "model_missing": "Type one into the field Model.",
    "cases_damaged": "Ask whoever runs the server to import the cases again.",
    "case_changed": "Open it in a new tab to see their change. What you typed is still here.",
    "database_unavailable": "Nothing that you typed is lost. Try again in a moment.",
}

_BY_NAME = r"(Name it to promote it anyway|(Change the text|Export .+ and import again), or set the label[^.]*)\.$"

_UPDATE_FIRST = "Have the applications updated first."
_ADVICE = {
    "input_required": "Applications do not send it yet. Give it a default under Inputs.",
    "input_unread": "If you mean to drop it, tick “Left out on purpose” under Inputs.",
    "case_failed": "Change the wording, or update the case if it is out of date.",
    "block_removed": "Applications may replace this block. Put it back, even if it stays empty.",
    "model_removed": "Name a model under Model settings.",
}


def sentence(text: object) -> str:
    """Capitalise a message, end it with a full stop, and write `faq@3` as `faq (version 3)`."""
    text = re.sub(r"(?<=\S)@(\d+)(?: -> (\d+))?(?![\w.]\w)", _spelt_out, str(text)).strip()
    starts_with_name = re.match(
        r"\S+ (\(version |stays |goes |has the role |made |wrote |is disabled|is the last)", text
    )
    return (text if starts_with_name else text[:1].upper() + text[1:]) + "." * (not text.endswith((".", "?", ":")))


def _spelt_out(found: re.Match[str]) -> str:
    return f" (version {found[1]}{f' → {found[2]}' if found[2] else ''})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def explained(error: PrompeterError | Problem) -> str:
    """Return what is wrong, and then the next step as it is taken on the page."""
    next_step = _NEXT_STEPS.get(error.code, error.hint)
    return f"{sentence(error.message)} {next_step or ''}".strip()


def reason(why: str) -> str:
    """The gate's own message for an unread input names a field of the YAML form."""
    return sentence(why.partition(" (if that is meant")[0])


def distinct(reasons: list[Reason]) -> list[Reason]:
    """Leave out the cases that fail only for want of an input, if the gate already names a new required one."""
    is_named = any(why.kind == "input_required" for why in reasons)
    return [why for why in reasons if not (is_named and re.search(r"now fails: missing input [^;]*$", why))]


def advice(why: Reason) -> str:
    return _ADVICE.get(why.kind, _UPDATE_FIRST)


def note(text: str) -> str:
    """A note on a prompt that a release leaves out ends with the command line's way to take it in."""
    return sentence(re.sub(_BY_NAME, "To release it anyway, open it and choose Release.", text))


def obstacle(error: PrompeterError) -> str:
    """Say why someone cannot approve a proposal."""
    if error.code == "breaking_change":
        return "The gate now stops this, so it cannot be approved. It would have to be proposed again."
    return explained(error)
