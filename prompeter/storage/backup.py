"""A registry as JSON Lines: a header, one record per row, and a last line that seals them.

The models below fix the fields, whatever becomes of the tables. Those with a default were added by format 2.
Nothing in a dump depends on the time or on the kind of database.
"""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import sha256
from typing import Annotated, Any, TextIO

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import Table, select

from prompeter import limits
from prompeter.errors import ConflictError, Problem, PrompeterError, TemplateError
from prompeter.names import label_key, name_key
from prompeter.storage.database import Database
from prompeter.storage.format1 import derive_releases
from prompeter.storage.names import name_states
from prompeter.storage.readers import Transaction
from prompeter.storage.records import Action, timestamp
from prompeter.storage.tables import cases, dependencies, events, holds, labels, names, releases, versions
from prompeter.storage.verification import DOCUMENTS_AT_A_TIME, first_damage
from prompeter.storage.writing import VersionRows
from prompeter.templates.document import canonical, from_document
from prompeter.templates.model import Text

FORMAT = 2

HEADER = {"type": "prompeter-dump", "format": FORMAT}
_LONGEST_LINE = 16 * limits.TEMPLATE_SIZE
_BATCH_ROWS, _BATCH_CHARACTERS = 2000, 8 * limits.MIB

Number = Annotated[int, Field(ge=1, le=limits.VERSION)]
Count = Annotated[int, Field(ge=0, le=limits.VERSION)]
Label = Annotated[str, AfterValidator(label_key)]
Time = Annotated[str, AfterValidator(lambda text: timestamp(datetime.fromisoformat(text)))]


class _Record(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class _Name(_Record):
    last_version: Count
    latest: Number | None
    archived: bool
    imported: Count | None = None
    based_on: Count = 0
    tags: Text = ""
    renamed_to: Text | None = None


class _Attributed(_Record):
    created_at: Time
    author: Text
    message: Text


class _Version(_Attributed):
    version: Number
    digest: Text
    document: Text


class _Dependency(_Record):
    version: Number
    target: Text
    base_key: Text
    base_version: Number


class _Label(_Record):
    label: Label
    version: Number


class _Event(_Attributed):
    sequence: Number
    action: Action
    label: Label | None
    version: Number | None
    previous: Number | None
    breaking: Text
    release: Number | None = None
    undone_by: Number | None = None
    subject: Text | None = None


class _Release(_Attributed):
    number: Number
    label: Label
    is_rollback: bool
    undoes: Number | None


class _Hold(_Record):
    label: Label
    document_digest: Text
    release: Number


class _Cases(_Record):
    replaced: Text
    document: Text


# In the order of a dump, in which every row follows those that it refers to.
RECORD_TYPES: dict[str, tuple[Table, type[_Record]]] = {
    "name": (names, _Name),
    "version": (versions, _Version),
    "dependency": (dependencies, _Dependency),
    "label": (labels, _Label),
    "release": (releases, _Release),
    "event": (events, _Event),
    "hold": (holds, _Hold),
    "cases": (cases, _Cases),
}


def dump(database: Database, file: TextIO) -> int:
    """Write a snapshot, and return the number of versions in it."""
    with database.snapshot(whole=True) as snapshot:
        if damage := first_damage(snapshot):
            raise damage.prefixed("a dump of this registry could not be loaded")
        return _dump(snapshot, file)


def load(database: Database, file: TextIO) -> int:
    """Fill an empty registry, and return the number of versions."""
    records = _read(file)
    _, header, _ = next(records)  # This comes first, so that no registry is created for a file that is no dump.
    database.create_if_missing()
    with database.writing() as transaction:
        count = _load(transaction, records)
        if header["format"] == 1:
            derive_releases(transaction)
        if damage := first_damage(transaction):
            raise _refuse(f"the dump holds a damaged registry: {damage.message.rstrip('.')}", None)
        return count


def _dump(transaction: Transaction, file: TextIO) -> int:
    seal, count = sha256(), 0
    for record in _records(transaction):
        line = _line(record)
        seal.update(line.encode())
        count += record["type"] == "version"
        file.write(f"{line}\n")
    file.write(_line({"type": "end", "sha256": seal.hexdigest()}) + "\n")
    return count


def _line(record: dict[str, Any]) -> str:
    # JSON may hold these as they are, but many tools would take them for line ends.
    return canonical(record).replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _records(transaction: Transaction) -> Iterator[dict[str, Any]]:
    yield HEADER
    for kind, (table, model) in RECORD_TYPES.items():
        statement = select(*(table.c[field] for field in model.model_fields)).order_by(*table.primary_key)
        fields = tuple(model.model_fields)
        if "name_key" in table.c:
            fields, statement = (
                ("name", *fields),
                statement.with_only_columns(names.c.name, *statement.selected_columns),
            )
            if table is not names:
                statement = statement.join_from(table, names, names.c.name_key == table.c.name_key)
        for row in transaction.stream(statement, DOCUMENTS_AT_A_TIME if "document" in table.c else 1000):
            yield {"type": kind, **dict(zip(fields, row, strict=True))}


def _load(transaction: Transaction, records: Iterable[tuple[int, dict[str, Any], int]]) -> int:
    if transaction.rows(select(names.c.name_key).limit(1)):
        raise ConflictError(
            "this registry is not empty, and a dump is never merged.",
            code="registry_not_empty",
            hint="Load it into a new database.",
        )
    batch: list[tuple[int, dict[str, Any]]] = []
    kind, size, count = "", 0, 0
    for line, record, length in records:
        if record.get("type") != kind or len(batch) >= _BATCH_ROWS or size > _BATCH_CHARACTERS:
            _insert(transaction, kind, batch)
            kind, size, batch = str(record.get("type")), 0, []
        batch.append((line, record))
        size += length
        count += kind == "version"
    _insert(transaction, kind, batch)
    return count


def _read(file: TextIO) -> Iterator[tuple[int, dict[str, Any], int]]:
    """Yield the header and the records before the seal, with the number and length of each line."""
    seal, started, sealed = sha256(), False, False
    for number, line in _lines(file):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if sealed:
            raise _refuse("there is more after the end of the dump", number)
        if not started:
            _check_header(record)
            started = True
            yield number, record, len(line)
        elif not isinstance(record, dict):
            raise _refuse("this line is cut off or damaged", number)
        elif record.get("type") == "end":
            if record.get("sha256") != seal.hexdigest():
                raise _refuse("the dump does not match its checksum, so it was edited or damaged", number)
            sealed = True
        else:
            yield number, record, len(line)
        seal.update(line.encode(errors="replace"))
    if not sealed:
        raise _refuse("the dump is cut off: its last line is missing", None)


def _lines(file: TextIO) -> Iterable[tuple[int, str]]:
    try:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            if content := line.lstrip("\ufeff").strip(" \t\r\n"):
                yield number, content
    except UnicodeError:
        raise TemplateError(
            Problem(
                "this is cut off or not UTF-8, so nothing was loaded. If it is compressed, unpack it.",
                code="dump_damaged",
            )
        ) from None


def _check_header(record: Any) -> None:
    if not isinstance(record, dict) or record.get("type") != HEADER["type"]:
        raise _refuse("this is not a dump of a Prompeter registry", 1)
    if record.get("format") not in (1, FORMAT):
        raise TemplateError(
            Problem(
                f"this dump has format {record.get('format')!r}, and this release reads up to {FORMAT}.",
                code="format_too_new",
                hint="Upgrade Prompeter.",
            )
        )


def _insert(transaction: Transaction, kind: str, batch: list[tuple[int, dict[str, Any]]]) -> None:
    if not batch:
        return
    if kind not in RECORD_TYPES:
        raise _refuse("this line is damaged", batch[0][0])
    table, model = RECORD_TYPES[kind]
    rows, templates = [], []
    for line, record in batch:
        try:
            del record["type"]
            name = record.pop("name", None)
            row = vars(model.model_validate(record)) | ({"name_key": name_key(name)} if "name_key" in table.c else {})
            rows.append(row | {"name": name} if table is names else row)
            templates += [from_document(record["document"])] if table is versions else []
        except (ValidationError, PrompeterError, OverflowError):
            raise _refuse(f"this {kind} is damaged", line) from None
    if table is not versions:
        transaction.insert(table, rows)
        return
    states, pending = name_states(transaction, list({row["name_key"] for row in rows})), VersionRows()
    for row, template in zip(rows, templates, strict=True):
        pending.add(row, template, states.get(row["name_key"]))
    pending.insert(transaction)


def _refuse(reason: str, line: int | None) -> TemplateError:
    return TemplateError(Problem(f"{reason}. Nothing was loaded; make the dump again.", line=line, code="dump_damaged"))
