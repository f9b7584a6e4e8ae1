"""The last answer to each ref: reused while it is fresh, and while the database is away."""

import logging
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from time import monotonic, sleep

from prompeter.errors import NotFoundError, PrompeterError, UnavailableError
from prompeter.names import Ref, fold, parse_ref
from prompeter.prompt.linked import LinkedTemplate
from prompeter.registry import forks
from prompeter.registry.database import Database
from prompeter.registry.loading import CACHED_ENTRIES, Cache, Loader
from prompeter.registry.records import Event

PIN_SECONDS = 5.0
"""How long a pinned version is served unasked. Only a purge by another process can outdate one."""
_PROBE_SECONDS = 0.2

logger = logging.getLogger("prompeter")
_all: weakref.WeakSet["Answers"] = weakref.WeakSet()


class Answers:
    def __init__(self, database: Database, loader: Loader, label_ttl: float) -> None:
        self._database, self._loader, self._label_ttl = database, loader, label_ttl
        self.fresh: dict[str, tuple[float, LinkedTemplate]] = {}
        """By ref as it was written: until when it need not be asked again, and the answer."""
        self._last: Cache[tuple[str, str], LinkedTemplate] = Cache()
        self._changes = 0  # lets a lookup notice that a change by this process has overtaken it
        self._outage: object | None = None
        self._lock = threading.Lock()
        forks.watchers.add(self)
        _all.add(self)

    def after_fork(self) -> None:
        self._lock, self._last.lock, self._loader.cache.lock = (threading.Lock() for _ in range(3))
        if self._outage:  # threads do not survive a fork
            self._start_probing()

    def at_hand(self, text: str) -> LinkedTemplate | None:
        """Return the answer if it is fresh."""
        until, prompt = self.fresh.get(text, (0.0, None)) if isinstance(text, str) else (0.0, None)
        return prompt if monotonic() < until else None

    def ask(self, text: str) -> LinkedTemplate:
        """Look a ref up in the database or, if that is away, return its last answer."""
        ref, changes = parse_ref(text), self._changes
        key = ref.key, ref.selector
        last = self._last.entries.get(key) or self._loader.cache.entries.get((ref.key, ref.version or 0))
        if last and self._outage:
            return last
        try:
            prompt = self._loader.find(self._database, ref, probably_cached=last is not None)
        except UnavailableError as error:
            if not last:
                raise
            self._went_away(error)
            return last
        except NotFoundError:
            self._last.drop(key)
            self._loader.cache.drop((ref.key, ref.version or 0))
            raise
        self._came_back()
        with self._lock:
            if changes == self._changes:
                self.remember(*key, prompt)
                if ttl := PIN_SECONDS if ref.pinned else self._label_ttl:
                    self.fresh[text] = monotonic() + ttl, prompt
        return prompt

    def remember(self, key: str, selector: str, prompt: LinkedTemplate) -> None:
        if self._last.put((key, selector), prompt, len(prompt.document)) or len(self.fresh) > CACHED_ENTRIES:
            self.fresh.clear()

    def wrote(self) -> None:
        """Let this registry see its own change at once, whatever its `label_ttl`."""
        self._came_back()
        with self._lock:
            self._changes += 1
            if self._label_ttl:
                self.fresh.clear()

    def relabelled(self, moves: Iterable[Event]) -> None:
        """Keep an outage from bringing back a release that this registry has replaced."""
        for move in moves:
            ref = Ref(move.name, fold(move.name), label=move.label)
            if (ref.key, ref.selector) in self._last.entries:
                self._last.drop((ref.key, ref.selector))
                with suppress(PrompeterError):
                    if move.version:
                        self.ask(str(ref))

    @staticmethod
    def forget_everywhere(key: str, version: int) -> None:
        """Make every registry in this process drop a purged version."""
        for answers in list(_all):
            with answers._lock:
                answers._changes += 1
                answers.fresh.clear()
                answers._loader.cache.drop((key, version))
                for ref, prompt in answers._last.entries.copy().items():
                    if (ref[0], prompt.version) == (key, version):
                        answers._last.drop(ref)

    def stop_probing(self) -> None:
        self._outage = None

    def _came_back(self) -> None:
        if self._outage:
            self._outage = None
            logger.info("%s answers again.", self._database.label)

    def _went_away(self, error: PrompeterError) -> None:
        with self._lock:
            if not self._outage:
                self._start_probing()
                logger.warning("Serving the last known prompts until the database is back: %s", error)

    def _start_probing(self) -> None:
        self._outage = outage = object()
        threading.Thread(target=_probe, args=(weakref.ref(self), outage), name="prompeter-probe", daemon=True).start()


def _probe(reference: "weakref.ref[Answers]", outage: object) -> None:
    """Wait for the database in the background, so that no request has to."""
    while True:
        sleep(_PROBE_SECONDS)
        if (answers := reference()) is None or answers._outage is not outage:
            return
        try:
            answers._database.check()
        except UnavailableError:
            del answers  # so that an abandoned registry can be collected
            continue
        except PrompeterError:  # it answers, and the next `get` will say what is wrong with it
            pass
        answers._came_back()
