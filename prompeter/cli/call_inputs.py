"""The inputs of a render, from a file and from `name=value` arguments."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from prompeter.errors import InvalidArgumentError, RenderError, TemplateError
from prompeter.files import yaml_reader
from prompeter.files.disk import read_text
from prompeter.files.text_inputs import LIMIT, parse_data, typed_input
from prompeter.render.inputs import InputSpec


def read_inputs(
    file: str | None, assignments: Iterable[str], specs: Mapping[str, InputSpec], encoding: str | None = None
) -> dict[str, Any]:
    """Read JSON or YAML from `file` (``-`` is stdin), then apply ``k=v`` and ``k=@file``."""
    values = _read_file(file, specs, encoding) if file else {}
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        if value.startswith("@@"):
            value = value[1:]
        elif value.startswith("@"):
            try:
                value = _read(value[1:], encoding)
            except TemplateError as error:
                raise RenderError(f"{error} For a value that starts with '@', write '@@'.") from None
        values[name] = typed_input(name, value, specs.get(name))
    return values


def _read(file: str, encoding: str | None) -> str:
    return read_text(sys.stdin.buffer if file == "-" else Path(file), encoding, LIMIT)


def _read_file(file: str, specs: Mapping[str, InputSpec], encoding: str | None) -> dict[str, Any]:
    try:
        values = parse_data(_read(file, encoding), file.lower().endswith(".json"))
    except TemplateError as error:
        raise error.within("stdin" if file == "-" else file) from None
    if not isinstance(values, dict | None):
        raise InvalidArgumentError(f'{file}: the inputs must be a mapping, such as {{"question": "Why?"}}.')
    texts = {name for name, spec in specs.items() if spec.type == "string"}
    return {name: yaml_reader.resolve_input(name, value, name in texts) for name, value in (values or {}).items()}
