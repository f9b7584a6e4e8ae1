"""Reads JSON, refusing what would otherwise be lost without a word."""

import json
from typing import Any, NoReturn

from prompeter import limits
from prompeter.errors import Problem, TemplateError
from prompeter.files import yaml_reader

_USUAL_HINT = "JSON takes double quotes, and no comments or trailing commas."
# More than a template may have, since a folder also holds data. It leaves room for code that recurses into the value.
_MAX_DEPTH = 3 * limits.NESTING


def load(text: str) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise yaml_reader.repeated_key(key, _line_of_repeated_key(text))
            found[key] = value
        return found

    def constant(word: str) -> NoReturn:
        raise ValueError(f"{word} is not JSON")

    try:
        data = json.loads(text, object_pairs_hook=mapping, parse_constant=constant)
    except json.JSONDecodeError as error:
        hint = yaml_reader.pasting_fault(text, error.lineno - 1) or _USUAL_HINT
        raise TemplateError(Problem(f"invalid JSON: {error.msg}. {hint}", line=error.lineno)) from None
    except RecursionError:
        raise TemplateError(limits.NESTED_TOO_DEEPLY) from None
    except ValueError as error:
        raise TemplateError(f"invalid JSON: {str(error).partition(':')[0]}. Write the value as text.") from None
    if text.count("{") + text.count("[") > _MAX_DEPTH and _depth(data) > _MAX_DEPTH:
        raise TemplateError(limits.NESTED_TOO_DEEPLY)
    return data


def _depth(data: Any) -> int:
    depth, level = 0, [data]
    while containers := [each for each in level if type(each) in (dict, list)]:
        level = [member for each in containers for member in (each.values() if type(each) is dict else each)]
        depth += 1
    return depth


def _line_of_repeated_key(text: str) -> int | None:
    """`json` does not give the line, but most JSON also parses as YAML."""
    try:
        yaml_reader.load(text)
    except TemplateError as error:
        return next((problem.line for problem in error.problems if problem.code == "repeated_key"), None)
    return None
