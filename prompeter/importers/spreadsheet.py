"""Reads a CSV file, as spreadsheets save them, with one template in each row."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice, product
from pathlib import Path
from typing import Any

from prompeter import limits
from prompeter.errors import Problem, TemplateError, brief, quoted
from prompeter.files.entry import (
    Entry,
    NotATemplateError,
    Origin,
    PartlyInvalidError,
    ReadOptions,
    SourceFile,
    default_to_variables,
    make_entry,
)
from prompeter.importers.free_settings import without_secrets
from prompeter.names import SHEET_SUFFIXES, derive_name, fold, name_fault

Row = tuple[int, list[str]]
"""The line that a row starts on, and its cells."""

_ROWS_ABOVE_THE_HEADER = 50
_LOOKALIKES = {
    "tags": "Call it 'keywords' to search by it.",
    "syntax": "The option of that name chooses a syntax for all rows.",
}


def claims(file: SourceFile) -> bool:
    return file.suffix in SHEET_SUFFIXES


def read(file: SourceFile) -> list[Entry]:
    path, text, options = file.path, file.text, file.options
    csv.field_size_limit(max(csv.field_size_limit(), limits.FILE_SIZE))
    header, rows = _table(path, text, options)
    if not rows:
        raise NotATemplateError(Problem("the sheet has a header and no rows.", source=str(path)))
    names = _Names([cells[header.index(_heading(options.name_column))].strip() for _, cells in rows])
    entries, problems = [], []
    for line, cells in rows:
        origin = Origin(path, lambda _, line=line: line)  # type: ignore[misc]
        try:
            entries.append(_entry(header, cells, origin, options, names))
        except TemplateError as error:
            problems += origin.locate(error).problems
    unread = [f"the column {h!r} is kept as metadata. {hint}" for h, hint in _LOOKALIKES.items() if h in header]
    entries[:1] = [entry._replace(notes=[*unread, *entry.notes]) for entry in entries[:1]]
    if problems:
        raise PartlyInvalidError(entries, *problems)
    return entries


def _heading(cell: str) -> str:
    return fold(" ".join(cell.split()))


def _rows(text: str, delimiter: str, spaced: bool) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=spaced)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        hint = 'Put the cell in double quotes, and write a quote inside it as "".'
        raise TemplateError(Problem(f"invalid CSV: {error}. {hint}", line=line)) from None


def _table(path: Path, text: str, options: ReadOptions) -> tuple[list[str], list[Row]]:
    """Return the header and the rows, trying each delimiter until a row has the name and text columns."""
    wanted = {_heading(options.name_column), _heading(options.text_column)}
    widest: list[str] = []
    for delimiter, spaced in product(",;\t|", (False, True)):
        rows = _rows(text, delimiter, spaced)
        header = None
        with suppress(TemplateError):
            for _, cells in islice(rows, _ROWS_ABOVE_THE_HEADER):
                # Someone who types a space after each delimiter does so in the header too.
                if wanted <= set(map(_heading, cells)) and (spaced or not any(c[:1] == " " for c in cells[1:])):
                    header = [_heading(cell) for cell in cells]
                    break
                widest = max(widest, cells, key=len)
        if header:
            try:
                return _checked(header), [(line, cells + [""] * (len(header) - len(cells))) for line, cells in rows]
            except TemplateError as error:
                raise error.within(str(path)) from None
    message = (
        f"no header has the columns {options.name_column!r} and {options.text_column!r}; found "
        f"{quoted(cell[:30] for cell in widest[:10]) or 'none'}."
    )
    raise NotATemplateError(
        Problem(
            message, source=str(path), code="columns_not_found", hint="Choose them with name_column= and text_column=."
        )
    )


def _checked(header: list[str]) -> list[str]:
    if len(set(named := list(filter(None, header)))) < len(named):
        twice = next(heading for heading in named if named.count(heading) > 1)
        raise TemplateError(f"the column {brief(twice)} stands twice in the header. Rename one.")
    return [heading or f"column {number}" for number, heading in enumerate(header, 1)]


def _entry(header: list[str], cells: list[str], origin: Origin, options: ReadOptions, names: "_Names") -> Entry:
    if any(cell.strip() for cell in cells[len(header) :]):
        raise TemplateError("this row has more cells than the header. Put a text with a delimiter in double quotes.")
    row = dict(zip(header, cells, strict=False))
    text = row[_heading(options.text_column)]
    title = row.pop(_heading(options.name_column)).strip()
    row.pop(_heading(options.text_column), None)
    if not text.strip():
        raise TemplateError(f"the row {brief(title)} has no {options.text_column}. Fill it in, or delete the row.")
    name, stem, note = names.take(title, text)
    notes = [note] if note else []
    data: dict[str, Any] = {
        "name": name,
        "template": text,
        "keywords": re.split(r"[,;\n]", row.pop("keywords", "")),
        "description": row.pop("description", "").strip(),
        # Sorted, so that moving a column changes no digest.
        "metadata": {heading: cell.strip() for heading, cell in sorted(row.items()) if cell.strip()},
    }
    data["metadata"] = without_secrets(data["metadata"], notes)
    default_to_variables(data, origin, options)
    return make_entry(data, origin, options, notes)._replace(stem=stem)


class _Names:
    """Gives each row a name of its own. A derived name never takes what another row is called."""

    def __init__(self, titles: list[str]) -> None:
        self._claimed = set(map(fold, titles))
        self._taken: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = {}

    def take(self, title: str, text: str) -> tuple[str, str, str | None]:
        """Return a row's name, the stem of that, and a note if it is not the title."""
        fault = name_fault(title) if title else "it is empty"
        if not fault and fold(title) not in self._taken:
            self._taken.add(fold(title))
            return title, title, None
        name = stem = derive_name(title or " ".join(text.split()[:6]).replace("/", " "))
        while fold(name) in self._claimed:
            name = f"{stem}-{next(self._numbers.setdefault(fold(stem), count(2)))}"
        self._claimed.add(fold(name))
        return name, stem, f"the title {brief(title)} is named {name!r}, since {fault or 'an earlier row has it'}."
