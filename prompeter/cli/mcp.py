"""The command that offers prompts to MCP clients."""

import click

from prompeter.cli.framework import complete_label, registry
from prompeter.cli.output import say
from prompeter.cli.serve import require_extra


@click.command()
@click.option(
    "--label",
    default="production",
    shell_complete=complete_label,
    help="Offer the versions with this label, or 'latest'. Default: production.",
)
def mcp(label: str) -> None:
    """Offer prompts to an MCP client, over stdio.

    \b
    Example:
      prompeter --db /srv/prompeter.db mcp --label staging
    """
    require_extra("mcp", "mcp")
    from prompeter.server import mcp_server

    if not (opened := registry()).search(label=label, limit=1):
        say(f"No prompt has the label {label!r} yet, so the list is empty until one does.")
    mcp_server.serve(opened, label)


COMMANDS = (mcp,)
