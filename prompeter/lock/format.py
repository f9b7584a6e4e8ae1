"""The text of a lock file."""

import os
import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from prompeter import limits
from prompeter.errors import NotFoundError, Problem, TemplateError
from prompeter.files import yaml_reader
from prompeter.files.disk import read_text
from prompeter.names import Ref, fold, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.templates.document import canonical

FORMAT = 1

_SIZE = 256 * limits.MIB
_HEADER = "# Written by `prompeter lock`. Do not edit: the digests are verified on load.\n"
_HINT = "Restore it with `git checkout`, then repeat the change with `prompeter lock add` or `prompeter lock update`."


class Pin(NamedTuple):
    """A locked prompt, and the ref that `lock update` follows."""

    ref: Ref
    prompt: LinkedTemplate


def write(pins: Iterable[Pin]) -> str:
    """Return the file's text, which depends only on the pins and not on their order."""
    from prompeter.files.yaml_writer import dump

    prompts: dict[str, Any] = {}
    bases: dict[str, LinkedTemplate] = {}
    for ref, prompt in sorted(pins, key=lambda pin: pin.ref.key):
        prompts[prompt.name] = {"follows": ref.selector, **_entry(prompt, ref.selector)}
        *lineage, _ = prompt.lineage()
        bases |= {_base_key(base): base for base in lineage}
    listed = {key: {"name": base.name, **_entry(base, "")} for key, base in sorted(bases.items())}
    # The index comes last, so that it shows a file cut short as well as an entry lost in a merge.
    index = "".join(f"{name}\n" for name in prompts)
    return _HEADER + dump(
        {"format": FORMAT, "prompts": prompts, **({"bases": listed} if listed else {}), "index": index}
    )


def _base_key(prompt: LinkedTemplate) -> str:
    # With the digest, since pins taken from two registries may disagree about a number.
    return f"{prompt.ref} {prompt.digest[:8]}"


def _entry(prompt: LinkedTemplate, follows: str) -> dict[str, Any]:
    dependencies = {target: _base_key(base) for target, base in sorted(prompt.dependencies.items())}
    return {
        "version": prompt.version,
        "digest": prompt.digest,
        "seal": _seal(prompt, follows),
        **({"dependencies": dependencies} if dependencies else {}),
        "content": prompt.data(),
    }


def _seal(prompt: LinkedTemplate, follows: str) -> str:
    """Cover what the digest does not: the name, the number and what the pin follows."""
    return sha256(f"{prompt.ref} {prompt.digest} {follows}".encode(errors="replace")).hexdigest()[:8]


def read(path: Path, options: RenderOptions) -> dict[str, Pin]:
    """Return the pins by key, having verified every digest."""
    if not os.path.exists(path):
        raise NotFoundError(f"there is no lock file at {path}. Start one with `prompeter lock add REF`.")
    text = read_text(path, limit=_SIZE)
    try:
        return _Reader(_load(text), options).pins()
    except TemplateError as error:
        raise error.within(str(path)) from None
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError, NotFoundError):
        raise TemplateError(
            Problem(f"a part of this lock file is missing or malformed. {_HINT}", source=str(path))
        ) from None


def _load(text: str) -> dict[str, Any]:
    if marker := re.search(r"^(<{7}|={7}|>{7})( |$)", text, re.MULTILINE):
        message = (
            "this lock file is half merged. Take one side with `git checkout --ours` or `--theirs`, "
            "then run `prompeter lock update`."
        )
        raise TemplateError(Problem(message, line=text.count("\n", 0, marker.start()) + 1))
    try:
        data = yaml_reader.load(text, yaml_reader.scalar, max_size=4 * len(text) + 100, max_depth=limits.NESTING + 3)
    except TemplateError as error:
        first = error.problems[0]
        raise TemplateError(
            first._replace(message=f"{first.message.partition('. ')[0].rstrip('.')}. {_HINT}")
        ) from None
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise TemplateError(f"this is not a Prompeter lock file. {_HINT}")
    if data["format"] != FORMAT:
        raise TemplateError(
            f"this lock file has format {data['format']}, and this release reads {FORMAT}. Upgrade Prompeter."
        )
    return data


class _Reader:
    def __init__(self, data: dict[str, Any], options: RenderOptions) -> None:
        self._data, self._options = data, options
        self._bases: dict[str, LinkedTemplate] = {}

    def pins(self) -> dict[str, Pin]:
        pins = {}
        for name, entry in self._data["prompts"].items():
            if fold(name) in pins:
                raise TemplateError(f"{name!r} is locked twice. {_HINT}")
            pins[fold(name)] = Pin(parse_ref(f"{name}@{entry['follows']}"), self._prompt(name, entry, entry["follows"]))
        if lost := set(self._data["index"].splitlines()) ^ self._data["prompts"].keys():
            raise TemplateError(f"a part of the entry of {min(lost)!r} is gone. {_HINT}")
        return pins

    def _base(self, key: str) -> LinkedTemplate:
        if key not in self._bases:
            entry = self._data["bases"][key]
            self._bases[key] = self._prompt(entry["name"], entry, "")
        return self._bases[key]

    def _prompt(self, name: str, entry: dict[str, Any], follows: str) -> LinkedTemplate:
        dependencies = {target: self._base(key) for target, key in entry.get("dependencies", {}).items()}
        prompt = LinkedTemplate(name, int(entry["version"]), canonical(entry["content"]), dependencies, self._options)
        if prompt.digest != entry["digest"] or _seal(prompt, follows) != entry["seal"]:
            raise TemplateError(
                f"{prompt.ref} does not match its digest, so the file was edited, badly merged "
                f"or stripped of trailing spaces. {_HINT}"
            )
        return prompt
