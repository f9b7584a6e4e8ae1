"""Cleans what another tool lets hold anything: a prompt's config and its metadata."""

import re
from functools import partial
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
_URL_WITH_PASSWORD = re.compile(r"[\w+]++://[^\s/:@]*+:(?!\$\{|\{\{|<)[^\s/@]++@")
# These are credentials under any key, and also within a longer text such as a command line or a URL.
_UNMISTAKABLE = re.compile(
    r"(?<![\w-])(?:(?:sk-|sk_live_|hf_|gh[opsu]_|github_pat_|glpat-|gsk_|xai-|xox[abp]-|AIza|Bearer )"
    r"(?=[\w-]{0,40}[0-9])[\w-]{0,40}?[A-Za-z0-9]{16}|AKIA[A-Z0-9]{16})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY"
    r"|[?&](?i:(?:api|access|subscription)[-_]?(?:key|token)|key|token|sig)=[\w%-]{16}"
)
_RANDOM_LOOKING = re.compile(r"(?=[^0-9]*+[0-9])(?=.*?[A-Za-z0-9]{12})[\w+/=.~-]{20,}")


def clean_settings(fields: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """Return a template's fields without credentials, and with settings such as ``"0.2"`` as numbers."""
    free = {key: _without_credentials(fields[key], (key,), notes) for key in ("config", "metadata") if key in fields}
    config = free.get("config") or {}
    for key in NUMBERS:
        if isinstance(text := config.get(key), str) and type(number := scalar(text.strip())) in (int, float):
            config[key] = number
            notes.append(f"the setting {key!r} is now a number, where it was the text {brief(text)}.")
    return fields | free


def without_secrets(metadata: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """Clean the metadata of Markdown or a sheet. There a key alone proves nothing, as in ``authorization: needed``."""
    return dict(_without_credentials(metadata, ("metadata",), notes, by_name=False))


def _without_credentials(value: Any, path: Field, notes: list[str], *, by_name: bool = True) -> Any:
    below = partial(_without_credentials, notes=notes, by_name=by_name)
    if len(path) > limits.NESTING:  # Validation refuses this.
        return value
    if isinstance(value, list):
        return [below(member, (*path, index)) for index, member in enumerate(value)]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, member in value.items():
        word = re.sub(r"[^a-z]", "", str(key).lower())
        if any(_is_credential(word, each, by_name) for each in (member if isinstance(member, list) else [member])):
            notes.append(f"{brief('.'.join(map(str, (*path, key))))} is not carried over, since it is a credential.")
        else:
            kept[key] = member if word.endswith(_SCHEMAS) else below(member, (*path, key))
    return kept


def _is_credential(word: str, value: Any, by_name: bool) -> bool:
    if not isinstance(value, str) or not value:
        return False
    if _UNMISTAKABLE.search(value) or _URL_WITH_PASSWORD.match(value):
        return True
    if by_name and (_CREDENTIAL.search(word) or (word.endswith(_MAYBE_A_CREDENTIAL) and _ISSUED.match(value))):
        return True
    return bool((_CREDENTIAL.search(word) or word.endswith(("token", "secret"))) and _RANDOM_LOOKING.fullmatch(value))
