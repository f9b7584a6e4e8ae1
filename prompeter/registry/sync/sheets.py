"""Keeps each row of a spreadsheet under the name that it was first imported as.

Rows with one title are named Reply, Reply-2 and so on, from the top. Inserting, deleting or sorting rows
would hand those names, and their labels, to other texts. So rows are first matched by their stored text.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count, islice

from prompeter.errors import ConflictError, quoted
from prompeter.files.folder import Folder
from prompeter.names import fold, parse_ref
from prompeter.registry.backend import Backend
from prompeter.storage.contents import Contents
from prompeter.templates.document import digest_of, to_document


def keep_names_of_rows(backend: Backend, folder: Folder, *, overwrite: bool) -> None:
    """Rename the folder's rows so that each has the name under which its text is stored."""
    groups: dict[str, list[str]] = {}
    for key, entry in folder.entries.items():
        if entry.stem is not None and key in folder.drafts:
            groups.setdefault(fold(entry.stem), []).append(key)
    names = {stem: _names(folder, keys) for stem, keys in groups.items()}
    stored: dict[str, dict[str, Contents]] = {stem: {} for stem in groups}
    unused: dict[str, list[str]] = {}
    # Each round asks for as many further names of a title as it has rows, until it meets one that is not stored.
    while names.keys() - unused.keys():
        asked = {stem: list(islice(each, len(groups[stem]))) for stem, each in names.items() if stem not in unused}
        found = backend.contents(fold(name) for batch in asked.values() for name in batch)
        for stem, batch in asked.items():
            for name in batch:
                if fold(name) in found:
                    stored[stem][name] = found[fold(name)]
                else:
                    unused.setdefault(stem, []).append(name)
    renamed: dict[str, str] = {}
    for stem, keys in groups.items():
        if stored[stem] and len(keys) + len(stored[stem]) > 2:
            free = [*unused[stem], *islice(names[stem], len(keys))]
            renamed |= _match(backend, folder, keys, stored[stem], free, overwrite)
    folder.rename(renamed)


def _names(folder: Folder, keys: list[str]) -> Iterator[str]:
    """Yield the names that rows with one title may have, leaving out those that other rows and files claim."""
    stem, own = folder.entries[keys[0]].stem, set(keys)
    for name in (f"{stem}-{number}" if number > 1 else str(stem) for number in count(1)):
        if fold(name) in own or fold(name) not in folder.entries:
            yield name


def _match(
    backend: Backend, folder: Folder, keys: list[str], stored: dict[str, Contents], free: list[str], overwrite: bool
) -> dict[str, str]:
    """Give each row of one title the name of its stored text, else a name whose row is gone, else a free one."""
    rows_by_text: defaultdict[str, deque[str]] = defaultdict(deque)
    for key in keys:
        rows_by_text[digest_of(to_document(folder.drafts[key].template), {})].append(key)
    names: dict[str, str] = {}
    unmatched = dict(stored)
    for age in range(1, max(len(contents.versions) for contents in stored.values()) + 1):  # Newer texts count first.
        for name, contents in list(unmatched.items()):
            if age <= len(contents.versions) and (same := rows_by_text[contents.versions[-age].document_digest]):
                names[same.popleft()] = name
                del unmatched[name]
    rows, left = [key for key in keys if key not in names], list(unmatched)
    if rows and len(rows) + len(left) > 2:
        left = [name for name in left if not backend.record(parse_ref(name)).archived]
    if rows and left and len(rows) + len(left) > 2 and not overwrite:
        entry = folder.entries[rows[0]]
        raise ConflictError(
            f"{entry.origin.path}: rows titled {entry.stem!r} have changed, and it is unclear which of them are "
            f"{quoted(left)}. Nothing was changed.",
            code="rows_ambiguous",
            hint="Give each of those rows its name as its title, and archive a name whose row is gone.",
            details={"path": str(entry.origin.path), "names": left},
        )
    return names | dict(zip(rows, [*left, *free], strict=False))
