"""Finds the cases for a ref, a file or a folder: those in the files if there are any, else the stored ones."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from prompeter.errors import NotFoundError, TemplateError, brief, did_you_mean, quoted
from prompeter.files.case_file import is_case_file_name
from prompeter.files.disk import StrPath
from prompeter.files.entry import ReadOptions
from prompeter.files.folder import Folder
from prompeter.files.folder_cases import cases_beside, folder_cases
from prompeter.names import fold, is_file, name_fault
from prompeter.prompt.linking import Fetch
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.registry.backend import Backend
from prompeter.registry.sync.sheets import keep_names_of_rows
from prompeter.review.cases import Suite
from prompeter.templates.cases import CaseData

Target = StrPath | Prompt


class _Found(NamedTuple):
    source: str
    prompt: Prompt
    cases: list[CaseData] | None = None
    """Those in its files, if they hold any."""
    is_named: bool = True
    """Whether the caller named the prompt itself. One that only lies in a folder is passed over if it has no cases."""

    @property
    def key(self) -> str:
        return fold(self.prompt.name)


def _by_unique_source(found: Sequence[_Found]) -> dict[str, _Found]:
    """Number the prompts that differ and have one ref, as those of two folders do. Equal ones are run once."""
    unique: dict[str, _Found] = {}
    for each in found:
        source, number = each.source, 1
        while unique.setdefault(source, each).prompt != each.prompt:
            number += 1
            source = f"{each.source} ({number})"
    return unique


class CaseFinder(NamedTuple):
    backend: Backend
    open: Callable[[Target], Prompt]
    fetch: Fetch
    options: RenderOptions
    reading: ReadOptions

    def suites(self, targets: Sequence[Target], only: Sequence[str] = ()) -> list[Suite]:
        """Return what to run: all cases, or `only` some.

        Versions and drafts of one name get the same cases: those of its last file that has any, else the stored ones.
        Of two prompts that are compared, one that has none borrows those of the other, if they share an input.
        """
        found = [each for target in targets for each in self._in_files(target)]
        filed = {each.key: each.cases for each in found if each.cases is not None}
        if filed and any(each.prompt.version for each in found):  # A file may have a former name of such a version.
            renames = self.backend.renames()
            filed |= {renames[key]: cases for key, cases in filed.items() if key in renames}
        stored = self.backend.cases({each.key for each in found} - filed.keys())
        cases = {key: row.cases() for key, row in stored.items()} | filed
        if len(found) == 2 and len(lending := [each for each in found if cases.get(each.key)]) == 1:
            (other,) = (each for each in found if each is not lending[0])
            if other.is_named and other.prompt.inputs.keys() & lending[0].prompt.inputs.keys():
                cases[other.key] = cases[lending[0].key]
        known = dict.fromkeys(case["name"] for listed in cases.values() for case in listed)
        if unknown := [name for name in only if name not in known]:
            hint = did_you_mean(unknown[0], known, f"There is {quoted(list(known)[:20]) or 'none'}.").strip()
            raise NotFoundError(f"there is no case {brief(unknown[0])}.", code="case_not_found", hint=hint)
        return [
            Suite(source, each.prompt, [c for c in cases.get(each.key, []) if not only or c["name"] in only])
            for source, each in _by_unique_source(found).items()
            if each.is_named or any(not only or case["name"] in only for case in cases.get(each.key, ()))
        ]

    def _in_files(self, target: Target) -> list[_Found]:
        if isinstance(target, Prompt):
            return [_Found(target.ref, target)]
        if self._is_folder(target) or (is_file(target) and is_case_file_name(Path(target).name)):
            folder = Folder([target], self.reading)
            keep_names_of_rows(self.backend, folder, overwrite=False)
            drafts = folder.link(self.fetch, self.options)
            filed = folder_cases(folder, drafts, self.fetch, self.options)
            if folder.problems:
                raise TemplateError(*folder.problems)
            prompts = drafts | {key: each.prompt for key, each in filed.items()}
            return [
                _Found(linked.ref, Prompt(linked), filed[key].data() if key in filed else None, is_named=False)
                for key, linked in sorted(prompts.items())
            ]
        prompt = self.open(target)
        if not is_file(target):
            return [_Found(prompt.ref, prompt)]
        beside = cases_beside(Path(target), unwrap(prompt), self.reading)
        return [_Found(os.fspath(target), prompt, beside.data() if beside else None)]

    def _is_folder(self, target: StrPath) -> bool:
        """A stored name wins over a folder of that name, which can be written as `./name`."""
        if not os.path.isdir(target):
            return False
        try:
            return not isinstance(target, str) or bool(name_fault(target)) or not self.open(target)
        except NotFoundError:
            return True
