"""Writes prompts as files that import to the same digests."""

import os
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from yaml import YAMLError

from prompeter.errors import ConflictError, InvalidArgumentError, TemplateError
from prompeter.files import yaml_reader, yaml_writer
from prompeter.files.case_file import is_case_file_name
from prompeter.files.disk import make_folder, read_text, real, replacing
from prompeter.files.entry import Entry, ReadOptions, SourceFile
from prompeter.files.folder import Folder, why_no_template
from prompeter.files.folder_cases import cases_at
from prompeter.files.front_matter import split_front_matter
from prompeter.files.template_file import parse_file
from prompeter.names import JINJA_SUFFIXES, SHEET_SUFFIXES, TEXT_SUFFIXES, YAML_SUFFIXES, derive_name, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import candidates, neighbour
from prompeter.render.values import readable_json
from prompeter.templates.cases import CaseData
from prompeter.templates.document import BODY_FIELDS, to_document

_FILE_NAME_BYTES = 240
_FILE_SYSTEM = sys.getfilesystemencoding(), "replace"


class ExportReport(NamedTuple):
    written: list[str]
    unchanged: list[str]
    """Files that already held their template; they keep their comments."""
    stale: list[str]
    """A sentence for each child that would not import to the same digest."""
    notes: list[str]
    """A sentence for each file that lost comments, or did not get the latest version because that was rolled back."""


class RegistryFacts(NamedTuple):
    """What the registry knows about the files of its prompts."""

    edited: Container[str] = ()
    """The keys of the names that have changed since their last import. Their files get `based_on`."""
    is_behind: Callable[[LinkedTemplate, Entry], bool] = lambda *_: False
    """Whether a file holds an earlier version and nothing of its own, so that replacing it loses nothing."""
    renames: Mapping[str, str] = MappingProxyType({})
    """The key that each former name leads to."""
    cases: Mapping[str, Sequence[CaseData]] = MappingProxyType({})
    """The stored cases, by key."""
    are_cases_behind: Callable[[str, Sequence[CaseData]], bool] = lambda *_: False
    """Whether the cases in a name's files hold nothing of their own."""
    instead_of: Callable[[LinkedTemplate, Entry], LinkedTemplate | None] = lambda *_: None
    """The version that a file is to hold, if it is behind a latest version that was rolled back."""


def as_file(
    prompt: LinkedTemplate, suffix: str | None = None, *, named: bool = False, based_on: int | None = None
) -> tuple[str, str]:
    """Return the suffix and text of the most readable file that holds a prompt exactly."""
    outside_digest: dict[str, Any] = {"name": prompt.name if named else None, "based_on": based_on}
    data = {key: value for key, value in outside_digest.items() if value} | prompt.data()
    if "template" in data and suffix in (None, *TEXT_SUFFIXES, *JINJA_SUFFIXES):
        chosen = suffix or (".md" if "syntax" in data else ".jinja2")
        implied = "variables" if chosen in TEXT_SUFFIXES else "jinja2"
        stated = {key: value for key, value in data.items() if key != "template"} | {
            "syntax": data.get("syntax", "jinja2")
        }
        for fields in ({key: value for key, value in stated.items() if (key, value) != ("syntax", implied)}, stated):
            text = (f"---\n{yaml_writer.dump(fields)}---\n" if fields else "") + data["template"]
            if _reads_back(chosen, text, prompt):
                return chosen, text
    if not data.keys() & BODY_FIELDS:
        data["question"] = {}  # With no body field, an import would skip the file as data.
    if suffix == ".json":
        return suffix, readable_json(data, indent=2) + "\n"
    return suffix if suffix == ".yml" else ".yaml", yaml_writer.dump(data)


def _reads_back(suffix: str, text: str, prompt: LinkedTemplate) -> bool:
    if "\r" in text or text.startswith("\ufeff"):  # Reading a file drops both.
        return False
    try:
        return (
            to_document(parse_file(SourceFile(Path(f"file{suffix}"), text, ReadOptions()))[0].template)
            == prompt.document
        )
    except TemplateError:
        return False


def export(
    prompts: Iterable[LinkedTemplate],
    directory: Path,
    options: ReadOptions,
    known: RegistryFacts,
    *,
    force: bool = False,
) -> ExportReport:
    """Write the prompts and their cases into a folder. Nothing is written if any file is in the way."""
    by_key = {fold(prompt.name): prompt for prompt in prompts}
    if os.path.exists(directory) and not os.path.isdir(directory):
        raise InvalidArgumentError(f"{directory} is a file. Name a folder to export to.")
    present = Folder([directory] if os.path.isdir(directory) else [], options)
    if blocked := [name for key, name in present.unreadable.items() if known.renames.get(key, key) in by_key]:
        raise ConflictError(
            f"the file of {blocked[0]!r} in {directory} is invalid. Nothing was written; fix or remove it.",
            code="invalid_file_in_the_way",
        )
    # An import gives the files in ./prompts/team names that start with team/.
    above = options.below_root(directory)
    taken = {fold(str(entry.origin.path)) for entry in present.entries.values()}
    taken |= {fold(str(path)) for path in present.companions}
    taken |= {fold(str(directory / key[:end])) for key in by_key for end, letter in enumerate(key) if letter == "/"}
    entries = {known.renames.get(key, key): entry for key, entry in present.entries.items()}
    notes = []
    for key, latest in by_key.items():
        if not force and (entry := entries.get(key)) and (earlier := known.instead_of(latest, entry)):
            by_key[key] = earlier
            notes.append(
                f"{latest.ref} was rolled back, so {entry.origin.path} holds version {earlier.version}. To drop the "
                f"rolled-back text, import the file with 'based_on: {latest.version}'; to get it, force the export."
            )
    files: dict[Path, str] = {}
    replaced: list[Path] = []
    unchanged, behind, homes = [], set(), {}
    for key, prompt in by_key.items():
        entry, based_on = entries.get(key), prompt.version if key in known.edited else None
        if entry and to_document(entry.template) == prompt.document:
            unchanged.append(str(entry.origin.path))
            homes[key] = entry.origin.path
            continue
        path, text = (
            _rewritten(prompt, based_on, entry)
            if entry
            else _new_file(prompt, based_on, directory, above, taken, options)
        )
        if entry and path != entry.origin.path and fold(str(path)) in taken:
            path, text = _file_with_name_field(prompt, based_on, directory)
        taken.add(fold(str(path)))
        files[path], homes[key] = text, path
        if entry and path != entry.origin.path:
            replaced.append(entry.origin.path)
        if entry and known.is_behind(prompt, entry):
            behind.add(entry.origin.path)
    for key, cases in known.cases.items():
        stem = homes[key].with_suffix("")
        if homes[key].suffix.lower() in SHEET_SUFFIXES:  # The rows of a sheet share its file, so each goes by its name.
            stem = directory.joinpath(*by_key[key].name.split("/")[len(above) :])
        filed = cases_at(stem, by_key[key], entries.get(key), options)
        if (wanted := filed.file_for(cases)) is not None:
            files[_path_for_cases(filed.path, stem, taken)] = wanted
            behind |= {filed.path} if filed.path and known.are_cases_behind(key, filed.data()) else set()
    _check_targets([*files, *replaced], directory, {*files, *replaced} if force else behind)
    notes += (note for path in (*files, *replaced) if (note := _lost_comments(path, options)))
    for path, text in files.items():
        make_folder(path.parent)
        with replacing(path, durably=False) as file:
            file.write(text)
    for path in replaced:
        path.unlink()
    return ExportReport(list(map(str, files)), unchanged, list(_stale(by_key)), notes)


def _lost_comments(path: Path, options: ReadOptions) -> str | None:
    """Quote the YAML comments of a file that is about to be replaced. No version holds them."""
    if not os.path.exists(path) or path.suffix.lower() == ".json":
        return None
    try:
        text = read_text(path, options.encoding)
        is_yaml = path.suffix.lower() in YAML_SUFFIXES
        comments = yaml_reader.comments(text if is_yaml else split_front_matter(text, ())[0].header)
    except (TemplateError, YAMLError):  # Only `force` replaces a file that cannot be read.
        return None
    return (
        "\n  ".join([f"{path} has lost these comments; put back those that still apply:", *comments])
        if comments
        else None
    )


def _path_for_cases(present: Path | None, stem: Path, taken: Container[str]) -> Path:
    if fold(str(path := present or Path(f"{stem}.cases.yaml"))) in taken:
        message = f"{path} is a template, where cases must go. Nothing was written; rename it."
        raise ConflictError(message, code="path_in_the_way")
    return path


def _rewritten(prompt: LinkedTemplate, based_on: int | None, entry: Entry) -> tuple[Path, str]:
    path = entry.origin.path
    if entry.is_foreign:
        where = "among its rows" if path.suffix.lower() in SHEET_SUFFIXES else "in another tool's format"
        raise ConflictError(
            f"{path} holds another {prompt.name!r} {where}, and such a file is never written. "
            "Export to another folder.",
            code="path_in_the_way",
        )
    suffix, text = as_file(prompt, path.suffix.lower(), named=entry.template.name is not None, based_on=based_on)
    return path if suffix == path.suffix.lower() else path.with_suffix(suffix), text


def _new_file(
    prompt: LinkedTemplate,
    based_on: int | None,
    directory: Path,
    above: tuple[str, ...],
    taken: set[str],
    options: ReadOptions,
) -> tuple[Path, str]:
    suffix, text = as_file(prompt, based_on=based_on)
    if suffix in TEXT_SUFFIXES and SourceFile(Path(prompt.name + suffix), text, options).importer():
        suffix, text = as_file(prompt, ".yaml", based_on=based_on)  # No later export could update a SKILL.md.
    parts = (prompt.name + suffix).split("/")
    start, below = parts[: len(above)], parts[len(above) :]
    path = directory.joinpath(*below)
    if (
        list(map(fold, start)) != list(map(fold, above))
        or not below
        or why_no_template(below[-1])
        or is_case_file_name(below[-1])
        or fold(str(path)) in taken
        or any(part.startswith(".") or len(part.encode()) > _FILE_NAME_BYTES for part in below)
        or prompt.name.encode(*_FILE_SYSTEM) != prompt.name.encode()
    ):
        return _file_with_name_field(prompt, based_on, directory)
    return path, text


def _file_with_name_field(prompt: LinkedTemplate, based_on: int | None, directory: Path) -> tuple[Path, str]:
    """Return a safe path and a text that states the name, for a name that cannot serve as its own path."""
    suffix, text = as_file(prompt, named=True, based_on=based_on)
    stem = derive_name(prompt.name.encode("ascii", "ignore").decode().replace("/", " ").replace(".", " "))
    return directory / f"_{stem}-{sha256(fold(prompt.name).encode()).hexdigest()[:8]}{suffix}", text


def _check_targets(paths: list[Path], directory: Path, replaceable: Container[Path]) -> None:
    top = real(directory)
    if outside := [path for path in paths if os.path.islink(path) or not real(path).is_relative_to(top)]:
        raise ConflictError(
            f"{outside[0]} is, or lies behind, a link. Nothing was written; remove the link.", code="path_in_the_way"
        )
    existing = [path for path in paths if os.path.lexists(path)]
    if blocked := [path for path in existing if not path.is_file()]:
        raise ConflictError(f"{blocked[0]} is not a file. Nothing was written; move it away.", code="path_in_the_way")
    if in_the_way := [p for p in {parent for path in paths for parent in path.parents} if os.path.isfile(p)]:
        raise ConflictError(
            f"{in_the_way[0]} is a file, where a folder must go. Nothing was written; move it away.",
            code="path_in_the_way",
        )
    if differing := [path for path in existing if path not in replaceable]:
        listed = "".join(f"\n  {path}" for path in differing)
        raise ConflictError(
            f"these files are newer than what is exported, or have changes of their own:{listed}\nNothing was written.",
            code="files_differ",
            hint="Pass force=True to replace them.",
            details={"paths": list(map(str, differing))},
        )


def _stale(exported: dict[str, LinkedTemplate]) -> Iterator[str]:
    for prompt in exported.values():
        for member in prompt.lineage():
            for target, base in member.dependencies.items():
                current = exported.get(fold(base.name))
                through = "" if member is prompt else f" (through {member.ref})"
                meanings = [*candidates(target), *candidates(neighbour(target, member.name) or target)]
                if current is None:
                    yield f"{prompt.ref} needs {base.ref}{through}, which was not exported."
                elif current.digest != base.digest:
                    yield f"{prompt.ref} is pinned to {base.ref}{through}, but the export holds {current.ref}."
                elif not any(ref.key == current.key and not (ref.version or ref.label) for ref in meanings):
                    yield f"{prompt.ref} names {target!r}{through}, which only this registry can resolve."
