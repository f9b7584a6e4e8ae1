"""The commands that serve a registry to other programs."""

import os
from importlib.util import find_spec
from typing import Any

import click

from prompeter.cli.framework import listing
from prompeter.errors import PrompeterError, escape_controls


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        hint = f"Install it from the clone with: pip install '.[{extra}]'"
        raise PrompeterError(f"this needs the extra {extra!r}.", code="package_missing", hint=hint)


@click.command()
@click.option("--host", default="127.0.0.1", help="The address to listen on. Default: 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), default=8421, help="Default: 8421.")
@click.option("--workers", type=click.IntRange(1, 64), default=1, metavar="N", help="Processes. Default: 1.")
@click.option("--public-url", metavar="URL", help="The address that people use, if a proxy stands in front.")
@listing("--allowed-host", "allowed_hosts", metavar="NAME", help="Another name under which the server is reached.")
@click.option("--allow-private-webhooks", is_flag=True, help="Let webhooks lead to private addresses.")
@click.pass_context
def serve(context: click.Context, /, allow_private_webhooks: bool, **choices: Any) -> None:
    """Serve the registry over HTTP, with users and approvals.

    \b
    Example:
      prompeter serve --public-url https://prompts.example.com
    """
    require_extra("server", "argon2", "fastapi", "uvicorn")
    from prompeter.registry.webhook_addresses import ALLOW_PRIVATE
    from prompeter.server import running

    if allow_private_webhooks:
        os.environ[ALLOW_PRIVATE] = "1"
    running.serve(
        context.find_root().params["db"], tell=lambda text: print(escape_controls(text), flush=True), **choices
    )


COMMANDS = (serve,)
