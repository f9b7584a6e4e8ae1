"""The planner for each kind of change."""

from collections.abc import Callable
from typing import Any

from prompeter.registry import changes
from prompeter.registry.permissions import check_change
from prompeter.registry.planning import (
    confirming,
    copying,
    importing,
    langfuse,
    naming,
    proposing,
    publishing,
    releasing,
    rolling_back,
    storing_cases,
)
from prompeter.registry.planning.plan import Plan

_PLANNERS: dict[type, Callable[[Plan, Any], None]] = {
    changes.Publish: publishing.publish,
    changes.Relink: publishing.relink,
    changes.Import: importing.import_drafts,
    changes.Copy: copying.copy,
    changes.SetLabel: releasing.set_label,
    changes.RemoveLabel: releasing.remove_label,
    changes.Promote: releasing.promote,
    changes.Rollback: rolling_back.rollback,
    changes.Archive: naming.archive,
    changes.Purge: naming.purge,
    changes.Rename: naming.rename,
    changes.Tag: naming.tag,
    changes.Approve: proposing.approve,
    changes.Reject: proposing.reject,
    changes.SetCases: storing_cases.set_cases,
    changes.PutCase: storing_cases.put_case,
    changes.LangfusePublish: langfuse.publish,
    changes.LangfuseLabel: langfuse.set_labels,
}


def make_plan(plan: Plan, change: changes.Change) -> None:
    change, shown = change if isinstance(change, changes.Confirmed) else (change, None)
    check_change(plan.user, change)
    label: str | None = getattr(change, "label", None)
    if label and getattr(change, "compare_only", False):
        plan.permitted_labels.add(label)
    elif label and getattr(change, "propose", False):
        plan.proposed = []
    elif label:  # This comes first, so that the answer is the same whether or not anything would move.
        plan.permit(label, is_rollback=isinstance(change, changes.Rollback))
    _PLANNERS[type(change)](plan, change)
    if shown is not None:
        confirming.refuse_unless_shown(plan, shown)
    if label and plan.proposed is not None:
        proposing.open_proposal(plan, label, force=getattr(change, "force", False))
