"""The inputs of a render, from a file and from `name=value` arguments."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from prompeter import limits
from prompeter.errors import InvalidArgumentError, RenderError, TemplateError, brief
from prompeter.files import json_reader, yaml_reader
from prompeter.files.disk import read_text
from prompeter.render.inputs import InputSpec

_LIMIT = 2 * limits.RENDER_SIZE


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
        values[name] = _typed(name, value, specs.get(name))
    return values


def _read(file: str, encoding: str | None) -> str:
    return read_text(sys.stdin.buffer if file == "-" else Path(file), encoding, _LIMIT)


def _read_file(file: str, specs: Mapping[str, InputSpec], encoding: str | None) -> dict[str, Any]:
    try:
        values = _parse(_read(file, encoding), file.lower().endswith(".json"))
    except TemplateError as error:
        raise error.within("stdin" if file == "-" else file) from None
    if not isinstance(values, dict | None):
        raise InvalidArgumentError(f'{file}: the inputs must be a mapping, such as {{"question": "Why?"}}.')
    texts = {name for name, spec in specs.items() if spec.type == "string"}
    return {name: yaml_reader.resolve_input(name, value, name in texts) for name, value in (values or {}).items()}


def _parse(text: str, is_json: bool) -> Any:
    try:
        return json_reader.load(text)
    except TemplateError:
        if is_json:
            raise
    return yaml_reader.load(text, max_size=_LIMIT)


def _typed(name: str, text: str, spec: InputSpec | None) -> Any:
    """An argument is text, unless the input's type, default or use says that it is something else."""
    if spec is None or spec.type == "string":
        return text
    if spec.type is None:
        if (spec.keys and text.startswith(("[", "{"))) or not isinstance(spec.default, str | None):
            with suppress(TemplateError):
                return json_reader.load(text)
        return text
    try:
        return yaml_reader.resolve_input(name, _parse(text, False), False)
    except TemplateError:
        raise RenderError(
            f"input {name!r} is of type {spec.type}, and {brief(text)} is not. Write it as JSON."
        ) from None
