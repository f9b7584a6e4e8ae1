"""Pairs the files of cases in a folder with the prompts that they belong to."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prompeter.errors import NotFoundError, Problem, TemplateError, did_you_mean, nearest
from prompeter.files.case_file import FiledCase, case_files_of, cases_text, is_sample, read_cases
from prompeter.files.drafts import load_draft
from prompeter.files.entry import Entry, ReadOptions
from prompeter.files.folder import Folder, Skipped
from prompeter.files.template_file import read_one
from prompeter.names import TEMPLATE_SUFFIXES, fold, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import Fetch
from prompeter.prompt.options import RenderOptions
from prompeter.review.cases import prompt_failures
from prompeter.templates.cases import CaseData, cases_document
from prompeter.templates.document import canonical


class FiledCases(NamedTuple):
    """All the cases that files hold for one prompt."""

    prompt: LinkedTemplate
    samples: list[FiledCase]
    """Those in the template's own file, and in a file of sample inputs."""
    listed: list[FiledCase]
    """Those in the file of cases. Each takes the place of a sample of its name."""
    path: Path | None
    """The file of cases."""

    def all(self) -> list[FiledCase]:
        return list({case.data["name"]: case for case in (*self.samples, *self.listed)}.values())

    def data(self) -> list[CaseData]:
        return [case.data for case in self.all()]

    def file_for(self, stored: Sequence[CaseData]) -> str | None:
        """Return the text that the file of cases needs so that the files hold `stored`, or None if it has it."""
        samples = [case.data for case in self.samples]
        listed = [case for case in stored if case not in samples]
        if _by_name(listed) == _by_name(case.data for case in self.listed if case.data not in samples):
            return None
        return cases_text(listed, self.path, self.prompt)

    def failures(self) -> Iterator[Problem]:
        if set(self.prompt.interface.filters) <= self.prompt.options.filters.keys():
            for case in self.all():
                if failures := prompt_failures(self.prompt, case.data):
                    yield case.place(f"{'; '.join(failures)}.")

    def warnings(self) -> Iterator[Problem]:
        known = self.prompt.interface.inputs
        for case in self.all():
            given = case.data.get("inputs", {})
            for name in given:
                if name not in known and (meant := nearest(name, known.keys() - given.keys(), cutoff=0.8)):
                    yield case.place(f"the prompt has no input {name!r}. Did you mean {meant!r}?")
        replaced = {case.data["name"] for case in self.listed}
        for case in self.samples:
            if case.data["name"] in replaced:
                yield case.place(f"{self.path} has a case of this name, so this one is not used.")


def _by_name(cases: Iterable[CaseData]) -> dict[str, str]:
    return {case["name"]: canonical(case) for case in cases}


def cases_at(stem: Path, prompt: LinkedTemplate, entry: Entry | None, options: ReadOptions) -> FiledCases:
    """Return the cases in a template's file and beside it. `stem` is its path without the suffix."""
    return _read(prompt, entry, case_files_of(stem, options), options)


def _read(prompt: LinkedTemplate, entry: Entry | None, paths: Sequence[Path], options: ReadOptions) -> FiledCases:
    """Read one prompt's cases from its own file and from `paths`."""
    paths = list({os.path.abspath(path): path for path in paths}.values())  # noqa: PTH100 - This reads no link.
    samples, lists = [path for path in paths if is_sample(path)], [path for path in paths if not is_sample(path)]
    for twins in (samples, lists):
        if twins[1:]:
            raise TemplateError(Problem(f"{twins[0]} is for {prompt.name!r} too. Keep one.", source=str(twins[1])))
    own = [FiledCase(case.data(), entry.origin) for case in entry.cases] if entry else []
    found = FiledCases(
        prompt,
        own + [case for path in samples for case in read_cases(path, prompt, options)],
        [case for path in lists for case in read_cases(path, prompt, options)],
        next(iter(lists), None),
    )
    try:
        cases_document(found.data())
    except TemplateError as error:
        raise error.within(str(found.path or found.samples[0].origin.path)) from None
    return found


def cases_beside(file: Path, prompt: LinkedTemplate, options: ReadOptions) -> FiledCases | None:
    """Return the cases in and beside a template's file, or None if it has none and no file for them."""
    found = cases_at(file.with_suffix(""), prompt, read_one(file, options), options)
    return found if found.path or found.samples else None


def folder_cases(
    folder: Folder, prompts: Mapping[str, LinkedTemplate], fetch: Fetch, options: RenderOptions
) -> dict[str, FiledCases]:
    """Return the cases of each name whose files hold any, by key. What is wrong joins the folder's problems."""
    found, paths = {}, _paths_by_key(folder)
    for key, prompt in prompts.items():
        if (entry := folder.entries[key]).cases or key in paths:
            with _reporting(folder):
                found[key] = _read(prompt, entry, paths[key], folder.options)
    for path in paths[None]:
        with _reporting(folder):
            if cases := _of_unread_template(folder, path, fetch, options):
                found.setdefault(cases.prompt.key, cases)
    return found


@contextmanager
def _reporting(folder: Folder) -> Iterator[None]:
    try:
        yield
    except TemplateError as error:
        folder.problems += (problem for problem in error.problems if problem not in folder.problems)


def _paths_by_key(folder: Folder) -> defaultdict[str | None, list[Path]]:
    """Give each file of cases to the template file of its stem, else to the name that its path gives, else to None."""
    keys_of_stem: defaultdict[Path, list[str]] = defaultdict(list)
    case_files, named = dict(folder.case_files), set(folder.paths)
    for key, entry in folder.entries.items():
        keys_of_stem[stem := entry.origin.path.with_suffix("")].append(key)
        if entry.origin.path in named:
            case_files.update((path, key) for path in case_files_of(stem, folder.options) if path not in case_files)
    paths: defaultdict[str | None, list[Path]] = defaultdict(list)
    for path, name in case_files.items():
        beside = keys_of_stem.get(_stem(path), [])
        key = beside[0] if len(beside) == 1 else fold(name)
        paths[key if key in folder.entries or key in folder.unreadable else None].append(path)
    return paths


def _of_unread_template(folder: Folder, path: Path, fetch: Fetch, options: RenderOptions) -> FiledCases | None:
    """Return the cases of a template that was not among the files: one that lies beside them, or a stored one."""
    name, stem, reading = folder.case_files[path], _stem(path), folder.options
    template = next(filter(os.path.isfile, (Path(f"{stem}{suffix}") for suffix in TEMPLATE_SUFFIXES)), None)
    if path not in folder.paths and (template or is_sample(path)):
        if template or all(map(is_sample, case_files_of(stem, reading))):
            folder.skipped.append(Skipped(str(path), "the cases of a template that was not read"))
        return None
    if template:
        return cases_beside(template, load_draft(template, fetch, options, reading), reading)
    try:
        return _read(fetch(parse_ref(name)), None, case_files_of(stem, reading) or [path], reading)
    except NotFoundError:
        names = (draft.name for draft in folder.drafts.values())
        message = f"there is no prompt {name!r} for these cases.{did_you_mean(name, names)}"
        raise TemplateError(Problem(message, source=str(path))) from None


def _stem(case_file: Path) -> Path:
    return case_file.with_suffix("").with_suffix("")
