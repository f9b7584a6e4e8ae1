"""Compares two texts word by word."""

import re
import string
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal, NamedTuple

# Chinese, Japanese and Thai put no spaces between words, so each of their characters is compared alone.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_PUNCTUATION = re.escape(string.punctuation.replace("_", "").replace("'", "").replace("-", ""))
_TAG_ENDS = r"\{[{%#]|[}%#]\}"
_WORD = re.compile(rf"\n|[^\S\n]*(?:{_TAG_ENDS}|[^\s{_UNSPACED}{_PUNCTUATION}]+|\S)|[^\S\n]+")
_MOST_ITEMS = 5000  # Matching can be quadratic, so a passage of more lines or words counts as replaced whole.
_CONTEXT = 160


class Piece(NamedTuple):
    kind: Literal["same", "removed", "added", "skipped"]
    text: str


def word_diff(before: str, after: str) -> list[Piece]:
    """Return pieces that give `before` without the added ones, and `after` without the removed ones."""
    pieces: list[Piece] = []
    for is_same, old_lines, new_lines in _matched(before.splitlines(True), after.splitlines(True)):
        runs = [(True, old_lines, "")] if is_same else _matched(_WORD.findall(old_lines), _WORD.findall(new_lines))
        for is_kept, old, new in runs:
            pieces += [Piece("same", old)] if is_kept else [Piece("removed", old), Piece("added", new)]
    grouped = groupby((piece for piece in pieces if piece.text), lambda piece: piece.kind)
    return [Piece(kind, "".join(piece.text for piece in group)) for kind, group in grouped]


def in_context(pieces: Sequence[Piece]) -> list[Piece]:
    """Leave out the unchanged text that is far from any change."""
    shown = []
    for index, piece in enumerate(pieces):
        if piece.kind != "same" or len(piece.text) < 3 * _CONTEXT:
            shown.append(piece)
            continue
        head, tail = piece.text[:_CONTEXT].rsplit(None, 1), piece.text[-_CONTEXT:].split(None, 1)
        shown += [Piece("same", "".join(head[:1]))] * (index > 0) + [Piece("skipped", "")]
        shown += [Piece("same", "".join(tail[-1:]))] * (index < len(pieces) - 1)
    return shown


def _matched(a: list[str], b: list[str]) -> Iterator[tuple[bool, str, str]]:
    """Yield the runs of two lists: whether the two sides are the same, and the text of each."""
    start = common_length(a, b)
    end = common_length(a[start:][::-1], b[start:][::-1])
    old, new = a[start : len(a) - end], b[start : len(b) - end]
    yield True, "".join(a[:start]), ""
    if min(len(old), len(new)) > _MOST_ITEMS:
        yield False, "".join(old), "".join(new)
    else:
        for tag, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
            yield tag == "equal", "".join(old[i:j]), "".join(new[k:m])
    yield True, "".join(a[len(a) - end :]), ""


def common_length(a: Sequence[str], b: Sequence[str]) -> int:
    """Return how many items two lists have in common at their start."""
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
