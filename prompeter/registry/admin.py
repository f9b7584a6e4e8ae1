"""What `Registry.admin` offers: users, tokens, protected labels and webhooks. Every change is logged."""

from collections.abc import Sequence
from typing import Protocol

from prompeter.storage.team_records import AccessEvent, Protection, Role, Token, User, Webhook, WebhookTopic


class Admin(Protocol):
    """Through a server, all but `me` and `protections` takes the role admin."""

    def me(self) -> User:
        """Return whom changes are made as. A direct connection counts as an admin."""

    def users(self) -> list[User]: ...

    def add_user(self, name: str, role: Role) -> User:
        """Add a user with no password. A person then needs an invitation, and a service a token."""

    def set_role(self, name: str, role: Role) -> User: ...

    def disable(self, name: str) -> User:
        """Lock a user out, and delete their tokens, sessions and invitations."""

    def enable(self, name: str) -> User: ...

    def invite(self, name: str) -> str:
        """Return the path, below the server's address, of a one-time link for setting a password."""

    def tokens(self) -> list[Token]: ...

    def create_token(self, user: str, note: str = "") -> str:
        """Return a new token that acts as a user. Only its hash is stored, so it cannot be shown again."""

    def revoke_token(self, token: str) -> Token:
        """Revoke a token, given by its id or as it is. Anyone may revoke their own."""

    def protections(self) -> list[Protection]: ...

    def protect(self, label: str, approvals: int | None = None) -> Protection:
        """Let only releasers move a label or, with `approvals`, only a proposal that so many of them approve.

        A label that is protected already keeps its number of approvals unless another is given.
        """

    def unprotect(self, label: str) -> Protection: ...

    def webhooks(self) -> list[Webhook]: ...

    def add_webhook(self, url: str, topics: Sequence[WebhookTopic] = ()) -> tuple[Webhook, str]:
        """Return a new webhook for some topics, or for all, and the secret that signs its messages."""

    def test_webhook(self, number: int) -> Webhook:
        """Queue a message of the type `webhook.test`, which a running server sends. This also enables the webhook."""

    def remove_webhook(self, number: int) -> Webhook: ...

    def log(self, limit: int = 100, before: int | None = None) -> list[AccessEvent]:
        """Return the changes to users, tokens, protection and webhooks, newest first."""
