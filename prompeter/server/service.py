"""What one server process keeps: the database, its cache, the workers and the work in the background."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from starlette.requests import Request

from prompeter.errors import DatabaseError, InvalidArgumentError
from prompeter.prompt.prompt import Prompt
from prompeter.registry.arguments import is_server_url
from prompeter.registry.cached_reads import CachedReads
from prompeter.registry.changes import Outcome
from prompeter.registry.database_backend import DatabaseBackend
from prompeter.server import bodies, tasks
from prompeter.server.callers import user_of
from prompeter.server.lanes import Lane
from prompeter.server.settings import Settings
from prompeter.server.slow_reads import SlowReads
from prompeter.server.tokens import Tokens
from prompeter.server.web import warming
from prompeter.server.webhooks import Dispatcher
from prompeter.server.workers import Workers, frames_of
from prompeter.storage import history
from prompeter.storage.urls import Address

T = TypeVar("T")

WRITE_SECONDS = 120
DRAFT_SECONDS = 20
TICK_SECONDS = 1.0

logger = logging.getLogger("prompeter.server")


class Service:
    def __init__(self, db: Address, settings: Settings, workers: Workers | None = None) -> None:
        self.db = db or os.environ.get("PROMPETER_DB") or "prompeter.db"
        if is_server_url(self.db):
            raise InvalidArgumentError("a server needs a database, not another server.", code="needs_database")
        self.settings = settings
        self.backend = DatabaseBackend(self.db, tasks.OPTIONS)
        if self.backend.label == ":memory:":
            raise InvalidArgumentError("a server cannot share a database in memory with its workers. Name a file.")
        self.cached = CachedReads(self.backend, 0)
        self.slow_reads, self.overviews = SlowReads(), SlowReads()
        """A change through this process clears the first. The second holds only counts, which may lag."""
        self.model_calls = 0
        """How many calls of a model are under way."""
        self.tokens = Tokens(self.backend.database.lookups)
        self.dispatcher = Dispatcher(self.backend.database)
        self._workers, self._owns_workers = workers or Workers(), workers is None
        # Each kind of work has threads of its own, so that a rollback never queues behind imports or previews.
        sizes = {"write": 2, "rollback": 1, "draft": 2, "review": 2, "undo review": 1, "render": 4}
        self.lanes = {kind: Lane(kind, size) for kind, size in sizes.items()}
        self._last_release: int | None = None
        self._stopping = threading.Event()
        self._stopping.set()

    def start(self) -> None:
        """Start the work in the background. An app that is mounted in another is started by its first request."""
        if self._stopping.is_set():
            self._stopping = threading.Event()
            for work in (self.tokens.refresh, self.follow_releases, self.dispatcher.dispatch, self._workers.retire):
                threading.Thread(
                    target=_repeat, args=(work, self._stopping), name="prompeter-tick", daemon=True
                ).start()

    def stop(self) -> None:
        self._stopping.set()
        self.dispatcher.wait()
        if self._owns_workers:
            self._workers.retire(idle_seconds=0)
        self.backend.close()

    def follow_releases(self) -> None:
        """Take in what others have released. Otherwise an outage would bring back a text that was rolled back."""
        database = self.backend.database
        last = history.last_release(database.lookups)
        if self._last_release is not None and last > self._last_release:
            for label, keys in history.moved_since(database, self._last_release).items():
                self.cached.read_again(label, keys)
        self._last_release = last

    async def get(self, ref: str) -> Prompt:
        """Return what a ref means or, while the database is away, what it last meant."""
        return self.cached.at_once(ref) or await self.cached.aget(ref)

    async def render(self, request: Request, work: Callable[..., T], *arguments: Any) -> T:
        """Render a stored version in this process, where its compiled function is kept. Its own limits hold."""
        return await self.lanes["render"].run(request, partial(work, *arguments))

    async def in_worker(self, request: Request, task: Callable[..., T], *arguments: Any, lane: str = "draft") -> T:
        """Run a task that changes nothing. The review of a change may take as long as the change."""
        seconds = DRAFT_SECONDS if lane == "draft" else WRITE_SECONDS
        return await self.lanes[lane].run(
            request, lambda: self._workers.call(seconds, task, self.db, user_of(request), *arguments)
        )

    def expect_work(self) -> None:
        """Have a worker ready, so that someone on the web page need not wait for one to start."""
        if self._workers.keep_one():
            work = partial(self._workers.call, DRAFT_SECONDS, warming.warm_up, self.db)
            threading.Thread(target=_attempt, args=(work,), name="prompeter-warm-up", daemon=True).start()

    async def write(self, request: Request, body: bodies.ChangeBody) -> Outcome:
        def work() -> Outcome:
            started_at = self.cached.cache.clock()
            outcome = self._workers.call(WRITE_SECONDS, tasks.write, self.db, user_of(request), body)
            if body.writes:
                self.cached.wrote(outcome, started_at)
                self.slow_reads.clear()
            return outcome

        kind = "rollback" if body.is_rollback else "write" if body.writes else "draft"
        return await self.lanes[kind].run(request, work)


def _repeat(work: Callable[[], object], stopping: threading.Event) -> None:
    while not stopping.is_set():
        _attempt(work)
        stopping.wait(TICK_SECONDS)


def _attempt(work: Callable[[], object]) -> None:
    try:
        with suppress(DatabaseError):  # The requests that meet an outage report it.
            work()
    except Exception as error:
        logger.error("Work in the background failed:\n%s", frames_of(error))
