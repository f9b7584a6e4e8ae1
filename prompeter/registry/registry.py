"""The registry's public face. Modules that a mere read does not need are imported where they are used."""

from __future__ import annotations

import os
from functools import partial
from heapq import merge
from operator import attrgetter
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Self, TextIO, Unpack

from prompeter.errors import DatabaseError, NotFoundError, PrompeterError, TemplateError, brief
from prompeter.files.disk import StrPath
from prompeter.names import Ref, fold, is_file, label_key, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.linking import link_templates
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import Prompt
from prompeter.prompt.prompt_set import Overrides, PromptSet, Replacements, folder_key
from prompeter.registry import history, publishing, releases, retirement, search
from prompeter.registry.loading import locate, name_row, suggest_name
from prompeter.registry.patience import SLOW_SECONDS, patience
from prompeter.registry.records import Dependent, Event, LabelRecord, Signature, VersionRecord
from prompeter.registry.store import Store
from prompeter.templates.document import TemplateLike

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping

    from sqlalchemy import URL

    from prompeter.files.export import ExportReport
    from prompeter.files.folder import Folder, Paths, Progress
    from prompeter.files.lint import CheckReport
    from prompeter.registry.database import Reader
    from prompeter.registry.importing import ImportReport, Status
    from prompeter.registry.search import Criteria, Words
    from prompeter.registry.verification import Verification
    from prompeter.render.values import Filters, Values
    from prompeter.review.diff import Diff


class Registry:
    """Versioned prompts in SQLite or PostgreSQL. One registry is safe across threads and forks.

    `db` is a URL or a file's path; by default $PROMPETER_DB, else ./prompeter.db. `filters` are the
    application's Jinja filters. A label is looked up on every `get` unless `label_ttl` gives it some
    seconds. `log_level="DEBUG"` logs each rendered prompt.
    """

    def __init__(
        self,
        db: StrPath | URL | None = None,
        *,
        filters: Filters | None = None,
        label_ttl: float = 0,
        log_level: int | str | None = None,
    ) -> None:
        if not isinstance(label_ttl, int | float) or not label_ttl >= 0:
            raise PrompeterError(f"label_ttl must be a number of seconds from 0 up, not {brief(label_ttl)}.")
        self._store = Store(db, RenderOptions.of(filters, log_level), label_ttl)
        self._database = self._store.database
        self._answers = self._store.answers.fresh

    def close(self) -> None:
        self._store.answers.stop_probing()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Registry {self._database.label}>"

    # ReadOptions

    def get(self, ref: str) -> Prompt:
        """Return the prompt that a ref means. While the database is away, that is the last answer to it."""
        try:
            fresh_until, prompt = self._answers[ref]
            if monotonic() < fresh_until:
                return Prompt(prompt)
        except (KeyError, TypeError):
            pass
        return Prompt(self._store.answers.ask(ref))

    async def aget(self, ref: str) -> Prompt:
        """Like `get`, without blocking the event loop."""
        from asyncio import to_thread

        return await to_thread(self.get, ref)

    def resolve(self, refs: Iterable[str]) -> list[Prompt | NotFoundError]:
        """Return what each ref means in one consistent state, or why it means nothing. Never a cached answer."""
        found: list[Prompt | NotFoundError] = []
        with self._database.snapshot() as snapshot:
            for ref in refs:
                try:
                    found.append(Prompt(self._store.loader.find(snapshot, parse_ref(ref))))
                except NotFoundError as error:
                    found.append(error)
        return found

    def search(self, keywords: Words = None, **criteria: Unpack[Criteria]) -> list[VersionRecord]:
        """Return each name's latest version that meets all criteria, in the order of the names.

        `keywords` must all be there, one of `any_keywords`, and none of `without`. `label` or
        `all_versions` looks at other versions. `archived` is False, True for only those, or None for both.
        For the next page, pass the last record as `after`.
        """
        with patience(SLOW_SECONDS):
            return search.search(self._database, criteria, keywords, self._store.rarity)

    async def asearch(self, keywords: Words = None, **criteria: Unpack[Criteria]) -> list[VersionRecord]:
        """Like `search`, without blocking the event loop."""
        from asyncio import to_thread

        return await to_thread(self.search, keywords, **criteria)

    def versions(self, name: str) -> list[VersionRecord]:
        """Return a name's versions, oldest first."""
        return search.versions_of(self._database, name_row(self._database, _name(name)).name_key)

    def record(self, ref: str) -> VersionRecord:
        """Return who published a version, when and why, and its labels."""
        parsed = parse_ref(ref)
        with self._database.snapshot() as snapshot:
            return search.versions_of(snapshot, parsed.key, locate(snapshot, parsed)[0])[0]

    def keywords(self) -> dict[str, int]:
        """Return each keyword, folded and with aliases resolved, and how many listed names have it."""
        with patience(SLOW_SECONDS):
            return search.keyword_counts(self._database)

    def labels(self, name: str | None = None) -> list[LabelRecord]:
        """Return where the labels of one name, or of all, point."""
        return search.label_records(self._database, name and name_row(self._database, _name(name)).name_key)

    def history(self, name: str) -> list[Event]:
        """Return a name's label moves, archivings and purges, oldest first."""
        return history.read(self._database, name_row(self._database, _name(name)).name)

    def log(self, name: str) -> list[VersionRecord | Event]:
        """Return a name's versions and its history in one list, oldest first."""
        return list(merge(self.versions(name), self.history(name), key=attrgetter("created_at")))

    def dependents(self, name: str) -> list[Dependent]:
        """Return the latest and labelled versions that build on a name, directly or not."""
        from prompeter.registry.lineage import dependents

        with self._database.snapshot() as snapshot:
            key = name_row(snapshot, _name(name)).name_key
            return dependents(snapshot, key, publishing.name_states(snapshot, [key])[key].digest)

    def prompt_set(
        self,
        folder: str,
        *,
        label: str | None = None,
        template_overrides: Overrides | None = None,
        prompts: Replacements | None = None,
    ) -> PromptSet:
        """Return the prompts below `folder` in one consistent state, with blocks overridden or texts replaced."""
        from prompeter.files.replacements import make_prompt_set
        from prompeter.importers.reading import read_options

        members = self._prompts({"prefix": folder_key(folder), "label": label, "archived": None})
        if not members:
            if label and self.search(prefix=folder_key(folder), archived=None, limit=1):
                raise NotFoundError(f"nothing in the folder {folder!r} has the label {label!r}.")
            raise NotFoundError(f"there is no folder {folder!r}.{suggest_name(self._database, folder, folders=True)}")
        for prompt in members:
            self._store.answers.remember(fold(prompt.name), fold(label or "latest"), prompt)
        return make_prompt_set(
            folder, {p.name: Prompt(p) for p in members}, self._store.fetch, read_options(), template_overrides, prompts
        )

    def draft(self, path: StrPath, **reading: Any) -> Prompt:
        """Return a file as a prompt, without storing it. Its bases are files under its root, else stored."""
        from prompeter.files.drafts import load_draft
        from prompeter.importers.reading import read_options

        return Prompt(load_draft(Path(path), self._store.fetch, self._store.options, read_options(**reading)))

    def open(self, ref_or_file: StrPath | Prompt, **reading: Any) -> Prompt:
        """Return `draft` of a template file, and `get` of anything else."""
        if isinstance(ref_or_file, Prompt):
            return ref_or_file
        return self.draft(ref_or_file, **reading) if is_file(ref_or_file) else self.get(str(ref_or_file))

    def diff(self, a: StrPath | Prompt, b: StrPath | Prompt, *, inputs: Values | None = None) -> Diff:
        """Compare two refs, files or prompts; with `inputs`, compare what they render."""
        from prompeter.review.diff import compare

        return compare(self.open(a), self.open(b), inputs)

    def _prompts(self, criteria: Criteria, keywords: Words = None) -> list[LinkedTemplate]:
        load = self._store.loader.load
        return [load(self._database, fold(r.name), r.version, r.digest) for r in self.search(keywords, **criteria)]

    # Publishing

    def publish(
        self,
        name: str,
        template: TemplateLike,
        *,
        message: str | None = None,
        author: str | None = None,
        expect_version: int | None = None,
    ) -> Prompt:
        """Validate and store a template, unless the latest version already holds it.

        With `expect_version`, a new version is refused with ConflictError unless it follows that one; 0 means none.
        """
        if expect_version is not None and type(expect_version) is not int:
            raise PrompeterError(f"expect_version must be a whole number, not {brief(expect_version)}.")
        return self._publish([(name, template)], Signature.of(author, message), expect_version)[0]

    def publish_many(
        self, templates: Mapping[str, TemplateLike], *, message: str | None = None, author: str | None = None
    ) -> list[Prompt]:
        """Publish in one transaction, all or nothing. The templates may build on each other."""
        return self._publish(templates.items(), Signature.of(author, message), None) if templates else []

    def _publish(
        self, templates: Collection[tuple[str, TemplateLike]], signature: Signature, expected: int | None
    ) -> list[Prompt]:
        published = self._store.publish(
            link_templates(templates, self._store.fetch, self._store.options), signature, expected
        )
        return [Prompt(published[fold(name)]) for name, _ in templates]

    def import_files(
        self,
        *paths: Paths,
        message: str | None = None,
        author: str | None = None,
        label: str | None = None,
        force: bool = False,
        dry_run: bool = False,
        skip_invalid: bool = False,
        progress: Progress | None = None,
        **reading: Any,
    ) -> ImportReport:
        """Publish files and folders in one transaction, and release them as `label` if given.

        `reading` takes root, syntax, keywords, filters, exclude, encoding, name_column and text_column.
        """
        from prompeter.registry.importing import import_folder

        signature, label = Signature.of(author, message), None if label is None else label_key(label)
        folder = _folder(paths, reading, progress)
        return import_folder(
            self._store, folder, signature, label, force=force, dry_run=dry_run, skip_invalid=skip_invalid
        )

    def import_mlflow(self, uri: str, *, author: str | None = None) -> ImportReport:
        """Copy an MLflow prompt registry in one transaction, with its version numbers and aliases."""
        from prompeter.registry.moving_in import import_mlflow

        return import_mlflow(self._store, os.fspath(uri), author)

    def status(self, *paths: Paths, **reading: Any) -> Status:
        """Compare files with the latest versions, changing nothing."""
        from prompeter.registry.importing import status

        return status(self._store, _folder(paths, reading))

    def check(self, *paths: Paths, **reading: Any) -> CheckReport:
        """Check files as an import would. The database is asked only for bases that they lack."""
        from prompeter.files.lint import check

        return check(_folder(paths, reading), self._store.fetch, self._store.options)

    def export(
        self, directory: StrPath, *, force: bool = False, keywords: Words = None, **criteria: Unpack[Criteria]
    ) -> ExportReport:
        """Write what `search` finds as files. Only `force` replaces a file that differs."""
        from prompeter.files.export import export
        from prompeter.importers.reading import read_options

        if not (prompts := self._prompts(criteria | {"all_versions": False}, keywords)):
            raise NotFoundError("no prompt matches, so there is nothing to export. Check the label and the filters.")
        return export(prompts, Path(directory), read_options(), force=force)

    def edit(
        self,
        name: str,
        editor: Callable[[Path], object],
        *,
        retry: Callable[[TemplateError], bool] = lambda _: False,
        message: str | None = None,
        author: str | None = None,
    ) -> Prompt | None:
        """Let `editor` change the latest version in a file, and publish any change. On an error the file is kept."""
        from prompeter.registry.editing import edit

        edited = edit(self._store, _name(name), editor, retry, Signature.of(author, message))
        return Prompt(edited) if edited else None

    # Releasing and retiring. Each call is one transaction, and returns the events that it logged.

    def set_label(
        self, label: str, *refs: str, message: str | None = None, force: bool = False, author: str | None = None
    ) -> list[Event]:
        """Move a label, or raise BreakingChangeError if a call that works today could then fail."""
        label, loader = label_key(label), self._store.loader
        parsed = [parse_ref(ref) for ref in _some(refs)]

        def plan(reader: Reader) -> list[history.Step]:
            return releases.plan_release(
                reader, loader, label, [loader.find(reader, ref) for ref in parsed], force=force
            )

        return self._store.release(plan, Signature.of(author, message))

    def remove_label(
        self, label: str, *names: str, message: str | None = None, author: str | None = None
    ) -> list[Event]:
        plan = partial(releases.plan_removal, label=label_key(label), refs=_names(names))
        return self._store.release(plan, Signature.of(author, message))

    def rollback(self, label: str, *names: str, message: str | None = None, author: str | None = None) -> list[Event]:
        """Return a label to its previous release; a second call goes to the one before. Never gated."""
        plan = partial(releases.plan_rollback, label=label_key(label), refs=_names(names))
        return self._store.release(plan, Signature.of(author, message))

    def archive(self, *names: str, message: str | None = None, author: str | None = None) -> list[Event]:
        """Hide names from lists. Their refs keep working; they take no new version or release."""
        with self._store.writing() as transaction:
            return retirement.set_archived(transaction, _names(names), True, Signature.of(author, message))

    def restore(self, *names: str, message: str | None = None, author: str | None = None) -> list[Event]:
        with self._store.writing() as transaction:
            return retirement.set_archived(transaction, _names(names), False, Signature.of(author, message))

    def purge(
        self,
        ref: str,
        *,
        message: str | None = None,
        author: str | None = None,
        confirm: Callable[[str], bool] = lambda _: True,
    ) -> list[Event]:
        """Erase a version that no label or child uses. `confirm` is asked first, with its exact ref."""
        signature = Signature.of(author, message)
        name, version = retirement.purgeable(self._database, parse_ref(ref))
        if not confirm(f"{name}@{version}"):
            return []
        with self._store.writing() as transaction:
            event = retirement.purge(transaction, Ref(name, fold(name), version), signature)
        self._store.answers.forget_everywhere(fold(name), version)
        try:
            self._database.erase_deleted()
        except DatabaseError as error:
            raise DatabaseError(
                f"{name}@{version} is purged, but run VACUUM to clear the file's bytes: {error}"
            ) from None
        return [event]

    # Operating

    def upgrade(self) -> str | None:
        """Create the schema or bring it up to date. Returns the revision that it had, if any."""
        return self._database.upgrade()

    def verify(self) -> Verification:
        """Recompute every digest and check every link."""
        from prompeter.registry.verification import verify

        with self._database.snapshot() as snapshot:
            return verify(snapshot)

    def dump(self, file: StrPath | TextIO) -> int:
        """Write one consistent snapshot as JSON Lines, and return the number of versions."""
        from prompeter.registry.backup import dump_to

        return dump_to(self._database, file)

    def load(self, file: StrPath | TextIO) -> int:
        """Fill an empty registry from a dump, all or nothing, and return the number of versions."""
        from prompeter.registry.backup import load_from

        return load_from(self._database, file)


def _folder(paths: Iterable[Paths], reading: dict[str, Any], progress: Progress | None = None) -> Folder:
    from prompeter.files.folder import Folder
    from prompeter.importers.reading import read_options

    return Folder(paths, read_options(**reading), progress)


def _some(arguments: tuple[str, ...]) -> tuple[str, ...]:
    if not arguments:
        raise PrompeterError("no prompt was named. Name at least one.")
    return arguments


def _name(name: str) -> Ref:
    ref = parse_ref(name)
    if "@" in name:
        raise NotFoundError(f"this takes a name, not a ref. Write {ref.name!r}.")
    return ref


def _names(names: tuple[str, ...]) -> list[Ref]:
    return list({ref.key: ref for ref in map(_name, _some(names))}.values())
