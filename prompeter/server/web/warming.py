"""Gets a new worker process ready for the page, by importing and connecting to what a first preview needs."""

from contextlib import suppress
from importlib import import_module

from prompeter.errors import ConflictError
from prompeter.server.bodies import Linker
from prompeter.server.tasks import OPTIONS, backend_for
from prompeter.storage.team_records import User
from prompeter.storage.urls import Address


def warm_up(db: Address) -> None:
    from prompeter.registry.rehearsals import rehearse_draft

    for module in ("case_forms", "draft_checks", "reviews"):
        import_module(f"{__package__}.{module}")
    backend = backend_for(db)
    (linked,) = Linker(backend, OPTIONS, User("", "editor")).drafts({"a": {"template": "{{ a }}"}}, ()).values()
    with suppress(ConflictError):
        rehearse_draft(backend, linked, [])
