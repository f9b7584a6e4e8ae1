"""Finds the templates under some paths, and names them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from prompeter.errors import NotFoundError, Problem, TemplateError, did_you_mean
from prompeter.files.case_file import holds_cases, is_unusable_sample
from prompeter.files.disk import StrPath, real
from prompeter.files.entry import Entry, NotATemplateError, PartlyInvalidError, ReadOptions
from prompeter.files.template_file import read_file
from prompeter.names import Ref, fold, name_key
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import Draft, Fetch, Linked, link
from prompeter.prompt.options import RenderOptions
from prompeter.review.failures import certain_failures

Paths = StrPath | Iterable[StrPath]
Progress = Callable[[str, int, int], object]
"""Told what is being done, how many are done, and how many there are."""

_ABOUT_THE_FOLDER = re.compile(r"((?i:readme)|LICEN[CS]E|CHANGELOG|CONTRIBUTING|NOTICE)(\.[\w-]+)*|requirements.*\.txt")
_AGENT_FOLDERS = ("agents", "chatmodes", "commands", "instructions", "prompts", "rules", "skills")
_NAMED_AS_A_PROMPT = re.compile(r"\.(prompty?|agent|instructions|chatmode)(\.|\Z)", re.IGNORECASE)


class Skipped(NamedTuple):
    path: str
    reason: str


class _Content(NamedTuple):
    """What a file holds. It is ignored if another file, such as a Prompty file, reads this one as its part."""

    name: str
    entries: Sequence[Entry] = ()
    error: TemplateError | None = None
    is_cases: bool = False


class Folder:
    """The templates in some files and folders, by key, with what was skipped and what is wrong."""

    def __init__(self, paths: Iterable[Paths], options: ReadOptions, progress: Progress | None = None) -> None:
        self.paths = as_paths(paths)
        self.entries: dict[str, Entry] = {}
        self.drafts: dict[str, Draft] = {}
        self.skipped: list[Skipped] = []
        self.problems: list[Problem] = []
        self.options = options
        self._progress = progress or (lambda *_: None)
        self._root = options.real_root()
        self._contested: set[str] = set()
        self.unreadable: dict[str, str] = {}
        """The names, by key, of the files that hold no valid template."""
        self.case_files: dict[Path, str] = {}
        """The files of cases that were found, each with the name that its path gives."""
        self.companions: list[Path] = []
        """The files that were read only as parts of others."""
        files = {where: (path, given) for given in self.paths for path, where in self._files(given)}
        contents: dict[Path, _Content] = {}
        owners: dict[Path, Path] = {}  # For each part of another file, such as its sample inputs, that other file.
        for done, (where, (path, given)) in enumerate(files.items(), 1):
            contents[where] = content = self._read(path, where, given)
            if where not in owners:
                owners |= {part: path for entry in content.entries for part in entry.companions if part != where}
            self._progress("Reading", done, len(files))
        for where, (path, given) in files.items():
            if where in owners:
                self.companions.append(path)
                self.skipped.append(Skipped(str(path), f"read as a part of {owners[where]}"))
            else:
                self._take(path, contents[where], is_named=path == given)
        for key in self._contested:
            self.unreadable[key] = self.drafts.pop(key).name

    @property
    def notes(self) -> list[str]:
        return [str(entry.origin.place(Problem(note))) for entry in self.entries.values() for note in entry.notes]

    def rename(self, names: Mapping[str, str]) -> None:
        """Give some templates other names, which must be free or among those that are given up."""
        changing = {
            key: (self.entries.pop(key), self.drafts.pop(key)) for key, name in names.items() if fold(name) != key
        }
        for key, (entry, _) in changing.items():
            note = f"this row is named {names[key]!r}, since each name stays with the text that it was first given to."
            self._add(entry._replace(notes=[note]), names[key])

    def link(self, fetch: Fetch, options: RenderOptions) -> dict[str, LinkedTemplate]:
        """Return the drafts that link and compile, bases first. The others join `problems`."""
        done = iter(range(1, len(self.drafts) + 1))
        prompts, errors = self._link(fetch, options, lambda: self._progress("Checking", next(done), len(self.drafts)))
        failures = ((key, certain_failures(prompt)) for key, prompt in prompts.items())
        if failing := {key: found for key, found in failures if found and not _is_stored(prompts[key], fetch)}:
            self.unreadable |= {key: self.drafts.pop(key).name for key in failing}
            prompts, errors = self._link(fetch, options, lambda: None)  # Their children are invalid too.
            errors |= {key: TemplateError(*problems) for key, problems in failing.items()}
        for key, error in errors.items():
            self.problems += self.entries[key].origin.locate(error).problems
        self.problems.sort(key=lambda problem: problem.source or "")
        return prompts

    def _link(self, fetch: Fetch, options: RenderOptions, progress: Callable[[], object]) -> Linked:
        return link(self.drafts, fetch, options, self.options.filters, progress, invalid=self.unreadable)

    def prefixes(self) -> list[str]:
        """Return, for each folder that was given, how the keys of the names in it start."""
        below = (self.options.below_root(path) for path in self.paths if os.path.isdir(path))
        return [fold("".join(f"{part}/" for part in parts)) for parts in below]

    def _files(self, given: Path) -> Iterator[tuple[Path, Path]]:
        """Yield each file as it will be shown, and as it lies below the resolved folder."""
        if not os.path.exists(given):
            beside = [path.name for path in given.parent.iterdir()] if os.path.isdir(given.parent) else []
            self.problems.append(
                Problem(f"no such file or folder.{did_you_mean(given.name, beside)}", source=str(given))
            )
        elif os.path.isdir(given):
            yield from self._walk(given, real(given), real(given))
        elif self._excluded(PurePosixPath(given.as_posix())):
            self.skipped.append(Skipped(str(given), "excluded"))
        elif reason := why_no_template(given.name):
            self.problems.append(
                Problem(f"this is {reason}, not a template. Rename it to import it.", source=str(given))
            )
        else:
            yield given, real(given.parent) / given.name

    def _walk(self, folder: Path, where: Path, top: Path) -> Iterator[tuple[Path, Path]]:
        try:
            members = sorted(os.scandir(folder), key=lambda member: member.name)
        except OSError as error:
            self.problems.append(Problem(f"cannot read this folder: {error.strerror}.", source=str(folder)))
            return
        for member in members:
            path, resolved = folder / member.name, where / member.name
            if reason := self._reason_to_skip(member, resolved, top):
                self.skipped.append(Skipped(str(path), reason))
            elif member.is_dir():
                yield from self._walk(path, resolved, top)
            else:
                yield path, resolved

    def _reason_to_skip(self, member: os.DirEntry[str], resolved: Path, top: Path) -> str | None:
        if self.options.exclude and self._excluded(resolved.relative_to(top), Path(member.path)):
            return "excluded"
        if member.is_symlink() and not (os.path.isfile(resolved) and real(resolved).is_relative_to(top)):
            return "a link to a folder, or to a file outside this one"
        if member.is_dir():
            return _why_hidden(Path(member.path)) if member.name.startswith(".") else None
        return why_no_template(member.name) if member.is_file() else "not a regular file"

    def _excluded(self, *paths: Path | PurePosixPath) -> bool:
        spellings = [spelling for path in paths for spelling in (path.as_posix(), path.name)]
        patterns = (pattern.removeprefix("./").removeprefix("**/").rstrip("/") for pattern in self.options.exclude)
        return any(fnmatch(spelling, pattern) for pattern in patterns for spelling in spellings)

    def _read(self, path: Path, where: Path, given: Path) -> _Content:
        name = ""
        try:
            name = self._name(path, where, given)
            if is_unusable_sample(path, self.options):
                message = 'sample inputs are one mapping, such as {"question": "Why?"}, so this is no case.'
                raise NotATemplateError(Problem(message, source=str(path)))
            if holds_cases(path, self.options):
                return _Content(name, is_cases=True)
            return _Content(name, read_file(path, self.options))
        except TemplateError as error:
            return _Content(name, error.entries if isinstance(error, PartlyInvalidError) else (), error)

    def _take(self, path: Path, content: _Content, *, is_named: bool) -> None:
        name, entries, error, is_cases = content
        if is_cases:
            self.case_files[path] = name.rpartition(".")[0]
        elif isinstance(error, NotATemplateError) and not is_named:
            self.skipped.append(Skipped(str(path), error.problems[0].message))
        elif error:
            self.problems += error.problems
            if name and not entries and not isinstance(error, NotATemplateError):
                self.unreadable[fold(name)] = name
        for entry in entries:
            self._add(entry, entry.template.name or name)

    def _name(self, path: Path, where: Path, given: Path) -> str:
        if where.is_relative_to(self._root):
            parts = where.parts[len(self._root.parts) :]
        elif self.options.root is not None:
            raise TemplateError(Problem(f"this lies outside the root {self.options.root}.", source=str(path)))
        else:
            parts = (path.name,) if path == given else path.parts[len(given.parts) :]
        return "/".join((*parts[:-1], path.stem))

    def _add(self, entry: Entry, name: str) -> None:
        place = entry.origin.place
        try:
            key = name_key(name)
        except TemplateError as error:
            self.problems.append(place(Problem(f"{error} Rename the file, or give it a 'name:'.")))
            return
        if key in self.entries:
            first = self.entries[key].origin.path
            self.problems.append(
                place(Problem(f"{first} claims the name {name!r} too. Rename or remove one.", ("name",)))
            )
            self._contested.add(key)
            return
        self.entries[key], self.drafts[key] = entry, Draft(name, entry.template)


def as_paths(paths: Iterable[Paths]) -> list[Path]:
    return [Path(p) for given in paths for p in ([given] if isinstance(given, str | os.PathLike) else given)]


def _why_hidden(folder: Path) -> str:
    """Coding agents keep their prompts in hidden folders, so the reason for skipping one names those."""
    inside = [str(folder / name) for name in _AGENT_FOLDERS if os.path.isdir(folder / name)]
    return f"hidden. For the prompts in it, point import at {' and '.join(inside)}." if inside else "hidden"


def _is_stored(draft: LinkedTemplate, fetch: Fetch) -> bool:
    """Return whether a file is unchanged. A file that was once accepted is not refused by a newer rule."""
    for ref in (Ref(draft.name, draft.key), Ref(draft.name, draft.key, digest=draft.digest)):
        with suppress(NotFoundError):
            if fetch(ref).document == draft.document:
                return True
    return False


def why_no_template(name: str) -> str | None:
    """Return what a file of this name is, if that is plainly no template."""
    if name.startswith((".", "~$")):
        return "a hidden file"
    is_about_the_folder = _ABOUT_THE_FOLDER.fullmatch(name) and not _NAMED_AS_A_PROMPT.search(name)
    return "a README or the like" if is_about_the_folder else None
