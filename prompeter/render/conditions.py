"""When a template needs an input, precisely enough for the release gate to compare two versions.

A condition is a set of cases, of which one must hold; a case is a set of facts, which all must.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Path = tuple[str, ...]
"""An input's name, then the keys that are read from it."""

EACH = "[]"
"""In a path: each item of a list, or each value of a mapping."""

_MOST = 12  # cases in a condition, and facts in a case; beyond that a condition is widened


class Fact(NamedTuple):
    kind: Literal["defined", "true", "other"]
    subject: Path
    """What is defined or true. For any other fact: a description, then the inputs that it depends on."""
    holds: bool = True

    @property
    def inputs(self) -> Path:
        return self.subject[1:] if self.kind == "other" else self.subject[:1]


Case = frozenset[Fact]
Condition = frozenset[Case]
Needs = dict[Path, Condition]
"""For each path, when a render fails without it."""

ALWAYS: Condition = frozenset({frozenset()})
NEVER: Condition = frozenset()


def given(*facts: Fact) -> Condition:
    return frozenset({frozenset(facts)})


def both(a: Condition, b: Condition) -> Condition:
    if a == ALWAYS or b == ALWAYS:
        return b if a == ALWAYS else a
    cases = (x | y if len(x) < _MOST else x.union(f for f in y if f.kind == "defined") for x in a for y in b)
    return _bounded(set(cases))


def either(a: Condition, b: Condition) -> Condition:
    if a == b or not a or not b:
        return a or b
    cases = set(a)
    for case in sorted(b, key=sorted):  # in one order, so that every process comes to one result
        # "With x" and "without x" together say nothing about x.
        while twin := next((f for f in sorted(case) if case - {f} | {f._replace(holds=not f.holds)} in cases), None):
            case -= {twin}
        if not any(other <= case for other in cases):
            cases = {other for other in cases if not case <= other} | {case}
    return _bounded(cases)


def _bounded(cases: set[Case]) -> Condition:
    return frozenset(cases if len(cases) <= _MOST else {frozenset.intersection(*cases)})


def add_need(needs: Needs, path: Path, condition: Condition) -> None:
    needs[path] = either(needs.get(path, NEVER), condition)


def spelt(keys: Path) -> str:
    """Write keys as in ``[].metadata.url``."""
    return "".join(key if key == EACH else f".{key}" for key in keys)


def by_first_key(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Group the rests of paths under their first keys. An empty path is left out."""
    rests: dict[str, list[Path]] = {}
    for path in filter(None, paths):
        rests.setdefault(path[0], []).append(path[1:])
    return rests
