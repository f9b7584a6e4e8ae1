"""The reads behind the web page. All but `overview` and `waiting` cost the same in a registry of any size."""

from collections import Counter
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, false, func, select

from prompeter import limits
from prompeter.storage.history import EVENTS, differing, event_of, release_of
from prompeter.storage.proposals import require_proposal
from prompeter.storage.readers import Reader
from prompeter.storage.records import Event, Release
from prompeter.storage.search import keyword_totals
from prompeter.storage.tables import KEYS, dependencies, events, labels, names, releases, versions
from prompeter.storage.team_records import Proposal
from prompeter.storage.team_tables import proposals, proposed_moves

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
_BASES: Any = select(names.c.name_key).where(
    names.c.name_key.in_(KEYS), exists().where(dependencies.c.base_key == names.c.name_key)
)
_RECENT_PROPOSALS = 100
_RECENT_EVENTS = 50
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


def version_before(reader: Reader, key: str, number: int) -> int | None:
    earlier = select(func.max(versions.c.version)).where(versions.c.name_key == key, versions.c.version < number)
    found: int | None = reader.rows(earlier)[0][0]
    return found


def events_before(reader: Reader, key: str, before: int, limit: int) -> dict[int, Event]:
    """Return a name's events by their sequence numbers, newest first."""
    rows = reader.rows(_EVENTS_OF_NAME, {"key": key, "before": before, "limit": limit})
    return {sequence: event_of(event) for *event, sequence in rows}


def undone_by(reader: Reader, key: str, version: int) -> Event | None:
    """Return the recent rollback that took a version out of service, unless a label has moved to it since."""
    recent = events_before(reader, key, limits.VERSION, _RECENT_EVENTS).values()
    last = next((event for event in recent if event.label and version in (event.previous, event.version)), None)
    return last if last and last.action == "rollback" and last.previous == version else None


def releases_before(reader: Reader, before: int, limit: int, moves: int, after: str = "") -> list[Release]:
    """Return releases, newest first. Each has only its first `moves` moves of the names whose keys follow `after`."""
    found = []
    for row in reader.rows(_RELEASES, {"before": before, "limit": limit}):
        listed = reader.rows(_MOVES_OF_RELEASE, {"number": row.number, "after": after, "limit": moves})
        found.append(release_of(row, listed, bool(row[-1])))
    return found


def undecided_proposals(reader: Reader) -> int:
    return int(reader.rows(_UNDECIDED)[0][0])


def last_proposal(reader: Reader, key: str, first: int, last: int) -> Proposal | None:
    """Return the newest of the recent proposals for a range of versions, unless it was released or withdrawn."""
    m, newest = proposed_moves.c, select(func.max(proposals.c.number)).scalar_subquery()
    recent = select(proposals.c.number).where(proposals.c.number > newest - _RECENT_PROPOSALS)
    has_it = exists().where(m.number == proposals.c.number, m.name_key == key, m.version.between(first, last))
    rows = reader.rows(recent.where(has_it).order_by(proposals.c.number.desc()).limit(1))
    found = require_proposal(reader, rows[0][0]) if rows else None
    return found if found and found.status != "released" and found.rejected_by != found.author else None


def bases_among(reader: Reader, keys: list[str]) -> set[str]:
    """Return the keys of those names that another prompt builds on."""
    return {key for (key,) in reader.rows(_BASES, {"keys": keys})}
