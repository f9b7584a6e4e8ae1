"""Recognises files whose names hide what they hold."""

import re
from contextlib import suppress
from typing import Any

from prompeter.errors import Problem, TemplateError
from prompeter.files.case_file import is_case_file_name
from prompeter.files.entry import NotATemplateError, SourceFile
from prompeter.names import SHEET_SUFFIXES, TEMPLATE_SUFFIXES
from prompeter.templates.document import BODY_FIELDS

_DOTPROMPT_SECTION = re.compile(r"^(input|output):\s++\{?\s*+(schema|default|format):", re.MULTILINE)


def refuse_added_txt(file: SourceFile) -> None:
    """Refuse a file such as `a.prompty.txt`, as Notepad saves it. A plain text in `a.prompt.txt` is fine."""
    if file.suffix == ".txt" and _is_no_plain_text(SourceFile(file.path.with_suffix(""), file.text, file.options)):
        raise TemplateError(f"with '.txt' at its end, this would be read as plain text. Rename it to {file.path.stem}.")


def _is_no_plain_text(meant: SourceFile) -> bool:
    name = meant.path.name.lower()
    if meant.suffix == ".prompty" or name == "skprompt.txt" or is_case_file_name(name):
        return True
    if meant.suffix == ".prompt":
        return bool(_DOTPROMPT_SECTION.search(meant.text))
    if meant.suffix in SHEET_SUFFIXES:
        columns = {cell.strip(' "') for cell in re.split(r"[,;\t]", meant.text.partition("\n")[0].lower())}
        return {meant.options.name_column.lower(), meant.options.text_column.lower()} <= columns
    with suppress(TemplateError):
        is_ours = isinstance(meant.data, dict) and not meant.data.keys().isdisjoint(BODY_FIELDS)
        return is_ours or bool(meant.data and meant.importer())
    return False


def refuse_stray_cases(file: SourceFile) -> None:
    """Refuse a list of cases in a file such as `faq.case.yaml`. With no template beside it, it is only skipped."""
    if not isinstance(file.data, list) or not any(map(_is_case, file.data)):
        return
    own = file.path.name
    starts = {own[: separator.start()].lower() for separator in re.finditer(r"[._ -]", own)}
    others = (path for path in file.path.parent.glob("*") if path.name != own and path.stem.lower() in starts)
    owners = [path.stem for path in others if path.suffix.lower() in TEMPLATE_SUFFIXES]
    name = f"{max(owners, key=len, default='NAME')}.cases{'.json' if file.suffix == '.json' else '.yaml'}"
    problem = Problem(f"this looks like cases, which are read only from a file named {name}.", source=str(file.path))
    raise TemplateError(problem._replace(hint="Rename it.")) if owners else NotATemplateError(problem)


def _is_case(item: Any) -> bool:
    return isinstance(item, dict) and "name" in item and "inputs" in item
