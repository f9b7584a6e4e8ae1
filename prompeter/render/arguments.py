"""Fills values into the arguments of a tool call, so that the text stays JSON.

Within quotes, a value is printed as usual and then escaped. Outside them, it is written as JSON.
"""

import json
import re
from typing import Any, NoReturn

from prompeter.errors import Field, RenderError, brief
from prompeter.render.body import PlainBody, print_variable
from prompeter.render.code import Code
from prompeter.render.values import Values, printed, readable_json


def is_arguments(field: Field) -> bool:
    """Whether a field holds all the arguments of a tool call, rather than one value of them."""
    return field[4:] == ("function", "arguments")


def ends_in_quotes(text: str, starts_in_quotes: bool) -> bool:
    return starts_in_quotes != (re.findall(r'\\.|"', text).count('"') % 2 == 1)


class ArgumentsBody(PlainBody):
    """JSON text in a syntax that only substitutes names."""

    def lower(self, code: Code) -> str:
        code.write(code.store(f"{code.constant(self._fill)}(values)"))
        return code.text()

    def _fill(self, values: Values) -> str:
        texts, in_quotes = self.pieces.copy(), False
        for index in range(1, len(texts), 2):
            name, in_quotes = texts[index], ends_in_quotes(texts[index - 1], in_quotes)
            value, default = values.get(name), self.defaults.get(name)
            if in_quotes or (value is None and default is None):
                texts[index] = readable_json(print_variable(value, name, default))[1:-1]
            else:
                texts[index] = printed([default if value is None else value], name)[1:-1]
        return "".join(texts)


def checked_arguments(text: str, field: Field) -> str:
    """Return the text of a JSON object. One value that stands for all the arguments may itself be such a text."""
    try:
        if isinstance(value := strict_json(text), str):
            value = strict_json(text := value)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        place = ".".join(map(str, field))
        message = f"{place} must be a JSON object, not {brief(text)}."
        raise RenderError(message, code="invalid_tool_arguments", details={"place": place})
    return text


def strict_json(text: str) -> Any:
    """Parse JSON. Unlike `json.loads`, this raises ValueError for NaN and Infinity."""
    return json.loads(text, parse_constant=_refuse)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
