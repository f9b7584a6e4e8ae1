"""The release gate: whether a call that works with one version could fail with another, or lose something."""

from collections.abc import Iterator

from prompeter.prompt.linked import LinkedTemplate
from prompeter.review.inputs import input_changes, is_jinja
from prompeter.review.none_values import none_changes
from prompeter.review.reasons import Reason
from prompeter.review.replies import added_format, reply_changes
from prompeter.review.requests import request_changes
from prompeter.review.sample_messages import sample_parts


def breaking_changes(old: LinkedTemplate, new: LinkedTemplate) -> list[Reason]:
    """Name each way in which moving callers from `old` to `new` could break one."""
    if old.digest == new.digest:
        return []
    about_inputs = input_changes(old, new)
    reasons = [
        *about_inputs,
        *none_changes(old, new, already_reported=about_inputs),
        *_structure_changes(old, new),
        *request_changes(old, new),
        *reply_changes(old.model.config, new.model.config),
        *added_format(old, new),
    ]
    if not reasons and (is_jinja(new) or any(sample_parts(new.model))):  # Most other reasons make a call fail too.
        from prompeter.review.failing_calls import failing_calls

        reasons += failing_calls(old, new)
    return list(dict.fromkeys(reasons))  # Both providers often give the same reason.


def _structure_changes(old: LinkedTemplate, new: LinkedTemplate) -> Iterator[Reason]:
    before, after = old.interface, new.interface
    for name in before.sections:
        if name not in after.sections:
            yield Reason("section_removed", f"sections.{name}", f"section {name!r} was removed")
    for name in before.blocks:
        if name not in after.blocks:
            yield Reason("block_removed", f"blocks.{name}", f"block {name!r} was removed")
    for name in after.filters:
        if name not in before.filters:
            yield Reason("filter_required", f"filters.{name}", f"filter {name!r} is newly needed")
    was, now = old.model.kind, new.model.kind
    if (was == "chat") != (now == "chat"):
        effect = "gains" if now == "chat" else "loses"
        yield Reason("kind_changed", "kind", f"the kind changed from {was} to {now}, so render() {effect} role tags")
