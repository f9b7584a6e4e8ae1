"""A file as a prompt that is not stored, to try it out."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from prompeter.errors import NotFoundError, TemplateError
from prompeter.files.disk import real
from prompeter.files.entry import Entry, ReadOptions
from prompeter.files.folder import Folder
from prompeter.files.template_file import read_one
from prompeter.names import TEMPLATE_SUFFIXES, Ref, derive_name, fold, name_fault
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import Draft, Fetch, link_one
from prompeter.prompt.options import RenderOptions


def load_draft(path: Path, fetch: Fetch, options: RenderOptions, read_options: ReadOptions) -> LinkedTemplate:
    """Link a file as an import of its folder would: to the files under its root, else to stored versions."""
    where = real(path.parent)
    root = read_options.real_root()
    rooted = read_options.root is not None or where.is_relative_to(root)
    entries = cache(lambda: Folder([os.path.relpath(root)], read_options._replace(root=root)).entries)
    linked: dict[str, LinkedTemplate] = {}
    in_progress: list[str] = []

    def from_files(ref: Ref) -> LinkedTemplate:
        if ref.selector != "latest":
            return fetch(ref)
        if rooted and ref.key in entries():
            return load(entries()[ref.key], ref.name)
        # Under a root, the valid files are known, so this finds only an invalid one and raises its error rather than
        # using a stored version. With no root, a base such as `Actor/main` may lie beside the file or its folder.
        for folder in [root] if rooted else [where, where.parent]:
            entry = read_one(file, read_options) if (file := _find(folder, ref)) else None
            if entry and fold(entry.template.name or ref.key) == ref.key:
                return load(entry, ref.name)
        return fetch(ref)

    def load(entry: Entry, name: str) -> LinkedTemplate:
        if (key := fold(name)) in in_progress:
            raise NotFoundError(f"templates form a cycle: {' -> '.join((*in_progress, key))}.", code="template_cycle")
        if key not in linked:
            in_progress.append(key)
            linked[key] = link_entry(entry, name, from_files, options, read_options)
            in_progress.pop()
        return linked[key]

    name = "/".join((*read_options.below_root(path.parent), path.stem))
    try:
        return load(read_one(path, read_options), derive_name(name) if name_fault(name) else name)
    except RecursionError:
        raise TemplateError(f"{path}: extends and includes go deeper than the limit.") from None


def link_entry(
    entry: Entry, name: str, fetch: Fetch, options: RenderOptions, read_options: ReadOptions
) -> LinkedTemplate:
    try:
        return link_one(Draft(entry.template.name or name, entry.template), fetch, options, read_options.filters)
    except TemplateError as error:
        if all(problem.source for problem in error.problems):  # The error is in a base's file, and names that.
            raise
        raise entry.origin.locate(error) from None


def _find(root: Path, ref: Ref) -> Path | None:
    *folders, stem = ref.key.split("/")
    with suppress(OSError, StopIteration, ValueError):
        for folder in folders:
            root = next(path for path in root.iterdir() if fold(path.name) == folder and path.is_dir())
        return min(p for p in root.iterdir() if fold(p.stem) == stem and p.suffix.lower() in TEMPLATE_SUFFIXES)
    return None
