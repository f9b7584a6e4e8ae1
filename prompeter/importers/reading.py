"""Reads files in every format, ours and other tools', with no registry."""

from pathlib import Path
from typing import Any, Unpack

from prompeter.errors import TemplateError
from prompeter.files.disk import StrPath
from prompeter.files.entry import Importer, ReadArguments, ReadOptions
from prompeter.files.folder import Folder, Paths
from prompeter.files.lint import CheckReport, check
from prompeter.files.template_file import read_one
from prompeter.importers import langchain, spreadsheet
from prompeter.prompt.linking import nothing_stored
from prompeter.prompt.options import RenderOptions
from prompeter.render.syntaxes import Syntax
from prompeter.templates.base import Template
from prompeter.templates.document import to_document

IMPORTERS: tuple[Importer, ...] = (spreadsheet, langchain)
"""To add a format, write a module with `claims` and `read`, and list it here."""


def read_options(**arguments: Unpack[ReadArguments]) -> ReadOptions:
    """Return the options for reading every format. One text is accepted where a list of them is wanted."""
    given: dict[str, Any] = dict(arguments)
    for key in ("keywords", "filters", "exclude"):
        words = given.get(key) or ()
        given[key] = [words] if isinstance(words, str) else list(words)
    return ReadOptions(**given, importers=IMPORTERS)


def check_files(*paths: Paths, **arguments: Unpack[ReadArguments]) -> CheckReport:
    """Check files as an import would, with no database. `Registry.check` also sees stored bases."""
    return check(Folder(paths, read_options(**arguments)), nothing_stored, RenderOptions())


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
