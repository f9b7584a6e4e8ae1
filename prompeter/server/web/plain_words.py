"""Puts the library's errors and the gate's reasons into words for someone who writes no code."""

import re

from prompeter.errors import Problem, PrompeterError
from prompeter.review.inputs import IF_MEANT, LOST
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
    "double_braces": "",
    "undeclared_variable": "To make it an input, list it in meta_data_vars, under Source.",
    "model_missing": "Type one into the field Model.",
    "cases_damaged": "Ask whoever runs the server to import the cases again.",
    "case_changed": _LOOK_AGAIN,
    "database_unavailable": "Nothing that you typed is lost. Try again in a moment.",
}

_START_WITH_A_USER = ("role_too_low", "own_proposal", "last_admin", "user_disabled")

_UPDATE_FIRST = "Have the applications updated first."
_ADVICE = {
    "input_required": "Applications do not send it yet. Give it a default, under Inputs in the editor.",
    "input_unread": "If you mean to drop it, tick “Left out on purpose”, under Inputs in the editor.",
    "call_failed": "Change the wording so that it takes such a call too, or have the applications checked first.",
    "case_failed": "Change the wording, or update the case if it is out of date.",
    "block_removed": "Applications may replace this block. Put it back, even if it stays empty.",
    "model_removed": "Name a model, under Model settings in the editor.",
}


def sentence(text: object) -> str:
    """Capitalise a message, and end it with a full stop."""
    text = with_versions(str(text).strip())
    return text[:1].upper() + text[1:] + "." * (not text.endswith((".", "?", ":")))


def with_versions(text: str) -> str:
    """Write `faq@3` as `faq (version 3)`, except within quotes, where a message repeats a user's own text."""

    def spelt_out(found: re.Match[str]) -> str:
        return f" (version {found[1]}{f' → {found[2]}' if found[2] else ''})" if found[1] else found[0]

    return re.sub(r"""(?<!\w)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|(?<=\S)@(\d+)(?: -> (\d+))?""", spelt_out, text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def explained(error: PrompeterError | Problem) -> str:
    """Return what is wrong, and then the next step as it is taken on the page."""
    message = error.message if error.code in _START_WITH_A_USER else sentence(error.message)
    return f"{message} {_NEXT_STEPS.get(error.code, error.hint) or ''}".strip()


def reason(why: Reason) -> str:
    if why.kind == "input_unread":  # The gate's own message names a field of the YAML form.
        how = why.message.removesuffix(f" {IF_MEANT}").partition(LOST)[2]
        return f"The input {why.path.removeprefix('inputs.')!r} {LOST}{how}."
    return sentence(why.message)


def advice(why: Reason) -> str:
    return _ADVICE.get(why.kind, _UPDATE_FIRST)
