"""The commands that put templates into the registry from files, and take them out again."""

from __future__ import annotations

import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

from prompeter.cli import output
from prompeter.cli.framework import (
    as_json,
    complete_label,
    complete_ref,
    dry_run,
    exit_if,
    filtering,
    propose,
    reading_files,
    registry,
    signed,
)
from prompeter.cli.hints import describe_error, describe_problem
from prompeter.cli.import_report import all_or_nothing, show_import, show_skipped
from prompeter.cli.output import counted, line, say
from prompeter.errors import PrompeterError, TemplateError

if TYPE_CHECKING:
    from pathlib import Path


@click.command("import")
@reading_files
@signed
@click.option("--label", shell_complete=complete_label, help="Release all of them under this label.")
@click.option("--force", is_flag=True, help="Move the label despite breaking changes.")
@propose
@click.option("--overwrite", is_flag=True, help="Let the files win over edits made in the registry.")
@dry_run
@click.option("--skip-invalid", is_flag=True, help="Import the valid files even if others are not.")
@as_json
def import_(paths: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Publish files and folders, all or nothing.

    Reads YAML, JSON, Jinja, Markdown, text and CSV, and the files of Langfuse, LangChain, Prompty,
    GitHub Models, Semantic Kernel and Dotprompt.

    \b
    Example:
      prompeter import prompts -m "Shorter answers" --label staging
    """
    with all_or_nothing(), output.progress_bar() as progress:
        report = registry().import_files(paths, progress=progress, **choices)
    show_import(report, as_json, choices["label"], choices["dry_run"])
    exit_if(report.invalid and not report.prompts)


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option(
    "--kind", type=click.Choice(["sections", "text", "chat"]), help="Default: chat for YAML and JSON, else text."
)
def new(file: str, kind: Any) -> None:
    """Start a commented template file.

    \b
    Example:
      prompeter new prompts/support/chat.yaml
    """
    from pathlib import Path

    from prompeter.files.starters import start_file

    start_file(Path(file), kind)
    say(f"Wrote {file}. Try it with: prompeter preview {file}")


@click.command()
@click.argument("name", shell_complete=complete_ref)
@click.option("--resume", metavar="FILE", help="Start from the file that a failed edit kept.")
@signed
def edit(name: str, **choices: Any) -> None:
    """Change a template in $EDITOR, and publish it.

    If the text is invalid, or someone has published meanwhile, it is kept in a file for --resume.

    \b
    Example:
      prompeter edit support/qa -m "Ask for sources"
    """

    def open_editor(path: Path) -> None:
        try:
            click.edit(filename=str(path))
        except click.ClickException as error:
            raise PrompeterError(
                f"{error.message}.", code="editor_failed", hint="Set $EDITOR to the editor that you use."
            ) from None

    def retry(error: TemplateError) -> bool:
        if not sys.stdin.isatty():
            return False
        say(describe_error(error))
        return click.confirm("Edit it again?", default=True, err=True)

    from prompeter.registry.sync.importing import still_on_older_base

    opened = registry()
    if prompt := opened.edit(name, open_editor, retry=retry, **choices):
        line(f"{'changed':10} {prompt.ref}")
        newest = {each.name: each for each in opened.dependents(name)}
        if users := [each.name for each in newest.values() if each.outdated]:
            say(f"note       {still_on_older_base(prompt.name, users)}")
    else:
        say("Nothing changed.")


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(readable=False))
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_ref)
@filtering
@click.option(
    "--force", is_flag=True, help="Replace files that have changes of their own, and write rolled-back texts."
)
@as_json
def export(directory: str, names: tuple[str, ...], as_json: bool, **choices: Any) -> None:
    """Write the latest versions as files.

    A file that is newer than the exported version, or has changes of its own, stops the export.
    So give the versions of a label a folder of their own.

    \b
    Example:
      prompeter export prompts
      prompeter export released --label production
    """
    report = registry().export(directory, *names, **choices)
    if as_json:
        output.json(report)
        return
    for path in report.written:
        line(f"wrote      {path}")
    for sentence in report.stale:
        say(f"warning    {sentence} Its file will not import to the same digest.")
    for note in report.notes:
        say(f"note       {note}")
    line(f"{len(report.written)} written, {len(report.unchanged)} unchanged")


@click.command()
@reading_files
@as_json
def status(paths: tuple[str, ...], as_json: bool, **reading: Any) -> None:
    """Compare files with the registry; exit 1 if they differ.

    \b
    Example:
      prompeter status prompts
    """
    found = registry().status(paths, **reading)
    if as_json:
        output.json(found)
    else:
        groups = {"new": found.new, "changed": found.changed, "only in the registry": found.only_in_registry}
        rarer = {"behind": found.behind, "conflict": found.conflict, "cases": found.cases}
        groups |= {word: names for word, names in rarer.items() if names}
        for word, names in groups.items():
            for name in names:
                line(f"{word:10} {name}")
                for child in found.affected.get(name, ()) if word == "changed" else ():
                    line(f"{'':10}   affects {child}")
        for old, new in found.moved.items():
            command = shlex.join(["prompeter", "rename", old, new])
            line(f"{'moved':10} {old} -> {new}? To keep its history and labels: {command}")
        for note in found.notes:
            say(f"note       {note}")
        line(", ".join(f"{len(names)} {word}" for word, names in (groups | {"unchanged": found.unchanged}).items()))
    exit_if(found.differs)


@click.command()
@reading_files
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
@as_json
def check(paths: tuple[str, ...], strict: bool, as_json: bool, **reading: Any) -> None:
    """Find errors, failing cases and likely mistakes in files.

    Needs no database unless a base is missing from the files.

    \b
    Example:
      prompeter check prompts --strict
    """
    report = registry().check(paths, **reading)
    if as_json:
        output.json(report)
    else:
        for word, problems in (("error", report.errors), ("warning", report.warnings)):
            for problem in problems:
                say(f"{word}: {describe_problem(problem)}")
        show_skipped(report.skipped)
        counts = counted(len(report.errors), "error"), counted(len(report.warnings), "warning")
        line(f"{len(report.valid)} valid, {', '.join(counts)}, {len(report.skipped)} skipped")
    exit_if(report.errors or (strict and report.warnings))


COMMANDS = (import_, new, edit, export, status, check)
