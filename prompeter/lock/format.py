"""The text of a lock file."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from prompeter import limits
from prompeter.errors import NotFoundError, Problem, TemplateError, quoted
from prompeter.files import yaml_reader
from prompeter.files.disk import read_text
from prompeter.names import Ref, fold, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.templates.document import canonical

FORMAT = 1

_SIZE = 256 * limits.MIB
_HEADER = "# Written by `prompeter lock`. Do not edit: the digests are verified on load.\n"
_CONFLICT_MARKER = re.compile(r"^(<{7,}|={7,}|>{7,})( |$)", re.MULTILINE)
_SEAL_LINE = re.compile(r"^    seal: .*", re.MULTILINE)
_STAMP_LINE = re.compile(r"""^    seal: ["']?([0-9a-f]{8})["']? +# (.+) is version ([0-9]{1,10})$""", re.MULTILINE)
_NOT_IN_YAML = re.compile(r"[\ufffe\uffff]")
_HINTS = {
    "lock_unmerged": "Update the lock file, which keeps the entries of both sides.",
    "lock_entry_damaged": "Update the lock file, which restores the entry from the registry.",
    "lock_entry_lost": "Add the prompt to the lock file again, or remove it if it is no longer used.",
    "lock_malformed": "Restore the file from version control, and repeat the change.",
    "lock_format_unknown": "Upgrade Prompeter.",
}
# What reading a part of the file raises when that part has another form than was written.
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, NotFoundError)


class Pin(NamedTuple):
    """A locked prompt, and the ref that `lock update` follows."""

    ref: Ref
    prompt: LinkedTemplate


class Stamp(NamedTuple):
    """All that is needed to take an entry from the registry again."""

    ref: Ref
    version: int
    seal: str

    def fits(self, digest: str) -> bool:
        return _seal(f"{self.ref.name}@{self.version}", digest, self.ref.selector) == self.seal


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
    text = dump({"format": FORMAT, "prompts": prompts, **({"bases": listed} if listed else {}), "index": index})
    # Entries share many lines, so git can mix them up in a merge, but it never splits a line.
    # A comment on each prompt's seal therefore repeats what identifies the entry.
    comments = (f"  # {name}@{entry['follows']} is version {entry['version']}" for name, entry in prompts.items())
    return _HEADER + _SEAL_LINE.sub(lambda line: line[0] + _NOT_IN_YAML.sub("?", next(comments, "")), text)


def stamps(text: str) -> list[Stamp]:
    """Return the stamp of each prompt's seal line, however the lines around it were mixed up."""
    found = []
    for seal, ref, version in _STAMP_LINE.findall(text):
        with suppress(NotFoundError):
            found.append(Stamp(parse_ref(ref), int(version), seal))
    return found


def _base_key(prompt: LinkedTemplate) -> str:
    # With the digest, since pins taken from two registries may disagree about a number.
    return f"{prompt.ref} {prompt.digest[:8]}"


def _entry(prompt: LinkedTemplate, follows: str) -> dict[str, Any]:
    dependencies = {target: _base_key(base) for target, base in sorted(prompt.dependencies.items())}
    return {
        "version": prompt.version,
        "digest": prompt.digest,
        "seal": _seal(prompt.ref, prompt.digest, follows),
        **({"dependencies": dependencies} if dependencies else {}),
        "content": prompt.data(),
    }


def _seal(ref: str, digest: str, follows: str) -> str:
    """Cover what the digest does not: the name, the number and what the pin follows."""
    return sha256(f"{ref} {digest} {follows}".encode(errors="replace")).hexdigest()[:8]


def refusal(code: str, message: str, line: int | None = None) -> TemplateError:
    return TemplateError(Problem(message, line=line, code=code, hint=_HINTS[code]))


def lost_entries(names: Iterable[str], outcome: str = "") -> TemplateError:
    return refusal("lock_entry_lost", f"the entry of {quoted(sorted(names))} is gone or cannot be restored{outcome}.")


def read(path: Path, options: RenderOptions) -> dict[str, Pin]:
    """Return the pins by key, having verified every digest."""
    with opened(path) as text:
        if marker := _CONFLICT_MARKER.search(text):
            raise refusal("lock_unmerged", "this lock file is half merged.", text.count("\n", 0, marker.start()) + 1)
        data = parse(text)
        reader, pins = EntryReader(data.get("bases", {}), options), {}
        for name, entry in data["prompts"].items():
            if fold(name) in pins:
                raise refusal("lock_entry_damaged", f"{name!r} is locked twice.")
            pins[fold(name)] = reader.pin(name, entry)
        indexed = set(data["index"].splitlines())
        if lost := indexed - data["prompts"].keys():
            raise lost_entries(lost)
        if unlisted := data["prompts"].keys() - indexed:
            raise refusal("lock_entry_damaged", f"the index lacks {quoted(sorted(unlisted))}.")
        return pins


@contextmanager
def opened(path: Path) -> Iterator[str]:
    """Yield the text of a lock file, and name the file in whatever goes wrong with that text."""
    if not os.path.exists(path):
        raise NotFoundError(
            f"there is no lock file at {path}.",
            code="lock_not_found",
            hint="Check the path, or add a prompt to start one.",
            details={"path": str(path)},
        )
    try:
        yield read_text(path, limit=_SIZE)
    except TemplateError as error:
        if error.code == "wrong_encoding":  # The usual hint offers a choice of encodings, which a lock file lacks.
            error = refusal("lock_malformed", "a lock file is UTF-8 text, and this is not.")
        raise error.within(str(path)) from None
    except MALFORMED:
        raise refusal("lock_malformed", "a part of this lock file is missing or malformed.").within(str(path)) from None


def load_yaml(text: str) -> Any:
    try:
        return yaml_reader.load(text, yaml_reader.scalar, max_size=4 * len(text) + 100, max_depth=limits.NESTING + 3)
    except TemplateError as error:
        first = error.problems[0]
        raise refusal("lock_malformed", f"{first.message.partition('. ')[0].rstrip('.')}.", first.line) from None


def parse(text: str) -> dict[str, Any]:
    """Return the data in a text that has no conflict markers."""
    data = load_yaml(text)
    if not isinstance(data, dict) or type(data.get("format")) is not int:
        raise refusal("lock_malformed", "this is not a Prompeter lock file.")
    if data["format"] != FORMAT:
        message = f"this lock file has format {data['format']}, and this release reads {FORMAT}."
        raise refusal("lock_format_unknown", message)
    return data


class EntryReader:
    """Turns entries into pins and verifies them. Entries that share a base share its object."""

    def __init__(self, bases: dict[str, Any], options: RenderOptions) -> None:
        self._entries, self._options = bases, options
        self._bases: dict[str, LinkedTemplate] = {}

    def pin(self, name: str, entry: dict[str, Any]) -> Pin:
        return Pin(parse_ref(f"{name}@{entry['follows']}"), self._prompt(name, entry))

    def _base(self, key: str) -> LinkedTemplate:
        if key not in self._bases:
            if key not in self._entries:  # One branch dropped the base while another began to use it.
                raise refusal("lock_entry_damaged", f"the base {key.rpartition(' ')[0]} is missing.")
            self._bases[key] = self._prompt(self._entries[key]["name"], self._entries[key])
        return self._bases[key]

    def _prompt(self, name: str, entry: dict[str, Any]) -> LinkedTemplate:
        dependencies = {target: self._base(key) for target, key in entry.get("dependencies", {}).items()}
        prompt = LinkedTemplate(name, int(entry["version"]), canonical(entry["content"]), dependencies, self._options)
        if (
            prompt.digest != entry["digest"]
            or _seal(prompt.ref, prompt.digest, entry.get("follows", "")) != entry["seal"]
        ):
            message = f"{prompt.ref} does not match its digest, so the file was edited or badly merged."
            raise refusal("lock_entry_damaged", message)
        return prompt
