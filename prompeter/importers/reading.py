"""Reads files in every format, ours and other tools', with no registry."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from prompeter.errors import TemplateError
from prompeter.files.disk import StrPath, read_text
from prompeter.files.entry import Importer, ReadArguments, ReadOptions, SourceFile
from prompeter.files.folder import Folder, Paths, as_paths
from prompeter.files.lint import CheckReport, check
from prompeter.files.template_file import read_one
from prompeter.importers import (
    agent_markdown,
    dotprompt,
    github_models,
    handlebars,
    langchain,
    langfuse,
    message_list,
    prompty,
    semantic_kernel,
    spreadsheet,
)
from prompeter.prompt.linking import Fetch, nothing_stored
from prompeter.prompt.options import RenderOptions
from prompeter.render.syntaxes import Syntax
from prompeter.templates.base import Template
from prompeter.templates.document import to_document

IMPORTERS: tuple[Importer, ...] = (
    spreadsheet,
    prompty,
    dotprompt,
    handlebars,
    agent_markdown,
    semantic_kernel,
    langchain,
    langfuse,
    github_models,
    message_list,
)
"""To add a format, write a module with `claims` and `read`, and list it here. The first that claims a file reads it."""


def read_options(**arguments: Unpack[ReadArguments]) -> ReadOptions:
    """Return the options for reading every format. One text is accepted where a list of them is wanted."""
    given: dict[str, Any] = dict(arguments)
    for key in ("keywords", "filters", "exclude"):
        words = given.get(key) or ()
        given[key] = [words] if isinstance(words, str) else list(words)
    return ReadOptions(**given, importers=IMPORTERS)


def check_files(*paths: Paths, **arguments: Unpack[ReadArguments]) -> CheckReport:
    """Check files as an import would, with no database. `Registry.check` also sees stored bases."""
    return check_paths(paths, read_options(**arguments), nothing_stored, RenderOptions())


def check_paths(paths: Sequence[Paths], reading: ReadOptions, fetch: Fetch, options: RenderOptions) -> CheckReport:
    given = as_paths(paths)
    if not (file := sole_export(given, reading)):
        return check(Folder(given, reading), fetch, options)
    try:
        project = langfuse.read_project(langfuse.rows_of(file), str(file.path), reading, options)
    except TemplateError as error:
        return CheckReport([], error.problems, [], [])
    return CheckReport(list(dict.fromkeys(each.draft.name for each in project.versions)), project.problems, [], [])


def sole_export(paths: Sequence[Path], options: ReadOptions) -> SourceFile | None:
    """Return the file if the paths are just one export of Langfuse, which is copied rather than read as a template."""
    if len(paths) == 1 and paths[0].suffix.lower() == ".json" and os.path.isfile(paths[0]):
        with suppress(TemplateError):  # Reading it as any other file reports the error.
            file = SourceFile(paths[0], read_text(paths[0], options.encoding), options)
            return file if langfuse.claims(file) else None
    return None


def get_prompt_template(
    path_prompt_template: StrPath, *, syntax: Syntax | None = None, encoding: str | None = None
) -> Template:
    """Return the template in a YAML, JSON, Jinja, Markdown or text file."""
    entry = read_one(Path(path_prompt_template), read_options(syntax=syntax, encoding=encoding))
    try:
        entry.template.references()
        to_document(entry.template)
    except TemplateError as error:
        raise entry.origin.locate(error) from None
    return entry.template
