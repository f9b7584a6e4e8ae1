"""Each change and each search as a request. `server/bodies.py` reads them back."""

from collections.abc import Iterable
from typing import Any

from prompeter.names import Ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import changes
from prompeter.registry.http.wire import Data
from prompeter.storage.query import Query

PATHS: dict[type, str] = {
    changes.Publish: "/publish",
    changes.Import: "/import",
    changes.Copy: "/copy",
    changes.Relink: "/relink",
    changes.SetLabel: "/set-label",
    changes.RemoveLabel: "/remove-label",
    changes.Promote: "/promote",
    changes.Rollback: "/rollback",
    changes.Archive: "/archive",
    changes.Purge: "/purge",
    changes.Rename: "/rename",
    changes.Tag: "/tag",
    changes.SetCases: "/set-cases",
    changes.Approve: "/approve",
    changes.Reject: "/reject",
}
COMPARE_LABELS = "/compare-labels"


def request_for(change: changes.Change) -> tuple[str, Data]:
    """Return the path and the body for a change."""
    if isinstance(change, changes.Promote) and change.compare_only:
        return COMPARE_LABELS, {"source": change.source, "target": change.target}
    return PATHS[type(change)], _fields(change)


def _fields(change: changes.Change) -> Data:
    """Return a change's fields. Drafts go as templates, which the server checks and links itself."""
    data = {field: _with_refs_as_text(value) for field, value in change._asdict().items()}
    if isinstance(change, changes.Publish | changes.Import):
        drafts = data.pop("drafts").values()
        data |= {"templates": {draft.name: _template(draft) for draft in drafts}, "filters": _filters(drafts)}
    elif isinstance(change, changes.Copy):
        data |= {"versions": list(map(_copied, change.versions)), "filters": _filters(v.draft for v in change.versions)}
    elif isinstance(change, changes.Promote):
        del data["compare_only"]
    return data | {"cases": dict(change.cases)} if isinstance(change, changes.Import) else data


def _with_refs_as_text(value: Any) -> Any:
    if isinstance(value, Ref):
        return str(value)
    return list(map(_with_refs_as_text, value)) if type(value) in (list, tuple) else value


def _template(draft: LinkedTemplate) -> Data:
    return draft.data() | ({"based_on": draft.model.based_on} if draft.model.based_on else {})


def _filters(drafts: Iterable[LinkedTemplate]) -> list[str]:
    return sorted({name for draft in drafts for name in draft.interface.filters})


def _copied(version: changes.CopiedVersion) -> Data:
    draft, created_at = version.draft, version.created_at
    return {
        "name": draft.name,
        "number": version.number,
        "template": draft.data(),
        "dependencies": {target: base.ref for target, base in draft.dependencies.items()},
        "created_at": created_at and created_at.isoformat(),
        "labels": version.labels,
        "tags": version.tags,
        **version.attribution._asdict(),
    }


def search_parameters(query: Query) -> Data:
    parameters = dict(query.filters)
    key, version = parameters.pop("after_key", None), parameters.pop("after_version", None)
    return parameters | {
        "keyword": query.keywords,
        "after": f"{key}@{version}" if version else key,
        "all_versions": "true" if query.all_versions else None,
        "archived": {True: "true", False: "false", None: "any"}[
            None if query.archived is None else bool(query.archived)
        ],
    }
