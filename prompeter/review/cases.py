"""Runs cases on the text that a template renders. Nothing here calls a model."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from prompeter.errors import RenderError, TemplateError, brief
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.prompt import Prompt
from prompeter.render.renderer import RenderText
from prompeter.render.values import copy_containers, readable_json
from prompeter.review.reasons import Reason
from prompeter.templates.cases import CaseData

_PLAIN_SIGNS = str.maketrans("‘’“”–—\u00a0", "''\"\"-- ")


class Suite(NamedTuple):
    """A prompt, and the cases to run on it."""

    source: str
    """The prompt's ref, or the file that it was read from."""
    prompt: Prompt
    cases: Sequence[CaseData]


def case_regressions(old: LinkedTemplate, new: LinkedTemplate, cases: Iterable[CaseData]) -> Iterator[Reason]:
    """Name each case that passes on `old` and fails on `new`."""
    for case in cases:
        if (failures := prompt_failures(new, case)) and not prompt_failures(old, case):
            name = case["name"]
            yield Reason("case_failed", f"cases.{name}", f"case {name!r} now fails: {'; '.join(failures)}")


def prompt_failures(template: LinkedTemplate, case: CaseData) -> list[str]:
    """Return each way in which a template fails a case."""
    return render_version(template, case)[1]


def render_version(template: LinkedTemplate, case: CaseData) -> tuple[str | None, list[str]]:
    """Like `render_case`. The renderer is built within the call, so a template that cannot compile fails the case."""
    return render_case(lambda values: template.renderer.text(values), case)


def render_case(render: RenderText, case: CaseData) -> tuple[str | None, list[str]]:
    """Return the text, unless it cannot be rendered, and each way in which the case fails."""
    try:
        text = render(copy_containers(case.get("inputs", {})))  # A Jinja template may change what it is given.
    except (RenderError, TemplateError) as error:
        return None, [str(error).rstrip(".")]
    return text, failed_checks("the prompt", text, case["prompt"]) if "prompt" in case else []


def failed_checks(subject: str, text: str, checks: Mapping[str, Any]) -> list[str]:
    failures = []
    for phrase in checks.get("contains", ()):
        if phrase not in text:
            remark = " (letter case counts)" if phrase.casefold() in text.casefold() else ""
            if phrase.translate(_PLAIN_SIGNS) in text.translate(_PLAIN_SIGNS):
                remark = " (it has another kind of quotation mark, dash or space there)"
            failures.append(f"{subject} lacks {brief(phrase)}{remark}")
    for phrase in checks.get("lacks", ()):
        if phrase in text:
            failures.append(f"{subject} contains {brief(phrase)}")
    if "equals" in checks and not _equals(text, expected := checks["equals"]):
        shown = expected if isinstance(expected, str) else readable_json(expected)
        failures.append(f"{subject} is {brief(text.strip())}, not {brief(shown.strip())}")
    return failures


def _equals(text: str, expected: Any) -> bool:
    if isinstance(expected, str):
        return text.strip() == expected.strip()
    try:
        return _is_same_json(json.loads(text), expected)
    except (ValueError, RecursionError):
        return False


def _is_same_json(a: Any, b: Any) -> bool:
    """Compare as `==` does, except that true is not 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_is_same_json(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_is_same_json, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)
