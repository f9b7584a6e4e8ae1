"""The commands that keep the lock file."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from prompeter.cli import output
from prompeter.cli.framework import as_json, complete_label, complete_ref, exit_if, listing, reading_a_file, registry
from prompeter.cli.output import line, say

if TYPE_CHECKING:
    from prompeter.lock.editing import LockFile
    from prompeter.lock.following import LockChange


def _open(_ctx: click.Context, _parameter: click.Parameter, path: str) -> LockFile:
    from prompeter import LockFile

    return LockFile(path)


_file = click.option(
    "-f",
    "--file",
    "--lock",
    "file",
    default="prompeter.lock",
    metavar="FILE",
    callback=_open,
    help="Default: prompeter.lock.",
)
_force = click.option("--force", is_flag=True, help="Accept breaking changes.")


def _report(changes: list[LockChange]) -> None:
    for name, previous, version in changes:
        if previous or version:
            line(f"{name}  {previous or 'none'} -> {version or 'none'}")
        else:  # Its entry was lost, so its version is not known.
            line(f"{name}  removed")
    if not changes:
        say("No version changed.")


@click.group()
def lock() -> None:
    """Keep the prompts that an application uses in a file.

    \b
    Example:
      prompeter lock add support/qa@production
    """


@lock.command()
@click.argument("refs", metavar="[REF]...", nargs=-1, shell_complete=complete_ref)
@click.option("--label", shell_complete=complete_label, help="Lock every prompt that has this label.")
@_file
@_force
def add(refs: tuple[str, ...], label: str | None, file: LockFile, force: bool) -> None:
    """Lock refs, whole and with their bases.

    \b
    Example:
      prompeter lock add support/qa@production summary@3
      prompeter lock add --label production
    """
    if not refs and label is None:
        raise click.UsageError("Name at least one REF, or pass --label.")
    _report(file.add(registry(), *refs, label=label, force=force))


@lock.command()
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_ref)
@_file
@_force
def update(names: tuple[str, ...], file: LockFile, force: bool) -> None:
    """Follow moved labels, unless that could break a caller.

    This also resolves a merge conflict in the lock file, keeping the entries of both sides.

    \b
    Example:
      prompeter lock update support/qa
    """
    _report(file.update(registry(), *names, force=force))


@lock.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_ref)
@_file
def remove(names: tuple[str, ...], file: LockFile) -> None:
    """Take prompts out of the lock file.

    \b
    Example:
      prompeter lock remove summary
    """
    _report(file.remove(*names, registry=registry()))


@lock.command()
@_file
@click.option(
    "--files",
    "paths",
    multiple=True,
    metavar="DIR",
    type=click.Path(readable=False),
    help="Compare with these template files, and use no database.",
)
@reading_a_file
@listing("-k", "--keyword", "keywords", metavar="WORD", help="A keyword that the import of the files adds.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Skip matching files and folders.")
@as_json
def check(file: LockFile, paths: tuple[str, ...], as_json: bool, **reading: Any) -> None:
    """Exit 1 if the lock file disagrees with the registry, or with files.

    \b
    Example:
      prompeter lock check
      prompeter lock check --files prompts
    """
    if not paths and any(reading.values()):
        raise click.UsageError("The options for reading template files need --files.")
    differences = file.check_files(*paths, **reading) if paths else file.check(registry())
    if as_json:
        output.json(differences)
    else:
        line("\n".join(map(str, differences)) or f"{file.path} is up to date.")
    exit_if(differences)


@lock.command()
@click.option(
    "-o",
    "--output",
    "module",
    default="locked_prompts.py",
    metavar="FILE",
    help="Default: locked_prompts.py; - is stdout.",
)
@_file
def types(module: str, file: LockFile) -> None:
    """Write a module with a typed function per prompt.

    \b
    Example:
      prompeter lock types -o app/prompts.py
    """
    if module == "-":
        output.exact(file.types("locked_prompts.py"))
    else:
        file.write_types(module)
        say(f"Wrote {module}.")


COMMANDS = (lock,)
