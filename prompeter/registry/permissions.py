"""Who may make which change. A direct connection to the database has no user, and may do what an admin may."""

from typing import get_args

from prompeter.errors import AccessError
from prompeter.registry import changes
from prompeter.storage.team_records import Role, User
from prompeter.templates.category import keyword_key

ROLES: tuple[Role, ...] = get_args(Role)

LANGFUSE_TAG = "langfuse"
"""Marks the names that Langfuse's SDKs read. The gate guards those callers, so only a releaser may remove it."""

_ABOVE_EDITOR: dict[type, tuple[Role, str]] = {
    changes.Approve: ("releaser", "approve a proposal"),
    changes.Rename: ("releaser", "rename a prompt"),
    changes.Archive: ("releaser", "archive or restore a prompt"),
    changes.Purge: ("admin", "purge a version"),
}


def may(user: User | None, role: Role) -> bool:
    return user is None or ROLES.index(user.role) >= ROLES.index(role)


def require(user: User | None, role: Role, action: str, hint: str = "Ask an admin for that role.") -> None:
    if user and not may(user, role):
        raise AccessError(
            f"{user.name} has the role {user.role}, and it takes the role {role} to {action}.",
            code="role_too_low",
            hint=hint,
            details={"role": user.role, "required": role},
        )


def least_role(kind: type) -> Role:
    return _ABOVE_EDITOR[kind][0] if kind in _ABOVE_EDITOR else "editor"


def check_change(user: User | None, change: changes.Change) -> None:
    """Refuse what a role may never do. What depends on a label's protection is left to `check_move`."""
    if isinstance(change, changes.Promote) and change.compare_only:
        return
    require(user, *_ABOVE_EDITOR.get(type(change), ("editor", "change the registry")))
    if getattr(change, "force", False) and not getattr(change, "propose", False):
        require(user, "releaser", "force a release", "Propose it with force instead, and have a releaser approve it.")
    if isinstance(change, changes.Tag) and not change.present and keyword_key(change.word) == LANGFUSE_TAG:
        require(user, "releaser", f"remove the tag {LANGFUSE_TAG!r}")


def check_move(user: User | None, label: str, approvals: int | None, *, is_rollback: bool) -> None:
    """Refuse a move of a label that needs `approvals`, which is None if it is not protected."""
    if approvals and not is_rollback:
        raise AccessError(
            f"{label!r} is moved only by a proposal with {approvals} approval{'s' * (approvals > 1)}.",
            code="approval_required",
            hint="Propose the release instead.",
            details={"label": label, "approvals": approvals},
        )
    if approvals is not None:
        require(user, "releaser", f"{'roll back' if is_rollback else 'move'} the protected label {label!r}")
