"""The commands for users, tokens and webhooks."""

import os
import time
from typing import Any

import click

from prompeter.cli import output
from prompeter.cli.framework import as_json, exit_if, listing, registry
from prompeter.cli.output import line, say, table

_ROLE = click.Choice(["viewer", "editor", "releaser", "admin"], case_sensitive=False)
_TEST_SECONDS = 15


def _list(records: Any, as_json: bool, headings: tuple[str, ...], rows: Any, empty: str) -> None:
    if as_json:
        output.json(records)
    else:
        table(headings, rows, empty, whole=2)


@click.group()
def user() -> None:
    """Add, list, invite and disable the server's users.

    \b
    Example:
      prompeter user add ann --role editor
    """


@user.command("add")
@click.argument("name")
@click.option("--role", type=_ROLE, required=True)
def add_user(name: str, role: Any) -> None:
    """Add a user. Then invite a person, or create a token for a service.

    \b
    Example:
      prompeter user add ci --role editor
    """
    added = registry().admin.add_user(name, role)
    line(f"{added.name}  {added.role}")


@user.command("list")
@as_json
def list_users(as_json: bool) -> None:
    """List the users.

    \b
    Example:
      prompeter user list
    """
    found = registry().admin.users()
    rows = ((u.name, u.role, "disabled" if u.disabled else "" if u.has_password else "no password") for u in found)
    _list(found, as_json, ("NAME", "ROLE", "NOTE"), rows, "There are no users.")


@user.command("set-role")
@click.argument("name")
@click.argument("role", type=_ROLE)
def set_role(name: str, role: Any) -> None:
    """Give a user another role.

    \b
    Example:
      prompeter user set-role ann releaser
    """
    changed = registry().admin.set_role(name, role)
    line(f"{changed.name}  {changed.role}")


@user.command()
@click.argument("name")
def disable(name: str) -> None:
    """Lock a user out, and delete their tokens.

    \b
    Example:
      prompeter user disable ann
    """
    line(f"{registry().admin.disable(name).name}  disabled")


@user.command()
@click.argument("name")
def enable(name: str) -> None:
    """Let a disabled user sign in again.

    \b
    Example:
      prompeter user enable ann
    """
    line(f"{registry().admin.enable(name).name}  enabled")


@user.command()
@click.argument("name")
@click.option("--url", help="The server's address. Default: --db if that is a server, else $PROMPETER_PUBLIC_URL.")
def invite(name: str, url: str | None) -> None:
    """Print a one-time link for setting a password.

    \b
    Example:
      prompeter user invite ann --url https://prompts.example.com
    """
    opened = registry()
    address = url or opened.server_url or os.environ.get("PROMPETER_PUBLIC_URL") or "http://127.0.0.1:8421"
    line(address.rstrip("/") + opened.admin.invite(name))
    say("The link works once, within two days.")


@user.command("log")
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=100, metavar="N", help="At most this many. Default: 100."
)
@click.option("--before", type=click.IntRange(1, 2**31 - 1), metavar="N", help="Continue below this entry.")
@as_json
def access_log(as_json: bool, **page: Any) -> None:
    """List the changes to users, tokens, protection and webhooks.

    \b
    Example:
      prompeter user log
    """
    found = registry().admin.log(**page)
    rows = ((e.number, f"{e.created_at:%Y-%m-%d %H:%M:%S}", e.author, f"{e.action}: {e.subject}") for e in found)
    _list(found, as_json, ("N", "WHEN (UTC)", "WHO", "WHAT"), rows, "Nothing is logged.")


@click.group()
def token() -> None:
    """Create, list and revoke tokens for the server.

    \b
    Example:
      prompeter token create ci
    """


@token.command()
@click.argument("user")
@click.option("--note", default="", help="What it is for.")
def create(user: str, note: str) -> None:
    """Print a new token that acts as a user. It is shown this once.

    \b
    Example:
      prompeter token create ci --note "Deploys from main"
    """
    line(registry().admin.create_token(user, note))


@token.command("list")
@as_json
def list_tokens(as_json: bool) -> None:
    """List the tokens, without their text.

    \b
    Example:
      prompeter token list
    """
    found = registry().admin.tokens()
    rows = ((t.id, t.user, f"{t.created_at:%Y-%m-%d %H:%M}", t.note) for t in found)
    _list(found, as_json, ("ID", "USER", "CREATED (UTC)", "NOTE"), rows, "There are no tokens.")


@token.command()
@click.argument("id_or_token", metavar="ID")
def revoke(id_or_token: str) -> None:
    """Revoke a token, given by its id or as it is.

    \b
    Example:
      prompeter token revoke 1f3a9c2e77b0
    """
    revoked = registry().admin.revoke_token(id_or_token)
    line(f"{revoked.id}  of {revoked.user}  revoked")


@click.group()
def webhook() -> None:
    """Tell other systems of versions, releases and proposals.

    \b
    Example:
      prompeter webhook add https://example.com/hook
    """


@webhook.command("add")
@click.argument("url")
@listing("--topic", "topics", metavar="TOPIC", help="version, release or proposal. Default: all.")
def add_webhook(url: str, topics: Any) -> None:
    """Add a webhook, and print the secret that signs its messages.

    \b
    Example:
      prompeter webhook add https://example.com/hook --topic release
    """
    added, secret = registry().admin.add_webhook(url, topics)
    say(f"Added webhook {added.number}. Its secret is shown this once:")
    line(secret)


@webhook.command("list")
@as_json
def list_webhooks(as_json: bool) -> None:
    """List the webhooks, with how their last delivery went.

    \b
    Example:
      prompeter webhook list
    """
    found = registry().admin.webhooks()
    rows = ((w.number, w.host, w.topics, w.pending, w.last_result + " (disabled)" * w.disabled) for w in found)
    _list(found, as_json, ("N", "HOST", "TOPICS", "PENDING", "LAST RESULT"), rows, "There are no webhooks.")


@webhook.command("test")
@click.argument("number", type=click.IntRange(min=1))
def send_test(number: int) -> None:
    """Have the server send a test message; exit 1 unless it arrives.

    \b
    Example:
      prompeter webhook test 1
    """
    admin, deadline = registry().admin, time.monotonic() + _TEST_SECONDS
    result = admin.test_webhook(number).last_result
    while not result and time.monotonic() < deadline:
        time.sleep(0.2)
        result = next((each.last_result for each in admin.webhooks() if each.number == number), "removed")
    line(result or "The message is queued, but no server has sent it. Is one running?")
    exit_if(not result.startswith("HTTP 2"))


@webhook.command("remove")
@click.argument("number", type=click.IntRange(min=1))
def remove_webhook(number: int) -> None:
    """Remove a webhook, with its pending deliveries.

    \b
    Example:
      prompeter webhook remove 1
    """
    removed = registry().admin.remove_webhook(number)
    line(f"{removed.number}  {removed.host}  removed")


COMMANDS = (user, token, webhook)
