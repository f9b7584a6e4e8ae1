"""What all commands share: the registry, common options, completion and the handling of errors."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from prompeter.cli.hints import describe_error
from prompeter.cli.output import say
from prompeter.errors import PrompeterError

if TYPE_CHECKING:
    from prompeter import Registry

F = TypeVar("F", bound=Callable[..., Any])
Completer = Callable[[click.Context, click.Parameter, str], list[str]]


class Root(click.Group):
    """Lists commands by job, and turns errors into a message and an exit code."""

    def __init__(self, *args: Any, jobs: Mapping[str, Sequence[click.Command]], **kwargs: Any) -> None:
        kwargs["commands"] = [command for commands in jobs.values() for command in commands]
        super().__init__(*args, **kwargs)
        self._jobs = jobs

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, commands in self._jobs.items():
            with formatter.section(job):
                formatter.write_dl([(f"{c.name:13}", c.get_short_help_str(60)) for c in commands])

    def invoke(self, ctx: click.Context) -> Any:
        # Prompts are UTF-8 whatever the locale, and their line ends are their own.
        for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
            if reconfigure := getattr(stream, "reconfigure", None):
                reconfigure(encoding="utf-8", errors=errors, newline="\n")
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except PrompeterError as error:
            say(f"Error: {describe_error(error)}")
        except (KeyboardInterrupt, click.Abort) as error:
            say("\n".join(["\nInterrupted.", *getattr(error, "__notes__", ())]))
        except UnicodeEncodeError as error:
            say(f"Error: the output holds {error.object[error.start]!r}, which is not valid text.")
        except OSError as error:
            # Without this, Python would try the failed write again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                say(f"Error: {error.filename or 'cannot write the output'}: {error.strerror}.")
        raise click.exceptions.Exit(1)


def registry(log_level: str | None = None) -> Registry:
    """Open the registry that --db names, until the command ends."""
    from prompeter import Registry

    root = click.get_current_context().find_root()
    return root.with_resource(Registry(root.params["db"], log_level=log_level or root.params["log_level"]))


def exit_if(condition: object) -> None:
    if condition:
        click.get_current_context().exit(1)


def _completer(find: Callable[[Registry, str], Iterable[str]]) -> Completer:
    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        from prompeter import Registry

        try:
            with Registry(ctx.find_root().params.get("db")) as opened:
                return [
                    word for word in dict.fromkeys(find(opened, typed)) if word.casefold().startswith(typed.casefold())
                ]
        except PrompeterError:  # A message would land in the middle of the line being typed.
            return []

    return complete


def _refs(opened: Registry, typed: str) -> list[str]:
    name, at, _ = typed.partition("@")
    if not at:
        return [record.name for record in opened.search(prefix=typed, limit=1000)]
    selectors = [*(record.label for record in opened.labels(name)), *(r.version for r in opened.versions(name)[-20:])]
    return [f"{name}@{selector}" for selector in selectors]


complete_ref = _completer(_refs)
complete_archived = _completer(lambda opened, typed: (r.name for r in opened.search(prefix=typed, archived=True)))
complete_label = _completer(lambda opened, _: (record.label for record in opened.labels()))
complete_keyword = _completer(lambda opened, _: opened.keywords())


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def listing(*names: str, **settings: Any) -> Callable[[F], F]:
    """An option that may be repeated, and whose values may be separated by commas."""

    def split(_ctx: click.Context, _parameter: click.Parameter, values: Sequence[str]) -> list[str]:
        return [word.strip() for value in values for word in value.split(",") if word.strip()]

    return click.option(*names, multiple=True, callback=split, **settings)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run = click.option("--dry-run", is_flag=True, help="Report, but write nothing.")
propose = click.option("--propose", is_flag=True, help="Open a proposal instead of moving the label.")
names_argument = click.argument("names", metavar="NAME...", nargs=-1, required=True, shell_complete=complete_ref)
signed = together(
    click.option("-m", "--message", help="Why, for the log."),
    click.option("--author", help="Who. Default: $PROMPETER_AUTHOR, else your login."),
)
reading_a_file = together(
    click.option("--root", metavar="DIR", help="The folder that names are relative to."),
    click.option(
        "--syntax",
        type=click.Choice(["jinja2", "variables", "format", "literal"], case_sensitive=False),
        help="For templates that state none.",
    ),
    click.option("--encoding", metavar="NAME", help="For files that are not UTF-8."),
)
reading_files = together(
    click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False)),
    reading_a_file,
    listing("-k", "--keyword", "keywords", metavar="WORD", help="Add to every template."),
    listing("--filter", "filters", metavar="NAME", help="A Jinja filter that the application supplies."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Skip matching files and folders."),
    click.option("--name-column", default="name", metavar="HEADING", help="In CSV. Default: name."),
    click.option("--text-column", default="prompt", metavar="HEADING", help="In CSV. Default: prompt."),
)


def _assignments(_ctx: click.Context, _parameter: click.Parameter, values: Sequence[str]) -> Sequence[str]:
    for value in values:
        if not value.partition("=")[0] or "=" not in value:
            raise click.BadParameter(f"{value!r} must be NAME=VALUE or NAME=@FILE.")
    return values


call_inputs = together(
    click.option(
        "--var",
        "assignments",
        multiple=True,
        metavar="K=V",
        callback=_assignments,
        help="An input; K=@FILE reads it from a file.",
    ),
    click.option(
        "--inputs", metavar="FILE", type=click.Path(readable=False), help="Inputs as JSON or YAML; - is stdin."
    ),
)
filtering = together(
    listing("-k", "--keyword", "keywords", metavar="WORD", shell_complete=complete_keyword, help="Has all of these."),
    listing(
        "--any",
        "--any-keyword",
        "any_keywords",
        metavar="WORD",
        shell_complete=complete_keyword,
        help="Has one of these.",
    ),
    listing("--without", metavar="WORD", shell_complete=complete_keyword, help="Has none of these."),
    click.option("--task", help="Such as qa, summarization or extraction."),
    click.option("--style", help="instruct, dialog or continuation."),
    click.option("--language", help="An English name or a code, such as da."),
    click.option("--method", help="zero_shot, few_shot, RAG or cot."),
    click.option("--prefix", help="The name starts with this."),
    click.option("--label", shell_complete=complete_label, help="Look at the versions with this label."),
    click.option("--archived", is_flag=True, help="Look at archived names instead."),
)
paging = together(
    click.option("--all-versions", is_flag=True, help="Look at every version."),
    click.option("--limit", type=click.IntRange(min=0), metavar="N", help="At most this many."),
    click.option("--after", metavar="REF", help="Continue after this name or version."),
)
