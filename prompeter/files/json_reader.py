"""Reads JSON, refusing what would otherwise be lost without a word."""

import json
from typing import Any, NoReturn

from prompeter import limits
from prompeter.errors import Problem, TemplateError
from prompeter.files import yaml_reader

_USUAL_HINT = "JSON takes double quotes, and no comments or trailing commas."


def load(text: str) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise yaml_reader.repeated_key(key, _repeat(text))
            found[key] = value
        return found

    def constant(word: str) -> NoReturn:
        raise ValueError(f"{word} is not JSON")

    try:
        return json.loads(text, object_pairs_hook=mapping, parse_constant=constant)
    except json.JSONDecodeError as error:
        hint = yaml_reader.pasting_fault(text, error.lineno - 1) or _USUAL_HINT
        raise TemplateError(Problem(f"invalid JSON: {error.msg}. {hint}", line=error.lineno)) from None
    except RecursionError:
        raise TemplateError(limits.NESTED_TOO_DEEPLY) from None
    except ValueError as error:
        raise TemplateError(f"invalid JSON: {str(error).partition(':')[0]}. Write the value as text.") from None


def _repeat(text: str) -> int | None:
    """Find the line of a repeated key. `json` does not say, but most JSON also parses as YAML."""
    try:
        yaml_reader.load(text)
    except TemplateError as error:
        return next((problem.line for problem in error.problems if problem.code == "repeated_key"), None)
    return None
