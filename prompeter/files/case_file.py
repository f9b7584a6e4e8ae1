"""The files of cases that lie beside a template: `NAME.cases.yaml`, and `NAME.inputs.json` with one case."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from prompeter import limits
from prompeter.errors import Field, Problem, TemplateError
from prompeter.files import json_reader, yaml_reader, yaml_writer
from prompeter.files.disk import read_text
from prompeter.files.entry import Origin, ReadOptions
from prompeter.files.yaml_reader import Plain, as_written, resolve, resolve_input, scalar, text_or_nothing
from prompeter.prompt.linked import LinkedTemplate
from prompeter.render.values import readable_json
from prompeter.templates.cases import SAMPLE, CaseData, validate_cases
from prompeter.templates.document import BODY_FIELDS, canonical
from prompeter.templates.text import WrittenTemplate

_CASE_FILE = re.compile(r"(?P<stem>.+)\.(?P<kind>cases|inputs)\.(json|ya?ml)", re.IGNORECASE)
_ENDINGS = [f".{kind}.{suffix}" for kind in ("cases", "inputs") for suffix in ("yaml", "yml", "json")]


class FiledCase(NamedTuple):
    data: CaseData
    origin: Origin
    field: Field = ()
    """Where the case stands in its file."""

    def place(self, message: str) -> Problem:
        problem = self.origin.place(Problem(f"case {self.data['name']!r}: {message}", self.field, code="case_failed"))
        return problem._replace(field=())


def is_case_file_name(name: str) -> bool:
    return bool(_CASE_FILE.fullmatch(name))


def is_sample(path: Path) -> bool:
    """Whether a file of cases is one that holds the inputs of a single case."""
    return path.stem.lower().endswith(".inputs")


def is_unusable_sample(path: Path, options: ReadOptions) -> bool:
    """Whether a file is named like sample inputs and holds valid data of another form, such as a list of rows."""
    if is_case_file_name(path.name) and is_sample(path):
        with suppress(TemplateError):  # Reading it as a case reports the error.
            text = read_text(path, options.encoding)
            return not text.lstrip().startswith("{") and not isinstance(_parse(path, text), dict | None)
    return False


def holds_cases(path: Path, options: ReadOptions) -> bool:
    """Tell a file of cases from a template whose name happens to end alike, such as `court.cases.yaml`."""
    if not is_case_file_name(path.name):
        return False
    if not is_sample(path):
        with suppress(TemplateError):
            text = read_text(path, options.encoding)
            if not text.lstrip().startswith(("- ", "[")):  # This spares most lists a second parse.
                data = _parse(path, text)
                return not isinstance(data, dict) or data.keys().isdisjoint(BODY_FIELDS)
    return True


def case_files_of(stem: Path, options: ReadOptions) -> list[Path]:
    """Return the files of cases that go with a template's path, which is given without its suffix."""
    candidates = (Path(f"{stem}{ending}") for ending in _ENDINGS)
    found = (path for path in candidates if os.path.isfile(path) and holds_cases(path, options))
    return [path for path in found if not is_unusable_sample(path, options)]


def read_cases(path: Path, prompt: LinkedTemplate, options: ReadOptions) -> list[FiledCase]:
    """Return the cases that a file holds for a prompt."""
    text = read_text(path, options.encoding)
    origin = Origin(path, partial(yaml_reader.locate, text))
    try:
        data = _parse(path, text)
    except TemplateError as error:
        raise error.within(str(path)) from None
    try:
        if is_sample(path):
            (case,) = validate_cases([_typed({"name": SAMPLE, "inputs": data}, prompt)])
            return [FiledCase(case.data(), origin)]
        listed = [_typed(case, prompt) for case in data] if isinstance(data, list) else data
        cases = validate_cases([] if listed is None else listed)
    except TemplateError as error:
        problems = (problem._replace(field=problem.field[2:]) for problem in error.problems)
        raise origin.locate(TemplateError(*problems) if is_sample(path) else error) from None
    return [FiledCase(case.data(), origin, (index,)) for index, case in enumerate(cases)]


def cases_text(cases: list[CaseData], path: Path | None, prompt: LinkedTemplate) -> str:
    """Return the text of a file from which `read_cases` gets these cases. A file that has no `path` yet is YAML."""
    if path and path.suffix.lower() == ".json":
        return readable_json(cases, indent=2) + "\n"
    text = yaml_writer.dump(cases)
    if canonical([_typed(case, prompt) for case in _parse_yaml(text)]) == canonical(cases):
        return text
    # A plain number is read as a text where the prompt expects one. In this style, each value carries its type.
    return yaml.safe_dump(cases, default_style='"', allow_unicode=True, sort_keys=False)


def _parse(path: Path, text: str) -> Any:
    if path.suffix.lower() == ".json" and text.strip():
        return json_reader.load(text)
    return _parse_yaml(text)


def _parse_yaml(text: str) -> Any:
    return yaml_reader.load(text, max_size=2 * limits.CASES_SIZE)


def _typed(case: Any, prompt: LinkedTemplate) -> Any:
    """Type each unquoted scalar by its field: inputs and expected JSON as JSON would, and all else as text."""
    typed = resolve(case, text_or_nothing)
    for field, value in case.items() if isinstance(case, dict) else ():
        if not isinstance(value, dict):
            continue
        if field == "inputs":
            typed[field] = {name: _typed_input(name, given, prompt) for name, given in value.items()}
        elif isinstance(value.get("equals"), dict | list):
            typed[field]["equals"] = resolve(value["equals"], scalar)
    return typed


def _typed_input(name: str, given: Any, prompt: LinkedTemplate) -> Any:
    """A number such as ``3.10`` stays as it is written, unless the prompt declares a type or computes with it."""
    declared = spec.type if (spec := prompt.interface.inputs.get(name)) else None
    is_lossy = isinstance(given, Plain) and as_written(given) != scalar(given)
    if is_lossy and not declared and not any(_computes_with(name, each) for each in prompt.lineage()):
        return str(given)
    return resolve_input(name, given, declared == "string")


def _computes_with(name: str, template: LinkedTemplate) -> bool:
    """Return whether a template's Jinja uses an input in any way but printing it."""
    if not isinstance(model := template.model, WrittenTemplate) or model.syntax != "jinja2":
        return False
    from jinja2 import nodes

    from prompeter.render.jinja.source import descendants

    return any(
        isinstance(child, nodes.Name) and child.name == name
        for source in model.parsed().values()
        for parent in descendants(source.tree)
        if not isinstance(parent, nodes.Output | nodes.Concat)
        for child in parent.iter_child_nodes()
    )
