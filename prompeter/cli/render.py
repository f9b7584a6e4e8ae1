"""The commands that render."""

from typing import Any

import click

from prompeter.cli import output
from prompeter.cli.framework import call_inputs, complete_ref, reading_a_file, registry


@click.command()
@click.argument("ref", shell_complete=complete_ref)
@call_inputs
@click.option("--case", metavar="NAME", help="Start from the inputs of this case.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "messages", "openai", "openai-responses", "anthropic"]),
    default="text",
    help="Default: text.",
)
@click.option("--log-level", metavar="LEVEL", help="DEBUG also logs the prompt to stderr.")
@reading_a_file
def render(
    ref: str,
    assignments: tuple[str, ...],
    inputs: str | None,
    case: str | None,
    form: Any,
    log_level: str | None,
    **reading: Any,
) -> None:
    """Render a ref, or a file as a draft.

    A value is text unless the template declares another type. For a value that starts with @, write @@.

    \b
    Example:
      prompeter render support/qa@3 --inputs call.json --var name=Eliza
    """
    from prompeter.cli.call_inputs import read_inputs

    opened = registry(log_level)
    prompt = opened.open(ref, **reading)
    values = {} if case is None else opened.case_inputs(ref, case, **reading)
    values |= read_inputs(inputs, assignments, prompt.inputs, reading["encoding"])
    if form == "text":
        output.exact(prompt.render(**values))
    else:
        output.json(prompt.render_messages(**values) if form == "messages" else prompt.request(form, **values))


@click.command()
@click.argument("ref", shell_complete=complete_ref)
@reading_a_file
def preview(ref: str, **reading: Any) -> None:
    """Render a ref or a file with placeholders as inputs.

    \b
    Example:
      prompeter preview prompts/support/qa.yaml
    """
    output.exact(registry().open(ref, **reading).preview())


COMMANDS = (render, preview)
