"""The planner for each kind of change."""

from collections.abc import Callable
from typing import Any

from prompeter.registry import changes
from prompeter.registry.planning import copying, importing, naming, publishing, releasing, rolling_back, storing_cases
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
    changes.SetCases: storing_cases.set_cases,
}


def make_plan(plan: Plan, change: changes.Change) -> None:
    _PLANNERS[type(change)](plan, change)
