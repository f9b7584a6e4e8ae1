"""Reads a lock file for an edit, including one that a merge or a formatter has left unfit to load."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from prompeter.errors import NotFoundError, TemplateError
from prompeter.lock import format
from prompeter.lock.format import Pin, Stamp
from prompeter.lock.source import Source
from prompeter.names import fold, parse_ref
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import unwrap

# Every line of an entry is indented, so a marker at the margin is never a part of a template.
_MARKER = re.compile(r"(<{7,}|\|{7,}|={7,}|>{7,})( |$)")


class Slot(NamedTuple):
    """What a lock file holds under one name."""

    name: str
    pins: list[Pin]
    """One pin as a rule, none if the entry is lost, and several if the sides of a merge disagree."""


class Recovered(NamedTuple):
    slots: dict[str, Slot]
    """By the key of each name."""
    needs_rewrite: bool
    restored: tuple[Pin, ...] = ()
    """The pins of damaged entries, as the registry holds them."""
    removed: frozenset[str] = frozenset()
    """The keys of the names that one side of a merge removed."""
    one_sided: frozenset[str] = frozenset()
    """The keys of the entries that only one side lists. The file does not tell whether they were added or removed."""


class _Side(NamedTuple):
    """What can be made out in one side of a merge, or in a file without conflicts."""

    entries: dict[str, Any]
    bases: dict[str, Any]
    names: list[str]
    """As the index lists them."""
    stamps: list[Stamp]


def recover(path: Path, registry: Source | None) -> Recovered:
    """Return every entry of both sides of any merge. A damaged entry is restored from the registry, if it can be."""
    with format.opened(path) as text:
        sides = [_read_side(side) for side in _sides(text)]
    # Git merges line by line, so an entry on one side may need a base that only the other has.
    reader = format.EntryReader({key: base for side in sides for key, base in side.bases.items()}, RenderOptions())
    pins: dict[Stamp, Pin] = {}
    stamps = [stamp for side in sides for stamp in side.stamps]
    for name, entry in (item for side in sides for item in side.entries.items()):
        with suppress(TemplateError, *format.MALFORMED):
            stamps.append(Stamp(parse_ref(f"{name}@{entry['follows']}"), int(entry["version"]), str(entry["seal"])))
            pins[stamps[-1]] = reader.pin(name, entry)
    index = [name for side in sides for name in side.names]
    intact = len(sides) == 1 and len(pins) == len(sides[0].entries) and sorted(index) == sorted(sides[0].entries)
    restored: dict[Stamp, Pin] = {}
    if registry and not intact and (damaged := [stamp for stamp in dict.fromkeys(stamps) if stamp not in pins]):
        restored = _restore(damaged, registry)
    slots = {fold(name): Slot(name, []) for name in index}
    for pin in (pins | restored).values():
        slots.setdefault(pin.ref.key, Slot(pin.ref.name, [])).pins.append(pin)
    needs_rewrite = not intact or re.search(r"[^\S\n]$", text, re.MULTILINE) is not None
    listed = [frozenset(map(fold, side.names)) for side in sides]
    # Git keeps each line that a side adds, so an entry that neither index lists is not new: one side removed it.
    unlisted = slots.keys() - listed[0] - listed[1] if len(sides) > 1 else set()
    slots |= {key: Slot(slots[key].name, []) for key in unlisted}
    disputed = listed[0] ^ listed[-1]
    removed = (disputed - _sealed_keys(sides)) | unlisted
    return Recovered(slots, needs_rewrite, tuple(restored.values()), removed, disputed - removed)


def _sealed_keys(sides: list[_Side]) -> set[str]:
    """Return the keys whose seal is on some side. A removed name may be left standing above another entry's lines."""
    entries = (item for side in sides for item in side.entries.items() if isinstance(item[1], dict))
    owners = {str(entry["seal"]): fold(str(name)) for name, entry in entries if "seal" in entry}
    # The comment on a seal's line is the surer sign of whose it is.
    owners |= {stamp.seal: stamp.ref.key for side in sides for stamp in side.stamps}
    return set(owners.values())


def _read_side(text: str) -> _Side:
    stamps = format.stamps(text)
    try:
        data = format.parse(text)
    except TemplateError as error:
        # The stamps can stand in for the entries, provided that there is an index to show which are missing.
        start = text.rfind("\nindex:")
        with suppress(TemplateError, *format.MALFORMED):
            index = format.load_yaml(text[start:])["index"].splitlines()
            if error.code == "lock_malformed" and stamps:
                return _Side({}, {}, index, stamps)
        raise
    return _Side(dict(data["prompts"] or {}), dict(data.get("bases") or {}), data["index"].splitlines(), stamps)


def _sides(text: str) -> Iterator[str]:
    """Yield our side of a text with conflict markers and then theirs, or just the text if it has none."""
    ours: list[str] = []
    theirs: list[str] = []
    # The common ancestor's lines, which follow `|||||||` in the diff3 style, go to neither side.
    receivers = {">": (ours, theirs), "<": (ours,), "|": (), "=": (theirs,)}
    may_follow = {"<": ">", "|": "<", "=": "<|", ">": "="}
    state, last_marker = ">", ""
    for number, line in enumerate(text.split("\n"), 1):
        marker = _MARKER.match(line)
        # After a criss-cross merge, the ancestor holds conflicts of its own, with longer markers.
        if marker and not (state == "|" and len(marker[1]) > len(last_marker)):
            if state not in may_follow[line[0]]:
                raise format.refusal("lock_malformed", "this conflict marker is out of place.", number)
            state, last_marker = line[0], marker[1]
        else:
            for side in receivers[state]:
                side.append(line)
    if state != ">":
        raise format.refusal("lock_malformed", "a conflict in this lock file has no closing marker.")
    yield "\n".join(ours)
    if last_marker:
        yield "\n".join(theirs)


def _restore(stamps: list[Stamp], registry: Source) -> dict[Stamp, Pin]:
    """Fetch the version that each stamp names. Its seal shows whether the registry holds the same content."""
    pins = {}
    for stamp, found in zip(stamps, registry.resolve(f"{s.ref.name}@{s.version}" for s in stamps), strict=True):
        if not isinstance(found, NotFoundError) and stamp.fits(found.digest):
            prompt = unwrap(found)
            pins[stamp] = Pin(stamp.ref, prompt.stored_as(stamp.ref.name, prompt.version, prompt.dependencies))
    return pins
