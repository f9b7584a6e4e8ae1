"""The command line: a thin twin of the library.

A command imports the library inside its function, so that `--help` starts as fast as click itself.
"""

import click

from prompeter import __version__
from prompeter.cli import (
    cases,
    files,
    find,
    lock,
    mcp,
    moving_in,
    operate,
    organize,
    proposals,
    release,
    render,
    serve,
    team,
)
from prompeter.cli.framework import Root

JOBS = {
    "Put in, take out": files.COMMANDS,
    "Move in": moving_in.COMMANDS,
    "Find and read": find.COMMANDS,
    "Render and test": (*render.COMMANDS, *cases.COMMANDS),
    "Release": (*release.COMMANDS, *proposals.COMMANDS),
    "Organize": organize.COMMANDS,
    "Pin": lock.COMMANDS,
    "Serve a team": (*serve.COMMANDS, *mcp.COMMANDS, *team.COMMANDS),
    "Operate": operate.COMMANDS,
}


@click.group(cls=Root, jobs=JOBS, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--db", metavar="URL", help="A file, a database or a server. Default: $PROMPETER_DB, else ./prompeter.db."
)
@click.option("--log-level", metavar="LEVEL", help="DEBUG logs each rendered prompt to stderr.")
@click.version_option(__version__, prog_name="prompeter")
def main(db: str | None, log_level: str | None) -> None:
    """A versioned registry of LLM prompt templates.

    A REF is NAME, NAME@3, NAME@production or NAME@sha256:1f3a9c2e.

    \b
    Example:
      prompeter import prompts
      prompeter list -k rag
      prompeter render summary@1 --var text=@notes.txt
    """
