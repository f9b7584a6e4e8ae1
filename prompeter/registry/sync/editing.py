"""Lets an editor change a template, without losing the text or burying another's version."""

from collections.abc import Callable
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

from prompeter.errors import Problem, PrompeterError, TemplateError
from prompeter.files.disk import read_text
from prompeter.files.drafts import link_entry
from prompeter.files.entry import ReadOptions
from prompeter.files.export import as_file
from prompeter.files.template_file import read_one
from prompeter.names import fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.backend import Backend
from prompeter.registry.changes import Outcome, Publish
from prompeter.registry.rolled_back import fetch_for_edit


def edit(
    backend: Backend,
    start: LinkedTemplate,
    write: Callable[[Publish], Outcome],
    editor: Callable[[Path], object],
    retry: Callable[[TemplateError], bool],
    resume: Path | None,
) -> LinkedTemplate | None:
    # With `based_on`, a file that has to be kept still tells which version it started from.
    suffix, text = as_file(start, named=True, based_on=start.version)
    if resume:
        suffix, text = resume.suffix, read_text(resume)
    path = Path(mkdtemp(prefix="prompeter-"), f"template{suffix}")
    path.write_bytes(text.encode())
    published = None
    try:
        while True:
            editor(path)
            try:
                draft = _read(path, start, backend)
                if draft.document != start.document:
                    change = Publish({draft.key: draft}, draft.model.based_on or start.version, is_edit=True)
                    published = write(change).versions[draft.key]
                break
            except TemplateError as error:
                if not retry(error):
                    raise
    except BaseException as error:
        kept = f"Your text is kept in {path}; resume the edit from there."
        if isinstance(error, PrompeterError) and error.code == "version_mismatch":
            kept += f" First take over what should stay, and set its 'based_on' to {error.details['latest']}."
        if not path.exists() or path.read_bytes() == text.encode():
            rmtree(path.parent)
        elif isinstance(error, TemplateError):
            raise TemplateError(*error.problems, kept) from None
        elif isinstance(error, PrompeterError):
            error.message, error.details["kept_in"] = f"{error.message}\n{kept}", str(path)
        else:
            error.add_note(kept)
        raise
    rmtree(path.parent)
    return published


def _read(path: Path, start: LinkedTemplate, backend: Backend) -> LinkedTemplate:
    options = ReadOptions(filters=start.interface.filters)
    entry = read_one(path, options)
    if fold(entry.template.name or start.name) != start.key:
        raise entry.origin.locate(TemplateError(Problem("an edit cannot rename. Put the name back.", ("name",))))
    return link_entry(entry, start.name, fetch_for_edit(backend, start.name), start.options, options)
