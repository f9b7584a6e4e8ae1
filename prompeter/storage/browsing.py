"""The reads behind the web page. All but `overview` and `waiting` cost the same in a registry of any size."""

from collections import Counter
from datetime import datetime
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, false, func, select

from prompeter.storage.history import EVENTS, differing, event_of
from prompeter.storage.readers import Reader
from prompeter.storage.records import Event, Release
from prompeter.storage.search import keyword_totals
from prompeter.storage.tables import events, labels, names, releases
from prompeter.storage.team_tables import proposals

_e, _r = events.c, releases.c
_LISTED = names.c.archived == false(), names.c.latest.is_not(None)
_LABEL_TOTALS: Any = select(labels.c.label, func.count()).group_by(labels.c.label).order_by(labels.c.label)
_EVENTS_OF_NAME = (
    EVENTS.add_columns(_e.sequence)
    .where(_e.name_key == bindparam("key"), _e.sequence < bindparam("before"))
    .order_by(_e.sequence.desc())
    .limit(bindparam("limit"))
)
_MOVES_OF_RELEASE = (
    EVENTS.where(_e.release == bindparam("number"), _e.name_key > bindparam("after"))
    .order_by(_e.name_key)
    .limit(bindparam("limit"))
)
_RELEASES: Any = (
    select(releases, ~exists().where(_e.release == _r.number, _e.undone_by.is_(None)))
    .where(_r.number < bindparam("before"))
    .order_by(_r.number.desc())
    .limit(bindparam("limit"))
)
_UNDECIDED = select(func.count()).where(proposals.c.release.is_(None), proposals.c.rejected_by.is_(None))


class Overview(NamedTuple):
    """How many prompts there are: in all, and in each folder, with each keyword and with each label."""

    prompts: int
    folders: dict[str, int]
    keywords: dict[str, int]
    labels: dict[str, int]


def overview(reader: Reader) -> Overview:
    listed = [name for (name,) in reader.rows(select(names.c.name).where(*_LISTED).order_by(names.c.name_key))]
    folders = Counter(folder for name in listed for folder in folders_of(name))
    return Overview(len(listed), dict(folders), keyword_totals(reader), dict(reader.rows(_LABEL_TOTALS)))


def folders_of(name: str) -> list[str]:
    """Return `a` and `a/b` for the name `a/b/c`."""
    return list(accumulate(name.split("/")[:-1], "{}/{}".format))


def waiting(reader: Reader, source: str, target: str) -> list[str]:
    """Return, in order, the keys of the names that have `source` on another version than `target`."""
    return sorted(differing(reader, source, target))


def events_before(reader: Reader, key: str, before: int, limit: int) -> dict[int, Event]:
    """Return a name's events by their sequence numbers, newest first."""
    rows = reader.rows(_EVENTS_OF_NAME, {"key": key, "before": before, "limit": limit})
    return {sequence: event_of(event) for *event, sequence in rows}


def releases_before(
    reader: Reader, label: str | None, before: int, limit: int, moves: int, after: str = ""
) -> list[Release]:
    """Return releases, newest first. Each has only its first `moves` moves of the names whose keys follow `after`."""
    statement = _RELEASES if label is None else _RELEASES.where(_r.label == label)
    found = []
    for row in reader.rows(statement, {"before": before, "limit": limit}):
        listed = reader.rows(_MOVES_OF_RELEASE, {"number": row.number, "after": after, "limit": moves})
        signed = row.author, row.message, datetime.fromisoformat(row.created_at)
        state = row.is_rollback, row.undoes, bool(row[-1])
        found.append(Release(row.number, row.label, list(map(event_of, listed)), *signed, *state))
    return found


def undecided_proposals(reader: Reader) -> int:
    return int(reader.rows(_UNDECIDED)[0][0])
