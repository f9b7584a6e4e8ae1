"""What is stored about each name, and what to say when one is not there."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select

from prompeter.errors import NotFoundError, nearest
from prompeter.names import SUFFIXES, Ref, fold, without_suffix
from prompeter.storage.readers import Reader, rows_for
from prompeter.storage.tables import KEYS, names, versions

_NEIGHBOURS = 500
_n = names.c
_LATEST_DIGEST = select(versions.c.digest).where(versions.c.name_key == _n.name_key, versions.c.version == _n.latest)
_STATE: Any = select(
    *(_n.name_key, _n.name, _n.last_version, _n.latest, _n.archived, _n.imported, _n.based_on, _n.tags),
    *(_n.renamed_to, _n.revision),
    _LATEST_DIGEST.scalar_subquery(),
)
_STATES = _STATE.where(_n.name_key.in_(KEYS))
_asked = names.alias("asked")
_PRESENT_KEY = select(func.coalesce(_asked.c.renamed_to, _asked.c.name_key)).where(
    _asked.c.name_key == bindparam("key")
)
_PRESENT_STATE = _STATE.where(_n.name_key == _PRESENT_KEY.scalar_subquery())
_KNOWN = select(_n.name).where(_n.latest.is_not(None)).limit(_NEIGHBOURS)
_NEAR = (
    _KNOWN.where(_n.name_key >= bindparam("key")).order_by(_n.name_key),
    _KNOWN.where(_n.name_key < bindparam("key")).order_by(_n.name_key.desc()),
)


class NameState(NamedTuple):
    """A row of `tables.names`, which explains the fields, and the digest of its latest version."""

    key: str
    name: str
    last_version: int = 0
    latest: int | None = None
    archived: bool = False
    imported: int | None = None
    based_on: int = 0
    tags: str = ""
    renamed_to: str | None = None
    revision: int = 0
    digest: str | None = None

    @property
    def last_imported(self) -> int:
        """The last version that an import published or found unchanged, or 0 if there is none."""
        return (self.latest or 0) if self.imported is None else self.imported


def name_states(reader: Reader, keys: Iterable[str]) -> dict[str, NameState]:
    """Return the state of each name that exists. That of a former name has only `renamed_to`."""
    return {row[0]: NameState._make(row) for row in rows_for(reader, _STATES, keys)}


def require_name(reader: Reader, ref: Ref) -> NameState:
    """Return the state of the name that a ref leads to, or raise NotFoundError."""
    if not (rows := reader.rows(_PRESENT_STATE, {"key": ref.key})):
        raise name_not_found(reader, ref)
    return NameState._make(rows[0])


def renames(reader: Reader) -> dict[str, str]:
    """Return, by the key of each former name, the key that it leads to."""
    return dict(reader.rows(select(_n.name_key, _n.renamed_to).where(_n.renamed_to.is_not(None))))


def name_not_found(reader: Reader, ref: Ref) -> NotFoundError:
    what = "file or prompt" if ref.key.endswith(SUFFIXES) else "prompt"
    suggestion = suggest_name(reader, ref.name)
    return not_found(f"there is no {what} {ref.name!r}.", "name_not_found", suggestion, name=ref.name)


def not_found(message: str, code: str, suggestion: str | None = None, **details: Any) -> NotFoundError:
    hint = suggestion and f"Did you mean {suggestion if '@' in suggestion else repr(suggestion)}?"
    return NotFoundError(message, code=code, hint=hint, details=details | {"suggestion": suggestion})


def suggest_name(reader: Reader, name: str, *, folders: bool = False) -> str | None:
    """Return the stored name, or folder, of which `name` is most likely a misspelling or a part."""
    key = fold(name)
    near = (other for statement in _NEAR for (other,) in reader.rows(statement, {"key": key}))
    choices = [
        c for c in dict.fromkeys(other.rpartition("/")[0] if folders else other for other in near) if fold(c) != key
    ]
    stem = without_suffix(key)
    related = (c for c in choices if f"/{fold(c)}".endswith(f"/{stem}") or fold(c).startswith(f"{stem}/"))
    return next(related, None) or nearest(name, choices)
