"""The reads of a registry that lives in a database. Each returns records or templates, never rows."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, TextIO, TypeVar

from prompeter.errors import NotFoundError, UnavailableError
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.storage import lookup, names, search
from prompeter.storage.database import Database
from prompeter.storage.dialect import NoRegistryError
from prompeter.storage.loading import DamagedVersionError, Loader, intact
from prompeter.storage.query import Query
from prompeter.storage.readers import OrEmpty, Reader
from prompeter.storage.records import Dependent, Event, LabelRecord, Release, VersionRecord
from prompeter.storage.urls import Address

if TYPE_CHECKING:
    from prompeter.storage.cases import StoredCases
    from prompeter.storage.contents import Contents
    from prompeter.storage.verification import Verification

T = TypeVar("T")


class Store:
    """`registry.backend.Backend` says what each method does. What a plain read does not need is imported late."""

    def __init__(self, db: Address, options: RenderOptions) -> None:
        self.database = Database(db)
        self.label = self.database.label
        self.loader = Loader(options)
        self._counts = search.KeywordCounts(self.database)

    def close(self) -> None:
        self.database.close()

    def lookup(self, ref: Ref, known: LinkedTemplate | None = None) -> LinkedTemplate:
        if known is None and (found := lookup.find_at_once(self.database, self.loader, ref)):
            return found
        return self._unless_restoring(lambda: lookup.find(self.database.lookups, self.loader, ref, known), known)

    def confirms(self, ref: Ref, known: LinkedTemplate) -> bool:
        return lookup.is_known_to_mean(self.database, ref, known)

    def lookup_folder(self, folder: Ref, *, known: bool = False) -> dict[str, LinkedTemplate]:
        return self._unless_restoring(lambda: lookup.find_folder(self.database.lookups, self.loader, folder), known)

    def _unless_restoring(self, find: Callable[[], T], was_found_before: object) -> T:
        """Report an outage instead of a missing ref if it was there before and a backup is being restored."""
        try:
            return find()
        except NoRegistryError:
            raise
        except (NotFoundError, DamagedVersionError):
            if not was_found_before or (is_complete := self.database.dialect.is_complete) is None:
                raise
        if not self.database.lookups.rows(is_complete)[0][0]:
            message = f"{self.label}: rows and foreign keys are missing, as they are while a backup is restored."
            raise UnavailableError(message, code="restore_incomplete", hint="If no restore is running, run it again.")
        return find()  # A restore may have ended since the first try.

    def resolve(self, refs: Sequence[Ref]) -> list[LinkedTemplate | NotFoundError]:
        with self.database.snapshot() as snapshot:
            return lookup.find_all(snapshot, self.loader, refs)

    def pinned_at(self, ref: Ref, moment: datetime) -> Ref:
        with self.database.snapshot() as snapshot:
            return lookup.pinned_at(snapshot, ref, moment)

    def search(self, query: Query) -> list[VersionRecord]:
        return search.search(self.database, query, self._counts)

    def search_templates(self, query: Query) -> list[LinkedTemplate]:
        def load(reader: Reader) -> list[LinkedTemplate | None]:
            found = search.search(reader, query, self._counts)
            rows = [(fold(record.name), record.version, record.digest, record.name) for record in found]
            loaded = self.loader.load_identified(reader, rows)
            return [intact(loaded[row[:2]]) if row[:2] in loaded else None for row in rows]

        if not all(templates := load(self.database)):  # One was purged or renamed meanwhile.
            with self.database.snapshot() as snapshot:
                templates = load(snapshot)
        return list(filter(None, templates))

    def record(self, ref: Ref) -> VersionRecord:
        with self.database.snapshot() as snapshot:
            key, version, _ = lookup.locate(snapshot, ref)
            return search.versions_of(snapshot, key, version)[0]

    def versions(self, name: Ref) -> list[VersionRecord]:
        return self._about(name, search.versions_of)

    def keywords(self) -> dict[str, int]:
        return search.keyword_totals(self.database)

    def labels(self, name: Ref | None) -> list[LabelRecord]:
        return self._about(name, search.label_records) if name else search.label_records(self.database, None)

    def history(self, name: Ref) -> list[Event]:
        from prompeter.storage.history import events_of

        return self._about(name, events_of)

    def releases(self, label: str | None, limit: int | None, before: int | None) -> list[Release]:
        from prompeter.storage.history import list_releases

        return list_releases(self.database, label, limit, before)

    def dependents(self, name: Ref) -> list[Dependent]:
        from prompeter.storage.dependents import dependents

        return self._about(name, lambda reader, key: dependents(reader, [key]).get(key, []))

    def contents(self, keys: Iterable[str], *, only_edited: bool = False) -> dict[str, "Contents"]:
        from prompeter.storage.contents import contents_of

        return self._by_given_key(keys, lambda reader, present: contents_of(reader, present, only_edited=only_edited))

    def cases(self, keys: Iterable[str]) -> dict[str, "StoredCases"]:
        from prompeter.storage.cases import cases_of

        return self._by_given_key(keys, cases_of)

    def _by_given_key(self, keys: Iterable[str], read: Callable[[Reader, set[str]], dict[str, T]]) -> dict[str, T]:
        """Read something about names under their present keys, and return it under the keys that were given."""
        if not (given := list(keys)):
            return {}
        try:
            with self.database.snapshot() as snapshot:
                present = {key: state.renamed_to or key for key, state in names.name_states(snapshot, given).items()}
                found = read(snapshot, set(present.values()))
        except NoRegistryError:
            return {}
        return {key: found[present_key] for key, present_key in present.items() if present_key in found}

    def renames(self) -> dict[str, str]:
        return names.renames(OrEmpty(self.database))

    def upgrade(self) -> str | None:
        return self.database.upgrade()

    def verify(self) -> "Verification":
        from prompeter.storage.verification import verify

        with self.database.snapshot(whole=True) as snapshot:
            return verify(snapshot)

    def dump(self, file: TextIO) -> int:
        from prompeter.storage.backup import dump

        return dump(self.database, file)

    def load(self, file: TextIO) -> int:
        from prompeter.storage.backup import load

        return load(self.database, file)

    def _about(self, name: Ref, read: Callable[[Reader, str], T]) -> T:
        """Read something by a name's present key. The snapshot keeps a rename from coming in between."""
        with self.database.snapshot() as snapshot:
            return read(snapshot, names.require_name(snapshot, name).key)
