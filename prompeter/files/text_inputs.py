"""Inputs that arrive as text, as they do on a command line or from an MCP client."""

from contextlib import suppress
from typing import Any

from prompeter import limits
from prompeter.errors import RenderError, TemplateError, brief
from prompeter.files import json_reader, yaml_reader
from prompeter.render.inputs import InputSpec

LIMIT = 2 * limits.RENDER_SIZE


def parse_data(text: str, is_json: bool) -> Any:
    try:
        return json_reader.load(text)
    except TemplateError:
        if is_json:
            raise
    return yaml_reader.load(text, max_size=LIMIT)


def typed_input(name: str, text: str, spec: InputSpec | None) -> Any:
    """An argument is text, unless the input's type, default or use says that it is something else."""
    if spec is None or spec.type == "string":
        return text
    if spec.type is None:
        if (spec.keys and text.startswith(("[", "{"))) or not isinstance(spec.default, str | None):
            with suppress(TemplateError):
                return json_reader.load(text)
        return text
    try:
        return yaml_reader.resolve_input(name, parse_data(text, False), False)
    except TemplateError:
        raise RenderError(
            f"input {name!r} is of type {spec.type}, and {brief(text)} is not. Write it as JSON."
        ) from None
