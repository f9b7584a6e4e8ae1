"""What several screens read: the prompt that they are about, and the overview of the registry."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Annotated, Any, NamedTuple

from fastapi import Query, Request, Response

from prompeter import limits
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.arguments import parse_name
from prompeter.server.state import backend_of, service_of
from prompeter.server.web import usage
from prompeter.server.web.pages import url
from prompeter.storage import browsing
from prompeter.storage.names import require_name
from prompeter.storage.records import VersionRecord
from prompeter.storage.search import versions_between

Number = Annotated[int | None, Query(ge=1, le=limits.VERSION)]
"""The number of a version, a release or a page."""

USUAL_LABELS = ("staging", "production")
_RECENT_VERSIONS = 15
_MANY_USES = 200
_MANY_PROMPTS = 2000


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


def uses_of(request: Request, name: str) -> list[usage.Use]:
    read = partial(usage.uses_of, backend_of(request), name)
    return service_of(request).slow_reads.get(("uses", name), read, lambda found: len(found) > _MANY_USES)


def overview_of(request: Request) -> browsing.Overview:
    read = partial(browsing.overview, backend_of(request).database)
    return service_of(request).overviews.get(None, read, lambda overview: overview.prompts > _MANY_PROMPTS)


def in_render_lane(screen: Callable[..., Response]) -> Callable[..., Awaitable[Response]]:
    """Mark a route that compiles or renders a stored version. Only a few of those run at a time."""

    @wraps(screen)
    async def route(request: Request, **parameters: Any) -> Response:
        return await service_of(request).render(request, partial(screen, request, **parameters))

    return route


def address(request: Request, path: str) -> str:
    """Return the whole URL of a path, for use outside the page."""
    origin = service_of(request).settings.origin or f"{request.url.scheme}://{request.headers['host']}"
    return origin + url(request, path)
