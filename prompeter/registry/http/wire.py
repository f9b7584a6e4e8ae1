"""The JSON that a server and its clients exchange. Each form is written and read side by side."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from types import UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints
from weakref import WeakValueDictionary
from zlib import crc32

from prompeter import errors
from prompeter.errors import BreakingChangeError, DatabaseError, Problem, PrompeterError, TemplateError
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.storage.records import Dependent, Event

if TYPE_CHECKING:
    from prompeter.registry.changes import Outcome

Data = dict[str, Any]

URL_LENGTH = 60_000


@cache
def reader_of(kind: Any) -> Callable[[Any], Any]:
    """Return what turns JSON back into a record, or a list of them. It passes over fields that a newer server adds."""
    if kind is datetime:
        return datetime.fromisoformat
    if get_origin(kind) is list and (read := reader_of(get_args(kind)[0])) is not _as_it_is:
        return lambda items: list(map(read, items))
    if get_origin(kind) is UnionType and (present := reader_of(get_args(kind)[0])) is not _as_it_is:
        return lambda value: None if value is None else present(value)
    if not hasattr(kind, "_fields"):
        return _as_it_is
    fields = [(name, reader_of(hint)) for name, hint in get_type_hints(kind).items()]
    return lambda data: kind._make([data[name] if read is _as_it_is else read(data[name]) for name, read in fields])


def _as_it_is(value: Any) -> Any:
    return value


def etag_of(template: LinkedTemplate) -> str:
    """The digest covers the content. A rename changes the name alone."""
    return f'"{template.digest}-{template.version}-{crc32(template.name.encode()):x}"'


def versions_data(templates: Iterable[LinkedTemplate]) -> list[Data]:
    """Return versions with all that they build on, each once and bases first."""
    members = {member.ref: member for t in templates for member in (t.lineage() if t.dependencies else (t,))}
    return [
        {
            "ref": ref,
            "name": member.name,
            "version": member.version,
            "digest": member.digest,
            "document": member.document,
            "dependencies": {target: base.ref for target, base in member.dependencies.items()},
        }
        for ref, member in members.items()
    ]


def prompt_data(template: LinkedTemplate) -> Data:
    *bases, own = versions_data([template])
    return own | {"bases": bases}


class VersionReader:
    """Verifies every digest. A version that is in use is reused, so that a shared base is compiled only once."""

    def __init__(self, options: RenderOptions) -> None:
        self._options = options
        self._in_use: WeakValueDictionary[tuple[str, str], LinkedTemplate] = WeakValueDictionary()

    def versions(self, listed: Iterable[Data]) -> dict[str, LinkedTemplate]:
        """Read what `versions_data` wrote, and return it by ref."""
        found: dict[str, LinkedTemplate] = {}
        for data in listed:
            ref, digest = f"{data['name']}@{data['version']}", data["digest"]
            if (template := self._in_use.get((ref, digest))) is None:
                bases = {target: found[base] for target, base in data["dependencies"].items()}
                template = LinkedTemplate(data["name"], data["version"], data["document"], bases, self._options)
                if template.digest != digest:
                    raise altered(ref)
                self._in_use[ref, digest] = template
            found[ref] = template
        return found

    def prompt(self, data: Data) -> LinkedTemplate:
        return self.versions([*data["bases"], data])[f"{data['name']}@{data['version']}"]


def altered(ref: str) -> DatabaseError:
    message = f"what the server sent for {ref} does not match its digest or its number."
    return DatabaseError(message, code="version_altered", hint="Check what stands between this client and the server.")


def outcome_data(outcome: "Outcome") -> Data:
    targets = outcome.targets.items()
    return {
        "published": [template.ref for template in outcome.published],
        "events": outcome.events,
        "proposal": outcome.proposal,
        "held": outcome.held,
        "skipped": outcome.skipped,
        "notes": outcome.notes,
        "statuses": outcome.statuses,
        "results": {key: template.ref for key, template in outcome.versions.items()},
        "labels": [{"key": key, "label": label, "ref": target and target.ref} for (key, label), target in targets],
        "cases": outcome.cases,
        "dependents": outcome.dependents,
        "former_keys": {key: sorted(keys) for key, keys in outcome.former_keys.items()},
        "versions": versions_data([*outcome.published, *outcome.versions.values(), *(t for _, t in targets if t)]),
    }


def read_outcome(data: Data, reader: VersionReader) -> "Outcome":
    from prompeter.registry.case_merging import CaseChanges
    from prompeter.registry.changes import Outcome
    from prompeter.storage.team_records import Proposal

    outcome, by_ref = Outcome(), reader.versions(data["versions"])
    outcome.published = [by_ref[ref] for ref in data["published"]]
    outcome.events = reader_of(list[Event])(data["events"])
    outcome.proposal = reader_of(Proposal | None)(data["proposal"])
    outcome.held, outcome.skipped, outcome.notes = data["held"], data["skipped"], data["notes"]
    outcome.statuses = data["statuses"]
    outcome.versions = {key: by_ref[ref] for key, ref in data["results"].items()}
    outcome.targets = {(each["key"], each["label"]): by_ref.get(each["ref"]) for each in data["labels"]}
    outcome.cases = {name: reader_of(CaseChanges)(changes) for name, changes in data["cases"].items()}
    outcome.dependents = {key: reader_of(list[Dependent])(listed) for key, listed in data["dependents"].items()}
    outcome.former_keys = {key: set(keys) for key, keys in data["former_keys"].items()}
    return outcome


def error_data(error: PrompeterError) -> Data:
    """Return our members of a problem, as RFC 9457 calls it. `error` names the class that the library raises."""
    kind = next(cls for cls in type(error).__mro__ if cls.__module__ == errors.__name__)
    data = {"detail": error.message, "code": error.code, "hint": error.hint, "details": error.details}
    lines = {"changes": list(map(str, error.changes))} if isinstance(error, BreakingChangeError) else {}
    return {**data, "error": kind.__name__, **lines}


def read_error(data: Mapping[str, Any]) -> PrompeterError:
    kind, details = getattr(errors, data["error"], None), data["details"]
    if kind is TemplateError:
        problems = (reader_of(Problem)(problem) for problem in details["problems"])
        return TemplateError(*(problem._replace(field=tuple(problem.field)) for problem in problems))
    if kind is BreakingChangeError:
        from prompeter.review.reasons import Reason

        pairs = zip(data["changes"], details["changes"], strict=True)
        return BreakingChangeError(
            *(
                Reason(r["kind"], r["path"], r["message"], r["name"], line.removesuffix(r["message"]))
                for line, r in pairs
            )
        )
    known = kind if isinstance(kind, type) and issubclass(kind, PrompeterError) else PrompeterError
    return known(data["detail"], code=data["code"], hint=data["hint"], details=details)
