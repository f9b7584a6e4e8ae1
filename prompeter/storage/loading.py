"""Turns rows into linked templates, and verifies their digests."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import bindparam, select

from prompeter import limits
from prompeter.errors import DatabaseError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.storage.readers import Reader, rows_for
from prompeter.storage.tables import KEYS, dependencies, is_base, of_name, same_version, versions

VersionKey = tuple[str, int]
"""The key of a name, and a version's number."""

_v = versions.c
IDENTITY = (_v.name_key, _v.version, _v.digest, of_name("name"))
"""The columns that `Loader.load_identified` takes."""
CONTENT = (*IDENTITY, _v.document)
"""The columns that `Loader.from_rows` takes."""

_CHOSEN = _v.name_key.in_(KEYS), _v.version == bindparam("version")
_CONTENTS: Any = select(*CONTENT).where(*_CHOSEN)
_base = versions.alias("base")
_DEPENDENCIES = (
    select(_v.name_key, _v.version, dependencies.c.target, _base.c.name_key, _base.c.version, _base.c.digest)
    .select_from(versions.outerjoin(dependencies, same_version(dependencies, versions)))
    .outerjoin(_base, is_base(_base))
    .where(*_CHOSEN)
)


class DamagedVersionError(DatabaseError):
    """The rows of one version were edited or damaged. The rest of the registry may be well."""

    code = "version_damaged"


def damaged(name: str, version: int, fault: str = "does not match its digest") -> DamagedVersionError:
    return DamagedVersionError(
        f"{name}@{version} {fault}: its rows were edited or damaged.",
        hint=(
            "Restore a backup. Or repair it: move its labels away with rollback, remove_label or "
            "set_label(force=True), purge it and the versions that build on it, and publish its text again. "
            "verify() lists all that is damaged."
        ),
        details={"name": name, "version": version, "ref": f"{name}@{version}"},
    )


Loaded = dict[VersionKey, LinkedTemplate | DamagedVersionError]
"""A version that does not exist is left out."""


def intact(loaded: LinkedTemplate | DamagedVersionError) -> LinkedTemplate:
    if isinstance(loaded, DamagedVersionError):
        raise loaded
    return loaded


class Loader:
    """A version that is in use anywhere in the process is reused, so that a shared base is compiled only once."""

    def __init__(self, options: RenderOptions) -> None:
        self.options = options
        self._in_use: WeakValueDictionary[VersionKey, LinkedTemplate] = WeakValueDictionary()

    def load(self, reader: Reader, digests: Mapping[VersionKey, str | None], depth: int = 0) -> Loaded:
        """Load versions with a few statements for all. One whose digest is given may need none."""
        loaded: Loaded = {
            key: found for key, digest in digests.items() if (found := self._in_use.get(key)) and found.digest == digest
        }
        rows = _rows_of(reader, _CONTENTS, digests.keys() - loaded.keys())
        return loaded | self.from_rows(reader, rows, depth)

    def load_identified(self, reader: Reader, rows: Iterable[Any]) -> Loaded:
        """Like `load`, but a version that is in use under another spelling of its name is read again."""
        digests: dict[VersionKey, str | None] = {}
        for key, version, digest, name in rows:
            found = self._in_use.get((key, version))
            digests[key, version] = digest if found and found.name == name else None
        return self.load(reader, digests)

    def from_rows(self, reader: Reader, rows: Iterable[Any], depth: int = 0) -> Loaded:
        loaded: Loaded = {}
        linked: dict[VersionKey, tuple[str, str, str]] = {}
        for key, version, digest, name, document in rows:
            template = self._in_use.get((key, version))
            if template is None or (template.digest, template.name) != (digest, name):
                template = LinkedTemplate(name, version, str(document), {}, self.options)
            # A digest that the document alone explains has no dependencies, which saves most loads a query.
            if template.digest == digest:
                loaded[key, version] = self._in_use[key, version] = template
            else:
                linked[key, version] = name, template.document, digest
        return loaded | self._link(reader, linked, depth) if linked else loaded

    def _link(self, reader: Reader, contents: dict[VersionKey, tuple[str, str, str]], depth: int) -> Loaded:
        targets: dict[VersionKey, dict[str, VersionKey]] = {}
        digests: dict[VersionKey, str | None] = {}
        for key, version, target, base_key, base_version, digest in _rows_of(reader, _DEPENDENCIES, contents):
            named = targets.setdefault((key, version), {})
            if base_key is not None and depth < limits.INHERITANCE_DEPTH:
                named[target], digests[base_key, base_version] = (base_key, base_version), digest
        bases, loaded = self.load(reader, digests, depth + 1), Loaded()
        raced = {}
        for own, named in targets.items():  # A version that was purged or renamed between the statements has none.
            name, document, digest = contents[own]
            if any(base not in bases for base in named.values()):  # A base was renamed between the statements.
                raced[own] = contents[own]
                continue
            try:
                found = {target: intact(bases[base]) for target, base in named.items()}
            except DamagedVersionError as error:
                loaded[own] = error
                continue
            template = LinkedTemplate(name, own[1], document, found, self.options)
            if template.digest == digest:
                loaded[own] = self._in_use[own] = template
            else:
                loaded[own] = damaged(name, own[1])
        return loaded | self._link(reader, raced, depth) if raced else loaded


def _rows_of(reader: Reader, statement: Any, wanted: Iterable[VersionKey]) -> Iterator[Any]:
    """Run a statement once per version number, since SQLite uses no index for a list of pairs."""
    for version, group in groupby(sorted(wanted, key=itemgetter(1)), itemgetter(1)):
        yield from rows_for(reader, statement, (key for key, _ in group), version=version)
