"""A few threads for one kind of work, and the queue of the requests that wait for them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from prompeter.errors import PrompeterError, UnavailableError
from prompeter.server.callers import identify

T = TypeVar("T")

QUEUE_SECONDS = 60
CHECK_SECONDS = 0.5


class Lane:
    def __init__(self, name: str, size: int) -> None:
        self._threads = ThreadPoolExecutor(size, f"prompeter-{name}")

    async def run(self, request: Request, work: Callable[[], T]) -> T:
        """Do a request's work, unless its client leaves, loses access or has waited too long before it can start."""
        queued, queued_at = self._threads.submit(work), monotonic()
        result = asyncio.wrap_future(queued)
        try:
            while not (queued.running() or queued.done()):
                await asyncio.wait([result], timeout=CHECK_SECONDS)
                try:
                    if not result.done():
                        await _check_waiting(request, queued_at)
                except (ClientDisconnect, PrompeterError):
                    if queued.cancel():  # Work that has started meanwhile is finished and answered.
                        raise
            return await result
        finally:
            result.cancel()


async def _check_waiting(request: Request, queued_at: float) -> None:
    if await request.is_disconnected():
        raise ClientDisconnect
    await identify(request)
    if monotonic() - queued_at > QUEUE_SECONDS:
        message = f"the server was too busy to start on this within {QUEUE_SECONDS} seconds, so nothing was done."
        raise UnavailableError(message, code="server_busy", hint="Try again shortly.")
