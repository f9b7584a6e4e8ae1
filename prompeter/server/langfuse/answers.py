"""Prompts and lists as Langfuse's SDKs expect them."""

import asyncio
from contextlib import suppress
from typing import Any

from starlette.requests import Request

from prompeter.errors import DatabaseError, NotFoundError
from prompeter.importers.langfuse_prompt import their_config
from prompeter.names import Ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import unwrap
from prompeter.registry.cached_reads import WAIT_SECONDS
from prompeter.registry.langfuse_form import is_translated, langfuse_form, shown_tags, with_references
from prompeter.server.service import Service
from prompeter.server.state import service_of
from prompeter.server.tokens import FRESH_SECONDS
from prompeter.storage.names import require_name
from prompeter.storage.records import VersionRecord
from prompeter.storage.search import versions_of
from prompeter.storage.summaries import Summary

PROJECT = {"id": "prompeter", "name": "Prompeter"}


async def prompt_data(request: Request, ref: Ref, *, resolve: bool = True) -> dict[str, Any]:
    service = service_of(request)
    template = unwrap(await service.get(str(ref)))
    if resolve and is_translated(template):  # This takes no work, and so must not wait behind slow renders.
        form = langfuse_form(template)
    else:
        form = await service.render(request, langfuse_form if resolve else with_references, template)
    record, is_latest = await _record(service, template)
    labels = dict.fromkeys([*(record.labels if record else ()), *["latest"] * is_latest])
    if not ref.pinned:  # The record may be older or newer than the answer to the ref.
        labels[ref.selector] = None
    published_at = record and record.created_at.isoformat()
    return {
        "id": template.ref,
        "projectId": PROJECT["id"],
        "name": template.name,
        "version": template.version,
        **form._asdict(),
        "labels": list(labels),
        "tags": shown_tags(record.tags if record else ()),
        "isActive": "production" in labels,
        "commitMessage": (record and record.message) or None,
        "createdBy": record and record.author,
        "createdAt": published_at,
        "updatedAt": published_at,
        "resolutionGraph": _graph(template) if resolve and template.dependencies else None,
    }


async def _record(service: Service, template: LinkedTemplate) -> tuple[VersionRecord | None, bool]:
    """Return a version's record and whether it is the latest; while the database is away, as last seen."""

    def read() -> None:
        database = service.backend.database.lookups
        for record in versions_of(database, template.key, template.version):
            template.memo["record"] = record, require_name(database, Ref(template.name, template.key)).latest

    is_needed = "record" not in template.memo
    if not service.tokens.is_failing:
        with suppress(DatabaseError, NotFoundError, TimeoutError):
            await asyncio.wait_for(asyncio.to_thread(read), FRESH_SECONDS if is_needed else WAIT_SECONDS)
    record, latest = template.memo.get("record", (None, None))
    return record, latest == template.version


def _graph(template: LinkedTemplate) -> dict[str, Any]:
    def node(each: LinkedTemplate) -> dict[str, Any]:
        return {"id": each.ref, "name": each.name, "version": each.version}

    users = (each for each in template.lineage() if each.dependencies)
    return {"root": node(template), "dependencies": {u.ref: list(map(node, u.dependencies.values())) for u in users}}


def summary_data(summary: Summary) -> dict[str, Any]:
    model = summary.last and summary.last.model
    return {
        "name": summary.name,
        "type": "chat" if model and model.kind == "chat" else "text",
        "versions": summary.versions,
        "labels": summary.labels,
        "tags": shown_tags(summary.tags),
        "lastUpdatedAt": summary.published_at.isoformat(),
        "lastConfig": model and their_config(model),
    }
