"""What several screens read: the prompt that they are about, and the overview of the registry."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, NamedTuple

from fastapi import Query, Request, Response

from prompeter import limits
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.arguments import parse_name
from prompeter.server.api.common import backend_of, service_of
from prompeter.server.web.pages import url
from prompeter.storage import browsing
from prompeter.storage.names import require_name
from prompeter.storage.records import Dependent, VersionRecord
from prompeter.storage.search import versions_between

Number = Annotated[int | None, Query(ge=1, le=limits.VERSION)]
"""The number of a version, a release or a page."""

_RECENT_VERSIONS = 15


class Subject(NamedTuple):
    """The version that a screen is about."""

    record: VersionRecord
    template: LinkedTemplate
    latest: int
    recent: list[VersionRecord]
    """The last few versions, newest first."""

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def chosen(self) -> int | None:
        """The version as a link gives it: a link to the latest stays one."""
        return None if self.record.version == self.latest else self.record.version

    def choices(self, *others: int | None) -> dict[int, str]:
        """Return the versions that a menu offers, each with its title: the recent, the labelled and the chosen ones."""
        labels = self.record.label_versions
        numbers = {
            self.record.version,
            *labels.values(),
            *filter(None, others),
            *(each.version for each in self.recent),
        }

        def title(number: int) -> str:
            marks = ["latest"] * (number == self.latest) + [label for label in labels if labels[label] == number]
            return f"Version {number}" + f" ({', '.join(marks)})" * bool(marks)

        return {number: title(number) for number in sorted(numbers, reverse=True)}


def subject_of(request: Request, name: str, version: int | None = None) -> Subject:
    backend, ref = backend_of(request), parse_name(name)
    service_of(request).expect_work()
    record = backend.record(ref._replace(version=version))
    state = require_name(backend.database, ref)
    latest = state.latest or record.version
    recent = versions_between(backend.database, state.key, latest - _RECENT_VERSIONS + 1, latest)
    return Subject(record, backend.lookup(ref._replace(version=record.version)), latest, recent[::-1])


def dependents_of(request: Request, name: str) -> list[Dependent]:
    """Return the newest of the listed versions of each prompt that builds on a name."""

    def read() -> list[Dependent]:
        return list({each.name: each for each in backend_of(request).dependents(parse_name(name))}.values())

    return service_of(request).slow_reads.get(("dependents", name), read)


def overview_of(request: Request) -> browsing.Overview:
    return service_of(request).slow_reads.get("overview", partial(browsing.overview, backend_of(request).database))


async def rendering(request: Request, screen: Callable[[], Response]) -> Response:
    """Make a screen that compiles or renders a stored version. Only a few of those run at a time."""
    return await service_of(request).render(request, screen)


def address(request: Request, path: str) -> str:
    """Return the whole URL of a path, for use outside the page."""
    origin = service_of(request).settings.origin or f"{request.url.scheme}://{request.headers['host']}"
    return origin + url(request, path)
