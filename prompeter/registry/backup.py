"""A registry as JSON Lines: a header, one record per row, and a last line that seals them.

The models below fix the fields of format 1, whatever becomes of the tables.
Nothing in a dump depends on the time or on the kind of database.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any, TextIO

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import Table, insert, select

from prompeter import limits
from prompeter.errors import ConflictError, DatabaseError, Problem, PrompeterError, TemplateError
from prompeter.files.disk import StrPath, replacing
from prompeter.names import label_key, name_key
from prompeter.registry.database import Database, Transaction
from prompeter.registry.publishing import VersionRows, name_states
from prompeter.registry.records import Action, stamp
from prompeter.registry.tables import dependencies, events, labels, names, versions
from prompeter.registry.verification import DOCUMENTS_AT_A_TIME, verify
from prompeter.templates.document import canonical, from_document
from prompeter.templates.model import Text

FORMAT = 1

_HEADER = {"type": "prompeter-dump", "format": FORMAT}
_LONGEST_LINE = 16 * limits.TEMPLATE_SIZE
_BATCH_ROWS, _BATCH_CHARACTERS = 2000, 8 * limits.MIB

Number = Annotated[int, Field(ge=1, le=limits.VERSION)]
Label = Annotated[str, AfterValidator(label_key)]
Time = Annotated[str, AfterValidator(lambda text: stamp(datetime.fromisoformat(text)))]


class _Record(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class _Name(_Record):
    last_version: Number
    latest: Number | None
    archived: bool


class _Signed(_Record):
    created_at: Time
    author: Text
    message: Text


class _Version(_Signed):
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


class _Event(_Signed):
    sequence: Number
    action: Action
    label: Label | None
    version: Number | None
    previous: Number | None
    breaking: Text


# In the order of a dump, in which every row follows those that it refers to.
_TYPES: dict[str, tuple[Table, type[_Record]]] = {
    "name": (names, _Name),
    "version": (versions, _Version),
    "dependency": (dependencies, _Dependency),
    "label": (labels, _Label),
    "event": (events, _Event),
}


def dump_to(database: Database, file: StrPath | TextIO) -> int:
    """Write a snapshot, and return the number of versions in it. A path gets it whole or not at all."""
    if isinstance(file, str | os.PathLike):
        _check_target(Path(file))
        with replacing(Path(file)) as opened:
            return dump_to(database, opened)
    with database.snapshot() as snapshot:
        if problems := verify(snapshot, indexes=False).problems:
            raise DatabaseError(f"{problems[0]} A dump of this could not be loaded; see `prompeter db verify`.")
        return _dump(snapshot, file)


def _check_target(path: Path) -> None:
    if path.suffix.lower() == ".gz":
        raise PrompeterError(f"a dump is plain text. To compress it: prompeter db dump | gzip > {path}")
    with suppress(OSError, ValueError):  # writing will say what is wrong
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(100)
            if start and str(_HEADER["type"]).encode() not in start:
                raise ConflictError(f"{path} exists and is no dump, so it is left alone. Choose another file.")


def load_from(database: Database, file: StrPath | TextIO) -> int:
    """Fill an empty registry, and return the number of versions."""
    if isinstance(file, str | os.PathLike):
        try:
            with Path(file).open(encoding="utf-8") as opened:
                return load_from(database, opened)
        except OSError as error:
            raise PrompeterError(f"cannot read {file}: {error.strerror}.") from None
        except TemplateError as error:
            raise error.within(str(file)) from None
    records = _read(file)
    first = list(islice(records, 1))  # so that no registry is created for a file that is no dump
    with database.writing(create=True) as transaction:
        return _load(transaction, chain(first, records))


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
    yield _HEADER
    for kind, (table, model) in _TYPES.items():
        fields = ("name", *model.model_fields)
        statement = select(names.c.name, *(table.c[field] for field in model.model_fields)).order_by(*table.primary_key)
        if table is not names:
            statement = statement.join_from(table, names, names.c.name_key == table.c.name_key)
        for row in transaction.stream(statement, DOCUMENTS_AT_A_TIME if table is versions else 1000):
            yield {"type": kind, **dict(zip(fields, row, strict=True))}


def _load(transaction: Transaction, records: Iterable[tuple[int, dict[str, Any], int]]) -> int:
    if transaction.rows(select(names.c.name_key).limit(1)):
        raise ConflictError("this registry is not empty, and a dump is never merged. Load it into a new database.")
    batch: list[tuple[int, dict[str, Any]]] = []
    kind, size = "", 0
    for line, record, length in records:
        if record.get("type") != kind or len(batch) >= _BATCH_ROWS or size > _BATCH_CHARACTERS:
            _insert(transaction, kind, batch)
            kind, size, batch = str(record.get("type")), 0, []
        batch.append((line, record))
        size += length
    _insert(transaction, kind, batch)
    count, problems = verify(transaction, indexes=False)
    if problems:
        raise _refuse(f"the dump holds a damaged registry: {problems[0].rstrip('.')}", None)
    return count


def _read(file: TextIO) -> Iterator[tuple[int, dict[str, Any], int]]:
    """Yield the records between the header and the seal, with the number and length of each line."""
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
            "this is cut off or not UTF-8, so nothing was loaded. If it is compressed, unpack it."
        ) from None


def _check_header(record: Any) -> None:
    if not isinstance(record, dict) or record.get("type") != _HEADER["type"]:
        raise _refuse("this is not a dump from `prompeter db dump`", 1)
    if record.get("format") != FORMAT:
        raise TemplateError(
            f"this dump has format {record.get('format')!r}, and this release reads {FORMAT}. Upgrade Prompeter."
        )


def _insert(transaction: Transaction, kind: str, batch: list[tuple[int, dict[str, Any]]]) -> None:
    if not batch:
        return
    if kind not in _TYPES:
        raise _refuse("this line is damaged", batch[0][0])
    table, model = _TYPES[kind]
    rows, templates = [], []
    for line, record in batch:
        try:
            del record["type"]
            name = record.pop("name", None)
            rows.append(
                vars(model.model_validate(record))
                | {"name_key": name_key(name)}
                | ({"name": name} if table is names else {})
            )
            templates += [from_document(record["document"])] if table is versions else []
        except (ValidationError, PrompeterError, OverflowError):
            raise _refuse(f"this {kind} is damaged", line) from None
    if table is not versions:
        transaction.run(insert(table), rows)
        return
    states, pending = name_states(transaction, list({row["name_key"] for row in rows})), VersionRows()
    for row, template in zip(rows, templates, strict=True):
        state = states.get(row["name_key"])
        pending.add(row, template, is_latest=bool(state and state.latest == row["version"]))
    pending.insert(transaction)


def _refuse(reason: str, line: int | None) -> TemplateError:
    return TemplateError(Problem(f"{reason}. Nothing was loaded; make the dump again.", line=line))
