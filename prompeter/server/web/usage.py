"""Which prompts build on a shared text, and how far its latest version has got in each."""

from itertools import groupby
from typing import NamedTuple

from prompeter.names import fold
from prompeter.registry.arguments import parse_name
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.registry.rolled_back import restored_version
from prompeter.storage.names import name_states


class Use(NamedTuple):
    name: str
    needs_update: bool
    """Whether its latest version builds on an older version of the text."""
    behind: dict[str, int]
    """Each of its labels that still serves an older version of the text, with the number of that version."""
    can_be_released: bool
    """Whether its latest version has the latest text, so that releasing it would put that to use."""


def uses_of(backend: DatabaseBackend, name: str) -> list[Use]:
    """List the prompts that build on a name, less the archived ones, which take no new version."""
    dependents = backend.dependents(parse_name(name))
    states = name_states(backend.database, {fold(each.name) for each in dependents})
    uses = []
    for user, group in groupby(dependents, lambda each: each.name):
        if (state := states.get(fold(user))) and not state.archived:
            versions = list(group)
            latest = [each.outdated for each in versions if each.version == state.latest]
            behind = {label: each.base_version for each in versions if each.outdated for label in each.labels}
            uses.append(Use(user, any(latest), behind, not all(latest)))
    return uses


def was_undone(backend: DatabaseBackend, name: str, uses: list[Use]) -> bool:
    """Return whether a text's latest version is out of service because a release that had it was rolled back."""
    if (user := next((use for use in uses if use.behind), None)) is None:
        return False
    latest = backend.lookup(parse_name(name))
    return restored_version(backend, latest, user.name).digest != latest.digest
