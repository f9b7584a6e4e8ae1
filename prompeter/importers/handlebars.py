"""Reads a file that is one template of Handlebars or Mustache."""

from prompeter.files.entry import Entry, SourceFile
from prompeter.importers import mustache
from prompeter.importers.conversion import Conversion

_DIALECTS: dict[str, mustache.Dialect] = {".hbs": "Handlebars", ".handlebars": "Handlebars", ".mustache": "Mustache"}


def claims(file: SourceFile) -> bool:
    return file.suffix in _DIALECTS


def read(file: SourceFile) -> list[Entry]:
    dialect, conversion = _DIALECTS[file.suffix], Conversion(file, file.origin())
    conversion.notes.append(mustache.escaping_note(dialect))
    with conversion.locating():
        text = mustache.parse(file.text, dialect, conversion.names)
        return [conversion.entry({"template": text}, blank_if_missing=True)]
