"""A read-only mapping of prompts, matched as names are."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

from prompeter.errors import NotFoundError, brief, did_you_mean, quoted
from prompeter.names import fold, parse_ref
from prompeter.prompt.prompt import Prompt

Overrides = Mapping[str, Mapping[str, str]]
Replacements = Mapping[str, Mapping[str, Any]]


class MissingKeyError(NotFoundError, KeyError):
    """Also a KeyError, as a mapping's callers expect."""

    code = "name_not_found"


class PromptSet(Mapping[str, Prompt]):
    """A read-only mapping from the names below a folder, such as ``main``, to prompts."""

    def __init__(self, where: str, prompts: Mapping[str, Prompt], unlisted: Container[str] = ()) -> None:
        self._where = where
        self._prompts = {fold(name): (name, prompt) for name, prompt in prompts.items()}
        self._listed = [name for name in prompts if name not in unlisted]

    def __getitem__(self, name: str) -> Prompt:
        if found := isinstance(name, str) and self._prompts.get(fold(name)):
            return found[1]
        hint = did_you_mean(str(name), self, f"It has {quoted(list(self)[:20]) or 'none'}.").strip()
        message = f"there is no prompt {brief(name)} in {self._where}."
        raise MissingKeyError(message, hint=hint, details={"name": str(name)})

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and fold(name) in self._prompts

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._where}: {', '.join(self)}>"


def folder_key(folder: str) -> str:
    """Return how the keys of the names in a folder start."""
    ref = parse_ref(folder.rstrip("/") if isinstance(folder, str) else folder)
    if ref.selector != "latest":
        raise NotFoundError(f"{folder!r} is not a folder.", code="invalid_ref", hint="Choose the release with label=.")
    return f"{ref.key}/"
