"""Prints how an import went."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING

from prompeter.cli import output
from prompeter.cli.events import show_events, show_proposal
from prompeter.cli.hints import describe_error, describe_problem
from prompeter.cli.output import counted, line, say
from prompeter.errors import PrompeterError, TemplateError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from prompeter.files.folder import Skipped
    from prompeter.registry.sync.importing import ImportReport


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Say that nothing was imported if a template is invalid."""
    try:
        yield
    except TemplateError as error:
        raise PrompeterError(f"nothing was imported.\n{describe_error(error)}") from None


def show_skipped(skipped: list[Skipped]) -> None:
    by_reason: dict[str, list[str]] = {}
    for path, reason in skipped:
        by_reason.setdefault(reason, []).append(path)
    for reason, paths in by_reason.items():
        for path in paths if len(paths) <= 8 else [f"{len(paths)} files (--json lists them)"]:
            say(f"skipped    {path}: {reason}")


def show_import(report: ImportReport, as_json: bool, label: str | None = None, dry_run: bool = False) -> None:
    if as_json:
        refs = {name: prompt.ref for name, prompt in report.prompts.items()}
        output.json(report._asdict() | {"prompts": refs, "invalid": list(map(describe_problem, report.invalid))})
        return
    for word, names in (
        ("new", report.new),
        ("changed", report.changed),
        ("behind", report.behind),
        ("held", report.held),
    ):
        for name in names:
            line(f"{word:10} {report.prompts[name].ref}")
    for name, summary in report.cases.items():
        if name not in report.new:
            line(f"{'cases':10} {name}: {summary}")
    show_events(report.moves)
    if report.proposal:
        show_proposal(report.proposal)
    show_skipped(report.skipped)
    for problem in report.invalid:
        say(f"invalid    {describe_problem(problem)}")
    for note in report.notes:
        say(f"note       {note}")
    counts = [f"{len(getattr(report, word))} {word}" for word in ("new", "changed", "unchanged", "skipped")]
    counts += [f"{len(found)} {word}" for word in ("invalid", "behind", "held") if (found := getattr(report, word))]
    line(f"{', '.join(counts)}{_count_moves(report, label)}{' (dry run: nothing was written)' * dry_run}")


def _count_moves(report: ImportReport, label: str | None) -> str:
    if report.proposal:
        return f"; {counted(len(report.proposal.moves), 'prompt')} proposed for {report.proposal.label}"
    if label or report.labelled:
        return f"; {label or 'labels'} moved on {counted(len(report.labelled), 'prompt')}"
    return ""
