"""A file as a prompt that is not stored, to try it out."""

from contextlib import suppress
from pathlib import Path

from prompeter.errors import NotFoundError, TemplateError
from prompeter.files.entry import Entry, Reading
from prompeter.files.template_file import read_one
from prompeter.linking import Draft, Fetch, link_one
from prompeter.names import TEMPLATE_SUFFIXES, Ref, derive_name, fold, name_fault
from prompeter.options import Options
from prompeter.prompt import Prompt


def load_draft(path: Path, fetch: Fetch, options: Options, reading: Reading) -> Prompt:
    """Link a file as an import of its folder would: to the files under its root, else to stored versions."""
    where = path.parent.resolve()
    root = Path(reading.root if reading.root is not None else "prompts").resolve()
    # With no root to go by, `Actor/main` may lie beside the file or beside its folder.
    roots = [root] if reading.root is not None or where.is_relative_to(root) else [where, where.parent]
    linked: dict[Path, Prompt] = {}
    reading_now: list[Path] = []

    def from_files(ref: Ref) -> Prompt:
        found = next(filter(None, (_find(folder, ref) for folder in roots)), None) if ref.selector == "latest" else None
        return load(found, ref.name) if found else fetch(ref)

    def load(file: Path, name: str) -> Prompt:
        if file in reading_now:
            raise NotFoundError(f"templates form a cycle: {' -> '.join(p.name for p in (*reading_now, file))}.")
        if file not in linked:
            reading_now.append(file)
            linked[file] = link_entry(read_one(file, reading), name, from_files, options, reading)
            reading_now.pop()
        return linked[file]

    below = where.relative_to(root).parts if where.is_relative_to(root) else ()
    name = "/".join((*below, path.stem))
    try:
        return load(path, derive_name(name) if name_fault(name) else name)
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
