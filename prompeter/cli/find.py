"""The commands that find prompts, show them and compare them."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import click

from prompeter.cli import output
from prompeter.cli.events import describe_event
from prompeter.cli.framework import (
    as_json,
    call_inputs,
    complete_ref,
    exit_if,
    filtering,
    paging,
    reading_a_file,
    registry,
)
from prompeter.cli.output import line, say, table

if TYPE_CHECKING:
    from prompeter import InputSpec
    from prompeter.storage.records import VersionRecord


def _list(as_json: bool, criteria: Any) -> None:
    if not criteria["archived"]:
        del criteria["archived"]
    records = registry().search(**criteria)
    if as_json:
        output.json(records)
    elif sys.stdout.isatty():
        rows = ((r.ref, r.labels + _older_labels(r), r.keywords + r.tags, r.description) for r in records)
        table(("REF", "LABELS", "KEYWORDS", "DESCRIPTION"), rows, "Nothing matches.", stacked=True)
    else:
        table((), ((r.ref, r.labels, r.keywords + r.tags, r.description) for r in records), "Nothing matches.")


def _older_labels(record: VersionRecord) -> list[str]:
    """Return the labels that are still on an older version, such as ``production=1`` beside a newer draft."""
    return [f"{label}={version}" for label, version in record.label_versions.items() if version < record.version]


@click.command("list")
@filtering
@click.option("--text", help="Name, description or wording holds this.")
@click.option("--digest", metavar="HEX", help="The digest starts with these digits; looks at every version.")
@paging
@as_json
def list_(as_json: bool, **criteria: Any) -> None:
    """List prompts, by keyword and category.

    \b
    Example:
      prompeter list -k rag -k billing --language en
    """
    _list(as_json, criteria)


@click.command()
@click.argument("text")
@filtering
@paging
@as_json
def search(as_json: bool, **criteria: Any) -> None:
    """Find a phrase in names, descriptions and wording.

    \b
    Example:
      prompeter search "refund policy" --label production
    """
    _list(as_json, criteria)


@click.command()
@as_json
def keywords(as_json: bool) -> None:
    """List the keywords, and how many prompts have each.

    \b
    Example:
      prompeter keywords
    """
    counts = registry().keywords().items()
    if as_json:
        output.json([{"keyword": keyword, "count": count} for keyword, count in counts])
    else:
        table(("KEYWORD", "PROMPTS"), counts, "There are no keywords.")


def _describe_input(spec: InputSpec) -> str:
    from prompeter.errors import brief

    need = "required" if spec.required else "optional" if spec.default is None else f"default {brief(spec.default)}"
    facts = [
        spec.type,
        need + " in some branches" * spec.conditional,
        f"with {', '.join(spec.keys)}" if spec.keys else None,
    ]
    return f"{spec.name} ({', '.join(filter(None, facts))}) {spec.description}".strip()


@click.command()
@click.argument("ref", shell_complete=complete_ref)
@click.option("--at", metavar="TIME", help="What the ref meant then, such as 2027-01-31T14:05 (UTC).")
@as_json
def show(ref: str, at: str | None, as_json: bool) -> None:
    """Show a version: its facts, inputs and template.

    \b
    Example:
      prompeter show support/qa@production
    """
    from prompeter.files.yaml_writer import dump
    from prompeter.prompt.prompt import unwrap

    opened = registry()
    record = opened.record(ref, at=at)
    prompt = opened.get(record.ref)
    cases = opened.cases(record.name)
    bases = {target: base.ref for target, base in prompt.dependencies.items()}
    if as_json:
        more = {
            "inputs": prompt.inputs,
            "blocks": prompt.blocks,
            "dependencies": bases,
            "cases": [case.data() for case in cases],
            "template": unwrap(prompt).data(),
        }
        output.json({"ref": prompt.ref} | record._asdict() | more)
        return
    facts = {
        "digest": [record.digest],
        "published": [f"{record.created_at:%Y-%m-%d %H:%M} UTC by {record.author}", record.message],
        "labels": [", ".join(record.labels)],
        "tags": [", ".join(record.tags)],
        "builds on": list(bases.values()),
        "blocks": [", ".join(prompt.blocks)],
        "filters": [", ".join(unwrap(prompt).interface.filters)],
        "inputs": [_describe_input(spec) for spec in prompt.inputs.values()],
        "cases": [", ".join(case.name for case in cases)],
    }
    line(f"{prompt.ref} ({record.kind}{', archived' * record.archived})")
    for heading, values in facts.items():
        for index, value in enumerate(filter(None, values)):
            line(f"{'' if index else heading + ':':11}{' '.join(value.split())}")
    line(f"\n{dump(unwrap(prompt).data()).removesuffix(chr(10))}")


@click.command()
@click.argument("name", shell_complete=complete_ref)
@as_json
def log(name: str, as_json: bool) -> None:
    """Show a name's versions and label moves, oldest first.

    \b
    Example:
      prompeter log support/qa
    """
    entries = registry().log(name)
    if as_json:
        output.json([{"action": "publish"} | entry._asdict() for entry in entries])
        return

    def what(entry: Any) -> str:
        if hasattr(entry, "action"):
            return describe_event(entry)
        return f"version {entry.version} {entry.digest[:8]}" + (f" ({', '.join(entry.labels)})" if entry.labels else "")

    rows = (
        (
            f"{e.created_at:%Y-%m-%d %H:%M}",
            what(e),
            e.author,
            "; ".join(filter(None, (e.message, *getattr(e, "breaking", ())))),
        )
        for e in entries
    )
    table(("WHEN (UTC)", "WHAT", "WHO", "WHY"), rows, "Nothing is logged.", whole=2)


@click.command()
@click.argument("a", shell_complete=complete_ref)
@click.argument("b", shell_complete=complete_ref)
@click.option("--labels", is_flag=True, help="A and B are labels: show what promoting B to A would change.")
@click.option("--cases", is_flag=True, help="Compare what each case renders.")
@call_inputs
@reading_a_file
@as_json
def diff(
    a: str,
    b: str,
    labels: bool,
    cases: bool,
    assignments: tuple[str, ...],
    inputs: str | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Compare two refs or files; exit 1 if they differ.

    With --inputs, --var or --cases, compares the rendered prompts.

    \b
    Example:
      prompeter diff support/qa@production prompts/support/qa.yaml
      prompeter diff --labels production staging
    """
    from prompeter.cli.call_inputs import read_inputs

    if labels + cases + bool(inputs or assignments) > 1:
        raise click.UsageError("--labels, --cases and inputs do not go together. Choose one.")
    if labels:
        _diff_labels(a, b, as_json)
        return
    opened = registry()
    if cases:
        found = opened.diff_cases(a, b, **reading)
    else:
        old, new = opened.open(a, **reading), opened.open(b, **reading)
        values = read_inputs(inputs, assignments, old.inputs | new.inputs, reading["encoding"])
        found = opened.diff(old, new, inputs=values if inputs or assignments else None)
    if as_json:
        output.json(found)
    elif found:
        output.diff(str(found))
    else:
        say("No difference.")
    exit_if(found)


def _diff_labels(target: str, source: str, as_json: bool) -> None:
    opened = registry()
    diffs = opened.diff_labels(target, source)
    if as_json:
        output.json(diffs)
    else:
        for found in diffs.values():
            output.diff(str(found) or f"--- {found.a}\n+++ {found.b}\nthe same content under another number")
        for note in diffs.notes:
            say(f"note: {note}")
        if not diffs:
            say("A promotion would change nothing.")
    exit_if(diffs)


@click.command()
@click.argument("name", shell_complete=complete_ref)
@as_json
def dependents(name: str, as_json: bool) -> None:
    """List what builds on a template.

    \b
    Example:
      prompeter dependents Actor/main
    """
    found = registry().dependents(name)
    if as_json:
        output.json(found)
        return
    rows = (
        (
            f"{d.name}@{d.version}",
            f"{name}@{d.base_version}",
            d.labels,
            ["outdated"] * d.outdated + ["indirect"] * (not d.direct),
        )
        for d in found
    )
    table(("REF", "PINNED TO", "LABELS", "NOTE"), rows, f"Nothing builds on {name}.", whole=2)


COMMANDS = (list_, search, keywords, show, log, diff, dependents)
