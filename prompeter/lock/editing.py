"""Adds, updates, removes and checks the pins in a lock file."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Unpack

from prompeter.errors import ConflictError, InvalidArgumentError, NotFoundError
from prompeter.files.disk import StrPath, replacing
from prompeter.files.entry import ReadArguments
from prompeter.files.folder import Folder, Paths
from prompeter.lock import format
from prompeter.lock.checking import Drift, against_files, against_registry
from prompeter.lock.following import Edit, LockChange, repin
from prompeter.lock.format import Pin
from prompeter.lock.reading import DEFAULT_PATH, not_locked
from prompeter.lock.recovery import Recovered, Slot, recover
from prompeter.lock.source import Source
from prompeter.names import Ref, label_key, parse_ref
from prompeter.prompt.options import RenderOptions

logger = logging.getLogger("prompeter")


class LockFile:
    """The library's side of `prompeter lock`. A change is written whole or not at all."""

    def __init__(self, path: StrPath = DEFAULT_PATH) -> None:
        self.path = Path(path)

    def add(self, registry: Source, *refs: str, label: str | None = None, force: bool = False) -> list[LockChange]:
        """Lock refs, and every other name that has `label`. One that replaces a pin passes the release gate first."""
        wanted: dict[str, Ref] = {}
        for ref in map(parse_ref, refs):
            if wanted.setdefault(ref.key, ref).selector != ref.selector:
                raise ConflictError(
                    f"a lock file holds one version of a name, and {ref.name!r} is given twice.",
                    code="lock_name_repeated",
                    hint="Leave one of them out.",
                    details={"name": ref.name},
                )
        if label is not None:
            wanted = {ref.key: ref for ref in _labelled(registry, label_key(label))} | wanted
        with self._editing(registry, create=True) as edit:
            return repin(edit, list(wanted.values()), registry, force=force, adding=True)

    def update(self, registry: Source, *names: str, force: bool = False) -> list[LockChange]:
        """Move the named pins, or all, to what their refs mean now.

        A file with conflict markers keeps the entries of both sides, and a damaged entry is restored.
        """
        with self._editing(registry) as edit:
            slots = edit.slots
            named = {self._key(slots, name) for name in names} or slots.keys()
            # Where the sides of a merge follow one ref to different versions, the registry decides between them.
            chosen = [slot for key, slot in slots.items() if key in named or len(slot.pins) > 1]
            refs = [slot.pins[0].ref for slot in chosen if len(_followed(slot)) == 1]
            return repin(edit, refs, registry, force=force, adding=False)

    def remove(self, *names: str, registry: Source | None = None) -> list[LockChange]:
        """Take names out. A registry is asked only if other entries are damaged, to restore them."""
        with self._editing(registry) as (slots, _):
            removed = [slots.pop(key) for key in dict.fromkeys([self._key(slots, name) for name in names])]
            return [LockChange(name, pins[0].prompt.version if pins else None, None) for name, pins in removed]

    def check(self, registry: Source) -> list[Drift]:
        """Return each pin that the registry no longer agrees with."""
        return against_registry(list(self.pins().values()), registry)

    def check_files(self, *paths: Paths, **reading: Unpack[ReadArguments]) -> list[Drift]:
        """Return each pin whose content is not that of its template file. No database is needed.

        `reading` takes the options with which the files are imported, such as `root` and `syntax`.
        """
        from prompeter.importers.reading import read_options

        if not paths:
            raise InvalidArgumentError("no file or folder was named.", code="no_paths", hint="Name at least one.")
        return against_files(list(self.pins().values()), Folder(paths, read_options(**reading)))

    def types(self, module: StrPath) -> str:
        """Return the text of a module, to be saved at `module`, with a typed function per prompt."""
        from prompeter.lock.types import generate

        return generate([prompt for _, prompt in self.pins().values()], self.path, Path(module))

    def write_types(self, module: StrPath) -> None:
        """Save that module. A file that was not generated is never replaced."""
        from prompeter.lock.types import HEADER

        path, text = Path(module), self.types(module)
        if os.path.isfile(path) and path.stat().st_size and HEADER.encode() not in path.read_bytes()[:200]:
            raise ConflictError(
                f"{path} was not written by Prompeter, so it is not replaced.",
                code="module_not_generated",
                hint="Choose another file.",
                details={"path": str(path)},
            )
        with replacing(path) as file:
            file.write(text)

    def pins(self) -> dict[str, Pin]:
        return format.read(self.path, RenderOptions())

    def _key(self, slots: dict[str, Slot], name: str) -> str:
        """Return the key of a locked name, which may be given with the ref that it follows."""
        ref = parse_ref(name)
        if ref.key not in slots:
            raise not_locked(f"{ref.name!r} is not in {self.path}.", ref.name, (slot.name for slot in slots.values()))
        followed = _followed(slots[ref.key])
        if "@" in name and followed and ref.selector not in followed:
            raise NotFoundError(
                f"{self.path} follows {slots[ref.key].pins[0].ref}, not {name}.",
                code="lock_follows_other",
                hint="To follow another ref, add it.",
                details={"ref": name},
            )
        return ref.key

    @contextmanager
    def _editing(self, registry: Source | None, *, create: bool = False) -> Iterator[Edit]:
        with _exclusively(self.path.parent):
            is_new = create and not os.path.exists(self.path)
            before = Recovered({}, False) if is_new else recover(self.path, registry)
            slots = dict(before.slots)
            warnings: list[str] = []
            yield Edit(slots, warnings)
            for key in sorted(before.removed):
                if key in slots and not slots[key].pins:
                    warnings.append(f"{slots.pop(key).name} was removed by one side of the merge, and stays unlocked.")
            if kept := ", ".join(slots[key].name for key in sorted(before.one_sided & slots.keys())):
                warnings.append(
                    f"Kept from one side of the merge: {kept}. If the other side removed one, remove it again."
                )
            self._refuse_unsettled(slots)
            if before.needs_rewrite or slots != before.slots:
                with replacing(self.path) as file:
                    file.write(format.write(slot.pins[0] for slot in slots.values()))
        for ref, prompt in before.restored:
            if ref.key in slots:
                logger.warning("%s was damaged in the lock file, and is taken from the registry.", prompt.ref)
        for warning in warnings:
            logger.warning("%s", warning)

    def _refuse_unsettled(self, slots: dict[str, Slot]) -> None:
        if lost := [slot.name for slot in slots.values() if not slot.pins]:
            raise format.lost_entries(lost, ", so nothing was changed").within(str(self.path))
        disputed = {
            slot.name: [f"{slot.name}@{ref.selector} (version {prompt.version})" for ref, prompt in slot.pins]
            for slot in slots.values()
            if len(slot.pins) > 1
        }
        if disputed:
            listed = "".join(f"\n  {' or '.join(sides)}" for sides in disputed.values())
            raise ConflictError(
                f"the sides of the merge in {self.path} disagree, so nothing was changed:{listed}",
                code="lock_sides_differ",
                hint="Add the ref that each name is to follow, which finishes the merge.",
                details={"names": list(disputed)},
            )


def _followed(slot: Slot) -> set[str]:
    return {pin.ref.selector for pin in slot.pins}


def _labelled(registry: Source, label: str) -> list[Ref]:
    if refs := [parse_ref(f"{record.name}@{label}") for record in registry.search(label=label)]:
        return refs
    raise NotFoundError(
        f"no prompt has the label {label!r}.",
        code="lock_label_unused",
        hint="Check the spelling, or release a prompt first.",
        details={"label": label},
    )


@contextmanager
def _exclusively(folder: Path) -> Iterator[None]:
    """Make two edits of a lock file take turns. The folder is locked, since the file gets replaced."""
    descriptor = None
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # Writing the file reports what is wrong with the folder.
            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)
