"""Lists names on numbered pages, each with those of its versions that meet some criteria."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import exists, false, func, literal, select, true

from prompeter import limits
from prompeter.prompt.linked import LinkedTemplate
from prompeter.storage.expressions import contains
from prompeter.storage.loading import Loader
from prompeter.storage.readers import Reader
from prompeter.storage.records import timestamp
from prompeter.storage.tables import keywords, labels, names, same_version, versions
from prompeter.templates.category import keyword_key

_n, _v = names.c, versions.c


class Selection(NamedTuple):
    key: str | None = None
    tag: str | None = None
    """A tag of the name, exactly as it is spelt there."""
    label: str | None = None
    """A label, or ``latest``."""
    version: int | None = None
    published_from: datetime | None = None
    published_before: datetime | None = None


class Summary(NamedTuple):
    name: str
    tags: list[str]
    versions: list[int]
    labels: list[str]
    """The labels on those versions, with ``latest``."""
    published_at: datetime
    """The time of the last of them."""
    last: LinkedTemplate | None
    """The last of them, unless it is damaged."""


def summaries(reader: Reader, loader: Loader, wanted: Selection, offset: int, limit: int) -> tuple[list[Summary], int]:
    """Return a page of the names that are not archived, and how many there are on all pages."""
    of_version = [_v.name_key == _n.name_key, *_version_conditions(wanted)]
    of_name = [*_name_conditions(wanted), *([exists().where(*of_version)] if of_version[1:] else [])]
    total = reader.rows(select(func.count()).select_from(names).where(*of_name))[0][0]
    page = select(_n.name_key).where(*of_name).order_by(_n.name_key).offset(min(offset, limits.VERSION)).limit(limit)
    keys = [key for (key,) in reader.rows(page)]
    rows = reader.rows(
        select(_n.name_key, _n.name, _n.tags, _n.latest, _v.version, _v.created_at)
        .where(_n.name_key.in_(keys), *of_version)
        .order_by(_n.name_key, _v.version)
    )
    labelled: dict[tuple[str, int], list[str]] = {}
    for key, label, version in reader.rows(select(labels).where(labels.c.name_key.in_(keys))):
        labelled.setdefault((key, version), []).append(label)
    by_key = {key: list(group) for key, group in groupby(rows, lambda row: row[0])}
    loaded = loader.load(reader, {(key, group[-1][4]): None for key, group in by_key.items()})

    def summary(group: list[Any]) -> Summary:
        key, name, tags, latest, version, created_at = group[-1]
        numbers, last = [row[4] for row in group], loaded.get((key, version))
        marks = sorted(label for number in numbers for label in labelled.get((key, number), ()))
        marks += ["latest"] * (version == latest)
        intact = last if isinstance(last, LinkedTemplate) else None
        return Summary(name, tags.splitlines(), numbers, marks, datetime.fromisoformat(created_at), intact)

    return list(map(summary, by_key.values())), total


def _name_conditions(wanted: Selection) -> Iterator[Any]:
    """A label or a tag is looked up in its index, so that only the names which have it are read."""
    yield from (_n.archived == false(), _n.latest.is_not(None))
    if wanted.key is not None:
        yield _n.name_key == wanted.key
    if wanted.label not in (None, "latest"):
        yield _n.name_key.in_(select(labels.c.name_key).where(labels.c.label == wanted.label))
    if wanted.tag is not None:
        k = keywords.c
        yield _n.name_key.in_(select(k.name_key).where(k.keyword == keyword_key(wanted.tag), k.is_latest == true()))
        yield contains(literal("\n").concat(_n.tags).concat("\n"), literal(f"\n{wanted.tag}\n"))


def _version_conditions(wanted: Selection) -> Iterator[Any]:
    if wanted.label == "latest":
        yield _v.version == _n.latest
    elif wanted.label is not None:
        yield exists().where(same_version(labels, versions), labels.c.label == wanted.label).correlate(versions)
    if wanted.version is not None:
        yield _v.version == wanted.version
    if wanted.published_from is not None:
        yield _v.created_at >= timestamp(wanted.published_from)
    if wanted.published_before is not None:
        yield _v.created_at < timestamp(wanted.published_before)
