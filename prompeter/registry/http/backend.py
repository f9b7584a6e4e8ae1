"""The backend for a server. `registry.backend.Backend` says what each method does."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TextIO
from urllib.parse import quote

from prompeter import limits
from prompeter.errors import InvalidArgumentError, NotFoundError
from prompeter.names import Ref, fold
from prompeter.registry.http.requests import request_for, search_parameters
from prompeter.registry.http.transport import LOOKUP_SECONDS, WRITE_SECONDS, Transport
from prompeter.registry.http.wire import Data, VersionReader, altered, etag_of, read_error, read_outcome, reader_of
from prompeter.storage.records import Attribution, Dependent, Event, LabelRecord, Release, VersionRecord

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from datetime import datetime

    from prompeter.prompt.linked import LinkedTemplate
    from prompeter.prompt.options import RenderOptions
    from prompeter.registry.admin import Admin
    from prompeter.registry.changes import Change, Outcome
    from prompeter.storage.cases import StoredCases
    from prompeter.storage.contents import Contents
    from prompeter.storage.query import Query
    from prompeter.storage.team_records import Proposal


class HttpBackend:
    def __init__(self, url: str, token: str | None, options: RenderOptions) -> None:
        self._http = Transport(url, token)
        self._reader = VersionReader(options)
        self.label = self._http.label

    def close(self) -> None:
        self._http.close()

    def write(self, change: Change, attribution: Attribution, *, dry_run: bool = False) -> Outcome:
        path, body = request_for(change)
        body |= {"message": attribution.message, "dry_run": dry_run}
        read = partial(read_outcome, reader=self._reader)
        return self._http.post(path, read, body, changes=not dry_run, seconds=WRITE_SECONDS)

    def lookup(self, ref: Ref, known: LinkedTemplate | None = None) -> LinkedTemplate:
        def read(data: Data | None) -> LinkedTemplate:
            return _as_pinned(ref, known if data is None and known else self._reader.prompt(data or {}))

        return self._http.get(
            _path("prompts", ref), read, etag=etag_of(known) if known else None, seconds=LOOKUP_SECONDS
        )

    def confirms(self, ref: Ref, known: LinkedTemplate) -> bool:
        return False

    def lookup_folder(self, folder: Ref, *, known: bool = False) -> dict[str, LinkedTemplate]:
        def read(data: Data) -> dict[str, LinkedTemplate]:
            by_ref = self._reader.versions(data["versions"])
            return {key: by_ref[ref] for key, ref in data["members"].items()}

        return self._http.get(_path("folders", folder.name.rstrip("/")), read, {"label": folder.label})

    def resolve(self, refs: Sequence[Ref]) -> list[LinkedTemplate | NotFoundError]:
        def read(data: Data) -> list[Any]:
            by_ref = self._reader.versions(data["versions"])
            return [
                _as_pinned(ref, by_ref[found["ref"]]) if found["ref"] else read_error(found["problem"])
                for ref, found in zip(refs, data["results"], strict=True)
            ]

        return self._http.post("/resolve", read, {"refs": list(map(str, refs))}, changes=False)

    def pinned_at(self, ref: Ref, moment: datetime) -> Ref:
        query = {"at": moment.isoformat(timespec="microseconds")}
        record: VersionRecord = self._http.get(_path("records", ref), reader_of(VersionRecord), query)
        return Ref(record.name, fold(record.name), record.version)

    def search(self, query: Query) -> list[VersionRecord]:
        parameters = search_parameters(query)
        return self._http.pages("/prompts", VersionRecord, parameters, "after", parameters.get("limit"))

    def search_templates(self, query: Query) -> list[LinkedTemplate]:
        refs = [Ref(record.name, fold(record.name), record.version) for record in self.search(query)]
        batches = (refs[start : start + limits.PAGE_SIZE] for start in range(0, len(refs), limits.PAGE_SIZE))
        return [found for batch in batches for found in self.resolve(batch) if not isinstance(found, NotFoundError)]

    def record(self, ref: Ref) -> VersionRecord:
        record: VersionRecord = self._http.get(_path("records", ref), reader_of(VersionRecord))
        return record

    def versions(self, name: Ref) -> list[VersionRecord]:
        return self._http.items(_path("versions", name), VersionRecord)

    def keywords(self) -> dict[str, int]:
        return self._http.get("/keywords", dict)

    def labels(self, name: Ref | None) -> list[LabelRecord]:
        return self._http.items("/labels", LabelRecord, {"name": name and name.name})

    def history(self, name: Ref) -> list[Event]:
        return self._http.items(_path("history", name), Event)

    def releases(self, label: str | None, limit: int | None, before: int | None) -> list[Release]:
        return self._http.pages("/releases", Release, {"label": label, "before": before}, "before", limit)

    def dependents(self, name: Ref) -> list[Dependent]:
        return self._http.items(_path("dependents", name), Dependent)

    def contents(self, keys: Iterable[str], *, only_edited: bool = False) -> dict[str, Contents]:
        from prompeter.storage.contents import Contents

        return self._by_key("/sync/contents", Contents, {"keys": list(keys), "only_edited": only_edited})

    def cases(self, keys: Iterable[str]) -> dict[str, StoredCases]:
        from prompeter.storage.cases import StoredCases

        return self._by_key("/sync/cases", StoredCases, {"keys": list(keys)})

    def renames(self) -> dict[str, str]:
        return self._http.get("/sync/renames", dict)

    def proposals(self, closed: bool, limit: int | None, before: int | None) -> list[Proposal]:
        from prompeter.storage.team_records import Proposal

        return self._http.pages(
            "/proposals", Proposal, {"closed": str(closed).lower(), "before": before}, "before", limit
        )

    def proposal(self, number: int) -> Proposal:
        from prompeter.storage.team_records import Proposal

        found: Proposal = self._http.get(f"/proposals/{number}", reader_of(Proposal))
        return found

    def admin(self, author: str) -> Admin:
        from prompeter.registry.http.admin import HttpAdmin

        return HttpAdmin(self._http)

    def upgrade(self) -> NoReturn:
        raise _needs_the_database()

    def verify(self) -> NoReturn:
        raise _needs_the_database()

    def dump(self, file: TextIO) -> NoReturn:
        raise _needs_the_database()

    def load(self, file: TextIO) -> NoReturn:
        raise _needs_the_database()

    def _by_key(self, path: str, kind: Any, body: Data) -> dict[str, Any]:
        def read(data: Data) -> dict[str, Any]:
            return {key: reader_of(kind)(value) for key, value in data.items()}

        return self._http.post(path, read, body, changes=False) if body["keys"] else {}


def _path(collection: str, ref: Ref | str) -> str:
    return f"/{collection}/{quote(str(ref), safe='/@:')}"


def _as_pinned(ref: Ref, found: LinkedTemplate) -> LinkedTemplate:
    """Refuse an answer that is some other version than a pin names."""
    if ref.version not in (None, found.version) or not found.digest.startswith(ref.digest or ""):
        raise altered(str(ref))
    return found


def _needs_the_database() -> InvalidArgumentError:
    message = "a server does not upgrade, verify, dump or load its database."
    return InvalidArgumentError(message, code="needs_database", hint="Connect to the database itself for this.")
