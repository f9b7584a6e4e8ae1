"""The commands that copy another tool's registry."""

import click

from prompeter.cli.files import show_import
from prompeter.cli.framework import as_json, registry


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


COMMANDS = (import_mlflow,)
