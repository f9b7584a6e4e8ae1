"""The command that runs cases."""

from __future__ import annotations

import sys
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from prompeter.cli import output
from prompeter.cli.framework import as_json, complete_ref, exit_if, reading_a_file, registry
from prompeter.cli.output import counted, say, table

if TYPE_CHECKING:
    from collections.abc import Sequence

    from prompeter.review.case_results import CaseReport, CaseResult

_REPLY_SHOWN = 300
_ONLY_WITH_RUN = ("provider", "model", "concurrency", "timeout")


@click.command()
@click.argument("refs", metavar="REF...", nargs=-1, required=True, shell_complete=complete_ref)
@click.option("--case", "only", multiple=True, metavar="NAME", help="Only this case.")
@click.option("--run", is_flag=True, help="Also send each case to the model, and check its reply.")
@click.option("--model", metavar="NAME", help="Default: the one in the prompt's config.")
@click.option(
    "--provider",
    type=click.Choice(["openai", "openai-responses", "anthropic"]),
    help="Default: anthropic for a Claude model, else openai.",
)
@click.option("--concurrency", type=click.IntRange(1, 64), metavar="N", help="Calls at a time. Default: 4.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Per case. Default: 120.")
@click.option("--junit", metavar="FILE", type=click.Path(readable=False), help="Also write the results as JUnit XML.")
@reading_a_file
@as_json
def test(refs: tuple[str, ...], junit: str | None, as_json: bool, **choices: Any) -> None:
    """Run the cases of refs, files or folders; exit 1 if one fails.

    Two versions of one prompt are shown side by side. No model is called without --run.

    \b
    Example:
      prompeter test prompts
      prompeter test faq@production prompts/faq.yaml --run
    """
    from prompeter.review.case_results import CasesInterrupted

    if not choices["run"] and (needless := [name for name in _ONLY_WITH_RUN if choices[name] is not None]):
        raise click.UsageError(f"--{needless[0]} has no effect without --run.")
    try:
        with output.progress_bar("Rendering") as progress:
            given = {name: value for name, value in choices.items() if value is not None}
            report = registry().test(*refs, progress=progress, **given)
    except CasesInterrupted as interruption:
        report = interruption.report
        say("\nInterrupted. These are the results so far.")
    for source in report.without_cases:
        advice = "" if choices["only"] else " Write them into NAME.cases.yaml beside its file."
        say(f"{source} has no cases to run.{advice}")
    if as_json:
        output.json([result._asdict() | {"passed": result.passed} for result in report])
    elif report:
        _show(report, is_pair=len(refs) == 2)
    elif not report.without_cases:
        say("No case was found.")
    if junit:
        from prompeter.cli.junit import write_junit

        write_junit(junit, report)
    exit_if(not report.passed)


def _show(report: CaseReport, *, is_pair: bool) -> None:
    sides = [list(results) for _, results in groupby(report, lambda result: result.ref)]
    if is_pair and len(sides) == 2 and {each.case for each in sides[0]} & {each.case for each in sides[1]}:
        by_case = [{result.case: _cell(result) for result in side} for side in sides]
        headings = ("CASE", sides[0][0].ref, sides[1][0].ref)
        rows = [(case, *(side.get(case) for side in by_case)) for case in by_case[0] | by_case[1]]
        table(headings, rows if sys.stdout.isatty() else [headings, *rows], "", multiline=True)
        for side in sides:
            say(f"{side[0].ref}: {_summary(side)}")
    else:
        rows = [(r.ref, r.case, r.status, _tokens([r]), _time(r), "\n".join(_details(r))) for r in report]
        table(("REF", "CASE", "RESULT", "TOKENS", "TIME", "DETAILS"), rows, "", whole=5, multiline=True)
        say(_summary(report))


def _cell(result: CaseResult) -> str:
    return "\n".join([", ".join(filter(None, (result.status, _tokens([result]), _time(result)))), *_details(result)])


def _details(result: CaseResult) -> list[str]:
    if result.reply is None:
        return result.failures
    reply = " ".join(result.reply.split())
    return [
        *result.failures,
        f"reply{' (cut off)' * result.cut_off}: {reply[:_REPLY_SHOWN]}{'...' * (len(reply) > _REPLY_SHOWN)}",
    ]


def _tokens(results: Sequence[CaseResult]) -> str | None:
    if all(result.input_tokens is None and result.output_tokens is None for result in results):
        return None
    return f"{sum(r.input_tokens or 0 for r in results)} in, {sum(r.output_tokens or 0 for r in results)} out"


def _time(result: CaseResult) -> str | None:
    return None if result.seconds is None else f"{result.seconds:.1f} s"


def _summary(results: Sequence[CaseResult]) -> str:
    counts = {word: sum(result.status == word for result in results) for word in ("passed", "failed", "interrupted")}
    outcome = ", ".join(f"{count} {word}" for word, count in counts.items() if count or word != "interrupted")
    parts = [f"{counted(len(results), 'case')}: {outcome}"]
    if tokens := _tokens(results):
        parts.append(f"tokens: {tokens}")
    if times := [result.seconds for result in results if result.seconds is not None]:
        parts.append(f"{sum(times) / len(times):.1f} s a reply")
    return "; ".join(parts)


COMMANDS = (test,)
