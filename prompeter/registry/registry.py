"""The registry that applications use: it adds importing, exporting and upkeep to the classes below it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, Unpack

from prompeter.errors import InvalidArgumentError
from prompeter.names import label_key
from prompeter.prompt.prompt import Prompt
from prompeter.registry.arguments import attribution, parse_name, parse_names
from prompeter.registry.drafting import DraftingRegistry
from prompeter.storage.query import Criteria, Query, Words

if TYPE_CHECKING:
    from collections.abc import Callable

    from prompeter.errors import TemplateError
    from prompeter.files.disk import StrPath
    from prompeter.files.entry import ReadArguments, ReadOptions
    from prompeter.files.export import ExportReport
    from prompeter.files.folder import Folder, Paths, Progress
    from prompeter.files.lint import CheckReport
    from prompeter.registry.sync.importing import ImportReport
    from prompeter.registry.sync.status import Status
    from prompeter.render.syntaxes import Syntax
    from prompeter.storage.verification import Verification


class Registry(DraftingRegistry):
    """Versioned prompts in SQLite or PostgreSQL. One registry is safe across threads and forks.

    `db` is a file's path, or the URL of a database or a server; by default $PROMPETER_DB, else ./prompeter.db.
    A server needs a `token`, by default $PROMPETER_TOKEN. `filters` are the application's Jinja filters. A label is
    looked up on every `get` unless `label_ttl` gives it some seconds. `log_level="DEBUG"` logs each rendered prompt.
    """

    # The modules for files are imported where they are used, since most processes only call `get`.

    def import_files(
        self,
        *paths: Paths,
        message: str | None = None,
        author: str | None = None,
        label: str | None = None,
        force: bool = False,
        propose: bool = False,
        overwrite: bool = False,
        dry_run: bool = False,
        skip_invalid: bool = False,
        progress: Progress | None = None,
        **reading: Unpack[ReadArguments],
    ) -> ImportReport:
        """Publish files and folders in one transaction, and release them as `label` if given.

        A file that could undo an edit made in the registry is refused, unless `overwrite` lets the files win.
        """
        from prompeter.files.folder import as_paths
        from prompeter.importers.reading import read_options, sole_export
        from prompeter.registry.sync.copying import from_export
        from prompeter.registry.sync.importing import link_folder, report_import

        signed, label = attribution(author, message), None if label is None else label_key(label)
        given, options = as_paths(paths), read_options(**reading)
        if file := sole_export(given, options):
            source = from_export(
                file,
                self._options,
                force=force,
                skip_invalid=skip_invalid,
                label=label,
                propose=propose,
                overwrite=overwrite,
            )
            return source.report(self._write(source.change, author, source.message(message), dry_run))
        if propose and label is None:
            raise InvalidArgumentError("a proposal needs a label to move.", code="label_missing", hint="Pass label=.")
        folder = self._folder(given, options, progress, overwrite=overwrite)
        files = link_folder(folder, self._fetch, self._options, skip_invalid=skip_invalid)
        change = files.as_change()._replace(label=label, force=force, overwrite=overwrite, propose=propose)
        return report_import(self._backend, files, lambda: self._write(change, *signed, dry_run))

    def import_mlflow(self, uri: str, *, author: str | None = None) -> ImportReport:
        """Copy an MLflow prompt registry in one transaction, with its version numbers and aliases."""
        from prompeter.registry.sync.copying import from_mlflow

        source = from_mlflow(os.fspath(uri), self._options)
        return source.report(self._write(source.change, author, source.message()))

    def import_langfuse(
        self,
        url: str,
        *,
        author: str | None = None,
        syntax: Syntax | None = None,
        filters: Words = None,
        force: bool = False,
        dry_run: bool = False,
        skip_invalid: bool = False,
    ) -> ImportReport:
        """Copy a Langfuse project in one transaction, with its version numbers, labels and tags.

        The keys come from $LANGFUSE_PUBLIC_KEY and $LANGFUSE_SECRET_KEY.
        """
        from prompeter.importers.reading import read_options
        from prompeter.registry.sync.copying import from_langfuse

        reading = read_options(syntax=syntax, filters=filters)
        source = from_langfuse(url, reading, self._options, force=force, skip_invalid=skip_invalid)
        return source.report(self._write(source.change, author, source.message(), dry_run))

    def status(self, *paths: Paths, **reading: Unpack[ReadArguments]) -> Status:
        """Compare files with the registry as an import would, changing nothing."""
        from prompeter.files.folder import as_paths
        from prompeter.importers.reading import read_options, sole_export
        from prompeter.registry.sync.copying import from_export
        from prompeter.registry.sync.importing import link_folder
        from prompeter.registry.sync.status import report_status

        given, options = as_paths(paths), read_options(**reading)
        if file := sole_export(given, options):
            source = from_export(file, self._options)
            return source.status(self._write(source.without_labels(), dry_run=True))
        folder = self._folder(given, options)
        change = link_folder(folder, self._fetch, self._options).as_change()._replace(compare_only=True)
        return report_status(self._backend, folder, change.drafts, self._write(change, dry_run=True))

    def check(self, *paths: Paths, **reading: Unpack[ReadArguments]) -> CheckReport:
        """Check files as an import would. The database is asked only for bases that they lack."""
        from prompeter.importers.reading import check_paths, read_options

        return check_paths(paths, read_options(**reading), self._fetch, self._options)

    def _folder(
        self, paths: list[Path], options: ReadOptions, progress: Progress | None = None, *, overwrite: bool = False
    ) -> Folder:
        from prompeter.files.folder import Folder
        from prompeter.registry.sync.sheets import keep_names_of_rows

        folder = Folder(paths, options, progress)
        keep_names_of_rows(self._backend, folder, overwrite=overwrite)
        return folder

    def export(
        self, directory: StrPath, *names: str, force: bool = False, keywords: Words = None, **criteria: Unpack[Criteria]
    ) -> ExportReport:
        """Write what `search` finds as files, or only these names of it. Only `force` replaces a changed file."""
        from prompeter.registry.sync.exporting import export_to

        query = Query.of(keywords, criteria | {"all_versions": False})
        return export_to(self._backend, query, parse_names(names), Path(directory), force=force)

    def edit(
        self,
        name: str,
        editor: Callable[[Path], object],
        *,
        retry: Callable[[TemplateError], bool] = lambda _: False,
        resume: StrPath | None = None,
        message: str | None = None,
        author: str | None = None,
    ) -> Prompt | None:
        """Let `editor` change the latest version in a file, and publish any change.

        On an error the file is kept. With `resume`, the editor starts from such a file.
        """
        from prompeter.registry.sync.editing import edit

        signed, start = attribution(author, message), self._backend.lookup(parse_name(name))
        kept = None if resume is None else Path(resume)
        edited = edit(self._backend, start, lambda change: self._write(change, *signed), editor, retry, kept)
        return Prompt(edited) if edited else None

    def upgrade(self) -> str | None:
        """Create the schema or bring it up to date. Returns the revision that it had, if any."""
        return self._backend.upgrade()

    def verify(self) -> Verification:
        """Recompute every digest and check every link."""
        return self._backend.verify()

    def dump(self, file: StrPath | TextIO) -> int:
        """Write one consistent snapshot as JSON Lines, and return the number of versions."""
        from prompeter.registry.sync.dumps import dump_to_path

        return (
            dump_to_path(self._backend, Path(file)) if isinstance(file, str | os.PathLike) else self._backend.dump(file)
        )

    def load(self, file: StrPath | TextIO) -> int:
        """Fill an empty registry from a dump, all or nothing, and return the number of versions."""
        from prompeter.registry.sync.dumps import load_from_path

        return (
            load_from_path(self._backend, Path(file))
            if isinstance(file, str | os.PathLike)
            else self._backend.load(file)
        )
