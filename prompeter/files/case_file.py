"""Reads the files of cases that lie beside a template."""

import re
from pathlib import Path

from prompeter.files.entry import ReadOptions

_CASE_FILE = re.compile(r"(?P<stem>.+)\.(?P<kind>cases|inputs)\.(json|ya?ml)", re.IGNORECASE)


def holds_cases(path: Path, options: ReadOptions) -> bool:
    return bool(_CASE_FILE.fullmatch(path.name))


def is_case_file_name(name: str) -> bool:
    return bool(_CASE_FILE.fullmatch(name))
