"""The last answer to each ref: reused while it is fresh, and while the database is away."""

import logging
import threading
import weakref
from time import monotonic, sleep

from prompeter.errors import NotFoundError, PrompeterError
from prompeter.names import fold, parse_ref
from prompeter.prompt import Prompt
from prompeter.registry import forks
from prompeter.registry.database import Database, UnavailableError
from prompeter.registry.loading import Cache, Loader

PIN_SECONDS = 5.0
"""How long a pinned version is served unasked. Only a purge by another process can outdate one."""
_PROBE_SECONDS = 0.2

logger = logging.getLogger("prompeter")
_all: weakref.WeakSet["Answers"] = weakref.WeakSet()


class Answers:
    def __init__(self, database: Database, loader: Loader, label_ttl: float) -> None:
        self._database, self._loader, self._label_ttl = database, loader, label_ttl
        self._cache: Cache[str, tuple[float, Prompt]] = Cache()
        self.entries = self._cache.entries
        """By ref as it was written: until when the answer is fresh, and the answer."""
        self._outage: object | None = None
        self._lock = threading.Lock()
        forks.watchers.add(self)
        _all.add(self)

    def after_fork(self) -> None:
        self._lock, self._cache.lock, self._loader.cache.lock = (threading.Lock() for _ in range(3))
        if self._outage:  # threads do not survive a fork
            self._start_probing()

    def at_hand(self, text: str) -> Prompt | None:
        """Return the answer if it takes no waiting."""
        last = self.entries.get(text) if isinstance(text, str) else None
        return last[1] if last and (self._outage or monotonic() < last[0]) else None

    def ask(self, text: str) -> Prompt:
        """Look a ref up in the database or, if that is away, return its last answer."""
        ref = parse_ref(text)
        last = self.entries.get(text)
        if last and self._outage:
            return last[1]
        try:
            prompt = self._loader.find(self._database, ref, probably_cached=last is not None)
        except UnavailableError as error:
            if not (stand_in := last[1] if last else self._loader.cache.entries.get((ref.key, ref.version or 0))):
                raise
            self._cache.put(text, (0.0, stand_in), len(stand_in.document))
            self._went_away(error)
            return stand_in
        except NotFoundError:
            self.forget(ref.key, ref.selector)
            raise
        self.came_back()
        ttl = PIN_SECONDS if ref.pinned else self._label_ttl
        self._cache.put(text, (monotonic() + ttl if ttl else 0.0, prompt), len(prompt.document))
        return prompt

    def wrote(self) -> None:
        """Let this registry see its own change at once, whatever its `label_ttl`."""
        self.came_back()
        if self._label_ttl:
            with self._cache.lock:
                self.entries.update({text: (0.0, prompt) for text, (_, prompt) in self.entries.items()})

    def forget(self, key: str, selector: str) -> None:
        """Drop the answers to a ref, in every spelling."""
        for text, (_, prompt) in self.entries.copy().items():
            if fold(prompt.name) == key and parse_ref(text).selector == selector:
                self._cache.drop(text)
        if selector.isdigit():
            self._loader.cache.drop((key, int(selector)))

    @staticmethod
    def forget_everywhere(key: str, version: int) -> None:
        """Make every registry in this process drop a purged version."""
        for answers in list(_all):
            answers._loader.cache.drop((key, version))
            for text, (_, prompt) in answers.entries.copy().items():
                if prompt.version == version and fold(prompt.name) == key:
                    answers._cache.drop(text)

    def stop_probing(self) -> None:
        self._outage = None

    def came_back(self) -> None:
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
        except PrompeterError:
            del answers  # so that an abandoned registry can be collected
        else:
            answers.came_back()
