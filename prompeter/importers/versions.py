"""The versions of another tool's registry, and the names and labels that they get here."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from prompeter.errors import InvalidArgumentError, PrompeterError
from prompeter.names import derive_name, fold, label_key, name_fault
from prompeter.prompt.linked import LinkedTemplate


class ForeignVersion(NamedTuple):
    draft: LinkedTemplate
    """Its dependencies are other versions of the same registry, and have their numbers."""
    number: int
    author: str
    message: str
    created_at: datetime | None
    labels: list[str]
    tags: Sequence[str] = ()
    """Keywords that belong to the name rather than to this version."""


def free_name(wanted: str, taken: set[str], notes: list[str]) -> str:
    """Return a valid name whose key is not among `taken`, and add it to those."""
    name = stem = derive_name(wanted) if name_fault(wanted) else wanted
    number = 1
    while fold(name) in taken:
        name = f"{stem}-{(number := number + 1)}"
    taken.add(fold(name))
    if name != wanted:
        notes.append(f"{wanted}: is named {name!r} here, since {name_fault(wanted) or 'names ignore case'}.")
    return name


def free_labels(theirs: Iterable[str], word: str, taken: set[str], remarks: list[str]) -> list[str]:
    """Return the labels that are valid and not among `taken`. `word` is what the other tool calls a label."""
    labels = []
    for given in theirs:
        try:
            if (label := label_key(given)) in taken:
                raise InvalidArgumentError(f"labels ignore case, and another {word} is spelt alike.")
        except PrompeterError as error:
            remarks.append(f"the {word} {given!r} is not carried over: {error}")
        else:
            taken.add(label)
            labels.append(label)
    return labels
