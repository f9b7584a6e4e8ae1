"""Adds, updates, removes and checks the pins in a lock file."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from prompeter.errors import BreakingChangeError, ConflictError, NotFoundError, did_you_mean
from prompeter.files.disk import StrPath, replacing
from prompeter.lock import format
from prompeter.lock.format import Pin
from prompeter.lock.reading import DEFAULT_PATH
from prompeter.names import Ref, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.prompt.options import RenderOptions
from prompeter.prompt.prompt import Prompt, unwrap
from prompeter.review.gate import as_blockers, breaking_changes

logger = logging.getLogger("prompeter")


class Source(Protocol):
    """What a lock file needs of a registry."""

    def resolve(self, refs: Iterable[str]) -> Sequence[Prompt | NotFoundError]: ...

    def history(self, name: str) -> Sequence[Any]: ...


class LockChange(NamedTuple):
    name: str
    previous: int | None
    version: int | None


class Drift(NamedTuple):
    name: str
    version: int | None
    reason: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}: {self.reason}"


class LockFile:
    """The library's side of `prompeter lock`. A change is written whole or not at all."""

    def __init__(self, path: StrPath = DEFAULT_PATH) -> None:
        self.path = Path(path)

    def add(self, registry: Source, *refs: str, force: bool = False) -> list[LockChange]:
        """Lock refs. One that replaces a pin passes the release gate first."""
        wanted = {ref.key: ref for ref in map(parse_ref, refs)}
        if len({parse_ref(ref)[1:] for ref in refs}) > len(wanted):
            raise ConflictError("a lock file holds one version of a name, and a name is given twice.")
        with self._editing(create=True) as pins:
            return _repin(pins, list(wanted.values()), registry, force)

    def update(self, registry: Source, *names: str, force: bool = False) -> list[LockChange]:
        """Move the named pins, or all, to what their refs mean now."""
        with self._editing() as pins:
            chosen = [self._pin(pins, name) for name in names] or pins.values()
            return _repin(pins, [pin.ref for pin in chosen], registry, force)

    def remove(self, *names: str) -> list[LockChange]:
        with self._editing() as pins:
            chosen = {pin.ref.key: pin.prompt for pin in (self._pin(pins, name) for name in names)}
            for key in chosen:
                del pins[key]
            return [LockChange(prompt.name, prompt.version, None) for prompt in chosen.values()]

    def check(self, registry: Source) -> list[Drift]:
        """Return each pin that the registry no longer agrees with."""
        pins = list(self.pins().values())
        found = registry.resolve([*(prompt.ref for _, prompt in pins), *(str(ref) for ref, _ in pins)])
        reasons = map(_drift, pins, found, found[len(pins) :])
        return [Drift(p.name, p.version, reason) for (_, p), reason in zip(pins, reasons, strict=True) if reason]

    def types(self, module: StrPath) -> str:
        """Return the text of a module, to be saved at `module`, with a typed function per prompt."""
        from prompeter.lock.types import generate

        return generate([prompt for _, prompt in self.pins().values()], self.path, Path(module))

    def write_types(self, module: StrPath) -> None:
        """Save that module. A file that was not generated is never replaced."""
        from prompeter.lock.types import HEADER

        path, text = Path(module), self.types(module)
        if os.path.isfile(path) and path.stat().st_size and HEADER.encode() not in path.read_bytes()[:200]:
            raise ConflictError(f"{path} was not written by `prompeter lock types`. Choose another file.")
        with replacing(path) as file:
            file.write(text)

    def pins(self) -> dict[str, Pin]:
        return format.read(self.path, RenderOptions())

    def _pin(self, pins: dict[str, Pin], name: str) -> Pin:
        ref = parse_ref(name)
        if ref.key not in pins:
            hint = did_you_mean(ref.name, (prompt.name for _, prompt in pins.values()))
            raise NotFoundError(f"{ref.name!r} is not in {self.path}.{hint}")
        if "@" in name and ref.selector != pins[ref.key].ref.selector:
            raise NotFoundError(f"{self.path} follows {pins[ref.key].ref}. To follow {name}, use `lock add`.")
        return pins[ref.key]

    @contextmanager
    def _editing(self, *, create: bool = False) -> Iterator[dict[str, Pin]]:
        with _exclusively(self.path.parent):
            before = {} if create and not os.path.exists(self.path) else self.pins()
            pins = dict(before)
            yield pins
            if pins != before:
                with replacing(self.path) as file:
                    file.write(format.write(pins.values()))


def _drift(pin: Pin, numbered: Prompt | NotFoundError, followed: Prompt | NotFoundError) -> str | None:
    if isinstance(numbered, NotFoundError):
        return str(numbered)
    if numbered.digest != pin.prompt.digest:
        return "the registry holds other content under that number."
    if isinstance(followed, NotFoundError):
        return str(followed)
    moved = not pin.ref.pinned and followed.version != pin.prompt.version
    return f"{pin.ref.selector} has moved to version {followed.version}." if moved else None


def _repin(pins: dict[str, Pin], refs: list[Ref], registry: Source, force: bool) -> list[LockChange]:
    changes = []
    blockers: list[str] = []
    passed: list[str] = []
    for ref, found in zip(refs, registry.resolve(map(str, refs)), strict=True):
        if isinstance(found, NotFoundError):
            raise found
        prompt = unwrap(found)
        old = pins[ref.key].prompt if ref.key in pins else None
        if old and old.version == prompt.version and old.digest != prompt.digest and not force:
            raise ConflictError(
                f"the registry holds other content as {old.ref} than the lock file does. "
                "Check that --db names the right registry, or pass --force."
            )
        if old and (breaking := as_blockers(old.name, old.version, prompt.version, breaking_changes(old, prompt))):
            (passed if force or _rolled_back_from(old, ref, registry) else blockers).extend(breaking)
        if old != prompt:
            changes.append(LockChange(prompt.name, old.version if old else None, prompt.version))
        pins[ref.key] = Pin(ref._replace(name=prompt.name), prompt)
    if blockers:
        raise BreakingChangeError(*blockers)
    for change in passed:
        logger.warning("%s: %s", "forced" if force else "following a rollback", change)
    return changes


def _rolled_back_from(locked: LinkedTemplate, ref: Ref, registry: Source) -> bool:
    """Whether the followed label has left the locked version by rollbacks alone, which are never blocked."""
    moves = [event for event in registry.history(locked.name) if ref.label and event.label == ref.label]
    return any(move.previous == locked.version for move in takewhile(lambda m: m.action == "rollback", moves[::-1]))


@contextmanager
def _exclusively(folder: Path) -> Iterator[None]:
    """Make two edits of a lock file take turns. The folder is locked, since the file gets replaced."""
    descriptor = None
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # writing will say what is wrong with the folder
            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)
