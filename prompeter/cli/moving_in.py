"""The commands that copy another tool's registry."""

from typing import Any

import click

from prompeter.cli.framework import as_json, dry_run, exit_if, listing, registry
from prompeter.cli.import_report import all_or_nothing, show_import


@click.command("import-langfuse")
@click.argument("url")
@click.option(
    "--syntax",
    type=click.Choice(["jinja2", "variables", "literal"], case_sensitive=False),
    help="For texts that hold Jinja or Mustache's sections.",
)
@listing("--filter", "filters", metavar="NAME", help="A Jinja filter that the application supplies.")
@click.option("--force", is_flag=True, help="Move labels despite breaking changes.")
@dry_run
@click.option("--skip-invalid", is_flag=True, help="Import the valid versions even if others are not.")
@as_json
def import_langfuse(url: str, as_json: bool, **choices: Any) -> None:
    """Copy a Langfuse project, with numbers and labels.

    The keys come from $LANGFUSE_PUBLIC_KEY and $LANGFUSE_SECRET_KEY.

    \b
    Example:
      prompeter import-langfuse https://langfuse.example.com
    """
    with all_or_nothing():
        report = registry().import_langfuse(url, **choices)
    show_import(report, as_json, dry_run=choices["dry_run"])
    exit_if(report.invalid and not report.prompts)


@click.command("import-mlflow")
@click.argument("uri")
@as_json
def import_mlflow(uri: str, as_json: bool) -> None:
    """Copy an MLflow prompt registry, with numbers and aliases.

    \b
    Example:
      prompeter import-mlflow sqlite:///mlflow.db
    """
    show_import(registry().import_mlflow(uri), as_json)


COMMANDS = (import_langfuse, import_mlflow)
