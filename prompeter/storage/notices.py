"""What webhooks are told about a change. They get names, numbers and digests, and never a prompt's text."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from prompeter.storage.changeset import ChangeSet
from prompeter.storage.records import Event
from prompeter.storage.team_records import Proposal
from prompeter.storage.webhooks import Notice

_VERSIONS_PER_NOTICE = 500


def notices(changes: ChangeSet, events: Sequence[Event], proposal: Proposal | None) -> Iterator[Notice]:
    signed = changes.attribution._asdict()
    published = [{"name": t.name, "version": t.version, "digest": t.digest} for t, *_ in changes.versions]
    for start in range(0, len(published), _VERSIONS_PER_NOTICE):
        yield "version.published", {"versions": published[start : start + _VERSIONS_PER_NOTICE], **signed}
    number_of = attrgetter("release")
    for number, grouped in groupby(sorted((event for event in events if event.release), key=number_of), number_of):
        first, *_ = moves = list(grouped)
        listed = [{"name": m.name, "version": m.version, "previous": m.previous, "forced": m.forced} for m in moves]
        release = {"number": number, "label": first.label, "is_rollback": first.action == "rollback"}
        yield "release.created", {**release, "moves": listed, **signed}
    if proposal:
        step = proposal.status if proposal.status != "open" else "approved" if proposal.approvals else "opened"
        fields = ("number", "label", "force", "author", "message", "approvals", "approvals_needed", "release")
        data = {field: getattr(proposal, field) for field in (*fields, "rejected_by", "reason")}
        moved = [{"name": m.name, "version": m.version, "previous": m.previous} for m in proposal.moves]
        yield f"proposal.{step}", {**data, "moves": moved}
