"""Reads a file that is one template of Handlebars or Mustache."""

from prompeter.files.entry import Entry, Origin, SourceFile
from prompeter.importers import mustache
from prompeter.importers.conversion import Conversion

_DIALECTS: dict[str, mustache.Dialect] = {".hbs": "Handlebars", ".handlebars": "Handlebars", ".mustache": "Mustache"}


def claims(file: SourceFile) -> bool:
    return file.suffix in _DIALECTS


def read(file: SourceFile) -> list[Entry]:
    dialect, conversion = _DIALECTS[file.suffix], Conversion(file, Origin(file.path, lambda problem: problem.line))
    conversion.notes.append(f"{dialect} escapes HTML in values; here they are inserted unchanged.")
    with conversion.locating():
        text = mustache.parse(file.text, dialect, conversion.names)
        return [conversion.entry({"template": text}, blank_if_missing=True)]
