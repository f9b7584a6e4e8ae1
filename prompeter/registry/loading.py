"""Turns a ref into a verified prompt."""

import threading
from collections.abc import Hashable
from functools import cache
from typing import Any, Generic, TypeVar

from sqlalchemy import Select, bindparam, select

from prompeter import limits
from prompeter.errors import DatabaseError, NotFoundError, did_you_mean, quoted
from prompeter.names import SUFFIXES, Ref, fold, without_suffix
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.registry.database import Reader
from prompeter.registry.tables import dependencies, is_base, labels, names, same_version, versions

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

CACHED_ENTRIES = 10_000
CACHED_CHARACTERS = 128 * limits.MIB

_NEIGHBOURS = 500
_KEY: Any = bindparam("key")
_base = versions.alias("base")
_DEPENDENCIES = (
    select(dependencies.c.target, _base.c.name_key, _base.c.version, _base.c.digest)
    .select_from(versions.outerjoin(dependencies, same_version(dependencies, versions)))
    .outerjoin(_base, is_base(_base))
    .where(versions.c.name_key == _KEY, versions.c.version == bindparam("choice"))
)


class Cache(Generic[K, V]):
    """Forgets what was stored longest ago. `entries` may be read without the lock."""

    def __init__(self) -> None:
        self.entries: dict[K, V] = {}
        self._sizes: dict[K, int] = {}
        self._size = 0
        self.lock = threading.Lock()

    def put(self, key: K, value: V, size: int) -> bool:
        """Store an entry, and return whether others had to go."""
        with self.lock:
            self._size += size - self._sizes.pop(key, 0)
            self._sizes[key], self.entries[key] = size, value
            if full := len(self._sizes) > CACHED_ENTRIES or self._size > CACHED_CHARACTERS:
                for oldest in list(self._sizes)[: len(self._sizes) // 8 + 1]:
                    self._drop(oldest)
            return full

    def drop(self, key: K) -> None:
        with self.lock:
            self._drop(key)

    def _drop(self, key: K) -> None:
        self._size -= self._sizes.pop(key, 0)
        self.entries.pop(key, None)


@cache
def _statement(selector: str, whole: bool) -> Select[Any]:
    """Select the number and digest that a kind of ref means; with `whole`, the name and document too."""
    statement: Any = select(versions.c.version, versions.c.digest).where(versions.c.name_key == _KEY)
    choice: Any = bindparam("choice")
    if whole or selector == "latest":
        statement = statement.join(names, names.c.name_key == versions.c.name_key)
    if whole:
        statement = statement.add_columns(names.c.name, versions.c.document)
    if selector == "latest":
        statement = statement.where(versions.c.version == names.c.latest)
    elif selector == "version":
        statement = statement.where(versions.c.version == choice)
    elif selector == "label":
        statement = statement.join(labels, same_version(labels, versions)).where(labels.c.label == choice)
    else:
        statement = statement.where(versions.c.digest >= choice, versions.c.digest < bindparam("end"))
    return statement  # type: ignore[no-any-return]


def locate(reader: Reader, ref: Ref, whole: bool = False) -> Any:
    """Return the number and digest that a ref means; with `whole`, perhaps the name and document too."""
    if ref.digest:
        rows = reader.rows(_statement("digest", False), {"key": ref.key, "choice": ref.digest, "end": f"{ref.digest}g"})
        if len({digest for _, digest in rows}) > 1:
            raise NotFoundError(f"{ref} matches several versions. Give more digits of the digest.")
    else:
        selector = "version" if ref.version else "label" if ref.label else "latest"
        rows = reader.rows(_statement(selector, whole), {"key": ref.key, "choice": ref.version or ref.label})
    if not rows:
        raise NotFoundError(_why_not(reader, ref))
    # Content that was published twice keeps meaning its first version.
    return min(rows) if ref.digest else rows[0]


class Loader:
    """Versions never change, so one that the database still lists under the same digest is reused."""

    def __init__(self, options: RenderOptions) -> None:
        self._options = options
        self.cache: Cache[tuple[str, int], LinkedTemplate] = Cache()

    def find(self, reader: Reader, ref: Ref, *, probably_cached: bool = False) -> LinkedTemplate:
        version, digest, *content = locate(reader, ref, not probably_cached)
        return self.load(reader, ref.key, version, digest, *content)

    def load(
        self, reader: Reader, key: str, version: int, digest: str, name: str = "", document: Any = None, depth: int = 0
    ) -> LinkedTemplate:
        prompt = self.cache.entries.get((key, version))
        if prompt is not None and prompt.digest == digest:
            return prompt
        if document is None:
            _, digest, name, document = locate(reader, Ref(key, key, version), True)
        prompt = LinkedTemplate(name, version, str(document), {}, self._options)
        # A digest that the document alone explains has no dependencies, which saves most loads a query.
        if prompt.digest != digest and depth < limits.INHERITANCE_DEPTH:
            rows = reader.rows(_DEPENDENCIES, {"key": key, "choice": version})
            if not rows:
                raise NotFoundError(f"{prompt.ref} was purged.")
            bases = {target: self.load(reader, k, v, d, depth=depth + 1) for target, k, v, d in rows if k}
            prompt = LinkedTemplate(name, version, prompt.document, bases, self._options)
        if prompt.digest != digest:
            raise DatabaseError(
                f"{prompt.ref} does not match its digest: its rows were edited or damaged. "
                "Run `prompeter db verify`, and restore from a backup."
            )
        self.cache.put((key, version), prompt, len(prompt.document))
        return prompt


def name_row(reader: Reader, ref: Ref) -> Any:
    """Return the row of a name, or raise NotFoundError with the nearest one."""
    if rows := reader.rows(select(names).where(names.c.name_key == ref.key)):
        return rows[0]
    what = "file or prompt" if ref.key.endswith(SUFFIXES) else "prompt"
    raise NotFoundError(f"there is no {what} {ref.name!r}.{suggest_name(reader, ref.name)}")


def suggest_name(reader: Reader, name: str, *, folders: bool = False) -> str:
    key, known = fold(name), select(names.c.name).where(names.c.latest.is_not(None)).limit(_NEIGHBOURS)
    near = [
        *reader.rows(known.where(names.c.name_key >= key).order_by(names.c.name_key)),
        *reader.rows(known.where(names.c.name_key < key).order_by(names.c.name_key.desc())),
    ]
    choices = list(dict.fromkeys(other.rpartition("/")[0] if folders else other for (other,) in near))
    stem = without_suffix(key)
    related = (c for c in choices if f"/{fold(c)}".endswith(f"/{stem}") or fold(c).startswith(f"{stem}/"))
    return f" Did you mean {match!r}?" if (match := next(related, None)) else did_you_mean(name, choices)


def _why_not(reader: Reader, ref: Ref) -> str:
    row = name_row(reader, ref)
    if row.latest is None:
        return f"every version of {row.name!r} was purged."
    if ref.version:
        purged = " (any more)" if ref.version <= row.last_version else ""
        return f"{row.name!r} has no version {ref.version}{purged}. Its latest is {row.latest}."
    if ref.label:
        found = select(labels.c.label).where(labels.c.name_key == ref.key).order_by(labels.c.label)
        present = [label for (label,) in reader.rows(found)]
        listed = f"It has {quoted(present)}." if present else "Set one with `prompeter label set`."
        number = ref.label.removeprefix("v")
        hint = f" Did you mean {row.name}@{number}?" if number.isdigit() else did_you_mean(ref.label, present, listed)
        return f"{row.name!r} has no label {ref.label!r}.{hint}"
    return f"{row.name!r} has no version with that digest. `prompeter log` lists them."
