"""The commands that look after the database, and the JSON Schema."""

import sys
from io import TextIOWrapper

import click

from prompeter.cli import output
from prompeter.cli.framework import as_json, exit_if, registry
from prompeter.cli.output import counted, line, say


@click.command()
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
def schema() -> None:
    """Print a JSON Schema of template files, for editors.

    \b
    Example:
      prompeter schema > prompt_template.schema.json
    """
    from prompeter import json_schema

    output.json(json_schema())


@click.group()
def db() -> None:
    """Upgrade, verify, dump and load the database.

    \b
    Example:
      prompeter db dump backup.jsonl
    """


@db.command()
def upgrade() -> None:
    """Create the tables, or bring them up to date.

    \b
    Example:
      prompeter --db postgresql://owner@db.example.com/app db upgrade
    """
    from prompeter.storage.schema import is_older

    before = registry().upgrade()
    if before and is_older(before):
        line(f"Upgraded the schema from revision {before}.")
    else:
        line("The schema is up to date." if before else "Created the registry.")


@db.command()
@as_json
def verify(as_json: bool) -> None:
    """Recompute every digest and check every link.

    \b
    Example:
      prompeter db verify
    """
    found = registry().verify()
    if as_json:
        output.json(found)
    else:
        line(
            "\n".join(
                [*found.problems, f"{counted(found.versions, 'version')}, {counted(len(found.problems), 'problem')}"]
            )
        )
    exit_if(found.problems)


@db.command()
@click.argument("file", default="-", type=click.Path(readable=False))
def dump(file: str) -> None:
    """Write a snapshot as JSON Lines, to FILE or stdout.

    \b
    Example:
      prompeter db dump | gzip > backup.jsonl.gz
    """
    say(f"Dumped {counted(registry().dump(sys.stdout if file == '-' else file), 'version')}.")


@db.command()
@click.argument("file", type=click.Path(readable=False))
def load(file: str) -> None:
    """Fill an empty registry from a dump; - is stdin.

    \b
    Example:
      prompeter --db new.db db load backup.jsonl
    """
    source = TextIOWrapper(sys.stdin.buffer, "utf-8") if file == "-" else file
    line(f"Loaded {counted(registry().load(source), 'version')}.")


COMMANDS = (schema, db)
