"""Lets an editor change a template, without losing the text or burying another's version."""

from collections.abc import Callable
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp

from prompeter.errors import Problem, PrompeterError, TemplateError
from prompeter.files.drafts import link_entry
from prompeter.files.entry import ReadOptions
from prompeter.files.export import as_file
from prompeter.files.template_file import read_one
from prompeter.names import Ref, fold
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry.records import Signature
from prompeter.registry.store import Store


def edit(
    store: Store,
    ref: Ref,
    editor: Callable[[Path], object],
    retry: Callable[[TemplateError], bool],
    signature: Signature,
) -> LinkedTemplate | None:
    start = store.loader.find(store.database, ref)
    suffix, text = as_file(start, named=True)
    path = Path(mkdtemp(prefix="prompeter-"), f"template{suffix}")
    path.write_bytes(text.encode())
    published = None
    try:
        draft = _edited(store, path, start, editor, retry)
        if draft.document != start.document:
            published = store.publish({ref.key: draft}, signature, start.version)[ref.key]
    except BaseException as error:
        kept = f"Your text is kept in {path}; see `prompeter diff {start.name} {path}`, then import it."
        if not path.exists() or path.read_bytes() == text.encode():
            rmtree(path.parent)
        elif isinstance(error, TemplateError):
            raise TemplateError(*error.problems, kept) from None
        elif isinstance(error, PrompeterError):
            raise type(error)(f"{error}\n{kept}") from None
        else:
            error.add_note(kept)
        raise
    rmtree(path.parent)
    return published


def _edited(
    store: Store,
    path: Path,
    start: LinkedTemplate,
    editor: Callable[[Path], object],
    retry: Callable[[TemplateError], bool],
) -> LinkedTemplate:
    reading = ReadOptions(filters=start.interface.filters)
    while True:
        editor(path)
        try:
            entry = read_one(path, reading)
            if fold(entry.template.name or start.name) != fold(start.name):
                raise entry.origin.locate(
                    TemplateError(Problem("an edit cannot rename. Put the name back.", ("name",)))
                )
            return link_entry(entry, start.name, store.fetch, store.options, reading)
        except TemplateError as error:
            if not retry(error):
                raise
