"""What the server has its worker processes do."""

from typing import TYPE_CHECKING, Any

from prompeter.names import parse_ref
from prompeter.prompt.formats import Format, render_as
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import Prompt
from prompeter.registry.arguments import attribution
from prompeter.registry.changes import Outcome
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.render.values import Values
from prompeter.server.bodies import ChangeBody, Linker, Subject
from prompeter.storage.team_records import User
from prompeter.storage.urls import Address

if TYPE_CHECKING:
    from prompeter.review.case_results import CaseReport
    from prompeter.review.diff import Diff

OPTIONS = RenderOptions()


_backends: dict[str, DatabaseBackend] = {}


def backend_for(db: Address) -> DatabaseBackend:
    """Keep the connections to the database that was used last."""
    if repr(db) not in _backends:
        while _backends:
            _backends.popitem()[1].close()
        _backends[repr(db)] = DatabaseBackend(db, OPTIONS)
    return _backends[repr(db)]


def write(db: Address, user: User, body: ChangeBody) -> Outcome:
    backend = backend_for(db)
    change = body.change(Linker(backend, OPTIONS, user))
    return backend.write(change, attribution(user.name, body.message), dry_run=body.dry_run, user=user)


def preview(db: Address, user: User, subject: Subject, form: Format, inputs: Values | None) -> dict[str, Any]:
    prompt = _open(db, user, subject)
    return rendered(prompt, form, inputs) if inputs is not None else _answer(prompt, prompt.preview(), [])


def rendered(prompt: Prompt, form: Format, inputs: Values) -> dict[str, Any]:
    from prompeter.prompt.prompt import unwrap

    output, used = render_as(prompt, form, inputs), unwrap(prompt).interface.inputs
    return _answer(prompt, output, [name for name in inputs if name not in used])


def _answer(prompt: Prompt, output: Any, unused: list[str]) -> dict[str, Any]:
    return {"ref": prompt.ref, "digest": prompt.digest, "output": output, "unused": unused}


def diff(db: Address, user: User, a: Subject, b: Subject, inputs: Values | None, cases: bool) -> "Diff":
    from prompeter.review.diff import compare, compare_cases

    old, new = _open(db, user, a), _open(db, user, b)
    return compare_cases(old, new, _cases(db, new) or _cases(db, old)) if cases else compare(old, new, inputs)


def run_cases(db: Address, user: User, subject: Subject) -> "CaseReport":
    from prompeter.review import case_runner
    from prompeter.review.cases import Suite

    prompt = _open(db, user, subject)
    return case_runner.run_cases([Suite(prompt.ref, prompt, _cases(db, prompt))], None)


def _open(db: Address, user: User, subject: Subject) -> Prompt:
    backend = backend_for(db)
    if isinstance(subject, str):
        return Prompt(backend.lookup(parse_ref(subject)))
    (draft,) = Linker(backend, OPTIONS, user).drafts({subject.name: subject.template}, ()).values()
    return Prompt(draft)


def _cases(db: Address, prompt: Prompt) -> list[dict[str, Any]]:
    return cases_of(backend_for(db), prompt.name)


def cases_of(backend: DatabaseBackend, name: str) -> list[dict[str, Any]]:
    """Return the cases of a name, and none if there is no such name yet."""
    return [case for stored in backend.cases([parse_ref(name).key]).values() for case in stored.cases()]
