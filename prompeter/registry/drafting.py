"""The methods that try prompts out, whether they are stored or still in files."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from prompeter.errors import InvalidArgumentError, NotFoundError
from prompeter.names import Ref, is_file, label_key, name_fault, parse_ref
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.registry.arguments import at_least_one
from prompeter.registry.writes import WritingRegistry

if TYPE_CHECKING:
    from collections.abc import Sequence

    from prompeter.files.disk import StrPath
    from prompeter.files.entry import ReadArguments
    from prompeter.files.folder import Progress
    from prompeter.prompt.prompt_set import Overrides, PromptSet, Replacements
    from prompeter.providers.apis import Api
    from prompeter.render.values import Values
    from prompeter.review.case_results import CaseReport
    from prompeter.review.cases import Suite
    from prompeter.review.diff import Diff


class DraftingRegistry(WritingRegistry):
    """Opens, compares and tests prompts and files. None of this changes the registry or a file."""

    # The modules for files are imported where they are used, since most processes only call `get`.

    def prompt_set(
        self,
        folder: str,
        *,
        label: str | None = None,
        template_overrides: Overrides | None = None,
        prompts: Replacements | None = None,
    ) -> PromptSet:
        """Return the prompts below `folder` in one consistent state, with blocks overridden or texts replaced.

        Like `get`, a set that was read before is answered within a second, if need be with the last answer.
        """
        from prompeter.files.replacements import make_prompt_set
        from prompeter.importers.reading import read_options
        from prompeter.prompt.prompt_set import folder_key

        chosen = None if label in (None, "latest") else label_key(label)
        members = self._cached.folder(Ref(folder, folder_key(folder), label=chosen))
        return make_prompt_set(
            folder, members, lambda ref: unwrap(self.get(str(ref))), read_options(), template_overrides, prompts
        )

    def draft(self, path: StrPath, **reading: Unpack[ReadArguments]) -> Prompt:
        """Return a file as a prompt, without storing it. Its bases are files under its root, else stored."""
        from prompeter.files.drafts import load_draft
        from prompeter.importers.reading import read_options

        return Prompt(load_draft(Path(path), self._fetch, self._options, read_options(**reading)))

    def open(self, ref_or_file: StrPath | Prompt, **reading: Unpack[ReadArguments]) -> Prompt:
        """Return `draft` of a template file, and `get` of anything else. A text that could be either is refused."""
        if isinstance(ref_or_file, Prompt):
            return ref_or_file
        if not is_file(ref_or_file):
            return self.get(str(ref_or_file))
        if isinstance(ref_or_file, str) and not name_fault(ref_or_file) and self._is_stored(ref_or_file):
            raise InvalidArgumentError(
                f"{ref_or_file!r} is both a stored prompt and a file.",
                code="ambiguous_ref",
                hint=f"Write '{ref_or_file}@latest' for the prompt, or './{ref_or_file}' for the file.",
                details={"name": ref_or_file},
            )
        return self.draft(ref_or_file, **reading)

    def _is_stored(self, name: str) -> bool:
        try:
            return bool(self._fetch(parse_ref(name)))
        except NotFoundError:
            return False

    def diff(self, a: StrPath | Prompt, b: StrPath | Prompt, *, inputs: Values | None = None) -> Diff:
        """Compare two refs, files or prompts; with `inputs`, compare what they render."""
        from prompeter.review.diff import compare

        return compare(self.open(a), self.open(b), inputs)

    def diff_cases(self, a: StrPath | Prompt, b: StrPath | Prompt, **reading: Unpack[ReadArguments]) -> Diff:
        """Compare what two refs, files or prompts render for each of their cases."""
        from prompeter.review.diff import compare_cases

        cases = {case["name"]: case for suite in self._suites([a, b], (), reading) for case in suite.cases}
        return compare_cases(self.open(a, **reading), self.open(b, **reading), list(cases.values()))

    def case_inputs(self, ref_or_file: StrPath | Prompt, case: str, **reading: Unpack[ReadArguments]) -> dict[str, Any]:
        """Return the inputs of one case of a ref or a file."""
        suites = self._suites([ref_or_file], [case], reading)
        return next(dict(found.get("inputs", {})) for suite in suites for found in suite.cases)

    def test(
        self,
        *refs_or_files: StrPath | Prompt,
        run: bool = False,
        only: str | Sequence[str] = (),
        provider: Api | None = None,
        model: str | None = None,
        concurrency: int = 4,
        timeout: float = 120,
        progress: Progress | None = None,
        **reading: Unpack[ReadArguments],
    ) -> CaseReport:
        """Render the cases of refs, files or folders, and check the text. With `run`, also check a model's reply.

        A file is tested with the cases beside it, or else with those that are stored for its name.
        """
        from prompeter.review.case_runner import ModelOptions, run_cases

        options = ModelOptions(provider, model, concurrency, timeout).checked()
        suites = self._suites(at_least_one(refs_or_files), [only] if isinstance(only, str) else only, reading)
        return run_cases(suites, options if run else None, progress)

    def _suites(self, targets: Sequence[StrPath | Prompt], only: Sequence[str], reading: ReadArguments) -> list[Suite]:
        from prompeter.importers.reading import read_options
        from prompeter.registry.sync.finding_cases import CaseFinder

        opener = partial(self.open, **reading)
        return CaseFinder(self._backend, opener, self._fetch, self._options, read_options(**reading)).suites(
            targets, only
        )
