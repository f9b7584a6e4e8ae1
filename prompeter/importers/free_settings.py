"""Cleans what another tool lets hold anything: a prompt's config and its metadata."""

import re
from typing import Any

from prompeter import limits
from prompeter.errors import Field, brief
from prompeter.files.yaml_reader import scalar
from prompeter.importers.settings import NUMBERS

# These match a key in lower case, without its dashes and underscores.
_CREDENTIAL = re.compile(
    r"((api|access|secret|private|subscription|openai|anthropic)key|(api|access|auth|bearer|session|refresh)token"
    r"|(api|client)secret|password|authorization|credentials?|connectionstring)\Z"
)
_MAYBE_A_CREDENTIAL = ("key", "keys", "token", "secret", "auth")
_SCHEMAS = ("schema", "properties", "responseformat")
_ISSUED = re.compile(r"sk-|hf_|gh[opsu]_|github_pat_|gsk_|xai-|AIza|AKIA|dapi|eyJ|Bearer ")
_URL_WITH_PASSWORD = re.compile(r"[\w+]++://[^\s/:@]*+:[^\s/@]++@")


def cleaned(fields: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """Return a template's fields without credentials, and with settings such as ``"0.2"`` as numbers."""
    free = {key: _without_credentials(fields[key], (key,), notes) for key in ("config", "metadata") if key in fields}
    config = free.get("config") or {}
    for key in NUMBERS:
        if isinstance(text := config.get(key), str) and type(number := scalar(text.strip())) in (int, float):
            config[key] = number
            notes.append(f"the setting {key!r} is now a number, where it was the text {brief(text)}.")
    return fields | free


def _without_credentials(value: Any, path: Field, notes: list[str]) -> Any:
    if len(path) > limits.NESTING:  # Validation refuses this.
        return value
    if isinstance(value, list):
        return [_without_credentials(member, (*path, index), notes) for index, member in enumerate(value)]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, member in value.items():
        word = re.sub(r"[^a-z]", "", str(key).lower())
        if any(_is_credential(word, each) for each in (member if isinstance(member, list) else [member])):
            notes.append(f"{brief('.'.join(map(str, (*path, key))))} is not carried over, since it is a credential.")
        else:
            kept[key] = member if word.endswith(_SCHEMAS) else _without_credentials(member, (*path, key), notes)
    return kept


def _is_credential(word: str, value: Any) -> bool:
    if not isinstance(value, str) or not value:
        return False
    is_issued = word.endswith(_MAYBE_A_CREDENTIAL) and _ISSUED.match(value)
    return bool(is_issued or _CREDENTIAL.search(word) or _URL_WITH_PASSWORD.match(value))
