"""A file as a prompt that is not stored, to try it out."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from prompeter.errors import NotFoundError, TemplateError
from prompeter.files.disk import real
from prompeter.files.entry import Entry, Reading
from prompeter.files.folder import Folder
from prompeter.files.template_file import read_one
from prompeter.linking import Draft, Fetch, link_one
from prompeter.names import TEMPLATE_SUFFIXES, Ref, derive_name, fold, name_fault
from prompeter.options import Options
from prompeter.prompt import Prompt


def load_draft(path: Path, fetch: Fetch, options: Options, reading: Reading) -> Prompt:
    """Link a file as an import of its folder would: to the files under its root, else to stored versions."""
    where = real(path.parent)
    root = reading.real_root()
    rooted = reading.root is not None or where.is_relative_to(root)
    entries = cache(lambda: Folder([os.path.relpath(root)], reading._replace(root=root)).entries)
    linked: dict[str, Prompt] = {}
    reading_now: list[str] = []

    def from_files(ref: Ref) -> Prompt:
        if ref.selector != "latest":
            return fetch(ref)
        if rooted and ref.key in entries():
            return load(entries()[ref.key], ref.name)
        # Under a root, this finds an invalid file, which must not give way to a stored version.
        # With none to go by, `Actor/main` may lie beside the file or beside its folder.
        for folder in [root] if rooted else [where, where.parent]:
            entry = read_one(file, reading) if (file := _find(folder, ref)) else None
            if entry and fold(entry.template.name or ref.key) == ref.key:
                return load(entry, ref.name)
        return fetch(ref)

    def load(entry: Entry, name: str) -> Prompt:
        if (key := fold(name)) in reading_now:
            raise NotFoundError(f"templates form a cycle: {' -> '.join((*reading_now, key))}.")
        if key not in linked:
            reading_now.append(key)
            linked[key] = link_entry(entry, name, from_files, options, reading)
            reading_now.pop()
        return linked[key]

    name = "/".join((*reading.below_root(path.parent), path.stem))
    try:
        return load(read_one(path, reading), derive_name(name) if name_fault(name) else name)
    except RecursionError:
        raise TemplateError(f"{path}: extends and includes go deeper than the limit.") from None


def link_entry(entry: Entry, name: str, fetch: Fetch, options: Options, reading: Reading) -> Prompt:
    try:
        return link_one(Draft(entry.template.name or name, entry.template), fetch, options, reading.filters)
    except TemplateError as error:
        if all(problem.source for problem in error.problems):  # it is about a base's file
            raise
        raise entry.origin.locate(error) from None


def _find(root: Path, ref: Ref) -> Path | None:
    *folders, stem = ref.key.split("/")
    with suppress(OSError, StopIteration, ValueError):
        for folder in folders:
            root = next(path for path in root.iterdir() if fold(path.name) == folder and path.is_dir())
        return min(p for p in root.iterdir() if fold(p.stem) == stem and p.suffix.lower() in TEMPLATE_SUFFIXES)
    return None
